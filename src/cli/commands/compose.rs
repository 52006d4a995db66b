//! `compose`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::analysis::project::Snapshot;
use crate::base::disk::slashed;
use crate::base::doc::Tone;
use crate::base::failure::Result;
use crate::cli::flags::{JobFlags, YesFlag};
use crate::cli::output::WithUsage;
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::eval::destination;
use crate::eval::spending::Approval;
use crate::ops::compose::{Composer, RunOptions};
use crate::workflows::compose::plan::Budget;
use crate::workflows::compose::run::RunReport;
use crate::workflows::compose::{PlannerOutcome, PlannerReport};

#[derive(clap::Args)]
#[command(group(clap::ArgGroup::new("what").required(true).args(["request", "check", "run"])))]
pub struct Args {
    /// What to plan, in your own words
    request: Option<String>,
    /// Check a plan, and show its edges, lanes, budget and risks
    #[arg(long, value_name = "PLAN")]
    check: Option<PathBuf>,
    /// Run a plan
    #[arg(long, value_name = "PLAN")]
    run: Option<PathBuf>,
    /// Repeat no step that an earlier run of this plan finished
    #[arg(long, requires = "run")]
    resume: bool,
    /// Plan by a spawn rule: plan_phase, execute_phase, new_project, debug_issue, verify_work, or
    /// the project's
    #[arg(long, value_name = "NAME", requires = "request")]
    workflow: Option<String>,
    /// Write the plan here
    #[arg(long, value_name = "FILE", requires = "request")]
    save_plan: Option<PathBuf>,
    /// The most tool calls that the plan's steps may come to [default: your config]
    #[arg(long, value_name = "N")]
    budget_calls: Option<u64>,
    /// The most tokens that they may come to [default: your config]
    #[arg(long, value_name = "N")]
    budget_tokens: Option<u64>,
    #[command(flatten)]
    consent: YesFlag,
    #[command(flatten)]
    flags: JobFlags,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let composer = Composer::new(&snapshot, &cx.config()?).with_limit(Budget {
        max_tool_calls: args.budget_calls,
        max_tokens: args.budget_tokens,
    });
    if let Some(file) = &args.check {
        let analysis = composer.load(file)?;
        cx.out.show(&analysis, &analysis.doc());
        return Ok(Exit::Fine);
    }
    match &args.run {
        Some(file) => run_plan(args, cx, &snapshot, &composer, file),
        None => make_plan(args, cx, &snapshot, &composer),
    }
}

fn run_plan(
    args: &Args,
    cx: &Invocation,
    snapshot: &Snapshot,
    composer: &Composer,
    file: &Path,
) -> Result<Exit> {
    let analysis = composer.load(file)?;
    // Only the workbench can pause a plan.
    let (_, never_paused) = tokio::sync::watch::channel(false);
    let options = RunOptions {
        name: slashed(&snapshot.locate(file)),
        resumes: args.resume,
        paused: never_paused,
        user: cx.approver(args.consent),
    };
    let approval = Approval::by(cx.approver(args.consent));
    let foreground = cx.start_agent_job(&args.flags, snapshot.root(), "plan")?;
    let work = composer.run(&foreground.job, &analysis, options, &approval);
    let report = foreground.run_and_note_usage(work)?;
    let json = WithUsage {
        outcome: &report,
        usage: foreground.usage(),
    };
    cx.out.show(&json, &report.doc());
    Ok(exit_of(&report))
}

/// If every step that failed did so for want of a model, that says nothing about the plan.
fn exit_of(report: &RunReport) -> Exit {
    let failures: Vec<_> = report
        .steps
        .iter()
        .filter_map(|step| step.error.as_ref())
        .collect();
    let all_are_model_failures = failures
        .iter()
        .all(|failure| failure.kind.exit_status() == Exit::Degraded as u8);
    if !failures.is_empty() && all_are_model_failures {
        return Exit::Degraded;
    }
    Exit::findings_if(!report.is_finished())
}

#[derive(Serialize)]
struct PlanJson {
    #[serde(flatten)]
    report: PlannerReport,
    #[serde(skip_serializing_if = "Option::is_none")]
    saved: Option<String>,
}

fn make_plan(
    args: &Args,
    cx: &Invocation,
    snapshot: &Snapshot,
    composer: &Composer,
) -> Result<Exit> {
    let root = snapshot.root();
    if let Some(file) = &args.save_plan {
        destination::check_file(root, file)?;
    }
    let request = args.request.as_deref().unwrap_or_default();
    let outcome = match &args.workflow {
        Some(name) => {
            let plan = composer.plan_by_workflow(name, request)?;
            composer.check_limits(&plan)?;
            PlannerOutcome::Plan(plan)
        }
        None => {
            let foreground = cx.start_job(&args.flags, root, Detail::Transcript)?;
            foreground.run_and_note_usage(composer.plan(&foreground.job, request))?
        }
    };

    let report = outcome.report(snapshot);
    let mut doc = report.doc();
    let mut saved = None;
    if let PlannerOutcome::Plan(plan) = &outcome {
        if let Some(file) = &args.save_plan {
            saved = Some(plan.save(root, Some(file))?);
            let file = file.display();
            doc.heading(format!("`skilldeck compose --run {file}` runs it."));
        } else {
            doc.heading("The plan file (--save-plan FILE writes it)");
            doc.text(Tone::Plain, plan.to_yaml());
        }
    }
    cx.out.show(&PlanJson { report, saved }, &doc);
    let is_unmatched = matches!(outcome, PlannerOutcome::Unmatched(_));
    Ok(Exit::findings_if(is_unmatched))
}
