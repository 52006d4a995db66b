//! Pitfalls under the keys whose value is known to be text, a version or a list of tools.

use serde_json::Value;

use super::{Source, quote_fix};
use crate::analysis::skill::node::{Entry, Node, Shape};
use crate::base::diagnostic::{Findings, Fix, Pos, rules};
use crate::base::text::excerpt;

/// Top-level keys whose value is prose or a name, whatever it looks like.
const TEXT_KEYS: [&str; 5] = [
    "name",
    "description",
    "argument-hint",
    "when_to_use",
    "compatibility",
];

pub fn review(root: &mut Node, source: &Source, findings: &mut Findings) {
    let Shape::Map(entries) = &mut root.shape else {
        return;
    };
    for entry in entries {
        match entry.key.as_str() {
            key if TEXT_KEYS.contains(&key) => {
                flag_lost_text(entry, source, findings);
                keep_as_text(entry, source, findings);
            }
            "allowed-tools" | "allowedTools" => {
                flag_lost_text(entry, source, findings);
                keep_tools_as_text(&mut entry.node, source, findings);
            }
            "version" => flag_lossy_version(&entry.node, findings),
            "metadata" => {
                if let Some(version) = entry.node.entry("version") {
                    flag_lossy_version(&version.node, findings);
                }
            }
            _ => {}
        }
    }
}

/// Whether an entry is left to [`review`], so that it is not flagged twice.
pub fn covers(entry: &Entry) -> bool {
    let is_top_level_scalar = entry.at.column == 1 && entry.node.text().is_some();
    let holds_text = TEXT_KEYS.contains(&entry.key.as_str()) || holds_tools(entry);
    entry.key == "version" || (is_top_level_scalar && holds_text)
}

fn holds_tools(entry: &Entry) -> bool {
    entry.key.starts_with("allowed")
}

/// Flags words that YAML drops from an unquoted value, as a tag, an anchor or a comment.
fn flag_lost_text(entry: &Entry, source: &Source, findings: &mut Findings) {
    let Shape::Plain(kept) = &entry.node.shape else {
        return;
    };
    let after_key = source.after_key(entry);
    let span = if kept.is_empty() {
        after_key..after_key
    } else {
        entry.node.at..entry.node.end
    };
    let after_value = source.rest_of_line(span.end);

    if let Some(word) = leading_tag(source.rest_of_line(after_key)) {
        let message = format!(
            "YAML takes `{word}` for a tag or an anchor, so `{}` loses it; quote the value",
            entry.key
        );
        let fix = quote_through_line(after_key, span.end.line, source);
        findings.add(&rules::LOST_TEXT, after_key, message).fix = Some(fix);
    } else if after_value.trim().starts_with('#') && entry.key != "name" {
        let comment = after_value.trim();
        // `# note` may be a comment that was meant; `#42` never is.
        let may_be_meant = comment.starts_with("# ") || comment == "#";
        let is_set_apart = kept.ends_with(['.', '!', '?']) || after_value.starts_with("  ");
        if may_be_meant && (is_set_apart || holds_tools(entry)) {
            return;
        }
        let mut at = span.end;
        at.column += after_value.find('#').unwrap_or(0);
        let message = format!(
            "` #` starts a YAML comment, so most agents never see \"{}\"; quote the value",
            excerpt(comment, 80)
        );
        let diagnostic = findings.add(&rules::LOST_TEXT, at, message);
        // Quoting a `#tag` in a list of tools would grant more of them.
        if !may_be_meant && !holds_tools(entry) {
            diagnostic.fix = Some(quote_through_line(span.start, span.end.line, source));
        }
    } else if entry.key == "description" && !kept.is_empty() {
        flag_commented_continuation(span.end.line + 1, source, findings);
    }
}

/// The first of several words, if YAML reads it as a tag or an anchor: `!important things`.
fn leading_tag(written: &str) -> Option<&str> {
    if !written.starts_with(['!', '&']) || written.starts_with("!!") {
        return None;
    }
    let (word, _) = written.split_once(' ')?;
    Some(word)
}

/// Quotes all from `start` to the end of a line.
fn quote_through_line(start: Pos, line: usize, source: &Source) -> Fix {
    let end = Pos::end_of_line(line);
    quote_fix(start, end, &source.folded(start, end))
}

