//! Making and running compose's plans, on the Plans screen.

use serde_json::Value;

use crate::runtime::pool::roster::Roster;
use crate::tui::app::App;
use crate::tui::layers::{Pager, Picker, Prompt};
use crate::tui::session::callback;
use crate::workflows::compose::forecast::Forecast;
use crate::workflows::compose::plan::Budget;
use crate::workflows::compose::planner::{self, Planned};
use crate::workflows::compose::{Analysis, run};

impl App {
    pub fn ask_compose(&mut self) {
        self.with_model(|app| {
            app.push(Prompt::text(
                "Compose",
                "What should this project's skills do together?",
                "",
                |app, request| app.compose(request, None),
            ))
        });
    }

    pub(super) fn compose(&mut self, request: String, revision: Option<(Value, String)>) {
        let (snapshot, limit) = (self.snapshot().clone(), Budget::of_user(&self.config));
        let name = self.screens.plans.name.clone();
        self.start("planning", move |job| async move {
            let planned = planner::plan(
                &job,
                &snapshot,
                &request,
                limit,
                revision
                    .as_ref()
                    .map(|(plan, comment)| (plan, comment.as_str())),
            )
            .await?;
            callback(move |app| {
                let pager = Pager::new("No plan", app.look.theme.doc(&planned.report(&snapshot).1));
                match planned {
                    Planned::Plan(plan) if revision.is_some() => app.show_revision(&name, plan),
                    Planned::Plan(plan) => app.show_plan(plan, true),
                    Planned::Single(_) => app.push(pager),
                    Planned::Unmatched(_) => {
                        app.push(pager.choice('a', "ask architect", App::ask_architect))
                    }
                }
            })
        });
    }

    pub fn choose_workflow(&mut self) {
        let Some(roster) = self.attempt(Roster::load(self.snapshot().root())) else {
            return;
        };
        let mut picker = Picker::new("Workflow");
        for (name, rule) in roster.workflows {
            picker.add(
                name.clone(),
                [rule.before, rule.main, rule.after].concat().join(" → "),
                |app| {
                    app.push(Prompt::text(
                        name.clone(),
                        "What is it about?",
                        "",
                        move |app, request| {
                            if let Some(mut plan) =
                                app.attempt(planner::workflow(app.snapshot(), &name, &request))
                            {
                                Budget::of_user(&app.config).bind(&mut plan);
                                app.show_plan(plan, true);
                            }
                        },
                    ))
                },
            );
        }
        self.push(picker);
    }

    /// Runs the plan within the user's limits. If it can call the model, the estimate comes first.
    pub(super) fn confirm_plan(&mut self, mut plan: Value) {
        Budget::of_user(&self.config).bind(&mut plan);
        let analysis = Analysis::of(self.snapshot(), &plan);
        if let Some(why) = analysis.overrun() {
            return self.warn(format!("Over the [limits] of your config: {why}"));
        }
        let plans = &self.screens.plans;
        // A plan that has finished runs again from the start.
        let outcomes = if plans.is_unfinished {
            &plans.outcomes[..]
        } else {
            &[]
        };
        let done: Vec<_> = outcomes
            .iter()
            .filter(|step| step.status == run::Status::Done)
            .map(|step| &*step.id)
            .collect();
        match Forecast::of(&self.job(), self.snapshot(), &analysis, &done) {
            Some(forecast) => {
                let lines = vec![self.look.theme.plain(forecast.to_string()).into()];
                self.push(
                    Pager::new("Run the plan", lines)
                        .choice('y', "go on", |app| app.run_plan(plan)),
                );
            }
            None => self.run_plan(plan),
        }
    }

    /// After a run that did not finish, it goes on from the steps that are done.
    fn run_plan(&mut self, plan: Value) {
        let (snapshot, plans) = (self.snapshot().clone(), &mut self.screens.plans);
        plans.pause.send_replace(false);
        let options = run::Options {
            name: plans.name.clone(),
            resumes: std::mem::replace(&mut plans.is_unfinished, true),
            paused: plans.pause.subscribe(),
        };
        self.start("plan", move |job| async move {
            let outcomes =
                run::run(&job, &snapshot, &Analysis::of(&snapshot, &plan), options).await?;
            callback(move |app| {
                let plans = &mut app.screens.plans;
                plans.is_unfinished = outcomes.iter().any(|step| step.status != run::Status::Done);
                let word = if plans.is_unfinished {
                    "The plan stopped; approving it again goes on from the steps that are done."
                } else {
                    "Every step is done."
                };
                plans.outcomes = outcomes;
                app.say(word);
            })
        });
    }
}
