//! Which of the Author screen's actions to name in the bottom line.

use super::{Author, ListPane, Pane};
use crate::tui::actions::{Action, ActionHint};
use crate::tui::commands::fix_label;
use crate::tui::editor::buffer::{Buffer, ExternalChange};
use crate::tui::jobs::JobState;
use crate::tui::shared::Shared;

impl Author {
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
            hints.extend(shared.jobs.foreground().conversation_hints());
        }
        let fix = fix_label(self.findings(shared));
        hints.extend(fix.map(|label| Action::Fix.hint(label)));
        let has_jumped = self.focus == Pane::Editor && !self.jumps.is_empty();
        if has_jumped && !self.is_editing() && !self.shows_overview() {
            hints.push(Action::JumpBack.hint("return"));
        }
        hints.extend(self.pane_hints(shared));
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
                Action::Init.hint("example project"),
                Action::NewSkill.hint("new skill"),
            ];
        }
        match self.focus {
            Pane::Editor if self.shows_overview() => self.overview_hints(shared),
            Pane::Tree if self.shows_overview() => vec![
                Action::Filter.hint("find"),
                Action::Open.hint("open"),
                Action::Test.hint("test all"),
                Action::SearchScreen.hint("search"),
                Action::NewSkill.hint("new skill"),
                Action::ProblemsScreen.hint("all problems"),
                Action::ChangesScreen.hint("changes"),
            ],
            Pane::List(ListPane::Problems) => vec![
                Action::Open.hint("go there"),
                Action::Ignore.hint("ignore"),
                Action::ProblemsScreen.hint("all problems"),
                Action::Back.hint("back"),
            ],
            Pane::Tree => vec![
                Action::Filter.hint("find"),
                Action::Edit.hint("edit"),
                Action::Run.hint("run"),
                Action::Test.hint("test"),
                Action::Open.hint("files"),
                Action::FileMenu.hint("rename…"),
                Action::SearchScreen.hint("search"),
                Action::Overview.hint("overview"),
                Action::NextPane.hint("next pane"),
            ],
            Pane::Editor => vec![
                Action::Edit.hint("edit"),
                Action::Preview.hint("preview"),
                Action::Search.hint("search"),
                Action::NextProblem.hint("next problem"),
                Action::NextChange.hint("next change"),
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
