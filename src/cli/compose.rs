//! `compose`.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::job::{Detail, JobFlags};
use super::review::Consent;
use super::{Exit, Invocation};
use crate::analysis::project::Snapshot;
use crate::base::failure::Result;
use crate::eval::destination;
use crate::eval::estimate::Estimate;
use crate::eval::spending::Approval;
use crate::workflows::compose::Analysis;
use crate::workflows::compose::plan::Budget;
use crate::workflows::compose::planner::{self, Planned};
use crate::workflows::compose::run::{self, Status};
use crate::workflows::plan_file;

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
    /// Plan by a spawn rule: plan_phase, execute_phase, new_project, debug_issue, verify_work, or the project's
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
    consent: Consent,
    #[command(flatten)]
    flags: JobFlags,
}

fn load(snapshot: &Snapshot, file: &Path, limit: Budget) -> Result<Analysis> {
    let mut plan = plan_file::read(&snapshot.root().join(file))?;
    limit.bind(&mut plan);
    let analysis = Analysis::of(snapshot, &plan);
    let line = |step: usize| {
        Some(
            crate::analysis::skill::repair::forgiving(
                &plan_file::text(&snapshot.root().join(file)).ok()?,
            )
            .ok()?
            .root
            .entry("steps")?
            .node
            .items()
            .get(step)?
            .at
            .line,
        )
    };
    analysis
        .sound(|step| format!("{}:{}: ", file.display(), step.and_then(line).unwrap_or(1)))
        .map(|()| analysis)
}

pub fn compose(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot::<&str>(&[])?;
    let configured = Budget::of_user(&cx.config()?);
    let limit = Budget {
        max_tool_calls: args.budget_calls.or(configured.max_tool_calls),
        max_tokens: args.budget_tokens.or(configured.max_tokens),
    };
    if let Some(file) = &args.check {
        let analysis = load(&snapshot, file, limit)?;
        cx.out.show(&analysis.json(), &analysis.doc());
        return Ok(Exit::Fine);
    }
    if let Some(file) = &args.run {
        let analysis = load(&snapshot, file, limit)?;
        let options = run::Options {
            name: crate::base::disk::slashed(&snapshot.locate(file)),
            resumes: args.resume,
            paused: tokio::sync::watch::channel(false).1,
        };
        let (steps, usage) = cx.logged(&args.flags, snapshot.root(), "plan", async |job| {
            let skills = analysis
                .sequence
                .iter()
                .filter_map(|&step| analysis.skill(step));
            Approval::by(cx.spender(args.consent))
                .before(&job, Estimate::of_runs(&job, skills))
                .await?;
            run::run(&job, &snapshot, &analysis, options).await
        })?;
        let remaining: Vec<_> = analysis
            .sequence
            .iter()
            .map(|&step| &steps[step])
            .filter(|step| step.status != Status::Done)
            .map(|step| &step.id)
            .collect();
        cx.out.show(
            &json!({"steps": steps, "remaining": remaining, "usage": usage}),
            &run::doc(&steps),
        );
        let mut failures = steps
            .iter()
            .filter_map(|step| step.error.as_ref())
            .peekable();
        return Ok(
            if failures.peek().is_some() && failures.all(|failure| failure.kind.exit_status() == 3)
            {
                Exit::Degraded
            } else {
                Exit::findings_if(!remaining.is_empty())
            },
        );
    }
    if let Some(file) = &args.save_plan {
        destination::check_file(snapshot.root(), file)?;
    }
    let request = args.request.as_deref().unwrap_or_default();
    let planned = match &args.workflow {
        Some(name) => {
            let mut plan = planner::workflow(&snapshot, name, request)?;
            limit.bind(&mut plan);
            Analysis::of(&snapshot, &plan)
                .overrun()
                .map_or(Ok(Planned::Plan(plan)), |why| {
                    Err(crate::base::failure::Kind::Budget.because(why))
                })?
        }
        None => {
            cx.job(
                &args.flags,
                snapshot.root(),
                Detail::Transcript,
                async |job| planner::plan(&job, &snapshot, request, limit, None).await,
            )
            .outcome?
        }
    };
    let (mut json, mut doc): (Value, _) = planned.report(&snapshot);
    match (&planned, &args.save_plan) {
        (Planned::Plan(plan), Some(wanted)) => {
            json["saved"] = plan_file::save(snapshot.root(), Some(wanted), plan)?.into();
            doc.heading(format!(
                "`skilldeck compose --run {}` runs it.",
                wanted.display()
            ));
        }
        (Planned::Plan(plan), None) => {
            _ = doc
                .heading("The plan file (--save-plan FILE writes it)")
                .text(
                    crate::base::doc::Tone::Plain,
                    crate::base::stage::preview::to_yaml(plan),
                )
        }
        _ => {}
    }
    cx.out.show(&json, &doc);
    Ok(Exit::findings_if(matches!(planned, Planned::Unmatched(_))))
}
