//! Lays the Author screen out, and draws each pane's frame.
//!
//! The tree and the editor stand side by side, over a dock whose tabs are the other panes. In a
//! wide terminal the cascade and the middleware leave the dock for a column at the right, and the
//! tree takes the whole height. A pane with nothing to say shrinks to its title.

use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::Line;

use super::entries::has_active_middleware;
use super::sizes::Region;
use super::tree::TreeFocus;
use super::{Author, ListPane, Pane, Typing};
use crate::base::diagnostic::Severity;
use crate::tui::shared::Shared;
use crate::tui::widgets::{Canvas, Focus};

/// From this many columns, the cascade and the middleware stand beside the editor.
const WIDE: u16 = 110;
/// From this many, so does the tree beside the editor and the transcript.
const ROOM_FOR_THREE: u16 = 170;
const ROOMY_HEIGHT: u16 = 30;
/// A narrower dock names only the tab that it shows.
const MIN_WIDTH_FOR_TABS: u16 = 60;
const MIN_TREE_WIDTH: u16 = 24;
/// The tree and the side leave the editor this much, unless the user has sized them.
const COMFORTABLE_EDITOR_WIDTH: u16 = 41;
/// The tree takes room for more than its names only if the editor still has this much.
const ROOMY_EDITOR_WIDTH: u16 = 84;
const MIN_EDITOR_WIDTH: u16 = 20;
const MIN_EDITOR_HEIGHT: u16 = 4;
/// The height of a pane that shows only its title.
const COLLAPSED: u16 = 1;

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
        self.areas = if self.is_zoomed || self.transcript_needs_screen(area, shared) {
            vec![self.focus.at(area)]
        } else {
            self.lay_out(area, shared)
        };
        for PaneArea { pane, area } in self.areas.clone() {
            if !area.is_empty() {
                self.draw_pane(canvas, pane, area, shared);
            }
        }
    }

    /// In a low terminal a conversation has too little room in the dock, and two have in any.
    fn transcript_needs_screen(&self, area: Rect, shared: &Shared) -> bool {
        let is_cramped = area.height < ROOMY_HEIGHT
            && !self.sizes.is_transcript_beside
            && shared.jobs.foreground().takes_messages();
        self.focus == Pane::Transcript && (is_cramped || shared.jobs.beside().is_some())
    }

    /// The tree is left out unless it has the keys, or there is room for all three.
    fn lay_out_with_transcript_beside(&self, area: Rect) -> Vec<PaneArea> {
        let has_tree = self.focus == Pane::Tree || area.width >= ROOM_FOR_THREE;
        let tree_width = if has_tree {
            self.tree_width(area.width)
                .min(area.width / 4)
                .max(MIN_TREE_WIDTH)
        } else {
            0
        };
        let columns = [
            Constraint::Length(tree_width),
            Constraint::Fill(1),
            Constraint::Fill(1),
        ];
        let [tree, editor, transcript] = Layout::horizontal(columns).areas(area);
        vec![
            Pane::Tree.at(tree),
            Pane::Editor.at(editor),
            Pane::Transcript.at(transcript),
        ]
    }

    /// Whether Tab stops at it.
    pub(super) fn is_reachable(&self, pane: Pane) -> bool {
        let lacks_skill = matches!(pane, Pane::List(_)) && self.shows_overview();
        let is_hidden = self.region_of(pane).is_some_and(|it| self.is_hidden(it));
        !is_hidden && !lacks_skill
    }

    fn lay_out(&self, area: Rect, shared: &Shared) -> Vec<PaneArea> {
        let dock_pane = self.dock_pane(shared);
        let is_in_list = matches!(self.focus, Pane::List(_));
        if self.sizes.is_transcript_beside && self.dock_tab == Some(Pane::Transcript) && !is_in_list
        {
            return self.lay_out_with_transcript_beside(area);
        }
        let dock_height = Constraint::Length(self.dock_height(dock_pane, area.height, shared));
        let side_width = self.side_width(area.width);
        let tree_width = Constraint::Length(self.tree_width(area.width));
        let split_off_tree =
            |area| Layout::horizontal([tree_width, Constraint::Fill(1)]).areas(area);
        let split_off_dock =
            |area| Layout::vertical([Constraint::Fill(1), dock_height]).areas(area);
        let [tree, main, dock] = if self.is_wide {
            let [tree, rest] = split_off_tree(area);
            let [main, dock] = split_off_dock(rest);
            [tree, main, dock]
        } else {
            let [top, dock] = split_off_dock(area);
            let [tree, main] = split_off_tree(top);
            [tree, main, dock]
        };
        let has_side =
            self.selected.path.is_some() || self.region_of(self.focus) == Some(Region::Side);
        let side_width = Constraint::Length(if has_side { side_width } else { 0 });
        let [editor, side] = Layout::horizontal([Constraint::Fill(1), side_width]).areas(main);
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

    fn side_width(&self, width: u16) -> u16 {
        if !self.is_wide || self.is_hidden(Region::Side) {
            return 0;
        }
        let usual = (width / 4).clamp(38, 56);
        let chosen = self.sizes.side_width.map(|share| share.of_width(width));
        chosen.unwrap_or(usual).min(width / 2)
    }

    /// It does not depend on what is selected, so the rows keep still under the cursor.
    fn tree_width(&self, width: u16) -> u16 {
        if self.is_hidden(Region::Tree) {
            return 0;
        }
        let available = width - self.side_width(width);
        if let Some(chosen) = self.sizes.tree_width {
            return chosen
                .of_width(width)
                .min(available.saturating_sub(MIN_EDITOR_WIDTH));
        }
        let (for_names, for_all) = self.tree.wanted_widths();
        let leaving =
            |wanted: usize, rest: u16| wanted.min(available.saturating_sub(rest).into()) as u16;
        leaving(for_names, COMFORTABLE_EDITOR_WIDTH)
            .max(leaving(for_all, ROOMY_EDITOR_WIDTH))
            .max(MIN_TREE_WIDTH.min(width / 3 + 2))
    }

    fn dock_height(&self, pane: Pane, height: u16, shared: &Shared) -> u16 {
        let has_focus = self.focus == pane;
        let is_needless = self.shows_overview() && pane != Pane::Transcript;
        if self.is_hidden(Region::Dock) || (is_needless && !has_focus) {
            return 0;
        }
        if !has_focus && self.is_wide && !self.has_content(pane, shared) {
            return COLLAPSED;
        }
        let usual = match pane {
            Pane::Transcript if has_focus => height * 3 / 5,
            _ if has_focus => height * 2 / 5,
            _ if self.is_wide => (height / 5).clamp(5, 9),
            _ => height / 3,
        };
        let chosen = self.sizes.dock_height.map(|share| share.of_height(height));
        chosen
            .unwrap_or(usual)
            .min(height.saturating_sub(MIN_EDITOR_HEIGHT))
    }

    /// Enough for its entries, up to half of the column; more while it has the focus.
    fn middleware_height(&self, column_height: u16) -> u16 {
        if self.focus == Pane::List(ListPane::Middleware) {
            return column_height * 2 / 3;
        }
        let cascade = self.selected.cascade.as_ref();
        let steps = self.selected.agents.steps.len();
        if steps == 0 && !cascade.is_some_and(has_active_middleware) {
            return COLLAPSED;
        }
        // The reason why one is inactive tends to wrap.
        let own_rows = cascade.map_or(0, |it| it.middleware.len() + it.inactive.len() * 2);
        // The agent's have a heading, and then so have skilldeck's own.
        let agent_rows = if steps == 0 { 0 } else { steps + 2 };
        ((own_rows + agent_rows).min(40) as u16 + 3).clamp(5, (column_height / 2).max(5))
    }

    fn has_content(&self, pane: Pane, shared: &Shared) -> bool {
        match pane {
            Pane::List(ListPane::Problems) => !self.findings(shared).is_empty(),
            Pane::List(ListPane::Tests) => {
                (self.selected.path.as_ref()).is_some_and(|it| shared.suite_of(it).is_some())
            }
            Pane::List(_) => self.selected.path.is_some(),
            Pane::Transcript => {
                let job = shared.jobs.foreground();
                !job.transcript.is_empty() || job.takes_messages()
            }
            Pane::Tree | Pane::Editor => true,
        }
    }

    /// The tab that the user chose, while it has content, or else the first that has.
    fn dock_pane(&self, shared: &Shared) -> Pane {
        if self.is_in_dock(self.focus) {
            return self.focus;
        }
        let problems = Pane::List(ListPane::Problems);
        let mut findings = self.findings(shared).into_iter();
        let has_more_than_advice = findings.any(|found| found.severity > Severity::Info);
        let urgent = if has_more_than_advice {
            Some(problems)
        } else {
            None
        };
        let candidates = [
            self.dock_tab,
            urgent,
            Some(Pane::List(ListPane::Cascade)),
            Some(Pane::List(ListPane::Tests)),
            Some(problems),
        ];
        let mut in_dock = candidates
            .into_iter()
            .flatten()
            .filter(|it| self.is_in_dock(*it));
        let first = in_dock.find(|pane| self.has_content(*pane, shared));
        first.unwrap_or(problems)
    }

    fn draw_pane(&mut self, canvas: &mut Canvas, pane: Pane, area: Rect, shared: &Shared) {
        let focus = Focus::when(self.focus == pane);
        let title = if self.is_in_dock(pane) {
            self.dock_title(canvas, area, pane, shared)
        } else if pane == Pane::Editor
            && let Some(buffer) = self.buffers.current()
        {
            self.editor_title(canvas, buffer, area.width)
        } else if area.height == COLLAPSED {
            let name = self.pane_name(pane, shared);
            canvas.theme().dim(format!(" {name}: none ")).into()
        } else {
            canvas.title(self.pane_name(pane, shared), focus).into()
        };
        if area.height == COLLAPSED {
            return canvas.collapsed_pane(area, title);
        }
        let inner = canvas.pane(area, title, focus);
        match pane {
            Pane::Tree => self.draw_tree(canvas, inner, shared),
            Pane::Editor if self.shows_overview() => self.draw_overview(canvas, inner, shared),
            Pane::Editor => self.draw_editor(canvas, inner, shared),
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
        self.tree.draw(canvas, area, shared, &self.buffers, focus);
    }

    fn pane_name(&self, pane: Pane, shared: &Shared) -> String {
        match pane {
            Pane::Tree => self.tree.title(shared.snapshot()),
            Pane::Editor if self.shows_overview() => {
                format!("Overview: {}", shared.overview().extent())
            }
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
            let is_crowded_out = dock.width < MIN_WIDTH_FOR_TABS && tab != shown;
            if !self.is_in_dock(tab) || is_crowded_out {
                continue;
            }
            if !line.spans.is_empty() {
                line.spans.push(theme.span("ui.border", "│"));
            }
            let name = self.pane_name(tab, shared);
            let label = if tab == shown && dock.height > COLLAPSED {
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
