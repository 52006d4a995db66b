//! `manifests`.

use crate::base::failure::Result;
use crate::cli::flags::YesFlag;
use crate::cli::{Exit, Invocation};
use crate::ops::manifests::{self, Request};

#[derive(clap::Args)]
pub struct Args {
    /// The name of a new plugin and marketplace [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Who publishes them [default: that name]
    #[arg(long, value_name = "NAME")]
    owner: Option<String>,
    /// Give every plugin this version
    #[arg(long, value_name = "VERSION")]
    set_version: Option<String>,
    #[command(flatten)]
    consent: YesFlag,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let request = Request {
        name: args.name.clone(),
        owner: args.owner.clone(),
        version: args.set_version.clone(),
    };
    let proposal = manifests::propose(&snapshot, &request)?;
    Ok(cx
        .review(snapshot.root(), &proposal, args.consent)?
        .show(cx))
}
