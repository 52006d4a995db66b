//! Draws a buffer: soft wrap, colours, the selection, and diagnostics under their lines.

use std::ops::Range;

use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::Line;
use tui_textarea::TextArea;

use super::highlight::Colours;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::tui::theme::{self, Theme};
use crate::tui::widgets::{Canvas, cells, row_ranges, wrap};

/// A line, and one of the rows that it wraps to.
type Row = (usize, usize);

#[derive(Clone, Default)]
pub struct View {
    top: Row,
    follows: bool,
    /// The cell that up and down aim for.
    pub goal: Option<usize>,
    /// Where the text was last drawn, without the gutter.
    area: Rect,
    /// For each screen row, the line and the bytes of it that are there.
    drawn: Vec<(usize, Range<usize>)>,
}

pub struct Decor<'a> {
    pub colours: &'a Colours,
    pub diagnostics: &'a [&'a Diagnostic],
    pub shows_cursor: bool,
}

const MAX_NOTE_ROWS: usize = 3;

fn byte_of(line: &str, column: usize) -> usize {
    line.char_indices()
        .nth(column)
        .map_or(line.len(), |(i, _)| i)
}

/// The character column at `cell` cells into a row. The end of a row that goes on belongs to the next.
fn column_at(line: &str, row: &Range<usize>, cell: usize) -> usize {
    let (mut used, mut last) = (0, 0);
    let found = cells(&line[row.clone()]).find(|&(i, _, width)| {
        (used, last) = (used + width, i);
        used > cell
    });
    let byte = found.map_or(
        if row.end == line.len() {
            row.len()
        } else {
            last
        },
        |(i, ..)| i,
    );
    line[..row.start + byte].chars().count()
}

impl View {
    pub fn follow_cursor(&mut self) {
        self.follows = true;
    }

    pub fn is_following(&self) -> bool {
        self.follows
    }

    /// Keeps the text still, as after a click.
    pub fn stay(&mut self) {
        self.follows = false;
    }

    pub fn page(&self) -> usize {
        usize::from(self.area.height).saturating_sub(1).max(1)
    }

    /// The lines on screen.
    pub fn visible(&self) -> Range<usize> {
        self.top.0..self.top.0 + usize::from(self.area.height)
    }

    fn rows(&self, line: &str) -> Vec<Range<usize>> {
        // One cell is kept for the cursor at the end of a full row.
        row_ranges(
            line,
            if self.area.width == 0 {
                80
            } else {
                usize::from(self.area.width) - 1
            },
            self.hang(line, 1),
        )
    }

    /// A wrapped line goes on under its own indentation, so that YAML keeps its shape.
    fn hang(&self, line: &str, row_start: usize) -> usize {
        if row_start == 0 {
            0
        } else {
            (line.len() - line.trim_start_matches(' ').len()).min(usize::from(self.area.width) / 3)
        }
    }

    /// The cursor's row, and its cell in that row.
    fn locate(&self, text: &TextArea) -> (Row, usize) {
        let (index, column) = text.cursor();
        let line = &text.lines()[index];
        let (byte, rows) = (byte_of(line, column), self.rows(line));
        let row = rows
            .iter()
            .position(|row| byte < row.end)
            .unwrap_or(rows.len() - 1);
        (
            (index, row),
            self.hang(line, rows[row].start)
                + cells(&line[rows[row].start..byte])
                    .map(|(.., width)| width)
                    .sum::<usize>(),
        )
    }

    /// The row `by` rows away, where `height` gives the rows of each line.
    fn walk((mut line, row): Row, by: isize, lines: usize, height: impl Fn(usize) -> usize) -> Row {
        let mut row = row as isize + by;
        while row < 0 && line > 0 {
            line -= 1;
            row += height(line) as isize;
        }
        while row >= height(line) as isize && line + 1 < lines {
            row -= height(line) as isize;
            line += 1;
        }
        (line, row.clamp(0, height(line) as isize - 1) as usize)
    }

