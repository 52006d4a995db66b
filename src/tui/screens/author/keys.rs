//! What each action does on the Author screen, and which to name in the bottom line.

use tui_textarea::TextArea;

use super::editor_pane::is_markdown;
use super::{Author, ListPane, Pane, Place, Refusal, Typing};
use crate::base::diagnostic::Severity;
use crate::ops::live::Analysis;
use crate::tui::actions::{Action, ActionHint};
use crate::tui::app::App;
use crate::tui::editor::Scroll;
use crate::tui::editor::buffer::{Buffer, ExternalChange};
use crate::tui::jobs::JobState;
use crate::tui::layers::scrolled;
use crate::tui::screens::Response;
use crate::tui::shared::Shared;

/// The actions that need more than the screen's own state, such as a pop-up.
fn app_command(action: Action) -> Option<fn(&mut App)> {
    Some(match action {
        Action::NewSkill => App::ask_new_skill,
        Action::Init => App::create_starter_project,
        Action::Portability => App::show_portability,
        Action::Catalogue => App::show_catalogue,
        Action::Complete => App::complete,
        Action::Definition => App::go_to_definition,
        Action::Save => App::save_file,
        Action::Diff => App::show_unsaved_diff,
        Action::Unsaved => App::list_unsaved_files,
        Action::ExternalEditor => App::edit_externally,
        Action::Fix => App::fix_file,
        Action::Copy => App::copy_from_file,
        _ => return None,
    })
}

impl Author {
    pub(super) fn try_action(
        &mut self,
        action: Action,
        shared: &Shared,
    ) -> Result<Response, Refusal> {
        let analysis = &shared.analysis;
        match action {
            Action::Back => self.back(analysis),
            Action::Zoom => self.is_zoomed = !self.is_zoomed,
            Action::NextPane => self.focus(self.focus.next()),
            Action::PreviousPane => self.focus(self.focus.previous()),
            Action::ShowCascade => self.focus(Pane::List(ListPane::Cascade)),
            Action::ShowMiddleware => self.focus(Pane::List(ListPane::Middleware)),
            Action::ShowProblems => self.focus(Pane::List(ListPane::Problems)),
            Action::Filter => self.start_filter(&analysis.snapshot),
            Action::Regroup => {
                self.tree.regroup(analysis);
                self.follow_tree(analysis);
            }
            Action::FoldAll => self.act_in_tree(action, analysis),
            Action::NextProblem => self.go_to_next_problem(shared)?,
            Action::JumpBack => {
                let place = self.jumps.pop().ok_or("No jump to return from.")?;
                self.go_to(place, analysis);
            }
            Action::Edit => self.start_editing(analysis)?,
            Action::Preview => self.toggle_preview()?,
            Action::Search => self.start_search()?,
            Action::SearchNext => self.go_to_next_match()?,
            Action::Undo => self.change_text(analysis, "Nothing to undo.", Buffer::undo)?,
            Action::Redo => self.change_text(analysis, "Nothing to redo.", Buffer::redo)?,
            Action::Cut => {
                let refusal = "Select text first, with Shift and the arrows.";
                self.change_text(analysis, refusal, |buffer| buffer.edit(TextArea::cut))?;
            }
            Action::Paste => {
                let refusal = "Nothing was cut or copied here; your terminal's paste works too.";
                self.change_text(analysis, refusal, |buffer| buffer.edit(TextArea::paste))?;
            }
            _ if action.is_movement() => return self.move_in(self.focus, action, shared),
            _ => return Ok(app_command(action).map_or(Response::Ignored, Response::then)),
        }
        Ok(Response::Done)
    }

    /// Ends a selection, a search or a zoom, and returns to the tree. There it clears the filter.
    pub(super) fn back(&mut self, analysis: &Analysis) {
        if let Some(buffer) = self.buffers.current_mut() {
            buffer.area.cancel_selection();
        }
        self.clear_search();
        if self.focus == Pane::Tree && !self.is_zoomed && self.tree.filter.is_some() {
            self.tree.filter = None;
            self.filter_changed(analysis);
        }
        self.is_zoomed = false;
        self.focus(Pane::Tree);
    }

    pub(super) fn start_editing(&mut self, analysis: &Analysis) -> Result<(), Refusal> {
        self.editable_file()?;
        self.focus = Pane::Editor;
        self.typing = Typing::File;
        self.preview_top = None;
        self.edit(analysis, |buffer| {
            // After scrolling, start where the user is looking.
            let visible = buffer.view.visible();
            let (cursor_row, _) = buffer.area.cursor();
            let is_cursor_hidden = !visible.is_empty() && !visible.contains(&cursor_row);
            if is_cursor_hidden && !buffer.view.is_following() {
                buffer.move_to(visible.start + visible.len() / 4, 0);
            }
            buffer.view.follow_cursor();
        });
        Ok(())
    }

    fn toggle_preview(&mut self) -> Result<(), Refusal> {
        if !is_markdown(&self.file()?.path) {
            return Err("Only Markdown has a preview.".into());
        }
        self.preview_top = match self.preview_top {
            Some(_) => None,
            None => Some(0),
        };
        self.typing = Typing::Nothing;
        Ok(())
    }

