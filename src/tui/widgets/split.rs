//! A list beside the details of its selected row: the shape of every screen but the first.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Constraint, Layout, Margin, Position, Rect};
use unicode_width::UnicodeWidthStr;

use super::{Canvas, List, split_top, wrap};
use crate::base::doc::{Doc, Row};
use crate::tui::actions::Action;
use crate::tui::layers::{Input, scrolled};

/// Below this width the details go under the list.
const SIDE_BY_SIDE: u16 = 100;

#[derive(Default)]
pub struct Split {
    pub list: List,
    len: usize,
    top: usize,
    detail: Rect,
    in_detail: bool,
    is_zoomed: bool,
}

/// What to draw.
#[derive(Default)]
pub struct Panes {
    pub titles: [String; 2],
    /// Stays above the rows.
    pub head: Doc,
    pub rows: Vec<Row>,
    /// Shown while there are no rows.
    pub empty: String,
    pub detail: Doc,
}

impl Split {
    /// Returns whether the action was one for it.
    pub fn act(&mut self, action: Action) -> bool {
        let page = usize::from(self.detail.height).saturating_sub(3).max(1);
        match action {
            Action::NextPane | Action::PreviousPane => self.in_detail ^= true,
            Action::Left | Action::Right => self.in_detail = action == Action::Right,
            Action::Zoom => self.is_zoomed ^= true,
            Action::Back if self.in_detail || self.is_zoomed => {
                (self.in_detail, self.is_zoomed) = (false, false)
            }
            _ if self.in_detail
                && let Some(top) = scrolled(self.top, action, page) =>
            {
                self.top = top
            }
            _ if self.list.navigate(action, self.len) => self.top = 0,
            _ => return false,
        }
        true
    }

    pub fn select(&mut self, index: usize) {
        (self.list.selected, self.top, self.in_detail) = (index, 0, false);
    }

    pub fn mouse(&mut self, mouse: MouseEvent) {
        let (at, action) = (
            Position::new(mouse.column, mouse.row),
            Input::Mouse(mouse).action(),
        );
        if action.is_some() || mouse.kind == MouseEventKind::Down(MouseButton::Left) {
            self.in_detail = self.detail.contains(at);
            match action {
                Some(action) => _ = self.act(action),
                None if !self.in_detail && self.list.click(at) == Some(false) => self.top = 0,
                None => {}
            }
        }
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, panes: Panes, focused: bool) {
        let (
            theme,
            Panes {
                titles,
                head,
                rows,
                empty,
                detail,
            },
        ) = (canvas.theme(), panes);
        let [left, right] = match self.is_zoomed || detail.0.is_empty() {
            true if self.in_detail && !detail.0.is_empty() => [Rect::default(), area],
            true => [area, Rect::default()],
            false if area.width >= SIDE_BY_SIDE => Layout::horizontal([
                Constraint::Length((area.width * 2 / 5).clamp(44, 72)),
                Constraint::Fill(1),
            ])
            .areas(area),
            false => Layout::vertical([
                Constraint::Length(
                    ((rows.len() + head.0.len()).min(99) as u16 + 2)
                        .max(5)
                        .min(area.height / 2),
                ),
                Constraint::Fill(1),
            ])
            .areas(area),
        };
        (self.len, self.detail) = (rows.len(), right);
        self.in_detail &= !right.is_empty();
        if !left.is_empty() {
            let is_current = focused && !self.in_detail;
            let inner = canvas.pane(left, canvas.title(&titles[0], is_current), is_current);
            let (top, rest) = split_top(inner.inner(Margin::new(1, 0)), head.0.len());
            canvas.lines(top, theme.doc(&head));
            if rows.is_empty() {
                canvas.paragraph(rest, theme.dim(empty).into());
            }
            self.list.draw(
                canvas,
                rest,
                rows.len(),
                if is_current {
                    "ui.cursor"
                } else {
                    "ui.cursor.idle"
                },
                |index| vec![theme.row(&rows[index])],
            );
        }
        if !right.is_empty() {
            let (inner, is_current) = (right.inner(Margin::new(2, 1)), focused && self.in_detail);
            let height = usize::from(inner.height);
            let lines: Vec<_> = detail
                .0
                .iter()
                .flat_map(|row| {
                    wrap(
                        theme.row(row),
                        inner.width.into(),
                        hang(row, inner.width.into()),
                    )
                })
                .take(self.top + height + 1)
                .collect();
            self.top = self.top.min(lines.len().saturating_sub(height));
            let more = if lines.len() > self.top + height {
                " ↓"
            } else {
                ""
            };
            canvas.pane(
                right,
                canvas.title(format!("{}{more}", titles[1]), is_current),
                is_current,
            );
            canvas.lines(inner, lines.into_iter().skip(self.top));
        }
    }
}

/// A table's last cell wraps in its own column, if that leaves it room. Prose keeps its own indent.
fn hang(row: &Row, width: usize) -> usize {
    match &row[..] {
        [(_, prose)] => prose.len() - prose.trim_start_matches(' ').len(),
        [before @ .., _] => Some(before.iter().map(|(_, cell)| cell.width()).sum())
            .filter(|column| (2..=width / 2).contains(column))
            .unwrap_or(2),
        [] => 0,
    }
}
