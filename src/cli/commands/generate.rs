//! `compile`, `decompile` and `revise`.

use serde::Serialize;

use crate::base::failure::Result;
use crate::cli::flags::{JobFlags, YesFlag};
use crate::cli::output::WithUsage;
use crate::cli::{Exit, Invocation};
use crate::ops::generate::{self, Options, Request, Transform};
use crate::workflows::generate::SizeChange;

#[derive(clap::Args)]
pub struct SharedArgs {
    /// A skill's name or path
    #[arg(value_name = "REF")]
    reference: String,
    /// Take a baseline first, and hold the result to it
    #[arg(long)]
    live: bool,
    /// Run the skill's own cases on the result, with the model
    #[arg(long)]
    test: bool,
    /// What to achieve, such as "shorter" or "mend the failing cases"; or anything to know
    #[arg(long, value_name = "TEXT")]
    instructions: Option<String>,
    /// Start over, instead of going on from an interrupted run
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    consent: YesFlag,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(clap::Args)]
pub struct CompileArgs {
    #[command(flatten)]
    shared: SharedArgs,
    /// Compile even if the module is current
    #[arg(long, help_heading = None)]
    force: bool,
}

#[derive(clap::Args)]
pub struct DecompileArgs {
    #[command(flatten)]
    shared: SharedArgs,
    /// Remove the module
    #[arg(long, help_heading = None)]
    replace: bool,
}

#[derive(clap::Args)]
pub struct ReviseArgs {
    #[command(flatten)]
    shared: SharedArgs,
    /// Leave the body byte for byte
    #[arg(long, help_heading = None)]
    frontmatter_only: bool,
}

pub fn compile(args: &CompileArgs, cx: &Invocation) -> Result<Exit> {
    let mut options = args.shared.options();
    options.force = args.force;
    run(Transform::Compile, options, &args.shared, cx)
}

pub fn decompile(args: &DecompileArgs, cx: &Invocation) -> Result<Exit> {
    let mut options = args.shared.options();
    options.replace = args.replace;
    run(Transform::Decompile, options, &args.shared, cx)
}

pub fn revise(args: &ReviseArgs, cx: &Invocation) -> Result<Exit> {
    let mut options = args.shared.options();
    options.frontmatter_only = args.frontmatter_only;
    run(Transform::Revise, options, &args.shared, cx)
}

impl SharedArgs {
    fn options(&self) -> Options {
        Options {
            live: self.live,
            test: self.test,
            fresh: self.fresh,
            instructions: self.instructions.clone(),
            ..Options::default()
        }
    }
}

#[derive(Serialize)]
struct TokensJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    tokens: Option<SizeChange>,
}

fn run(transform: Transform, options: Options, args: &SharedArgs, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot_with(&[&args.reference])?;
    let request = Request {
        transform,
        skill: snapshot.find(&args.reference)?.clone(),
        options,
    };
    let foreground = cx.start_agent_job(&args.flags, snapshot.root(), &request.title())?;
    let work = generate::run(&foreground.job, &snapshot, &request);
    let outcome = foreground.run_and_note_usage(work)?;
    let consent = YesFlag {
        yes: args.consent.yes && !outcome.needs_a_look,
    };
    let reviewed = cx.review(snapshot.root(), &outcome.proposal, consent)?;
    let json = WithUsage {
        outcome: TokensJson {
            tokens: outcome.tokens,
        },
        usage: foreground.usage(),
    };
    Ok(reviewed.show_with(cx, &json))
}
