//! Following the agents' logs, opening a moment, and making a test of one.

use std::sync::Arc;

use super::UsageScreen;
use crate::analysis::cases::CaseFields;
use crate::analysis::cases::queries::Query;
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::sync::blocking;
use crate::eval::usage::Key;
use crate::ops::usage::{Follower, Logs, Report};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::Picker;
use crate::tui::screens::Place;

/// What can follow a new test, by label.
const IMPROVEMENTS: [(&str, &str, Action); 5] = [
    (
        "test the triggers",
        "Measure whether it is chosen for its queries",
        Action::Triggers,
    ),
    (
        "tune the description",
        "Improve it against those queries",
        Action::TuneDescription,
    ),
    (
        "run the cases",
        "Run the new and stale ones with the model",
        Action::Record,
    ),
    ("revise", "Have an agent mend what fails", Action::Revise),
    (
        "factory",
        "Improve it in measured experiments",
        Action::Build,
    ),
];

impl App {
    fn usage(&mut self) -> &mut UsageScreen {
        self.screens.get_mut()
    }

    fn logs(&self) -> Logs {
        Logs::new(&self.home, &self.config)
    }

    /// Starts to follow the logs, if the user has allowed that.
    pub fn follow_logs(&mut self) {
        let logs = self.logs();
        if !logs.is_allowed() {
            return self.stop_following(&logs);
        }
        if self.usage().follower.is_none() {
            let outbox = self.outbox.clone();
            let follower = Follower::start(logs, self.snapshot(), move |report| {
                outbox.call(|app| app.usage_changed(report));
            });
            self.usage().follower = Some(follower);
        }
        self.select_used_skill();
    }

    fn stop_following(&mut self, logs: &Logs) {
        *self.usage() = UsageScreen {
            terms: logs.terms(),
            ..UsageScreen::default()
        };
        if self.shared.status.usage.take().is_some() {
            self.shared.note_change();
        }
    }

    fn usage_changed(&mut self, report: Result<Report>) {
        // The counts may have been forgotten meanwhile, here or on the command line.
        let logs = self.logs();
        if !logs.is_allowed() {
            return self.stop_following(&logs);
        }
        let old = self.shared.status.usage.take();
        match report {
            Ok(report) => {
                if let Some(old) = &old {
                    self.usage().keep_cursor(old, &report);
                }
                self.shared.status.usage = Some(Arc::new(report));
            }
            Err(failure) => self.usage().failure = Some(failure.to_string()),
        }
        self.shared.note_change();
        if old.is_none() {
            self.select_used_skill();
        }
    }

    fn select_used_skill(&mut self) {
        if self.screens.current_action() == Action::UsageScreen {
            let response = self
                .screens
                .get::<UsageScreen>()
                .select_in_tree(&self.shared);
            self.carry_out(response);
        }
    }

    pub(super) fn allow_logs(&mut self) {
        if self.attempt(self.logs().allow()).is_some() {
            self.follow_logs();
        }
    }

    pub fn ask_forget_usage(&mut self) {
        let text = "This removes the counts of all projects, also those whose logs are gone. No log is read \
                    until you allow it again.";
        let pager = self
            .text_pager("Forget usage?", text)
            .choice('y', "forget", |app| {
                let logs = app.logs();
                if app.attempt(logs.forget()).is_some() {
                    app.stop_following(&logs);
                    app.say("The counts are gone.");
                }
            });
        self.push(pager);
    }

    pub(super) fn open_moment(&mut self, skill: String, turn: Key) {
        let logs = self.logs();
        self.try_in_background(blocking(move || logs.moment(turn)), move |app, moment| {
            app.show_events(&format!("{skill}, from a log"), moment.events);
        });
    }

    pub(super) fn moment_to_query(&mut self, skill: Arc<Skill>, turn: Key, should_trigger: bool) {
        self.with_draft(skill, turn, move |app, skill, draft| {
            app.edit_query(skill, Query::new(draft.prompt, should_trigger));
        });
    }

    pub(super) fn moment_to_case(&mut self, skill: Arc<Skill>, turn: Key) {
        self.with_draft(skill, turn, App::ask_drafted_case);
    }

    fn with_draft(
        &mut self,
        skill: Arc<Skill>,
        turn: Key,
        then: impl FnOnce(&mut App, Arc<Skill>, CaseFields) + Send + 'static,
    ) {
        let logs = self.logs();
        let name = skill.name.clone();
        let work = blocking(move || logs.draft_case(turn, &name));
        self.try_in_background(work, |app, draft| then(app, skill, draft));
    }

    pub(super) fn edit_description(&mut self, skill: &Skill) {
        self.jump_to(Place::new(&skill.path, skill.place_of("description")));
        self.act(Action::Edit);
    }

    pub(super) fn offer_improvements(&mut self, skill: &Skill) {
        let mut picker = Picker::new(format!("Improve {}", skill.name));
        for (label, about, action) in IMPROVEMENTS {
            picker.add(label, about, move |app| app.act_on_any_screen(action));
        }
        self.push(picker);
    }
}
