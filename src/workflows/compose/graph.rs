//! The order of a plan's steps, as a graph with no cycles. A step is its index in the plan.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;

#[derive(Clone, Default)]
pub struct Graph {
    /// For each step, those that must finish first.
    before: Vec<Vec<usize>>,
    /// For each step, all that come after it by any path.
    later: Vec<FixedBitSet>,
}

/// How heavy a path is. Weight counts first, and then length.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct PathCost {
    weight: u64,
    length: usize,
}

impl Graph {
    pub fn new(steps: usize) -> Self {
        Self {
            before: vec![Vec::new(); steps],
            later: vec![FixedBitSet::with_capacity(steps); steps],
        }
    }

    /// The steps with an edge to this one, in the order in which the edges were added.
    pub fn predecessors(&self, step: usize) -> &[usize] {
        &self.before[step]
    }

    /// The predecessors that no other predecessor follows.
    pub fn nearest_predecessors(&self, step: usize) -> Vec<usize> {
        let all = self.predecessors(step);
        let mut nearest = all.to_vec();
        nearest.retain(|&earlier| !all.iter().any(|&other| self.has_path(earlier, other)));
        nearest.sort_unstable();
        nearest
    }

    /// Every edge as `[from, to]`, sorted.
    pub fn edges(&self) -> Vec<[usize; 2]> {
        let mut edges = Vec::new();
        for (to, before) in self.before.iter().enumerate() {
            edges.extend(before.iter().map(|&from| [from, to]));
        }
        edges.sort_unstable();
        edges
    }

    pub fn has_path(&self, from: usize, to: usize) -> bool {
        self.later[from].contains(to)
    }

    /// Returns false, and adds nothing, if the edge would close a cycle.
    pub fn try_add_edge(&mut self, from: usize, to: usize) -> bool {
        if from == to || self.has_path(to, from) {
            return false;
        }
        if !self.has_path(from, to) {
            let mut gained = self.later[to].clone();
            gained.insert(to);
            for (step, later) in self.later.iter_mut().enumerate() {
                if step == from || later.contains(from) {
                    later.union_with(&gained);
                }
            }
        } else if self.before[to].contains(&from) {
            return true;
        }
        self.before[to].push(from);
        true
    }

    /// The steps on one path from `from` to `to`, both included.
    pub fn path(&self, from: usize, to: usize) -> Vec<usize> {
        let is_on_a_path = |step: &usize| *step == from || self.has_path(from, *step);
        let mut path = vec![to];
        let mut step = to;
        while let Some(earlier) = self.before[step].iter().copied().find(is_on_a_path) {
            path.push(earlier);
            step = earlier;
        }
        path.reverse();
        path
    }

    /// For each step, how many steps lie on the longest path to it.
    pub fn depths(&self) -> Vec<usize> {
        // A step has more steps after it than any of those has, so this order is topological.
        let mut order: Vec<_> = (0..self.before.len()).collect();
        order.sort_by_cached_key(|&step| Reverse(self.later[step].count_ones(..)));

        let mut depths = vec![0; order.len()];
        for step in order {
            let deepest = self.before[step].iter().map(|&earlier| depths[earlier]);
            depths[step] = deepest.max().map_or(0, |depth| depth + 1);
        }
        depths
    }

    /// The heaviest path; of equals, the longest, and then the first in the file. `sequence` lists
    /// every step after its predecessors.
    pub fn critical_path(&self, sequence: &[usize], weights: &[u64]) -> Vec<usize> {
        let mut costs = vec![PathCost::default(); sequence.len()];
        let mut previous = vec![None; sequence.len()];
        for &step in sequence {
            previous[step] = costliest(&costs, &self.before[step]);
            let so_far = previous[step].map_or(PathCost::default(), |earlier| costs[earlier]);
            costs[step] = PathCost {
                weight: so_far.weight.saturating_add(weights[step]),
                length: so_far.length + 1,
            };
        }

        let mut path = Vec::new();
        let mut next = costliest(&costs, sequence);
        while let Some(step) = next {
            path.push(step);
            next = previous[step];
        }
        path.reverse();
        path
    }

    /// Chains of steps that can run side by side. The critical path is the first.
    pub fn lanes(&self, sequence: &[usize], critical: &[usize]) -> Vec<Vec<usize>> {
        let mut lanes = vec![critical.to_vec()];
        for &step in sequence.iter().filter(|step| !critical.contains(step)) {
            let before = self.predecessors(step);
            let continued = lanes[1..]
                .iter_mut()
                .find(|lane| lane.last().is_some_and(|last| before.contains(last)));
            match continued {
                Some(lane) => lane.push(step),
                None => lanes.push(vec![step]),
            }
        }
        lanes
    }
}

fn costliest(costs: &[PathCost], among: &[usize]) -> Option<usize> {
    let steps = among.iter().copied();
    steps.max_by_key(|&step| (costs[step], Reverse(step)))
}
