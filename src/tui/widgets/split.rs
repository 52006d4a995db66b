//! A list beside the details of its selected row: the shape of every screen but the first.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, Click, Focus, List, split_top, wrap};
use crate::base::doc::{Doc, Row};
use crate::tui::actions::Action;
use crate::tui::layers::{Input, scrolled};

/// Below this width the details go under the list.
const SIDE_BY_SIDE_WIDTH: u16 = 100;
const MIN_LIST_WIDTH: u16 = 44;
const MAX_LIST_WIDTH: u16 = 72;
const MIN_LIST_HEIGHT: usize = 5;
const MAX_LIST_HEIGHT: usize = 101;
const DETAIL_MARGIN: Margin = Margin::new(2, 1);
const BORDER_ROWS: usize = 2;
/// The indent of a wrapped table row whose last cell has no column worth keeping.
const DEFAULT_INDENT: usize = 2;

/// What a [`Split`] shows. A screen builds it afresh for each frame.
#[derive(Default)]
pub struct SplitContent {
    pub list_title: String,
    pub detail_title: String,
    /// Stays above the rows.
    pub head: Doc,
    pub rows: Vec<Row>,
    /// The list's rows say more than a name, and get half of a wide screen.
    pub has_long_rows: bool,
    /// Shown while there are no rows.
    pub empty: String,
    pub detail: Doc,
}

/// Rows that are built only when they are on screen.
#[derive(Clone, Copy)]
pub struct LazyRows<'a> {
    pub count: usize,
    /// From a row's index, and the width that it has.
    pub row: &'a dyn Fn(usize, usize) -> Row,
}

/// What lasts between frames: the selection, the scrolling, and which side has the keys.
#[derive(Default)]
pub struct Split {
    pub list: List,
    /// How many rows the list had when it was last drawn.
    row_count: usize,
    /// The first line of the details that is on screen.
    detail_top: usize,
    detail_area: Rect,
    in_detail: bool,
    is_zoomed: bool,
}

impl Split {
    /// Handles an action that moves, scrolls or zooms. Returns whether it was one of those.
    pub fn act(&mut self, action: Action) -> bool {
        match action {
            Action::NextPane | Action::PreviousPane => self.in_detail = !self.in_detail,
            Action::Left => self.in_detail = false,
            Action::Right => self.in_detail = true,
            Action::Zoom => self.is_zoomed = !self.is_zoomed,
            Action::Back if self.in_detail || self.is_zoomed => {
                self.in_detail = false;
                self.is_zoomed = false;
            }
            _ if self.in_detail => return self.scroll_detail(action),
            _ => return self.move_in_list(action),
        }
        true
    }

    fn scroll_detail(&mut self, action: Action) -> bool {
        // One line of the page before stays in sight.
        let page = usize::from(self.detail_area.height).saturating_sub(BORDER_ROWS + 1);
        let Some(top) = scrolled(self.detail_top, action, page.max(1)) else {
            return false;
        };
        self.detail_top = top;
        true
    }

    fn move_in_list(&mut self, action: Action) -> bool {
        let moved = self.list.navigate(action, self.row_count);
        if moved {
            self.detail_top = 0;
        }
        moved
    }

    pub fn select(&mut self, index: usize) {
        self.list.selected = index;
        self.detail_top = 0;
        self.in_detail = false;
    }

    pub fn mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        if let Some(wheel_action) = Input::Mouse(mouse).action() {
            self.in_detail = self.detail_area.contains(at);
            self.act(wheel_action);
        } else if mouse.kind == MouseEventKind::Down(MouseButton::Left) {
            self.in_detail = self.detail_area.contains(at);
            if !self.in_detail && self.list.select_at(at) == Some(Click::NewItem) {
                self.detail_top = 0;
            }
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, content: SplitContent, focus: Focus) {
        let rows = LazyRows {
            count: content.rows.len(),
            row: &|index, _| content.rows[index].clone(),
        };
        self.draw_lazily(canvas, area, &content, rows, focus);
    }

