//! A skill's analysis in the shapes that commands and agents receive.

pub mod tools;

use std::sync::Arc;

use serde_json::{Value, json};

use crate::analysis::cascade::{Cascade, Step};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::keys::ANNOTATIONS;
use crate::analysis::skill::{Role, Scope, Skill};
use crate::base::disk::slashed;

/// One row of `list`.
pub fn summary(snapshot: &Snapshot, skill: &Skill) -> Value {
    json!({
        "name": skill.name,
        "description": skill.description,
        "path": slashed(&skill.path),
        "kind": skill.kind(),
        "scope": skill.scope,
        "role": skill.role,
        "allowed_tools": skill.allowed_tools,
        "version": skill.own_text("version"),
        "tier": skill.own_text("tier"),
        "tags": skill.own_list("tags"),
        "compiled": skill.compiled.as_ref().map(|module| if module.fresh { "fresh" } else { "stale" }),
        "shadowed_by": snapshot.shadowed_by(skill).map(|winner| slashed(&winner.path)),
        "broken": skill.broken.is_some(),
        "cause": skill.broken.as_ref().map(ToString::to_string),
    })
}

/// The main skill that governs this one.
pub fn authority<'a>(snapshot: &'a Snapshot, skill: &'a Skill) -> Option<&'a Arc<Skill>> {
    let is_free = skill.scope == Scope::Library
        || skill
            .own("$inherit")
            .is_some_and(|inherit| *inherit == false);
    snapshot
        .mains_above(skill.folder())
        .flatten()
        .find(|main| main.path != skill.path && main.role == Some(Role::Main) && !is_free)
}

/// What a caller needs to know.
pub fn describe(snapshot: &Snapshot, cascade: &Cascade) -> Value {
    let skill = cascade.skill();
    let mut described = summary(snapshot, skill);
    described["params"] = json!(cascade.get("params"));
    described["returns"] = json!(cascade.get("returns"));
    described["metadata"] = cascade.metadata().into();
    described["authority"] = json!(authority(snapshot, skill).map(|main| &main.name));
    described
}

/// Everything: the cascade with provenance, middleware, tools, and what lies around the skill.
pub fn analyze(snapshot: &Snapshot, cascade: &Cascade) -> Value {
    let skill = cascade.skill();
    let siblings = snapshot.skills().filter(|other| other.path != skill.path).map(|other| {
        let keys: Vec<_> = other.metadata.iter().map(|field| field.key.as_str()).filter(|key| !ANNOTATIONS.contains(key)).collect();
        json!({"name": other.name, "description": other.description, "kind": other.kind(), "path": slashed(&other.path), "metadata_keys": keys})
    });
    let mut profile = describe(snapshot, cascade);
    profile["frontmatter"] = skill.frontmatter.to_json();
    profile["chain"] = cascade
        .chain
        .iter()
        .map(|level| level.name.as_str())
        .collect();
    profile["origins"] = json!(cascade.values);
    profile["missing"] = json!(cascade.missing);
    profile["middleware"] = cascade.middleware.iter().map(middleware).collect();
    profile["inactive"] = json!(cascade.inactive);
    profile["tools"] = json!(tools::grants(snapshot, cascade));
    profile["denied_tools"] = tools::denials(cascade)
        .into_iter()
        .map(|denial| denial.written)
        .collect();
    profile["siblings"] = siblings.collect();
    profile["project_files"] = snapshot.project_files().map(|path| slashed(path)).collect();
    profile
}

fn middleware(step: &Step) -> Value {
    json!({
        "name": step.skill.name,
        "args": step.args,
        "description": step.skill.description,
        "builtin": step.skill.scope == Scope::Library,
        "path": slashed(&step.skill.path),
        "params": step.skill.schema("params"),
        "returns": step.skill.schema("returns"),
        "origin": step.origin,
        "after_body": step.after_body,
        "reasons": step.reasons,
    })
}
