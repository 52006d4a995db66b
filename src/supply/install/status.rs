//! Compares the copies in agents' folders with what an install would write.

use std::collections::BTreeSet;

use super::installable::Installable;
use super::prepare::{Options, Placement, State};
use crate::analysis::agents::Agent;
use crate::analysis::agents::is_in_project_folder;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Scope};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::event::Speaker;
use crate::base::failure::Result;
use crate::runtime::Job;
use crate::supply::vault::Vault;

/// How each named skill stands with each agent. No names means every skill that could be installed.
pub async fn status(
    job: &Job,
    snapshot: &Snapshot,
    names: &[String],
    agents: &[Agent],
    options: Options,
) -> Result<Vec<Placement>> {
    let all_names = installable_names(job, snapshot)?;
    let names = if names.is_empty() { &all_names } else { names };
    let mut placements = Vec::new();
    for name in names {
        for &agent in agents {
            match compare(job, snapshot, name, agent, options).await {
                Ok(placement) => placements.push(placement),
                Err(failure) => job
                    .events
                    .say(Speaker::Notice, &format!("{name}: {failure}")),
            }
        }
    }
    Ok(placements)
}

fn installable_names(job: &Job, snapshot: &Snapshot) -> Result<Vec<String>> {
    let own = snapshot.skills().filter(|skill| {
        skill.is_listed()
            && skill.kind() == skill::Kind::Markdown
            && skill.scope == Scope::Project
            && !is_in_project_folder(&skill.path)
    });
    let mut names: BTreeSet<_> = own.map(|skill| skill.name.clone()).collect();
    for entry in Vault::of(&job.home).current()? {
        names.insert(entry.name);
    }
    Ok(names.into_iter().collect())
}

/// The copy may have been installed with or without its scripts, and either counts as the same.
async fn compare(
    job: &Job,
    snapshot: &Snapshot,
    name: &str,
    agent: Agent,
    mut options: Options,
) -> Result<Placement> {
    let skill = Installable::find(job, snapshot, name)?;
    options.link = false;
    options.with_scripts = false;
    let without_scripts = skill.prepare(job, snapshot.root(), agent, options).await;
    options.with_scripts = true;
    let with_scripts = skill.prepare(job, snapshot.root(), agent, options).await;
    let prepared = match with_scripts {
        Ok(prepared) if prepared.placement.state == State::Same => prepared,
        Ok(prepared) => without_scripts.unwrap_or(prepared),
        Err(_) => without_scripts?,
    };
    Ok(prepared.placement)
}

/// A table of the placements, then what did not carry over, then the differences.
pub fn doc(placements: &[Placement]) -> Doc {
    let mut doc = Doc::default();
    doc.table(placements.iter().map(placement_row));

    let mut lost = BTreeSet::new();
    for placement in placements {
        if placement.state != State::Missing {
            let name = &placement.name;
            lost.extend(placement.lost.iter().map(|what| format!("{name}: {what}")));
        }
    }
    doc.section(
        "Not carried over",
        lost.into_iter().map(|what| row![Warning: what]),
    );

    for placement in placements {
        if placement.state == State::Different {
            doc.heading(format!(
                "From {} to what would be installed",
                placement.path
            ));
            doc.append(placement.diff.clone());
        }
    }
    doc
}

fn placement_row(placement: &Placement) -> Row {
    let (tone, state) = match placement.state {
        State::Same => (Tone::Good, "same"),
        State::Different => (Tone::Warning, "different"),
        State::Missing => (Tone::Dim, "missing"),
    };
    row![Strong: placement.name, Plain: placement.agent.name(), [tone]: state, Dim: placement.path]
}
