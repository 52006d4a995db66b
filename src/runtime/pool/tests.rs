use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use tokio::time::sleep;

use super::agent_type::Limits;
use super::*;
use crate::base::event::{AgentState, Event};
use crate::base::testing::runs;
use crate::runtime::testing;

/// An agent has entered a state.
struct Move {
    agent: String,
    task: String,
    state: AgentState,
}

/// A job, and the moves of its agents in order.
struct WatchedJob {
    job: Job,
    moves: Arc<Mutex<Vec<Move>>>,
}

impl WatchedJob {
    fn new() -> Self {
        let moves = Arc::new(Mutex::new(Vec::new()));
        let recorded = moves.clone();
        let job = testing::job(move |event| {
            if let Event::Agent {
                agent, task, state, ..
            } = event
            {
                recorded.lock().unwrap().push(Move { agent, task, state });
            }
        });
        Self { job, moves }
    }
}

fn agent_type(name: &str, skills: &[&str], concurrent_tasks: usize) -> AgentType {
    AgentType {
        name: name.into(),
        skills: skills.iter().map(|skill| skill.to_string()).collect(),
        limits: Limits {
            concurrent_tasks: concurrent_tasks.try_into().ok(),
            ..Limits::default()
        },
        ..AgentType::default()
    }
}

/// A task that succeeds after this many milliseconds.
fn skill_task(skill: &str, ms: u64) -> Task<'static, ()> {
    let mut task = Task::new(skill, move |_| sleep(Duration::from_millis(ms)).map(Ok));
    task.requirements.skill = Some(skill.into());
    task
}

/// Runs the tasks, and lists them as they were spawned. "1:g" is the task at index 1, on a type
/// whose name begins with g.
async fn spawn_order(mut pool: Pool, mut tasks: Vec<Task<'_, ()>>) -> String {
    for (index, task) in tasks.iter_mut().enumerate() {
        task.requirements.name = index.to_string();
    }
    let WatchedJob { job, moves } = WatchedJob::new();
    pool.run(&job, tasks).await.unwrap();

    let mut spawns = Vec::new();
    for Move { agent, task, state } in moves.lock().unwrap().iter() {
        if *state == AgentState::Spawning {
            spawns.push(format!("{task}:{}", &agent[..1]));
        }
    }
    spawns.join(" ")
}

