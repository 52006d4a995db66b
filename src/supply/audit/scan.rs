//! Finds the lines of a text that match a signature.
//!
//! One pass finds the keywords of all signatures. A regular expression runs only on a line that
//! holds one of its keywords, which keeps the audit fast.

use std::ops::Range;
use std::str::SplitInclusive;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, AhoCorasickKind};

use super::signatures::{self, Signature};

/// The same words weigh differently in instructions, which an agent reads, and in code, which runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TextKind {
    Prose,
    /// Any file that is not prose.
    Code,
}

/// A line that matches a signature.
pub struct Hit {
    pub signature: &'static Signature,
    pub line: usize,
    /// Where the line starts in the scanned text.
    pub line_offset: usize,
    /// The line, joined with those that continue it.
    pub text: String,
    /// Where the match starts in `text`.
    pub match_start: usize,
}

impl Hit {
    pub fn before_match(&self) -> &str {
        &self.text[..self.match_start]
    }

    /// The line from the start of the match to its end.
    pub fn match_onward(&self) -> &str {
        &self.text[self.match_start..]
    }

    /// What to quote in a finding. A long lead-in is dropped, or the match would be cut off.
    pub fn quote(&self) -> &str {
        const MAX_LEAD_IN: usize = 60;
        if self.match_start < MAX_LEAD_IN {
            &self.text
        } else {
            self.match_onward()
        }
    }

    pub fn also_matches(&self, signature: &Signature) -> bool {
        signature.pattern.is_match(&self.text)
    }
}

pub struct Scan<'a> {
    pub text: &'a str,
    hits: Vec<Hit>,
}

impl<'a> Scan<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut hits = Vec::new();
        let mut cursor = LineCursor::new(text);
        // A line may hold several keywords of one signature, and its pattern should run only once.
        let mut last_line_tried = vec![0; signatures::ALL.len()];
        for keyword in KEYWORDS.finder.find_overlapping_iter(text) {
            while keyword.start() >= cursor.range.end {
                cursor.advance();
            }
            let index = KEYWORDS.signature_indexes[keyword.pattern()];
            if last_line_tried[index] == cursor.number {
                continue;
            }
            last_line_tried[index] = cursor.number;

            let signature = signatures::ALL[index];
            let joined = join_lines(&text[cursor.range.clone()]);
            if let Some(found) = signature.pattern.find(&joined) {
                hits.push(Hit {
                    signature,
                    line: cursor.number,
                    line_offset: cursor.range.start,
                    text: joined,
                    match_start: found.start,
                });
            }
        }
        Self { text, hits }
    }

    /// The hits of one signature, in order of line.
    pub fn hits(&self, signature: &'static Signature) -> impl Iterator<Item = &Hit> {
        self.hits
            .iter()
            .filter(move |hit| hit.signature == signature)
    }

    pub fn has(&self, signature: &'static Signature) -> bool {
        self.hits(signature).next().is_some()
    }

    pub fn has_any(&self, signatures: &[&'static Signature]) -> bool {
        signatures.iter().any(|signature| self.has(signature))
    }
}

struct Keywords {
    finder: AhoCorasick,
    /// For each keyword, the place of its signature in `signatures::ALL`.
    signature_indexes: Vec<usize>,
}

static KEYWORDS: LazyLock<Keywords> = LazyLock::new(|| {
    let mut keywords = Vec::new();
    let mut signature_indexes = Vec::new();
    for (index, signature) in signatures::ALL.iter().enumerate() {
        for keyword in signature.keywords {
            keywords.push(keyword);
            signature_indexes.push(index);
        }
    }
    let finder = AhoCorasick::builder()
        .ascii_case_insensitive(true)
        .kind(Some(AhoCorasickKind::DFA))
        .build(keywords)
        .expect("the keywords are few");
    Keywords {
        finder,
        signature_indexes,
    }
});

/// Steps through a text by lines, and takes a command that is continued over several as one.
struct LineCursor<'a> {
    remaining: SplitInclusive<'a, char>,
    /// The bytes of the current line, with those that continue it.
    range: Range<usize>,
    /// Of the current line, from 1.
    number: usize,
    lines_read: usize,
}

impl<'a> LineCursor<'a> {
    /// It stands before the first line.
    fn new(text: &'a str) -> Self {
        Self {
            remaining: text.split_inclusive('\n'),
            range: 0..0,
            number: 0,
            lines_read: 0,
        }
    }

    fn advance(&mut self) {
        self.range.start = self.range.end;
        self.number = self.lines_read + 1;
        for line in &mut self.remaining {
            self.range.end += line.len();
            self.lines_read += 1;
            if !is_continued(line) {
                break;
            }
        }
    }
}

fn is_continued(line: &str) -> bool {
    // A row of a markdown table ends with a bar too.
    let ends_with_pipe = line.ends_with(" |\n") && !line.trim_start().starts_with('|');
    line.ends_with("\\\n") || line.ends_with("(\n") || ends_with_pipe
}

fn join_lines(lines: &str) -> String {
    lines.trim_end().replace("\\\n", " ").replace('\n', "")
}
