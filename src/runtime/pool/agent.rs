//! The life of one agent, which serves one task.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use serde_json::Value;
use tokio::sync::watch;

use super::Task;
use super::profile::AgentType;
use crate::base::event::{AgentState as State, Events, SpanKind};
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;

impl State {
    /// Cancelling, which destroys from any state, is not a move that an agent can choose.
    pub fn may_become(self, next: Self) -> bool {
        use State::*;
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

struct Life {
    events: Events,
    name: String,
    task: String,
    state: State,
}

impl Life {
    fn enter(&mut self, next: State) {
        debug_assert!(
            self.state.may_become(next),
            "{:?} cannot become {next:?}",
            self.state
        );
        self.state = next;
        self.events.agent(&self.name, &self.task, next);
    }
}

/// However the work ends, a dropped future included, the agent is destroyed.
impl Drop for Life {
    fn drop(&mut self) {
        self.events.agent(&self.name, &self.task, State::Destroyed);
    }
}

pub async fn serve<T: Send>(
    job: Job,
    kind: AgentType,
    task: Task<'_, T>,
    mut paused: watch::Receiver<bool>,
) -> Result<T> {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    let Task {
        needs,
        obstacle,
        work,
    } = task;
    let mut span = job.events.begin(SpanKind::Task, &needs.name, &Value::Null);
    let name = format!("{}-{}", kind.name, NEXT.fetch_add(1, Ordering::Relaxed));
    let mut life = Life {
        events: span.events.clone(),
        name,
        task: needs.name,
        state: State::Spawning,
    };
    life.events.agent(&life.name, &life.task, State::Spawning);
    let living = async {
        life.enter(State::Initializing);
        let own = kind
            .equip(Job {
                events: life.events.clone(),
                ..job.clone()
            })
            .inspect_err(|_| life.enter(State::Failed))?;
        life.enter(State::Idle);
        if *paused.borrow() {
            life.enter(State::Paused);
            let _ = paused.wait_for(|is_paused| !is_paused).await;
            life.enter(State::Idle);
        }
        life.enter(State::Assigned);
        let mut cleared = Ok(());
        if let Some(clearing) = obstacle.and_then(|obstacle| {
            obstacle(Job {
                events: life.events.clone(),
                ..job.clone()
            })
        }) {
            life.enter(State::Blocked);
            cleared = clearing.await;
            life.enter(State::Assigned);
        }
        life.enter(State::Executing);
        let seconds = kind.limits.timeout_seconds.unwrap_or(1e9);
        let late = |_| {
            Err(Kind::Limit.because(format!(
                "the agent type `{}` allows {seconds} s, and they ran out",
                kind.name
            )))
        };
        let outcome = match cleared {
            Ok(()) => {
                tokio::time::timeout(Duration::from_secs_f64(seconds.clamp(0.0, 1e9)), work(own))
                    .await
                    .unwrap_or_else(late)
            }
            Err(failure) => Err(failure),
        };
        let ending: &[_] = if outcome.is_ok() {
            &[State::Reporting, State::Completed]
        } else {
            &[State::Failed]
        };
        ending.iter().for_each(|state| life.enter(*state));
        outcome
    };
    let outcome = job.until_cancelled(living).await;
    span.end(&outcome.as_ref().map(|_| Value::Null).map_err(Clone::clone));
    outcome
}
