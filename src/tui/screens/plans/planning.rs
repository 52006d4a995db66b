//! Asking for a plan, from the architect, from compose or from a workflow, and commenting on one.

use super::{DESIGNING, PLANNING};
use crate::ops::architect::Architect;
use crate::ops::compose::Composer;
use crate::ops::generate::Options;
use crate::runtime::pool::config::PoolConfig;
use crate::tui::app::App;
use crate::tui::commands::Start;
use crate::tui::layers::{Picker, Prompt};
use crate::workflows::compose::PlannerOutcome;
use crate::workflows::plan_file::{PlanDocument, PlanKind, Revision};

pub(super) fn architect(start: Start) -> Architect {
    Architect::new(Options {
        fresh: start.is_fresh(),
        ..Options::default()
    })
}

impl App {
    pub(super) fn composer(&self) -> Composer {
        Composer::new(self.snapshot(), &self.config)
    }

    pub fn ask_architect(&mut self, start: Start) {
        self.with_model(move |app| {
            app.push(Prompt::text(
                "Architect",
                "What should the new skills do? You review the plan before any file is written.",
                "",
                move |app, description| app.design_skills(description, start),
            ));
        });
    }

    fn design_skills(&mut self, description: String, start: Start) {
        let snapshot = self.snapshot().clone();
        let work = |job| async move {
            let mut architect = architect(start);
            let plan = architect.plan(&job, &snapshot, &description).await?;
            // This screen keeps the plan, so a build never needs to come to it again.
            architect.finish(None);
            Ok(plan)
        };
        self.start_job(DESIGNING, work, App::show_new_plan);
    }

    pub fn ask_compose(&mut self) {
        self.with_model(|app| {
            let about = "What should this project's skills do together?";
            app.push(Prompt::text("Compose", about, "", App::compose));
        });
    }

    fn compose(&mut self, request: String) {
        let composer = self.composer();
        let work = |job| async move { composer.plan(&job, &request).await };
        self.start_job(PLANNING, work, |app, outcome| match outcome {
            PlannerOutcome::Plan(plan) => app.show_new_plan(plan),
            no_plan => app.show_why_no_plan(&no_plan),
        });
    }

    fn show_why_no_plan(&mut self, outcome: &PlannerOutcome) {
        let mut pager = self.doc_pager("No plan", &outcome.report(self.snapshot()).doc());
        if matches!(outcome, PlannerOutcome::Unmatched(_)) {
            pager = pager.choice('a', "ask architect", |app| app.ask_architect(Start::Resume));
        }
        self.push(pager);
    }

    pub fn choose_workflow(&mut self) {
        let Some(pool) = self.attempt(PoolConfig::load(self.snapshot().root())) else {
            return;
        };
        let mut picker = Picker::new("Workflow");
        for (name, workflow) in pool.workflows {
            let steps = [workflow.before, workflow.main, workflow.after].concat();
            picker.add(name.clone(), steps.join(" → "), |app| {
                app.ask_workflow_request(name)
            });
        }
        self.push(picker);
    }

    fn ask_workflow_request(&mut self, workflow: String) {
        let title = workflow.clone();
        self.push(Prompt::text(
            title,
            "What is it about?",
            "",
            move |app, request| {
                let plan = app.composer().plan_by_workflow(&workflow, &request);
                if let Some(plan) = app.attempt(plan) {
                    app.show_new_plan(plan);
                }
            },
        ));
    }

    /// About one item, or else the whole plan.
    pub(super) fn ask_comment(&mut self, plan: PlanDocument, item: Option<usize>) {
        let subject = item.map_or("the plan".into(), |item| plan.item_name(item));
        self.with_model(move |app| {
            app.push(Prompt::text(
                format!("Comment on {subject}"),
                "It goes back, with your edits, for a new plan.",
                "",
                move |app, comment| match plan.kind() {
                    PlanKind::Steps => app.revise_steps(plan, comment, item),
                    PlanKind::Blueprint => app.revise_blueprint(plan, comment, item),
                },
            ));
        });
    }

    fn revise_steps(&mut self, plan: PlanDocument, comment: String, item: Option<usize>) {
        let composer = self.composer();
        let name = self.plans().name.clone();
        let work = |job| async move {
            let revision = Revision {
                plan: &plan,
                comment: &comment,
                item,
            };
            composer.revise(&job, revision).await
        };
        self.start_job(PLANNING, work, move |app, outcome| match outcome {
            PlannerOutcome::Plan(revised) => app.show_revision(&name, revised),
            no_plan => app.show_why_no_plan(&no_plan),
        });
    }

    fn revise_blueprint(&mut self, plan: PlanDocument, comment: String, item: Option<usize>) {
        let snapshot = self.snapshot().clone();
        let name = self.plans().name.clone();
        let work = |job| async move {
            let revision = Revision {
                plan: &plan,
                comment: &comment,
                item,
            };
            let mut architect = architect(Start::Resume);
            let revised = architect.revise(&job, &snapshot, revision).await?;
            architect.finish(None);
            Ok(revised)
        };
        self.start_job(PLANNING, work, move |app, revised| {
            app.show_revision(&name, revised);
            // The first row shows what has changed.
            app.plans_mut().split.select(0);
        });
    }
}
