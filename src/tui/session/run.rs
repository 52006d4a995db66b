//! Running a skill from the workbench, replying to it, and looking at past runs.

use std::sync::{Arc, Mutex};

use ratatui::text::Line;
use serde_json::Value;

use super::{JobCallback, Transcript};
use crate::analysis::cascade::Cascade;
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::{self, Skill};
use crate::base::failure::{Kind, Result};
use crate::runtime::{self, Input, Job, RunEnv, log};
use crate::tui::app::{App, Message};
use crate::tui::layers::{Form, Pager, Picker, Prompt};

/// A run that ended well.
#[derive(Clone)]
pub struct LastRun {
    pub skill: Arc<Skill>,
    pub input: Input,
    pub result: Value,
    /// What the user answered to its questions.
    pub answers: Vec<String>,
}

impl LastRun {
    pub fn can_go_on(&self) -> bool {
        self.input
            .history
            .as_ref()
            .is_some_and(|history| !crate::base::sync::lock(history).is_empty())
    }
}

async fn run(
    mut job: Job,
    run_env: RunEnv,
    skill: Arc<Skill>,
    input: Input,
) -> Result<JobCallback> {
    let answers = Arc::new(std::sync::Mutex::new(Vec::new()));
    if let Some(user) = job.answers.take() {
        let answers = answers.clone();
        job.answers = Some(Arc::new(move |question| {
            let (asked, answers) = (user(question), answers.clone());
            Box::pin(async move {
                asked
                    .await
                    .inspect(|answer| crate::base::sync::lock(&answers).push(answer.clone()))
            })
        }));
    }
    let outcome = match runtime::run(&job, run_env, &skill, input.clone()).await {
        Err(failure) if failure.kind == Kind::Cancelled => return Err(failure),
        outcome => outcome,
    };
    let answers = std::mem::take(&mut *crate::base::sync::lock(&answers));
    Ok(Box::new(move |app: &mut App| match outcome {
        Ok(result) => {
            app.author.session.last_run = Some(LastRun {
                skill,
                input,
                result,
                answers,
            })
        }
        Err(failure) if failure.kind == Kind::NoModel => {
            app.choose_model(move |app| app.launch(skill, input))
        }
        // The transcript has the failure.
        Err(_) => {}
    }))
}

impl App {
    /// The selected skill as it is saved. Offers to save first, and then does `again`.
    pub fn saved_subject(&mut self, again: impl FnOnce(&mut App) + 'static) -> Option<Arc<Skill>> {
        let Some(skill) = self
            .author
            .subject
            .path
            .as_ref()
            .and_then(|path| self.snapshot().at(path))
            .cloned()
        else {
            self.say("Select a skill first.");
            return None;
        };
        let (snapshot, cascade) = (self.snapshot(), Cascade::resolve(self.snapshot(), &skill));
        let is_used = |path: &std::path::Path| {
            cascade.involved().any(|level| {
                *level.path == *path || level.imports.contains(&snapshot.root().join(path))
            }) || snapshot
                .owners(path)
                .iter()
                .any(|owner| owner.path == skill.path)
        };
        let Some(unsaved) = self
            .author
            .buffers
            .unsaved()
            .map(|buffer| buffer.path.clone())
            .find(|path| is_used(path))
        else {
            return Some(skill);
        };
        let lines = vec![
            self.look
                .theme
                .plain(format!(
                    "This uses {} as it is saved.",
                    crate::base::config::abbreviate(&unsaved)
                ))
                .into(),
        ];
        self.push(
            Pager::new("Unsaved edits", lines).choice('s', "save and go on", move |app| {
                app.author.show(unsaved);
                if app.write().is_some() {
                    app.author.show(skill.path.clone());
                    app.after_update = Some(Box::new(again));
                }
            }),
        );
        None
    }

    /// Asks for the arguments if the skill takes any, or if `always`.
    fn with_input(
        &mut self,
        skill: Arc<Skill>,
        verb: &str,
        always: bool,
        then: fn(&mut App, Arc<Skill>, Input),
    ) {
        let params = Cascade::resolve(self.snapshot(), &skill)
            .get("params")
            .cloned()
            .unwrap_or_default();
        let takes_words = skill.kind() == skill::Kind::Markdown;
        let wants_words = takes_words
            && directives::find(skill.body())
                .any(|(_, directive)| directive == Directive::Arguments);
        if !always
            && !wants_words
            && params["properties"]
                .as_object()
                .is_none_or(serde_json::Map::is_empty)
        {
            return then(self, skill, Input::default());
        }
        let last = self
            .author
            .session
            .inputs
            .get(&skill.name)
            .cloned()
            .unwrap_or_default();
        self.push(Form::new(
            format!("{verb} {}", skill.name),
            params,
            takes_words,
            last,
            move |app, args, request| {
                app.author
                    .session
                    .inputs
                    .insert(skill.name.clone(), (args.clone(), request.clone()));
                then(
                    app,
                    skill,
                    Input {
                        args,
                        request,
                        ..Input::default()
                    },
                );
            },
        ));
    }

