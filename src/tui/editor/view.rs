//! Which part of a buffer is on screen: soft wrap, scrolling, and from screen cells to text.
//!
//! A *line* is a line of the file, and it wraps to one or more *rows* of the screen.

use std::ops::Range;

use ratatui::layout::{Position, Rect};
use tui_textarea::TextArea;

use crate::tui::widgets::{byte_offset, cells, row_ranges};

/// Lines wrap to this until the view has been drawn once.
const WIDTH_BEFORE_DRAWING: usize = 80;
/// The most rows that are kept in sight above and below the cursor.
const MAX_CONTEXT_ROWS: u16 = 3;

#[derive(Clone, Copy)]
pub enum Scroll {
    /// Down by this many rows, or up if it is negative.
    Rows(isize),
    Top,
    Bottom,
}

/// A place in the text. Both count from 0, and the column is in characters.
pub struct Place {
    pub line: usize,
    pub column: usize,
}

/// One of the rows that a line wraps to. Both count from 0.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct WrappedRow {
    pub line: usize,
    pub row: usize,
}

#[derive(Clone, Copy)]
pub(super) struct CursorCell {
    pub at: WrappedRow,
    /// How many cells from the left edge of the text.
    pub cell: usize,
}

/// What a row of the screen shows.
#[derive(Clone)]
pub(super) struct DrawnRow {
    pub line: usize,
    pub bytes: Range<usize>,
}

/// Counts rows up and down a text, wrapping only the lines that it passes.
struct RowCounter<'a> {
    line_count: usize,
    /// The number of rows that a line takes.
    height: &'a dyn Fn(usize) -> usize,
}

impl RowCounter<'_> {
    /// The row `count` rows below `from`, stopping at either end of the text.
    fn offset(&self, from: WrappedRow, count: isize) -> WrappedRow {
        let height = |line| (self.height)(line) as isize;
        // The text may have lost lines since `from` was noted.
        let mut line = from.line.min(self.line_count - 1);
        let mut row = from.row as isize + count;
        while row < 0 && line > 0 {
            line -= 1;
            row += height(line);
        }
        while row >= height(line) && line + 1 < self.line_count {
            row -= height(line);
            line += 1;
        }
        let row = row.clamp(0, height(line) - 1) as usize;
        WrappedRow { line, row }
    }

    fn last_row(&self) -> WrappedRow {
        let line = self.line_count - 1;
        WrappedRow {
            line,
            row: (self.height)(line) - 1,
        }
    }
}

#[derive(Clone, Default)]
pub struct View {
    pub(super) top: WrappedRow,
    /// Whether the next frame scrolls to the cursor.
    follows_cursor: bool,
    /// The cursor has jumped, so if the text must scroll, what follows it should be in view too.
    has_jumped: bool,
    /// The cell that Up and Down aim for, so that passing a short line does not lose it.
    goal_cell: Option<usize>,
    /// Where the text was last drawn, without the gutter.
    pub(super) area: Rect,
    /// One for each row of `area` that was drawn on.
    pub(super) drawn: Vec<DrawnRow>,
}

impl View {
    pub fn follow_cursor(&mut self) {
        self.follows_cursor = true;
    }

    pub fn follow_jump(&mut self) {
        self.follows_cursor = true;
        self.has_jumped = true;
    }

    pub fn is_following(&self) -> bool {
        self.follows_cursor
    }

    /// Keeps the text still, as after a click.
    pub fn stay(&mut self) {
        self.follows_cursor = false;
    }

    pub(super) fn forget_goal_cell(&mut self) {
        self.goal_cell = None;
    }

    /// How many rows a page key moves by.
    pub fn page(&self) -> usize {
        usize::from(self.area.height).saturating_sub(1).max(1)
    }

    /// The lines that may be on screen. Fewer are, if some wrap.
    pub fn visible(&self) -> Range<usize> {
        self.top.line..self.top.line + usize::from(self.area.height)
    }

    /// The bytes of `line` on each of its rows.
    pub(super) fn wrap(&self, line: &str) -> Vec<Range<usize>> {
        let width = match self.area.width {
            0 => WIDTH_BEFORE_DRAWING,
            // One cell is kept for the cursor at the end of a full row.
            width => usize::from(width) - 1,
        };
        row_ranges(line, width, self.hanging_indent(line))
    }

    /// A wrapped line goes on under its own indentation, so that YAML keeps its shape.
    fn hanging_indent(&self, line: &str) -> usize {
        let spaces = line.len() - line.trim_start_matches(' ').len();
        spaces.min(usize::from(self.area.width) / 3)
    }

