//! Runs a plan on the pool.
//!
//! Each result is saved as its step finishes (`journal`), so a run that stops can be resumed and
//! repeats nothing. `step` runs one step, and `recovery` is what its `on_failure` asks for.

mod briefing;
mod changes;
mod journal;
mod recovery;
mod step;

use std::path::Path;
use std::sync::Arc;

use futures::FutureExt;
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{RwLock, watch};

use self::journal::RunJournal;
use self::step::Execution;
use super::PlanAnalysis;
use super::plan::{Budget, StepKind};
use crate::analysis::project::Snapshot;
use crate::base::config::Permissions;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::event::{Speaker, User};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::git::CommitAccess;
use crate::base::text::{excerpt, yaml_flow};
use crate::model::spend_limit::{MaxSpend, SpendLimit};
use crate::runtime::pool::Task;
use crate::runtime::pool::config::PoolConfig;
use crate::runtime::{self, Job};

pub struct Options {
    /// Tells this plan's journal from others'.
    pub name: String,
    /// Keep the results of the last run under this name.
    pub resumes: bool,
    /// While it is true, no step starts.
    pub paused: watch::Receiver<bool>,
    /// Who is asked for the shell and the network.
    pub user: Option<User>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepStatus {
    Done,
    Failed,
    /// It never started, or was cancelled.
    Pending,
}

#[derive(Clone, Serialize)]
pub struct StepOutcome {
    pub id: String,
    pub status: StepStatus,
    pub result: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    /// The files that it wrote or removed.
    pub changed: Vec<String>,
    /// It was finished by an earlier run.
    pub resumed: bool,
}

/// How a run ended.
#[derive(Clone, Serialize)]
pub struct RunReport {
    /// In the order of the plan file.
    pub steps: Vec<StepOutcome>,
    /// The ids of the steps that are not done, in the order in which they would run.
    pub remaining: Vec<String>,
}

/// Runs every step that is not done yet. A step that fails is part of the report, and no error.
pub async fn execute(
    job: &Job,
    snapshot: &Snapshot,
    analysis: &PlanAnalysis,
    options: Options,
) -> Result<RunReport> {
    analysis.refuse_errors(|_| String::new())?;
    let root = snapshot.root();
    let journal = RunJournal::open(root, analysis, &options)?;
    let mut to_run: Vec<_> = (0..analysis.plan.steps.len()).collect();
    to_run.retain(|&step| journal.result(step).is_none());
    let permissions = Permissions::load(&job.home, root)?;
    let user = options.user.as_ref();
    let granted = analysis
        .ask_for_needs(job, &permissions, &to_run, user)
        .await?;
    warn_of_missing_identity(job, root, analysis, &to_run).await;
    journal.begin();
    let execution = Execution {
        analysis,
        snapshot,
        journal,
        granted,
        repeated: RwLock::default(),
    };

    let mut pool = PoolConfig::load(root)?.pool(root, job.parallelism);
    pool.paused = options.paused;
    let job = within_budget(job, analysis.plan.budget);
    let tasks = to_run.iter().map(|&step| task(&execution, step, &to_run));
    let mut endings = pool.run(&job, tasks.collect()).await?;
    if let Err(failure) = pool.history.save(root) {
        job.events.say(Speaker::Notice, &failure.message);
    }

    let mut outcomes = Vec::new();
    for (index, step) in analysis.plan.steps.iter().enumerate() {
        let task_index = to_run.binary_search(&index).ok();
        let error = match task_index.and_then(|task| endings[task].take()) {
            Some(Err(failure)) if failure.kind != Kind::Cancelled => Some(failure),
            _ => None,
        };
        let result = execution.journal.result(index);
        let status = match (&result, &error) {
            (Some(_), _) => StepStatus::Done,
            (None, Some(_)) => StepStatus::Failed,
            (None, None) => StepStatus::Pending,
        };
        outcomes.push(StepOutcome {
            id: step.id.clone(),
            status,
            result: job.events.secrets().hide_in(&result.unwrap_or_default()),
            error,
            changed: execution.journal.changed_files(index),
            resumed: task_index.is_none(),
        });
    }
    Ok(RunReport::new(outcomes, &analysis.sequence))
}

/// A commit comes last, so that it cannot be made should be known first.
async fn warn_of_missing_identity(
    job: &Job,
    root: &Path,
    analysis: &PlanAnalysis,
    steps: &[usize],
) {
    let mut kinds = steps.iter().map(|&step| analysis.plan.steps[step].kind);
    if kinds.any(|kind| kind == Some(StepKind::Git))
        && root.join(".git").exists()
        && CommitAccess::of(root).await.identity.is_empty()
    {
        let notice = "git does not know who you are, so a commit may fail; set user.name and \
                      user.email with `git config`";
        job.events.say(Speaker::Notice, notice);
    }
}

fn within_budget(job: &Job, budget: Budget) -> Job {
    const OWNER: &str = "the plan";
    let max_spend = MaxSpend {
        tokens: budget.max_tokens,
        cost: None,
    };
    let mut job = job
        .clone()
        .with_spend_limit(SpendLimit::new(max_spend, OWNER));
    let tool_calls = runtime::Budget::new(OWNER.into(), budget.max_tool_calls, None);
    job.budgets.push(Arc::new(tool_calls));
    job
}

/// The pool's task for one step. The pool knows tasks by their place in `to_run`.
fn task<'a>(execution: &'a Execution, step: usize, to_run: &[usize]) -> Task<'a, Value> {
    let mut requirements = execution.analysis.requirements(step);
    requirements.after = requirements
        .after
        .iter()
        .filter_map(|earlier| to_run.binary_search(earlier).ok())
        .collect();

    let mut task = Task::new("", move |job| execution.run_step(job, step));
    task.requirements = requirements;
    task.prerequisite = Some(Box::new(move |job| {
        if execution.inputs_to_backtrack(step).is_empty() {
            return None;
        }
        Some(execution.backtrack(job, step).boxed())
    }));
    task
}

impl RunReport {
    fn new(steps: Vec<StepOutcome>, sequence: &[usize]) -> Self {
        let remaining = sequence
            .iter()
            .map(|&step| &steps[step])
            .filter(|step| step.status != StepStatus::Done)
            .map(|step| step.id.clone())
            .collect();
        Self { steps, remaining }
    }

    pub fn is_finished(&self) -> bool {
        self.remaining.is_empty()
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.table(self.steps.iter().map(StepOutcome::row));
        let writers = self.steps.iter().filter(|step| !step.changed.is_empty());
        let files = |step: &StepOutcome| excerpt(&step.changed.join(", "), 400);
        doc.section(
            "Changed",
            writers.map(|step| row![Strong: step.id, Plain: files(step)]),
        );
        if !self.is_finished() {
            doc.text(Tone::Dim, "Resuming goes on from the steps that are done.");
        }
        doc
    }
}

impl StepOutcome {
    fn row(&self) -> Row {
        if let Some(failure) = &self.error {
            return row![Bad: "failed", Strong: self.id, Plain: failure];
        }
        if self.status != StepStatus::Done {
            return row![Dim: "pending", Strong: self.id, Plain: ""];
        }
        let status = if self.resumed { "done before" } else { "done" };
        row![Good: status, Strong: self.id, Plain: excerpt(&yaml_flow(&self.result), 200)]
    }
}
