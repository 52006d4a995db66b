//! Which task goes next, and to which agent type.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use serde::Deserialize;

use super::{Pool, Requirements};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum QueueOrder {
    /// As the tasks became ready.
    Fifo,
    /// The highest priority first.
    #[default]
    PriorityQueue,
}

/// How to choose among the agent types that can take a task.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Assignment {
    RoundRobin,
    LeastLoaded,
    /// The most specialised type, then the best success rate, then the quickest.
    #[default]
    CapacityAware,
}

/// A task and the agent type that takes it, each by its index.
#[derive(Clone, Copy)]
pub struct Placement {
    pub task: usize,
    pub agent_type: usize,
}

/// The state of one run of a pool.
pub struct Scheduler {
    tasks: Vec<Requirements>,
    /// For each task, those that have yet to succeed before it can start.
    waiting_for: Vec<BTreeSet<usize>>,
    /// The tasks that could start now.
    queue: Vec<usize>,
    /// For each agent type, how many tasks it has under way.
    loads: Vec<usize>,
    /// The type whose turn it is, for round robin.
    next_in_turn: usize,
}

impl Scheduler {
    pub fn new(pool: &Pool, tasks: Vec<Requirements>) -> Self {
        let mut waiting_for = Vec::new();
        let mut queue = Vec::new();
        for (index, task) in tasks.iter().enumerate() {
            waiting_for.push(task.after.iter().copied().collect());
            if task.after.is_empty() {
                queue.push(index);
            }
        }
        Self {
            tasks,
            waiting_for,
            queue,
            loads: vec![0; pool.types.len()],
            next_in_turn: 0,
        }
    }

    /// Takes from the queue the first task for which some type has room.
    pub fn take_next(&mut self, pool: &Pool) -> Option<Placement> {
        if pool.order == QueueOrder::PriorityQueue {
            self.queue
                .sort_by_key(|&task| Reverse(self.tasks[task].priority));
        }
        for (position, &task) in self.queue.iter().enumerate() {
            if let Some(agent_type) = self.choose_type(pool, &self.tasks[task]) {
                self.queue.remove(position);
                self.loads[agent_type] += 1;
                self.next_in_turn = agent_type + 1;
                return Some(Placement { task, agent_type });
            }
        }
        None
    }

    /// Frees the room that a task took up.
    pub fn release(&mut self, placement: Placement) {
        self.loads[placement.agent_type] -= 1;
    }

    /// Queues the tasks that were waiting only for this one to succeed.
    pub fn queue_dependents_of(&mut self, succeeded: usize) {
        for (task, waiting_for) in self.waiting_for.iter_mut().enumerate() {
            if waiting_for.remove(&succeeded) && waiting_for.is_empty() {
                self.queue.push(task);
            }
        }
    }

    fn choose_type(&self, pool: &Pool, task: &Requirements) -> Option<usize> {
        let type_count = pool.types.len();
        let able = (0..type_count).filter(|&index| {
            let agent_type = &pool.types[index];
            let max_load = agent_type.limits.concurrent_tasks;
            let has_room = max_load.is_none_or(|max| self.loads[index] < max.get());
            has_room && agent_type.is_candidate_for(task) && agent_type.refusal(task).is_none()
        });
        match pool.assignment {
            Assignment::RoundRobin => {
                let turns_to_wait = |index| (index + type_count - self.next_in_turn) % type_count;
                able.min_by_key(|&index| turns_to_wait(index))
            }
            Assignment::LeastLoaded => able.min_by_key(|&index| self.loads[index]),
            Assignment::CapacityAware => able.min_by_key(|&index| {
                let agent_type = &pool.types[index];
                let record = pool.history.of(&agent_type.name);
                let success_per_mille = (record.expected_success() * 1000.0) as u32;
                (
                    Reverse(agent_type.skill_match(task)),
                    Reverse(success_per_mille),
                    record.mean_ms(),
                )
            }),
        }
    }
}
