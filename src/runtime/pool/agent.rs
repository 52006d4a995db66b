//! The life of one agent, which serves one task and reports each state that it enters.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::Value;
use tokio::sync::watch;

use super::agent_type::AgentType;
use super::{Prerequisite, Task};
use crate::base::event::{AgentState, Events, SpanKind};
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;

/// Stands for no timeout, and keeps a longer one in the range of a `Duration`.
const MAX_TIMEOUT_SECONDS: f64 = 1e9;

impl AgentState {
    /// The moves of the state machine. Cancelling is not among them: it destroys from any state.
    pub fn may_become(self, next: Self) -> bool {
        use AgentState::*;
        matches!(
            (self, next),
            (Spawning, Initializing | Failed)
                | (Initializing, Idle | Failed)
                | (Idle, Assigned | Paused)
                | (Paused, Idle)
                | (Assigned, Executing | Blocked)
                | (Blocked, Assigned)
                | (Executing, Reporting | Failed)
                | (Reporting, Completed)
                | (Completed | Failed, Destroyed)
        )
    }
}

/// Spawns an agent of this type, and has it do the task.
pub async fn serve<T: Send>(
    job: Job,
    agent_type: AgentType,
    task: Task<'_, T>,
    paused: watch::Receiver<bool>,
) -> Result<T> {
    let task_name = &task.requirements.name;
    let mut span = job.events.begin(SpanKind::Task, task_name, &Value::Null);
    let job = Job {
        events: span.events.clone(),
        ..job
    };
    let mut agent = Agent::spawn(agent_type, task_name, job.events.clone());
    let outcome = job.until_cancelled(agent.run(&job, task, paused)).await;
    match &outcome {
        Ok(_) => span.end(&Ok(Value::Null)),
        Err(failure) => {
            tracing::debug!(agent = %agent.name, kind = ?failure.kind, "task failed");
            span.end(&Err(failure.clone()));
        }
    }
    outcome
}

struct Agent {
    /// Its type and a number, as in `general-3`.
    name: String,
    agent_type: AgentType,
    task_name: String,
    state: AgentState,
    events: Events,
}

impl Agent {
    fn spawn(agent_type: AgentType, task_name: &str, events: Events) -> Self {
        static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);
        let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
        let agent = Self {
            name: format!("{}-{number}", agent_type.name),
            agent_type,
            task_name: task_name.to_owned(),
            state: AgentState::Spawning,
            events,
        };
        tracing::debug!(agent = %agent.name, "agent spawned");
        agent.report_state();
        agent
    }

    async fn run<T>(
        &mut self,
        job: &Job,
        task: Task<'_, T>,
        mut paused: watch::Receiver<bool>,
    ) -> Result<T> {
        self.enter(AgentState::Initializing);
        let own_job = match self.agent_type.apply_to(job.clone()) {
            Ok(own_job) => own_job,
            Err(failure) => {
                self.enter(AgentState::Failed);
                return Err(failure);
            }
        };
        self.enter(AgentState::Idle);
        if *paused.borrow() {
            self.enter(AgentState::Paused);
            // This also ends if nobody is left who could resume the pool.
            let _ = paused.wait_for(|is_paused| !is_paused).await;
            self.enter(AgentState::Idle);
        }
        self.enter(AgentState::Assigned);
        let readiness = self.meet_prerequisite(job, task.prerequisite).await;

        // FAILED cannot follow ASSIGNED, so a failed prerequisite passes through EXECUTING too.
        self.enter(AgentState::Executing);
        let outcome = match readiness {
            Ok(()) => within_timeout(&self.agent_type, (task.work)(own_job)).await,
            Err(failure) => Err(failure),
        };
        if outcome.is_ok() {
            self.enter(AgentState::Reporting);
            self.enter(AgentState::Completed);
        } else {
            self.enter(AgentState::Failed);
        }
        outcome
    }

    /// A prerequisite gets the pool's own job, free of this agent type's limits.
    async fn meet_prerequisite(
        &mut self,
        job: &Job,
        prerequisite: Option<Prerequisite<'_>>,
    ) -> Result<()> {
        let Some(work) = prerequisite.and_then(|start| start(job.clone())) else {
            return Ok(());
        };
        self.enter(AgentState::Blocked);
        let outcome = work.await;
        self.enter(AgentState::Assigned);
        outcome
    }

    fn enter(&mut self, next: AgentState) {
        debug_assert!(
            self.state.may_become(next),
            "{:?} cannot become {next:?}",
            self.state
        );
        self.state = next;
        self.report_state();
    }

    fn report_state(&self) {
        self.events.agent(&self.name, &self.task_name, self.state);
    }
}

/// However the work ends, a dropped future included, the agent is destroyed.
impl Drop for Agent {
    fn drop(&mut self) {
        self.state = AgentState::Destroyed;
        self.report_state();
    }
}

async fn within_timeout<T>(agent_type: &AgentType, work: BoxFuture<'_, Result<T>>) -> Result<T> {
    let seconds = agent_type.limits.timeout_seconds;
    let seconds = seconds.unwrap_or(MAX_TIMEOUT_SECONDS);
    let timeout = Duration::from_secs_f64(seconds.clamp(0.0, MAX_TIMEOUT_SECONDS));
    match tokio::time::timeout(timeout, work).await {
        Ok(outcome) => outcome,
        Err(_) => Err(Kind::Limit.because(format!(
            "the agent type `{}` allows {seconds} s, and they ran out",
            agent_type.name
        ))),
    }
}
