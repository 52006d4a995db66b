//! What an agent tells its model of each skill.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::candidate::{Candidate, Origin};
use crate::base::config::abbreviate;
use crate::base::doc::Tone;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// The model gets its name and its whole description.
    Listed,
    Shortened,
    NameOnly,
    /// Only the user can load it.
    Manual,
    /// It is listed once something has happened.
    Conditional,
    /// Another skill has its name.
    Shadowed,
    Dropped,
}

impl State {
    /// Whether the model is told of the skill from the start.
    pub fn is_offered(self) -> bool {
        self <= Self::NameOnly
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Listed => "listed",
            Self::Shortened => "shortened",
            Self::NameOnly => "name only",
            Self::Manual => "manual",
            Self::Conditional => "conditional",
            Self::Shadowed => "shadowed",
            Self::Dropped => "dropped",
        }
    }
}

/// One skill in one agent's listing.
#[derive(Clone)]
pub struct Row {
    pub candidate: Arc<Candidate>,
    pub state: State,
    /// The text that the model gets.
    pub description: String,
    /// Empty for a skill that is listed as its author wrote it.
    pub why: String,
    pub alias: Option<String>,
    /// Its description is cut, or it is left out, because the listing is full.
    pub lacks_room: bool,
    /// A setting names its file, and hides it.
    pub is_hidden_by_path: bool,
    pub shadowed_by: Option<Arc<Candidate>>,
    /// An installed copy of the skill that differs from it, and that the agent loads today.
    pub outdated_copy: Option<Arc<Candidate>>,
}

/// How full a listing is, in the agent's own unit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Room {
    /// What the listing would take with nothing cut.
    pub wanted: usize,
    pub budget: usize,
    pub unit: &'static str,
}

/// Skills that one user would have at once.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    /// Those in the agent's folders.
    Installed,
    /// Those, and the project's skills that are in no plugin.
    Loose,
    /// Those, and one plugin's.
    Plugin(String),
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Installed => f.write_str("installed"),
            Self::Loose => f.write_str("not installed"),
            Self::Plugin(name) => write!(f, "plugin {name}"),
        }
    }
}

/// The listing that the agent would send with one group installed.
pub struct Catalogue {
    pub group: Group,
    /// The installed skills are among them in every group.
    pub rows: Vec<Row>,
    pub room: Option<Room>,
}

impl Catalogue {
    /// The rows that this catalogue is the judge of.
    pub fn own_rows(&self) -> impl Iterator<Item = &Row> {
        let is_installed = self.group == Group::Installed;
        let rows = self.rows.iter();
        rows.filter(move |row| row.candidate.is_installed == is_installed)
    }
}

impl Row {
    /// As the file alone has it, before settings, namesakes and the budget.
    pub fn new(candidate: Arc<Candidate>) -> Self {
        let mut row = Self {
            candidate: candidate.clone(),
            state: State::Listed,
            description: String::new(),
            why: String::new(),
            alias: None,
            lacks_room: false,
            is_hidden_by_path: false,
            shadowed_by: None,
            outdated_copy: None,
        };
        let reading = match &candidate.reading {
            Ok(reading) => reading,
            Err(flaw) => {
                row.withhold(State::Dropped, &flaw.why);
                return row;
            }
        };
        row.description = reading.description.clone();
        if let Some(flaw) = &reading.misread {
            row.why = flaw.why.clone();
        }
        if let Some(why) = &reading.manual {
            row.withhold(State::Manual, why);
        } else if let Some(why) = &reading.condition {
            row.withhold(State::Conditional, why);
        } else if reading.description.is_empty() {
            row.withhold(State::NameOnly, "its description is empty");
        }
        row
    }

    /// Sets a state in which the model gets no description.
    pub fn withhold(&mut self, state: State, why: impl Into<String>) {
        self.state = state;
        self.why = why.into();
        self.description.clear();
    }

    pub(super) fn shorten(&mut self, description: String, why: impl Into<String>) {
        self.state = State::Shortened;
        self.why = why.into();
        self.description = description;
    }

    pub fn name(&self) -> &str {
        &self.candidate.name
    }

    pub fn is_built_in(&self) -> bool {
        self.candidate.origin == Origin::BuiltIn
    }

    pub fn is_misread(&self) -> bool {
        let reading = self.candidate.reading.as_ref();
        reading.is_ok_and(|reading| reading.misread.is_some())
    }

    /// Whether its author would want to know, as opposed to having chosen it or having no say.
    pub fn needs_attention(&self) -> bool {
        matches!(self.tone(), Tone::Bad | Tone::Warning) || self.outdated_copy.is_some()
    }

    /// Why it has its state, and what else there is to know. Empty if all is as it seems.
    pub fn explanation(&self) -> String {
        let mut clauses = Vec::new();
        if self.is_built_in() {
            clauses.push("it comes with the agent".to_owned());
        }
        if !self.why.is_empty() {
            clauses.push(self.why.clone());
        }
        if let Some(path) = self
            .outdated_copy
            .as_ref()
            .and_then(|copy| copy.path.as_ref())
        {
            clauses.push(format!(
                "today it loads {}, which differs",
                abbreviate(path)
            ));
        }
        clauses.join("; ")
    }

    pub fn tone(&self) -> Tone {
        match self.state {
            State::Dropped => Tone::Bad,
            State::Shadowed | State::Shortened => Tone::Warning,
            _ if self.lacks_room || self.is_misread() => Tone::Warning,
            State::Listed => Tone::Good,
            State::NameOnly | State::Manual | State::Conditional => Tone::Plain,
        }
    }
}
