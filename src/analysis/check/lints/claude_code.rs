//! Mistakes with the keys and the syntax that Claude Code adds to the format.

use serde_json::Value;

use super::{Lint, Subject};
use crate::analysis::skill::node::Node;
use crate::analysis::skill::{Skill, directives};
use crate::base::diagnostic::{Findings, Fix, rules};

pub(super) const LINTS: &[Lint] = &[
    switch_is_not_boolean,
    ineffective_value,
    foreign_tool,
    positional_argument,
    load_command,
];

fn switch_is_not_boolean(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    for key in ["disable-model-invocation", "user-invocable"] {
        if let Some(entry) = skill.frontmatter.entry(key)
            && !entry.node.to_json().is_boolean()
        {
            let message = format!("`{key}` must be true or false, unquoted");
            findings.add(&rules::CLAUDE_VALUE, entry.at, message).fix =
                unquote_boolean(&entry.node);
        }
    }
}

fn unquote_boolean(node: &Node) -> Option<Fix> {
    let text = node.text()?;
    if !matches!(text, "true" | "false") || node.end.line != node.at.line {
        return None;
    }
    Some(Fix::replace("remove the quotes", node.at..node.end, text))
}

fn ineffective_value(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    let mut report = |key: &str, message: &str| {
        findings.add(&rules::CLAUDE_VALUE, skill.place_of(key), message);
    };
    match value_of(skill, "context") {
        Some(context) if context != "fork" => report("context", "the only `context` is `fork`"),
        None if has_key(skill, "agent") => {
            report("agent", "`agent` has no effect without `context: fork`");
        }
        _ => {}
    }
    if value_of(skill, "hooks").is_some_and(|hooks| !hooks.is_object()) {
        report("hooks", "`hooks` must map events to lists of hooks");
    }
    if value_of(skill, "user-invocable") == Some(Value::Bool(false))
        && value_of(skill, "disable-model-invocation") == Some(Value::Bool(true))
    {
        report(
            "user-invocable",
            "neither the user nor the model can invoke this skill",
        );
    }
}

fn value_of(skill: &Skill, key: &str) -> Option<Value> {
    Some(skill.frontmatter.entry(key)?.node.to_json())
}

fn has_key(skill: &Skill, key: &str) -> bool {
    skill.frontmatter.entry(key).is_some()
}

/// Claude Code's own tools start with a capital, and those of an MCP server with `mcp__`.
fn foreign_tool(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    let is_foreign =
        |tool: &str| tool.starts_with(char::is_lowercase) && !tool.starts_with("mcp__");
    if let Some(tool) = skill.allowed_tools.iter().find(|tool| is_foreign(tool)) {
        let message =
            format!("Claude Code has no tool `{tool}`; a program is allowed as `Bash({tool} *)`");
        findings.add(
            &rules::FOREIGN_TOOL,
            skill.place_of("allowed-tools"),
            message,
        );
    }
}

/// The first `$1` or the like, in a skill that does not expect arguments.
fn positional_argument(subject: &Subject, findings: &mut Findings) {
    if has_key(subject.skill, "argument-hint") || has_key(subject.skill, "arguments") {
        return;
    }
    let body = subject.skill.body();
    let mut dollars = memchr::memchr_iter(b'$', body.as_bytes());
    let first = dollars.find(|&offset| {
        starts_with_position(&body.as_bytes()[offset + 1..]) && !body[..offset].ends_with('\\')
    });
    if let Some(offset) = first {
        let message = format!(
            "Claude Code puts an argument in place of `{}`, if it is given any",
            &body[offset..offset + "$1".len()]
        );
        findings.add(&rules::POSITIONAL, subject.body_pos(offset), message);
    }
}

/// Claude Code leaves `$5K`, `$0.01` and `$1,019` alone, and `$300` would take 301 arguments.
fn starts_with_position(after_dollar: &[u8]) -> bool {
    match after_dollar {
        [b'0'..=b'9', b'.' | b',', b'0'..=b'9', ..] => false,
        [b'0'..=b'9', next, ..] => !next.is_ascii_alphanumeric() && *next != b'_',
        [b'0'..=b'9'] => true,
        _ => false,
    }
}

fn load_command(subject: &Subject, findings: &mut Findings) {
    if let Some(first) = directives::find_load_commands(subject.skill.body()).next() {
        let message = "only Claude Code runs !`command` as it loads the skill";
        findings.add(
            &rules::CLAUDE_SYNTAX,
            subject.body_pos(first.offset),
            message,
        );
    }
}
