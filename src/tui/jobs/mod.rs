//! Long work in the background: a run, a test, a plan, a build.
//!
//! Each job has its own title, cancel token, progress, questions, agents and transcript, and every
//! report names the job that it is from, so any number can run together. One job is in the
//! foreground: the transcript pane shows it, and Esc stops it. That only one runs at a time is a
//! policy, which `App::may_start_job` alone decides.

mod pane;
mod questions;
mod start;
mod transcript;

use std::collections::{BTreeMap, HashMap};
use std::mem;

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::actions::{Action, ActionHint};
use super::app::SendCallback;
use crate::base::event::{AgentState, Event, Question, SpanId, Usage};
use crate::base::failure::Result;
use crate::ops::run;
use questions::Questions;
use transcript::Transcript;

/// The span that stands for a job as a whole.
const ROOT_SPAN: SpanId = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct JobId(u64);

/// What a job tells the app.
pub enum Report {
    Event(Event),
    /// With where to send the answer.
    Question(Question, oneshot::Sender<String>),
    /// With what to show of the outcome.
    Done(Result<SendCallback>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Progress {
    pub done: usize,
    pub total: usize,
}

impl Progress {
    /// From 0 to 1.
    pub fn share(self) -> f64 {
        self.done as f64 / self.total.max(1) as f64
    }
}

/// The agent that has one of a job's tasks.
pub struct AgentStatus {
    pub agent: String,
    /// Its last state before it was destroyed.
    pub state: AgentState,
}

/// What the workbench knows of one job.
#[derive(Default)]
pub struct JobState {
    pub title: String,
    /// Set while the job runs.
    cancel: Option<CancellationToken>,
    pub progress: Option<Progress>,
    pub questions: Questions,
    /// By the name of the task.
    pub agents: HashMap<String, AgentStatus>,
    pub transcript: Transcript,
    /// Set if the job ran a skill, and that ended well.
    pub finished_run: Option<run::Outcome>,
}

impl JobState {
    pub fn is_running(&self) -> bool {
        self.cancel.is_some()
    }

    /// Asks the job to stop. It counts as running until it reports that it has.
    pub fn stop(&mut self) {
        self.questions.clear();
        if let Some(cancel) = &self.cancel {
            cancel.cancel();
        }
    }

    fn take_event(&mut self, event: Event) {
        match event {
            Event::Progress {
                span: ROOT_SPAN,
                done,
                total,
            } => self.progress = Some(Progress { done, total }),
            Event::Agent {
                agent, task, state, ..
            } => {
                if state != AgentState::Destroyed {
                    self.agents.insert(task, AgentStatus { agent, state });
                }
            }
            event => self.transcript.take(event),
        }
    }
}

/// The jobs that are running, and the foreground job even after it has ended.
pub struct Jobs {
    all: BTreeMap<JobId, JobState>,
    /// Always in `all`. At first it is a blank job that never ran.
    foreground: JobId,
    newest: JobId,
    /// The job whose outcome is being shown, or last was.
    last_ended: JobId,
    spent: Usage,
}

impl Default for Jobs {
    fn default() -> Self {
        let blank = JobId(0);
        Self {
            all: BTreeMap::from([(blank, JobState::default())]),
            foreground: blank,
            newest: blank,
            last_ended: blank,
            spent: Usage::default(),
        }
    }
}

impl Jobs {
    /// `None` once the job has ended and another has taken the foreground.
    pub fn get(&self, id: JobId) -> Option<&JobState> {
        self.all.get(&id)
    }

    pub fn is_running(&self, id: JobId) -> bool {
        self.get(id).is_some_and(JobState::is_running)
    }

    /// The oldest first.
    pub fn running(&self) -> impl Iterator<Item = &JobState> {
        self.all.values().filter(|job| job.is_running())
    }

    pub fn foreground(&self) -> &JobState {
        &self.all[&self.foreground]
    }

    pub fn foreground_mut(&mut self) -> &mut JobState {
        self.all.entry(self.foreground).or_default()
    }

    /// Notes the run that the job which has just ended made, unless that job is forgotten.
    pub fn set_finished_run(&mut self, run: run::Outcome) {
        if let Some(job) = self.all.get_mut(&self.last_ended) {
            job.finished_run = Some(run);
        }
    }

    /// What all jobs have used since the workbench opened.
    pub fn spent(&self) -> Usage {
        self.spent
    }

    /// For work that is no job of the list.
    pub fn add_spent(&mut self, usage: Usage) {
        self.spent += usage;
    }

    /// The hint that leads the bottom line while there is a job to stop; otherwise none.
    pub fn stop_hint(&self) -> Vec<ActionHint> {
        if self.foreground().is_running() {
            vec![Action::Back.hint("stop")]
        } else {
            Vec::new()
        }
    }

    fn new_id(&mut self) -> JobId {
        self.newest = JobId(self.newest.0 + 1);
        self.newest
    }

    /// Puts a job in the foreground. The one that was there is forgotten if it has ended.
    fn add(&mut self, id: JobId, job: JobState) {
        self.all.retain(|_, job| job.is_running());
        self.all.insert(id, job);
        self.foreground = id;
    }

    fn take_event(&mut self, id: JobId, event: Event) {
        // Tokens count even if their job is forgotten.
        if let Event::Usage { usage, .. } = &event {
            self.spent += *usage;
        }
        if let Some(job) = self.all.get_mut(&id) {
            job.take_event(event);
        }
    }

    /// Marks the job as ended, and returns its title.
    fn finish(&mut self, id: JobId) -> Option<String> {
        let job = self.all.get_mut(&id)?;
        self.last_ended = id;
        job.cancel = None;
        job.questions.clear();
        let title = mem::take(&mut job.title);
        if id != self.foreground {
            self.all.remove(&id);
        }
        Some(title)
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        for job in self.all.values_mut() {
            job.stop();
        }
    }
}
