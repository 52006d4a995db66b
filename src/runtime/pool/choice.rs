//! Which task goes next, and to which agent type.

use std::cmp::Reverse;

use serde::Deserialize;

use super::{Pool, Requirements};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum QueueOrder {
    /// As the tasks became ready.
    Fifo,
    #[default]
    PriorityQueue,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Assignment {
    RoundRobin,
    LeastLoaded,
    /// The most specialised type, then the best success rate, then the quickest.
    #[default]
    CapacityAware,
}

pub struct Loads {
    running: Vec<usize>,
    /// Whose turn it is, for round robin.
    turn: usize,
}

impl Loads {
    pub fn new(types: usize) -> Self {
        Self {
            running: vec![0; types],
            turn: 0,
        }
    }

    pub fn release(&mut self, kind: usize) {
        self.running[kind] -= 1;
    }

    /// Takes from the queue the first task for which some type has room. Gives the task and the type.
    pub fn take_next(
        &mut self,
        pool: &Pool,
        tasks: &[Requirements],
        queue: &mut Vec<usize>,
    ) -> Option<(usize, usize)> {
        if pool.order == QueueOrder::PriorityQueue {
            queue.sort_by_key(|&task| Reverse(tasks[task].priority));
        }
        let (place, kind) = queue
            .iter()
            .enumerate()
            .find_map(|(place, &task)| Some((place, self.choose(pool, &tasks[task])?)))?;
        (self.running[kind], self.turn) = (self.running[kind] + 1, kind + 1);
        Some((queue.remove(place), kind))
    }

    fn choose(&self, pool: &Pool, task: &Requirements) -> Option<usize> {
        let count = pool.types.len();
        let able = (0..count).filter(|&kind| {
            pool.types[kind]
                .limits
                .concurrent_tasks
                .is_none_or(|most| self.running[kind] < most.get())
                && pool.types[kind].answers_to(task)
                && pool.types[kind].refusal(task).is_none()
        });
        match pool.assignment {
            Assignment::RoundRobin => able.min_by_key(|kind| (kind + count - self.turn) % count),
            Assignment::LeastLoaded => able.min_by_key(|&kind| self.running[kind]),
            Assignment::CapacityAware => able.min_by_key(|&kind| {
                let (kind, record) = (&pool.types[kind], pool.history.of(&pool.types[kind].name));
                (
                    Reverse(kind.fit(task)),
                    Reverse((record.expected_success() * 1000.0) as u32),
                    record.mean_ms(),
                )
            }),
        }
    }
}