    /// For a long list. `content.rows` is not used.
    pub fn draw_lazily(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        content: &SplitContent,
        rows: LazyRows,
        focus: Focus,
    ) {
        self.row_count = rows.count;
        let [list_area, detail_area] = self.layout(area, content);
        self.detail_area = detail_area;
        if detail_area.is_empty() {
            self.in_detail = false;
        }
        if !list_area.is_empty() {
            let list_focus = if self.in_detail {
                Focus::Unfocused
            } else {
                focus
            };
            self.draw_list(canvas, list_area, content, rows, list_focus);
        }
        if !detail_area.is_empty() {
            let detail_focus = if self.in_detail {
                focus
            } else {
                Focus::Unfocused
            };
            self.draw_detail(canvas, detail_area, content, detail_focus);
        }
    }

    /// How many columns the details have in this area, for a list of short rows.
    pub fn detail_width(&self, area: Rect) -> usize {
        let mut content = SplitContent::default();
        content.detail.row(Row::new());
        let [_, detail_area] = self.layout(area, &content);
        usize::from(detail_area.inner(DETAIL_MARGIN).width)
    }

    /// The areas of the list and of the details. One that is hidden is empty.
    fn layout(&self, area: Rect, content: &SplitContent) -> [Rect; 2] {
        if content.detail.0.is_empty() || (self.is_zoomed && !self.in_detail) {
            return [area, Rect::ZERO];
        }
        if self.is_zoomed {
            return [Rect::ZERO, area];
        }
        if area.width >= SIDE_BY_SIDE_WIDTH {
            let mut width = (area.width * 2 / 5).clamp(MIN_LIST_WIDTH, MAX_LIST_WIDTH);
            if content.has_long_rows {
                width = area.width / 2;
            }
            return Layout::horizontal([Constraint::Length(width), Constraint::Fill(1)])
                .areas(area);
        }
        let wanted = content.head.0.len() + self.row_count + BORDER_ROWS;
        let height = (wanted.clamp(MIN_LIST_HEIGHT, MAX_LIST_HEIGHT) as u16).min(area.height / 2);
        Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]).areas(area)
    }

    fn draw_list(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        content: &SplitContent,
        rows: LazyRows,
        focus: Focus,
    ) {
        let theme = canvas.theme();
        let title = canvas.title(&content.list_title, focus);
        let inside = canvas.pane(area, title, focus).inner(Margin::new(1, 0));
        let (head_area, rows_area) = split_top(inside, content.head.0.len());
        canvas.lines(head_area, theme.doc(&content.head));
        if rows.count == 0 {
            canvas.paragraph(rows_area, theme.dim(&content.empty).into());
        }
        let cursor_style = match focus {
            Focus::Focused => "ui.cursor",
            Focus::Unfocused => "ui.cursor.idle",
        };
        let item = |index: usize| vec![theme.row(&(rows.row)(index, rows_area.width.into()))];
        self.list
            .draw(canvas, rows_area, rows.count, cursor_style, item);
    }

    fn draw_detail(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        content: &SplitContent,
        focus: Focus,
    ) {
        let theme = canvas.theme();
        let inside = area.inner(DETAIL_MARGIN);
        let width = usize::from(inside.width);
        let height = usize::from(inside.height);
        // Wrap only one line past the screen, which is enough to know that there is more.
        let lines: Vec<_> = content
            .detail
            .0
            .iter()
            .flat_map(|row| wrap(theme.row(row), width, hanging_indent(row, width)))
            .take(self.detail_top + height + 1)
            .collect();
        self.detail_top = self.detail_top.min(lines.len().saturating_sub(height));

        let mut title = content.detail_title.clone();
        if lines.len() > self.detail_top + height {
            title.push_str(" ↓");
        }
        canvas.pane(area, canvas.title(title, focus), focus);
        canvas.lines(inside, lines.into_iter().skip(self.detail_top));
    }
}

/// Prose keeps its own indent. A table's last cell wraps in its own column, if that leaves it room.
fn hanging_indent(row: &Row, width: usize) -> usize {
    match &row[..] {
        [] => 0,
        [(_, prose)] => prose.len() - prose.trim_start_matches(' ').len(),
        [(_, sign), ..] if sign == "+ " || sign == "- " => DEFAULT_INDENT,
        [earlier_cells @ .., _] => {
            let last_column: usize = earlier_cells.iter().map(|(_, text)| text.width()).sum();
            if (DEFAULT_INDENT..=width / 2).contains(&last_column) {
                last_column
            } else {
                DEFAULT_INDENT
            }
        }
    }
}
