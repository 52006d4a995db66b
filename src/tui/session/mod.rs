//! The job at hand: its transcript, the questions that it asks, and starting and stopping it.

mod dispatching;
mod generating;
mod models;
mod run;
mod testing;
mod transcript;

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent};
use futures::FutureExt;
use ratatui::layout::Rect;
use ratatui::text::Line;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

pub use run::LastRun;
pub use transcript::Transcript;

use super::actions::Action;
use super::app::{App, Message};
use super::author::Pane;
use super::layers::hints;
use super::widgets::{Canvas, Field, split_top, wrap};
use crate::base::event::{AgentState, Event, Question, Usage, User};
use crate::base::failure::{Kind, Result};
use crate::eval::spending::{self, Funding};
use crate::runtime::{Job, log};

/// What a finished job wants done on the screen.
pub type JobCallback = Box<dyn FnOnce(&mut App) + Send>;

pub fn callback(then: impl FnOnce(&mut App) + Send + 'static) -> Result<JobCallback> {
    Ok(Box::new(then))
}

pub enum Report {
    Event(Event),
    Question(Question, oneshot::Sender<String>),
    Done(Result<JobCallback>),
}

pub struct Active {
    pub title: String,
    pub progress: Option<(usize, usize)>,
    cancel: CancellationToken,
}

#[derive(Default)]
pub struct Session {
    pub transcript: Transcript,
    pub active: Option<Active>,
    /// Numbers the jobs. A report from an earlier one is dropped.
    number: u64,
    questions: VecDeque<(Question, oneshot::Sender<String>)>,
    answer: Field,
    choice: usize,
    pub last_run: Option<LastRun>,
    /// What each skill was last run with.
    inputs: HashMap<String, (serde_json::Value, Option<String>)>,
    pub is_elicit_off: bool,
    /// For each task of the job, its agent and that agent's last state but DESTROYED.
    pub agents: HashMap<String, (String, AgentState)>,
    pub model: Option<String>,
    /// By all jobs since the workbench opened.
    pub spent: Usage,
}

impl Session {
    pub fn waiting(&self) -> usize {
        self.questions.len()
    }

    /// Returns whether there was a job to stop.
    pub fn stop(&mut self) -> bool {
        self.questions.clear();
        self.active
            .as_ref()
            .inspect(|active| active.cancel.cancel())
            .is_some()
    }

    /// Takes the key if it is part of an answer.
    pub fn answer_key(&mut self, key: KeyEvent) -> bool {
        let Some((question, _)) = self.questions.front() else {
            return false;
        };
        match key.code {
            KeyCode::Up | KeyCode::Down if !question.choices.is_empty() => {
                self.choice = (self.choice
                    + if key.code == KeyCode::Up {
                        question.choices.len() - 1
                    } else {
                        1
                    })
                    % question.choices.len();
            }
            KeyCode::Enter => {
                let typed = std::mem::take(&mut self.answer);
                let picked = question
                    .choices
                    .get(self.choice)
                    .filter(|_| typed.text().is_empty())
                    .cloned();
                if let Some((answer, (_, reply))) = picked
                    .or_else(|| question.interpret(&typed.lines()))
                    .and_then(|answer| Some((answer, self.questions.pop_front()?)))
                {
                    let _ = reply.send(answer);
                    (self.choice, self.transcript.is_held) = (0, false);
                }
            }
            KeyCode::Esc
            | KeyCode::Tab
            | KeyCode::BackTab
            | KeyCode::Up
            | KeyCode::Down
            | KeyCode::PageUp
            | KeyCode::PageDown => return false,
            _ => _ = self.answer.key(key),
        }
        true
    }

    pub fn paste(&mut self, text: &str) {
        self.answer.paste_lines(text);
    }

