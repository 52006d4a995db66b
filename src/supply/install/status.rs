//! Compares the copies in agents' folders with what an install would write.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::installable::Installable;
use super::prepare::{Options, Placement, State, skills_folder};
use super::records::installed_from;
use crate::analysis::agents::{Agent, MODELS, is_in_project_folder};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Scope, Skill};
use crate::base::disk;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::event::Speaker;
use crate::base::failure::Result;
use crate::runtime::Job;
use crate::supply::lock;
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
            let compared = match Installable::find(job, snapshot, name) {
                Ok(skill) => compare(job, snapshot, &skill, agent, options).await,
                Err(failure) => Err(failure),
            };
            match compared {
                Ok(placement) => placements.push(placement),
                Err(failure) => job
                    .events
                    .say(Speaker::Notice, &format!("{name}: {failure}")),
            }
        }
    }
    Ok(placements)
}

/// A copy that differs from what installing its source would write now.
pub struct Outdated {
    pub source: Arc<Skill>,
    pub placement: Placement,
}

/// The outdated copies of the project's skills: those that skilldeck installed, for this project or
/// for the user, and those that the lock file names. Only the sources that `is_wanted` picks are
/// compared.
pub async fn outdated(
    job: &Job,
    snapshot: &Snapshot,
    is_wanted: impl Fn(&Arc<Skill>) -> bool,
) -> Vec<Outdated> {
    let mut outdated = Vec::new();
    for (folder, source) in copies(job, snapshot) {
        if folder.exists()
            && !folder.is_symlink()
            && is_wanted(source)
            && let Some(placement) = compare_copy(job, snapshot, source, &folder).await
        {
            outdated.push(Outdated {
                source: source.clone(),
                placement,
            });
        }
    }
    outdated
}

/// The source of each installed folder.
fn copies<'a>(job: &Job, snapshot: &'a Snapshot) -> BTreeMap<PathBuf, &'a Arc<Skill>> {
    let root = snapshot.root();
    let mut copies = BTreeMap::new();
    for locked in lock::locked_skills(root).unwrap_or_default() {
        let namesakes = snapshot.namesakes(&locked.name);
        for copy in namesakes.iter().filter(|it| snapshot.is_installed_copy(it)) {
            copies.insert(root.join(copy.folder()), &namesakes[0]);
        }
    }
    for (folder, file) in installed_from(&job.home, root) {
        if let Some(source) = snapshot.at(&disk::relative(root, &file)) {
            copies.insert(folder, source);
        }
    }
    copies
}

/// `None` if the copy is current. Agents may share a folder, and it then needs to suit only one.
async fn compare_copy(
    job: &Job,
    snapshot: &Snapshot,
    source: &Arc<Skill>,
    folder: &Path,
) -> Option<Placement> {
    let skill = Installable::from_project(snapshot, source).ok()?;
    let options = Options {
        global: !folder.starts_with(snapshot.root()),
        ..Options::default()
    };
    let mut different = None;
    for agent in MODELS.map(|model| model.agent) {
        if skills_folder(&job.home, snapshot.root(), agent, options).ok()? != disk::parent(folder) {
            continue;
        }
        let placement = compare(job, snapshot, &skill, agent, options).await.ok()?;
        if placement.state != State::Different {
            return None;
        }
        different.get_or_insert(placement);
    }
    different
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
    skill: &Installable,
    agent: Agent,
    mut options: Options,
) -> Result<Placement> {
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
