//! `rename` and `remove`.

use crate::base::failure::Result;
use crate::cli::flags::YesFlag;
use crate::cli::{Exit, Invocation};
use crate::ops::files::{self, Original, Subject};

#[derive(clap::Args)]
pub struct RenameArgs {
    /// A skill's name or path, or a file
    #[arg(value_name = "REF")]
    reference: String,
    /// The new name. With a slash in it, it is a path from the project, and the skill moves there
    name: String,
    /// Keep the original, and make a copy under the new name
    #[arg(long)]
    copy: bool,
    #[command(flatten)]
    consent: YesFlag,
}

#[derive(clap::Args)]
pub struct RemoveArgs {
    /// A skill's name or path, or a file
    #[arg(value_name = "REF")]
    reference: String,
    #[command(flatten)]
    consent: YesFlag,
}

pub fn rename(args: &RenameArgs, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot_with(&[&args.reference])?;
    let subject = Subject::find(&snapshot, &args.reference)?;
    let original = if args.copy {
        Original::Kept
    } else {
        Original::Moved
    };
    let proposal = files::relocate(&snapshot, &subject, &args.name, original)?;
    Ok(cx
        .review(snapshot.root(), &proposal, args.consent)?
        .show(cx))
}

pub fn remove(args: &RemoveArgs, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot_with(&[&args.reference])?;
    let proposal = files::remove(&snapshot, &Subject::find(&snapshot, &args.reference)?)?;
    Ok(cx
        .review(snapshot.root(), &proposal, args.consent)?
        .show(cx))
}
