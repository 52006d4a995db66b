//! Carrying out an approved plan: writing a blueprint's files, or running the steps.

use super::planning::architect;
use super::{BUILDING, RUNNING, is_busy};
use crate::analysis::skill::Form;
use crate::base::disk::slashed;
use crate::base::stage::Change;
use crate::base::sync::blocking;
use crate::ops::architect::{Architect, Built};
use crate::ops::compose::RunOptions;
use crate::ops::generate::Options;
use crate::runtime::Job;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::commands::{Start, already_approved};
use crate::workflows::compose::run::RunReport;
use crate::workflows::plan_file::{PlanDocument, PlanKind};

impl App {
    pub fn restart_plan(&mut self) {
        self.open_screen(Action::PlansScreen);
        let Some(plan) = self.plans().plan().cloned() else {
            let open = self.look.key(Action::OpenPlan);
            return self.say(format!("No plan is open; {open} opens one."));
        };
        self.approve_plan(plan, Start::Fresh);
    }

    /// Writes the open plan's skills, and lets their cases call the model.
    pub fn build_plan_live(&mut self) {
        self.open_screen(Action::PlansScreen);
        let plan = self.plans().plan().cloned();
        let Some(plan) = plan.filter(|plan| plan.kind() == PlanKind::Blueprint) else {
            return self.say("Open a plan from architect first.");
        };
        if self.is_plan_sound() {
            let options = Options {
                live: true,
                ..Options::default()
            };
            self.with_model(|app| app.write_blueprint(plan, Architect::new(options)));
        }
    }

    /// As far as the preview knows yet; a build and a run check again. It tells the user if not.
    fn is_plan_sound(&mut self) -> bool {
        let error = self.plans().previewing.preview.errors.first().cloned();
        if let Some(error) = &error {
            self.warn(format!("Mend this first: {error}"));
        }
        error.is_none()
    }

    pub(super) fn approve_plan(&mut self, plan: PlanDocument, start: Start) {
        if !self.is_plan_sound() {
            return;
        }
        match plan.kind() {
            PlanKind::Blueprint => {
                self.with_model(move |app| app.write_blueprint(plan, architect(start)))
            }
            // A plan that has finished runs again from the start.
            PlanKind::Steps if !self.plans().is_unfinished => {
                self.confirm_steps(plan, Start::Fresh)
            }
            PlanKind::Steps => self.confirm_steps(plan, start),
        }
    }

    fn write_blueprint(&mut self, plan: PlanDocument, architect: Architect) {
        let snapshot = self.snapshot().clone();
        let work = |job| async move { architect.build(&job, &snapshot, &plan).await };
        let name = self.plans().name.clone();
        let then = move |app: &mut App, built: Built| {
            if app.plans().name == name {
                app.plans_mut().unbuilt = built.unbuilt;
                app.refresh_plan_preview();
            }
            app.review(built.proposal);
        };
        if let Some(job) = self.start_job(BUILDING, work, then) {
            let plans = self.plans_mut();
            plans.job = Some(job);
            plans.unbuilt.clear();
        }
    }

    /// Once the architect's files are applied, goes to the first new skill. A plan that is built
    /// whole has no more to show, and is put away.
    pub fn leave_built_plan(&mut self, applied: &[Change]) {
        let plans = self.plans();
        let is_its_file =
            |plan: &PlanDocument, change: &Change| plan.find_item(&slashed(&change.path)).is_some();
        let Some(plan) = plans.plan() else {
            return;
        };
        if !plans.unbuilt.is_empty() || !applied.iter().any(|change| is_its_file(plan, change)) {
            return;
        }
        self.close_plan();
        let mut skills = applied
            .iter()
            .filter(|change| Form::of(&change.path).is_some());
        if let Some(first) = skills.next().or(applied.first())
            && !self.is_typing()
        {
            self.show_when_read(&first.path);
        }
    }

    /// Runs the steps within the user's limits, after an estimate if they can call the model.
    fn confirm_steps(&mut self, plan: PlanDocument, start: Start) {
        let composer = self.composer();
        let job = self.side_job();
        let earlier = match start {
            Start::Resume => self.plans().outcomes.clone(),
            Start::Fresh => Vec::new(),
        };
        let checked = plan.clone();
        let work = blocking(move || {
            let analysis = composer.check_limits(&checked).map_err(|overrun| {
                let message = format!("Over the [limits] of your config: {overrun}");
                overrun.kind.because(message)
            })?;
            analysis.refuse_errors(|_| "Mend this first: ".into())?;
            Ok(composer.forecast(&job, &analysis, &earlier))
        });
        self.try_in_background(work, move |app, forecast| {
            let Some(forecast) = forecast else {
                return app.run_steps(plan, start);
            };
            let pager = app.text_pager("Run the plan", forecast.to_string());
            app.push(pager.choice('y', "go on", move |app| app.run_steps(plan, start)));
        });
    }

    fn run_steps(&mut self, plan: PlanDocument, start: Start) {
        let composer = self.composer();
        let plans = self.plans();
        // A plan that is running keeps its pause, since this run will be refused.
        if !is_busy(&self.shared.jobs) {
            plans.pause.send_replace(false);
        }
        let mut options = RunOptions {
            name: plans.name.clone(),
            resumes: start == Start::Resume,
            paused: plans.pause.subscribe(),
            user: None,
        };
        let work = |job: Job| async move {
            options.user = job.approver.clone();
            // Checked again, since the project may have changed while the estimate was on screen.
            let analysis = composer.check_limits(&plan)?;
            composer
                .run(&job, &analysis, options, &already_approved())
                .await
        };
        if let Some(job) = self.start_job(RUNNING, work, App::steps_ended) {
            let plans = self.plans_mut();
            plans.job = Some(job);
            plans.is_unfinished = true;
            if start == Start::Fresh {
                plans.outcomes.clear();
            }
        }
    }

    fn steps_ended(&mut self, report: RunReport) {
        let is_finished = report.is_finished();
        let plans = self.plans_mut();
        plans.is_unfinished = !is_finished;
        plans.outcomes = report.steps;
        self.say(if is_finished {
            "Every step is done."
        } else {
            "The plan stopped; approving it again goes on from the steps that are done."
        });
    }
}
