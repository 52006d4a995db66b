//! Mistakes with the keys that Claude Code adds to the format.

use serde_json::Value;

use super::{Lint, Subject};
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Findings, rules};

pub(super) const LINTS: &[Lint] = &[switch_is_not_boolean, ineffective_value, foreign_tool];

const WORDS_FOR_FALSE: [&str; 4] = ["false", "no", "off", "0"];

/// Claude Code's tools, each with what skilldeck and other agents call it, in letters alone.
#[rustfmt::skip]
const TOOLS: &[(&str, &[&str])] = &[
    ("Read", &["fileread", "readfile", "view", "viewfile", "resultread"]),
    ("Write", &["filewrite", "writefile", "createfile"]),
    ("Edit", &["fileedit", "editfile", "editfiles", "replace", "applypatch", "strreplace"]),
    ("Glob", &["fileglob", "filelist", "listdirectory", "listdir", "listfiles", "filesearch"]),
    ("Grep", &["filegrep", "grepsearch", "searchfilecontent", "search"]),
    ("Bash", &["shell", "terminal", "exec", "execute", "runshellcommand", "runinterminal"]),
    ("WebFetch", &["fetch", "fetchwebpage"]),
    ("WebSearch", &["googlewebsearch", "searchweb"]),
    ("Agent", &["task", "subagent"]),
    ("Skill", &["skillload", "activateskill"]),
    ("AskUserQuestion", &["askuser"]),
];

/// Claude Code takes `true`, `yes`, `on` and `1`, also in quotes, and anything else as false.
fn switch_is_not_boolean(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    for key in ["disable-model-invocation", "user-invocable"] {
        let Some(entry) = skill.frontmatter.entry(key) else {
            continue;
        };
        let text = entry.node.text().unwrap_or_default().trim();
        let says_false = WORDS_FOR_FALSE
            .iter()
            .any(|it| text.eq_ignore_ascii_case(it));
        if !says_false && !entry.node.is_switched_on() {
            let message = format!("Claude Code reads this `{key}` as false; write true or false");
            findings.add(&rules::CLAUDE_VALUE, entry.at, message);
        }
    }
}

fn ineffective_value(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    let mut report = |key: &str, message: &str| {
        findings.add(&rules::CLAUDE_VALUE, skill.place_of(key), message);
    };
    match value_of(skill, "context") {
        Some(context) if context != "fork" && context != "inline" => {
            report("context", "Claude Code ignores any `context` but `fork`");
        }
        None if has_key(skill, "agent") => {
            report("agent", "`agent` has no effect without `context: fork`");
        }
        _ => {}
    }
    if value_of(skill, "hooks").is_some_and(|hooks| !hooks.is_object()) {
        report("hooks", "`hooks` must map events to lists of hooks");
    }
    let for_user = skill.frontmatter.entry("user-invocable");
    if skill.is_manual() && for_user.is_some_and(|entry| !entry.node.is_switched_on()) {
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
        let name = tool.split('(').next().unwrap_or(tool);
        let message = format!("Claude Code has no tool `{name}`{}", advice(tool, name));
        let at = skill.place_of("allowed-tools");
        findings.add(&rules::FOREIGN_TOOL, at, message);
    }
}

/// `entry` is the tool's `name`, and any pattern in parentheses.
fn advice(entry: &str, name: &str) -> String {
    let letters = name.to_ascii_lowercase().replace(['-', '_'], "");
    for (tool, other_names) in TOOLS {
        if tool.eq_ignore_ascii_case(&letters) || other_names.contains(&letters.as_str()) {
            return format!("; write `{tool}{}`", &entry[name.len()..]);
        }
    }
    // Tools of other agents and of MCP servers have names of several words, and programs seldom do.
    if entry
        .chars()
        .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit())
    {
        return format!("; if it is a program, write `Bash({name} *)`");
    }
    String::new()
}
