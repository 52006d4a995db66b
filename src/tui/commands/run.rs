//! Running a skill, replying to it, previewing its prompt, and looking at past runs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::text::Line;
use serde_json::Value;

use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::directives;
use crate::analysis::skill::{self, Skill};
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::model;
use crate::ops::run::{self, Outcome, Request};
use crate::runtime::{Input, Job, log};
use crate::tui::app::App;
use crate::tui::layers::{Form, FormSpec, FormValues, Pager, Picker, Prompt};

/// The most saved runs that the picker lists.
const MAX_SAVED_RUNS: usize = 500;

/// What each skill's form was last filled in with, by the skill's name.
pub type RunForms = HashMap<String, FormValues>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum AskForInput {
    /// If the skill has parameters, or its body uses the request.
    IfNeeded,
    Always,
}

/// A run that was not stopped.
struct Ended {
    request: Request,
    outcome: Result<Outcome>,
}

/// A failed run is not a failed job: its transcript shows the failure where it happened.
async fn run_to_end(job: Job, snapshot: Snapshot, request: Request) -> Result<Ended> {
    match run::run(&job, &snapshot, request.clone()).await {
        Err(failure) if failure.kind == Kind::Cancelled => Err(failure),
        outcome => Ok(Ended { request, outcome }),
    }
}

impl App {
    pub(super) fn run_selected_skill(&mut self, ask: AskForInput) {
        self.with_saved_skill(move |app, skill| app.with_input(skill, "Run", ask, App::start_run));
    }

    /// Does `then` with the skill and its input, which the user may first fill in a form for.
    fn with_input(
        &mut self,
        skill: Arc<Skill>,
        verb: &str,
        ask: AskForInput,
        then: fn(&mut App, Request),
    ) {
        let cascade = Cascade::resolve(self.snapshot(), &skill);
        let params = cascade.get("params").cloned().unwrap_or_default();
        if ask == AskForInput::IfNeeded && !needs_input(&skill, &params) {
            return then(self, Request::new(skill, Input::default()));
        }
        let spec = FormSpec {
            title: format!("{verb} {}", skill.name),
            params,
            asks_for_request: skill.kind() == skill::Kind::Markdown,
            initial: self.run_forms.get(&skill.name).cloned().unwrap_or_default(),
        };
        self.push(Form::new(spec, move |app, values| {
            app.run_forms.insert(skill.name.clone(), values.clone());
            let input = Input {
                args: values.args,
                request: values.request,
                ..Input::default()
            };
            then(app, Request::new(skill, input));
        }));
    }

    fn start_run(&mut self, mut request: Request) {
        // The conversation is kept, so that the user can reply.
        request.input.history = Some(Arc::default());
        let snapshot = self.snapshot().clone();
        let title = request.skill.name.clone();
        self.start_job(
            title,
            |job| run_to_end(job, snapshot, request),
            App::run_ended,
        );
    }

    fn run_ended(&mut self, ended: Ended) {
        match ended.outcome {
            Ok(outcome) => self.shared.jobs.set_finished_run(outcome),
            Err(failure) if failure.kind == Kind::NoModel => {
                self.choose_model(|app| app.start_run(ended.request));
            }
            Err(_) => {}
        }
    }

    pub(super) fn ask_reply(&mut self) {
        let job = self.shared.jobs.foreground();
        let last = match &job.finished_run {
            Some(last) if last.can_reply() && !job.is_running() => last.clone(),
            _ => return self.say("There is no answer to reply to; run a markdown skill first."),
        };
        self.push(Prompt::new(
            format!("Reply to {}", last.skill.name),
            "The conversation goes on from its last answer.",
            "",
            move |text| {
                let request = last.reply(text);
                Ok(Box::new(|app| app.send_reply(request)))
            },
        ));
    }

    fn send_reply(&mut self, request: Request) {
        let snapshot = self.snapshot().clone();
        let title = request.skill.name.clone();
        self.continue_job(
            title,
            |job| run_to_end(job, snapshot, request),
            App::run_ended,
        );
    }

    pub(super) fn show_prompt(&mut self, skill: Arc<Skill>) {
        self.with_input(
            skill,
            "The prompt of",
            AskForInput::IfNeeded,
            |app, request| {
                let job = app.side_job();
                let snapshot = app.snapshot().clone();
                let preview = async move { run::preview(&job, &snapshot, request).await };
                app.try_in_background(preview, |app, prompt| app.show_model_request(&prompt));
            },
        );
    }

    fn show_model_request(&mut self, request: &model::Request) {
        let theme = &self.look.theme;
        let mut lines = Vec::new();
        for section in request.sections() {
            lines.push(theme.accent(&section.title).into());
            for line in section.text.lines() {
                lines.push(theme.plain(line).into());
            }
            lines.push(Line::default());
        }
        self.push(Pager::new("What the model would get", lines));
    }

    pub(super) fn choose_saved_run(&mut self) {
        let files = log::list(self.snapshot().root());
        if files.is_empty() {
            return self.say("No run has been saved in this project yet.");
        }
        let mut picker = Picker::new("Saved runs");
        for file in files.into_iter().take(MAX_SAVED_RUNS) {
            let name = disk::file_name(&file).trim_end_matches(".jsonl").to_owned();
            picker.add(name, "", move |app| app.open_saved_run(file));
        }
        self.push(picker);
    }

    fn open_saved_run(&mut self, file: PathBuf) {
        let read = async move { log::load(&file) };
        self.try_in_background(read, |app, saved| app.show_events(saved.events));
    }
}

fn needs_input(skill: &Skill, params: &Value) -> bool {
    let properties = params.get("properties").and_then(Value::as_object);
    if properties.is_some_and(|properties| !properties.is_empty()) {
        return true;
    }
    skill.kind() == skill::Kind::Markdown && directives::takes_request(skill)
}
