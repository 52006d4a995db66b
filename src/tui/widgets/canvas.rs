//! Drawing lines, panes and pop-ups on a frame.

use ratatui::buffer::Buffer;
use ratatui::layout::{Margin, Position, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, BorderType, Clear, Widget};

use super::{ellipsize, wrap};
use crate::tui::app::Look;
use crate::tui::theme::Theme;

/// Whether the thing being drawn is the one that gets the keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Focus {
    Focused,
    Unfocused,
}

impl Focus {
    pub fn when(is_focused: bool) -> Self {
        if is_focused {
            Self::Focused
        } else {
            Self::Unfocused
        }
    }
}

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
        if area.is_empty() {
            return;
        }
        let line = ellipsize(line, area.width.into());
        self.buffer.set_line(area.x, area.y, &line, area.width);
    }

    /// One line a row, for as many as fit.
    pub fn lines<'l>(&mut self, area: Rect, lines: impl IntoIterator<Item = Line<'l>>) {
        for (row, line) in area.rows().zip(lines) {
            self.line(row, line);
        }
    }

    /// One line at the left and one at the right, which wins if they do not both fit.
    pub fn left_and_right(&mut self, area: Rect, left: Line, right: Line) {
        let right_width = (right.width() as u16).min(area.width);
        let left_area = Rect {
            width: area.width - right_width,
            ..area
        };
        let right_area = Rect {
            x: left_area.right(),
            width: right_width,
            ..area
        };
        self.line(left_area, left);
        self.line(right_area, right);
    }

    /// One line, wrapped to the width of `area`.
    pub fn paragraph(&mut self, area: Rect, line: Line<'static>) {
        self.lines(area, wrap(line, area.width.into(), 0));
    }

    /// What a pane says when it has nothing to show.
    pub fn empty_state(&mut self, area: Rect, text: impl AsRef<str>) {
        self.paragraph(area.inner(Margin::new(1, 0)), self.theme().dim(text).into());
    }

    pub fn clear(&mut self, area: Rect) {
        Clear.render(area, self.buffer);
        self.buffer.set_style(area, self.theme().style("ui"));
    }

    /// Styles a pane's title, without drawing it.
    pub fn title(&self, text: impl AsRef<str>, focus: Focus) -> Span<'static> {
        let style = match focus {
            Focus::Focused => "ui.title.focus",
            Focus::Unfocused => "ui.title",
        };
        self.theme().span(style, format!(" {} ", text.as_ref()))
    }

    /// Draws a border with a title, and returns the inside.
    pub fn pane(&mut self, area: Rect, title: impl Into<Line<'static>>, focus: Focus) -> Rect {
        let style = match focus {
            Focus::Focused => "ui.border.focus",
            Focus::Unfocused => "ui.border",
        };
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(self.theme().style(style))
            .render(area, self.buffer);

        let title = title.into();
        let (top_border, _) = split_top(area, 1);
        let title_row = top_border.inner(Margin::new(1, 0));
        let width = title_row.width.min(title.width() as u16);
        self.clear(Rect { width, ..title_row });
        self.line(title_row, title);
        area.inner(Margin::new(1, 1))
    }

    /// A pane with nothing to show: its title on one rule.
    pub fn collapsed_pane(&mut self, area: Rect, title: Line<'static>) {
        let rule = |text: &str| self.theme().span("ui.border", text);
        let rest = usize::from(area.width).saturating_sub(title.width() + 2);
        let mut line = Line::from(rule("╶"));
        line.spans.extend(title.spans);
        line.spans.push(rule(&format!("{}╴", "─".repeat(rest))));
        self.line(area, line);
    }

    /// Draws a cleared, bordered box near the top of `within`. Returns the inside, less a margin
    /// at each side.
    pub fn popup(&mut self, within: Rect, title: &str, width: u16, inner_height: usize) -> Rect {
        let width = width.min(within.width);
        let height = (inner_height + 2).min(within.height.into()) as u16;
        let space_left = (within.width - width) / 2;
        let space_above = ((within.height - height) / 2).min(within.height / 6);
        let area = Rect::new(within.x + space_left, within.y + space_above, width, height);
        self.clear(area);
        let title = self.title(title, Focus::Focused);
        let inside = self.pane(area, title, Focus::Focused);
        inside.inner(Margin::new(1, 0))
    }
}

/// The first `rows` rows, and the rest.
pub fn split_top(area: Rect, rows: usize) -> (Rect, Rect) {
    let height = rows.min(area.height.into()) as u16;
    let top = Rect { height, ..area };
    let rest = Rect {
        y: area.y + height,
        height: area.height - height,
        ..area
    };
    (top, rest)
}
