//! The analysis of text that has not been saved.

use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;

use super::{Analysis, Report};
use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;

/// A skill as it would be with the text saved.
pub struct Draft {
    pub cascade: Cascade,
    pub report: Arc<Report>,
}

/// A skill that depends on the draft, and what would change for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Affected {
    pub name: String,
    pub path: Arc<Path>,
    /// What would differ, in a word or two each. Empty if saving would change nothing for it.
    pub changes: Vec<String>,
}

/// The project with `bytes` in place of the skill's file.
pub fn overlay(snapshot: &Snapshot, saved: &Skill, bytes: Vec<u8>) -> Snapshot {
    let mut skill = Skill::from_bytes(&saved.location(snapshot.root()), bytes);
    skill.is_link = saved.is_link;
    skill.compiled = saved.compiled.clone();
    if let Some(module) = &mut skill.compiled {
        module.fresh &= skill.text == saved.text;
    }
    snapshot.with(Arc::new(skill))
}

impl Draft {
    /// `overlaid` comes from [`overlay`], and `skill` from it.
    pub fn of(overlaid: &Snapshot, skill: &Arc<Skill>) -> Self {
        let cascade = Cascade::resolve(overlaid, skill);
        Self {
            report: Arc::new(Report::of(overlaid, &cascade)),
            cascade,
        }
    }
}

/// The skills that have `path` in their chain or among their middleware. Those that would change
/// come first.
pub fn affected(saved: &Analysis, overlaid: &Snapshot, path: &Path) -> Vec<Affected> {
    let mut versions = Vec::new();
    versions.extend(saved.snapshot.at(path).cloned());
    versions.extend(overlaid.at(path).cloned());
    let mut candidates = saved.dependents_of(&versions);
    candidates.remove(path);
    let mut affected: Vec<_> = candidates
        .par_iter()
        .filter_map(|other| {
            let before = Cascade::resolve(&saved.snapshot, saved.snapshot.at(other)?);
            let after = Cascade::resolve(overlaid, overlaid.at(other)?);
            if !involves(&before, path) && !involves(&after, path) {
                return None;
            }
            Some(Affected {
                name: after.skill().name.clone(),
                path: other.clone(),
                changes: changes(&before, &after),
            })
        })
        .collect();
    affected.sort_by_key(|skill| skill.changes.is_empty());
    affected
}

fn involves(cascade: &Cascade, path: &Path) -> bool {
    cascade.involved().any(|skill| *skill.path == *path)
}

fn changes(before: &Cascade, after: &Cascade) -> Vec<String> {
    let mut changes = after.differences(before);
    if !middleware_names(before).eq(middleware_names(after)) {
        changes.push("middleware".into());
    }
    if before.faults.is_empty() && !after.faults.is_empty() {
        changes.push("no longer resolves".into());
    }
    changes
}

fn middleware_names(cascade: &Cascade) -> impl Iterator<Item = &String> {
    cascade.middleware.iter().map(|step| &step.skill.name)
}
