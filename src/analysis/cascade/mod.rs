//! A skill's metadata after inheritance, with where each value came from. Pure: a snapshot in, a
//! [`Cascade`] out.

mod annotations;
mod chain;
mod fold;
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
use crate::analysis::skill::{Role, Skill};
use crate::base::diagnostic::{Diagnostic, Pos, rules};
use crate::base::disk;

/// A place in one level's frontmatter.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Origin {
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
pub struct Written {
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
    pub merged: Vec<Written>,
    pub replaced: Vec<Written>,
}

/// Why a key is missing from the result, or is no active middleware.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Excluded {
    pub key: String,
    pub reason: String,
    #[serde(flatten)]
    pub origin: Origin,
}

/// An active middleware.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub skill: Arc<Skill>,
    pub args: Value,
    pub origin: Origin,
    /// It runs after the skill's body.
    pub after_body: bool,
    /// Why it stands where it does.
    pub reasons: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Cascade {
    /// Nearest first: the skill itself, and `default` last.
    pub chain: Vec<Arc<Skill>>,
    /// In the order in which the keys first appeared in the fold.
    pub values: IndexMap<String, Resolved>,
    pub missing: Vec<Excluded>,
    pub middleware: Vec<Step>,
    pub inactive: Vec<Excluded>,
    /// With any of these, the rest is a best effort, good for showing and not for running.
    pub faults: Vec<Diagnostic>,
    /// The base names that were looked up, found or not.
    pub base_names: Vec<String>,
}

impl Cascade {
    pub fn resolve(snapshot: &Snapshot, skill: &Arc<Skill>) -> Self {
        let chain::Chain {
            levels,
            mut faults,
            base_names,
        } = chain::of(snapshot, skill);
        let folded = fold::fold(&levels, &mut faults);
        let (mut active, mut inactive) = (Vec::new(), Vec::new());
        for (key, resolved) in &folded.values {
            let Some(named) = snapshot.named(key) else {
                continue;
            };
            let because = |reason: String, origin: &Origin| Excluded {
                key: key.clone(),
                reason,
                origin: origin.clone(),
            };
            match (named.role, &resolved.value, folded.statics.get(key)) {
                (Some(Role::Middleware), ..) if skill.role == Some(Role::Middleware) => {
                    inactive.push(because(
                        "middleware has no middleware of its own".into(),
                        &resolved.origin,
                    ));
                }
                (Some(Role::Middleware), _, Some(marked)) => inactive.push(because(
                    format!("{marked} marks it $static, so it is data"),
                    marked,
                )),
                (Some(Role::Middleware), Value::Null | Value::Bool(false), _) => {
                    inactive.push(because(
                        format!("{} switches it off", resolved.origin),
                        &resolved.origin,
                    ));
                }
                (Some(Role::Middleware), ..) if let Some(cause) = &named.broken => {
                    let message = format!("the middleware `{key}` is broken: {cause}");
                    faults.push(Diagnostic::new(
                        &rules::BROKEN_MIDDLEWARE,
                        &resolved.origin.path,
                        resolved.origin.at,
                        message,
                    ));
                }
                (Some(Role::Middleware), value, None) => {
                    let args = if *value == true {
                        Map::new().into()
                    } else {
                        value.clone()
                    };
                    active.push(Step {
                        skill: named.clone(),
                        args,
                        origin: resolved.origin.clone(),
                        after_body: false,
                        reasons: Vec::new(),
                    });
                }
                _ if named.broken.is_some() => inactive.push(because(
                    format!(
                        "{} is broken, so its role is unknown",
                        disk::slashed(&named.path)
                    ),
                    &resolved.origin,
                )),
                _ if named.scope == crate::analysis::skill::Scope::Library => {}
                _ => inactive.push(because(
                    format!("the skill `{key}` lacks `role: middleware`, so this is data"),
                    &resolved.origin,
                )),
            }
        }
        let middleware = order::sort(active, &folded.order, &mut faults);
        Self {
            chain: levels,
            values: folded.values,
            missing: folded.missing,
            middleware,
            inactive,
            faults,
            base_names,
        }
    }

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
