//! The order of a plan's steps: its own edges, and those that the three rules add.

use fixedbitset::FixedBitSet;

use super::plan::{Remarks, Step, StepKind};
use crate::base::globs::Pattern;

#[derive(Clone, Default)]
pub struct Graph {
    /// For each step, those that must finish first.
    pub before: Vec<Vec<usize>>,
    /// For each step, all that come after it by any path.
    later: Vec<FixedBitSet>,
}

impl Graph {
    pub fn new(steps: usize) -> Self {
        Self {
            before: vec![Vec::new(); steps],
            later: vec![FixedBitSet::with_capacity(steps); steps],
        }
    }

    pub fn edges(&self) -> Vec<[usize; 2]> {
        let mut edges = Vec::new();
        for (to, before) in self.before.iter().enumerate() {
            edges.extend(before.iter().map(|&from| [from, to]));
        }
        edges.sort_unstable();
        edges
    }

    pub fn leads(&self, from: usize, to: usize) -> bool {
        self.later[from].contains(to)
    }

    /// Refuses an edge that would close a cycle.
    pub fn add(&mut self, from: usize, to: usize) -> bool {
        if from == to || self.leads(to, from) {
            return false;
        }
        if !self.leads(from, to) {
            let mut gained = self.later[to].clone();
            gained.insert(to);
            self.later
                .iter_mut()
                .enumerate()
                .filter(|(step, later)| *step == from || later.contains(from))
                .for_each(|(_, later)| later.union_with(&gained));
        } else if self.before[to].contains(&from) {
            return true;
        }
        self.before[to].push(from);
        true
    }

    /// The steps before this one that no other of them follows.
    pub fn nearest(&self, step: usize) -> Vec<usize> {
        let all = &self.before[step];
        let mut nearest: Vec<_> = all
            .iter()
            .copied()
            .filter(|&earlier| !all.iter().any(|&other| self.leads(earlier, other)))
            .collect();
        nearest.sort_unstable();
        nearest
    }

    /// The steps on a way from one to the other, both included.
    pub fn way(&self, from: usize, to: usize) -> Vec<usize> {
        let back = |step: &usize| {
            self.before[*step]
                .iter()
                .copied()
                .find(|earlier| *earlier == from || self.leads(from, *earlier))
        };
        let mut way: Vec<_> = std::iter::successors(Some(to), back).collect();
        way.reverse();
        way
    }

    pub fn apply_rules(&mut self, steps: &[Step], remarks: &mut Remarks) {
        let (own, all) = (self.clone(), 0..steps.len());
        let is = |step: usize, kind| steps[step].kind == Some(kind);
        for git in all.clone().filter(|&step| is(step, StepKind::Git)) {
            for other in all
                .clone()
                .rev()
                .filter(|&other| other < git || !is(other, StepKind::Git))
            {
                if !self.add(other, git) {
                    remarks.risk(
                        git,
                        format!(
                            "{} is a git step, yet the plan puts it before {}",
                            steps[git].id, steps[other].id
                        ),
                    );
                }
            }
        }
        // From the last, so that two checks which both write keep their order in the file.
        for check in all
            .clone()
            .rev()
            .filter(|&step| is(step, StepKind::Verification))
        {
            for writer in all
                .clone()
                .rev()
                .filter(|&other| other != check && !steps[other].writes.is_empty())
            {
                if !self.add(writer, check)
                    && (steps[writer].kind.is_none() || own.leads(check, writer))
                {
                    remarks.risk(
                        check,
                        format!(
                            "{} verifies, yet the plan puts it before {}, which writes",
                            steps[check].id, steps[writer].id
                        ),
                    );
                }
            }
        }
        let patterns = |globs: &[String]| {
            globs
                .iter()
                .map(|glob| Pattern::new(glob))
                .collect::<Vec<_>>()
        };
        let files: Vec<_> = steps
            .iter()
            .map(|step| (patterns(&step.writes), patterns(&step.reads)))
            .collect();
        let disturbs = |a: usize, b: usize| {
            files[a].0.iter().any(|written| {
                files[b]
                    .0
                    .iter()
                    .chain(&files[b].1)
                    .any(|used| written.overlaps(used))
            })
        };
        for (first, second) in
            all.flat_map(|second| (0..second).rev().map(move |first| (first, second)))
        {
            if !self.leads(first, second)
                && !self.leads(second, first)
                && (disturbs(first, second) || disturbs(second, first))
            {
                self.add(first, second);
            }
        }
    }

    /// How many steps lie on the longest way to each.
    pub fn depths(&self) -> Vec<usize> {
        let (mut order, mut depths): (Vec<_>, _) =
            ((0..self.before.len()).collect(), vec![0; self.before.len()]);
        order.sort_by_cached_key(|&step| std::cmp::Reverse(self.later[step].count_ones(..)));
        order.into_iter().for_each(|step| {
            depths[step] = self.before[step]
                .iter()
                .map(|&earlier| depths[earlier] + 1)
                .max()
                .unwrap_or(0)
        });
        depths
    }

    /// The heaviest way through; of equals, the longest, and then the first in the file.
    pub fn critical_path(&self, sequence: &[usize], weights: &[u64]) -> Vec<usize> {
        let (mut best, mut previous) =
            (vec![(0u64, 0); sequence.len()], vec![None; sequence.len()]);
        let heaviest = |best: &[(u64, usize)], among: &[usize]| {
            among
                .iter()
                .copied()
                .max_by_key(|&step| (best[step], std::cmp::Reverse(step)))
        };
        for &step in sequence {
            previous[step] = heaviest(&best, &self.before[step]);
            let (weight, length) = previous[step].map_or((0, 0), |earlier| best[earlier]);
            best[step] = (weight.saturating_add(weights[step]), length + 1);
        }
        let mut path: Vec<_> =
            std::iter::successors(heaviest(&best, sequence), |&step| previous[step]).collect();
        path.reverse();
        path
    }

    /// Chains that can run side by side. The critical path is the first.
    pub fn lanes(&self, sequence: &[usize], critical: &[usize]) -> Vec<Vec<usize>> {
        let mut lanes = vec![critical.to_vec()];
        for &step in sequence.iter().filter(|step| !critical.contains(step)) {
            match lanes[1..].iter_mut().find(|lane| {
                lane.last()
                    .is_some_and(|last| self.before[step].contains(last))
            }) {
                Some(lane) => lane.push(step),
                None => lanes.push(vec![step]),
            }
        }
        lanes
    }
}