    /// Where the cursor lands `by` screen rows away.
    pub fn row_step(&mut self, text: &TextArea, by: isize) -> (usize, usize) {
        let (lines, (from, cell)) = (text.lines(), self.locate(text));
        let (index, row) = Self::walk(from, by, lines.len(), |index| {
            self.rows(&lines[index]).len()
        });
        let goal = *self.goal.get_or_insert(cell);
        let range = &self.rows(&lines[index])[row];
        (
            index,
            column_at(
                &lines[index],
                range,
                goal.saturating_sub(self.hang(&lines[index], range.start)),
            ),
        )
    }

    /// Scrolls without moving the cursor.
    pub fn scroll(&mut self, text: &TextArea, by: isize) {
        let lines = text.lines();
        let height = |index: usize| self.rows(&lines[index]).len();
        let end = Self::walk(
            (lines.len() - 1, height(lines.len() - 1) - 1),
            -(self.page() as isize) / 2,
            lines.len(),
            height,
        );
        let from = (self.top.0.min(lines.len() - 1), self.top.1);
        self.top = if by == isize::MAX {
            end
        } else if by == isize::MIN {
            (0, 0)
        } else {
            Self::walk(from, by, lines.len(), height).min(end)
        };
        self.follows = false;
    }

    /// The line and column at a screen position, if it was drawn.
    pub fn hit(&self, text: &TextArea, at: Position) -> Option<(usize, usize)> {
        let (index, row) = self
            .drawn
            .get(usize::from(at.y.checked_sub(self.area.y)?))
            .or(self.drawn.last())?;
        let line = text
            .lines()
            .get(*index)
            .filter(|line| line.get(row.clone()).is_some())?;
        Some((
            *index,
            column_at(
                line,
                row,
                usize::from(at.x.saturating_sub(self.area.x))
                    .saturating_sub(self.hang(line, row.start)),
            ),
        ))
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, text: &TextArea, decor: &Decor) {
        let (theme, lines) = (canvas.theme(), text.lines());
        let digits = lines.len().to_string().len().max(2);
        let gutter = (digits as u16 + 2).min(area.width);
        self.area = Rect {
            x: area.x + gutter,
            width: area.width - gutter,
            ..area
        };
        self.drawn.clear();
        if self.area.width < 2 || area.height == 0 {
            return;
        }
        let width = usize::from(self.area.width);
        let on_line = |index: usize| {
            decor
                .diagnostics
                .iter()
                .filter(move |diagnostic| diagnostic.at.line.min(lines.len()) == index + 1)
        };
        let notes = |index: usize| -> Vec<Line> {
            on_line(index)
                .take(3)
                .flat_map(|diagnostic| note(diagnostic, width, theme))
                .collect()
        };
        let (cursor, cursor_cell) = self.locate(text);
        let height = |index: usize| self.rows(&lines[index]).len() + notes(index).len();
        let mut top = Self::walk(
            (self.top.0.min(lines.len() - 1), 0),
            self.top.1 as isize,
            lines.len(),
            height,
        );
        if self.follows {
            let context = usize::from(area.height / 4).min(3) as isize;
            let away = |by| Self::walk(cursor, by, lines.len(), height);
            top = top.min(away(-context)).max(
                Self::walk(away(context), 1 - area.height as isize, lines.len(), height)
                    .min(cursor),
            );
        }
        self.top = top;

        let mut screen = area.rows();
        for (index, line) in lines.iter().enumerate().skip(top.0) {
            let (rows, skipped) = (self.rows(line), if index == top.0 { top.1 } else { 0 });
            let layers = layers(index, line, text, decor, theme);
            for (n, (range, row)) in rows
                .iter()
                .enumerate()
                .skip(skipped)
                .map(|(n, range)| (n, (range, screen.next())))
            {
                let Some(row) = row else { return };
                if n == 0 {
                    let (mark, style) = on_line(index)
                        .map(|d| d.severity)
                        .max()
                        .map_or((" ", ""), theme::severity);
                    let number = theme.span(
                        if index == cursor.0 && decor.shows_cursor {
                            ""
                        } else {
                            "ui.dim"
                        },
                        format!("{:>digits$}", index + 1),
                    );
                    canvas.line(row, Line::from(vec![theme.span(style, mark), number]));
                }
                let row = Rect {
                    y: row.y,
                    height: 1,
                    ..self.area
                };
                let hang = self.hang(line, range.start) as u16;
                paint(
                    canvas,
                    Rect {
                        x: row.x + hang,
                        width: row.width - hang,
                        ..row
                    },
                    line,
                    range,
                    &layers,
                );
                if decor.shows_cursor && cursor == (index, n) {
                    canvas.cursor = Some(Position::new(
                        row.x + cursor_cell.min(width - 1) as u16,
                        row.y,
                    ));
                }
                self.drawn.push((index, range.clone()));
            }
            for note in notes(index)
                .into_iter()
                .skip(skipped.saturating_sub(rows.len()))
            {
                let Some(row) = screen.next() else { return };
                canvas.line(
                    Rect {
                        y: row.y,
                        height: 1,
                        ..self.area
                    },
                    note,
                );
                self.drawn.push((index, line.len()..line.len()));
            }
        }
    }
}

