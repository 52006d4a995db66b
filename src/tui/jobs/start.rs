//! Starts jobs and short background work, and takes in what they report.

use std::mem;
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
    /// Starts long work as the foreground job, with a fresh transcript and a saved log. `then` gets
    /// its outcome; a failure is shown instead. Returns `None` if another job is in the way.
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
        if !self.may_start_job() {
            return None;
        }
        Some(self.add_job(title.into(), work, then))
    }

    /// Like [`Self::start_job`], but the new job goes on in the last one's transcript.
    pub fn continue_job<T, F>(
        &mut self,
        title: impl Into<String>,
        work: impl FnOnce(Job) -> F,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        if !self.may_start_job() {
            return;
        }
        let earlier = mem::take(self.shared.jobs.foreground_mut());
        self.add_job(title.into(), work, then);
        let job = self.shared.jobs.foreground_mut();
        job.finished_run = earlier.finished_run;
        job.transcript = earlier.transcript;
        job.transcript.follow_end();
    }

    /// The policy that only one job runs at a time. It tells the user if one is in the way.
    fn may_start_job(&mut self) -> bool {
        let Some(running) = self.shared.jobs.running().next() else {
            return true;
        };
        let stop = self.look.key(Action::Back);
        self.say(format!(
            "{} is still running; {stop} stops it.",
            running.title
        ));
        false
    }

    /// Starts a job whatever else is running, and puts it in the foreground.
    pub(in crate::tui) fn add_job<T, F>(
        &mut self,
        title: String,
        work: impl FnOnce(Job) -> F,
        then: impl FnOnce(&mut App, T) + Send + 'static,
    ) -> JobId
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let id = self.shared.jobs.new_id();
        let job = self.register_job(id, title);
        let work = work(job.clone());
        let work = async move {
            let outcome = work.await?;
            Ok(Box::new(move |app: &mut App| then(app, outcome)) as SendCallback)
        };
        self.spawn_job(id, job, work.boxed());
        id
    }

    fn register_job(&mut self, id: JobId, title: String) -> Job {
        tracing::debug!(?id, title, "a job starts");
        let mut job = self.job_reporting_to(id);
        job.events = log::start(&job.events, self.snapshot().root(), &title).events;
        let state = JobState {
            title,
            cancel: Some(job.cancel.clone()),
            ..JobState::default()
        };
        self.shared.jobs.add(id, state);
        if self.is_on_author_screen() {
            self.focus_transcript_pane();
        }
        job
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

    fn job_reporting_to(&self, id: JobId) -> Job {
        let outbox = self.outbox.clone();
        let user: User = Arc::new(move |question| {
            let (reply, answer) = oneshot::channel();
            outbox.send(Message::Job(id, Report::Question(question, reply)));
            answer.map(Result::ok).boxed()
        });
        let mut settings = JobSettings {
            model: self.model.clone(),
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
                // Keys meant for a file must never answer a question.
                if id == jobs.foreground && !self.takes_text() {
                    self.show_transcript();
                }
            }
            Report::Done(outcome) => self.job_ended(id, outcome),
        }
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
                self.say(format!("Stopped {title}."))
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
