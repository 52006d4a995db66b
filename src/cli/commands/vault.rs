//! `vault`.

use serde::Serialize;

use crate::base::failure::{Failure, Kind, Result};
use crate::cli::flags::YesFlag;
use crate::cli::{Exit, Invocation};
use crate::ops::vault::{self, AddRequest};
use crate::supply::audit::Audit;
use crate::supply::quarantine::{Decision, QuarantinedSkill};
use crate::supply::vault::{InspectedEntry, VaultEntry};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Audit an outside skill and, if it may, keep it
    Add {
        /// An indexed skill (NAME or SOURCE/NAME), a folder, a git URL, or OWNER/REPO[/FOLDER][#REF][@SKILL]
        source: String,
        /// Which skill, where there are several
        #[arg(long, value_name = "NAME")]
        skill: Option<String>,
        /// If it fails the audit, show the passages and ask for a reason to admit it. This needs a terminal
        #[arg(long)]
        overrule: bool,
        #[command(flatten)]
        consent: YesFlag,
    },
    /// List the approved skills
    List,
    /// Check every copy against its hash
    Verify,
    /// Remove every version of a skill
    Remove {
        /// The skill's name in the vault
        name: String,
    },
}

pub fn run(command: &Command, cx: &Invocation) -> Result<Exit> {
    let config = cx.config()?;
    match command {
        Command::Add {
            source,
            skill,
            overrule,
            consent,
        } => {
            let request = AddRequest {
                source: source.clone(),
                skill: skill.clone(),
            };
            let on_failure = if *overrule {
                OnFailure::Ask
            } else {
                OnFailure::Refuse
            };
            add(&request, *consent, on_failure, cx)
        }
        Command::Remove { name } => remove(name, cx),
        Command::List => {
            show_entries(&vault::list(&cx.home, &config)?, cx);
            Ok(Exit::Fine)
        }
        Command::Verify => {
            let entries = vault::verify(&cx.home, &config)?;
            show_entries(&entries, cx);
            Ok(Exit::findings_if(entries.iter().any(|entry| !entry.intact)))
        }
    }
}

/// It has the audit even if the skill was refused.
#[derive(Serialize)]
struct AddJson<'a> {
    audit: &'a Audit,
    decision: Decision,
    new_capabilities: Vec<&'static str>,
    diff: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skill: Option<&'a VaultEntry>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a Failure>,
}

/// What becomes of a skill that fails the audit.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnFailure {
    Refuse,
    Ask,
}

fn add(
    request: &AddRequest,
    flag: YesFlag,
    on_failure: OnFailure,
    cx: &Invocation,
) -> Result<Exit> {
    let root = cx.roots()?.project;
    let foreground = cx.start_offline_job(&root)?;
    let config = &foreground.job.config;
    let fetched = foreground.run(vault::fetch(&cx.home, config, &root, request))?;
    cx.out.doc_unless_json(&fetched.doc());
    let added = if on_failure == OnFailure::Ask && fetched.decision() == Decision::Blocked {
        ask_to_overrule(&fetched, cx)
    } else {
        foreground.run(vault::add(&cx.home, &fetched, &cx.consent(flag)))
    };
    if cx.out.is_json() {
        cx.out.json(&AddJson {
            audit: &fetched.audit,
            decision: fetched.decision(),
            new_capabilities: fetched.new_capabilities(),
            diff: fetched.diff_from_previous().map(|diff| diff.to_string()),
            skill: added.as_ref().ok(),
            error: added.as_ref().err(),
        });
        return Ok(Exit::findings_if(added.is_err()));
    }
    let name = added?.name;
    cx.out.line(format!(
        "{name} is in the vault; `skilldeck install {name}` gives it to your agents."
    ));
    Ok(Exit::Fine)
}

fn ask_to_overrule(fetched: &QuarantinedSkill, cx: &Invocation) -> Result<VaultEntry> {
    if !cx.is_attended() {
        return Err(Kind::Denied
            .because("only a person at a terminal can overrule the audit; --yes does not"));
    }
    for passage in fetched.failing_passages() {
        cx.out.note(passage);
    }
    let reason = cx.ask_text("Why are these passages safe? With no answer, the skill stays out.");
    vault::overrule(&cx.home, fetched, &reason.unwrap_or_default())
}

#[derive(Serialize)]
struct RemoveJson<'a> {
    removed: &'a str,
}

fn remove(name: &str, cx: &Invocation) -> Result<Exit> {
    for link in vault::remove(&cx.home, name)? {
        let link = link.display();
        cx.out
            .note(format!("note: the link {link} now leads nowhere"));
    }
    let json = RemoveJson { removed: name };
    cx.out.show_text(&json, &format!("removed {name}"));
    Ok(Exit::Fine)
}

#[derive(Serialize)]
struct ListJson<'a> {
    skills: &'a [InspectedEntry],
}

fn show_entries(entries: &[InspectedEntry], cx: &Invocation) {
    let json = ListJson { skills: entries };
    cx.out.show(&json, &InspectedEntry::table(entries));
}
