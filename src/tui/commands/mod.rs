//! What each action does, and the commands that work on any screen.
//!
//! An action is offered to the transcript if that has the focus, then to the current screen, and
//! last to the table here. A command only gathers a request from the user, hands it to an operation
//! in `ops`, and shows the outcome.

mod branching;
mod cases;
mod conversation;
mod dispatch;
mod generate;
mod help;
mod installed;
mod made_files;
mod mending;
mod reviewing;
mod run;
mod settings;
mod sharing;
mod testing;
mod vault;

use std::fmt::Display;

pub use mending::{Offer, fix_label};
pub use run::{RunFolder, RunForms};

use super::actions::Action;
use super::app::{App, Effect};
use super::layers::Pager;
use crate::eval::spending::Approval;
use crate::ops::generate::Transform;
use crate::ops::test::ModelUse;

/// What work does with the journal of an interrupted run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Resume,
    Fresh,
}

impl Start {
    pub fn is_fresh(self) -> bool {
        self == Self::Fresh
    }
}

/// For an operation whose estimate the user has accepted already, so that it does not ask again.
pub fn already_approved() -> Approval {
    Approval::by(None)
}

impl App {
    pub fn act(&mut self, action: Action) {
        if action == Action::Interrupt && !self.is_editing() && self.interrupt_job() {
            return;
        }
        if self.transcript_has_focus() && self.act_in_transcript(action) {
            return;
        }
        if let Some(borrowed) = action.borrowed_keys()
            && borrowed.screen != self.screens.current_action()
        {
            self.open_screen(borrowed.screen);
        }
        let meaning = action.meaning_on(self.screens.current_action());
        let response = self.screens.current_mut().act(meaning, &self.shared);
        if !self.carry_out(response) {
            self.act_on_any_screen(action);
        }
    }

    /// Does an action that the current screen has no use for.
    pub fn act_on_any_screen(&mut self, action: Action) {
        if action.opens_screen() {
            self.open_screen(action);
        } else if action == Action::Back {
            self.open_screen(Action::AuthorScreen);
        } else if action.acts_on_open_file_at_once() && !self.is_on_author_screen() {
            let author = self.look.key(Action::AuthorScreen);
            self.say(format!("That is for the open file; {author} shows it."));
        } else if action.belongs_to_author() && !self.is_on_author_screen() {
            self.open_screen(Action::AuthorScreen);
            self.act(action);
        } else {
            self.run_command(action);
        }
    }

    fn run_command(&mut self, action: Action) {
        match action {
            Action::Palette => self.show_palette(),
            Action::Help => self.show_help(),
            Action::Quit | Action::Interrupt => {
                self.unless_work_is_lost(|app| app.keep_plan_then(App::settle_edits_and_quit));
            }
            Action::Suspend => self.effect = Some(Effect::Suspend),
            Action::ChooseTheme => self.choose_theme(),
            Action::ForgetUsage => self.ask_forget_usage(),
            Action::Results => self.list_results(),
            Action::ChooseRevision => self.ask_revision(),
            Action::Rescan => {
                self.live.rescan();
                self.effect = Some(Effect::Redraw);
            }

            Action::Test => self.replay_selection(),
            Action::Record => self.test_selected_skill(ModelUse::WhereStale, Start::Resume),
            Action::RecordAfresh => self.test_selected_skill(ModelUse::WhereStale, Start::Fresh),
            Action::Trust => self.toggle_trust(),
            Action::TestInHarness => self.with_saved_skill(App::ask_harness),
            Action::Compare => self.with_saved_skill(App::ask_comparison),
            Action::Triggers => self.with_saved_skill(App::test_triggers),
            Action::WouldTrigger => self.with_saved_skill(App::ask_would_trigger),
            Action::LiveTests => self.toggle_live_tests(),
            Action::NewCase => self.with_saved_skill(App::ask_new_case),
            Action::NewQuery => self.with_saved_skill(App::ask_new_query),
            Action::DraftCases => self.with_saved_skill(App::draft_cases),
            Action::Baseline => self.with_saved_skill(App::take_baseline),
            Action::SaveCase => self.save_run_as_case(),
            Action::Report => self.write_test_report(),

            Action::Compile => self.ask_transform(Transform::Compile),
            Action::Decompile => self.ask_transform(Transform::Decompile),
            Action::Revise => self.ask_transform(Transform::Revise),
            Action::Architect => self.ask_architect(Start::Resume),
            Action::ArchitectAfresh => self.ask_architect(Start::Fresh),
            Action::BuildLive => self.build_plan_live(),
            Action::Compose => self.ask_compose(),
            Action::Workflow => self.choose_workflow(),
            Action::RestartPlan => self.restart_plan(),
            Action::Build => self.ask_build(),
            Action::TuneDescription => self.with_saved_skill(App::tune_description),
            Action::Autoresearch => self.with_saved_skill(App::autoresearch),
            Action::Evaluate => self.with_saved_skill(App::evaluate),
            Action::Handoff => self.show_handoff(),
            Action::Premortem => self.with_saved_skill(App::premortem),
            Action::Introspect => self.ask_look_up(),
            Action::Index => self.build_index(),

            Action::Refresh => self.offer_refresh(),
            Action::Audit => self.with_saved_skill(App::audit_skill),
            Action::AuditReview => self.with_saved_skill(App::review_skill),
            Action::Probe => self.ask_probe(),
            Action::Export => self.with_saved_skill(App::ask_export),
            Action::Install => self.with_saved_skill(App::install_own_skill),
            Action::Dispatch => self.ask_dispatch(),
            Action::Vault => self.show_vault(),
            Action::VaultAdd => self.ask_vault_add(),
            Action::VaultRemove => self.ask_vault_remove(),
            Action::Update => self.update_skills(Vec::new()),
            Action::Manifests => self.write_manifests(),
            Action::Installed => self.show_installed(),

            Action::Approve | Action::Drop => {
                self.say("Nothing is under review here; `: review` opens a change that waits.")
            }
            Action::Review => self.review_pending(),
            Action::UndoChange => self.undo_change(),

            Action::Run => self.run_again(),
            Action::RunWith => self.run_anew(),
            Action::Reply => self.start_composing(),
            Action::Branch => self.choose_turn_to_branch_at(),
            Action::SideBySide => self.choose_what_to_compare(),
            Action::OtherSide => self.go_to_other_side(),
            Action::MadeFiles => self.list_made_files(),
            Action::RunFolder => self.toggle_run_folder(),
            Action::Jobs => self.list_jobs(),
            Action::ShowPrompt => self.with_saved_skill(App::show_prompt),
            Action::OpenRun => self.choose_saved_run(),
            Action::ShowTranscript => self.go_to_transcript(),
            Action::ChooseModel => self.choose_model(|_| {}),
            Action::Doctor => self.show_doctor(),
            Action::Permissions => self.ask_permissions(),
            Action::ToggleElicit => self.toggle_questions(),

            _ if action.borrowed_keys().is_some() => self.say("That does not apply right now."),
            // The rest are movements, and the Author screen's own.
            _ => {}
        }
    }

    /// A pop-up with what some work may cost, for the caller to add choices to.
    pub fn estimate_pager(&self, title: &str, estimate: impl Display) -> Pager {
        self.text_pager(title, format!("This may take {estimate}."))
    }
}
