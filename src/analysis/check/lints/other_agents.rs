//! What other agents would drop or misread in a `SKILL.md`. `check::agents` says which of them.

use super::{Lint, Subject};
use crate::analysis::project::library;
use crate::analysis::skill::directives::Directive;
use crate::analysis::skill::keys::{CLAUDE_KEYS, SPEC_KEYS};
use crate::analysis::skill::node::Shape;
use crate::base::diagnostic::{Findings, Pos, rules};

pub(super) const LINTS: &[Lint] = &[
    needs_export,
    key_outside_format,
    value_is_not_text,
    tools_as_list,
    upload_refused,
];

fn needs_export(subject: &Subject, findings: &mut Findings) {
    let defaults = &library::default().path;
    let has_middleware = subject
        .cascade
        .middleware
        .iter()
        .any(|step| step.origin.path != *defaults);
    if has_middleware || has_skilldeck_directive(subject) {
        let message = "other agents know no directives or middleware; `skilldeck export` flattens \
                       the skill for them";
        findings.add(&rules::NEEDS_EXPORT, Pos::START, message);
    }
}

fn has_skilldeck_directive(subject: &Subject) -> bool {
    subject.directives.iter().any(|found| {
        matches!(
            found.directive,
            Directive::Arg(_) | Directive::Config(_) | Directive::Inline(_)
        )
    })
}

fn key_outside_format(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    for entry in skill.frontmatter.entries() {
        let key = entry.key.as_str();
        if SPEC_KEYS.contains(&key) {
            continue;
        }
        if CLAUDE_KEYS.contains(&key) {
            let message = format!("`{key}` is Claude Code's own key");
            findings.add(&rules::CLAUDE_KEY, entry.at, message);
        } else {
            let message = format!("`{key}` is not in the format; it belongs under `metadata`");
            findings.add(&rules::EXTRA_KEY, entry.at, message);
        }
    }
}

/// In `metadata`, only the first such value is reported.
fn value_is_not_text(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if let Some(metadata) = skill.frontmatter.entry("metadata")
        && let Some(entry) = metadata
            .node
            .entries()
            .iter()
            .find(|entry| entry.node.text().is_none())
    {
        let message = format!(
            "the format's `metadata` holds only text, and `{}` is a list or a map",
            entry.key
        );
        findings.add(&rules::NESTED_METADATA, entry.at, message);
    }
    for key in ["license", "compatibility"] {
        if let Some(entry) = skill.frontmatter.entry(key)
            && entry.node.text().is_none()
        {
            let message = format!("the format's `{key}` is text, and this is a list or a map");
            findings.add(&rules::NESTED_METADATA, entry.at, message);
        }
    }
}

fn tools_as_list(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if let Some(entry) = skill.frontmatter.entry("allowed-tools")
        && matches!(entry.node.shape, Shape::List(_))
    {
        let message = "the format has `allowed-tools` as one text, separated by spaces";
        findings.add(&rules::TOOLS_NOT_SPACED, entry.at, message);
    }
}

fn upload_refused(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    if memchr::memchr2(b'<', b'>', skill.description.as_bytes()).is_some() {
        let message = "claude.ai refuses a description with `<` or `>` in it";
        findings.add(
            &rules::UPLOAD_REFUSED,
            skill.place_of("description"),
            message,
        );
    }
    if skill.name.contains("claude") || skill.name.contains("anthropic") {
        let message = "claude.ai refuses a name with `claude` or `anthropic` in it";
        findings.add(&rules::UPLOAD_REFUSED, skill.place_of("name"), message);
    }
}
