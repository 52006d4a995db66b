//! `listing`.

use crate::analysis::agents::listing::Group;
use crate::analysis::agents::{Agent, SetupOptions};
use crate::base::failure::Result;
use crate::cli::flags::agent_with_folders;
use crate::cli::job::block_on;
use crate::cli::{Exit, Invocation};
use crate::ops::listing::{self, Request};

#[derive(clap::Args)]
pub struct Args {
    /// The coding agent
    #[arg(long, value_parser = agent_with_folders(), value_name = "AGENT", default_value = "claude-code")]
    agent: Agent,
    /// Ask your own installed agent, for no tokens, and show the exact text
    #[arg(long)]
    probe: bool,
    /// Of the project's plugins, judge only this one
    #[arg(long, value_name = "NAME")]
    plugin: Option<String>,
    /// The model's context [default: that of the model in the agent's settings]
    #[arg(long, value_name = "TOKENS", conflicts_with = "probe")]
    context: Option<usize>,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let request = Request {
        agent: args.agent,
        options: SetupOptions {
            context: args.context,
            ..cx.setup_options()
        },
        plugin: args.plugin.clone(),
    };
    let mut listing = listing::run(&snapshot, &request)?;
    for problem in listing.problems() {
        cx.out.note(format!("warning: {problem}"));
    }
    if args.probe {
        let starting = |group: &Group| cx.out.note(format!("asking the agent: {group}"));
        block_on(listing.probe(&cx.config()?, starting))??;
    }
    cx.out.show(&listing.json(&snapshot), &listing.doc());
    Ok(Exit::Fine)
}