/// Flags a wrapped line of a value that happens to start with `#word`.
fn flag_commented_continuation(line: usize, source: &Source, findings: &mut Findings) {
    let text = source.line(line);
    let Some(comment) = text.trim_start().strip_prefix('#') else {
        return;
    };
    if text.starts_with(' ') && comment.starts_with(char::is_alphanumeric) {
        let message = format!(
            "`#` starts a YAML comment, so most agents never see \"{}\"; quote the value",
            excerpt(text, 80)
        );
        let column = text.find('#').unwrap_or(0) + 1;
        findings.add(&rules::LOST_TEXT, Pos { line, column }, message);
    }
}

/// Turns a value that YAML reads as anything but text back into text.
fn keep_as_text(entry: &mut Entry, source: &Source, findings: &mut Findings) {
    let Some(reading) = non_text_reading(entry) else {
        return;
    };
    let node = &mut entry.node;
    let mut text = match node.text() {
        Some(text) => text.to_owned(),
        None => source.folded(node.at, node.end),
    };
    let message = format!(
        "YAML reads `{}` as {reading}, where agents expect text; quote it",
        entry.key
    );
    let diagnostic = findings.add(&rules::NOT_TEXT, node.at, message);
    // The dashes of a block list were not meant as text, so quoting it would be no fix.
    let is_block_list = text.starts_with("- ") || (node.is_list() && !text.starts_with('['));
    if !is_block_list {
        diagnostic.fix = Some(quote_fix(node.at, node.end, &text));
    } else if let Some(items) = node.texts() {
        text = items.join(" ");
    }
    node.shape = Shape::Text(text);
}

/// What YAML makes of the value, in words, if that is not text.
fn non_text_reading(entry: &Entry) -> Option<&'static str> {
    match &entry.node.shape {
        Shape::Text(_) => None,
        Shape::Plain(text) if text.is_empty() => None,
        Shape::Plain(text) => match entry.node.to_json() {
            Value::Null if entry.key == "name" => Some("null"),
            Value::Null => None,
            Value::Bool(_) => Some("a boolean"),
            Value::Number(_) => Some("a number"),
            _ => yaml_1_1_reading(text),
        },
        // A list of requirements was meant as a list. Another rule flags its shape.
        _ if entry.key == "compatibility" => None,
        Shape::List(_) => Some("a list"),
        Shape::Map(_) => Some("a map"),
    }
}

/// What PyYAML and other YAML 1.1 parsers make of a word that is text in YAML 1.2.
fn yaml_1_1_reading(text: &str) -> Option<&'static str> {
    let booleans = ["yes", "no", "on", "off"];
    if booleans.iter().any(|word| text.eq_ignore_ascii_case(word)) {
        Some("a boolean in some parsers")
    } else if is_digits(text) {
        Some("a number")
    } else if is_date(text) {
        Some("a date in some parsers")
    } else {
        None
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_date(text: &str) -> bool {
    text.len() == "2000-01-31".len()
        && text.split('-').map(str::len).eq([4, 2, 2])
        && text.split('-').all(is_digits)
}

/// Flags a version that would be written differently once read as a number, such as `1.10`.
fn flag_lossy_version(version: &Node, findings: &mut Findings) {
    let Shape::Plain(text) = &version.shape else {
        return;
    };
    let Ok(number) = text.parse::<f64>() else {
        return;
    };
    if number.is_finite() && number.to_string() != *text && format!("{number:.1}") != *text {
        let message = format!("YAML reads version {text} as the number {number}; quote it");
        let fix = quote_fix(version.at, version.end, text);
        findings.add(&rules::NOT_TEXT, version.at, message).fix = Some(fix);
    }
}

/// `- Bash(git commit -m fix: *)` is a map with one key to YAML.
fn keep_tools_as_text(list: &mut Node, source: &Source, findings: &mut Findings) {
    let Shape::List(items) = &mut list.shape else {
        return;
    };
    for item in items {
        if let Some(first) = item.entries().first()
            && first.key.contains('(')
        {
            let text = source.folded(item.at, item.end);
            let message = format!("YAML reads the tool `{text}` as a map; quote it");
            let fix = quote_fix(item.at, item.end, &text);
            findings.add(&rules::NOT_TEXT, item.at, message).fix = Some(fix);
            item.shape = Shape::Text(text);
        }
    }
}
