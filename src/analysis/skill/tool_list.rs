//! `allowed-tools`, however it is punctuated.

use super::node::{Node, Shape};
use crate::base::diagnostic::{Findings, rules};

/// Entry by entry, as written but for stray punctuation, which is flagged.
pub fn allowed(root: &Node, findings: &mut Findings) -> Vec<String> {
    let Some(entry) = root
        .entry("allowed-tools")
        .or_else(|| root.entry("allowedTools"))
    else {
        return Vec::new();
    };
    if let Some(second) = root
        .entry("allowedTools")
        .filter(|second| second.key != entry.key)
    {
        findings.add(
            &rules::DUPLICATE_KEY,
            second.at,
            format!(
                "`allowedTools` is ignored, because `allowed-tools` stands on line {}",
                entry.at.line
            ),
        );
    }
    let mut warn = |message: String| _ = findings.add(&rules::WRONG_SHAPE, entry.at, message);
    let written = match (&entry.node.shape, entry.node.texts()) {
        (Shape::List(_), Some(items)) => rejoin(&items),
        (_, Some(texts)) => texts.into_iter().flat_map(split).collect(),
        (_, None) => {
            warn("`allowed-tools` must be text or a list of names; this one is ignored".into());
            Vec::new()
        }
    };
    let mut tools: Vec<String> = Vec::new();
    for name in written
        .iter()
        .flat_map(|entry| outside_brackets(entry, |c| c == ','))
        .map(bare)
    {
        match tools.last_mut() {
            // Read apart, `Bash (git *)` would allow every command.
            Some(last) if name.starts_with('(') && !last.contains('(') => *last += name,
            _ if name.is_empty() => {}
            _ => tools.push(name.to_owned()),
        }
    }
    if let Some(open) = tools
        .iter()
        .find(|tool| is_open(tool) && !tool.ends_with(')'))
    {
        warn(format!("the bracket in the tool `{open}` never closes"));
    } else if let Some(odd) = written
        .iter()
        .zip(&tools)
        .find(|(entry, tool)| entry != tool)
        .map(|(entry, _)| entry)
    {
        warn(format!(
            "other agents take `{odd}` for a tool's name; write `allowed-tools: {}`",
            tools.join(" ")
        ));
    }
    tools
}

fn bare(entry: &str) -> &str {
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

fn is_open(tool: &str) -> bool {
    tool.matches('(').count() > tool.matches(')').count()
}

/// A flow list cuts `Bash(cut -d, -f1)` at its comma.
fn rejoin(items: &[&str]) -> Vec<String> {
    let mut tools: Vec<String> = Vec::new();
    for item in items
        .iter()
        .map(|item| item.trim())
        .filter(|item| !item.is_empty())
    {
        match tools.last_mut() {
            Some(open) if is_open(open) && !item.contains('(') => *open = format!("{open}, {item}"),
            _ => tools.push(item.to_owned()),
        }
    }
    tools
}

fn outside_brackets(text: &str, is_separator: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let (mut depth, mut in_braces) = (0usize, false);
    let parts = text.split(move |c: char| {
        match c {
            '(' => depth += 1,
            ')' => depth = depth.saturating_sub(1),
            '{' | '}' if depth == 0 => in_braces = c == '{',
            _ => {}
        }
        depth == 0 && is_separator(c) && !(in_braces && c == ',')
    });
    parts.filter(|part| !part.is_empty())
}

/// Splits at spaces and commas outside brackets.
pub fn split(text: &str) -> Vec<String> {
    outside_brackets(text, |c| c == ',' || c.is_whitespace())
        .map(str::to_owned)
        .collect()
}