    /// The blank cells before the row that shows these bytes of `line`.
    pub(super) fn row_indent(&self, line: &str, bytes: &Range<usize>) -> usize {
        if bytes.start == 0 {
            0
        } else {
            self.hanging_indent(line)
        }
    }

    pub(super) fn cursor_cell(&self, text: &TextArea) -> CursorCell {
        let (line_index, column) = text.cursor();
        let line = &text.lines()[line_index];
        let offset = byte_offset(line, column);
        let rows = self.wrap(line);
        let row = rows
            .iter()
            .position(|bytes| offset < bytes.end)
            .unwrap_or(rows.len() - 1);
        let before_cursor = &line[rows[row].start..offset];
        let width_before: usize = cells(before_cursor).map(|cell| cell.width).sum();
        CursorCell {
            at: WrappedRow {
                line: line_index,
                row,
            },
            cell: self.row_indent(line, &rows[row]) + width_before,
        }
    }

    /// The column of the character that is `cell` cells into the row with these bytes of `line`.
    fn column_at(&self, line: &str, bytes: &Range<usize>, cell: usize) -> usize {
        let mut used = self.row_indent(line, bytes);
        let mut offset = bytes.start;
        for grapheme in cells(&line[bytes.clone()]) {
            offset = bytes.start + grapheme.offset;
            used += grapheme.width;
            if used > cell {
                return line[..offset].chars().count();
            }
        }
        // The cell is past the text. Only the last row has a place after its last character: the
        // end of any other is the start of the next.
        if bytes.end == line.len() {
            offset = line.len();
        }
        line[..offset].chars().count()
    }

    /// Where the cursor lands when it moves `count` rows down, or up if that is negative.
    pub(super) fn place_rows_from_cursor(&mut self, text: &TextArea, count: isize) -> Place {
        let lines = text.lines();
        let cursor = self.cursor_cell(text);
        let goal_cell = *self.goal_cell.get_or_insert(cursor.cell);
        let counter = RowCounter {
            line_count: lines.len(),
            height: &|index| self.wrap(&lines[index]).len(),
        };
        let target = counter.offset(cursor.at, count);
        let line = &lines[target.line];
        let bytes = &self.wrap(line)[target.row];
        Place {
            line: target.line,
            column: self.column_at(line, bytes, goal_cell),
        }
    }

    /// The place that was drawn at a screen position, or the nearest to it.
    pub(super) fn place_at(&self, lines: &[String], at: Position) -> Option<Place> {
        let screen_row = usize::from(at.y.checked_sub(self.area.y)?);
        let drawn = self.drawn.get(screen_row).or(self.drawn.last())?;
        // The text may have changed since it was drawn.
        let line = lines.get(drawn.line)?;
        line.get(drawn.bytes.clone())?;
        let cell = usize::from(at.x.saturating_sub(self.area.x));
        Some(Place {
            line: drawn.line,
            column: self.column_at(line, &drawn.bytes, cell),
        })
    }

    pub(super) fn scroll_lines(&mut self, lines: &[String], scroll: Scroll) {
        let counter = RowCounter {
            line_count: lines.len(),
            height: &|index| self.wrap(&lines[index]).len(),
        };
        // Scrolling stops with the end of the text halfway up the screen.
        let half_page = self.page() as isize / 2;
        let lowest_top = counter.offset(counter.last_row(), -half_page);
        self.top = match scroll {
            Scroll::Rows(count) => counter.offset(self.top, count).min(lowest_top),
            Scroll::Top => WrappedRow::default(),
            Scroll::Bottom => lowest_top,
        };
        self.follows_cursor = false;
    }

    /// Settles the top row for a frame: inside the text, and near the cursor if the view follows
    /// it. `note_rows` gives the rows of diagnostics under a line.
    pub(super) fn update_top(
        &mut self,
        lines: &[String],
        cursor: WrappedRow,
        note_rows: &dyn Fn(usize) -> usize,
    ) {
        let counter = RowCounter {
            line_count: lines.len(),
            height: &|index| self.wrap(&lines[index]).len() + note_rows(index),
        };
        let mut top = counter.offset(self.top, 0);
        if self.follows_cursor {
            let context = (self.area.height / 4).min(MAX_CONTEXT_ROWS) as isize;
            let first_wanted = counter.offset(cursor, -context);
            let last_wanted = counter.offset(cursor, context);
            let top_showing_last = counter.offset(last_wanted, 1 - self.area.height as isize);
            let nearest = top.min(first_wanted).max(top_showing_last.min(cursor));
            top = if self.has_jumped && nearest != top {
                counter.offset(cursor, -(self.area.height as isize) / 3)
            } else {
                nearest
            };
        }
        self.has_jumped = false;
        self.top = top;
    }
}
