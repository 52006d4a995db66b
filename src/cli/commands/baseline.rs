//! `baseline`.

use serde::Serialize;
use serde_json::Value;

use crate::base::disk::slashed;
use crate::base::failure::Result;
use crate::cli::flags::{JobFlags, YesFlag};
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::ops::baseline::{self, Request};

#[derive(clap::Args)]
pub struct Args {
    /// A skill's name or path
    #[arg(value_name = "REF")]
    reference: String,
    /// Runs of each input
    #[arg(long, default_value_t = 3, value_parser = clap::value_parser!(u16).range(2..))]
    runs: u16,
    #[command(flatten)]
    consent: YesFlag,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(Serialize)]
struct Json<'a> {
    path: String,
    evals: &'a [Value],
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot_with(&[&args.reference])?;
    let request = Request {
        skill: snapshot.find(&args.reference)?.clone(),
        runs: args.runs.into(),
    };
    let mut foreground = cx.start_job(&args.flags, snapshot.root(), Detail::Progress)?;
    foreground.job.approver = cx.approver(args.consent);
    let outcome = foreground.run(baseline::run(&foreground.job, &snapshot, &request))?;
    let consent = YesFlag {
        yes: args.consent.yes || outcome.is_new_file,
    };
    let reviewed = cx.review(snapshot.root(), &outcome.proposal, consent)?;
    let json = Json {
        path: slashed(&outcome.path),
        evals: &outcome.cases,
    };
    Ok(reviewed.show_with(cx, &json))
}
