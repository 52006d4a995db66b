//! Lint rules and fixes. Rules see the disk only through the snapshot.

mod advice;
pub mod agents;
mod cascade_mistakes;
pub mod catalogue;
mod contract;
pub mod fix;
pub mod links;
pub mod spec;
pub mod structure;
pub mod suppress;

use std::sync::Arc;

use rayon::prelude::*;

use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Findings, Severity};

/// The findings for one skill.
pub struct Checked {
    pub diagnostics: Vec<Diagnostic>,
    /// Why its cascade, schemas or middleware do not resolve. Also among the diagnostics.
    pub unresolved: Option<Diagnostic>,
}

pub fn skill(snapshot: &Snapshot, cascade: &Cascade) -> Checked {
    let skill = cascade.skill();
    let mut diagnostics = skill.diagnostics.clone();
    if skill.broken.is_some() {
        return Checked {
            diagnostics,
            unresolved: None,
        };
    }
    let faults = structure::faults(cascade);
    let unresolved = faults.first().cloned();
    let mut findings = Findings::new(&skill.path);
    spec::check(skill, &mut findings);
    structure::check(snapshot, cascade, &mut findings);
    contract::check(snapshot, cascade, &mut findings);
    cascade_mistakes::check(snapshot, cascade, &mut findings);
    links::check(snapshot, skill, &mut findings);
    advice::check(skill, &mut findings);
    agents::check(cascade, &mut findings);
    suppress::check(cascade, &mut findings);
    diagnostics.extend(faults.into_iter().chain(findings.all));
    let ignored = suppress::ignored(cascade);
    diagnostics.retain(|found| !ignored.iter().any(|name| name == found.rule.name));
    Diagnostic::tidy(&mut diagnostics);
    Checked {
        diagnostics,
        unresolved,
    }
}

/// The findings for several skills, by place.
pub fn skills(snapshot: &Snapshot, skills: &[&Arc<Skill>]) -> Vec<Diagnostic> {
    let mut all: Vec<_> = skills
        .par_iter()
        .flat_map_iter(|one| skill(snapshot, &Cascade::resolve(snapshot, one)).diagnostics)
        .collect();
    Diagnostic::tidy(&mut all);
    all
}

/// The same, and what only shows between skills.
pub fn project(snapshot: &Snapshot, chosen: &[&Arc<Skill>]) -> Vec<Diagnostic> {
    let (mut all, competing) = rayon::join(
        || skills(snapshot, chosen),
        || catalogue::competing(snapshot),
    );
    let paths: std::collections::HashSet<_> =
        chosen.iter().map(|skill| skill.path.as_os_str()).collect();
    let is_ignored = |found: &Diagnostic| {
        snapshot.at(&found.path).is_some_and(|skill| {
            suppress::ignored(&Cascade::resolve(snapshot, skill))
                .iter()
                .any(|name| name == found.rule.name)
        })
    };
    all.extend(
        competing
            .into_iter()
            .filter(|found| paths.contains(found.path.as_os_str()) && !is_ignored(found)),
    );
    all
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Tally {
    pub errors: usize,
    pub warnings: usize,
    pub infos: usize,
}

impl Tally {
    pub fn of<'a>(diagnostics: impl IntoIterator<Item = &'a Diagnostic>) -> Self {
        diagnostics
            .into_iter()
            .fold(Self::default(), |mut tally, diagnostic| {
                *match diagnostic.severity {
                    Severity::Error => &mut tally.errors,
                    Severity::Warning => &mut tally.warnings,
                    Severity::Info => &mut tally.infos,
                } += 1;
                tally
            })
    }
}
