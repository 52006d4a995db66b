//! A cursor over items of any height. Only the items on screen are ever built.

use ratatui::layout::{Position, Rect};
use ratatui::style::Color;
use ratatui::text::Line;

use super::Canvas;
use crate::tui::actions::Action;

#[derive(Default)]
pub struct List {
    pub selected: usize,
    top: usize,
    len: usize,
    area: Rect,
    /// The item on each row of the last frame.
    rows: Vec<usize>,
}

impl List {
    /// Returns whether the action was a movement.
    pub fn navigate(&mut self, action: Action, len: usize) -> bool {
        let page = self
            .rows
            .last()
            .map_or(0, |last| last - self.rows[0])
            .max(1);
        self.selected = match action {
            Action::Up => self.selected.saturating_sub(1),
            Action::Down => self.selected + 1,
            Action::PageUp => self.selected.saturating_sub(page),
            Action::PageDown => self.selected + page,
            Action::First => 0,
            Action::Last => usize::MAX,
            _ => return false,
        }
        .min(len.saturating_sub(1));
        true
    }

    /// Selects the item at a screen position. Gives whether it was selected already.
    pub fn click(&mut self, position: Position) -> Option<bool> {
        let index = *self
            .area
            .contains(position)
            .then(|| self.rows.get(usize::from(position.y - self.area.y)))??;
        Some(std::mem::replace(&mut self.selected, index) == index)
    }

    /// `cursor` is the style of the selected item's first line; an empty one marks nothing.
    pub fn draw(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        len: usize,
        cursor: &str,
        item: impl Fn(usize) -> Vec<Line<'static>>,
    ) {
        (self.area, self.len, self.selected) =
            (area, len, self.selected.min(len.saturating_sub(1)));
        self.rows.clear();
        if len == 0 || area.is_empty() {
            return;
        }
        // The highest first item with which `last` still fits whole.
        let highest_for = |last: usize| {
            let mut used = 0;
            let fitting = (0..=last).rev().take_while(|&index| {
                used += item(index).len();
                used <= area.height.into()
            });
            fitting.last().unwrap_or(last)
        };
        self.top = self.top.clamp(highest_for(self.selected), self.selected);
        if len - self.top < area.height.into() {
            self.top = self.top.min(highest_for(len - 1));
        }
        let lines = (self.top..len).flat_map(|index| {
            item(index)
                .into_iter()
                .enumerate()
                .map(move |(n, line)| (index, n, line))
        });
        for (row, (index, n, line)) in area.rows().zip(lines) {
            canvas.line(row, line);
            self.rows.push(index);
            if index == self.selected && n == 0 && !cursor.is_empty() {
                let style = canvas.theme().style(cursor);
                if style
                    .add_modifier
                    .contains(ratatui::style::Modifier::REVERSED)
                {
                    // Reversing each span's own colour would make a patchwork.
                    let plain = canvas.theme().style("ui");
                    canvas.buffer.set_style(
                        row,
                        plain
                            .fg(plain.fg.unwrap_or(Color::Reset))
                            .remove_modifier(ratatui::style::Modifier::DIM),
                    );
                }
                canvas.buffer.set_style(row, style);
            }
        }
        self.mark_overflow(canvas);
    }

    /// Shows the last lines, as a log does, with the cursor on the last item.
    pub fn draw_end(
        &mut self,
        canvas: &mut Canvas,
        area: Rect,
        len: usize,
        item: impl Fn(usize) -> Vec<Line<'static>>,
    ) {
        let from_end = (0..len)
            .rev()
            .flat_map(|index| item(index).into_iter().rev().map(move |line| (index, line)));
        let mut lines: Vec<_> = from_end.take(area.height.into()).collect();
        lines.reverse();
        (self.area, self.len, self.selected, self.top) = (
            area,
            len,
            len.saturating_sub(1),
            lines.first().map_or(0, |(index, _)| *index),
        );
        self.rows = lines.iter().map(|(index, _)| *index).collect();
        canvas.lines(area, lines.into_iter().map(|(_, line)| line));
    }

    /// Arrows on the right border say that there is more.
    fn mark_overflow(&self, canvas: &mut Canvas) {
        let more_below = self.rows.last().is_some_and(|last| last + 1 < self.len);
        for (y, arrow, shown) in [
            (self.area.y, "↑", self.top > 0),
            (self.area.bottom() - 1, "↓", more_below),
        ] {
            let border = (self.area.right()..self.area.right() + 2).find(|&x| {
                canvas
                    .buffer
                    .cell((x, y))
                    .is_some_and(|cell| cell.symbol() == "│")
            });
            if let Some(x) = border.filter(|_| shown) {
                canvas.buffer[(x, y)].set_symbol(arrow);
            }
        }
    }
}