#[tokio::test(start_paused = true)]
async fn only_the_priority_queue_heeds_priorities() {
    let cases = [
        (QueueOrder::Fifo, "0:g 1:g 2:g"),
        (QueueOrder::PriorityQueue, "1:g 2:g 0:g"),
    ];
    for (order, expected) in cases {
        let mut pool = Pool::general(1);
        pool.order = order;
        let tasks = [0, 9, 5].map(|priority| {
            let mut task = skill_task("s", 1);
            task.requirements.priority = priority;
            task
        });
        assert_eq!(spawn_order(pool, tasks.into()).await, expected, "{order:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_assignment_makes_choices_that_the_others_would_not() {
    let cases = [
        (Assignment::RoundRobin, "0:a 1:b 2:a 3:b"),
        (Assignment::LeastLoaded, "0:a 1:b 2:b 3:b"),
        // `b` has the better record, and `c` names the skill.
        (Assignment::CapacityAware, "0:b 1:b 2:b 3:c"),
    ];
    for (assignment, expected) in cases {
        let mut pool = Pool::general(2);
        pool.assignment = assignment;
        pool.types = vec![
            agent_type("a", &[], 9),
            agent_type("b", &[], 9),
            agent_type("c", &["special"], 9),
        ];
        let failed: Result<()> = Err(Kind::Threw.because("x"));
        pool.history.add("a", &failed, Duration::ZERO);
        let tasks = vec![
            skill_task("plain", 100),
            skill_task("plain", 10),
            skill_task("plain", 10),
            skill_task("special", 10),
        ];
        assert_eq!(spawn_order(pool, tasks).await, expected, "{assignment:?}");
    }
}

#[tokio::test]
async fn a_task_that_no_type_can_take_is_refused_before_any_starts() {
    let WatchedJob { job, moves } = WatchedJob::new();
    let mut pool = Pool::general(2);
    pool.types = vec![agent_type("a", &["kn*"], 1)];
    let tasks = vec![skill_task("known", 0), skill_task("other", 0)];

    let refusal = pool.run(&job, tasks).await.unwrap_err();
    assert_eq!(
        refusal.message,
        "no agent type can take other: a lacks the skill `other`"
    );
    assert!(moves.lock().unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn limits_order_and_states_hold_under_failures_pauses_and_cancellation() {
    const STATE_COUNT: usize = 11;
    let mut random = Rng::with_seed(9);
    let mut states_seen = HashSet::new();
    for _ in 0..runs(300) {
        let WatchedJob { job, moves } = WatchedJob::new();
        let (pause, paused) = watch::channel(random.bool());
        let mut pool = random_pool(&mut random);
        pool.paused = paused;
        let tasks: Vec<_> = (0..random.usize(1..14))
            .map(|index| random_task(index, &mut random))
            .collect();
        let requirements: Vec<_> = tasks.iter().map(|task| task.requirements.clone()).collect();

        let cancels = random.u8(..3) == 0;
        let delay = Duration::from_millis(random.u64(..40));
        let cancel_or_resume = async {
            sleep(delay).await;
            if cancels {
                job.cancel.cancel();
            } else {
                pause.send(false).unwrap();
            }
        };
        let (outcomes, ()) = tokio::join!(pool.run(&job, tasks), cancel_or_resume);

        let moves = moves.lock().unwrap();
        states_seen.extend(moves.iter().map(|entered| entered.state));
        assert_legal_moves(&job, &moves);
        assert_limits_held(&pool, &moves);
        assert_order_held(&requirements, &moves);
        let any_failed = outcomes.unwrap().iter().flatten().any(Result::is_err);
        if !cancels && !any_failed {
            let completions = moves.iter().filter(|it| it.state == AgentState::Completed);
            assert_eq!(completions.count(), requirements.len());
        }
    }
    assert_eq!(states_seen.len(), STATE_COUNT);
}

fn random_pool(random: &mut Rng) -> Pool {
    let assignments = [
        Assignment::RoundRobin,
        Assignment::LeastLoaded,
        Assignment::CapacityAware,
    ];
    let mut pool = Pool::general(random.usize(1..5));
    pool.assignment = random.choice(assignments).unwrap();
    pool.types = vec![
        agent_type("a", &[], random.usize(1..3)),
        agent_type("b", &[], random.usize(1..4)),
    ];
    if random.bool() {
        pool.halts_on = |_| false;
    }
    pool
}

/// It is named by its index. It may fail, come after earlier tasks, or have a prerequisite.
fn random_task(index: usize, random: &mut Rng) -> Task<'static, ()> {
    let duration = Duration::from_millis(random.u64(1..20));
    let outcome = match random.u8(..8) {
        0 => Err(Kind::Threw.because("x")),
        _ => Ok(()),
    };
    let mut task = Task::new(index.to_string(), move |_| {
        sleep(duration).map(|()| outcome)
    });
    for earlier in 0..index {
        if random.u8(..5) == 0 {
            task.requirements.after.push(earlier);
        }
    }
    if random.u8(..6) == 0 {
        task.prerequisite = Some(Box::new(move |_| Some(sleep(duration).map(Ok).boxed())));
    }
    task
}

/// Each agent is spawned, follows the state machine, and is destroyed.
fn assert_legal_moves(job: &Job, moves: &[Move]) {
    let mut states = HashMap::new();
    for Move { agent, state, .. } in moves {
        match states.insert(agent, *state) {
            None => assert_eq!(*state, AgentState::Spawning, "{agent}"),
            Some(_) if job.cancel.is_cancelled() && *state == AgentState::Destroyed => {}
            Some(old) => assert!(old.may_become(*state), "{old:?} to {state:?}"),
        }
    }
    for (agent, last) in states {
        assert_eq!(last, AgentState::Destroyed, "{agent}");
    }
}

fn assert_limits_held(pool: &Pool, moves: &[Move]) {
    let mut living = HashSet::new();
    for Move { agent, state, .. } in moves {
        if *state == AgentState::Destroyed {
            living.remove(agent);
        } else {
            living.insert(agent);
        }
        assert!(living.len() <= pool.max_agents, "{living:?}");
        for AgentType { name, limits, .. } in &pool.types {
            let of_type = living.iter().filter(|agent| agent.starts_with(name));
            let max = limits.concurrent_tasks.unwrap().get();
            assert!(of_type.count() <= max, "over {max} of {name}: {living:?}");
        }
    }
}

/// No task starts until all those that it comes after have completed.
fn assert_order_held(tasks: &[Requirements], moves: &[Move]) {
    let mut completed = HashSet::new();
    for Move { task, state, .. } in moves {
        let index: usize = task.parse().unwrap();
        if *state == AgentState::Spawning {
            for earlier in &tasks[index].after {
                assert!(completed.contains(earlier), "{index} before {earlier}");
            }
        } else if *state == AgentState::Completed {
            completed.insert(index);
        }
    }
}
