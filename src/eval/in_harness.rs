//! A case, or a trigger query, in a real coding harness.

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::journal::Journal;
use super::perform::{Performance, TestSubject, ToolUse, canonical, request};
use super::recording;
use super::triggers::{Query, Report};
use crate::analysis::cases::Case;
use crate::analysis::check::agents::Agent;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::{self, Scratch};
use crate::base::event::Usage;
use crate::base::failure::{Failure, Kind, Result};
use crate::model::harness::metered::{Ended, Run};
use crate::model::harness::{Ability, Harness, HarnessEvent, Make, Order};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};
use crate::supply::{export::export, install::FOLDERS};

/// A trigger query is settled after this many calls.
const MOST_CALLS: usize = 6;

/// Gives the names under which they were installed, and the harness's folder.
async fn install(
    job: &Job,
    harness: &Harness,
    snapshot: &Snapshot,
    skills: &[Arc<Skill>],
    folder: &Path,
) -> Result<(Vec<String>, &'static str)> {
    let agent = match harness.make {
        Make::Claude => Agent::ClaudeCode,
        Make::Opencode => Agent::Opencode,
        Make::Gemini => Agent::Gemini,
        Make::Antigravity => Agent::Antigravity,
        Make::Codex | Make::Other => Agent::Codex,
    };
    let (own, mut names) = (
        FOLDERS
            .iter()
            .find(|(known, ..)| *known == agent)
            .map_or(".agents", |found| found.1),
        Vec::new(),
    );
    for skill in skills {
        let exported = export(job, snapshot, skill, agent)
            .await
            .map_err(|failure| {
                Kind::Provider.because(format!("{} cannot take it: {failure}", harness.name))
            })?;
        let mut bundle = exported.bundle;
        bundle.files.retain(|name, _| !name.starts_with("evals/"));
        bundle.write(
            &folder
                .join(own)
                .join("skills")
                .join(names.push_mut(exported.name)),
            true,
        )?;
    }
    Ok((names, own))
}

/// The skill that a call loads: by the harness's tool for that, or by reading its file.
fn loads<'a>(tool: &str, args: &Value, names: &'a [String]) -> Option<&'a String> {
    let named = [&args["skill"], &args["name"], &args["command"]]
        .into_iter()
        .find_map(Value::as_str)
        .filter(|_| matches!(tool, "Skill" | "skill" | "activate_skill"));
    names.iter().find(|name| {
        named.and_then(|named| named.rsplit(':').next()) == Some(name)
            || args.to_string().contains(&format!("/{name}/SKILL.md"))
    })
}

/// Gives the harness a prompt in a clean folder. `heard` gets each event, and can end the run early.
async fn follow(
    job: &Job,
    harness: &Harness,
    prompt: String,
    abilities: &[Ability],
    folder: &Path,
    heard: impl FnMut(&HarnessEvent) -> ControlFlow<()>,
) -> Ended {
    let order = Order {
        prompt,
        abilities: abilities.into(),
        approves_shell: job.allows("shell"),
        is_isolated: true,
        ..Order::default()
    };
    let silence = Duration::from_secs(job.config.limits.model_timeout_seconds);
    Run {
        harness,
        order: &order,
        cwd: folder,
        silence,
        spend_limit: &job.spend_limit,
        events: &job.events,
    }
    .follow(heard)
    .await
}

/// A harness's call, under the name that a constraint would use.
fn tool_use(tool: &str, args: &Value, skills: &[String]) -> ToolUse {
    if let Some(skill) = loads(tool, args, skills) {
        return ToolUse {
            name: "skill-load".into(),
            args: json!({"skill": skill}),
            was_refused: false,
        };
    }
    let name = match tool {
        "run_shell_command" => "shell",
        "read_file" => "file-read",
        "write_file" => "file-write",
        "replace" => "file-edit",
        name => canonical(name),
    };
    ToolUse {
        name: name.to_owned(),
        args: args.clone(),
        was_refused: false,
    }
}

/// What a run took.
#[derive(Default, Serialize, Deserialize)]
pub struct Spent {
    pub usage: Usage,
    pub ms: u64,
    /// The harness itself failed, so running again may finish the case.
    #[serde(skip)]
    pub broke: Option<Failure>,
}

/// `journal` is the file of the case's calls, and what the run is given. A run that it holds is not made again.
pub async fn perform(
    job: &Job,
    harness: &Harness,
    subject: &TestSubject,
    case: &Case,
    folder: &Path,
    journal: Option<(&Path, &str)>,
) -> (Performance, Spent) {
    let journal = journal.map(|(file, given)| (file.with_extension("run.json"), given));
    if let Some((file, given)) = &journal
        && let Some((result, calls, spent)) = super::journal::load_outcome(file, given)
    {
        return (
            Performance {
                outcome: disk::mirror(&file.with_extension(""), folder).map(|()| result),
                calls,
            },
            spent,
        );
    }
    let (performance, spent) = perform_live(job, harness, subject, case, folder).await;
    if let (Some((file, given)), Ok(result)) = (&journal, &performance.outcome) {
        super::journal::save_outcome(
            job,
            file,
            given,
            &(result, &performance.calls, &spent),
            Some(folder),
        );
    }
    (performance, spent)
}

