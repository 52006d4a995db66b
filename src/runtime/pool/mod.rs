//! The one scheduler for work in parallel: plan steps, test cases and the factory's roles.

mod agent;
mod choice;
pub mod config;
pub mod profile;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::time::Instant;

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::watch;

pub use choice::{Assignment, QueueOrder};
use profile::{AgentType, History};

use crate::base::failure::{Failure, Kind, Result};
use crate::runtime::Job;

type Work<'a, T> = Box<dyn FnOnce(Job) -> BoxFuture<'a, Result<T>> + Send + 'a>;
/// Gives what must be done before the task can execute, if anything.
pub type Prerequisite<'a> = Box<dyn FnOnce(Job) -> Option<BoxFuture<'a, Result<()>>> + Send + 'a>;

/// What a task asks of the pool.
#[derive(Clone, Debug, Default)]
pub struct Requirements {
    pub name: String,
    pub skill: Option<String>,
    pub tools: Vec<String>,
    /// Only this agent type will do.
    pub agent: Option<String>,
    /// Higher goes first.
    pub priority: i64,
    /// The indexes of the tasks that must have succeeded.
    pub after: Vec<usize>,
}

pub struct Task<'a, T> {
    pub needs: Requirements,
    pub obstacle: Option<Prerequisite<'a>>,
    work: Work<'a, T>,
}

impl<'a, T> Task<'a, T> {
    pub fn new<F: Future<Output = Result<T>> + Send + 'a>(
        name: impl Into<String>,
        work: impl FnOnce(Job) -> F + Send + 'a,
    ) -> Self {
        Self {
            needs: Requirements {
                name: name.into(),
                ..Requirements::default()
            },
            obstacle: None,
            work: Box::new(|job| work(job).boxed()),
        }
    }
}

pub struct Pool {
    pub types: Vec<AgentType>,
    pub order: QueueOrder,
    pub assignment: Assignment,
    /// The most agents at once, of all types together.
    pub width: usize,
    pub history: History,
    /// While true, new agents wait in PAUSED.
    pub paused: watch::Receiver<bool>,
    /// After such a failure, no further task starts.
    pub halts_on: fn(&Failure) -> bool,
}

impl Pool {
    /// One general agent type.
    pub fn general(width: usize) -> Self {
        Self {
            types: vec![AgentType::general()],
            order: QueueOrder::default(),
            assignment: Assignment::default(),
            width: width.max(1),
            history: History::default(),
            paused: watch::channel(false).1,
            halts_on: |_| true,
        }
    }

    /// Why no agent type can take the task, if none can.
    pub fn refusal(&self, needs: &Requirements) -> Option<String> {
        let reasons: Option<Vec<_>> = self
            .types
            .iter()
            .filter(|kind| kind.answers_to(needs))
            .map(|kind| {
                kind.refusal(needs)
                    .map(|why| format!("{} {why}", kind.name))
            })
            .collect();
        reasons.map(|reasons| {
            format!(
                "no agent type can take {}: {}",
                needs.name,
                if reasons.is_empty() {
                    "there is none of that name".into()
                } else {
                    reasons.join("; ")
                }
            )
        })
    }

    /// Each task's outcome; `None` for one that never started.
    pub async fn run<T: Send>(
        &mut self,
        job: &Job,
        tasks: Vec<Task<'_, T>>,
    ) -> Result<Vec<Option<Result<T>>>> {
        if let Some(why) = tasks.iter().find_map(|task| self.refusal(&task.needs)) {
            return Err(Kind::Denied.because(why));
        }
        let needs: Vec<_> = tasks.iter().map(|task| task.needs.clone()).collect();
        let mut outcomes: Vec<_> = needs.iter().map(|_| None).collect();
        let mut tasks: Vec<_> = tasks.into_iter().map(Some).collect();
        let mut unmet: Vec<BTreeSet<_>> = needs
            .iter()
            .map(|task| task.after.iter().copied().collect())
            .collect();
        let mut queue: Vec<_> = (0..needs.len())
            .filter(|&index| unmet[index].is_empty())
            .collect();
        let (mut loads, mut running, mut done, mut is_halted) = (
            choice::Loads::new(self.types.len()),
            FuturesUnordered::new(),
            0,
            false,
        );
        loop {
            job.events.progress(done, needs.len());
            while !is_halted
                && !job.cancel.is_cancelled()
                && running.len() < self.width
                && let Some((index, kind)) = loads.take_next(self, &needs, &mut queue)
                && let Some(task) = tasks[index].take()
            {
                let (started, serving) = (
                    Instant::now(),
                    agent::serve(
                        job.clone(),
                        self.types[kind].clone(),
                        task,
                        self.paused.clone(),
                    ),
                );
                running
                    .push(async move { (index, kind, serving.await, started.elapsed()) }.boxed());
            }
            let Some((index, kind, outcome, took)) = running.next().await else {
                return Ok(outcomes);
            };
            loads.release(kind);
            match &outcome {
                Ok(_) => queue.extend(
                    (0..needs.len())
                        .filter(|&later| unmet[later].remove(&index) && unmet[later].is_empty()),
                ),
                Err(failure) => is_halted |= (self.halts_on)(failure),
            }
            if !job.cancel.is_cancelled() {
                self.history
                    .add(&self.types[kind].name, outcome.is_ok(), took);
            }
            (outcomes[index], done) = (Some(outcome), done + 1);
        }
    }
}

/// Runs independent tasks and gives all their results, or the first failure once those under way end.
pub async fn all<T: Send>(job: &Job, width: usize, tasks: Vec<Task<'_, T>>) -> Result<Vec<T>> {
    let outcomes = Pool::general(width).run(job, tasks).await?;
    let (count, results) = (
        outcomes.len(),
        outcomes.into_iter().flatten().collect::<Result<Vec<_>>>()?,
    );
    if results.len() == count {
        Ok(results)
    } else {
        Err(Kind::Cancelled.because("stopped"))
    }
}

#[deprecated(note = "use Requirements")]
pub type Needs = Requirements;

#[deprecated(note = "use Prerequisite<'a>")]
pub type Obstacle<'a> = Prerequisite<'a>;

pub mod roster {
    #[deprecated(note = "use pool::config::PoolConfig")]
    pub type Roster = super::config::PoolConfig;
}
