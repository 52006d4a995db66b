//! Long work in the background: a run, a test, a plan, a build.
//!
//! Each job has its own title, cancel token, progress, questions, agents and transcript, and every
//! report names the job that it is from, so any number run together. One is in the foreground: the
//! transcript pane shows it, and Ctrl-C stops it. A conversation is one job, which runs again for
//! each turn.

mod composer;
mod list;
mod pane;
mod questions;
mod start;
mod transcript;
mod view;

use std::collections::{BTreeMap, HashMap};

use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::actions::{Action, ActionHint};
use super::app::SendCallback;
use crate::base::event::{AgentState, Event, Question, ROOT_SPAN, Usage};
use crate::base::failure::Result;
use crate::ops::conversation::Conversation;
use composer::Composer;
use questions::Questions;
pub use transcript::Transcript;

/// How many jobs that have ended stay in the list.
const MAX_ENDED: usize = 12;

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
    pub composer: Composer,
    pub figures: Figures,
    /// Set if the job is a conversation with a skill.
    pub chat: Option<Chat>,
}

pub struct Chat {
    pub conversation: Conversation,
    /// Code has one turn, and takes none.
    pub takes_replies: bool,
    /// How many files it has made in its scratch folder.
    pub made_files: usize,
    /// In the place of the workbench's.
    pub own_model: Option<String>,
    /// The skill has changed since the running turn began.
    pub is_outdated: bool,
    /// The running turn is being stopped only in order to go on under the changed skill.
    pub is_restarting: bool,
}

/// What a job has used.
#[derive(Default)]
pub struct Figures {
    pub usage: Usage,
    /// The last to be called.
    pub model: Option<String>,
    /// The size of the last request and its answer.
    context_tokens: u64,
}

impl Figures {
    fn take(&mut self, event: &Event) {
        if let Event::Usage { model, usage, .. } = event {
            self.usage += *usage;
            self.model = Some(model.clone());
            self.context_tokens = usage.tokens();
        }
    }

    pub fn take_all(&mut self, events: &[Event]) {
        for event in events {
            self.take(event);
        }
    }
}

impl JobState {
    pub fn titled(title: &str) -> Self {
        Self {
            title: title.to_owned(),
            ..Self::default()
        }
    }

    pub fn is_running(&self) -> bool {
        self.cancel.is_some()
    }

    /// Asks the job to stop. It counts as running until it reports that it has.
    pub fn stop(&mut self) {
        if let Some(cancel) = &self.cancel {
            cancel.cancel();
        }
        self.questions.clear();
    }

    fn take_event(&mut self, event: Event) {
        self.figures.take(&event);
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

/// The jobs that are running, and the last few that have ended.
pub struct Jobs {
    all: BTreeMap<JobId, JobState>,
    /// Always in `all`. At first it is a blank job that never ran.
    foreground: JobId,
    newest: JobId,
    /// The job that is shown beside the foreground.
    beside: Option<JobId>,
    /// What the user has written to any of them, the oldest first.
    history: Vec<String>,
    spent: Usage,
}

impl Default for Jobs {
    fn default() -> Self {
        let blank = JobId(0);
        Self {
            all: BTreeMap::from([(blank, JobState::default())]),
            foreground: blank,
            newest: blank,
            beside: None,
            history: Vec::new(),
            spent: Usage::default(),
        }
    }
}

impl Jobs {
    /// `None` some time after the job has ended.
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

    pub fn foreground_id(&self) -> JobId {
        self.foreground
    }

    pub fn get_mut(&mut self, id: JobId) -> Option<&mut JobState> {
        self.all.get_mut(&id)
    }

    /// The newest first.
    pub fn all(&self) -> impl Iterator<Item = (JobId, &JobState)> {
        let listed = self.all.iter().filter(|(_, job)| !job.title.is_empty());
        listed.rev().map(|(id, job)| (*id, job))
    }

    /// The oldest job that waits for an answer.
    pub fn asking(&self) -> Option<(JobId, &JobState)> {
        self.all()
            .filter(|(_, job)| job.questions.count() > 0)
            .last()
    }

    pub fn foreground_and_history(&mut self) -> (&mut JobState, &mut Vec<String>) {
        (
            self.all.entry(self.foreground).or_default(),
            &mut self.history,
        )
    }

    pub fn add_to_history(&mut self, text: String) {
        composer::add_to_history(&mut self.history, text);
    }

    /// Puts a job in the foreground. Two that are side by side stay so only if it is one of them.
    pub fn show(&mut self, id: JobId) {
        if id == self.foreground || !self.all.contains_key(&id) {
            return;
        }
        self.beside = match self.beside {
            Some(other) if other == id => Some(self.foreground),
            _ => None,
        };
        self.foreground = id;
    }

    pub fn beside(&self) -> Option<JobId> {
        self.beside
    }

    pub fn put_beside(&mut self, other: Option<JobId>) {
        self.beside = other.filter(|id| *id != self.foreground && self.all.contains_key(id));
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
            vec![Action::Interrupt.hint("stop")]
        } else {
            Vec::new()
        }
    }

    /// Adds a job, in the background.
    pub fn add(&mut self, job: JobState) -> JobId {
        let is_in_use = |id: JobId, job: &JobState| {
            job.is_running()
                || id == self.foreground
                || Some(id) == self.beside
                || !job.composer.text.is_empty()
        };
        let mut forgotten = Vec::new();
        let mut kept = 0;
        for (id, job) in self.all().filter(|(id, job)| !is_in_use(*id, job)) {
            if kept == MAX_ENDED || job.transcript.is_empty() {
                forgotten.push(id);
            } else {
                kept += 1;
            }
        }
        self.all.retain(|id, _| !forgotten.contains(id));
        self.newest = JobId(self.newest.0 + 1);
        self.all.insert(self.newest, job);
        self.newest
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
        job.cancel = None;
        job.questions.clear();
        Some(job.title.clone())
    }
}

impl Drop for Jobs {
    fn drop(&mut self) {
        for job in self.all.values_mut() {
            job.stop();
        }
    }
}
