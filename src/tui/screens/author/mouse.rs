//! The mouse on the Author screen.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::Position;

use super::{Author, Pane};
use crate::ops::live::Analysis;
use crate::tui::actions::Action;
use crate::tui::editor::Selection;
use crate::tui::layers::Input;
use crate::tui::screens::Response;
use crate::tui::shared::Shared;
use crate::tui::widgets::Click;

/// How far one step of the wheel scrolls the file.
const WHEEL_ROWS: usize = 3;

impl Author {
    pub(super) fn take_mouse(&mut self, mouse: MouseEvent, shared: &Shared) -> Response {
        let at = Position::new(mouse.column, mouse.row);
        match (mouse.kind, self.dragged) {
            (MouseEventKind::Down(MouseButton::Left), _) => self.dragged = self.border_at(at),
            (MouseEventKind::Drag(MouseButton::Left), Some(region)) => {
                self.drag_border(region, at);
                return Response::Done;
            }
            _ => {}
        }
        // From the end, because the dock's tabs lie over its pane.
        let Some(hit) = self.areas.iter().rfind(|drawn| drawn.area.contains(at)) else {
            return Response::Ignored;
        };
        let pane = hit.pane;
        if let Some(movement) = Input::Mouse(mouse).action() {
            return self.wheel(pane, movement, shared);
        }
        match mouse.kind {
            MouseEventKind::Down(MouseButton::Left) => self.click(pane, at, shared),
            MouseEventKind::Drag(MouseButton::Left) if pane == Pane::Editor => {
                self.point_in_file(at, Selection::Extend, &shared.analysis);
                Response::Done
            }
            _ => Response::Ignored,
        }
    }

    fn wheel(&mut self, pane: Pane, movement: Action, shared: &Shared) -> Response {
        if pane == Pane::Transcript {
            return Response::then(move |app| app.move_in_transcript(movement));
        }
        // Moving in the tree opens another file, which must not get the keys meant for this one.
        if pane == Pane::Tree && self.is_editing() {
            self.focus(Pane::Tree);
        }
        let steps = if pane == Pane::Editor && !self.shows_overview() {
            WHEEL_ROWS
        } else {
            1
        };
        for _ in 0..steps {
            // Only `Open` is ever refused.
            let _ = self.move_in(pane, movement, shared);
        }
        Response::Done
    }

    /// A click selects a row, and a second one opens it.
    fn click(&mut self, pane: Pane, at: Position, shared: &Shared) -> Response {
        let had_focus = self.focus == pane;
        let list = match pane {
            Pane::Tree => &mut self.tree.list,
            Pane::List(list) => self.lists.entry(list).or_default(),
            Pane::Editor if self.shows_overview() => {
                self.has_moved_in_overview = true;
                &mut self.overview
            }
            Pane::Editor => {
                self.point_in_file(at, Selection::Drop, &shared.analysis);
                return Response::Done;
            }
            Pane::Transcript if had_focus => {
                return Response::then(move |app| app.transcript_mut().click(at));
            }
            Pane::Transcript => {
                self.focus(pane);
                return Response::then(move |app| app.transcript_mut().click_to_focus(at));
            }
        };
        let was_selected = list.select_at(at) == Some(Click::SameItem);
        self.focus(pane);
        if was_selected && had_focus {
            // Only the editor refuses to open.
            return self
                .move_in(pane, Action::Open, shared)
                .unwrap_or(Response::Done);
        }
        if pane == Pane::Tree {
            self.follow_tree(&shared.analysis);
        }
        Response::Done
    }

    fn point_in_file(&mut self, at: Position, selection: Selection, analysis: &Analysis) {
        if self.shows_preview() || self.start_editing(analysis).is_err() {
            return self.focus(Pane::Editor);
        }
        self.edit(analysis, |buffer| buffer.point_at(at, selection));
    }
}
