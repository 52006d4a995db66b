//! Live tests: while they are on, a save runs the edited skill's stale cases with the model.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio_util::sync::DropGuard;

use super::actions::Action;
use super::app::App;
use super::layers::Prompt;
use crate::base::event::Event;
use crate::base::failure::Result;
use crate::eval::report::Totals;
use crate::model::catalog;
use crate::ops::job::JobSettings;
use crate::ops::live_tests::{self, LiveBudget, LiveOutcome, Request};

/// It exists only while live tests are on, so they are off at every start.
pub struct LiveTests {
    budget: LiveBudget,
    /// The skills that were edited, and that no finished run has covered.
    waiting: BTreeSet<Arc<Path>>,
    /// Dropping it stops the run under way.
    run: Option<DropGuard>,
}

impl LiveTests {
    /// For the top line.
    pub fn status(&self) -> String {
        let mark = if self.run.is_some() { "▶ " } else { "" };
        format!("{mark}live {}", self.budget.label())
    }
}

impl App {
    pub fn toggle_live_tests(&mut self) {
        match self.shared.live_tests.take() {
            Some(live) => self.say(format!(
                "Live tests are off. They spent {}.",
                live.budget.spent()
            )),
            None => self.with_model(App::ask_live_limit),
        }
    }

    fn ask_live_limit(&mut self) {
        let model = self.model.clone().unwrap_or_default();
        let config = self.config.clone();
        let usual = match catalog::price(&model, &config) {
            Some(_) => "$1",
            None => "200k",
        };
        let mut about = format!(
            "Each save will run that skill's stale cases with {model}, until this many tokens or \
             dollars are spent."
        );
        if self.shared.test_results.is_untrusted {
            about += " This also trusts the folder to run its cases.";
        }
        self.push(Prompt::new("Live tests", about, usual, move |typed| {
            let budget = LiveBudget::parse(typed, &model, &config).map_err(|it| it.message)?;
            Ok(Box::new(|app| app.start_live_tests(budget)))
        }));
    }

    fn start_live_tests(&mut self, budget: LiveBudget) {
        if self.shared.test_results.is_untrusted {
            self.toggle_trust();
        }
        self.shared.live_tests = Some(LiveTests {
            budget,
            waiting: BTreeSet::new(),
            run: None,
        });
        let key = self.look.key(Action::LiveTests);
        self.say(format!(
            "Live tests are on, from the next save. {key} switches them off."
        ));
    }

    /// Starts a run in place of any that is under way, if these files are an edit of a skill.
    pub fn test_live(&mut self, changed: &[PathBuf]) {
        let snapshot = self.snapshot().clone();
        let (Some(live), Some(model)) = (&mut self.shared.live_tests, &self.model) else {
            return;
        };
        let edited = live_tests::edited_skills(&snapshot, changed);
        if edited.is_empty() {
            return;
        }
        live.waiting
            .extend(edited.iter().map(|skill| skill.path.clone()));
        let waiting = live.waiting.iter().filter_map(|path| snapshot.at(path));
        let skills: Vec<_> = waiting.cloned().collect();
        let request = Request {
            last_verdicts: self.shared.test_results.last_verdicts(&skills),
            skills,
            model: model.clone(),
            budget: live.budget.clone(),
        };
        let outbox = self.outbox.clone();
        let config = Arc::new(self.config.clone());
        let job = JobSettings::default().start(&self.home, config, move |event| {
            if let Event::Usage { usage, .. } = event {
                outbox.call(move |app| app.shared.jobs.add_spent(usage));
            }
        });
        let cancel = job.cancel.clone();
        live.run = Some(cancel.clone().drop_guard());
        self.in_background(
            live_tests::run(job, snapshot, request),
            move |app, outcome| {
                if !cancel.is_cancelled() {
                    app.live_run_ended(outcome);
                }
            },
        );
    }

    fn live_run_ended(&mut self, outcome: Result<LiveOutcome>) {
        let Some(live) = &mut self.shared.live_tests else {
            return;
        };
        live.run = None;
        live.waiting.clear();
        let budget = live.budget.clone();
        let Some(outcome) = self.attempt(outcome) else {
            return;
        };
        let mut summary = summary(&outcome);
        if budget.is_spent() {
            self.shared.live_tests = None;
            summary += &format!(
                " Live tests are off: their limit is reached, after {}.",
                budget.spent()
            );
        }
        self.say(summary);
        self.take_in_tests(outcome.tests);
    }
}

fn summary(outcome: &LiveOutcome) -> String {
    let mut summary = String::from("Live: ");
    for (ids, flip) in [
        (&outcome.broken, "✗ now failing"),
        (&outcome.mended, "✓ now passing"),
    ] {
        if !ids.is_empty() {
            summary += &format!("{flip}: {}. ", ids.join(", "));
        }
    }
    summary + &format!("{}.", Totals::of(&outcome.tests.tested))
}
