//! `discover`, `refresh`, `audit` and `vault`.

use std::io::BufRead;
use std::path::PathBuf;

use serde_json::json;

use super::check::Format;
use super::job::{Detail, JobFlags};
use super::review::Consent;
use super::{Exit, Invocation};
use crate::analysis::search::vectors::Vectors;
use crate::base::doc::{Doc, Tone};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text::{count, excerpt};
use crate::supply::audit::{self, Verdict};
use crate::supply::vault::{Applicant, Decision, Inspected, Kept, Vault};
use crate::supply::{self, sources};

#[derive(clap::Args)]
pub struct Discover {
    /// The task in your own words, or `-` for a task on each line of standard input
    #[arg(required = true)]
    task: Vec<String>,
    /// The most candidates to give
    #[arg(long, default_value_t = 5)]
    limit: usize,
    /// local, local/REPO, cohere, openai/ID, ollama/ID, compat/ID or none [default: your config]
    #[arg(long)]
    embedder: Option<String>,
}

#[derive(clap::Args)]
pub struct Audit {
    /// Skills, files or folders [default: the whole project]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Add a model's reading, which can only worsen a verdict
    #[arg(long)]
    review: bool,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(clap::Subcommand)]
pub enum VaultCommand {
    /// Audit an outside skill and, if it may, keep it
    Add {
        /// An indexed skill (NAME or SOURCE/NAME), a folder or a git URL
        source: String,
        /// Which skill, where there are several
        #[arg(long, value_name = "NAME")]
        skill: Option<String>,
        #[command(flatten)]
        consent: Consent,
    },
    /// List the approved skills
    List,
    /// Check every copy against its hash
    Verify,
    /// Remove every version of a skill
    Remove { name: String },
}

pub fn discover(args: &Discover, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot::<&str>(&[])?;
    cx.job(
        &JobFlags::offline(),
        snapshot.root(),
        Detail::Progress,
        async |job| {
            let ((finder, problems), vectors) = (
                supply::finder(&snapshot, &job.home, &job.config),
                Vectors::open(
                    args.embedder.as_deref(),
                    &job.home,
                    &job.config,
                    &job.events,
                )?,
            );
            problems
                .iter()
                .for_each(|problem| cx.out.note(format!("warning: {problem}")));
            let is_stream = args.task == ["-"];
            let tasks: Box<dyn Iterator<Item = std::io::Result<Vec<u8>>>> = if is_stream {
                Box::new(std::io::stdin().lock().split(b'\n'))
            } else {
                Box::new([Ok(args.task.join(" ").into_bytes())].into_iter())
            };
            for line in tasks.take_while(|_| !cx.out.is_closed()) {
                let task = String::from_utf8_lossy(
                    &line
                        .map_err(|error| Failure::io("read", "standard input".as_ref(), &error))?,
                )
                .trim()
                .to_owned();
                let (candidates, mut doc) = (
                    finder.search(&task, args.limit, vectors.as_ref()).await?,
                    Doc::default(),
                );
                doc.text(Tone::Accent, if is_stream { &task } else { "" });
                for candidate in &candidates {
                    doc.table([supply::row(candidate)])
                        .text(
                            Tone::Plain,
                            format!("  {}", excerpt(&candidate.description, 160)),
                        )
                        .text(Tone::Dim, format!("  {}", candidate.why));
                }
                if candidates.is_empty() {
                    let hint = if finder
                        .entries
                        .iter()
                        .any(|entry| entry.place.indexed_at.is_some())
                    {
                        ""
                    } else {
                        " No source is indexed; `skilldeck refresh` shows which would be."
                    };
                    doc.text(
                        Tone::Dim,
                        format!(
                            "None of {} fits.{hint}",
                            count(finder.entries.len(), "skill")
                        ),
                    );
                }
                let json = json!({"task": task, "candidates": candidates});
                if is_stream && cx.out.is_json {
                    cx.out.json_line(&json)
                } else {
                    cx.out.show(&json, &doc)
                }
            }
            Ok(Exit::Fine)
        },
    )
    .outcome
}

pub fn refresh(confirm: bool, cx: &Invocation) -> Result<Exit> {
    let report = cx
        .job(
            &JobFlags::offline(),
            &cx.roots()?.project,
            Detail::Progress,
            async |job| sources::refresh(&job, confirm).await,
        )
        .outcome?;
    cx.out.show(
        &report,
        report.doc().text(
            Tone::Dim,
            if confirm {
                ""
            } else {
                "Nothing was fetched; --confirm does it."
            },
        ),
    );
    Ok(
        if report.sources.iter().any(|state| state.error.is_some()) {
            Exit::Degraded
        } else {
            Exit::Fine
        },
    )
}

