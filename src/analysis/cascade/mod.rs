//! A skill's metadata after inheritance, with where each value came from.
//!
//! Resolving is pure: a snapshot goes in, and a [`Cascade`] comes out. It never fails, but may
//! carry faults. There are four steps:
//!
//! 1. `chain` lists the levels: the skill, and all that it inherits from.
//! 2. `fold` merges their metadata, as each level's `annotations` direct.
//! 3. `middleware` finds the keys of the result that switch a middleware on.
//! 4. `order` sorts that middleware.

mod annotations;
mod chain;
mod fold;
mod middleware;
mod order;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Map, Value};

pub use annotations::Strategy;
pub use order::MARKERS;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Pos};
use crate::base::disk;

/// A place in one level's frontmatter.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Origin {
    /// The name of the level's skill.
    pub level: String,
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: Arc<Path>,
    #[serde(flatten)]
    pub at: Pos,
}

impl Origin {
    fn new(level: &Skill, at: Pos) -> Self {
        Self {
            level: level.name.clone(),
            path: level.path.clone(),
            at,
        }
    }

    /// `path:line`.
    pub fn place(&self) -> String {
        format!("{}:{}", disk::slashed(&self.path), self.at.line)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.level)
    }
}

/// A value that one level wrote.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LevelValue {
    pub value: Value,
    #[serde(flatten)]
    pub origin: Origin,
}

/// A key of the result. The lists run from the nearest level to the farthest.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Resolved {
    pub value: Value,
    /// The nearest level that wrote it.
    #[serde(flatten)]
    pub origin: Origin,
    pub strategy: Strategy,
    /// The values that were merged into this one; empty if it is one level's alone.
    pub merged: Vec<LevelValue>,
    /// The inherited values that it took the place of.
    pub replaced: Vec<LevelValue>,
}

/// Why a key is missing from the result, or is no active middleware.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Excluded {
    pub key: String,
    pub reason: String,
    #[serde(flatten)]
    pub origin: Origin,
}

/// An active middleware: one step of the pipeline around a run of the skill.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub skill: Arc<Skill>,
    pub args: Value,
    /// Where it is switched on.
    pub origin: Origin,
    /// It runs after the skill's body.
    pub after_body: bool,
    /// Why it stands where it does.
    pub reasons: Vec<String>,
}

/// One skill with all that it inherits.
#[derive(Clone, Debug, PartialEq)]
pub struct Cascade {
    /// Nearest first: the skill itself, and `default` last.
    pub chain: Vec<Arc<Skill>>,
    /// In the order in which the keys first appeared in the fold.
    pub values: IndexMap<String, Resolved>,
    /// The keys that some level wrote, and that are private or were removed.
    pub missing: Vec<Excluded>,
    /// In the order in which it runs.
    pub middleware: Vec<Step>,
    /// The keys that name a skill, and yet do not run as middleware.
    pub inactive: Vec<Excluded>,
    /// With any of these, the rest is a best effort, good for showing and not for running.
    pub faults: Vec<Diagnostic>,
    /// The base names that were looked up, found or not.
    pub base_names: Vec<String>,
}

impl Cascade {
    pub fn resolve(snapshot: &Snapshot, skill: &Arc<Skill>) -> Self {
        let chain = chain::of(snapshot, skill);
        let mut faults = chain.faults;
        let folded = fold::fold(&chain.levels, &mut faults);
        let selected = middleware::select(snapshot, skill, &folded, &mut faults);
        let middleware = order::sort(selected.active, &folded.order_rules, &mut faults);
        Self {
            chain: chain.levels,
            values: folded.values,
            missing: folded.missing,
            middleware,
            inactive: selected.inactive,
            faults,
            base_names: chain.base_names,
        }
    }

    /// The skill whose cascade this is.
    pub fn skill(&self) -> &Arc<Skill> {
        &self.chain[0]
    }

    /// The skills that a run of this one rests on: its chain, itself first, and its middleware.
    pub fn involved(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.chain
            .iter()
            .chain(self.middleware.iter().map(|step| &step.skill))
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.values.get(key).map(|resolved| &resolved.value)
    }

    /// The result alone, without provenance.
    pub fn metadata(&self) -> Map<String, Value> {
        self.values
            .iter()
            .map(|(key, resolved)| (key.clone(), resolved.value.clone()))
            .collect()
    }

    /// The keys whose value differs between two cascades.
    pub fn differences(&self, other: &Self) -> Vec<String> {
        let only_in_other = other
            .values
            .keys()
            .filter(|key| !self.values.contains_key(*key));
        self.values
            .keys()
            .chain(only_in_other)
            .filter(|key| self.get(key) != other.get(key))
            .cloned()
            .collect()
    }
}
