//! `update`, `uninstall`, `disable` and `enable`.

use crate::analysis::agents::Agent;
use crate::base::failure::Result;
use crate::cli::flags::{YesFlag, agent_with_folders};
use crate::cli::{Exit, Invocation};
use crate::ops::switch::{self, Position};
use crate::ops::update::{self, UninstallRequest};

#[derive(clap::Args)]
pub struct UpdateArgs {
    /// Installed skills [default: all that are installed in this project, or from it]
    #[arg(value_name = "REF")]
    references: Vec<String>,
    /// Also every skill in the agents' user-level folders
    #[arg(long, short)]
    global: bool,
    #[command(flatten)]
    consent: YesFlag,
}

#[derive(clap::Args)]
pub struct UninstallArgs {
    /// Installed skills
    #[arg(value_name = "REF", required = true)]
    references: Vec<String>,
    /// Which agents [default: every agent that has a copy]
    #[arg(long, short, value_parser = agent_with_folders(), value_delimiter = ',')]
    agent: Vec<Agent>,
    /// Remove it from the agents' user-level folders
    #[arg(long, short)]
    global: bool,
    #[command(flatten)]
    consent: YesFlag,
}

#[derive(clap::Args)]
pub struct SwitchArgs {
    /// A skill's name or path
    #[arg(value_name = "REF")]
    reference: String,
    /// Which agents [default: those with a folder here, or else claude-code and codex]
    #[arg(long, short, value_parser = agent_with_folders(), value_delimiter = ',')]
    agent: Vec<Agent>,
    /// In the user's settings, for all projects
    #[arg(long, short)]
    global: bool,
    #[command(flatten)]
    consent: YesFlag,
}

pub fn update(args: &UpdateArgs, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let foreground = cx.start_offline_job(snapshot.root())?;
    let request = update::Request {
        references: &args.references,
        includes_global: args.global,
        consent: cx.consent(args.consent),
        show_audit: &|fetched| cx.out.doc_unless_json(&fetched.doc()),
    };
    let outcome = foreground.run(update::propose(&foreground.job, &snapshot, &request))?;
    let reviewed = cx.review(snapshot.root(), &outcome.proposal, args.consent)?;
    Ok(reviewed
        .show_with(cx, &outcome)
        .and(Exit::findings_if(!outcome.kept.is_empty())))
}

pub fn uninstall(args: &UninstallArgs, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let request = UninstallRequest {
        references: args.references.clone(),
        agents: args.agent.clone(),
        is_global: args.global,
    };
    let proposal = update::uninstall(&cx.home, &snapshot, &request)?;
    Ok(cx
        .review(snapshot.root(), &proposal, args.consent)?
        .show(cx))
}

pub fn switch(args: &SwitchArgs, position: Position, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let request = switch::Request {
        reference: args.reference.clone(),
        agents: args.agent.clone(),
        position,
        is_global: args.global,
    };
    let proposal = switch::propose(&cx.home, &snapshot, &request)?;
    Ok(cx
        .review(snapshot.root(), &proposal, args.consent)?
        .show(cx))
}
