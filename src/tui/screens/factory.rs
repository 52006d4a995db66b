//! The Factory screen: a build's phases, chart and spend, each experiment, and the panel.

use std::sync::Arc;

use super::{Screen, View};
use crate::analysis::project::Snapshot;
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::tui::actions::Action;
use crate::tui::app::{App, Look, Message};
use crate::tui::author::Author;
use crate::tui::layers::{Pager, Picker, Prompt};
use crate::tui::session::callback;
use crate::tui::widgets::{Panes, Split};
use crate::workflows::factory::brief::{Brief, Budget, Mode};
use crate::workflows::factory::estimate::Forecast;
use crate::workflows::factory::state::{Phase, State};
use crate::workflows::factory::{Factory, Options, interview, panel};

/// The rows before the experiments.
const FIXED: [&str; 3] = ["Overview", "Dossier", "Ledger"];

#[derive(Default)]
pub struct Builds {
    split: Split,
    state: Option<State>,
}

impl View for Builds {
    fn split(&mut self) -> &mut Split {
        &mut self.split
    }

    fn panes(&self, author: &Author, look: &Look) -> Panes {
        let is_interviewing = author
            .session
            .active
            .as_ref()
            .is_some_and(|active| active.title == "factory");
        let empty = if is_interviewing {
            "The build starts after the interview. Each answer is kept as you give it.".into()
        } else {
            format!(
                "The factory builds or improves a skill against gold cases, and measures the gain. {} starts a build; {} opens an earlier one.",
                look.key(Action::Build),
                look.key(Action::OpenRun)
            )
        };
        let Some(state) = &self.state else {
            return Panes {
                titles: ["Factory".into(), String::new()],
                empty,
                ..Panes::default()
            };
        };
        let experiments = state.experiments.iter().zip(1..).map(|(experiment, number)| {
            let score = experiment.score.map_or("    ".into(), |score| format!("{score:.2}"));
            row![[experiment.mark().0]: experiment.mark().1, Dim: format!(" {number:>2} "), Plain: score, Plain: format!("  {}", experiment.hypothesis)]
        });
        let panels = state
            .panels
            .iter()
            .map(|panel| row![Strong: "Panel  ", Plain: panel.verdict]);
        let (selected, mut detail) = (self.split.list.selected, Doc::default());
        match selected.checked_sub(FIXED.len()) {
            Some(index) => {
                let later = || Some(state.panels.get(index - state.experiments.len())?.doc());
                detail = state
                    .experiments
                    .get(index)
                    .map(|experiment| experiment.doc())
                    .or_else(later)
                    .unwrap_or_default();
            }
            None if selected == 1 && state.dossier.is_empty() => {
                _ = detail.text(Tone::Dim, "No materials have been studied.")
            }
            None if selected == 1 => state
                .dossier
                .iter()
                .for_each(|it| _ = detail.heading(&it.subject).text(Tone::Plain, &it.notes)),
            None if selected == 2 => {
                _ = detail
                    .text(Tone::Plain, state.ledger.join("\n"))
                    .row(Vec::new())
            }
            None => detail = state.report(),
        }
        let rows = FIXED
            .map(|title| row![Strong: title])
            .into_iter()
            .chain(experiments)
            .chain(panels)
            .collect();
        Panes {
            titles: [
                format!("Factory: {}", state.brief.name),
                FIXED.get(selected).unwrap_or(&"Details").to_string(),
            ],
            rows,
            detail,
            ..Panes::default()
        }
    }

    fn hints(&self) -> Vec<(Action, &'static str)> {
        let next = self
            .state
            .as_ref()
            .filter(|state| !state.is_blocked())
            .map(|state| {
                if state.phase == Phase::Done {
                    (Action::Approve, "review the result")
                } else {
                    (Action::Run, "go on")
                }
            });
        next.into_iter()
            .chain([
                (Action::Build, "new build"),
                (Action::OpenRun, "open"),
                (Action::ShowTranscript, "transcript"),
            ])
            .collect()
    }
}

/// With the brief of its last build, or else only its evals.
fn on_its_own_cases(snapshot: &Snapshot, name: &str) -> Result<State> {
    let last = State::load(snapshot.root(), name)?.filter(|last| !last.brief.tunes_description());
    let (brief, file) = last
        .map(|last| last.next_brief(snapshot.root()))
        .transpose()?
        .unwrap_or_default();
    State::new(
        snapshot,
        Brief {
            name: name.to_owned(),
            mode: Mode::Autoresearch,
            ..brief
        },
        file.as_deref(),
    )
}

