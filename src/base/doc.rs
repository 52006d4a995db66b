//! A report for people, written once and shown by both the command line and the workbench.

use similar::{ChangeTag, TextDiff};
use unicode_width::UnicodeWidthStr;

use crate::base::diagnostic::Severity;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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

pub type Row = Vec<(Tone, String)>;

/// A row from `Tone: text` pairs.
macro_rules! row {
    ($($tone:tt: $text:expr),* $(,)?) => { vec![$(($crate::base::doc::row!(@ $tone), $text.to_string())),*] };
    (@ $tone:ident) => { $crate::base::doc::Tone::$tone };
    (@ [$tone:expr]) => { $tone };
}
pub(crate) use row;

#[derive(Clone, Debug, Default)]
pub struct Doc(pub Vec<Row>);

impl Doc {
    pub fn row(&mut self, row: Row) -> &mut Self {
        self.0.push(row);
        self
    }

    /// Text of any number of lines.
    pub fn text(&mut self, tone: Tone, text: impl AsRef<str>) -> &mut Self {
        self.0.extend(
            text.as_ref()
                .lines()
                .map(|line| vec![(tone, line.to_owned())]),
        );
        self
    }

    pub fn heading(&mut self, title: impl AsRef<str>) -> &mut Self {
        self.0.extend((!self.0.is_empty()).then(Row::new));
        self.text(Tone::Strong, title)
    }

    /// Aligned columns, each cell on one line.
    pub fn table(&mut self, rows: impl IntoIterator<Item = Row>) -> &mut Self {
        let one_line = |row: Row| {
            row.into_iter()
                .map(|(tone, cell)| (tone, cell.replace('\n', " ")))
                .collect()
        };
        let rows: Vec<Row> = rows.into_iter().map(one_line).collect();
        let widest = |i: usize| {
            rows.iter()
                .filter(|row| row.len() > i + 1)
                .map(|row| row[i].1.width())
                .filter(|width| *width <= 48)
                .max()
        };
        let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0))
            .map(|i| widest(i).unwrap_or(0))
            .collect();
        for mut row in rows {
            let last = row.len().saturating_sub(1);
            for ((_, cell), width) in row[..last].iter_mut().zip(&widths) {
                *cell += &" ".repeat(width.saturating_sub(cell.width()) + 2);
            }
            self.0.push(row);
        }
        self
    }

    /// A titled table, or nothing if it has no rows.
    pub fn section(&mut self, title: &str, rows: impl IntoIterator<Item = Row>) -> &mut Self {
        let mut rows = rows.into_iter().peekable();
        if rows.peek().is_some() {
            self.heading(title).table(rows)
        } else {
            self
        }
    }

    pub fn append(&mut self, other: Self) -> &mut Self {
        self.0.extend(other.0);
        self
    }

    pub fn diff(&mut self, old: &str, new: &str) -> &mut Self {
        let diff = TextDiff::configure()
            .timeout(std::time::Duration::from_millis(200))
            .diff_lines(old, new);
        for hunk in diff.grouped_ops(2) {
            self.row(row![Accent: format!("line {}", hunk[0].new_range().start + 1)]);
            hunk.iter()
                .flat_map(|op| diff.iter_changes(op))
                .for_each(|change| _ = self.change(change.tag(), change.value()));
        }
        self
    }

    pub fn change(&mut self, tag: ChangeTag, line: &str) -> &mut Self {
        let (sign, tone) = match tag {
            ChangeTag::Insert => ('+', Tone::Good),
            ChangeTag::Delete => ('-', Tone::Bad),
            ChangeTag::Equal => (' ', Tone::Dim),
        };
        self.row(vec![(
            tone,
            format!("{sign} {}", line.trim_end_matches(['\n', '\r'])),
        )])
    }
}

impl std::fmt::Display for Doc {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().try_for_each(|row| {
            writeln!(
                f,
                "{}",
                row.iter()
                    .map(|(_, text)| text.as_str())
                    .collect::<String>()
            )
        })
    }
}

/// A bar `width` cells long, filled to this share.
pub fn bar(share: f64, width: usize) -> String {
    let filled = (share.clamp(0.0, 1.0) * width as f64).ceil() as usize;
    "█".repeat(filled) + &"░".repeat(width - filled)
}

/// One cell for each share between 0 and 1.
pub fn sparkline(shares: &[f64]) -> String {
    shares
        .iter()
        .map(|share| {
            ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(share.clamp(0.0, 1.0) * 7.0).round() as usize]
        })
        .collect()
}
