//! A place in a text, and its conversion to and from a byte offset.

use serde::Serialize;

/// A line and a column, both from 1. Columns count characters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Pos {
    pub line: usize,
    pub column: usize,
}

impl Pos {
    pub const START: Self = Self::line(1);

    /// The start of a line.
    pub const fn line(line: usize) -> Self {
        Self { line, column: 1 }
    }

    /// The end of a line, however long it is, before its line break.
    pub const fn end_of_line(line: usize) -> Self {
        Self {
            line,
            column: usize::MAX,
        }
    }

    pub fn of_offset(text: &str, offset: usize) -> Self {
        let before = &text[..text.floor_char_boundary(offset)];
        let line_start = before.rfind('\n').map_or(0, |newline| newline + 1);
        Self {
            line: memchr::memchr_iter(b'\n', before.as_bytes()).count() + 1,
            column: before[line_start..].chars().count() + 1,
        }
    }

    /// The byte offset. A place past the end of its line, or of the text, gives that end.
    pub fn offset(self, text: &str) -> usize {
        let line_start = self.line_start(text);
        let line = text[line_start..].split('\n').next().unwrap_or_default();
        match line.char_indices().nth(self.column.saturating_sub(1)) {
            Some((within_line, _)) => line_start + within_line,
            None => line_start + line.len(),
        }
    }

    fn line_start(self, text: &str) -> usize {
        if self.line <= 1 {
            return 0;
        }
        let lines_before = self.line - 1;
        match memchr::memchr_iter(b'\n', text.as_bytes()).nth(lines_before - 1) {
            Some(newline) => newline + 1,
            None => text.len(),
        }
    }
}
