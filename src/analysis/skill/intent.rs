//! Valid YAML that does not say what its author meant.

use super::node::{Entry, Node, Shape};
use super::yaml::{self, Document};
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

/// The frontmatter's lines, addressed by positions in the file.
pub struct Source<'a> {
    pub lines: &'a [String],
    pub first_line: usize,
}

impl Source<'_> {
    fn line(&self, number: usize) -> &str {
        number
            .checked_sub(self.first_line)
            .and_then(|i| self.lines.get(i))
            .map_or("", String::as_str)
    }

    fn from(&self, at: Pos) -> &str {
        let line = self.line(at.line);
        &line[Pos { line: 1, ..at }.offset(line)..]
    }

    /// The text between two positions, its lines folded as YAML would fold them.
    fn folded(&self, start: Pos, end: Pos) -> String {
        let lines = (start.line..=end.line).map(|number| {
            let text = self.from(if number == start.line {
                start
            } else {
                Pos::line(number)
            });
            let cut = if number == end.line {
                self.from(end).len()
            } else {
                0
            };
            text[..text.len().saturating_sub(cut)].trim()
        });
        lines
            .filter(|line| !line.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// Where the value starts on the key's own line, before any tag, anchor or comment is taken off.
    fn after_key(&self, entry: &Entry) -> Pos {
        let rest = self.from(entry.at);
        let value = rest
            .split_once(':')
            .map_or("", |(_, value)| value.trim_start());
        Pos {
            column: entry.at.column + rest[..rest.len() - value.len()].chars().count(),
            ..entry.at
        }
    }
}

/// Flags the document's traps, and turns values that are really text back into text.
pub fn review(document: Document, source: &Source, findings: &mut Findings) -> Node {
    for (lost, winner) in &document.repeats {
        let message = format!(
            "`{}` stands on line {} and again on line {}; the last one wins",
            lost.key, lost.at.line, winner.line
        );
        let diagnostic = findings.add(&rules::DUPLICATE_KEY, *winner, message);
        // Only a repeat that says nothing new can go without losing the author's words.
        let same = source.from(lost.at) == source.from(*winner)
            && lost.node.text().is_some()
            && lost.node.end.line == lost.at.line;
        if same && source.line(lost.at.line).trim_start() == source.from(lost.at) {
            diagnostic.fix = Some(Fix::remove_lines(
                "remove the repeat",
                lost.at.line..lost.at.line + 1,
            ));
        }
    }
    for (line, number) in source
        .lines
        .iter()
        .zip(source.first_line..)
        .filter(|(line, _)| !line.is_ascii())
    {
        if let Some((column, odd)) = (1..)
            .zip(line.chars())
            .find(|(_, c)| matches!(c, '\u{85}' | '\u{2028}' | '\u{2029}' | '\u{feff}'))
        {
            let message = format!(
                "some YAML parsers refuse the invisible U+{:04X} here; remove it",
                u32::from(odd)
            );
            findings.add(
                &rules::ENCODING,
                Pos {
                    line: number,
                    column,
                },
                message,
            );
        }
    }
    let mut root = document.root;
    as_written(&mut root, source, findings);
    traps(&root, source, findings);
    let Shape::Map(entries) = &mut root.shape else {
        return root;
    };
    for entry in entries {
        match entry.key.as_str() {
            key if TEXT_KEYS.contains(&key) => {
                lost_text(entry, source, findings);
                keep_as_text(entry, source, findings);
            }
            "version" => lossy_version(entry, findings),
            "metadata" => entry
                .node
                .entry("version")
                .into_iter()
                .for_each(|entry| lossy_version(entry, findings)),
            "allowed-tools" | "allowedTools" => {
                lost_text(entry, source, findings);
                tools_as_text(&mut entry.node, source, findings);
            }
            _ => {}
        }
    }
    root
}

/// Text that YAML takes apart, at any depth: a template's `{{name}}`, and the `\t` of `"C:\temp"`.
fn as_written(node: &mut Node, source: &Source, findings: &mut Findings) {
    let written = if node.at.line == node.end.line {
        source.from(node.at)
    } else {
        ""
    };
    let (rule, text, reading) = match &mut node.shape {
        Shape::Map(entries)
            if written.starts_with("{{") && entries.len() == 1 && entries[0].node.is_null() =>
        {
            let text = source.folded(node.at, node.end);
            let reading = format!("YAML reads {} as a map; quote it", excerpt(&text, 40));
            (&rules::NOT_TEXT, text, reading)
        }
        Shape::Text(text)
            if written.starts_with('"')
                && text.contains(char::is_control)
                && has_windows_path(written) =>
        {
            let text = source.folded(node.at, node.end);
            let Some(inner) = text
                .strip_prefix('"')
                .and_then(|text| text.strip_suffix('"'))
            else {
                return;
            };
            // With other escapes beside the path, only the author knows which were meant.
            if inner.contains("\\\\") || inner.contains("\\\"") {
                return;
            }
            let reading = "inside double quotes, YAML reads this path's `\\t` or `\\n` as a control character; double each backslash";
            (&rules::LOST_TEXT, inner.to_owned(), reading.to_owned())
        }
        Shape::Text(text)
            if written.starts_with('"')
                && text.chars().any(|c| c > '\u{ffff}')
                && written.to_lowercase().contains("\\ud8") =>
        {
            let reading = "many YAML parsers refuse JSON's pairs of `\\u` escapes; write the character itself";
            (&rules::ENCODING, text.clone(), reading.to_owned())
        }
        Shape::Map(entries) => {
            return entries
                .iter_mut()
                .for_each(|entry| as_written(&mut entry.node, source, findings));
        }
        Shape::List(items) => {
            return items
                .iter_mut()
                .for_each(|item| as_written(item, source, findings));
        }
        _ => return,
    };
    findings.add(rule, node.at, reading).fix = quote_fix(node.at, node.end, &text);
    node.shape = Shape::Text(text);
}

/// `C:\new`, as opposed to the line break in `A:\nYes`.
fn has_windows_path(written: &str) -> bool {
    written.as_bytes().windows(6).any(|bytes| {
        matches!(bytes, [before, b'C'..=b'H' | b'c'..=b'h', b':', b'\\', b'a'..=b'z', b'a'..=b'z'] if b" \"'(`=".contains(before))
    })
}

/// Values that vanish or change at any depth: `- #tag`, `color: #fff`, `sha: 12e34`, `python: 3.10`.
fn traps(node: &Node, source: &Source, findings: &mut Findings) {
    match &node.shape {
        Shape::List(items) => items.iter().for_each(|item| traps(item, source, findings)),
        Shape::Map(entries) => {
            let is_reviewed = |entry: &&Entry| {
                entry.key == "version"
                    || (entry.at.column == 1
                        && entry.node.text().is_some()
                        && (TEXT_KEYS.contains(&entry.key.as_str())
                            || entry.key.starts_with("allowed")))
            };
            entries
                .iter()
                .filter(|entry| !is_reviewed(entry))
                .for_each(|entry| traps(&entry.node, source, findings));
        }
        Shape::Plain(text) if text.is_empty() => {
            let line = source.line(node.at.line);
            let comment = line.split_once('#').filter(|(head, word)| {
                head.trim_end().ends_with([':', '-']) && word.starts_with(char::is_alphanumeric)
            });
            if let Some((head, word)) = comment {
                let at = Pos {
                    line: node.at.line,
                    column: head.chars().count() + 1,
                };
                findings.add(
                    &rules::LOST_TEXT,
                    at,
                    format!(
                        "`#{}` is a YAML comment, so this value is empty; quote it",
                        excerpt(word, 40)
                    ),
                );
            }
        }
        Shape::Plain(text) if node.to_json().is_f64() => {
            let is_like_a_hash =
                text.len() > 5 && text.contains('e') && !text.contains(['.', '-', '+']);
            if is_like_a_hash
                || text.split_once('.').is_some_and(|(whole, part)| {
                    whole != "0" && part.len() == 2 && part.ends_with('0') && part != "00"
                })
            {
                findings.add(
                    &rules::NOT_TEXT,
                    node.at,
                    format!(
                        "YAML reads {text} as the number {}; quote it if it is text",
                        node.to_json()
                    ),
                );
            }
        }
        _ => {}
    }
}

fn quote_fix(start: Pos, end: Pos, text: &str) -> Option<Fix> {
    Some(Fix::replace(
        "quote the value",
        start..end,
        yaml::quote(text),
    ))
}

fn lost_text(entry: &Entry, source: &Source, findings: &mut Findings) {
    let Shape::Plain(kept) = &entry.node.shape else {
        return;
    };
    let start = source.after_key(entry);
    let written = source.from(start);
    let end = if kept.is_empty() {
        start
    } else {
        entry.node.end
    };
    let tail = source.from(end).trim();
    let line_end = Pos {
        line: end.line,
        column: usize::MAX,
    };
    if written.starts_with(['!', '&']) && !written.starts_with("!!") && written.contains(' ') {
        let word = written.split(' ').next().unwrap_or_default();
        let message = format!(
            "YAML takes `{word}` for a tag or an anchor, so `{}` loses it; quote the value",
            entry.key
        );
        findings.add(&rules::LOST_TEXT, start, message).fix =
            quote_fix(start, line_end, &source.folded(start, line_end));
    } else if tail.starts_with('#') && entry.key != "name" {
        // `# note` after a finished sentence is a comment that was meant; `#42` never is.
        let spaced = tail.starts_with("# ") || tail == "#";
        if spaced
            && (entry.key.starts_with("allowed")
                || kept.ends_with(['.', '!', '?'])
                || source.from(end).starts_with("  "))
        {
            return;
        }
        let at = Pos {
            column: end.column + source.from(end).find('#').unwrap_or(0),
            ..end
        };
        let message = format!(
            "` #` starts a YAML comment, so agents never see \"{}\"; quote the value",
            excerpt(tail, 80)
        );
        let start = if kept.is_empty() {
            start
        } else {
            entry.node.at
        };
        findings.add(&rules::LOST_TEXT, at, message).fix =
            quote_fix(start, line_end, &source.folded(start, line_end))
                .filter(|_| !spaced && !entry.key.starts_with("allowed"));
    } else if let next = source.line(end.line + 1)
        && next.starts_with(' ')
        && !kept.is_empty()
        && next
            .trim_start()
            .strip_prefix('#')
            .is_some_and(|word| word.starts_with(char::is_alphanumeric))
        && entry.key == "description"
    {
        let message = format!(
            "`#` starts a YAML comment, so agents never see \"{}\"; quote the value",
            excerpt(next, 80)
        );
        findings.add(
            &rules::LOST_TEXT,
            Pos {
                line: end.line + 1,
                column: next.find('#').unwrap_or(0) + 1,
            },
            message,
        );
    }
}

fn keep_as_text(entry: &mut Entry, source: &Source, findings: &mut Findings) {
    let node = &mut entry.node;
    let (reading, text) = match (&node.shape, node.to_json()) {
        (Shape::Text(_), _) => return,
        (Shape::Plain(text), value)
            if text.is_empty() || (value.is_null() && entry.key != "name") =>
        {
            return;
        }
        (Shape::Plain(text), value) => match value {
            serde_json::Value::Bool(_) => ("a boolean", text.clone()),
            serde_json::Value::Null => ("null", text.clone()),
            serde_json::Value::Number(_) => ("a number", text.clone()),
            _ => match yaml_1_1_reading(text) {
                Some(reading) => (reading, text.clone()),
                None => return,
            },
        },
        // A list of requirements is a shape to flag, but not text that went astray.
        _ if entry.key == "compatibility" => return,
        (Shape::List(_), _) => ("a list", source.folded(node.at, node.end)),
        (Shape::Map(_), _) => ("a map", source.folded(node.at, node.end)),
    };
    let message = format!(
        "YAML reads `{}` as {reading}, where agents expect text; quote it",
        entry.key
    );
    let is_block_list = text.starts_with("- ") || (reading == "a list" && !text.starts_with('['));
    findings.add(&rules::NOT_TEXT, node.at, message).fix =
        quote_fix(node.at, node.end, &text).filter(|_| !is_block_list);
    node.shape = Shape::Text(
        node.texts()
            .filter(|_| is_block_list)
            .map_or(text, |items| items.join(" ")),
    );
}

/// What PyYAML and other YAML 1.1 parsers make of a word that is text in YAML 1.2.
fn yaml_1_1_reading(text: &str) -> Option<&'static str> {
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
    if text.len() <= 3 && ["yes", "no", "on", "off"].contains(&text.to_lowercase().as_str()) {
        Some("a boolean in some parsers")
    } else if digits(text) {
        Some("a number")
    } else {
        (text.len() == 10
            && text.split('-').map(str::len).eq([4, 2, 2])
            && text.split('-').all(digits))
        .then_some("a date in some parsers")
    }
}

fn lossy_version(entry: &Entry, findings: &mut Findings) {
    let Shape::Plain(text) = &entry.node.shape else {
        return;
    };
    let Some(number) = text.parse::<f64>().ok().filter(|number| number.is_finite()) else {
        return;
    };
    if number.to_string() != *text && format!("{number:.1}") != *text {
        let message = format!("YAML reads version {text} as the number {number}; quote it");
        findings.add(&rules::NOT_TEXT, entry.node.at, message).fix =
            quote_fix(entry.node.at, entry.node.end, text);
    }
}

/// `- Bash(git commit -m fix: *)` is a one-pair map to YAML.
fn tools_as_text(list: &mut Node, source: &Source, findings: &mut Findings) {
    let Shape::List(items) = &mut list.shape else {
        return;
    };
    for item in items.iter_mut().filter(|item| {
        item.entries()
            .first()
            .is_some_and(|entry| entry.key.contains('('))
    }) {
        let text = source.folded(item.at, item.end);
        findings
            .add(
                &rules::NOT_TEXT,
                item.at,
                format!("YAML reads the tool `{text}` as a map; quote it"),
            )
            .fix = quote_fix(item.at, item.end, &text);
        item.shape = Shape::Text(text);
    }
}
