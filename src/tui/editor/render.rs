//! Draws a buffer: line numbers, colours, the selection, and diagnostics under their lines.

use std::borrow::Cow;
use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use tui_textarea::TextArea;
use unicode_width::UnicodeWidthStr;

use super::buffer::Buffer;
use super::highlight::{Colours, StyledRange};
use super::hunks::Hunk;
use super::view::{CursorCell, DrawnRow, View, WrappedRow};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::tui::theme::{PLAIN, Theme, severity_mark};
use crate::tui::widgets::{Canvas, Cell, byte_offset, cells, wrap};

const MIN_DIGITS: usize = 2;
/// A severity's mark before the line number, and git's after it.
const GUTTER_PADDING: u16 = 2;
const MAX_NOTES_PER_LINE: usize = 3;
const MAX_ROWS_PER_NOTE: usize = 3;
/// About how many cells of each row a note loses to its indent and to breaking between words.
const NOTE_SLACK: usize = 8;
const MAX_MATCHES_PER_LINE: usize = 200;

/// What is drawn over the text of a file.
pub struct Overlay<'a> {
    /// The file's own.
    pub diagnostics: &'a [&'a Diagnostic],
    /// How it differs from git, in order.
    pub hunks: &'a [Hunk],
    pub shows_cursor: bool,
}

pub(super) fn draw(
    canvas: &mut Canvas,
    area: Rect,
    buffer: &mut Buffer,
    colours: &Colours,
    overlay: &Overlay,
) {
    let view = &mut buffer.view;
    let lines = buffer.area.lines();
    let digits = lines.len().to_string().len().max(MIN_DIGITS);
    let gutter = (digits as u16 + GUTTER_PADDING).min(area.width);
    view.area = Rect {
        x: area.x + gutter,
        width: area.width - gutter,
        ..area
    };
    view.drawn.clear();
    if view.area.width < 2 || area.height == 0 {
        return;
    }
    let painter = Painter {
        text: &buffer.area,
        colours,
        overlay,
        theme: canvas.theme(),
        area,
        text_area: view.area,
        digits,
        cursor: view.cursor_cell(&buffer.area),
    };
    view.update_top(lines, painter.cursor.at, &|index| {
        painter.notes(index).len()
    });

    let mut rows_above_screen = view.top.row;
    for index in view.top.line..lines.len() {
        if painter.next_free_row(view).is_none() {
            break;
        }
        painter.draw_line(canvas, view, index, rows_above_screen);
        rows_above_screen = 0;
    }
}

/// What stays the same through one frame.
struct Painter<'a> {
    text: &'a TextArea<'static>,
    colours: &'a Colours,
    overlay: &'a Overlay<'a>,
    theme: &'a Theme,
    /// With the gutter.
    area: Rect,
    text_area: Rect,
    /// The width of a line number.
    digits: usize,
    cursor: CursorCell,
}

