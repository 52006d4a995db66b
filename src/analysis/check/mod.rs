//! Finds what is wrong with skills, and makes the fixes that are safe.
//!
//! A check sees the disk only through the snapshot and `files`, which notes what each skill's
//! findings depend on. **A new lint rule goes in `lints/`**, whose `mod.rs` has the steps.

pub mod agents;
pub mod catalogue;
pub mod causes;
mod effects;
mod files;
pub mod fix;
mod lints;
pub mod manifests;
pub mod markdown;
mod moved;
mod paths_in_text;
pub mod settings;
pub mod spec;
pub mod structure;
pub mod suppress;

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;
use serde::Serialize;

pub use self::files::{Inputs, ReadFile};
use self::suppress::IgnoredRules;
use crate::analysis::cascade::Cascade;
use crate::analysis::project::{Snapshot, is_in_project};
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Fix, Severity};
use crate::base::disk;

/// The findings for one skill.
pub struct Checked {
    pub diagnostics: Vec<Diagnostic>,
    /// The first reason that its cascade, schemas or middleware do not resolve, even if
    /// `lint-ignore` hides that from the diagnostics.
    pub unresolved: Option<Diagnostic>,
    pub inputs: Inputs,
}

/// Checks the skill that the cascade was resolved for. One that could not be read gets only the
/// reader's diagnostics.
pub fn skill(snapshot: &Snapshot, cascade: &Cascade) -> Checked {
    let skill = cascade.skill();
    let mut diagnostics = skill.diagnostics.clone();
    if skill.broken.is_some() {
        effects::add(snapshot, skill, &mut diagnostics);
        settings::apply(snapshot, &mut diagnostics);
        return Checked {
            diagnostics,
            unresolved: None,
            inputs: Inputs::default(),
        };
    }
    let faults = structure::faults(cascade);
    let unresolved = faults.first().cloned();
    diagnostics.extend(faults);
    let inputs = lints::run(snapshot, cascade, &mut diagnostics);
    effects::add(snapshot, skill, &mut diagnostics);
    let ignored = IgnoredRules::of(cascade);
    diagnostics.retain(|diagnostic| !ignored.contains(diagnostic.rule));
    settings::apply(snapshot, &mut diagnostics);
    Diagnostic::sort_and_dedup(&mut diagnostics);
    Checked {
        diagnostics,
        unresolved,
        inputs,
    }
}

/// The findings for several skills, sorted by place.
pub fn skills(snapshot: &Snapshot, skills: &[&Arc<Skill>]) -> Vec<Diagnostic> {
    let mut diagnostics: Vec<_> = skills
        .par_iter()
        .flat_map_iter(|one| skill(snapshot, &Cascade::resolve(snapshot, one)).diagnostics)
        .collect();
    Diagnostic::sort_and_dedup(&mut diagnostics);
    diagnostics
}

/// The findings for the chosen skills, followed by those that come from comparing them with the
/// rest of the project.
pub fn project(snapshot: &Snapshot, chosen: &[&Arc<Skill>]) -> Vec<Diagnostic> {
    let (mut diagnostics, competing) = rayon::join(
        || skills(snapshot, chosen),
        || catalogue::competing(snapshot),
    );
    let chosen_paths: HashSet<_> = chosen.iter().map(|skill| skill.path.as_os_str()).collect();
    for diagnostic in competing {
        if chosen_paths.contains(diagnostic.path.as_os_str()) && !is_ignored(snapshot, &diagnostic)
        {
            diagnostics.push(diagnostic);
        }
    }
    diagnostics
}

/// What is wrong with the project's links, folders and settings. It belongs to no one skill.
pub fn outside_skills(snapshot: &Snapshot) -> Vec<Diagnostic> {
    let mut diagnostics = Vec::clone(&snapshot.problems);
    for found in &mut diagnostics {
        if let Some(missing) = found.missing.clone()
            && is_in_project(&found.path)
            && is_in_project(&missing.path)
            && let Some(meant) = moved::in_named_skill(snapshot, &moved::names_in(&missing.path))
            // A link to a folder that holds it would make a loop.
            && !found.path.starts_with(&meant)
        {
            let title = format!("point it to {}", disk::slashed(&meant));
            found.fix = Some(Fix::without_edits(title));
            found.set_missing(missing.path.clone(), Some(meant));
        }
    }
    diagnostics.extend(settings::faults(snapshot));
    settings::apply(snapshot, &mut diagnostics);
    diagnostics
}

fn is_ignored(snapshot: &Snapshot, diagnostic: &Diagnostic) -> bool {
    if snapshot.settings.ignores(diagnostic) {
        return true;
    }
    let Some(skill) = snapshot.at(&diagnostic.path) else {
        return false;
    };
    IgnoredRules::of(&Cascade::resolve(snapshot, skill)).contains(diagnostic.rule)
}

/// How many findings there are of each severity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    pub errors: usize,
    pub warnings: usize,
    pub infos: usize,
}

impl Tally {
    pub fn of<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Self {
        let mut tally = Self::default();
        for diagnostic in diagnostics {
            match diagnostic.severity {
                Severity::Error => tally.errors += 1,
                Severity::Warning => tally.warnings += 1,
                Severity::Info => tally.infos += 1,
            }
        }
        tally
    }
}
