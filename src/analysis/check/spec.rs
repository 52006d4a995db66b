//! The Agent Skills format's own rules.

use crate::analysis::skill::{Kind, Skill, yaml};
use crate::base::diagnostic::{Findings, Fix, Pos, Severity, rules};
use crate::base::disk;
use crate::base::text::grouped;

/// `SKILL.md` is the only form that other agents read.
pub fn is_portable(skill: &Skill) -> bool {
    skill.form.owns_folder && skill.kind() == Kind::Markdown
}

pub fn check(skill: &Skill, findings: &mut Findings) {
    let file = disk::file_name(&skill.path);
    if is_portable(skill) && file != "SKILL.md" {
        findings.add(
            &rules::FILE_NAME,
            Pos::START,
            format!("agents look for SKILL.md; rename {file}"),
        );
    }
    name(skill, findings);
    if skill.description.is_empty() {
        let diagnostic = findings.add(
            &rules::MISSING_DESCRIPTION,
            skill.place_of("description"),
            "no description: say what the skill does and when to use it",
        );
        if !is_portable(skill) {
            diagnostic.severity = Severity::Warning;
        }
    }
    for (key, limit) in [("description", 1024), ("compatibility", 500)] {
        let length = skill
            .frontmatter
            .entry(key)
            .and_then(|entry| entry.node.text())
            .map_or(0, |text| text.trim().chars().count());
        if length > limit {
            findings.add(
                &rules::TOO_LONG,
                skill.place_of(key),
                format!(
                    "`{key}` has {} characters; the limit is {}",
                    grouped(length),
                    grouped(limit)
                ),
            );
        }
    }
    if is_portable(skill) && skill.role.is_none() && skill.body().trim().is_empty() {
        findings.add(
            &rules::EMPTY_BODY,
            Pos::of_offset(&skill.text, skill.text.trim_end().len()),
            "nothing follows the frontmatter",
        );
    }
}

fn name(skill: &Skill, findings: &mut Findings) {
    let entry = skill.frontmatter.entry("name");
    let at = entry.map_or(Pos::START, |entry| entry.node.at);
    if entry
        .and_then(|entry| entry.node.text())
        .is_none_or(|name| name.trim().is_empty())
    {
        if is_portable(skill) {
            let first_key = skill
                .frontmatter
                .entries()
                .first()
                .map(|first| first.at)
                .filter(|first| first.column == 1);
            let place =
                first_key.filter(|_| entry.is_none() && name_fault(&skill.implied_name).is_none());
            findings
                .add(
                    &rules::MISSING_NAME,
                    at,
                    format!("no name: add `name: {}`", skill.implied_name),
                )
                .fix = place.map(|place| {
                Fix::replace(
                    "add the folder's name",
                    place..place,
                    format!("name: {}\n", yaml::scalar(&skill.implied_name)),
                )
            });
        }
    } else if let Some(fault) = name_fault(&skill.name) {
        findings.add(
            &rules::INVALID_NAME,
            at,
            format!(
                "the name `{}` {fault}",
                crate::base::text::excerpt(&skill.name, 80)
            ),
        );
    } else if is_portable(skill) && skill.name != skill.implied_name {
        findings.add(
            &rules::NAME_MISMATCH,
            at,
            format!(
                "the name `{}` differs from its folder, `{}`",
                skill.name, skill.implied_name
            ),
        );
    }
}

/// Completes "the name …", if it is not a valid one.
pub fn name_fault(name: &str) -> Option<String> {
    let stray = name
        .chars()
        .find(|&c| c != '-' && (!c.is_alphanumeric() || c.is_uppercase()));
    Some(match stray {
        Some(c) => format!("has {c:?}; use lower-case letters, digits and hyphens"),
        None if name.is_empty() => "is empty".into(),
        None if name.chars().count() > 64 => "is longer than 64 characters".into(),
        None if name.split('-').any(str::is_empty) => {
            "may have hyphens only singly, between words".into()
        }
        None => return None,
    })
}