    /// `change` returns whether it changed anything. If not, the user is told `refusal`.
    fn change_text(
        &mut self,
        analysis: &Analysis,
        refusal: &str,
        change: fn(&mut Buffer) -> bool,
    ) -> Result<(), Refusal> {
        match self.edit(analysis, change) {
            Some(true) => Ok(()),
            _ => Err(refusal.into()),
        }
    }

    /// Goes to the first error or warning after the cursor, by path, and round to the start.
    fn go_to_next_problem(&mut self, shared: &Shared) -> Result<(), Refusal> {
        let here = self.cursor_place();
        let own = self.selected.diagnostics().iter();
        let places: Vec<_> = own
            .filter(|diagnostic| diagnostic.severity > Severity::Info)
            .chain(self.problems_elsewhere(shared))
            .map(|diagnostic| Place::new(&diagnostic.path, diagnostic.at))
            .collect();
        let later = places.iter().filter(|&place| Some(place) > here.as_ref());
        let next = later.min().or(places.iter().min()).ok_or("No problems.")?;
        self.jump(next.clone(), &shared.analysis);
        Ok(())
    }

    pub(super) fn act_in_tree(&mut self, action: Action, analysis: &Analysis) {
        self.tree.act(action, &analysis.snapshot);
        self.follow_tree(analysis);
    }

    pub(super) fn move_in(
        &mut self,
        pane: Pane,
        action: Action,
        shared: &Shared,
    ) -> Result<Response, Refusal> {
        let analysis = &shared.analysis;
        let opens = action == Action::Open;
        match pane {
            Pane::Tree if opens && self.tree.is_on_bundled_file() => self.focus(Pane::Editor),
            Pane::Tree => self.act_in_tree(action, analysis),
            Pane::Editor if opens => self.start_editing(analysis)?,
            Pane::Editor => self.scroll_file(action),
            Pane::List(list) => return Ok(self.move_in_list(list, action, shared)),
            // The app moves in the transcript, since it is a job's and not this screen's.
            Pane::Transcript => {}
        }
        Ok(Response::Done)
    }

    fn scroll_file(&mut self, action: Action) {
        let shows_preview = self.shows_preview();
        let Some(buffer) = self.buffers.current_mut() else {
            return;
        };
        let page = buffer.view.page();
        if shows_preview && let Some(top) = &mut self.preview_top {
            *top = scrolled(*top, action, page).unwrap_or(*top);
            return;
        }
        buffer.scroll(match action {
            Action::Up => Scroll::Rows(-1),
            Action::Down => Scroll::Rows(1),
            Action::PageUp => Scroll::Rows(-page.cast_signed()),
            Action::PageDown => Scroll::Rows(page.cast_signed()),
            Action::First => Scroll::Top,
            Action::Last => Scroll::Bottom,
            _ => Scroll::Rows(0),
        });
    }

    /// What calls for attention comes first, and then what the focused pane can do.
    pub(super) fn action_hints(&self, shared: &Shared) -> Vec<ActionHint> {
        let file = self.buffers.current();
        let mut hints = Vec::new();
        if file.is_some_and(|file| matches!(file.outside, Some(ExternalChange::Changed(_)))) {
            hints.push(Action::Diff.hint("compare"));
        }
        if self.is_editing() || file.is_some_and(Buffer::needs_saving) {
            hints.push(Action::Save.hint("save"));
        }
        if !self.is_editing() {
            hints.extend(shared.jobs.stop_hint());
        }
        if self.focus == Pane::Transcript {
            hints.extend(shared.jobs.foreground().result_hints());
        }
        let diagnostics = self.selected.diagnostics();
        if diagnostics.iter().any(|problem| problem.fix.is_some()) {
            hints.push(Action::Fix.hint("fix"));
        }
        hints.extend(self.pane_hints(shared));
        if self.focus == Pane::Editor && !self.is_editing() && !self.jumps.is_empty() {
            hints.push(Action::JumpBack.hint("return"));
        }
        hints
    }

    fn pane_hints(&self, shared: &Shared) -> Vec<ActionHint> {
        if self.is_editing() {
            return vec![
                Action::Complete.hint("complete"),
                Action::Undo.hint("undo"),
                Action::Search.hint("search"),
                Action::Back.hint("done"),
                Action::Palette.hint("commands"),
                Action::Help.hint("help"),
            ];
        }
        if self.is_empty(shared.snapshot()) {
            return vec![
                Action::Init.hint("starter project"),
                Action::NewSkill.hint("new skill"),
            ];
        }
        match self.focus {
            Pane::Tree => vec![
                Action::Filter.hint("find"),
                Action::Edit.hint("edit"),
                Action::Run.hint("run"),
                Action::Test.hint("test"),
                Action::Open.hint("files"),
                Action::NextPane.hint("next pane"),
            ],
            Pane::Editor => vec![
                Action::Edit.hint("edit"),
                Action::Preview.hint("preview"),
                Action::Search.hint("search"),
                Action::NextPane.hint("next pane"),
            ],
            Pane::List(_) => vec![
                Action::Open.hint("go there"),
                Action::Zoom.hint("zoom"),
                Action::NextPane.hint("next pane"),
                Action::Back.hint("back"),
            ],
            Pane::Transcript => JobState::transcript_hints(),
        }
    }
}
