//! What each action does on the Author screen.

use tui_textarea::TextArea;

use super::editor_pane::is_markdown;
use super::file_commands::Relocate;
use super::sizes::Sizes;
use super::{Author, ListPane, Origin, Pane, Place, Refusal, Typing};
use crate::base::diagnostic::Severity;
use crate::ops::live::Analysis;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::editor::Scroll;
use crate::tui::editor::buffer::Buffer;
use crate::tui::layers::scrolled;
use crate::tui::screens::Response;
use crate::tui::shared::Shared;

/// The actions that need more than the screen's own state, such as a pop-up.
fn app_command(action: Action) -> Option<fn(&mut App)> {
    Some(match action {
        Action::NewSkill => App::ask_new_skill,
        Action::Init => App::create_example_project,
        Action::Portability => App::show_portability,
        Action::Catalogue => App::show_catalogue,
        Action::Complete => App::complete,
        Action::Definition => App::go_to_definition,
        Action::Save => App::save_file,
        Action::Diff => App::show_unsaved_diff,
        Action::Unsaved => App::list_unsaved_files,
        Action::ExternalEditor => App::edit_externally,
        Action::Fix => App::fix_file,
        Action::FileMenu => App::show_file_menu,
        Action::OpenFile => App::ask_open_file,
        Action::NewFile => App::new_file_beside_selected,
        Action::Rename => |app| app.relocate_selected(Relocate::Rename),
        Action::Move => |app| app.relocate_selected(Relocate::Move),
        Action::Duplicate => |app| app.relocate_selected(Relocate::Duplicate),
        Action::Remove => App::remove_selected,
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
        let is_for_overview =
            matches!(action, Action::Fix | Action::Ignore) && self.is_on_overview();
        match action {
            _ if is_for_overview => return Ok(self.act_in_overview(action, shared)),
            Action::Back => self.back(analysis),
            Action::Zoom => self.is_zoomed = !self.is_zoomed,
            Action::NextPane => self.focus_next(Pane::ALL.into_iter()),
            Action::PreviousPane => self.focus_next(Pane::ALL.into_iter().rev()),
            Action::Grow => self.resize(1),
            Action::Shrink => self.resize(-1),
            Action::HidePane => self.toggle_hidden()?,
            Action::MoveTranscript => self.move_transcript(),
            Action::ResetLayout => self.sizes = Sizes::default(),
            Action::Overview => self.show_overview(analysis),
            Action::ShowCascade | Action::ShowMiddleware if self.shows_overview() => {
                return Err("Select a skill first.".into());
            }
            Action::ShowProblems
                if self.shows_overview() || self.focus == Pane::List(ListPane::Problems) =>
            {
                return Ok(Response::then(|app| {
                    app.open_screen(Action::ProblemsScreen)
                }));
            }
            Action::ShowCascade => self.focus(Pane::List(ListPane::Cascade)),
            Action::ShowMiddleware => self.focus(Pane::List(ListPane::Middleware)),
            Action::ShowProblems => self.focus(Pane::List(ListPane::Problems)),
            Action::Filter => self.start_filter(&analysis.snapshot),
            Action::Regroup => {
                self.tree.regroup(&analysis.snapshot);
                self.follow_tree(analysis);
            }
            Action::FoldAll => self.act_in_tree(action, analysis),
            Action::NextProblem => self.go_to_next_problem(shared)?,
            Action::JumpBack => return self.jump_back(analysis),
            Action::Ignore => {
                let findings = self.findings_at_cursor(shared);
                return Ok(Response::then(move |app| app.ask_ignore(&findings)));
            }
            Action::OnlyChanged => self.toggle_only_changed(shared)?,
            Action::NextChange => self.go_to_next_change(shared)?,
            Action::RevertHunk => return self.revert_hunk(shared),
            Action::Replace => return self.start_replacing(),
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

    fn jump_back(&mut self, analysis: &Analysis) -> Result<Response, Refusal> {
        match self.jumps.pop().ok_or("No jump to return from.")? {
            Origin::Place(place) => self.go_to(place, analysis),
            Origin::Overview => self.show_overview(analysis),
            Origin::Screen(screen) => {
                return Ok(Response::then(move |app| app.open_screen(screen)));
            }
        }
        Ok(Response::Done)
    }

    /// Ends a selection, a search or a zoom, and returns to the tree. There it clears the filter.
    pub(super) fn back(&mut self, analysis: &Analysis) {
        if let Some(buffer) = self.buffers.current_mut() {
            buffer.area.cancel_selection();
        }
        self.clear_search();
        if self.focus == Pane::Tree && !self.is_zoomed {
            if self.tree.filter.take().is_some() {
                self.filter_changed(analysis);
            } else if self.tree.lists_only_changed() {
                self.tree.list_only(None, &analysis.snapshot);
                self.follow_tree(analysis);
            }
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
            Pane::Tree if (opens || action == Action::Right) && self.tree.is_on_overview() => {
                self.focus(Pane::Editor);
            }
            Pane::Tree => self.act_in_tree(action, analysis),
            Pane::Editor if self.shows_overview() => {
                return Ok(self.act_in_overview(action, shared));
            }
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
}
