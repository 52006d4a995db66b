//! `apply` and `undo`.

use serde::Serialize;

use crate::base::disk::slashed;
use crate::base::failure::Result;
use crate::cli::flags::YesFlag;
use crate::cli::{Exit, Invocation};
use crate::ops::review;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    consent: YesFlag,
    /// Throw the waiting change away
    #[arg(long, conflicts_with = "yes")]
    discard: bool,
}

#[derive(Serialize)]
struct Discarded<'a> {
    discarded: &'a str,
}

pub fn apply(args: &Args, cx: &Invocation) -> Result<Exit> {
    let root = cx.roots()?.project;
    let pending = review::newest(&cx.home, &root)?;
    if !args.discard {
        return Ok(cx.review(&root, &pending.proposal, args.consent)?.show(cx));
    }
    pending.discard()?;
    let title = &pending.proposal.title;
    let json = Discarded { discarded: title };
    cx.out.show_text(&json, &format!("discarded: {title}"));
    Ok(Exit::Fine)
}

#[derive(Serialize)]
struct Undone {
    undone: String,
    paths: Vec<String>,
}

pub fn undo(cx: &Invocation) -> Result<Exit> {
    let proposal = review::undo(&cx.home, &cx.roots()?.project)?;
    let paths = proposal.changes.iter().map(|change| slashed(&change.path));
    let json = Undone {
        paths: paths.collect(),
        undone: proposal.title,
    };
    let text = format!("undid {}: {}", json.undone, json.paths.join(", "));
    cx.out.show_text(&json, &text);
    Ok(Exit::Fine)
}
