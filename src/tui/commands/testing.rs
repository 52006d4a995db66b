//! Testing skills, measuring them, and writing cases and reports.

use std::sync::Arc;

use super::{Start, already_approved};
use crate::analysis::cases;
use crate::analysis::skill::{Scope, Skill};
use crate::base::doc::{Doc, Tone};
use crate::eval::compare::Against;
use crate::eval::estimate::Estimate;
use crate::eval::report::{self, Totals, Verbosity};
use crate::eval::runs::USUAL_RUNS;
use crate::eval::spending::Approval;
use crate::model::harness::Harness;
use crate::ops::test::{self, ModelUse};
use crate::ops::{baseline, compare, reports, triggers};
use crate::runtime::Job;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::{Picker, Prompt};

const COMPARISON_TITLE: &str = "With and without";
const TRIGGERS_TITLE: &str = "Trigger eval";

impl App {
    /// The overview stands for the whole project.
    pub(super) fn replay_selection(&mut self) {
        if self.is_on_overview() {
            self.test_project(ModelUse::Never);
        } else {
            self.test_selected_skill(ModelUse::Never, Start::Resume);
        }
    }

    pub(super) fn test_selected_skill(&mut self, model_use: ModelUse, start: Start) {
        self.with_saved_skill(move |app, skill| app.test_skills(vec![skill], model_use, start));
    }

    pub fn test_project(&mut self, model_use: ModelUse) {
        self.once_all_is_saved(Box::new(move |app| {
            let all = app.snapshot().skills();
            let own = all.filter(|skill| skill.scope == Scope::Project).cloned();
            app.test_skills(own.collect(), model_use, Start::Resume);
        }));
    }

    fn test_skills(&mut self, skills: Vec<Arc<Skill>>, model_use: ModelUse, start: Start) {
        let request = test::Request {
            skills,
            model_use,
            fresh: start.is_fresh(),
            ..test::Request::default()
        };
        if model_use == ModelUse::Never {
            self.start_tests(request);
        } else {
            self.with_model(|app| app.start_tests(request));
        }
    }

    fn start_tests(&mut self, request: test::Request) {
        let snapshot = self.snapshot().clone();
        let outbox = self.outbox.clone();
        let is_free = request.model_use == ModelUse::Never;
        let work = |job| async move {
            let approved = test::approve(&job, &snapshot, request, &Approval::of(&job)).await?;
            // The transcript has the estimate too, but the Tests screen does not show that.
            let estimate = approved.estimate;
            if estimate.conversations > 0 {
                outbox.call(move |app| app.say(format!("Recording: {estimate}")));
            }
            approved.run().await
        };
        if is_free {
            self.start_free_job("replay", work, App::tests_ended);
        } else {
            self.start_job("tests", work, App::tests_ended);
        }
    }

    fn tests_ended(&mut self, outcome: test::Outcome) {
        self.say(self.test_summary(&outcome));
        self.take_in_tests(outcome);
        let shown = self.shared.jobs.foreground();
        if self.is_in_transcript_pane() && !shown.is_running() && shown.chat.is_none() {
            self.focus_tests_pane();
        }
    }

    /// The totals, and what to do about stale cases.
    fn test_summary(&self, outcome: &test::Outcome) -> String {
        let totals = Totals::of(&outcome.tested);
        match outcome.stale_count() {
            0 => totals.to_string(),
            stale => {
                let record = self.look.key(Action::Record);
                format!("{totals}; {record} records {stale} with a model")
            }
        }
    }

    pub(super) fn ask_harness(&mut self, skill: Arc<Skill>) {
        let harnesses = Harness::installed(&self.config);
        if harnesses.is_empty() {
            return self.warn("No harness is on PATH: install claude, codex, opencode or gemini.");
        }
        let mut picker = Picker::new(format!("Test {} in", skill.name));
        for harness in harnesses {
            let skill = skill.clone();
            let about = "It uses its own login, outside the sandbox";
            picker.add(harness.name.clone(), about, |app| {
                app.test_in(harness, skill)
            });
        }
        self.push(picker);
    }

    /// Its results are kept apart from the skill's own, which come from recordings.
    fn test_in(&mut self, harness: Harness, skill: Arc<Skill>) {
        let snapshot = self.snapshot().clone();
        let title = format!("{} in {}", skill.name, harness.name);
        let request = test::Request {
            skills: vec![skill],
            model_use: ModelUse::Always,
            harness: Some(harness),
            ..test::Request::default()
        };
        let work = |job: Job| async move {
            if let Some(harness) = &request.harness {
                job.spend_limit.require_price(&harness.model_name())?;
            }
            let approved = test::approve(&job, &snapshot, request, &Approval::of(&job)).await?;
            approved.run().await
        };
        self.start_job("tests", work, |app, outcome| {
            app.show_result(title, report::summary(&outcome.tested, Verbosity::Full));
        });
    }

