//! `export` and `install`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::job::{Detail, JobFlags};
use super::review::Consent;
use super::{Exit, Invocation};
use crate::analysis::check::agents::Agent;
use crate::analysis::project::Snapshot;
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::bundle::Bundle;
use crate::supply::install::{self, Subject};
use crate::supply::lock;
use crate::supply::vault::{Applicant, Vault};

#[derive(clap::Args)]
pub struct Export {
    /// A skill's name or path
    #[arg(value_name = "REF")]
    reference: String,
    /// The agent that it is for
    #[arg(long, value_enum, default_value = "spec", value_name = "AGENT")]
    target: Agent,
    /// The folder to put the skill's folder in
    #[arg(long, short, default_value = "dist", value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    consent: Consent,
}

#[derive(clap::Args)]
pub struct Install {
    /// Local or vaulted skills [default: restore those in skills-lock.json]
    #[arg(value_name = "REF")]
    references: Vec<String>,
    /// [default: those with a folder here, or else claude-code and codex]
    #[arg(
        long,
        short,
        visible_alias = "target",
        value_enum,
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
    consent: Consent,
}

pub fn export(args: &Export, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot(&[&args.reference])?;
    let skill = snapshot.find(&args.reference)?;
    let exported = cx
        .job(
            &JobFlags::offline(),
            snapshot.root(),
            Detail::Progress,
            async |job| crate::supply::export::export(&job, &snapshot, skill, args.target).await,
        )
        .outcome?;
    let (shown, mut doc) = (
        crate::base::disk::slashed(&args.out.join(&exported.name)),
        Doc::default(),
    );
    let folder = snapshot.output_path(shown.as_ref())?;
    let old = Bundle::folder(&folder);
    if folder
        .canonicalize()
        .is_ok_and(|real| snapshot.root().join(&skill.path).starts_with(real))
    {
        return Err(Kind::Denied.because(format!(
            "{shown} holds the skill itself; choose another --out"
        )));
    }
    let is_taken = folder.is_file() || !old.files.is_empty() || !old.links.is_empty();
    if is_taken && old.hash() != exported.bundle.hash() && !args.consent.yes {
        cx.out.note(old.diff(&exported.bundle));
        if !cx.confirms(&format!("Replace {shown}?")) {
            return Err(Kind::Denied.because(format!(
                "{shown} differs from this export; --yes replaces it"
            )));
        }
    }
    crate::analysis::project::names::Exports::add(snapshot.root(), &folder)?;
    exported.bundle.write(&folder, true)?;
    doc.text(
        Tone::Plain,
        format!(
            "wrote {shown}{}",
            if exported.is_plain {
                ", byte for byte"
            } else {
                ""
            }
        ),
    )
    .section(
        "Not carried over",
        exported.lost.iter().map(|what| row![Warning: what]),
    );
    cx.out.show(
        &json!({"name": exported.name, "path": shown, "unchanged": exported.is_plain, "lost": exported.lost}),
        &doc,
    );
    Ok(Exit::Fine)
}

/// A skill of the lock file: from the project, the vault, or after vetting from its source.
async fn locked(
    job: &Job,
    snapshot: &Snapshot,
    (name, entry): (&String, &Value),
    yes: bool,
    cx: &Invocation,
) -> Result<Subject> {
    let (vault, address) = (Vault::of(&job.home), lock::address(entry));
    let is_it = |bundle: &Bundle| entry["computedHash"] == bundle.lock_hash();
    if let Some(kept) = vault.all()?.into_iter().rfind(|kept| {
        kept.name == *name && vault.open(kept).is_ok_and(|(_, bundle)| is_it(&bundle))
    }) {
        return Subject::vaulted(&vault, kept);
    }
    if entry["sourceType"] == "local" && snapshot.find(&address).is_ok() {
        return Subject::find(job, snapshot, &address);
    }
    // The lock file is the project's word, and a project does not choose what is fetched.
    if job
        .config
        .sources()
        .iter()
        .all(|source| source.url != address)
        && !yes
        && !cx.confirms(&format!("Fetch {name} from {address}?"))
    {
        return Err(Kind::Denied.because(format!(
            "the lock file takes `{name}` from {address}, which is none of your sources; --yes fetches and vets it"
        )));
    }
    let wanted: Vec<_> = entry["skillPath"]
        .as_str()
        .into_iter()
        .chain([name.as_str()])
        .collect();
    let applicant =
        Applicant::fetch(&job.home, &job.config, snapshot.root(), &address, &wanted).await?;
    if !is_it(&applicant.bundle) {
        return Err(Kind::Denied.because(format!(
            "`{name}` at {address} is no longer what the lock file names; `vault add` and `install` take the new one"
        )));
    }
    Subject::vaulted(&vault, super::supply::vet(&applicant, yes, cx)?)
}

