//! Flags valid YAML that does not say what its author meant.
//!
//! Where a value is evidently text that YAML took for something else, it is also turned back into
//! text, and its fix makes every parser read it so. `values` looks at every value, and `known_keys`
//! at those whose key says what they should be.

mod known_keys;
mod values;

use super::node::{Entry, Node};
use super::yaml::{self, Document, Repeat};
use crate::base::diagnostic::{Findings, Fix, Pos, rules};

/// Flags the document's pitfalls, and gives its tree as it was meant.
pub fn review(document: Document, source: &Source, findings: &mut Findings) -> Node {
    for repeat in &document.repeats {
        flag_repeat(repeat, source, findings);
    }
    flag_invisible_characters(source, findings);
    let mut root = document.root;
    values::restore_text(&mut root, source, findings);
    values::flag_changed(&root, source, findings);
    known_keys::review(&mut root, source, findings);
    root
}

/// The frontmatter's lines, addressed by positions in the file.
pub struct Source<'a> {
    pub lines: &'a [String],
    pub first_line: usize,
}

impl Source<'_> {
    /// A line outside the frontmatter is empty.
    fn line(&self, number: usize) -> &str {
        let index = number.checked_sub(self.first_line);
        let line = index.and_then(|index| self.lines.get(index));
        line.map_or("", String::as_str)
    }

    fn rest_of_line(&self, at: Pos) -> &str {
        let line = self.line(at.line);
        &line[Pos { line: 1, ..at }.offset(line)..]
    }

    /// The text between two positions, its lines joined as YAML would fold them.
    fn folded(&self, start: Pos, end: Pos) -> String {
        let mut pieces = Vec::new();
        for number in start.line..=end.line {
            let mut text = if number == start.line {
                self.rest_of_line(start)
            } else {
                self.line(number)
            };
            if number == end.line {
                let after_end = self.rest_of_line(end).len();
                text = &text[..text.len().saturating_sub(after_end)];
            }
            pieces.push(text.trim());
        }
        pieces.retain(|piece| !piece.is_empty());
        pieces.join(" ")
    }

    /// Where the text after a key's colon starts. The entry's node may start later, since it leaves
    /// out any tag, anchor or comment.
    fn after_key(&self, entry: &Entry) -> Pos {
        let rest = self.rest_of_line(entry.at);
        let (_, value) = rest.split_once(':').unwrap_or_default();
        let before_value = &rest[..rest.len() - value.trim_start().len()];
        Pos {
            line: entry.at.line,
            column: entry.at.column + before_value.chars().count(),
        }
    }
}

fn quote_fix(start: Pos, end: Pos, text: &str) -> Fix {
    Fix::replace("quote the value", start..end, yaml::quote(text))
}

fn flag_repeat(repeat: &Repeat, source: &Source, findings: &mut Findings) {
    let Repeat { lost, winner_at } = repeat;
    let line = lost.at.line;
    let message = format!(
        "`{}` stands on line {line} and again on line {}; the last one wins",
        lost.key, winner_at.line
    );
    let diagnostic = findings.add(&rules::DUPLICATE_KEY, *winner_at, message);

    // Only a line that says nothing new can go without losing the author's words.
    let written = source.rest_of_line(lost.at);
    let is_one_line_scalar = lost.node.text().is_some() && lost.node.end.line == line;
    let is_whole_line = source.line(line).trim_start() == written;
    if is_one_line_scalar && is_whole_line && written == source.rest_of_line(*winner_at) {
        diagnostic.fix = Some(Fix::remove_lines("remove the repeat", line..line + 1));
    }
}

fn flag_invisible_characters(source: &Source, findings: &mut Findings) {
    // Three line breaks of YAML 1.1, and the byte order mark.
    const REFUSED: [char; 4] = ['\u{85}', '\u{2028}', '\u{2029}', '\u{feff}'];
    for (text, line) in source.lines.iter().zip(source.first_line..) {
        if text.is_ascii() {
            continue;
        }
        let mut characters = text.chars().zip(1..);
        if let Some((character, column)) = characters.find(|(c, _)| REFUSED.contains(c)) {
            let message = format!(
                "some YAML parsers refuse the invisible U+{:04X} here; remove it",
                u32::from(character)
            );
            findings.add(&rules::ENCODING, Pos { line, column }, message);
        }
    }
}
