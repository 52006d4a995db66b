//! `dispatch` and `mcp`.

use std::path::PathBuf;

use serde_json::json;

use super::job::{Detail, JobFlags, block_on};
use super::{Exit, Invocation};
use crate::base::failure::Result;
use crate::model::harness::{Ability, Harness, bridge};
use crate::workflows::dispatch::{self, Brief};

#[derive(clap::Args)]
pub struct Dispatch {
    /// The change to make, complete in itself
    task: String,
    /// claude, codex, opencode, gemini, antigravity, or one from your config; NAME/MODEL picks its model
    #[arg(long)]
    harness: String,
    /// A file that the task concerns
    #[arg(long, value_name = "PATH")]
    file: Vec<String>,
    /// How to verify the change
    #[arg(long, value_name = "TEXT")]
    verify: Option<String>,
    /// implement, review, or a role in your own words
    #[arg(long, default_value = "implement")]
    role: String,
    /// Take these abilities away
    #[arg(long, value_enum, value_delimiter = ',')]
    deny: Vec<Ability>,
    /// Inject these skills instead of the best matches
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,
    /// The most skills to inject
    #[arg(long, default_value_t = dispatch::MOST_SKILLS, value_name = "N")]
    max_skills: usize,
    /// The most tokens of skills to inject
    #[arg(long, default_value_t = dispatch::TOKEN_BUDGET, value_name = "N")]
    budget: usize,
    /// Pass the harness's own flag that skips its permission checks
    #[arg(long)]
    skip_permissions: bool,
    /// Print the command and the payload, and run nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(clap::Args)]
pub struct Mcp {
    /// How a harness that serves as the model reaches back
    #[arg(long, hide = true)]
    bridge: Option<PathBuf>,
    #[command(flatten)]
    flags: JobFlags,
}

pub fn dispatch(args: &Dispatch, cx: &Invocation) -> Result<Exit> {
    let (snapshot, harness) = (
        cx.snapshot::<&str>(&[])?,
        Harness::named(&args.harness, &cx.config()?)?,
    );
    if args.deny.contains(&Ability::Read) {
        return Err(crate::base::failure::Kind::Usage
            .because("reading cannot be taken from a harness; --deny takes write, shell and web"));
    }
    let finished = cx.job(&args.flags, snapshot.root(), Detail::Transcript, async |mut job| {
        let knowledge = dispatch::choose(&job, &snapshot, &args.task, &args.skill, (args.max_skills, args.budget)).await?;
        let brief = Brief { task: args.task.clone(), files: args.file.clone(), verify: args.verify.clone(), role: args.role.clone(), denied: args.deny.clone(), skips_permissions: args.skip_permissions, knowledge };
        let launch = brief.rehearse(&job, &snapshot, &harness);
        if args.dry_run {
            cx.out.show(&json!({"skills": brief.knowledge, "launch": launch}), brief.doc().row(Vec::new()).append(dispatch::launch_doc(&launch)));
            return Ok(None);
        }
        cx.out.note(brief.doc().to_string().trim_end());
        job.events = crate::runtime::log::record(&job.events, snapshot.root(), &harness.name).0;
        Ok(Some(json!({"result": brief.send(&job, &snapshot, &harness).await?, "skills": brief.knowledge, "caveats": launch.caveats})))
    });
    if let Some(mut json) = finished.outcome? {
        json["usage"] = json!(finished.usage);
        cx.out.report(
            &json,
            json["result"]
                .as_str()
                .filter(|result| *result != finished.streamed)
                .unwrap_or_default(),
        );
    }
    Ok(Exit::Fine)
}

pub fn mcp(args: &Mcp, cx: &Invocation) -> Result<Exit> {
    match &args.bridge {
        Some(file) => block_on(bridge::join(file))??,
        None => {
            cx.job(
                &args.flags,
                &cx.roots()?.project,
                Detail::Progress,
                async |job| crate::serve::mcp::serve(job, cx.roots()?).await,
            )
            .outcome?
        }
    }
    Ok(Exit::Fine)
}
