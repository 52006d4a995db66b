//! The few pieces that every view is drawn with.

mod field;
mod list;
pub mod markdown;
mod split;
mod wrap;

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

pub use field::Field;
pub use list::List;
pub use split::{Panes, Split};
pub use wrap::{cells, column, ellipsize, ellipsize_start, row_ranges, wrap};

use super::app::Look;
use super::theme::Theme;

/// Where a frame is drawn.
pub struct Canvas<'a> {
    pub buffer: &'a mut Buffer,
    pub look: &'a Look,
    /// Where the terminal's cursor should blink.
    pub cursor: Option<Position>,
}

impl<'a> Canvas<'a> {
    pub fn theme(&self) -> &'a Theme {
        &self.look.theme
    }

    /// One line at the top of `area`, cut with an ellipsis.
    pub fn line(&mut self, area: Rect, line: Line) {
        if !area.is_empty() {
            self.buffer.set_line(
                area.x,
                area.y,
                &ellipsize(line, area.width.into()),
                area.width,
            );
        }
    }

    pub fn lines<'l>(&mut self, area: Rect, lines: impl IntoIterator<Item = Line<'l>>) {
        area.rows()
            .zip(lines)
            .for_each(|(row, line)| self.line(row, line));
    }

    /// One line at the left and one at the right, which wins if they do not both fit.
    pub fn ends(&mut self, area: Rect, left: Line, right: Line) {
        let width = (right.width() as u16).min(area.width);
        self.line(
            Rect {
                width: area.width - width,
                ..area
            },
            left,
        );
        self.line(
            Rect {
                x: area.right() - width,
                width,
                ..area
            },
            right,
        );
    }

    pub fn paragraph(&mut self, area: Rect, line: Line<'static>) {
        self.lines(area, wrap(line, area.width.into(), 0));
    }

    /// What a pane says when it has nothing to show.
    pub fn empty(&mut self, area: Rect, text: impl AsRef<str>) {
        self.paragraph(area.inner(Margin::new(1, 0)), self.theme().dim(text).into());
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme().style("ui"));
    }

    pub fn title(&self, text: impl AsRef<str>, focused: bool) -> Span<'static> {
        self.theme().span(
            if focused {
                "ui.title.focus"
            } else {
                "ui.title"
            },
            format!(" {} ", text.as_ref()),
        )
    }

    /// Draws a border with a title, and gives the inside.
    pub fn pane(&mut self, area: Rect, title: impl Into<Line<'static>>, focused: bool) -> Rect {
        let style = self.theme().style(if focused {
            "ui.border.focus"
        } else {
            "ui.border"
        });
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(style)
            .render(area, self.buffer);
        let (title, row) = (
            title.into(),
            Rect { height: 1, ..area }
                .intersection(area)
                .inner(Margin::new(1, 0)),
        );
        self.clear(Rect {
            width: row.width.min(title.width() as u16),
            ..row
        });
        self.line(row, title);
        area.inner(Margin::new(1, 1))
    }

    /// A cleared, bordered box near the top of `within`. Gives the inside, with a margin at the sides.
    pub fn popup(&mut self, within: Rect, title: &str, width: u16, inner_height: usize) -> Rect {
        let (width, height) = (
            width.min(within.width),
            (inner_height + 2).min(within.height.into()) as u16,
        );
        let area = Rect::new(
            within.x + (within.width - width) / 2,
            within.y + ((within.height - height) / 2).min(within.height / 6),
            width,
            height,
        );
        self.clear(area);
        self.pane(area, self.title(title, true), true)
            .inner(Margin::new(1, 0))
    }
}

/// The first `rows` rows, and the rest.
pub fn split_top(area: Rect, rows: usize) -> (Rect, Rect) {
    let height = rows.min(area.height.into()) as u16;
    (
        Rect { height, ..area },
        Rect {
            y: area.y + height,
            height: area.height - height,
            ..area
        },
    )
}