/// One skill that is refused does not keep the others out.
async fn restore(
    job: &Job,
    snapshot: &Snapshot,
    agents: &[Agent],
    options: install::Options,
    yes: bool,
    cx: &Invocation,
) -> Result<Vec<install::Placed>> {
    let (lock, mut rows, mut failures) = (lock::read(snapshot.root())?, Vec::new(), Vec::new());
    let listed: Vec<_> = lock["skills"].as_object().into_iter().flatten().collect();
    for entry in &listed {
        match async {
            locked(job, snapshot, *entry, yes, cx)
                .await?
                .install(job, snapshot.root(), agents, options)
                .await
        }
        .await
        {
            Ok(placed) => rows.extend(placed),
            Err(failure) => failures.push(failure),
        }
    }
    match failures.first() {
        _ if listed.is_empty() => {
            Err(Kind::Usage
                .because("name a skill to install; skills-lock.json lists none to restore"))
        }
        None => Ok(rows),
        Some(first) => {
            let why: String = failures
                .iter()
                .map(|failure| format!("\n{failure}"))
                .collect();
            Err(first.kind.because(format!(
                "{} of {} skills were restored:{why}",
                listed.len() - failures.len(),
                listed.len()
            )))
        }
    }
}

/// The references that may mean a skill in the project's folder. The vault comes before what git ignores.
fn local_references<'a>(args: &'a Install, cx: &Invocation) -> Vec<&'a String> {
    let vault = Vault::of(&cx.home);
    let is_outside = |reference: &str| {
        cx.roots()
            .is_ok_and(|roots| roots.outside(reference.as_ref()).is_some())
    };
    let is_vaulted = |reference: &str| vault.find(reference.trim_start_matches("vault:")).is_ok();
    args.references
        .iter()
        .filter(|reference| !is_outside(reference) && !is_vaulted(reference))
        .collect()
}

pub fn install(args: &Install, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot(&local_references(args, cx))?;
    let agents = if args.agent.is_empty() {
        install::usual_agents(snapshot.root())
    } else {
        args.agent.clone()
    };
    let options = install::Options {
        link: args.link,
        global: args.global,
        with_scripts: args.with_scripts,
        replace_namesake: args.consent.yes,
    };
    let rows = cx
        .job(
            &JobFlags::offline(),
            snapshot.root(),
            Detail::Progress,
            async |job| {
                if args.status {
                    return install::status(&job, &snapshot, &args.references, &agents, options)
                        .await;
                }
                if args.references.is_empty() {
                    return restore(&job, &snapshot, &agents, options, args.consent.yes, cx).await;
                }
                let subjects = args
                    .references
                    .iter()
                    .map(|reference| Subject::find(&job, &snapshot, reference))
                    .collect::<Result<Vec<_>>>()?;
                install::install_all(&job, snapshot.root(), &subjects, &agents, options).await
            },
        )
        .outcome?;
    let listed = rows.iter().map(|placed| {
        let mut row = json!(placed);
        row["diff"] = placed.diff.to_string().into();
        row
    });
    cx.out.show(
        &json!({"skills": listed.collect::<Vec<_>>()}),
        install::doc(&rows).text(
            Tone::Dim,
            if rows.is_empty() {
                "There is no markdown skill here or in the vault."
            } else {
                ""
            },
        ),
    );
    Ok(Exit::Fine)
}
