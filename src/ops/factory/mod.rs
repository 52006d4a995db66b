//! Build or improve a skill against gold cases, or only score it.
//!
//! [`prepare`] finds the build to go on with, or starts one. [`build`] and [`evaluate`] then spend.

mod prepare;

use std::path::Path;
use std::sync::Arc;

pub use prepare::{Goal, Request, WrittenBrief, prepare};

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::eval::spending::Approval;
use crate::runtime::Job;
pub use crate::workflows::factory::Options;
use crate::workflows::factory::estimate::Forecast;
use crate::workflows::factory::state::{BuildState, Phase};
use crate::workflows::factory::status::Evaluation;
use crate::workflows::factory::{Factory, panel};

/// Refuses before the interview, and not after it, a build that has no model to run on.
pub fn require_model(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<()> {
    let Err(no_model) = job.model("the factory") else {
        return Ok(());
    };
    // A finished build is only reported again.
    let saved = BuildState::load(snapshot.root(), &request.name)?;
    if !request.fresh && saved.is_some_and(|saved| saved.phase == Phase::Done) {
        return Ok(());
    }
    Err(no_model)
}

/// What the rest of the build may cost, with at most this many experiments in this run.
pub fn build_forecast(
    job: &Job,
    snapshot: &Snapshot,
    state: &BuildState,
    experiments: Option<usize>,
) -> Forecast {
    Forecast::of_build(job, snapshot, state, experiments)
}

/// Runs the build to its end, or until a budget stops it. Each step is saved.
pub async fn build(
    job: &Job,
    snapshot: &Snapshot,
    state: BuildState,
    options: Options,
    approval: &Approval,
) -> Result<BuildState> {
    let forecast = build_forecast(job, snapshot, &state, options.experiments);
    confirm(job, &forecast, approval).await?;
    Factory::open(job, snapshot, state, options)?.run().await
}

pub fn evaluation_forecast(job: &Job, snapshot: &Snapshot, state: &BuildState) -> Forecast {
    Forecast::of_evaluation(job, snapshot, state)
}

/// Scores the skill as it is. It leaves any saved build alone.
pub async fn evaluate(
    job: &Job,
    snapshot: &Snapshot,
    state: BuildState,
    approval: &Approval,
) -> Result<Evaluation> {
    confirm(job, &evaluation_forecast(job, snapshot, &state), approval).await?;
    let options = Options {
        experiments: None,
        watcher: Arc::new(|_| {}),
    };
    let factory = Factory::open(job, snapshot, state, options)?;
    factory.evaluate().await
}

async fn confirm(job: &Job, forecast: &Forecast, approval: &Approval) -> Result<()> {
    if job.model.is_none() || !forecast.is_large() {
        return Ok(());
    }
    approval.confirm_large(job, &forecast.to_string()).await
}

/// Has the model list how the skill could fail.
pub async fn premortem(job: &Job, skill: &Skill) -> Result<String> {
    panel::premortem(job, skill).await
}

pub fn saved_build(root: &Path, name: &str) -> Result<BuildState> {
    BuildState::load(root, name)?.ok_or_else(|| {
        Kind::NotFound.because(format!(
            "there is no build of `{name}`; for other work, run the `handoff` skill"
        ))
    })
}
