//! Pitfalls that any value can fall into, under whatever key and at any depth.

use super::{Source, known_keys, quote_fix};
use crate::analysis::skill::node::{Node, Shape};
use crate::base::diagnostic::{Findings, Pos, Rule, rules};
use crate::base::text::excerpt;

/// A value that YAML misreads, and the text that was meant.
struct Misreading {
    rule: &'static Rule,
    message: String,
    meant: String,
}

/// Puts back text that YAML takes apart: a template's `{{name}}`, and the `\t` of `"C:\temp"`.
pub fn restore_text(node: &mut Node, source: &Source, findings: &mut Findings) {
    if let Some(misreading) = misreading(node, source) {
        let diagnostic = findings.add(misreading.rule, node.at, misreading.message);
        diagnostic.fix = Some(quote_fix(node.at, node.end, &misreading.meant));
        node.shape = Shape::Text(misreading.meant);
        return;
    }
    match &mut node.shape {
        Shape::Map(entries) => {
            for entry in entries {
                restore_text(&mut entry.node, source, findings);
            }
        }
        Shape::List(items) => {
            for item in items {
                restore_text(item, source, findings);
            }
        }
        Shape::Plain(_) | Shape::Text(_) => {}
    }
}

fn misreading(node: &Node, source: &Source) -> Option<Misreading> {
    if node.at.line != node.end.line {
        return None;
    }
    let written = source.rest_of_line(node.at);
    match &node.shape {
        Shape::Map(entries) if written.starts_with("{{") => match &entries[..] {
            [only] if only.node.is_null() => Some(template(source.folded(node.at, node.end))),
            _ => None,
        },
        Shape::Text(text) if written.starts_with('"') => {
            if text.contains(char::is_control) && has_windows_path(written) {
                windows_path(&source.folded(node.at, node.end))
            } else {
                surrogate_pair(text, written)
            }
        }
        _ => None,
    }
}

fn template(written: String) -> Misreading {
    Misreading {
        rule: &rules::NOT_TEXT,
        message: format!("YAML reads {} as a map; quote it", excerpt(&written, 40)),
        meant: written,
    }
}

/// `C:\new`, as opposed to the line break in `A:\nYes`.
fn has_windows_path(written: &str) -> bool {
    let mut windows = written.as_bytes().array_windows();
    windows.any(|[before, drive, colon, backslash, first, second]| {
        b" \"'(`=".contains(before)
            && matches!(drive.to_ascii_uppercase(), b'C'..=b'H')
            && *colon == b':'
            && *backslash == b'\\'
            && first.is_ascii_lowercase()
            && second.is_ascii_lowercase()
    })
}

fn windows_path(quoted: &str) -> Option<Misreading> {
    let inside = quoted.strip_prefix('"')?.strip_suffix('"')?;
    // With other escapes beside the path, only the author knows which were meant.
    if inside.contains("\\\\") || inside.contains("\\\"") {
        return None;
    }
    let message = "inside double quotes, YAML reads this path's `\\t` or `\\n` as a control \
                   character; double each backslash";
    Some(Misreading {
        rule: &rules::LOST_TEXT,
        message: message.into(),
        meant: inside.to_owned(),
    })
}

/// An emoji written as JSON writes it: `\ud83d\ude00`.
fn surrogate_pair(text: &str, written: &str) -> Option<Misreading> {
    if text.chars().all(|c| c <= '\u{ffff}') || !written.to_lowercase().contains("\\ud8") {
        return None;
    }
    let message =
        "many YAML parsers refuse JSON's pairs of `\\u` escapes; write the character itself";
    Some(Misreading {
        rule: &rules::ENCODING,
        message: message.into(),
        meant: text.to_owned(),
    })
}

/// Flags values that vanish or change: `- #tag`, `color: #fff`, `sha: 12e345`, `python: 3.10`.
pub fn flag_changed(node: &Node, source: &Source, findings: &mut Findings) {
    match &node.shape {
        Shape::List(items) => {
            for item in items {
                flag_changed(item, source, findings);
            }
        }
        Shape::Map(entries) => {
            for entry in entries.iter().filter(|entry| !known_keys::covers(entry)) {
                flag_changed(&entry.node, source, findings);
            }
        }
        Shape::Plain(text) if text.is_empty() => flag_comment(node.at.line, source, findings),
        Shape::Plain(text) => {
            let value = node.to_json();
            if value.is_f64() && (looks_like_hash(text) || looks_like_version(text)) {
                let message =
                    format!("YAML reads {text} as the number {value}; quote it if it is text");
                findings.add(&rules::NOT_TEXT, node.at, message);
            }
        }
        Shape::Text(_) => {}
    }
}

/// Flags a `#word` that stands where this line's value should.
fn flag_comment(line: usize, source: &Source, findings: &mut Findings) {
    let Some((before, comment)) = source.line(line).split_once('#') else {
        return;
    };
    if before.trim_end().ends_with([':', '-']) && comment.starts_with(char::is_alphanumeric) {
        let column = before.chars().count() + 1;
        let message = format!(
            "`#{}` is a YAML comment, so this value is empty; quote it",
            excerpt(comment, 40)
        );
        findings.add(&rules::LOST_TEXT, Pos { line, column }, message);
    }
}

/// A commit's hash whose only letter is an `e`.
fn looks_like_hash(number: &str) -> bool {
    number.len() > 5 && number.contains('e') && !number.contains(['.', '-', '+'])
}

/// `3.10` would lose its zero. `0.50` and `2.00` are more likely to be amounts.
fn looks_like_version(number: &str) -> bool {
    let Some((major, minor)) = number.split_once('.') else {
        return false;
    };
    major != "0" && minor.len() == 2 && minor.ends_with('0') && minor != "00"
}
