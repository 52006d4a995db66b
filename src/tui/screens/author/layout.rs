//! Lays the Author screen out, and draws each pane's frame.
//!
//! The tree and the editor stand side by side, over a dock whose tabs are the other panes. In a
//! wide terminal the cascade and the middleware leave the dock for a column at the right.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::tree::TreeFocus;
use super::{Author, ListPane, Pane, Typing};
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, Focus};

/// From this many columns, the cascade and the middleware stand beside the editor.
const WIDE: u16 = 110;

/// Where a pane, or its tab in the dock, was drawn.
#[derive(Clone, Copy)]
pub struct PaneArea {
    pub pane: Pane,
    pub area: Rect,
}

impl Pane {
    fn at(self, area: Rect) -> PaneArea {
        PaneArea { pane: self, area }
    }
}

impl Author {
    pub(super) fn is_in_dock(&self, pane: Pane) -> bool {
        match pane {
            Pane::Tree | Pane::Editor => false,
            Pane::List(ListPane::Cascade | ListPane::Middleware) => !self.is_wide,
            Pane::List(ListPane::Problems | ListPane::Tests) | Pane::Transcript => true,
        }
    }

    pub(super) fn draw_panes(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        self.is_wide = area.right() >= WIDE;
        self.transcript_area = None;
        if !self.has_project {
            let title = canvas.title("Skills", Focus::Unfocused);
            let inner = canvas.pane(area, title, Focus::Unfocused);
            return canvas.empty_state(inner, "Reading the project…");
        }
        self.areas = if self.is_zoomed {
            vec![self.focus.at(area)]
        } else {
            self.lay_out(area)
        };
        for PaneArea { pane, area } in self.areas.clone() {
            if !area.is_empty() {
                self.draw_pane(canvas, pane, area, shared);
            }
        }
    }

    fn lay_out(&self, area: Rect) -> Vec<PaneArea> {
        let dock_pane = self.dock_pane();
        let dock_height = if self.focus == Pane::Transcript {
            area.height * 3 / 5
        } else if self.is_wide && self.focus != dock_pane {
            (area.height / 5).clamp(5, 9)
        } else {
            area.height * 2 / 5
        };
        let [top, dock] =
            Layout::vertical([Constraint::Fill(1), Constraint::Length(dock_height)]).areas(area);

        let tree_width = (area.width / 5).clamp(24, 40).min(area.width / 3 + 2);
        let side_width = if self.is_wide {
            (area.width * 3 / 10).clamp(38, 64)
        } else {
            0
        };
        let [tree, editor, side] = Layout::horizontal([
            Constraint::Length(tree_width),
            Constraint::Fill(1),
            Constraint::Length(side_width),
        ])
        .areas(top);

        let lower = Constraint::Length(self.middleware_height(side.height));
        let [cascade, middleware] = Layout::vertical([Constraint::Fill(1), lower]).areas(side);
        vec![
            Pane::Tree.at(tree),
            Pane::Editor.at(editor),
            Pane::List(ListPane::Cascade).at(cascade),
            Pane::List(ListPane::Middleware).at(middleware),
            dock_pane.at(dock),
        ]
    }

    /// Enough for its entries, up to half of the column; more while it has the focus.
    fn middleware_height(&self, column_height: u16) -> u16 {
        if self.focus == Pane::List(ListPane::Middleware) {
            return column_height * 2 / 3;
        }
        let rows = match &self.selected.cascade {
            // The reason why one is inactive tends to wrap.
            Some(cascade) => cascade.middleware.len() + cascade.inactive.len() * 2,
            None => 0,
        };
        let agent_rows = match self.selected.agents.steps.len() {
            0 => 0,
            // With a heading for them, and one for skilldeck's own.
            steps => steps + 2,
        };
        let rows = rows + agent_rows;
        (rows.min(40) as u16 + 3).clamp(5, (column_height / 2).max(5))
    }

    /// The pane that the dock shows.
    fn dock_pane(&self) -> Pane {
        match self.dock_tab {
            _ if self.is_in_dock(self.focus) => self.focus,
            Some(chosen) if self.is_in_dock(chosen) => chosen,
            _ if self.is_wide => Pane::List(ListPane::Problems),
            _ => Pane::List(ListPane::Cascade),
        }
    }

    fn draw_pane(&mut self, canvas: &mut Canvas, pane: Pane, area: Rect, shared: &Shared) {
        let focus = Focus::when(self.focus == pane);
        let title = if self.is_in_dock(pane) {
            self.dock_title(canvas, area, pane, shared)
        } else if pane == Pane::Editor
            && let Some(buffer) = self.buffers.current()
        {
            self.editor_title(canvas, buffer, area.width)
        } else {
            canvas.title(self.pane_name(pane, shared), focus).into()
        };
        let inner = canvas.pane(area, title, focus);
        match pane {
            Pane::Tree => self.draw_tree(canvas, inner, shared),
            Pane::Editor => self.draw_editor(canvas, inner, shared.snapshot()),
            Pane::List(list) => self.draw_list(canvas, inner, list, shared),
            Pane::Transcript => self.transcript_area = Some(inner),
        }
    }

    fn draw_tree(&mut self, canvas: &mut Canvas, area: Rect, shared: &Shared) {
        let focus = if matches!(self.typing, Typing::Filter) {
            TreeFocus::Filter
        } else if self.focus == Pane::Tree {
            TreeFocus::Rows
        } else {
            TreeFocus::Elsewhere
        };
        self.tree
            .draw(canvas, area, shared.snapshot(), &self.buffers, focus);
    }

    fn pane_name(&self, pane: Pane, shared: &Shared) -> String {
        match pane {
            Pane::Tree => self.tree.title(shared.snapshot()),
            Pane::Editor => "Editor".into(),
            Pane::List(list) => self.list_name(list, shared),
            Pane::Transcript => match shared.jobs.foreground().questions.count() {
                0 => "Transcript".into(),
                questions => format!("Transcript ? {questions}"),
            },
        }
    }

    /// The dock's tabs. Each is added to `areas`, as a place to click.
    fn dock_title(
        &mut self,
        canvas: &Canvas,
        dock: Rect,
        shown: Pane,
        shared: &Shared,
    ) -> Line<'static> {
        let theme = canvas.theme();
        let mut line = Line::default();
        for tab in Pane::ALL {
            if !self.is_in_dock(tab) {
                continue;
            }
            if !line.spans.is_empty() {
                line.spans.push(theme.span("ui.border", "│"));
            }
            let name = self.pane_name(tab, shared);
            let label = if tab == shown {
                canvas.title(name, Focus::when(self.focus == tab))
            } else {
                theme.dim(format!(" {name} "))
            };
            let x = dock.x + 1 + line.width() as u16;
            let area = Rect::new(x, dock.y, label.width() as u16, 1);
            self.areas.push(tab.at(area.intersection(dock)));
            line.spans.push(label);
        }
        line
    }
}
