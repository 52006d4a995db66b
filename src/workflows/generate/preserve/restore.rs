//! Puts back into a revised skill's text what the agent dropped from it.

use std::ops::Range;

use regex::Regex;

use super::Mandate;
use crate::analysis::skill::{Kind, Skill, frontmatter_lines};
use crate::base::text::yaml_flow;

/// Which version gives the text outside the frontmatter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Body {
    Original,
    Revised,
}

/// The text of `new`, with what it lost of `old` without a mandate.
pub fn restore(old: &Skill, new: &Skill, body: Body, mandate: &Mandate) -> String {
    match (old.kind(), body) {
        (Kind::Code, Body::Revised) => new.text.to_string(),
        (Kind::Code, Body::Original) => replace_declaration(&old.text, &new.text),
        (Kind::Markdown, Body::Revised) => restore_frontmatter(old, new, mandate) + new.body(),
        (Kind::Markdown, Body::Original) => restore_frontmatter(old, new, mandate) + old.body(),
    }
}

/// The old module, with the new one's frontmatter.
fn replace_declaration(old: &str, new: &str) -> String {
    let mut module = old.to_owned();
    if let Some(old_range) = find_declaration(old)
        && let Some(new_range) = find_declaration(new)
    {
        module.replace_range(old_range, &new[new_range]);
    }
    module
}

/// Where a module's frontmatter is written: from after its name to the bracket that closes its
/// value.
fn find_declaration(module: &str) -> Option<Range<usize>> {
    const NAME: &str = r"(?m)^\s*(export\s+)?(const|let|var)\s+frontmatter\b";
    // Strings and comments are matched whole, so that the brackets inside them do not count.
    const TOKEN: &str = concat!(
        "(?s)",
        r#""(\\.|[^"\\])*""#, // "a string"
        r"|'(\\.|[^'\\])*'",  // 'a string'
        r"|`(\\.|[^`\\])*`",  // `a template`
        r"|//[^\n]*",         // a line comment
        r"|/\*.*?\*/",        // a block comment
        r"|[;{}()]",
    );
    let start = Regex::new(NAME).ok()?.find(module)?.end();
    let mut depth = 0;
    for token in Regex::new(TOKEN).ok()?.find_iter(&module[start..]) {
        match token.as_str() {
            "{" | "(" => depth += 1,
            "}" | ")" => depth -= 1,
            ";" => {}
            _ => continue,
        }
        if depth == 0 {
            return Some(start..start + token.end());
        }
    }
    None
}

/// The new frontmatter with its fences, and with the old one's lost keys and comments.
fn restore_frontmatter(old: &Skill, new: &Skill, mandate: &Mandate) -> String {
    let mut lines: Vec<_> = head(new).lines().map(str::to_owned).collect();
    if let Some(old_fences) = frontmatter_lines(&old.text)
        && let Some(new_fences) = frontmatter_lines(&new.text)
    {
        let old_lines: Vec<_> = head(old).lines().collect();
        let lost = lost_key_lines(old, new, &old_lines, *old_fences.end(), mandate);
        // Line numbers count from 1, and indices from 0.
        let closing_fence = new_fences.end() - 1;
        lines.splice(closing_fence..closing_fence, lost);

        let values = yaml_flow(&old.frontmatter.to_json());
        let below_opening_fence = *new_fences.start();
        if !mandate.may_drop_comments() {
            restore_comments(&mut lines, &old_lines, &values, below_opening_fence);
        }
    }
    lines.join("\n") + "\n"
}

/// All that comes before the body.
fn head(skill: &Skill) -> &str {
    &skill.text[..skill.text.len() - skill.body().len()]
}

/// The lines of the old keys that the new frontmatter has neither at the top nor under `metadata`.
fn lost_key_lines(
    old: &Skill,
    new: &Skill,
    old_lines: &[&str],
    closing_fence_line: usize,
    mandate: &Mandate,
) -> Vec<String> {
    let entries = old.frontmatter.entries();
    let mut lost = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let is_kept =
            new.frontmatter.entry(&entry.key).is_some() || new.field(&entry.key).is_some();
        if is_kept || mandate.may_drop(&entry.key) {
            continue;
        }
        let next_line = match entries.get(index + 1) {
            Some(next) => next.at.line,
            None => closing_fence_line,
        };
        let own_lines = &old_lines[entry.at.line - 1..next_line - 1];
        lost.extend(own_lines.iter().map(|line| line.to_string()));
    }
    lost
}

/// A lost comment goes above the key that it stood on or above, or else at the index `top`.
fn restore_comments(lines: &mut Vec<String>, old_lines: &[&str], values: &str, top: usize) {
    let mut surviving: Vec<_> = lines
        .iter()
        .filter_map(|line| comment_on(line, values))
        .map(str::to_owned)
        .collect();
    for (index, old_line) in old_lines.iter().enumerate() {
        let Some(comment) = comment_on(old_line, values) else {
            continue;
        };
        if let Some(at) = surviving.iter().position(|other| other == comment) {
            surviving.swap_remove(at);
            continue;
        }
        let key_index = first_key(&old_lines[index..])
            .and_then(|key| lines.iter().position(|line| line.starts_with(key)));
        let at = key_index.unwrap_or(top);
        let indent = lines[at].len() - lines[at].trim_start().len();
        lines.insert(at, " ".repeat(indent) + comment);
    }
}

/// The key, with its indent and its colon, on the first line that is not just a comment.
fn first_key<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let mut lines = lines.iter();
    let line = lines.find(|line| !line.trim_start().starts_with('#'))?;
    let colon = line.find(':')?;
    Some(&line[..=colon])
}

/// The comment on a YAML line. A `#` whose text occurs in the frontmatter's `values` is part of a
/// value.
fn comment_on<'a>(line: &'a str, values: &str) -> Option<&'a str> {
    for (at, _) in line.match_indices('#') {
        if at > 0 && !line[..at].ends_with([' ', '\t']) {
            continue;
        }
        let comment = line[at..].trim_end();
        if !values.contains(comment.trim_end_matches(['"', '\'', ']', '}'])) {
            return Some(comment);
        }
    }
    None
}
