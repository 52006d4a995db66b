//! The three rules that order a plan's steps where the plan itself does not.

use super::graph::Graph;
use super::plan::{Remarks, Step, StepKind};
use crate::base::globs::Pattern;

/// Adds the rules' edges to the plan's own. Where the two conflict, the plan wins and the conflict
/// is a risk.
pub fn apply_rules(graph: &mut Graph, steps: &[Step], remarks: &mut Remarks) {
    let as_written = graph.clone();
    put_git_last(graph, steps, remarks);
    verify_after_writing(graph, &as_written, steps, remarks);
    separate_conflicts(graph, steps);
}

/// A git step follows every other step, except the git steps below it in the file.
fn put_git_last(graph: &mut Graph, steps: &[Step], remarks: &mut Remarks) {
    let is_git = |step: usize| steps[step].kind == Some(StepKind::Git);
    for git in (0..steps.len()).filter(|&step| is_git(step)) {
        for other in (0..steps.len()).rev() {
            if other >= git && is_git(other) {
                continue;
            }
            if !graph.try_add_edge(other, git) {
                let risk = format!(
                    "{} is a git step, yet the plan puts it before {}",
                    steps[git].id, steps[other].id
                );
                remarks.risk(git, risk);
            }
        }
    }
}

/// A verification step follows every step that writes.
fn verify_after_writing(
    graph: &mut Graph,
    as_written: &Graph,
    steps: &[Step],
    remarks: &mut Remarks,
) {
    // From the last, so that two checks which both write keep their order in the file.
    for check in (0..steps.len()).rev() {
        if steps[check].kind != Some(StepKind::Verification) {
            continue;
        }
        for writer in (0..steps.len()).rev() {
            if writer == check || steps[writer].writes.is_empty() {
                continue;
            }
            if graph.try_add_edge(writer, check) {
                continue;
            }
            // The rules themselves may have put a git step or another check later.
            if steps[writer].kind.is_none() || as_written.has_path(check, writer) {
                let risk = format!(
                    "{} verifies, yet the plan puts it before {}, which writes",
                    steps[check].id, steps[writer].id
                );
                remarks.risk(check, risk);
            }
        }
    }
}

/// If one step writes files that another uses, they run in their order in the file.
fn separate_conflicts(graph: &mut Graph, steps: &[Step]) {
    let files: Vec<_> = steps.iter().map(FileUse::of).collect();
    for second in 0..steps.len() {
        for first in (0..second).rev() {
            if graph.has_path(first, second) || graph.has_path(second, first) {
                continue;
            }
            if files[first].disturbs(&files[second]) || files[second].disturbs(&files[first]) {
                graph.try_add_edge(first, second);
            }
        }
    }
}

struct FileUse {
    writes: Vec<Pattern>,
    reads: Vec<Pattern>,
}

impl FileUse {
    fn of(step: &Step) -> Self {
        Self {
            writes: step.writes.iter().map(|glob| Pattern::new(glob)).collect(),
            reads: step.reads.iter().map(|glob| Pattern::new(glob)).collect(),
        }
    }

    fn disturbs(&self, other: &Self) -> bool {
        self.writes.iter().any(|written| {
            let mut used = other.writes.iter().chain(&other.reads);
            used.any(|used| written.overlaps(used))
        })
    }
}
