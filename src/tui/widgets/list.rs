//! A scrolling list with a cursor, for items of any height.
//!
//! It does not hold the items. The caller gives their number, and a function that builds the lines
//! of one. Only the items on or near the screen are built, so a long list is no slower to draw.

use ratatui::layout::{Position, Rect};
use ratatui::style::{Color, Modifier};
use ratatui::text::Line;

use super::Canvas;
use crate::tui::actions::Action;

/// What a click landed on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Click {
    /// An item that was not selected, and now is.
    NewItem,
    /// The item that was selected already.
    SameItem,
}

#[derive(Default)]
pub struct List {
    /// The index of the item under the cursor.
    pub selected: usize,
    /// The first item on screen.
    top: usize,
    /// Where the list was last drawn.
    area: Rect,
    /// The index of the item on each row of `area`. Blank rows at the end have no entry.
    row_items: Vec<usize>,
}

impl List {
    /// Moves the cursor among `len` items. Returns whether the action was a movement.
    pub fn navigate(&mut self, action: Action, len: usize) -> bool {
        let last = len.saturating_sub(1);
        let target = match action {
            Action::Up => self.selected.saturating_sub(1),
            Action::Down => self.selected + 1,
            Action::PageUp => self.selected.saturating_sub(self.items_per_page()),
            Action::PageDown => self.selected + self.items_per_page(),
            Action::First => 0,
            Action::Last => last,
            _ => return false,
        };
        self.selected = target.min(last);
        true
    }

    /// Puts the cursor on the first or last item in view, so that a page key then scrolls at once.
    pub fn go_to_edge_for(&mut self, action: Action) {
        let edge = match action {
            Action::PageUp => self.row_items.first(),
            Action::PageDown => self.row_items.last(),
            _ => None,
        };
        self.selected = edge.copied().unwrap_or(self.selected);
    }

    /// How far a page key moves: from the first item on screen to the last.
    fn items_per_page(&self) -> usize {
        match self.row_items[..] {
            [first, .., last] => (last - first).max(1),
            _ => 1,
        }
    }

    /// Selects the item at a screen position, if there is one.
    pub fn select_at(&mut self, position: Position) -> Option<Click> {
        if !self.area.contains(position) {
            return None;
        }
        let index = *self.row_items.get(usize::from(position.y - self.area.y))?;
        if index == self.selected {
            return Some(Click::SameItem);
        }
        self.selected = index;
        Some(Click::NewItem)
    }

    /// Draws the items around the cursor; `item` gives the lines of one. `cursor_style` is the
    /// theme's key for the selected item's first line of text, and `theme::PLAIN` hides the cursor.
    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        len: usize,
        cursor_style: &str,
        item: impl Fn(usize) -> Vec<Line<'static>>,
    ) {
        self.area = area;
        self.selected = self.selected.min(len.saturating_sub(1));
        self.row_items.clear();
        if len == 0 || area.is_empty() {
            return;
        }
        self.scroll_to_selection(len, &|index| item(index).len());

        let mut free_rows = area.rows().peekable();
        for index in self.top..len {
            if free_rows.peek().is_none() {
                break;
            }
            let has_cursor = index == self.selected && !cursor_style.is_empty();
            let lines = item(index);
            let is_blank =
                |line: &Line| line.spans.iter().all(|span| span.content.trim().is_empty());
            let cursor_line = lines.iter().position(|line| !is_blank(line)).unwrap_or(0);
            for (line_index, line) in lines.into_iter().enumerate() {
                let Some(row) = free_rows.next() else {
                    break;
                };
                canvas.line(row, line);
                self.row_items.push(index);
                if has_cursor && line_index == cursor_line {
                    highlight_row(canvas, row, cursor_style);
                }
            }
        }

        if self.top > 0 {
            self.draw_arrow(canvas, area.y, "↑");
        }
        if self.row_items.last().is_some_and(|last| last + 1 < len) {
            self.draw_arrow(canvas, area.bottom() - 1, "↓");
        }
    }

    /// Scrolls as little as will show the selected item, and leaves no spare rows at the end.
    fn scroll_to_selection(&mut self, len: usize, item_height: &dyn Fn(usize) -> usize) {
        let height = usize::from(self.area.height);
        let min_top = first_item_of_page(self.selected, height, item_height);
        self.top = self.top.clamp(min_top, self.selected);

        // An item takes at least one row, so only fewer items than rows can leave any spare. This
        // test saves building the last page of a long list on every frame.
        let items_from_top = len - self.top;
        if items_from_top < height {
            let last_page_top = first_item_of_page(len - 1, height, item_height);
            self.top = self.top.min(last_page_top);
        }
    }

    /// Shows the last lines, as a log does, with the cursor on the last item.
    pub fn draw_end(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        len: usize,
        item: impl Fn(usize) -> Vec<Line<'static>>,
    ) {
        let height = usize::from(area.height);
        let mut lines = Vec::new();
        self.row_items.clear();
        // Collect the lines from the bottom up. The topmost item may lose its first lines.
        for index in (0..len).rev() {
            let room = height - lines.len();
            if room == 0 {
                break;
            }
            lines.extend(item(index).into_iter().rev().take(room));
            self.row_items.resize(lines.len(), index);
        }
        lines.reverse();
        self.row_items.reverse();

        self.area = area;
        self.selected = len.saturating_sub(1);
        self.top = self.row_items.first().copied().unwrap_or(0);
        canvas.lines(area, lines);
    }

    /// Marks that more items lie above or below, on the pane's right border. A pane with no border
    /// gets no arrow.
    fn draw_arrow(&self, canvas: &mut Canvas, y: u16, arrow: &str) {
        // The border is next to the list, or past a margin of one cell.
        for x in [self.area.right(), self.area.right() + 1] {
            if let Some(cell) = canvas.buffer.cell_mut((x, y))
                && cell.symbol() == "│"
            {
                cell.set_symbol(arrow);
                return;
            }
        }
    }
}

/// The first item of a page of `height` rows that ends with the item `last`. It is `last` itself if
/// that is taller than the page.
fn first_item_of_page(last: usize, height: usize, item_height: &dyn Fn(usize) -> usize) -> usize {
    let mut first = last;
    let mut used = 0;
    for index in (0..=last).rev() {
        used += item_height(index);
        if used > height {
            break;
        }
        first = index;
    }
    first
}

fn highlight_row(canvas: &mut Canvas, row: Rect, style_key: &str) {
    let style = canvas.theme().style(style_key);
    if style.add_modifier.contains(Modifier::REVERSED) {
        // Reversing each span's own colour would make a patchwork.
        let base = canvas.theme().style("ui");
        let foreground = base.fg.unwrap_or(Color::Reset);
        let uniform = base.fg(foreground).remove_modifier(Modifier::DIM);
        canvas.buffer.set_style(row, uniform);
    }
    canvas.buffer.set_style(row, style);
}
