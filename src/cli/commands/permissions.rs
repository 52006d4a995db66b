//! `permissions`.

use crate::base::config::Permissions;
use crate::base::doc::row;
use crate::base::failure::Result;
use crate::cli::flags::SandboxFlags;
use crate::cli::{Exit, Invocation};
use crate::ops::settings;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    sandbox: SandboxFlags,
    /// Let the watcher run this project's code in its tests
    #[arg(long)]
    trust: bool,
    /// Take back all that was granted
    #[arg(long)]
    reset: bool,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let root = cx.roots()?.project;
    if args.reset {
        settings::reset_permissions(&cx.home, &root)?;
    }
    if args.trust {
        settings::trust(&cx.home, &root)?;
    }
    settings::grant(&cx.home, &root, &args.sandbox.grants())?;
    let granted = Permissions::load(&cx.home, &root)?;
    if cx.out.is_json() {
        cx.out.json(&granted);
    } else {
        let rows: Vec<_> = settings::describe_permissions(&granted)
            .into_iter()
            .map(|(name, value)| row![Strong: name, Plain: value])
            .collect();
        cx.out.table(0, &rows);
    }
    Ok(Exit::Fine)
}
