//! `refresh`.

use crate::base::doc::Tone;
use crate::base::failure::Result;
use crate::cli::{Exit, Invocation};
use crate::ops::discover;

#[derive(clap::Args)]
pub struct Args {
    /// Do it; without this it only shows what it would do
    #[arg(long)]
    confirm: bool,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let foreground = cx.start_offline_job(&cx.roots()?.project)?;
    let report = if args.confirm {
        foreground.run(discover::refresh_sources(&foreground.job))?
    } else {
        foreground.run(discover::source_status(&foreground.job))?
    };
    let mut doc = report.doc();
    if !args.confirm {
        doc.text(Tone::Dim, "Nothing was fetched; --confirm does it.");
    }
    cx.out.show(&report, &doc);
    let any_failed = report.sources.iter().any(|source| source.error.is_some());
    Ok(Exit::degraded_if(any_failed))
}
