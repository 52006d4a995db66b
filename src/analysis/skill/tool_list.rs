//! Reads `allowed-tools`, however it is punctuated.

use super::node::{Entry, Node};
use crate::base::diagnostic::{Findings, rules};

/// The entries of `allowed-tools`. Stray punctuation is taken off, and flagged.
pub fn allowed(root: &Node, findings: &mut Findings) -> Vec<String> {
    let Some(entry) = find_entry(root, findings) else {
        return Vec::new();
    };
    let Some(texts) = entry.node.texts() else {
        let message = "`allowed-tools` must be text or a list of names; this one is ignored";
        findings.add(&rules::WRONG_SHAPE, entry.at, message);
        return Vec::new();
    };
    let written = if entry.node.is_list() {
        rejoin(&texts)
    } else {
        texts.into_iter().flat_map(split).collect()
    };
    let tools = tidy(&written);
    if let Some(message) = punctuation_problem(&written, &tools) {
        findings.add(&rules::WRONG_SHAPE, entry.at, message);
    }
    tools
}

fn find_entry<'a>(root: &'a Node, findings: &mut Findings) -> Option<&'a Entry> {
    let standard = root.entry("allowed-tools");
    let camel_case = root.entry("allowedTools");
    if let (Some(standard), Some(camel_case)) = (standard, camel_case) {
        let message = format!(
            "`allowedTools` is ignored, because `allowed-tools` stands on line {}",
            standard.at.line
        );
        findings.add(&rules::DUPLICATE_KEY, camel_case.at, message);
    }
    standard.or(camel_case)
}

/// Undoes the cut that a flow list makes at the comma of `Bash(cut -d, -f1)`.
fn rejoin(items: &[&str]) -> Vec<String> {
    let mut tools: Vec<String> = Vec::new();
    for item in items {
        let item = item.trim();
        match tools.last_mut() {
            _ if item.is_empty() => {}
            Some(last) if has_open_bracket(last) && !item.contains('(') => {
                last.push_str(", ");
                last.push_str(item);
            }
            _ => tools.push(item.to_owned()),
        }
    }
    tools
}

/// One tool an entry, with no punctuation around it.
fn tidy(written: &[String]) -> Vec<String> {
    let mut tools: Vec<String> = Vec::new();
    for entry in written {
        for name in split_outside_brackets(entry, |c| c == ',').map(trim_punctuation) {
            match tools.last_mut() {
                _ if name.is_empty() => {}
                // Read as two entries, `Bash (git *)` would allow every command.
                Some(last) if name.starts_with('(') && !last.contains('(') => last.push_str(name),
                _ => tools.push(name.to_owned()),
            }
        }
    }
    tools
}

fn trim_punctuation(entry: &str) -> &str {
    let name = entry
        .trim()
        .trim_start_matches(['-', '[', '"', '\'', '`'])
        .trim_end_matches(['"', '\'', '`']);
    if name.contains('[') {
        name
    } else {
        name.trim_end_matches([']', '"', '\''])
    }
}

fn punctuation_problem(written: &[String], tools: &[String]) -> Option<String> {
    let never_closes = |tool: &&String| has_open_bracket(tool) && !tool.ends_with(')');
    if let Some(tool) = tools.iter().find(never_closes) {
        return Some(format!("the bracket in the tool `{tool}` never closes"));
    }
    let mut pairs = written.iter().zip(tools);
    let (untidy, _) = pairs.find(|(entry, tool)| entry != tool)?;
    Some(format!(
        "other agents take `{untidy}` for a tool's name; write `allowed-tools: {}`",
        tools.join(" ")
    ))
}

fn has_open_bracket(tool: &str) -> bool {
    tool.matches('(').count() > tool.matches(')').count()
}

/// Splits a list of tools at the spaces and commas outside brackets.
pub fn split(text: &str) -> Vec<String> {
    split_outside_brackets(text, |c| c == ',' || c.is_whitespace())
        .map(str::to_owned)
        .collect()
}

/// Nothing separates inside `(…)`, and nor does the comma of a glob such as `file-{read,list}`.
fn split_outside_brackets(
    text: &str,
    is_separator: fn(char) -> bool,
) -> impl Iterator<Item = &str> {
    let mut depth = 0usize;
    let mut in_braces = false;
    let parts = text.split(move |c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '{' if depth == 0 => in_braces = true,
            '}' if depth == 0 => in_braces = false,
            _ => {}
        }
        depth == 0 && is_separator(c) && !(in_braces && c == ',')
    });
    parts.filter(|part| !part.is_empty())
}
