//! A finding at a place in a file, and the edit that would mend it.

pub mod audit_rules;
pub mod formats;
pub mod rules;

use std::fmt;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

pub use rules::Rule;

use crate::base::{disk, text};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Info,
    Warning,
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Info => "info",
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

/// A line and a column, both from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Pos {
    pub line: usize,
    pub column: usize,
}

impl Pos {
    pub const START: Self = Self::line(1);

    pub const fn line(line: usize) -> Self {
        Self { line, column: 1 }
    }

    pub fn of_offset(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |i| i + 1);
        Self {
            line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
            column: before[line_start..].chars().count() + 1,
        }
    }

    /// The byte offset, held to the end of the line and of the text.
    pub fn offset(self, text: &str) -> usize {
        let start = match self.line {
            0 | 1 => 0,
            n => memchr::memchr_iter(b'\n', text.as_bytes())
                .nth(n - 2)
                .map_or(text.len(), |i| i + 1),
        };
        let line = text[start..].split('\n').next().unwrap_or_default();
        start
            + line
                .char_indices()
                .nth(self.column.saturating_sub(1))
                .map_or(line.len(), |(i, _)| i)
    }
}

/// A mend that keeps what the author meant. Any fix also rewrites the file as plain UTF-8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<(Range<Pos>, String)>,
}

impl Fix {
    pub fn replace(title: impl Into<String>, range: Range<Pos>, text: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            edits: vec![(range, text.into())],
        }
    }

    /// Replaces the lines from `first` on, one for one.
    pub fn replace_lines(title: impl Into<String>, first: usize, lines: &[String]) -> Self {
        let end = Pos {
            line: first + lines.len() - 1,
            column: usize::MAX,
        };
        Self::replace(title, Pos::line(first)..end, lines.join("\n"))
    }

    pub fn remove_lines(title: impl Into<String>, lines: Range<usize>) -> Self {
        Self::replace(title, Pos::line(lines.start)..Pos::line(lines.end), "")
    }

    pub fn apply(&self, text: &str) -> String {
        let mut edits: Vec<_> = self.edits.iter().collect();
        edits.sort_by_key(|(range, _)| std::cmp::Reverse(range.start));
        let mut text = text.to_owned();
        for (range, replacement) in edits {
            text.replace_range(
                range.start.offset(&text)..range.end.offset(&text),
                replacement,
            );
        }
        text
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostic {
    pub rule: &'static Rule,
    pub severity: Severity,
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: Arc<Path>,
    #[serde(flatten)]
    pub at: Pos,
    pub message: String,
    #[serde(
        rename = "fix",
        serialize_with = "fix_title",
        skip_serializing_if = "Option::is_none"
    )]
    pub fix: Option<Fix>,
}

fn fix_title<S: serde::Serializer>(fix: &Option<Fix>, serializer: S) -> Result<S::Ok, S::Error> {
    fix.as_ref().map(|fix| &fix.title).serialize(serializer)
}

impl Diagnostic {
    pub fn new(rule: &'static Rule, path: &Arc<Path>, at: Pos, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.severity,
            path: path.clone(),
            at,
            message: message.into(),
            fix: None,
        }
    }

    /// `path:line:column`, which is safe at the start of a line of output.
    pub fn place(&self) -> String {
        let path = text::printable_name(&disk::slashed(&self.path));
        // A CI runner takes a line that starts with `::` as a command, and the rest of the line could complete one.
        let prefix = if text::ci::may_start_command(&path) {
            "./"
        } else {
            ""
        };
        format!("{prefix}{path}:{}:{}", self.at.line, self.at.column)
    }

    /// Sorts by place and drops repeats: skills that share a faulty base all report its fault.
    pub fn tidy(all: &mut Vec<Self>) {
        all.sort_by(|a, b| {
            (&a.path, a.at, a.rule.name, &a.message).cmp(&(&b.path, b.at, b.rule.name, &b.message))
        });
        all.dedup();
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place(), self.message)
    }
}

/// Collects the findings for one file.
pub struct Findings {
    path: Arc<Path>,
    pub all: Vec<Diagnostic>,
}

impl Findings {
    pub fn new(path: &Arc<Path>) -> Self {
        Self {
            path: path.clone(),
            all: Vec::new(),
        }
    }

    pub fn add(
        &mut self,
        rule: &'static Rule,
        at: Pos,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.all
            .push_mut(Diagnostic::new(rule, &self.path, at, message))
    }
}

/// A fault that ends the reading of a file.
#[derive(Debug)]
pub struct Fault {
    pub rule: &'static Rule,
    pub at: Pos,
    pub message: String,
}

impl Fault {
    pub fn new(rule: &'static Rule, at: Pos, message: impl Into<String>) -> Self {
        Self {
            rule,
            at,
            message: message.into(),
        }
    }
}
