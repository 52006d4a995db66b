use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::profile::Limits;
use super::*;
use crate::base::event::{AgentState as State, Event};

type Moves = Arc<Mutex<Vec<(String, String, State)>>>;

fn watched() -> (Job, Moves) {
    let moves = Moves::default();
    let seen = moves.clone();
    let job = crate::runtime::testing::job(move |event| {
        if let Event::Agent {
            agent, task, state, ..
        } = event
        {
            seen.lock().unwrap().push((agent, task, state));
        }
    });
    (job, moves)
}

fn kind(name: &str, skills: &[&str], room: usize) -> AgentType {
    let limits = Limits {
        concurrent_tasks: room.try_into().ok(),
        ..Limits::default()
    };
    AgentType {
        name: name.into(),
        skills: skills.iter().map(|skill| skill.to_string()).collect(),
        limits,
        ..AgentType::default()
    }
}

/// Tasks are `(skill, priority, milliseconds)`. Gives "task:type" as they were spawned.
async fn spawned(mut pool: Pool, tasks: &[(&str, i64, u64)]) -> String {
    let (job, moves) = watched();
    let tasks = tasks
        .iter()
        .enumerate()
        .map(|(index, &(skill, priority, ms))| {
            let mut task = Task::new(index.to_string(), move |_| {
                tokio::time::sleep(Duration::from_millis(ms)).map(Ok)
            });
            (task.needs.skill, task.needs.priority) = (Some(skill.into()), priority);
            task
        });
    pool.run(&job, tasks.collect()).await.unwrap();
    let moves = moves.lock().unwrap();
    let spawns = moves.iter().filter(|(.., state)| *state == State::Spawning);
    spawns
        .map(|(agent, task, _)| format!("{task}:{}", &agent[..1]))
        .collect::<Vec<_>>()
        .join(" ")
}

#[tokio::test(start_paused = true)]
async fn each_strategy_makes_choices_that_the_others_would_not() {
    for (order, want) in [
        (QueueOrder::Fifo, "0:g 1:g 2:g"),
        (QueueOrder::PriorityQueue, "1:g 2:g 0:g"),
    ] {
        assert_eq!(
            spawned(
                Pool {
                    order,
                    ..Pool::general(1)
                },
                &[("s", 0, 1), ("s", 9, 1), ("s", 5, 1)]
            )
            .await,
            want
        );
    }
    let types = || {
        vec![
            kind("a", &[], 9),
            kind("b", &[], 9),
            kind("c", &["special"], 9),
        ]
    };
    let tasks = [
        ("plain", 0, 100),
        ("plain", 0, 10),
        ("plain", 0, 10),
        ("special", 0, 10),
    ];
    for (assignment, want) in [
        (Assignment::RoundRobin, "0:a 1:b 2:a 3:b"),
        (Assignment::LeastLoaded, "0:a 1:b 2:b 3:b"),
        // `b` has the better record, and `c` names the skill.
        (Assignment::CapacityAware, "0:b 1:b 2:b 3:c"),
    ] {
        let mut pool = Pool {
            types: types(),
            assignment,
            ..Pool::general(2)
        };
        pool.history.add("a", false, Duration::ZERO);
        assert_eq!(spawned(pool, &tasks).await, want, "{assignment:?}");
    }
}

#[tokio::test]
async fn a_task_that_no_type_can_take_is_refused_before_any_starts() {
    let (job, moves) = watched();
    let tasks = ["known", "other"].map(|skill| {
        let mut task = Task::new(skill, |_| async { Ok(()) });
        task.needs.skill = Some(skill.into());
        task
    });
    let refusal = Pool {
        types: vec![kind("a", &["kn*"], 1)],
        ..Pool::general(2)
    }
    .run(&job, tasks.into())
    .await
    .unwrap_err();
    assert_eq!(
        refusal.message,
        "no agent type can take other: a lacks the skill `other`"
    );
    assert!(moves.lock().unwrap().is_empty());
}

#[tokio::test(start_paused = true)]
async fn limits_order_and_lives_hold_under_failures_pauses_and_cancellation() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut states = std::collections::HashSet::new();
    for _ in 0..crate::base::testing::runs(300) {
        let (job, moves) = watched();
        let (pause, paused) = watch::channel(random.bool());
        let rooms = [random.usize(1..3), random.usize(1..4)];
        let mut pool = Pool {
            types: vec![kind("a", &[], rooms[0]), kind("b", &[], rooms[1])],
            assignment: [
                Assignment::RoundRobin,
                Assignment::LeastLoaded,
                Assignment::CapacityAware,
            ][random.usize(..3)],
            paused,
            halts_on: if random.bool() { |_| true } else { |_| false },
            ..Pool::general(random.usize(1..5))
        };
        let after: Vec<Vec<_>> = (0..random.usize(1..14))
            .map(|index| (0..index).filter(|_| random.u8(..5) == 0).collect())
            .collect();
        let tasks = after.iter().enumerate().map(|(index, after)| {
            let (wait, fails) = (
                Duration::from_millis(random.u64(1..20)),
                random.u8(..8) == 0,
            );
            let mut task = Task::new(index.to_string(), move |_| {
                tokio::time::sleep(wait).map(move |()| {
                    if fails {
                        Err(Kind::Threw.because("x"))
                    } else {
                        Ok(())
                    }
                })
            });
            task.needs.after = after.clone();
            task.obstacle = (random.u8(..6) == 0).then(|| {
                Box::new(move |_| Some(tokio::time::sleep(wait).map(Ok).boxed())) as Prerequisite
            });
            task
        });
        let tasks = tasks.collect();
        let (cancels, at) = (random.u8(..3) == 0, random.u64(..40));
        let meddle = async {
            tokio::time::sleep(Duration::from_millis(at)).await;
            if cancels {
                job.cancel.cancel()
            } else {
                pause.send(false).unwrap()
            }
        };
        let outcomes = tokio::join!(pool.run(&job, tasks), meddle).0.unwrap();

        let (mut living, mut completed) = (HashMap::<&str, State>::new(), Vec::new());
        let moves = moves.lock().unwrap();
        for (agent, task, state) in moves.iter() {
            let task: usize = task.parse().unwrap();
            states.insert(*state);
            match living.insert(agent, *state) {
                None => assert!(
                    *state == State::Spawning
                        && after[task].iter().all(|input| completed.contains(input))
                ),
                Some(old) => {
                    assert!(
                        old.may_become(*state) || (cancels && *state == State::Destroyed),
                        "{old:?} to {state:?}"
                    )
                }
            }
            completed.extend((*state == State::Completed).then_some(task));
            living.retain(|_, state| *state != State::Destroyed);
            let of = |kind: char| {
                living
                    .keys()
                    .filter(|agent| agent.starts_with(kind))
                    .count()
            };
            assert!(living.len() <= pool.width && of('a') <= rooms[0] && of('b') <= rooms[1]);
        }
        assert!(living.is_empty());
        assert!(
            cancels
                || outcomes.iter().flatten().any(Result::is_err)
                || completed.len() == after.len()
        );
    }
    assert_eq!(states.len(), 11);
}