async fn perform_live(
    job: &Job,
    harness: &Harness,
    subject: &TestSubject,
    case: &Case,
    folder: &Path,
) -> (Performance, Spent) {
    let (mut calls, mut usage, mut broke, started) =
        (Vec::new(), Usage::default(), None, Instant::now());
    let run = async {
        if !case.mocks.is_empty() {
            return Err(Kind::Provider.because("a harness's tools cannot be mocked"));
        }
        let (mut names, own) = install(
            job,
            harness,
            &subject.snapshot,
            &subject.skills(case),
            folder,
        )
        .await?;
        names.push(subject.skill.name.clone());
        let abilities = [Ability::Read, Ability::Write, Ability::Shell];
        let ended = follow(
            job,
            harness,
            request(subject, case),
            &abilities,
            folder,
            |said| {
                if let HarnessEvent::Call { name, args, .. } = said {
                    calls.push(tool_use(name, args, &names));
                }
                ControlFlow::Continue(())
            },
        )
        .await;
        usage = ended.usage;
        broke = ended.answer.clone().err();
        let answer = ended.answer?;
        let _ = std::fs::remove_dir_all(folder.join(own).join("skills"));
        if !subject.is_present && calls.iter().any(|call| call.name == "skill-load") {
            return Err(Kind::Provider.because(format!(
                "{} loaded `{}` in the arm without it, so it is installed somewhere that could not be hidden",
                harness.name, subject.skill.name
            )));
        }
        Ok(crate::base::text::json_in(&answer)
            .filter(|_| {
                subject
                    .skill
                    .own("returns")
                    .or(subject.skill.own("outputs"))
                    .is_some()
            })
            .unwrap_or_else(|| answer.into()))
    };
    // Whatever stops a harness is no verdict on the skill.
    let outcome = run
        .await
        .map_err(|failure| Kind::Provider.because(failure.message));
    (
        Performance { outcome, calls },
        Spent {
            usage,
            ms: started.elapsed().as_millis() as u64,
            broke,
        },
    )
}

pub async fn triggers(
    job: &Job,
    harness: &Harness,
    snapshot: &Snapshot,
    skill: &Skill,
    queries: &[Query],
    runs: usize,
    journal: Option<&Journal>,
) -> Result<Report> {
    let offered: &Vec<_> = &crate::analysis::check::catalogue::listed(snapshot)
        .into_iter()
        .filter(|skill| skill.kind() == crate::analysis::skill::Kind::Markdown)
        .cloned()
        .collect();
    // Codex reads a skill through its shell, which is then read-only.
    let abilities: &[_] = if harness.make == Make::Codex {
        &[Ability::Read, Ability::Shell]
    } else {
        &[Ability::Read]
    };
    let given = &recording::fingerprint(snapshot, offered);
    let mut tasks = Vec::new();
    for (run, query) in queries
        .iter()
        .flat_map(|query| std::iter::repeat_n(&query.query, runs))
        .enumerate()
    {
        tasks.push(Task::new(
            crate::base::text::excerpt(query, 60),
            move |job| async move {
                let file = journal.map(|journal| journal.file(&format!("{run} {query}")));
                if let Some(loaded) = file
                    .as_ref()
                    .and_then(|file| super::journal::load_outcome(file, given))
                {
                    return Ok(Ok(loaded));
                }
                let (folder, mut loaded, mut calls) = (Scratch::new()?, Vec::new(), 0);
                let run = async {
                    let names = install(&job, harness, snapshot, offered, folder.path())
                        .await?
                        .0;
                    let heard = |said: &HarnessEvent| {
                        if let HarnessEvent::Call { name, args, .. } = said {
                            calls += 1;
                            loaded.extend(loads(name, args, &names).cloned());
                        }
                        let is_settled = loaded.contains(&skill.name) || calls >= MOST_CALLS;
                        if is_settled {
                            ControlFlow::Break(())
                        } else {
                            ControlFlow::Continue(())
                        }
                    };
                    follow(
                        &job,
                        harness,
                        query.clone(),
                        abilities,
                        folder.path(),
                        heard,
                    )
                    .await
                    .answer
                    .map(drop)
                };
                let outcome = run.await.map(|()| loaded);
                if let (Some(file), Ok(loaded)) = (&file, &outcome) {
                    super::journal::save_outcome(&job, file, given, loaded, None);
                }
                Ok(outcome)
            },
        ));
    }
    Ok(Report::of(
        &skill.name,
        queries,
        &pool::all(job, job.width, tasks).await?,
    ))
}
