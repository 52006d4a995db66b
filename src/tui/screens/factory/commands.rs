//! Starting, continuing, scoring and reviewing the factory's builds.

use std::path::Path;
use std::sync::Arc;

use super::FactoryScreen;
use crate::analysis::skill::Skill;
use crate::base::doc::{Doc, Tone};
use crate::base::failure::Result;
use crate::base::sync::blocking;
use crate::ops::factory::{self, Goal, Options, Request, WrittenBrief};
use crate::runtime::Job;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::commands::already_approved;
use crate::tui::layers::{Picker, Prompt};
use crate::workflows::factory::brief::Mode;
use crate::workflows::factory::estimate::Forecast;
use crate::workflows::factory::interview;
use crate::workflows::factory::state::{BuildState, Phase};

const BRIEF_ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];

/// With the config's grader as the judge.
fn options_for(job: &Job) -> Result<Options> {
    Ok(Options {
        judge: factory::judge(job, None)?,
        ..Options::default()
    })
}

impl App {
    fn factory(&mut self) -> &mut FactoryScreen {
        self.screens.get_mut()
    }

    pub fn ask_build(&mut self) {
        self.push(Prompt::text(
            "Factory",
            "A skill to improve, the name of a new one, or a brief's .yaml file.",
            self.selected_skill_name().unwrap_or_default(),
            |app, typed| app.build_typed(&typed),
        ));
    }

    fn build_typed(&mut self, typed: &str) {
        let mut request = Request::new(self.snapshot(), typed, Goal::Build);
        if BRIEF_ENDINGS.iter().any(|ending| typed.ends_with(ending)) {
            let written = WrittenBrief::read(self.snapshot(), Path::new(typed));
            let Some(written) = self.attempt(written) else {
                return;
            };
            request.name = written.brief.name.clone();
            request.written = Some(written);
        }
        self.new_build(request);
    }

    pub fn tune_description(&mut self, skill: Arc<Skill>) {
        self.new_build(Request::new(
            self.snapshot(),
            &skill.name,
            Goal::TuneDescription,
        ));
    }

    pub fn autoresearch(&mut self, skill: Arc<Skill>) {
        self.new_build(Request::new(
            self.snapshot(),
            &skill.name,
            Goal::Autoresearch,
        ));
    }

    /// A skill has one build, so a new one replaces the last only if the user says so.
    fn new_build(&mut self, mut request: Request) {
        let last = match BuildState::load(self.snapshot().root(), &request.name) {
            Ok(Some(last)) => last,
            Ok(None) => return self.with_model(|app| app.prepare_build(request)),
            Err(failure) => return self.warn(failure),
        };
        request.fresh = true;
        let title = format!("{} has a build already", request.name);
        let pager = self
            .doc_pager(title, &last.report())
            .choice('o', "open it", |app| {
                app.factory().build = Some(last);
                app.open_screen(Action::FactoryScreen);
            })
            .choice('s', "start over", |app| {
                app.with_model(|app| app.prepare_build(request));
            });
        self.push(pager);
    }

    /// Makes a new build's state, which may take an interview.
    fn prepare_build(&mut self, mut request: Request) {
        let snapshot = self.snapshot().clone();
        self.factory().build = None;
        self.open_screen(Action::FactoryScreen);
        let work = |job: Job| async move {
            request.interviewee = job.approver.clone();
            factory::prepare(&job, &snapshot, &request).await
        };
        if let Some(job) = self.start_job("factory", work, App::build_prepared) {
            self.factory().job = Some(job);
        }
    }

    fn build_prepared(&mut self, build: BuildState) {
        self.undock_transcript();
        let was_interviewed = build.brief.mode == Mode::Build && build.brief_file.is_none();
        if was_interviewed {
            let answers = interview::kept_brief(&build.brief.name);
            self.say(format!("Your answers are in {answers}."));
        }
        self.confirm_build(build);
    }

    pub(super) fn continue_build(&mut self, build: BuildState) {
        if build.phase != Phase::Done && build.is_out_of_tokens() {
            self.ask_larger_budget(&build);
        } else {
            self.confirm_build(build);
        }
    }

    fn ask_larger_budget(&mut self, build: &BuildState) {
        let goal = if build.brief.tunes_description() {
            Goal::TuneDescription
        } else {
            Goal::Build
        };
        let request = Request::new(self.snapshot(), &build.brief.name, goal);
        let spent = build.spent.tokens();
        let about = format!(
            "The build has used its tokens: {}. The most in all, from now on?",
            build.spent
        );
        let suggestion = (spent * 2).to_string();
        self.push(Prompt::new("Budget", about, &suggestion, move |typed| {
            let mut request = request.clone();
            request.budget_tokens = match typed.replace([',', '_'], "").parse() {
                Ok(tokens) if tokens > spent => Some(tokens),
                _ => return Err("It takes a whole number above what is spent.".into()),
            };
            Ok(Box::new(|app| {
                app.with_prepared(request, App::confirm_build)
            }))
        }));
    }