    pub fn answer_hints(&self) -> Option<Vec<(String, String)>> {
        let moves = (!self.questions.front()?.0.choices.is_empty()).then_some(("↑↓", "choose"));
        Some(hints(
            &[("enter", "answer")]
                .into_iter()
                .chain(moves)
                .chain([("tab", "look around"), ("esc", "stop the run")])
                .collect::<Vec<_>>(),
        ))
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, focused: bool) {
        let theme = canvas.theme();
        // A question whose asker has gone, as after a time limit, is no longer one.
        self.questions.retain(|(_, reply)| !reply.is_closed());
        let mut prompt = Vec::new();
        if let Some((question, _)) = self.questions.front() {
            let more = Some(self.questions.len() - 1)
                .filter(|more| *more > 0)
                .map(|more| format!(" ({more} more waiting)"))
                .unwrap_or_default();
            let asker = vec![
                theme.span("ui.changed", format!(" ? {} asks", question.asker)),
                theme.dim(more + ": "),
            ];
            let mut lines = question.message.lines().map(|line| theme.strong(line));
            prompt = wrap(
                asker.into_iter().chain(lines.next()).collect(),
                area.width.into(),
                3,
            );
            prompt.extend(
                lines.flat_map(|line| wrap(vec!["   ".into(), line].into(), area.width.into(), 3)),
            );
            let choices = question
                .choices
                .iter()
                .enumerate()
                .flat_map(|(index, choice)| {
                    let style = if index == self.choice && self.answer.text().is_empty() {
                        "ui.cursor"
                    } else {
                        ""
                    };
                    [
                        "   ".into(),
                        theme.span(
                            style,
                            format!("{} {choice}", index + 1).replace(' ', "\u{a0}"),
                        ),
                    ]
                });
            let choices = if question.choices.is_empty() {
                Vec::new()
            } else {
                wrap(choices.collect(), area.width.into(), 3)
            };
            let room = usize::from(area.height).saturating_sub(choices.len() + 1);
            if prompt.len() > room {
                let hidden = prompt.len() - room.saturating_sub(1);
                prompt.truncate(room.saturating_sub(1));
                prompt.push(
                    theme
                        .span(
                            "status.warning",
                            format!(
                                "   … and {} not shown; enlarge the terminal",
                                crate::base::text::count(hidden, "more line")
                            ),
                        )
                        .into(),
                );
            }
            prompt.extend(choices);
            prompt.push(Line::default());
        }
        let (top, bottom) = split_top(area, usize::from(area.height).saturating_sub(prompt.len()));
        if self.transcript.is_empty() && self.active.is_none() {
            canvas.empty(
                top,
                format!(
                    "Nothing has run yet. {} runs the selected skill; {} opens a saved run.",
                    canvas.look.key(Action::Run),
                    canvas.look.key(Action::OpenRun)
                ),
            );
        }
        self.transcript
            .draw(canvas, top, focused && prompt.is_empty());
        if let Some(last) = bottom.rows().next_back().filter(|_| !prompt.is_empty()) {
            canvas.lines(bottom, prompt);
            self.answer
                .draw(canvas, last, theme.accent(" › "), "", focused);
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.stop();
    }
}

impl App {
    /// A job that reports to the transcript and asks its questions there.
    pub fn job(&self) -> Job {
        let (session, events, questions) = (
            &self.author.session,
            self.outbox.clone(),
            self.outbox.clone(),
        );
        let number = session.number;
        let unfunded = crate::ops::toolbox::job(
            &self.home,
            Arc::new(self.config.clone()),
            None,
            move |event| events.send(Message::Job(number, Report::Event(event))),
        );
        let mut job = spending::fund(
            unfunded,
            Funding {
                model: session.model.as_deref(),
                ..Funding::default()
            },
        );
        let user: User = Arc::new(move |question| {
            let (reply, answer) = oneshot::channel();
            questions.send(Message::Job(number, Report::Question(question, reply)));
            answer.map(Result::ok).boxed()
        });
        (job.answers, job.approves) = (
            Some(user.clone()).filter(|_| !session.is_elicit_off),
            Some(user),
        );
        job
    }

    /// Starts long work in the background, with a fresh transcript and a saved log.
    pub fn start<F: Future<Output = Result<JobCallback>> + Send + 'static>(
        &mut self,
        title: impl Into<String>,
        work: impl FnOnce(Job) -> F,
    ) {
        if let Some(active) = &self.author.session.active {
            return self.say(format!(
                "{} is still running; {} stops it.",
                active.title,
                self.look.key(Action::Back)
            ));
        }
        (self.author.session.transcript, self.author.session.last_run) =
            (Transcript::default(), None);
        self.continue_with(title.into(), work);
    }

    fn continue_with<F: Future<Output = Result<JobCallback>> + Send + 'static>(
        &mut self,
        title: String,
        work: impl FnOnce(Job) -> F,
    ) {
        self.author.session.number += 1;
        self.author.session.agents.clear();
        let (mut job, outbox, number) =
            (self.job(), self.outbox.clone(), self.author.session.number);
        job.events = log::record(&job.events, self.snapshot().root(), &title).0;
        self.author.session.active = Some(Active {
            title,
            progress: None,
            cancel: job.cancel.clone(),
        });
        self.author.session.transcript.is_held = false;
        if self.screens.current == super::screens::Screen::Author {
            self.author.focus(Pane::Transcript);
        }
        let work = work(job.clone());
        self.runtime.spawn(async move {
            outbox.send(Message::Job(
                number,
                Report::Done(job.until_cancelled(work).await),
            ))
        });
    }

    pub fn job_reported(&mut self, number: u64, report: Report) {
        let session = &mut self.author.session;
        if let Report::Event(Event::Usage { usage, .. }) = &report {
            session.spent += *usage;
        }
        match report {
            _ if number != session.number => {}
            Report::Event(Event::Progress {
                span: 0,
                done,
                total,
            }) => session
                .active
                .iter_mut()
                .for_each(|active| active.progress = Some((done, total))),
            Report::Event(Event::Agent {
                agent, task, state, ..
            }) => session
                .agents
                .extend((state != AgentState::Destroyed).then_some((task, (agent, state)))),
            Report::Event(event) => session.transcript.take(event),
            Report::Question(question, reply) => {
                session.questions.push_back((question, reply));
                // Keys meant for a file must never answer a question.
                if !self.author.takes_text() {
                    self.show_transcript();
                }
            }
            Report::Done(outcome) => {
                session.questions.clear();
                let title = session
                    .active
                    .take()
                    .map(|active| active.title)
                    .unwrap_or_default();
                match outcome {
                    Ok(callback) => callback(self),
                    Err(failure) if failure.kind == Kind::Cancelled => {
                        self.say(format!("Stopped {title}."))
                    }
                    Err(failure) => {
                        session
                            .transcript
                            .note("status.error", &format!("✗ {failure}"));
                        self.warn(failure);
                    }
                }
            }
        }
    }

    pub fn show_transcript(&mut self) {
        self.author.focus(Pane::Transcript);
    }
}
