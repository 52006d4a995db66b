//! What is known about a skill, in the shapes that commands and agents receive.
//!
//! There are three sizes, and each contains the one before: [`Summary`], [`Description`] and
//! [`Profile`]. They are printed as JSON, so the names and the order of their fields are public.

pub mod tools;

use std::sync::Arc;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::analysis::cascade::{Cascade, Excluded, Origin, Resolved, Step};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::keys::ANNOTATIONS;
use crate::analysis::skill::{Compiled, Kind, Role, Scope, Skill};
use crate::base::disk::slashed;
use tools::Grant;

/// One row of `list`. It needs no cascade.
#[derive(Serialize)]
pub struct Summary<'a> {
    name: &'a str,
    description: &'a str,
    path: String,
    kind: Kind,
    scope: Scope,
    role: Option<Role>,
    allowed_tools: &'a [String],
    version: Option<&'a str>,
    tier: Option<&'a str>,
    tags: Vec<&'a str>,
    compiled: Option<Freshness>,
    /// The path of the skill that takes this one's name.
    shadowed_by: Option<String>,
    broken: bool,
    /// Why it is broken.
    cause: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Freshness {
    Fresh,
    Stale,
}

impl Freshness {
    fn of(module: &Compiled) -> Self {
        if module.fresh {
            Self::Fresh
        } else {
            Self::Stale
        }
    }
}

impl<'a> Summary<'a> {
    pub fn new(snapshot: &Snapshot, skill: &'a Skill) -> Self {
        let winner = snapshot.shadowed_by(skill);
        Self {
            name: &skill.name,
            description: &skill.description,
            path: slashed(&skill.path),
            kind: skill.kind(),
            scope: skill.scope,
            role: skill.role,
            allowed_tools: &skill.allowed_tools,
            version: skill.own_text("version"),
            tier: skill.own_text("tier"),
            tags: skill.own_list("tags"),
            compiled: skill.compiled.as_ref().map(Freshness::of),
            shadowed_by: winner.map(|winner| slashed(&winner.path)),
            broken: skill.broken.is_some(),
            cause: skill.broken.as_ref().map(ToString::to_string),
        }
    }
}

/// What a caller of the skill needs to know: the output of `describe`.
#[derive(Serialize)]
pub struct Description<'a> {
    #[serde(flatten)]
    summary: Summary<'a>,
    params: Option<&'a Value>,
    returns: Option<&'a Value>,
    /// After inheritance.
    pub metadata: Map<String, Value>,
    /// The name of the main skill that governs it.
    pub authority: Option<&'a str>,
}

impl<'a> Description<'a> {
    pub fn new(snapshot: &'a Snapshot, cascade: &'a Cascade) -> Self {
        let skill = cascade.skill();
        Self {
            summary: Summary::new(snapshot, skill),
            params: cascade.get("params"),
            returns: cascade.get("returns"),
            metadata: cascade.metadata(),
            authority: authority(snapshot, skill).map(|main| main.name.as_str()),
        }
    }
}

/// Everything about a skill and what lies around it: the output of `analyze`.
#[derive(Serialize)]
pub struct Profile<'a> {
    #[serde(flatten)]
    pub description: Description<'a>,
    pub frontmatter: Value,
    /// The names of the cascade's levels, the nearest first.
    pub chain: Vec<&'a str>,
    pub origins: &'a IndexMap<String, Resolved>,
    pub missing: &'a [Excluded],
    pub middleware: Vec<Middleware<'a>>,
    pub inactive: &'a [Excluded],
    pub tools: Vec<Grant>,
    pub denied_tools: Vec<String>,
    /// All the other skills of the project.
    pub siblings: Vec<Sibling<'a>>,
    pub project_files: Vec<String>,
}

impl<'a> Profile<'a> {
    pub fn new(snapshot: &'a Snapshot, cascade: &'a Cascade) -> Self {
        let skill = cascade.skill();
        let denials = tools::denials(cascade);
        let others = snapshot.skills().filter(|other| other.path != skill.path);
        Self {
            description: Description::new(snapshot, cascade),
            frontmatter: skill.frontmatter.to_json(),
            chain: cascade.chain.iter().map(|level| &*level.name).collect(),
            origins: &cascade.values,
            missing: &cascade.missing,
            middleware: cascade.middleware.iter().map(Middleware::new).collect(),
            inactive: &cascade.inactive,
            tools: tools::grants(snapshot, cascade),
            denied_tools: denials.into_iter().map(|denial| denial.written).collect(),
            siblings: others.map(|other| Sibling::new(other)).collect(),
            project_files: snapshot.project_files().map(|path| slashed(path)).collect(),
        }
    }
}

/// An active middleware, as a [`Profile`] shows it.
#[derive(Serialize)]
pub struct Middleware<'a> {
    pub name: &'a str,
    pub args: &'a Value,
    pub description: &'a str,
    builtin: bool,
    path: String,
    pub params: Option<&'a Value>,
    pub returns: Option<&'a Value>,
    origin: &'a Origin,
    after_body: bool,
    reasons: &'a [String],
}

impl<'a> Middleware<'a> {
    fn new(step: &'a Step) -> Self {
        Self {
            name: &step.skill.name,
            args: &step.args,
            description: &step.skill.description,
            builtin: step.skill.scope == Scope::Library,
            path: slashed(&step.skill.path),
            params: step.skill.schema("params"),
            returns: step.skill.schema("returns"),
            origin: &step.origin,
            after_body: step.after_body,
            reasons: &step.reasons,
        }
    }
}

/// Another skill of the project, as a [`Profile`] shows it.
#[derive(Serialize)]
pub struct Sibling<'a> {
    name: &'a str,
    description: &'a str,
    kind: Kind,
    path: String,
    metadata_keys: Vec<&'a str>,
}

impl<'a> Sibling<'a> {
    fn new(skill: &'a Skill) -> Self {
        let keys = skill.metadata.iter().map(|field| field.key.as_str());
        Self {
            name: &skill.name,
            description: &skill.description,
            kind: skill.kind(),
            path: slashed(&skill.path),
            metadata_keys: keys.filter(|key| !ANNOTATIONS.contains(key)).collect(),
        }
    }
}

/// The main skill that governs this one: the nearest one in its folder or above.
pub fn authority<'a>(snapshot: &'a Snapshot, skill: &'a Skill) -> Option<&'a Arc<Skill>> {
    if !skill.inherits_from_mains() {
        return None;
    }
    let mut mains = snapshot.mains_above(skill.folder()).flatten();
    mains.find(|main| main.path != skill.path)
}