    /// For a request that needs no interview.
    fn with_prepared(&mut self, request: Request, then: fn(&mut App, BuildState)) {
        let job = self.side_job();
        let snapshot = self.snapshot().clone();
        let work = async move { factory::prepare(&job, &snapshot, &request).await };
        self.try_in_background(work, then);
    }

    /// Does small work at once. For large work it shows the estimate, and goes on at a key.
    fn confirm_forecast(
        &mut self,
        title: &str,
        forecast: &Forecast,
        work: impl FnOnce(&mut App) + 'static,
    ) {
        if forecast.is_large() {
            self.push(
                self.estimate_pager(title, forecast)
                    .choice('y', "go on", work),
            );
        } else {
            work(self);
        }
    }

    fn confirm_build(&mut self, build: BuildState) {
        self.with_model(|app| {
            let job = app.side_job();
            let Some(options) = app.attempt(options_for(&job)) else {
                return;
            };
            let forecast = factory::build_forecast(&job, app.snapshot(), &build, &options);
            app.confirm_forecast("Factory", &forecast, |app| app.run_build(build));
        });
    }

    fn run_build(&mut self, build: BuildState) {
        let snapshot = self.snapshot().clone();
        let outbox = self.outbox.clone();
        let work = |job: Job| async move {
            let options = Options {
                watcher: Arc::new(move |build: &BuildState| {
                    let build = build.clone();
                    outbox.call(|app| app.factory().build = Some(build));
                }),
                ..options_for(&job)?
            };
            factory::build(&job, &snapshot, build, options, &already_approved()).await
        };
        if let Some(job) = self.start_job("factory", work, App::build_ended) {
            self.factory().job = Some(job);
        }
    }

    fn build_ended(&mut self, build: BuildState) {
        if build.is_blocked() {
            self.warn("The panel blocked the skill; its row on the Factory screen says why.");
        } else {
            let key = self.look.key(Action::Approve);
            self.say(format!(
                "The build is done; {key} on the Factory screen reviews the result."
            ));
        }
        self.undock_transcript();
    }

    pub(super) fn review_build(&mut self, build: &BuildState) {
        if let Some(proposal) = self.attempt(build.proposal(self.snapshot().root())) {
            self.review(proposal);
        }
    }

    pub(super) fn show_latest_build(&mut self) {
        let root = self.snapshot().root().to_owned();
        let work = blocking(move || Ok(BuildState::all(&root).into_iter().next()));
        self.try_in_background(work, |app, latest| {
            let screen = app.factory();
            // A new build may have been started meanwhile.
            if screen.build.is_none() && screen.job.is_none() {
                screen.build = latest;
            }
        });
    }

    pub(super) fn choose_build(&mut self) {
        let builds = BuildState::all(self.snapshot().root());
        if builds.is_empty() {
            let key = self.look.key(Action::Build);
            return self.say(format!("There is no build yet; {key} starts one."));
        }
        let mut picker = Picker::new("Builds");
        for build in builds {
            let name = build.brief.name.clone();
            let phase = format!("{:?}", build.phase);
            picker.add(name, phase, |app| app.factory().build = Some(build));
        }
        self.push(picker);
    }

    pub fn evaluate(&mut self, skill: Arc<Skill>) {
        let request = Request::new(self.snapshot(), &skill.name, Goal::Evaluate);
        self.with_model(|app| app.with_prepared(request, App::confirm_evaluation));
    }

    fn confirm_evaluation(&mut self, build: BuildState) {
        let job = self.side_job();
        let Some(options) = self.attempt(options_for(&job)) else {
            return;
        };
        let forecast = factory::evaluation_forecast(&job, self.snapshot(), &build, &options);
        self.confirm_forecast("Scoring", &forecast, |app| {
            let snapshot = app.snapshot().clone();
            let work = |job| async move {
                let options = options_for(&job)?;
                factory::evaluate(&job, &snapshot, build, options, &already_approved()).await
            };
            app.start_job("scoring", work, |app, scores| {
                app.show_doc("Scores", &scores.doc())
            });
        });
    }

    pub fn show_handoff(&mut self) {
        let Some(handoff) = self.factory().build.as_ref().map(BuildState::handoff) else {
            let key = self.look.key(Action::OpenBuild);
            return self.say(format!(
                "No build is open; {key} on the Factory screen opens one."
            ));
        };
        self.show_doc("Handoff", Doc::default().text(Tone::Plain, handoff));
    }

    pub fn premortem(&mut self, skill: Arc<Skill>) {
        self.with_model(|app| {
            app.start_job(
                "premortem",
                |job| async move { factory::premortem(&job, &skill).await },
                |app, risks| app.show_doc("Premortem", Doc::default().text(Tone::Plain, risks)),
            );
        });
    }
}
