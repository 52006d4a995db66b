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

/// A skill that rests on the draft, and what would change for it.
#[derive(Clone, Debug, PartialEq)]
pub struct Affected {
    pub name: String,
    pub path: Arc<Path>,
    /// Empty if saving would change nothing for it.
    pub changes: Vec<String>,
}

/// The project with `bytes` in place of the skill's file.
pub fn overlay(snapshot: &Snapshot, saved: &Skill, bytes: Vec<u8>) -> Snapshot {
    let mut skill = Skill::from_bytes(&saved.location(snapshot.root()), bytes);
    skill.compiled = saved
        .compiled
        .clone()
        .map(|module| crate::analysis::skill::Compiled {
            fresh: module.fresh && skill.text == saved.text,
            ..module
        });
    snapshot.with(Arc::new(skill))
}

impl Draft {
    pub fn of(overlaid: &Snapshot, skill: &Arc<Skill>) -> Self {
        let cascade = Cascade::resolve(overlaid, skill);
        Self {
            report: Arc::new(Report::of(overlaid, &cascade)),
            cascade,
        }
    }
}

/// The skills that have `path` in their chain or among their middleware, those that would change first.
pub fn affected(saved: &Analysis, overlaid: &Snapshot, path: &Path) -> Vec<Affected> {
    let versions: Vec<_> = [saved.snapshot.at(path), overlaid.at(path)]
        .into_iter()
        .flatten()
        .cloned()
        .collect();
    let candidates = saved.dependents(&versions);
    let compare = |other: &Arc<Path>| {
        let (before, after) = (
            Cascade::resolve(&saved.snapshot, saved.snapshot.at(other)?),
            Cascade::resolve(overlaid, overlaid.at(other)?),
        );
        let uses_it = |cascade: &Cascade| cascade.involved().any(|level| *level.path == *path);
        let steps = |cascade: &Cascade| {
            cascade
                .middleware
                .iter()
                .map(|step| step.skill.name.clone())
                .collect::<Vec<_>>()
        };
        let mut changes = after.differences(&before);
        changes.extend((steps(&before) != steps(&after)).then(|| "middleware".to_owned()));
        changes.extend(
            (before.faults.is_empty() && !after.faults.is_empty())
                .then(|| "no longer resolves".to_owned()),
        );
        (uses_it(&before) || uses_it(&after)).then(|| Affected {
            name: after.skill().name.clone(),
            path: other.clone(),
            changes,
        })
    };
    let mut all: Vec<_> = candidates
        .par_iter()
        .filter(|other| ***other != *path)
        .filter_map(compare)
        .collect();
    all.sort_by_key(|affected| affected.changes.is_empty());
    all
}
