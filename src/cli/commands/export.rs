//! `export`.

use std::path::PathBuf;

use crate::analysis::agents::Agent;
use crate::base::failure::{Kind, Result};
use crate::cli::flags::YesFlag;
use crate::cli::{Exit, Invocation};
use crate::ops::export::{self, Packing, Request};

#[derive(clap::Args)]
pub struct Args {
    /// A skill's name or path
    #[arg(value_name = "REF")]
    reference: String,
    /// Write a ZIP to upload, without the skill's tests
    #[arg(long)]
    zip: bool,
    /// The agent that it is for; with --zip, claude-ai is the default
    #[arg(
        long,
        value_enum,
        default_value = "spec",
        default_value_if("zip", "true", "claude-ai"),
        value_name = "AGENT"
    )]
    target: Agent,
    /// The folder to put the skill's folder in
    #[arg(long, short, default_value = "dist", value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    consent: YesFlag,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot_with(&[&args.reference])?;
    let request = Request {
        skill: snapshot.find(&args.reference)?.clone(),
        target: args.target,
        out: args.out.clone(),
        packing: if args.zip {
            Packing::Zip
        } else {
            Packing::Folder
        },
    };
    let foreground = cx.start_offline_job(snapshot.root())?;
    let prepared = foreground.run(export::prepare(&foreground.job, &snapshot, &request))?;
    if let Some(diff) = &prepared.replaces
        && !args.consent.yes
    {
        cx.out.note(diff);
        let path = &prepared.shown_path;
        if !cx.confirms(&format!("Replace {path}?")) {
            let message = format!("{path} differs from this export; --yes replaces it");
            return Err(Kind::Denied.because(message));
        }
    }
    let outcome = prepared.write(&snapshot)?;
    cx.out.show(&outcome, &outcome.doc());
    Ok(Exit::Fine)
}
