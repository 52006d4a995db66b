//! A report for people, written once and shown by both the command line and the workbench.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{ChangeTag, DiffOp, DiffTag, TextDiff};
use unicode_width::UnicodeWidthStr;

use crate::base::diagnostic::Severity;

/// How many unchanged lines a diff shows around each change.
pub const DIFF_CONTEXT: usize = 2;
/// After this long, a diff settles for larger hunks than it needs.
pub const DIFF_TIMEOUT: Duration = Duration::from_millis(200);
/// A wider cell sticks out, instead of widening its whole column.
const MAX_COLUMN_WIDTH: usize = 48;
const COLUMN_GAP: usize = 2;

/// What a piece of text means. Each front end picks its own colour for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Strong,
    Dim,
    Accent,
    Good,
    Warning,
    Bad,
}

impl From<Severity> for Tone {
    fn from(severity: Severity) -> Self {
        match severity {
            Severity::Error => Self::Bad,
            Severity::Warning => Self::Warning,
            Severity::Info => Self::Dim,
        }
    }
}

/// One line, in pieces that each have a tone. In a table, each piece is a cell.
pub type Row = Vec<(Tone, String)>;

/// Builds a [`Row`]: `row![Strong: name, Dim: path]`. A tone that is computed goes in brackets:
/// `row![[tone]: text]`.
macro_rules! row {
    ($($tone:tt: $text:expr),* $(,)?) => {
        vec![$(($crate::base::doc::row!(@ $tone), $text.to_string())),*]
    };
    (@ $tone:ident) => { $crate::base::doc::Tone::$tone };
    (@ [$tone:expr]) => { $tone };
}
pub(crate) use row;

/// The lines of a report. It displays as plain text.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Doc(pub Vec<Row>);

impl Doc {
    pub fn row(&mut self, row: Row) -> &mut Self {
        self.0.push(row);
        self
    }

    /// Text of any number of lines.
    pub fn text(&mut self, tone: Tone, text: impl AsRef<str>) -> &mut Self {
        for line in text.as_ref().lines() {
            self.row(vec![(tone, line.to_owned())]);
        }
        self
    }

    /// A title, with a blank line before it unless it is the first line.
    pub fn heading(&mut self, title: impl AsRef<str>) -> &mut Self {
        if !self.0.is_empty() {
            self.row(Row::new());
        }
        self.text(Tone::Strong, title)
    }

    /// Aligned columns, each cell on one line.
    pub fn table(&mut self, rows: impl IntoIterator<Item = Row>) -> &mut Self {
        let mut rows: Vec<Row> = rows.into_iter().collect();
        align_columns(&mut rows);
        self.0.extend(rows);
        self
    }

    /// A titled table, or nothing if it has no rows.
    pub fn section(&mut self, title: &str, rows: impl IntoIterator<Item = Row>) -> &mut Self {
        let rows: Vec<Row> = rows.into_iter().collect();
        if !rows.is_empty() {
            self.heading(title).table(rows);
        }
        self
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        self.0.extend(other.0);
        self
    }

    /// The lines that differ, in hunks.
    pub fn diff(&mut self, old: &str, new: &str) -> &mut Self {
        let diff = TextDiff::configure()
            .timeout(DIFF_TIMEOUT)
            .diff_lines(old, new);
        for ops in diff.grouped_ops(DIFF_CONTEXT) {
            self.hunk(&diff, &ops);
        }
        self
    }

    /// One of a diff's groups of operations, under the number of its first line.
    pub fn hunk(&mut self, diff: &TextDiff<'_, '_, str>, ops: &[DiffOp]) -> &mut Self {
        let first_line = ops[0].new_range().start + 1;
        self.row(row![Accent: format!("line {first_line}")]);
        for op in ops {
            let lines: Vec<_> = diff.iter_changes(op).collect();
            let (old, new) = lines.split_at(op.old_range().len());
            if op.tag() == DiffTag::Replace && old.len() == new.len() {
                let pairs = old.iter().zip(new);
                let (old_rows, new_rows): (Vec<_>, Vec<_>) = pairs
                    .map(|(old, new)| changed_words(old.value(), new.value()))
                    .unzip();
                self.0.extend(old_rows.into_iter().chain(new_rows));
                continue;
            }
            for line in lines {
                self.change(line.tag(), line.value());
            }
        }
        self
    }

    /// One line of a diff, after its sign.
    pub fn change(&mut self, tag: ChangeTag, line: &str) -> &mut Self {
        let (sign, tone) = match tag {
            ChangeTag::Insert => ('+', Tone::Good),
            ChangeTag::Delete => ('-', Tone::Bad),
            ChangeTag::Equal => (' ', Tone::Dim),
        };
        let line = line.trim_end_matches(['\n', '\r']);
        self.row(row![[tone]: format!("{sign} "), [tone]: line])
    }
}

/// A line before and after, with colour only on the words that differ. Skills often have a whole
/// paragraph on one line.
fn changed_words(old: &str, new: &str) -> (Row, Row) {
    let line_end = ['\n', '\r'];
    let words = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_words(
        old.trim_end_matches(line_end),
        new.trim_end_matches(line_end),
    );
    let mut old_row = row![Bad: "- "];
    let mut new_row = row![Good: "+ "];
    for word in words.iter_all_changes() {
        let text = word.value().to_owned();
        match word.tag() {
            ChangeTag::Delete => old_row.push((Tone::Bad, text)),
            ChangeTag::Insert => new_row.push((Tone::Good, text)),
            ChangeTag::Equal => {
                old_row.push((Tone::Plain, text.clone()));
                new_row.push((Tone::Plain, text));
            }
        }
    }
    (old_row, new_row)
}

/// Pads every cell but the last of its row to the width of its column.
fn align_columns(rows: &mut [Row]) {
    let column_count = rows.iter().map(Vec::len).max().unwrap_or(0);
    let mut widths = vec![0; column_count];
    for row in rows.iter_mut() {
        for (_, cell) in row.iter_mut() {
            *cell = cell.replace('\n', " ");
        }
        for ((_, cell), width) in all_but_last(row).iter().zip(&mut widths) {
            if cell.width() <= MAX_COLUMN_WIDTH {
                *width = cell.width().max(*width);
            }
        }
    }
    for row in rows {
        for ((_, cell), width) in all_but_last(row).iter_mut().zip(&widths) {
            let padding = width.saturating_sub(cell.width()) + COLUMN_GAP;
            *cell += &" ".repeat(padding);
        }
    }
}

fn all_but_last<T>(cells: &mut [T]) -> &mut [T] {
    let last = cells.len().saturating_sub(1);
    &mut cells[..last]
}

impl fmt::Display for Doc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for row in &self.0 {
            for (_, text) in row {
                f.write_str(text)?;
            }
            writeln!(f)?;
        }
        Ok(())
    }
}

/// A bar `width` cells long, filled to a share between 0 and 1.
pub fn bar(share: f64, width: usize) -> String {
    let filled = (share.clamp(0.0, 1.0) * width as f64).ceil() as usize;
    "█".repeat(filled) + &"░".repeat(width - filled)
}

/// One cell for each share between 0 and 1.
pub fn sparkline(shares: &[f64]) -> String {
    const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let highest = (LEVELS.len() - 1) as f64;
    shares
        .iter()
        .map(|share| LEVELS[(share.clamp(0.0, 1.0) * highest).round() as usize])
        .collect()
}
