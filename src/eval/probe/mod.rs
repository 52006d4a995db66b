//! Asks the user's own agent what it would tell its model, for no tokens.
//!
//! The agent starts in a scratch project and home, which hold only each skill's own file and the
//! settings that bear on the listing. It gets a made-up key and a server on loopback, which keeps
//! its first request and refuses it. That server is its proxy too, and refuses all else. So no
//! hook, login, script or real endpoint is involved.

mod launch;
mod scene;
mod sent;
mod server;

use std::fmt;

use serde::Serialize;

use self::scene::Scene;
use self::sent::Entry;
use crate::analysis::agents::listing::{Catalogue, Row, State};
use crate::analysis::agents::{Candidate, Setup};
use crate::base::config::Config;
use crate::base::disk::slashed;
use crate::base::failure::{Kind, Result};
use crate::base::text::excerpt;

/// Codex's cuts move by a few characters with the length of the scratch folder's path.
const CUT_TOLERANCE: usize = 8;

#[derive(Serialize)]
pub struct Probe {
    pub catalogue: String,
    /// The listing, exactly as it was sent.
    pub text: String,
    pub differences: Vec<Difference>,
}

/// A skill that the real agent took otherwise than skilldeck's model of it says.
#[derive(Serialize)]
pub struct Difference {
    name: String,
    path: Option<String>,
    /// `None` for a built-in skill that skilldeck does not know of.
    expected: Option<Offer>,
    found: Offer,
}

#[derive(Serialize)]
struct Offer {
    state: State,
    description: String,
}

impl fmt::Display for Offer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.state.words())?;
        if self.description.is_empty() {
            return Ok(());
        }
        let length = self.description.chars().count();
        write!(
            f,
            " as \"{}\" ({length} characters)",
            excerpt(&self.description, 60)
        )
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} is {}", self.name, self.found)?;
        match &self.expected {
            Some(expected) => write!(f, "; skilldeck's model says {expected}"),
            None => write!(f, "; skilldeck does not know of it"),
        }
    }
}

/// Corrects the catalogue's rows to what the agent sent.
pub async fn run(setup: &Setup, catalogue: &mut Catalogue, config: &Config) -> Result<Probe> {
    let model = setup.model;
    if model.checked_against.is_none() {
        return Err(Kind::Usage.because(format!(
            "{} cannot be probed; Claude Code, Codex, OpenCode and Gemini CLI can",
            model.title
        )));
    }
    let scene = Scene::lay(setup, &catalogue.rows)?;
    let texts = launch::first_request(setup, &scene, config).await?;
    let Some(listing) = sent::listing(model.agent, &texts) else {
        return Err(Kind::Provider.because(format!(
            "{} sent no list of skills that skilldeck can read; the model of it was {}",
            model.title,
            model.evidence()
        )));
    };

    let mut entries = listing.entries;
    let mut differences = Vec::new();
    // Claude Code gives no paths, so the rows that are expected take their names first.
    let mut order: Vec<_> = (0..catalogue.rows.len()).collect();
    order.sort_by_key(|&index| !catalogue.rows[index].state.is_offered());
    for index in order {
        let row = &mut catalogue.rows[index];
        let position = entries
            .iter()
            .position(|entry| scene.is_entry_of(entry, index, row));
        let entry = position.map(|position| entries.remove(position));
        differences.extend(correct(row, entry));
    }
    for entry in entries {
        let mut row = Row::new(Candidate::unknown(&entry.name).into());
        let difference = correct(&mut row, Some(entry));
        differences.extend(difference.map(|it| Difference {
            expected: None,
            ..it
        }));
        catalogue.rows.push(row);
    }
    Ok(Probe {
        catalogue: catalogue.group.to_string(),
        text: listing.text,
        differences,
    })
}

/// Gives the row what the agent sent for it, and says how that differs from what it had.
fn correct(row: &mut Row, entry: Option<Entry>) -> Option<Difference> {
    let expected = Offer {
        state: row.state,
        description: row.description.clone(),
    };
    let Some(entry) = entry else {
        if !row.state.is_offered() {
            return None;
        }
        row.withhold(State::Dropped, "your agent did not list it");
        return Some(difference(row, expected));
    };
    let is_as_expected = is_expected(row, &entry.description);
    row.description = entry.description;
    if is_as_expected {
        return None;
    }
    let whole = row
        .candidate
        .reading
        .as_ref()
        .map(|it| it.description.as_str());
    let kept = row.description.trim_end_matches(['.', '…']);
    row.state = if row.description.is_empty() {
        State::NameOnly
    } else if whole
        .is_ok_and(|whole| whole.starts_with(kept) && whole.len() > row.description.len())
    {
        State::Shortened
    } else {
        State::Listed
    };
    row.why = "your agent listed it so".into();
    Some(difference(row, expected))
}

fn is_expected(row: &Row, sent: &str) -> bool {
    let own = &row.description;
    match row.state {
        State::NameOnly => sent.is_empty(),
        State::Listed | State::Shortened if row.is_built_in() => !sent.is_empty(),
        State::Shortened if row.lacks_room => {
            let is_same_text = own.starts_with(sent) || sent.starts_with(own);
            is_same_text && own.len().abs_diff(sent.len()) <= CUT_TOLERANCE
        }
        State::Listed | State::Shortened => own.trim() == sent.trim(),
        _ => false,
    }
}

fn difference(row: &Row, expected: Offer) -> Difference {
    Difference {
        name: row.name().to_owned(),
        path: row.candidate.path.as_deref().map(slashed),
        expected: Some(expected),
        found: Offer {
            state: row.state,
            description: row.description.clone(),
        },
    }
}
