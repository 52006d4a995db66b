//! The tools that start an agent: compile, decompile, revise, architect and compose.

use serde::{Deserialize, Serialize};

use super::fresh_snapshot;
use crate::base::disk;
use crate::base::failure::Result;
use crate::base::stage::{Proposal, ProposalReport, ProposalState};
use crate::ops::architect::{self, Architect, Built, Unbuilt};
use crate::ops::compose::Composer;
use crate::ops::generate::{self, Options, Transform};
use crate::ops::review;
use crate::runtime::Frame;
use crate::workflows::compose::PlannerReport;
use crate::workflows::plan_file::PlanDocument;

#[derive(Deserialize)]
pub struct TransformArgs {
    #[serde(rename = "ref")]
    reference: String,
    /// Apply the change, instead of leaving it to wait for the user.
    yes: bool,
    #[serde(flatten)]
    options: Options,
}

pub async fn compile(caller: Frame, args: TransformArgs) -> Result<ProposalReport> {
    transform(Transform::Compile, caller, args).await
}

pub async fn decompile(caller: Frame, args: TransformArgs) -> Result<ProposalReport> {
    transform(Transform::Decompile, caller, args).await
}

pub async fn revise(caller: Frame, args: TransformArgs) -> Result<ProposalReport> {
    transform(Transform::Revise, caller, args).await
}

async fn transform(
    transform: Transform,
    caller: Frame,
    args: TransformArgs,
) -> Result<ProposalReport> {
    let snapshot = fresh_snapshot(&caller).await?;
    let request = generate::Request {
        transform,
        skill: snapshot.find(&args.reference)?.clone(),
        options: args.options,
    };
    let outcome = generate::run(&caller.job(), &snapshot, &request).await?;
    if args.yes && !outcome.needs_a_look {
        apply(&caller, &outcome.proposal).await
    } else {
        hold(&caller, &outcome.proposal)
    }
}

fn hold(caller: &Frame, proposal: &Proposal) -> Result<ProposalReport> {
    review::hold(&caller.run.job.home, caller.snapshot().root(), proposal)?;
    Ok(proposal.report(ProposalState::NotApplied))
}

/// The caller must be allowed to write each file itself, so that it gains no right by these tools.
/// If it is not, the change waits for the user.
async fn apply(caller: &Frame, proposal: &Proposal) -> Result<ProposalReport> {
    let home = &caller.run.job.home;
    let root = caller.snapshot().root();
    let pending = review::hold(home, root, proposal)?;
    for change in &proposal.changes {
        let file = disk::slashed(&root.join(&change.path));
        caller.admit_writing(&file).await?;
    }
    pending.settle(home, root, &proposal.changes)?;
    Ok(proposal.report(ProposalState::Applied))
}

#[derive(Deserialize)]
pub struct ArchitectArgs {
    description: String,
    /// With one, the tool builds it. Without, it only plans.
    plan: Option<PlanDocument>,
    yes: bool,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum ArchitectResult {
    Planned {
        problems: Vec<String>,
        plan: PlanDocument,
    },
    Built {
        #[serde(flatten)]
        report: ProposalReport,
        unbuilt: Vec<Unbuilt>,
    },
}

pub async fn architect(caller: Frame, args: ArchitectArgs) -> Result<ArchitectResult> {
    let snapshot = fresh_snapshot(&caller).await?;
    let job = caller.job();
    let mut architect = Architect::default();
    let Some(plan) = args.plan else {
        let plan = architect.plan(&job, &snapshot, &args.description).await?;
        architect.finish(None);
        let problems = architect::errors(&snapshot, &plan);
        return Ok(ArchitectResult::Planned { problems, plan });
    };
    let Built { proposal, unbuilt } = architect.build(&job, &snapshot, &plan).await?;
    let report = if args.yes {
        apply(&caller, &proposal).await?
    } else {
        hold(&caller, &proposal)?
    };
    Ok(ArchitectResult::Built { report, unbuilt })
}

#[derive(Deserialize)]
pub struct ComposeArgs {
    request: String,
}

pub async fn compose(caller: Frame, args: ComposeArgs) -> Result<PlannerReport> {
    let snapshot = fresh_snapshot(&caller).await?;
    let job = caller.job();
    let composer = Composer::new(&snapshot, &job.config);
    let outcome = composer.plan(&job, &args.request).await?;
    Ok(outcome.report(&snapshot))
}
