//! `install`.

use serde::Serialize;

use crate::analysis::agents::Agent;
use crate::base::doc::Tone;
use crate::base::failure::Result;
use crate::cli::flags::{YesFlag, agent_with_folders};
use crate::cli::{Exit, Invocation};
use crate::ops::install::{self, Destination, Options};
use crate::ops::restore;
use crate::supply;
use crate::supply::install::Placement;

#[derive(clap::Args)]
pub struct Args {
    /// Local or vaulted skills [default: restore those in skills-lock.json]
    #[arg(value_name = "REF")]
    references: Vec<String>,
    /// Which agents [default: those with a folder here, or else claude-code and codex]
    #[arg(
        long,
        short,
        visible_alias = "target",
        value_parser = agent_with_folders(),
        value_delimiter = ','
    )]
    agent: Vec<Agent>,
    /// Link to the skill as it is written, instead of exporting it
    #[arg(long)]
    link: bool,
    /// Use the agents' user-level folders
    #[arg(long, short)]
    global: bool,
    /// Include an unknown source's scripts, which agents run with no sandbox
    #[arg(long)]
    with_scripts: bool,
    /// Show each skill by agent as same, different or missing
    #[arg(long)]
    status: bool,
    #[command(flatten)]
    consent: YesFlag,
}

#[derive(Serialize)]
struct Json<'a> {
    skills: Vec<PlacementJson<'a>>,
}

#[derive(Serialize)]
struct PlacementJson<'a> {
    #[serde(flatten)]
    placement: &'a Placement,
    diff: String,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let references = &args.references;
    let local = install::local_references(&cx.home, &cx.roots()?, references);
    let snapshot = cx.snapshot_with(&local)?;
    let destination = Destination {
        agents: args.agent.clone(),
        options: Options {
            link: args.link,
            global: args.global,
            with_scripts: args.with_scripts,
            may_replace: args.consent.yes,
        },
    };
    let foreground = cx.start_offline_job(snapshot.root())?;
    let job = &foreground.job;
    let placements = if args.status {
        foreground.run(install::status(job, &snapshot, references, &destination))?
    } else if references.is_empty() {
        let request = restore::Request {
            destination,
            consent: cx.consent(args.consent),
            show_audit: &|fetched| cx.out.doc_unless_json(&fetched.doc()),
        };
        foreground.run(restore::run(job, &snapshot, &request))?
    } else {
        foreground.run(install::run(job, &snapshot, references, &destination))?
    };
    show(&placements, cx);
    if !args.status && !placements.is_empty() && !cx.out.is_json() {
        cx.out
            .note("Installed. `same` means that a copy matches its source.");
    }
    Ok(Exit::Fine)
}

fn show(placements: &[Placement], cx: &Invocation) {
    let skills = placements.iter().map(|placement| PlacementJson {
        placement,
        diff: placement.diff.to_string(),
    });
    let json = Json {
        skills: skills.collect(),
    };
    let mut doc = supply::install::doc(placements);
    if placements.is_empty() {
        doc.text(
            Tone::Dim,
            "There is no markdown skill here or in the vault. `skilldeck new NAME` creates one.",
        );
    }
    cx.out.show(&json, &doc);
}