impl Painter<'_> {
    fn next_free_row(&self, view: &View) -> Option<Rect> {
        let y = self.text_area.y + view.drawn.len() as u16;
        if y >= self.text_area.bottom() {
            return None;
        }
        Some(Rect {
            y,
            height: 1,
            ..self.text_area
        })
    }

    /// Draws a line's rows and then its notes, less the first `skipped` of them all.
    fn draw_line(&self, canvas: &mut Canvas, view: &mut View, index: usize, skipped: usize) {
        let line = &self.text.lines()[index];
        let rows = view.wrap(line);
        let skipped_notes = skipped.saturating_sub(rows.len());
        let styles = self.styles(index, line);
        for (row, bytes) in rows.into_iter().enumerate().skip(skipped) {
            let Some(area) = self.next_free_row(view) else {
                return;
            };
            if row == 0 {
                canvas.line(
                    Rect {
                        y: area.y,
                        height: 1,
                        ..self.area
                    },
                    self.gutter(index),
                );
            }
            let indent = view.row_indent(line, &bytes) as u16;
            let indented = Rect {
                x: area.x + indent,
                width: area.width - indent,
                ..area
            };
            draw_text(canvas, indented, line, &bytes, &styles);
            if self.overlay.shows_cursor && self.cursor.at == (WrappedRow { line: index, row }) {
                let cell = self.cursor.cell.min(usize::from(area.width) - 1);
                canvas.cursor = Some(Position::new(area.x + cell as u16, area.y));
            }
            view.drawn.push(DrawnRow { line: index, bytes });
        }
        for note in self.notes(index).into_iter().skip(skipped_notes) {
            let Some(area) = self.next_free_row(view) else {
                return;
            };
            canvas.line(area, note);
            // A click on a note goes to the end of its line.
            view.drawn.push(DrawnRow {
                line: index,
                bytes: line.len()..line.len(),
            });
        }
    }

    /// One that is past the end of the text is shown on the last line.
    fn diagnostics_on(&self, index: usize) -> impl Iterator<Item = &Diagnostic> {
        let line_count = self.text.lines().len();
        let all = self.overlay.diagnostics.iter().copied();
        all.filter(move |diagnostic| diagnostic.at.line.min(line_count) == index + 1)
    }

    /// The mark of the line's worst diagnostic, its number, and how it differs from git.
    fn gutter(&self, index: usize) -> Line<'static> {
        let worst = self.diagnostics_on(index).map(|it| it.severity).max();
        let mark = match worst.map(severity_mark) {
            Some(mark) => self.theme.span(mark.style, mark.symbol),
            None => self.theme.plain(" "),
        };
        let has_cursor = self.overlay.shows_cursor && self.cursor.at.line == index;
        let style = if has_cursor { PLAIN } else { "ui.dim" };
        let number = format!("{:>width$}", index + 1, width = self.digits);
        let mut line = Line::from(vec![mark, self.theme.span(style, number)]);
        let hunks = self.overlay.hunks;
        let next = hunks.get(hunks.partition_point(|hunk| hunk.lines().end <= index));
        if let Some((tone, symbol)) = next
            .filter(|it| it.lines().contains(&index))
            .map(Hunk::mark)
        {
            line.push_span(self.theme.toned(tone, symbol));
        }
        line
    }

    /// The rows of the messages that go under a line.
    fn notes(&self, index: usize) -> Vec<Line<'static>> {
        let width = usize::from(self.text_area.width);
        let room = (width.saturating_sub(NOTE_SLACK) * MAX_ROWS_PER_NOTE).max(NOTE_SLACK);
        let mut rows = Vec::new();
        for diagnostic in self.diagnostics_on(index).take(MAX_NOTES_PER_LINE) {
            let message = text::excerpt(&diagnostic.message, room);
            let style = severity_mark(diagnostic.severity).style;
            let note = self.theme.span(style, format!("└ {message}"));
            rows.extend(wrap(note.into(), width, 2));
        }
        rows
    }

    /// Syntax colours, then the columns of diagnostics, search matches and the selection. Later
    /// ones go on top.
    fn styles(&self, index: usize, line: &str) -> Vec<StyledRange> {
        let mut styles = self.colours.of_line(index, line, self.theme);
        for diagnostic in self.overlay.diagnostics {
            // Column 1 stands for the whole line.
            if diagnostic.at.line == index + 1 && diagnostic.at.column > 1 {
                let start = byte_offset(line, diagnostic.at.column - 1);
                let style = self.theme.style(severity_mark(diagnostic.severity).style);
                styles.push(StyledRange {
                    bytes: start..start + 1,
                    style: style.bold().underlined(),
                });
            }
        }
        if let Some(pattern) = self.text.search_pattern() {
            let style = self.theme.style("ui.match");
            for found in pattern.find_iter(line).take(MAX_MATCHES_PER_LINE) {
                styles.push(StyledRange {
                    bytes: found.range(),
                    style,
                });
            }
        }
        if let Some(bytes) = self.selected_bytes(index, line) {
            let style = self.theme.style("ui.selection");
            styles.push(StyledRange { bytes, style });
        }
        styles
    }

    fn selected_bytes(&self, index: usize, line: &str) -> Option<Range<usize>> {
        let ((first_line, first_column), (last_line, last_column)) = self.text.selection_range()?;
        if !(first_line..=last_line).contains(&index) {
            return None;
        }
        let mut bytes = 0..line.len();
        if index == first_line {
            bytes.start = byte_offset(line, first_column);
        }
        if index == last_line {
            bytes.end = byte_offset(line, last_column);
        }
        Some(bytes)
    }
}

fn draw_text(
    canvas: &mut Canvas,
    area: Rect,
    line: &str,
    bytes: &Range<usize>,
    styles: &[StyledRange],
) {
    let mut x = area.x;
    for cell in cells(&line[bytes.clone()]) {
        let next_x = x + cell.width as u16;
        if next_x > area.right() {
            return;
        }
        let mut style = Style::new();
        for range in styles {
            if range.bytes.contains(&(bytes.start + cell.offset)) {
                style = style.patch(range.style);
            }
        }
        canvas
            .buffer
            .set_stringn(x, area.y, visible_form(&cell), cell.width, style);
        x = next_x;
    }
}

/// An agent reads control and invisible characters, so the editor must not hide them.
fn visible_form<'a>(cell: &Cell<'a>) -> Cow<'a, str> {
    if cell.text == "\t" {
        return " ".repeat(cell.width).into();
    }
    if let Some(stand_in) = cell.text.chars().find_map(text::control_symbol) {
        return stand_in.to_string().into();
    }
    if !cell.text.is_ascii() && cell.text.width() == 0 {
        return "\u{fffd}".into();
    }
    cell.text.into()
}
