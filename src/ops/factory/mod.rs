//! Build or improve a skill against gold cases, or only score it.
//!
//! [`prepare`] finds the build to go on with, or starts one. [`build`] and [`evaluate`] then spend.

mod prepare;

use std::path::Path;
use std::sync::Arc;

pub use prepare::{Goal, Request, WrittenBrief, prepare};

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::event::Speaker;
use crate::base::failure::{Kind, Result};
use crate::eval::spending::{self, Approval};
use crate::model::Model;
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

/// The model that scores the outputs: the one with this name, or else the config's `grader`. `None`
/// leaves it to the job's own.
pub fn judge(job: &Job, name: Option<&str>) -> Result<Option<Arc<dyn Model>>> {
    spending::grader(job, name)
}

fn with_judge(job: &Job, options: &Options) -> Job {
    let mut job = job.clone();
    if let Some(judge) = &options.judge {
        job.model = Some(Ok(judge.clone()));
    }
    job
}

/// What the rest of the build may cost.
pub fn build_forecast(
    job: &Job,
    snapshot: &Snapshot,
    state: &BuildState,
    options: &Options,
) -> Forecast {
    Forecast::of_build(
        job,
        &with_judge(job, options),
        snapshot,
        state,
        options.experiments,
    )
}

/// Runs the build to its end, or until a budget stops it. Each step is saved.
pub async fn build(
    job: &Job,
    snapshot: &Snapshot,
    state: BuildState,
    options: Options,
    approval: &Approval,
) -> Result<BuildState> {
    confirm(
        job,
        &build_forecast(job, snapshot, &state, &options),
        approval,
    )
    .await?;
    Factory::open(job, snapshot, state, options)?.run().await
}

pub fn evaluation_forecast(
    job: &Job,
    snapshot: &Snapshot,
    state: &BuildState,
    options: &Options,
) -> Forecast {
    Forecast::of_evaluation(job, &with_judge(job, options), snapshot, state)
}

/// Scores the skill as it is. It leaves any saved build alone.
pub async fn evaluate(
    job: &Job,
    snapshot: &Snapshot,
    state: BuildState,
    options: Options,
    approval: &Approval,
) -> Result<Evaluation> {
    confirm(
        job,
        &evaluation_forecast(job, snapshot, &state, &options),
        approval,
    )
    .await?;
    Factory::open(job, snapshot, state, options)?
        .evaluate()
        .await
}

/// Shows the estimate, and before large work asks.
async fn confirm(job: &Job, forecast: &Forecast, approval: &Approval) -> Result<()> {
    if job.model.is_none() || forecast.is_empty() {
        return Ok(());
    }
    if forecast.is_large() {
        return approval.confirm_large(job, &forecast.to_string()).await;
    }
    job.events
        .say(Speaker::Notice, &format!("this may take {forecast}"));
    Ok(())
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
