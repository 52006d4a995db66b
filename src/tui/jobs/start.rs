//! Starts jobs and short background work, and takes in what they report.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::BoxFuture;
use tokio::sync::oneshot;

use super::{JobId, JobState, Report};
use crate::base::event::User;
use crate::base::failure::{Kind, Result};
use crate::ops::job::JobSettings;
use crate::runtime::{Job, log};
use crate::tui::actions::Action;
use crate::tui::app::{App, Message, SendCallback};

type Work = BoxFuture<'static, Result<SendCallback>>;

impl App {
    /// Starts long work in the foreground, with a saved log. `then` gets its outcome; a failure is
    /// shown instead. Returns `None` if such work is running already, since the two would share their
    /// journal and their screen.
    pub fn start_job<T, F>(
        &mut self,
        title: impl Into<String>,
        work: impl FnOnce(Job) -> F,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) -> Option<JobId>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let title = title.into();
        let is_same_work = |job: &JobState| job.chat.is_none() && job.title == title;
        if self.shared.jobs.running().any(is_same_work) {
            let list = self.look.key(Action::Jobs);
            self.say(format!("{title} is still running; {list} lists the jobs."));
            return None;
        }
        let id = self.add_job(&title, work, then);
        self.bring_forward(id);
        Some(id)
    }

    /// For work that costs nothing. It always starts, and leaves a conversation or a running job in
    /// view.
    pub fn start_free_job<T, F>(
        &mut self,
        title: &str,
        work: impl FnOnce(Job) -> F,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let id = self.add_job(title, work, then);
        let shown = self.shared.jobs.foreground();
        if !shown.is_running() && !shown.takes_messages() {
            self.bring_forward(id);
        }
    }

    fn add_job<T, F>(
        &mut self,
        title: &str,
        work: impl FnOnce(Job) -> F,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) -> JobId
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let id = self.shared.jobs.add(JobState::titled(title));
        let mut job = self.job_reporting_to(id);
        job.events = log::start(&job.events, self.snapshot().root(), title);
        self.run_job(id, job, work, then);
        id
    }

    fn bring_forward(&mut self, id: JobId) {
        self.shared.jobs.show(id);
        if self.is_on_author_screen() {
            self.focus_transcript_pane();
        }
    }

    /// Sets a job of the list running. `job` must report to it.
    pub fn run_job<T, F>(
        &mut self,
        id: JobId,
        job: Job,
        work: impl FnOnce(Job) -> F,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        if let Some(state) = self.shared.jobs.get_mut(id) {
            tracing::debug!(?id, title = state.title, "a job starts");
            state.cancel = Some(job.cancel.clone());
        }
        let work = work(job.clone());
        let work = async move {
            let outcome = work.await?;
            Ok(Box::new(move |app: &mut App| then(app, outcome)) as SendCallback)
        };
        self.spawn_job(id, job, work.boxed());
    }

    fn spawn_job(&self, id: JobId, job: Job, work: Work) {
        let outbox = self.outbox.clone();
        self.runtime.spawn(async move {
            let outcome = job.until_cancelled(work).await;
            outbox.send(Message::Job(id, Report::Done(outcome)));
        });
    }

    /// A [`Job`] for an estimate or for short work. Any events and questions go to the transcript
    /// that is on screen.
    pub fn side_job(&self) -> Job {
        self.job_reporting_to(self.shared.jobs.foreground)
    }

    pub fn job_reporting_to(&self, id: JobId) -> Job {
        let outbox = self.outbox.clone();
        let user: User = Arc::new(move |question| {
            let (reply, answer) = oneshot::channel();
            outbox.send(Message::Job(id, Report::Question(question, reply)));
            async move {
                match answer.await {
                    Ok(answer) => Some(answer),
                    // The job is being stopped. Its question must stay open, to be answered later.
                    Err(_) => std::future::pending().await,
                }
            }
            .boxed()
        });
        let chat = self.shared.jobs.get(id).and_then(|job| job.chat.as_ref());
        let mut settings = JobSettings {
            model: chat
                .and_then(|chat| chat.own_model.clone())
                .or(self.model.clone()),
            approver: Some(user.clone()),
            ..JobSettings::default()
        };
        if self.skills_may_ask {
            settings.answerer = Some(user);
        }
        let outbox = self.outbox.clone();
        settings.start(&self.home, Arc::new(self.config.clone()), move |event| {
            outbox.send(Message::Job(id, Report::Event(event)));
        })
    }

    /// Does short work that needs no transcript and cannot be stopped, and hands `then` its value.
    pub fn in_background<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        let outbox = self.outbox.clone();
        self.runtime.spawn(async move {
            let value = work.await;
            outbox.call(|app| then(app, value));
        });
    }

    /// The same for work that can fail. A failure is shown, and `then` is not called.
    pub fn try_in_background<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) {
        self.in_background(work, |app, outcome| {
            if let Some(value) = app.attempt(outcome) {
                then(app, value);
            }
        });
    }

    pub fn job_reported(&mut self, id: JobId, report: Report) {
        let jobs = &mut self.shared.jobs;
        match report {
            Report::Event(event) => jobs.take_event(id, event),
            Report::Question(question, reply) => {
                let Some(job) = jobs.all.get_mut(&id) else {
                    return;
                };
                job.questions.push(question, reply);
                self.question_came(id);
            }
            Report::Done(outcome) => self.job_ended(id, outcome),
        }
    }

    fn question_came(&mut self, id: JobId) {
        let jobs = &self.shared.jobs;
        // Keys meant for something else must never answer a question. Whoever leaves a conversation
        // has something else to do, while any other job is waited for.
        let is_waited_for = id == jobs.foreground && jobs.foreground().chat.is_none();
        let is_typing = self.takes_text() || self.screens.current().text_input_hints().is_some();
        if is_waited_for && !is_typing {
            self.show_transcript();
        }
        let is_in_view = id == self.shared.jobs.foreground && self.transcript_has_focus();
        self.rings_bell |= !is_in_view || !self.is_terminal_in_front;
        self.restart_if_outdated(id);
    }

    fn job_ended(&mut self, id: JobId, outcome: Result<SendCallback>) {
        let Some(title) = self.shared.jobs.finish(id) else {
            return;
        };
        let failure_kind = outcome.as_ref().err().map(|failure| failure.kind);
        tracing::debug!(?id, ?failure_kind, "a job has ended");
        match outcome {
            Ok(show_outcome) => show_outcome(self),
            Err(failure) if failure.kind == Kind::Cancelled => {
                if !self.go_on_if_restarting(id) {
                    self.say(format!("Stopped {title}."));
                }
            }
            Err(failure) => {
                if let Some(job) = self.shared.jobs.all.get_mut(&id) {
                    job.transcript.add_error(&format!("✗ {failure}"));
                }
                self.warn(failure);
            }
        }
    }
}