pub fn audit(args: &Audit, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot(&args.paths)?;
    let skills = super::check::select(&snapshot, &args.paths)?;
    if skills.is_empty() && !args.paths.is_empty() {
        return Err(Kind::NotFound.because("there is no skill there to audit"));
    }
    let mut audits = audit::of_skills(&snapshot, &skills);
    let mut unreviewed = None;
    if args.review {
        let reviewing = cx.job(
            &args.flags,
            snapshot.root(),
            Detail::Progress,
            async |job| {
                for (done, (found, skill)) in audits.iter_mut().zip(&skills).enumerate() {
                    job.events.progress(done, skills.len());
                    audit::review::review(
                        &job,
                        found,
                        skill.folder(),
                        &audit::of_skill(&snapshot, skill).1,
                    )
                    .await?;
                }
                Ok(())
            },
        );
        unreviewed = reviewing.outcome.err().inspect(|failure| {
            cx.out
                .note(format!("warning: the review is incomplete: {failure}"))
        });
    }
    let (with, findings) = (
        |verdict| {
            audits
                .iter()
                .filter(|found| found.verdict == verdict)
                .count()
        },
        || audits.iter().flat_map(|found| &found.findings),
    );
    let (json, mut doc) = (
        json!({"skills": audits, "review_error": unreviewed}),
        Doc::default(),
    );
    match args.format {
        Format::Sarif => cx.out.json(&crate::base::diagnostic::formats::sarif(
            &findings().cloned().collect::<Vec<_>>(),
        )),
        Format::Json => cx.out.json(&json),
        format => {
            match format {
                Format::Github => findings().for_each(|finding| {
                    _ = doc.text(
                        Tone::Plain,
                        crate::base::diagnostic::formats::github(finding),
                    )
                }),
                Format::Concise => findings()
                    .for_each(|finding| _ = doc.text(finding.severity.into(), finding.to_string())),
                _ => audits.iter().for_each(|found| _ = doc.append(found.doc())),
            }
            cx.out.show(
                &json,
                doc.heading(format!(
                    "{} pass, {} warn, {} fail",
                    with(Verdict::Pass),
                    with(Verdict::Warn),
                    with(Verdict::Fail)
                )),
            );
        }
    }
    Ok(if with(Verdict::Fail) > 0 {
        Exit::Findings
    } else if unreviewed.is_some() {
        Exit::Degraded
    } else {
        Exit::Fine
    })
}

/// Shows the applicant, and admits it if the rules and the user allow.
pub fn vet(applicant: &Applicant, yes: bool, cx: &Invocation) -> Result<Kept> {
    if !cx.out.is_json {
        cx.out.doc(&applicant.doc());
    }
    let confirmed = yes
        || (applicant.decision() == Decision::NeedsConfirmation
            && cx.confirms(&format!(
                "Approve {}? {}.",
                applicant.name,
                applicant.concern()
            )));
    Vault::of(&cx.home)
        .admit(applicant, confirmed)
        .map_err(|failure| match applicant.decision() {
            Decision::NeedsConfirmation if !confirmed => {
                failure.kind.because(format!("{failure}; --yes gives it"))
            }
            _ => failure,
        })
}

pub fn vault(command: &VaultCommand, cx: &Invocation) -> Result<Exit> {
    let (vault, config) = (Vault::of(&cx.home), cx.config()?);
    match command {
        VaultCommand::Add {
            source,
            skill,
            consent,
        } => {
            let root = cx.roots()?.project;
            let applicant = cx
                .job(&JobFlags::offline(), &root, Detail::Progress, async |_| {
                    Applicant::fetch(
                        &cx.home,
                        &config,
                        &root,
                        source,
                        skill.as_deref().as_slice(),
                    )
                    .await
                })
                .outcome?;
            let mut json = json!({"audit": applicant.audit, "decision": applicant.decision(), "new_capabilities": applicant.new_capabilities(), "diff": applicant.previous.as_ref().map(|(_, old)| old.diff(&applicant.bundle).to_string())});
            match vet(&applicant, consent.yes, cx) {
                Ok(kept) => json["skill"] = json!(kept),
                Err(failure) if cx.out.is_json => json["error"] = json!(failure),
                Err(failure) => return Err(failure),
            }
            cx.out.report(
                &json,
                &format!(
                    "{0} is in the vault; `skilldeck install {0}` gives it to your agents.",
                    applicant.name
                ),
            );
            Ok(Exit::findings_if(json.get("error").is_some()))
        }
        VaultCommand::Remove { name } => {
            vault.remove(name)?;
            for link in supply::install::dangling(&cx.home) {
                cx.out.note(format!(
                    "note: the link {} now leads nowhere",
                    link.display()
                ));
            }
            Ok(cx
                .out
                .report(&json!({"removed": name}), &format!("removed {name}")))
        }
        VaultCommand::List | VaultCommand::Verify => {
            let verifies = matches!(command, VaultCommand::Verify);
            let stock = vault.inspect(
                if verifies {
                    vault.all()?
                } else {
                    vault.current()?
                },
                &cx.home,
                &config,
            )?;
            cx.out
                .show(&json!({"skills": stock}), &Inspected::table(&stock));
            Ok(Exit::findings_if(
                verifies && stock.iter().any(|skill| !skill.intact),
            ))
        }
    }
}