fn note(diagnostic: &Diagnostic, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let message = text::excerpt(
        &diagnostic.message,
        (width.saturating_sub(8) * MAX_NOTE_ROWS).max(8),
    );
    wrap(
        theme
            .span(
                theme::severity(diagnostic.severity).1,
                format!("└ {message}"),
            )
            .into(),
        width,
        2,
    )
}

/// Styles over byte ranges of one line; later ones go on top.
fn layers(
    index: usize,
    line: &str,
    text: &TextArea,
    decor: &Decor,
    theme: &Theme,
) -> Vec<(Range<usize>, Style)> {
    let mut layers = decor.colours.of(index, line, theme);
    let faults = decor
        .diagnostics
        .iter()
        .filter(|diagnostic| diagnostic.at.line == index + 1 && diagnostic.at.column > 1);
    layers.extend(faults.map(|diagnostic| {
        let start = byte_of(line, diagnostic.at.column - 1);
        (
            start..start + 1,
            theme
                .style(theme::severity(diagnostic.severity).1)
                .bold()
                .underlined(),
        )
    }));
    let found = text
        .search_pattern()
        .into_iter()
        .flat_map(|pattern| pattern.find_iter(line))
        .take(200);
    layers.extend(found.map(|found| (found.range(), theme.style("ui.match"))));
    if let Some((start, end)) = text
        .selection_range()
        .filter(|(start, end)| (start.0..=end.0).contains(&index))
    {
        let edge = |(row, column), otherwise| {
            if row == index {
                byte_of(line, column)
            } else {
                otherwise
            }
        };
        layers.push((
            edge(start, 0)..edge(end, line.len()),
            theme.style("ui.selection"),
        ));
    }
    layers
}

fn paint(
    canvas: &mut Canvas,
    row: Rect,
    line: &str,
    range: &Range<usize>,
    layers: &[(Range<usize>, Style)],
) {
    let mut x = row.x;
    for (i, cell, width) in cells(&line[range.clone()]) {
        let covering = layers
            .iter()
            .filter(|(bytes, _)| bytes.contains(&(range.start + i)));
        let style = covering.fold(Style::new(), |all, (_, style)| all.patch(*style));
        let invisible = (!cell.is_ascii() && unicode_width::UnicodeWidthStr::width(cell) == 0)
            .then_some('\u{fffd}');
        let shown = match cell.chars().find_map(text::stand_in).or(invisible) {
            _ if cell == "\t" => " ".repeat(width).into(),
            Some(stand_in) => stand_in.to_string().into(),
            None => std::borrow::Cow::Borrowed(cell),
        };
        if x + width as u16 > row.right() {
            return;
        }
        canvas.buffer.set_stringn(x, row.y, shown, width, style);
        x += width as u16;
    }
}