impl App {
    /// Does small work at once. For large work it shows the estimate, and goes on at a key.
    fn after_forecast(
        &mut self,
        title: &str,
        forecast: &Forecast,
        work: impl FnOnce(&mut App) + 'static,
    ) {
        if !forecast.is_large() {
            return work(self);
        }
        let lines = vec![
            self.look
                .theme
                .plain(format!("This may take {forecast}."))
                .into(),
        ];
        self.push(Pager::new(title, lines).choice('y', "go on", work));
    }

    /// Makes a new build's state, which may take an interview, and then builds.
    fn run_factory<F: Future<Output = Result<State>> + Send + 'static>(
        &mut self,
        begin: impl FnOnce(Job, Snapshot) -> F + Send + 'static,
    ) {
        self.with_model(|app| {
            let snapshot = app.snapshot().clone();
            app.screens.factory.state = None;
            app.go(Screen::Factory);
            app.start("factory", move |job| async move {
                let state = begin(job, snapshot).await?;
                callback(|app| {
                    app.hide_transcript();
                    let was_interviewed =
                        state.brief.mode == Mode::Build && state.brief_file.is_none();
                    if was_interviewed {
                        app.say(format!(
                            "Your answers are in {}.",
                            interview::kept_brief(&state.brief.name)
                        ));
                    }
                    app.confirm_build(state);
                })
            });
        });
    }

    fn confirm_build(&mut self, state: State) {
        self.with_model(|app| {
            let forecast = Forecast::of_build(&app.job(), app.snapshot(), &state, None);
            app.after_forecast("Factory", &forecast, |app| app.build(state));
        });
    }

    fn build(&mut self, state: State) {
        let snapshot = self.snapshot().clone();
        let outbox = self.outbox.clone();
        let show = move |state: &State| {
            let state = state.clone();
            outbox.send(Message::Then(Box::new(|app| {
                app.screens.factory.state = Some(state)
            })));
        };
        self.start("factory", move |job| async move {
            let options = Options {
                experiments: None,
                watcher: Arc::new(show),
            };
            let is_blocked = Factory::open(&job, &snapshot, state, options)?
                .run()
                .await?
                .is_blocked();
            callback(move |app| {
                if is_blocked {
                    app.warn(
                        "The panel blocked the skill; its row on the Factory screen says why.",
                    );
                } else {
                    let key = app.look.key(Action::Approve);
                    app.say(format!(
                        "The build is done; {key} on the Factory screen reviews the result."
                    ));
                }
                app.hide_transcript();
            })
        });
    }

    pub fn ask_build(&mut self) {
        let selected = self
            .author
            .subject
            .cascade
            .as_ref()
            .map(|cascade| cascade.skill().name.clone())
            .unwrap_or_default();
        self.push(Prompt::text(
            "Factory",
            "A skill to improve, the name of a new one, or a brief's .yaml file.",
            &selected,
            |app, typed| {
                let is_file = [".yaml", ".yml", ".json"]
                    .iter()
                    .any(|end| typed.ends_with(end));
                let written = is_file
                    .then(|| Brief::read(&app.snapshot().root().join(&typed)))
                    .transpose();
                let Some(written) = app.attempt(written) else {
                    return;
                };
                let name = written.as_ref().map_or(&typed, |brief| &brief.name).clone();
                app.begin_build(&name, |job, snapshot| async move {
                    if let Some(brief) = written {
                        return State::new(
                            &snapshot,
                            brief,
                            Some(&snapshot.locate(typed.as_ref())),
                        );
                    }
                    let user = job
                        .approves
                        .ok_or_else(|| Kind::Denied.because("nobody can be interviewed"))?;
                    State::new(
                        &snapshot,
                        interview::interview(&user, &snapshot, &typed).await?,
                        None,
                    )
                })
            },
        ));
    }

    /// A skill has one build, so a new one replaces the last only if the user says so.
    fn begin_build<F: Future<Output = Result<State>> + Send + 'static>(
        &mut self,
        name: &str,
        begin: impl FnOnce(Job, Snapshot) -> F + Send + 'static,
    ) {
        match self.attempt(State::load(self.snapshot().root(), name)) {
            Some(Some(last)) => {
                let pager = Pager::new(
                    format!("{name} has a build already"),
                    self.look.theme.doc(&last.report()),
                );
                let pager = pager.choice('o', "open it", |app| {
                    app.screens.factory.state = Some(last);
                    app.go(Screen::Factory);
                });
                self.push(pager.choice('n', "start over", |app| app.run_factory(begin)));
            }
            Some(None) => self.run_factory(begin),
            None => {}
        }
    }

    fn raise_budget(&mut self, state: State) {
        let spent = state.spent.tokens();
        let about = format!(
            "The build has used its tokens: {}. The most in all, from now on?",
            state.spent
        );
        self.push(Prompt::new(
            "Budget",
            about,
            &(spent * 2).to_string(),
            move |typed| {
                let most = typed
                    .replace([',', '_'], "")
                    .parse()
                    .ok()
                    .filter(|most| *most > spent)
                    .ok_or("It takes a whole number above what is spent.")?;
                let mut state = state.clone();
                state.set_budget(Budget {
                    max_tokens: Some(most),
                    ..state.brief.budget
                });
                Ok(Box::new(|app| app.confirm_build(state)))
            },
        ));
    }

    pub fn tune_description(&mut self) {
        let Some(skill) = self.saved_subject(Self::tune_description) else {
            return;
        };
        self.begin_build(&skill.name.clone(), |_, snapshot| async move {
            State::new(
                &snapshot,
                Brief::for_description(&snapshot, &skill, None)?,
                None,
            )
        });
    }

    pub fn autoresearch(&mut self) {
        let Some(skill) = self.saved_subject(Self::autoresearch) else {
            return;
        };
        self.begin_build(&skill.name.clone(), |_, snapshot| async move {
            on_its_own_cases(&snapshot, &skill.name)
        });
    }

    pub fn evaluate(&mut self) {
        let Some(skill) = self.saved_subject(Self::evaluate) else {
            return;
        };
        self.with_model(move |app| {
            let Some(mut state) = app.attempt(on_its_own_cases(app.snapshot(), &skill.name)) else {
                return;
            };
            // The brief's tokens are for the build, which may have spent them.
            state.brief.budget.max_tokens = None;
            let forecast = Forecast::of_evaluation(&app.job(), app.snapshot(), &state);
            app.after_forecast("Scoring", &forecast, |app| app.score(state));
        });
    }

    fn score(&mut self, state: State) {
        let snapshot = self.snapshot().clone();
        self.start("scoring", |job| async move {
            let options = Options {
                experiments: None,
                watcher: Arc::new(|_| {}),
            };
            let scores = Factory::open(&job, &snapshot, state, options)?
                .evaluate()
                .await?;
            let rows = scores
                .into_iter()
                .map(|(name, score)| row![Plain: name, Strong: format!("{score:.2}")]);
            callback(move |app| app.page("Scores", Doc::default().table(rows)))
        });
    }

    pub fn show_handoff(&mut self) {
        match self.screens.factory.state.as_ref().map(State::handoff) {
            Some(handoff) => self.page("Handoff", Doc::default().text(Tone::Plain, handoff)),
            None => self.say(format!(
                "No build is open; {} on the Factory screen opens one.",
                self.look.key(Action::OpenRun)
            )),
        }
    }

    pub fn premortem(&mut self) {
        let Some(skill) = self.saved_subject(Self::premortem) else {
            return;
        };
        self.with_model(|app| {
            app.start("premortem", |job| async move {
                panel::premortem(&job, &skill).await.and_then(|risks| {
                    callback(move |app| {
                        app.page("Premortem", Doc::default().text(Tone::Plain, risks))
                    })
                })
            })
        });
    }

    fn pick_build(&mut self) {
        let builds = State::all(self.snapshot().root());
        if builds.is_empty() {
            return self.say(format!(
                "There is no build yet; {} starts one.",
                self.look.key(Action::Build)
            ));
        }
        let mut picker = Picker::new("Builds");
        for state in builds {
            picker.add(
                state.brief.name.clone(),
                format!("{:?}", state.phase),
                |app| app.screens.factory.state = Some(state),
            );
        }
        self.push(picker);
    }

    pub(super) fn factory_act(&mut self, action: Action) -> bool {
        match (action, self.screens.factory.state.clone()) {
            (Action::NewSkill, _) | (Action::Run, None) => self.ask_build(),
            (Action::OpenRun, _) => self.pick_build(),
            (Action::Run, Some(state))
                if state.phase != Phase::Done && state.is_out_of_tokens() =>
            {
                self.raise_budget(state)
            }
            (Action::Run, Some(state)) => self.confirm_build(state),
            (Action::Approve, Some(state)) if state.phase == Phase::Done => self
                .attempt(state.proposal(self.snapshot().root()))
                .into_iter()
                .for_each(|proposal| self.review(proposal)),
            _ => return false,
        }
        true
    }
}