    pub fn run_skill(&mut self, asks_input: bool) {
        if let Some(skill) = self.saved_subject(move |app| app.run_skill(asks_input)) {
            self.with_input(skill, "Run", asks_input, Self::launch);
        }
    }

    fn launch(&mut self, skill: Arc<Skill>, input: Input) {
        let (run_env, input) = (
            RunEnv::project(self.snapshot()),
            Input {
                history: Some(Arc::new(Mutex::default())),
                ..input
            },
        );
        self.start(skill.name.clone(), |job| run(job, run_env, skill, input));
    }

    pub fn reply(&mut self) {
        let Some(last) = self
            .author
            .session
            .last_run
            .clone()
            .filter(|last| last.can_go_on() && self.author.session.active.is_none())
        else {
            return self.say("There is no answer to reply to; run a markdown skill first.");
        };
        self.push(Prompt::new(
            format!("Reply to {}", last.skill.name),
            "The conversation goes on from its last answer.",
            "",
            move |text| {
                let (skill, input) = (
                    last.skill.clone(),
                    Input {
                        reply: Some(text.to_owned()),
                        ..last.input.clone()
                    },
                );
                Ok(Box::new(move |app| {
                    let run_env = RunEnv::project(app.snapshot());
                    app.continue_with(skill.name.clone(), |job| run(job, run_env, skill, input));
                }))
            },
        ));
    }

    pub fn show_prompt(&mut self) {
        let Some(skill) = self.saved_subject(Self::show_prompt) else {
            return;
        };
        self.with_input(skill, "The prompt of", false, |app, skill, input| {
            let (job, run_env) = (
                Job {
                    approves: None,
                    ..app.job()
                },
                RunEnv::project(app.snapshot()),
            );
            app.in_background(
                async move { runtime::preview(&job, run_env, &skill, input).await },
                |app, outcome| {
                    let (Some(request), theme) = (app.attempt(outcome), &app.look.theme) else {
                        return;
                    };
                    let section = |(title, text): &(String, String)| {
                        [theme.accent(title).into()]
                            .into_iter()
                            .chain(text.lines().map(|line| theme.plain(line).into()))
                            .chain([Line::default()])
                            .collect::<Vec<_>>()
                    };
                    app.push(Pager::new(
                        "What the model would get",
                        request.sections().iter().flat_map(section).collect(),
                    ));
                },
            );
        });
    }

    /// Short work that needs no transcript.
    pub fn in_background<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        let outbox = self.outbox.clone();
        self.runtime.spawn(async move {
            let value = work.await;
            outbox.send(Message::Then(Box::new(|app| then(app, value))));
        });
    }

    pub fn open_run(&mut self) {
        let logs = log::list(self.snapshot().root());
        if logs.is_empty() {
            return self.say("No run has been saved in this project yet.");
        }
        let mut picker = Picker::new("Saved runs");
        for path in logs.into_iter().take(500) {
            picker.add(
                crate::base::disk::file_name(&path)
                    .trim_end_matches(".jsonl")
                    .to_owned(),
                "",
                move |app| app.replay_log(path),
            );
        }
        self.push(picker);
    }

    pub fn replay_log(&mut self, path: std::path::PathBuf) {
        self.in_background(async move { log::read(&path) }, |app, outcome| {
            if let Some((_, events)) = app.attempt(outcome) {
                app.show_events(events);
            }
        });
    }

    pub fn show_events(&mut self, events: Vec<crate::base::event::Event>) {
        if self.author.session.active.is_some() {
            return self.say("The transcript is in use until the job ends.");
        }
        (self.author.session.transcript, self.author.session.last_run) =
            (Transcript::default(), None);
        events
            .into_iter()
            .for_each(|event| self.author.session.transcript.take(event));
        self.show_transcript();
    }

    pub fn search_transcript(&mut self) {
        self.push(Prompt::new(
            "Search the transcript",
            "Arguments and results of folded calls are searched too.",
            "",
            |text| {
                let query = text.to_owned();
                Ok(Box::new(|app| {
                    app.author.session.transcript.query = query;
                    app.act(crate::tui::actions::Action::SearchNext);
                }))
            },
        ));
    }
}
