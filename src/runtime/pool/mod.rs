//! The one scheduler for work in parallel: plan steps, test cases and the factory's roles.
//!
//! Each task is served by a new `agent` of some `agent_type`, which the `scheduler` chooses. A task
//! starts only once those that it comes after have succeeded, and no limit on the number of agents
//! is ever passed.

mod agent;
mod agent_type;
pub mod config;
mod history;
mod scheduler;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use tokio::sync::watch;

use self::agent_type::AgentType;
use self::history::History;
use self::scheduler::{Assignment, Placement, QueueOrder, Scheduler};
use crate::base::failure::{Failure, Kind, Result};
use crate::runtime::Job;

type Work<'a, T> = Box<dyn FnOnce(Job) -> BoxFuture<'a, Result<T>> + Send + 'a>;
/// Gives what must be done before the task can execute, if anything. The agent waits in BLOCKED.
pub type Prerequisite<'a> = Box<dyn FnOnce(Job) -> Option<BoxFuture<'a, Result<()>>> + Send + 'a>;

/// What a task asks of the pool.
#[derive(Clone, Debug, Default)]
pub struct Requirements {
    /// Of the task.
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
    pub requirements: Requirements,
    pub prerequisite: Option<Prerequisite<'a>>,
    work: Work<'a, T>,
}

impl<'a, T> Task<'a, T> {
    /// A task that any agent type can take at once. `work` gets the job as that type may do it.
    pub fn new<F: Future<Output = Result<T>> + Send + 'a>(
        name: impl Into<String>,
        work: impl FnOnce(Job) -> F + Send + 'a,
    ) -> Self {
        Self {
            requirements: Requirements {
                name: name.into(),
                ..Requirements::default()
            },
            prerequisite: None,
            work: Box::new(|job| work(job).boxed()),
        }
    }
}

pub struct Pool {
    types: Vec<AgentType>,
    order: QueueOrder,
    assignment: Assignment,
    /// The most agents at once, of all types together.
    max_agents: usize,
    pub history: History,
    /// While true, new agents wait in PAUSED.
    pub paused: watch::Receiver<bool>,
    /// After such a failure, no further task starts.
    pub halts_on: fn(&Failure) -> bool,
}

/// A task that has ended.
struct Finished<T> {
    placement: Placement,
    outcome: Result<T>,
    took: Duration,
}

impl Pool {
    /// A pool with one agent type, which takes any task. It halts on any failure.
    pub fn general(max_agents: usize) -> Self {
        let (_, never_paused) = watch::channel(false);
        Self {
            types: vec![AgentType::general()],
            order: QueueOrder::default(),
            assignment: Assignment::default(),
            max_agents: max_agents.max(1),
            history: History::default(),
            paused: never_paused,
            halts_on: |_| true,
        }
    }

    /// Why no agent type can take the task, if none can.
    pub fn refusal(&self, task: &Requirements) -> Option<String> {
        let mut reasons = Vec::new();
        for agent_type in &self.types {
            if agent_type.is_candidate_for(task) {
                // One type with no refusal is enough.
                let why = agent_type.refusal(task)?;
                reasons.push(format!("{} {why}", agent_type.name));
            }
        }
        if reasons.is_empty() {
            reasons.push("there is none of that name".to_owned());
        }
        let reasons = reasons.join("; ");
        Some(format!("no agent type can take {}: {reasons}", task.name))
    }

    /// Each task's outcome, in the order of the tasks; `None` for one that never started.
    pub async fn run<T: Send>(
        &mut self,
        job: &Job,
        tasks: Vec<Task<'_, T>>,
    ) -> Result<Vec<Option<Result<T>>>> {
        if let Some(why) = tasks
            .iter()
            .find_map(|task| self.refusal(&task.requirements))
        {
            return Err(Kind::Denied.because(why));
        }
        let requirements = tasks.iter().map(|task| task.requirements.clone()).collect();
        let mut scheduler = Scheduler::new(self, requirements);
        let mut outcomes: Vec<_> = tasks.iter().map(|_| None).collect();
        let mut unstarted: Vec<_> = tasks.into_iter().map(Some).collect();
        let mut running = FuturesUnordered::new();
        let mut finished_count = 0;
        let mut is_halted = false;
        loop {
            job.events.progress(finished_count, outcomes.len());
            while !is_halted
                && !job.cancel.is_cancelled()
                && running.len() < self.max_agents
                && let Some(placement) = scheduler.take_next(self)
                && let Some(task) = unstarted[placement.task].take()
            {
                running.push(self.start(job, task, placement).boxed());
            }
            let Some(finished) = running.next().await else {
                return Ok(outcomes);
            };
            let Finished {
                placement,
                outcome,
                took,
            } = finished;

            scheduler.release(placement);
            match &outcome {
                Ok(_) => scheduler.queue_dependents_of(placement.task),
                Err(failure) => is_halted |= (self.halts_on)(failure),
            }
            // A task that the user stopped says nothing about its agent type.
            if !job.cancel.is_cancelled() {
                let agent_type = &self.types[placement.agent_type];
                self.history.add(&agent_type.name, &outcome, took);
            }
            outcomes[placement.task] = Some(outcome);
            finished_count += 1;
        }
    }

    fn start<'a, T: Send>(
        &self,
        job: &Job,
        task: Task<'a, T>,
        placement: Placement,
    ) -> impl Future<Output = Finished<T>> + use<'a, T> {
        let agent_type = self.types[placement.agent_type].clone();
        let serving = agent::serve(job.clone(), agent_type, task, self.paused.clone());
        let started = Instant::now();
        async move {
            let outcome = serving.await;
            Finished {
                placement,
                outcome,
                took: started.elapsed(),
            }
        }
    }
}

/// Runs independent tasks and gives all their results. After a failure it lets the tasks under way
/// end, and gives the failure of the earliest task.
pub async fn all<T: Send>(job: &Job, max_agents: usize, tasks: Vec<Task<'_, T>>) -> Result<Vec<T>> {
    let task_count = tasks.len();
    let outcomes = Pool::general(max_agents).run(job, tasks).await?;
    let mut results = Vec::new();
    for outcome in outcomes.into_iter().flatten() {
        results.push(outcome?);
    }
    if results.len() < task_count {
        return Err(Kind::Cancelled.because("stopped"));
    }
    Ok(results)
}