    /// Shows what the work may cost, and does it on a key.
    fn confirm_estimate(
        &mut self,
        title: &str,
        estimate: Estimate,
        outlook: &str,
        work: impl FnOnce(&mut App, Start) + Clone + 'static,
    ) {
        let mut doc = Doc::default();
        doc.text(Tone::Plain, format!("This may take {estimate}."));
        if !outlook.is_empty() {
            doc.row(Vec::new()).text(Tone::Plain, format!("{outlook}."));
        }
        let resume = work.clone();
        let pager = self
            .doc_pager(title, &doc)
            .choice('y', "go on", |app| resume(app, Start::Resume))
            .choice('s', "start over", |app| work(app, Start::Fresh));
        self.push(pager);
    }

    pub(super) fn ask_comparison(&mut self, skill: Arc<Skill>) {
        if cases::of(self.snapshot(), &skill).is_empty() {
            let name = &skill.name;
            return self.say(format!(
                "{name} has no cases to compare on; {} adds one.",
                self.look.key(Action::NewCase)
            ));
        }
        self.with_model(|app| {
            app.push(Prompt::text(
                format!("Compare {} with", skill.name),
                "`none` for no skill at all, or a git revision such as HEAD.",
                Against::NoSkill.as_str(),
                |app, against| {
                    let request = compare::Request::new(vec![skill], Against::parse(&against));
                    app.confirm_comparison(request);
                },
            ));
        });
    }

    fn confirm_comparison(&mut self, mut request: compare::Request) {
        let snapshot = self.snapshot().clone();
        let estimate = compare::estimate(&self.side_job(), &snapshot, &request);
        let Some(estimate) = self.attempt(estimate) else {
            return;
        };
        let outlook = compare::outlooks(&snapshot, &request)
            .unwrap_or_default()
            .concat();
        self.confirm_estimate(COMPARISON_TITLE, estimate, &outlook, move |app, start| {
            request.fresh = start.is_fresh();
            let title = format!("{COMPARISON_TITLE}: {}", request.skills[0].name);
            let work = |job| async move {
                compare::run(&job, &snapshot, &request, &already_approved()).await
            };
            app.start_job("comparison", work, |app, outcome| {
                app.show_result(title, outcome.doc());
            });
        });
    }

    /// With no queries yet, it drafts them.
    pub(super) fn test_triggers(&mut self, skill: Arc<Skill>) {
        self.with_model(|app| {
            if triggers::has_queries(app.snapshot(), &skill) {
                app.confirm_triggers(triggers::Request {
                    model_use: ModelUse::WhereStale,
                    ..triggers::Request::new(vec![skill])
                });
            } else {
                app.draft_trigger_queries(skill);
            }
        });
    }

    fn draft_trigger_queries(&mut self, skill: Arc<Skill>) {
        let snapshot = self.snapshot().clone();
        let work = |job| async move { triggers::draft(&job, &snapshot, &skill).await };
        self.start_job("drafting queries", work, App::review);
    }

    fn confirm_triggers(&mut self, mut request: triggers::Request) {
        let snapshot = self.snapshot().clone();
        let estimate = triggers::estimate(&self.side_job(), &snapshot, &request);
        let Some(estimate) = self.attempt(estimate) else {
            return;
        };
        self.confirm_estimate(TRIGGERS_TITLE, estimate, "", move |app, start| {
            if start.is_fresh() {
                request.fresh = true;
                request.model_use = ModelUse::Always;
            }
            let title = format!("{TRIGGERS_TITLE}: {}", request.skills[0].name);
            let skill = request.skills[0].path.to_path_buf();
            let work = |job| async move {
                triggers::run(&job, &snapshot, &request, &already_approved()).await
            };
            app.start_job("trigger eval", work, |app, outcome| {
                app.survey.tested([skill].into_iter());
                app.show_result(title, outcome.doc());
            });
        });
    }

    pub(super) fn take_baseline(&mut self, skill: Arc<Skill>) {
        let snapshot = self.snapshot().clone();
        let request = baseline::Request {
            skill,
            runs: USUAL_RUNS,
        };
        self.start_job(
            "baseline",
            |job| async move { baseline::run(&job, &snapshot, &request).await },
            |app, outcome| app.review(outcome.proposal),
        );
    }

    pub(super) fn save_run_as_case(&mut self) {
        let Some(conversation) = self.shown_conversation() else {
            return;
        };
        if let Some(proposal) = self.attempt(conversation.to_case(self.snapshot())) {
            self.apply(&proposal);
        }
    }

    pub(super) fn write_test_report(&mut self) {
        let skills = self.shared.test_results.skills();
        let tested: Vec<_> = skills.map(|results| results.tested.clone()).collect();
        if let Some(file) = self.attempt(reports::save_html(self.snapshot().root(), &tested)) {
            self.say(format!("Wrote {}", file.display()));
        }
    }
}
