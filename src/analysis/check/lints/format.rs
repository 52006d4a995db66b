//! The Agent Skills format's own rules: the file, the name, the description and the body.

use super::{Lint, Subject};
use crate::analysis::check::spec::{composed, is_portable, name_fault};
use crate::analysis::skill::{Scope, Skill, yaml};
use crate::base::diagnostic::{Findings, Fix, Pos, Severity, rules};
use crate::base::disk;
use crate::base::text::{excerpt, with_commas};

pub(super) const LINTS: &[Lint] = &[file_name, name, missing_description, too_long, empty_body];

/// The most characters that each key's text may have.
const LENGTH_LIMITS: [(&str, usize); 2] = [("description", 1024), ("compatibility", 500)];

fn file_name(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if is_portable(skill) {
        let file = disk::file_name(&skill.path);
        if file != "SKILL.md" {
            let message = format!("agents look for SKILL.md; rename {file}");
            findings.add(&rules::FILE_NAME, Pos::START, message);
        }
    } else if skill.role.is_none() && skill.scope != Scope::Library {
        let message = "other agents read only NAME/SKILL.md";
        findings.add(&rules::NOT_SKILL_MD, Pos::START, message);
    }
}

fn name(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    let entry = skill.frontmatter.entry("name");
    let at = entry.map_or(Pos::START, |entry| entry.node.at);
    let written = entry
        .and_then(|entry| entry.node.text())
        .unwrap_or_default();
    let implied = &skill.implied_name;
    if written.trim().is_empty() {
        if is_portable(skill) {
            let message = format!("no name: add `name: {implied}`");
            findings.add(&rules::MISSING_NAME, at, message).fix = add_name(skill);
        }
    } else if let Some(fault) = name_fault(&skill.name) {
        let message = format!("the name `{}` {fault}", excerpt(&skill.name, 80));
        findings.add(&rules::INVALID_NAME, at, message);
    } else if is_portable(skill) && composed(&skill.name) != composed(implied) {
        let message = format!(
            "the name `{}` differs from its folder, `{implied}`",
            skill.name
        );
        findings.add(&rules::NAME_MISMATCH, at, message);
    }
}

/// Puts the folder's name above the first key, if that is sure to give a valid `name`.
fn add_name(skill: &Skill) -> Option<Fix> {
    let first_key = skill.frontmatter.entries().first()?.at;
    if first_key.column != 1
        || skill.frontmatter.entry("name").is_some()
        || name_fault(&skill.implied_name).is_some()
    {
        return None;
    }
    let line = format!("name: {}\n", yaml::scalar(&skill.implied_name));
    Some(Fix::replace(
        "add the folder's name",
        first_key..first_key,
        line,
    ))
}

fn missing_description(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if !skill.description.is_empty() {
        return;
    }
    let message = "no description: say what the skill does and when to use it";
    let diagnostic = findings.add(
        &rules::MISSING_DESCRIPTION,
        skill.place_of("description"),
        message,
    );
    if !is_portable(skill) {
        diagnostic.severity = Severity::Warning;
    }
}

fn too_long(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    for (key, limit) in LENGTH_LIMITS {
        let Some(text) = skill
            .frontmatter
            .entry(key)
            .and_then(|entry| entry.node.text())
        else {
            continue;
        };
        let length = text.trim().chars().count();
        if length > limit {
            let message = format!(
                "`{key}` has {} characters; the limit is {}",
                with_commas(length),
                with_commas(limit)
            );
            findings.add(&rules::TOO_LONG, skill.place_of(key), message);
        }
    }
}

fn empty_body(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if is_portable(skill) && skill.role.is_none() && skill.body().trim().is_empty() {
        let end = Pos::of_offset(&skill.text, skill.text.trim_end().len());
        findings.add(&rules::EMPTY_BODY, end, "nothing follows the frontmatter");
    }
}
