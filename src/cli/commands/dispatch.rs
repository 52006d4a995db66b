//! `dispatch`.

use crate::base::failure::Result;
use crate::cli::flags::JobFlags;
use crate::cli::output::WithUsage;
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::model::harness::{Ability, Harness};
use crate::ops::dispatch::{self, Request};
use crate::workflows::dispatch::SkillLimits;

#[derive(clap::Args)]
pub struct Args {
    /// The change to make, complete in itself
    task: String,
    /// claude, codex, opencode, gemini, antigravity, or one from your config; NAME/MODEL picks its
    /// model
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
    #[arg(long, default_value_t = SkillLimits::default().skills, value_name = "N")]
    max_skills: usize,
    /// The most tokens of skills to inject
    #[arg(long, default_value_t = SkillLimits::default().tokens, value_name = "N")]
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

impl Args {
    fn request(&self) -> Request {
        Request {
            task: self.task.clone(),
            files: self.file.clone(),
            verify: self.verify.clone(),
            role: self.role.as_str().into(),
            denied: self.deny.clone(),
            skips_permissions: self.skip_permissions,
            skills: self.skill.clone(),
            limits: SkillLimits {
                skills: self.max_skills,
                tokens: self.budget,
            },
        }
    }
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let harness = Harness::named(&args.harness, &cx.config()?)?;
    let mut foreground = cx.start_job(&args.flags, snapshot.root(), Detail::Transcript)?;
    let brief = foreground.run(dispatch::prepare(
        &foreground.job,
        &snapshot,
        args.request(),
    ))?;
    if args.dry_run {
        let dry_run = brief.dry_run(&foreground.job, &snapshot, &harness);
        cx.out.show(&dry_run, &dry_run.doc());
        return Ok(Exit::Fine);
    }

    cx.out.note(brief.doc().to_string().trim_end());
    foreground.save_as_run(snapshot.root(), &harness.name);
    let report = foreground.run(dispatch::send(&foreground.job, &snapshot, &brief, &harness))?;
    let json = WithUsage {
        outcome: &report,
        usage: foreground.usage(),
    };
    let is_on_screen = report.result == foreground.streamed_text();
    let text = if is_on_screen { "" } else { &report.result };
    cx.out.show_text(&json, text);
    Ok(Exit::Fine)
}
