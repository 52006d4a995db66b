//! Runs one case, and notes all that it did.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::host;
use super::scratch::Folder;
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, Case};
use crate::analysis::profile::tools::{self, Selector};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::event::{Event, SpanId, SpanKind};
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;
use crate::runtime::{self, Input, Job, RunEnv, Tool, Tools};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub name: String,
    pub args: Value,
    pub was_refused: bool,
}

pub struct Performance {
    pub outcome: Result<Value>,
    pub calls: Vec<ToolUse>,
}

/// What is put to the test.
#[derive(Clone)]
pub struct TestSubject {
    pub snapshot: Snapshot,
    pub skill: Arc<Skill>,
    /// False for the arm that does the case without the skill.
    pub is_present: bool,
}

impl TestSubject {
    pub fn new(snapshot: &Snapshot, skill: &Arc<Skill>) -> Self {
        Self {
            snapshot: snapshot.clone(),
            skill: skill.clone(),
            is_present: true,
        }
    }

    /// The skills that the case puts before the model.
    pub fn skills(&self, case: &Case) -> Vec<Arc<Skill>> {
        match &case.plugin {
            _ if !self.is_present => Vec::new(),
            Some(plugin) => self
                .snapshot
                .skills_within(&plugin.root)
                .filter(|skill| {
                    skill.is_listed() && !skill.path.starts_with(plugin.root.join("evals"))
                })
                .cloned()
                .collect(),
            None => vec![self.skill.clone()],
        }
    }
}

pub fn canonical(tool: &str) -> &str {
    tools::builtin(tool).map_or(tool, |tool| &tool.name)
}

/// A mock is its result, `{"$error": message}`, or `{"$sequence": [...]}` of those, the last one repeated.
fn mocks(case: &Case) -> Tools {
    let mock = |written: Value| -> Arc<dyn Tool> {
        let calls = AtomicUsize::new(0);
        Arc::new(move |_, _| {
            let number = calls.fetch_add(1, Ordering::Relaxed);
            let answer = written["$sequence"]
                .as_array()
                .and_then(|all| all.get(number).or(all.last()))
                .unwrap_or(&written);
            std::future::ready(
                answer["$error"]
                    .as_str()
                    .map_or_else(|| Ok(answer.clone()), |why| Err(Kind::Threw.because(why))),
            )
        })
    };
    Arc::new(
        case.mocks
            .iter()
            .map(|(name, written)| (canonical(name).to_owned(), mock(written.clone())))
            .collect(),
    )
}

/// What would tell a run how it is judged. Only the arm with the skill could reach it, which would pass for a gain.
fn answers(subject: &TestSubject, case: &Case) -> Vec<PathBuf> {
    let own = cases::TEST_FILES.map(|name| cases::file(&subject.skill, name));
    let beside = ["graders", "case.yaml"].map(|name| case.path.with_file_name(name));
    let all = own
        .into_iter()
        .chain(beside.into_iter().filter(|_| case.plugin.is_some()))
        .chain([".skilldeck".into()]);
    all.filter_map(|path| subject.snapshot.root().join(path).canonicalize().ok())
        .collect()
}

/// The case as a request in words, for an agent that takes no arguments.
pub fn request(subject: &TestSubject, case: &Case) -> String {
    let args = (!case.args.is_null()).then(|| format!("Arguments: {}", case.args));
    // With no words of its own, a case says nothing about the task unless the description does.
    [
        Some(
            case.prompt
                .clone()
                .unwrap_or_else(|| subject.skill.description.clone()),
        ),
        args,
        files_note(case),
    ]
    .into_iter()
    .flatten()
    .collect::<Vec<_>>()
    .join("\n\n")
}

fn files_note(case: &Case) -> Option<String> {
    let names: Vec<_> = case
        .files
        .iter()
        .chain(case.inline_files.iter().map(|(name, _)| name))
        .map(|name| name.trim_start_matches("../"))
        .collect();
    (!names.is_empty()).then(|| format!("Files in the working folder: {}", names.join(", ")))
}

pub async fn perform(
    job: &Job,
    project: &std::path::Path,
    subject: &TestSubject,
    case: &Case,
    folder: &Folder,
) -> Performance {
    let calls = Arc::new(Mutex::new((
        Vec::<ToolUse>::new(),
        HashMap::<SpanId, usize>::new(),
    )));
    let (seen, own_span) = (calls.clone(), job.events.span());
    let events = job.events.tapped(move |event| {
        let (calls, spans) = &mut *lock(&seen);
        match event {
            Event::Begin {
                span,
                parent,
                kind: SpanKind::Tool | SpanKind::Skill,
                name,
                args,
            } if *parent != own_span => {
                spans.insert(*span, calls.len());
                calls.push(ToolUse {
                    name: name.clone(),
                    args: args.clone(),
                    was_refused: false,
                });
            }
            Event::End {
                span,
                error: Some(error),
                ..
            } if let Some(&index) = spans.get(span) => {
                calls[index].was_refused = error.kind == Kind::Denied
            }
            _ => {}
        }
    });
    let mut job = Job {
        events,
        answers: None,
        approves: None,
        ..job.clone()
    };
    let snapshot = if subject.is_present {
        subject.snapshot.clone()
    } else {
        Snapshot::empty(folder.path())
    };
    let run_env = RunEnv {
        project: project.to_owned(),
        cwd: folder.path().to_owned(),
        is_scratch: true,
        mocks: mocks(case),
        withheld: answers(subject, case),
        ..RunEnv::project(&snapshot)
    };
    let (skill, input) = if subject.is_present && case.plugin.is_none() {
        let note = files_note(case)
            .filter(|_| subject.skill.kind() == skill::Kind::Markdown)
            .map(|note| format!("\n\n{note}"));
        (
            subject.skill.clone(),
            Input {
                args: case.args.clone(),
                request: case
                    .prompt
                    .clone()
                    .map(|prompt| prompt + &note.unwrap_or_default()),
                ..Input::default()
            },
        )
    } else {
        let offered = subject.skills(case);
        job.denied
            .extend(offered.is_empty().then(|| Selector::parse("skill-load")));
        let contract = crate::base::schema::of_result(
            &Cascade::resolve(&subject.snapshot, &subject.skill)
                .metadata()
                .into(),
        )
        .filter(|_| case.plugin.is_none());
        let args = host::offering(
            offered
                .iter()
                .map(|skill| (skill.name.as_str(), skill.description.as_str())),
        );
        (
            host::skill(contract),
            Input {
                args,
                request: Some(request(subject, case)),
                ..Input::default()
            },
        )
    };
    let plugin = case.plugin.clone().unwrap_or_default();
    if let Some(listed) = &plugin.allowed_tools {
        let unlisted = tools::granted_when("scratch").filter(|tool| {
            !listed
                .iter()
                .any(|entry| Selector::parse(entry).selects(tool))
        });
        job.denied
            .extend(unlisted.map(|tool| Selector::parse(&tool.name)));
    }
    let most = job.config.limits.agent_turns;
    Arc::make_mut(&mut job.config).limits.agent_turns =
        plugin.max_turns.map_or(most, |turns| turns.min(most));
    let seconds = plugin.timeout_seconds.unwrap_or(u32::MAX.into());
    let outcome = tokio::time::timeout(
        Duration::from_secs(seconds),
        runtime::run(&job, run_env, &skill, input),
    )
    .await;
    let calls = std::mem::take(&mut lock(&calls).0);
    // `validate-returns` can be switched off, and other middleware can answer before it.
    let returns =
        crate::base::schema::of_result(&Cascade::resolve(&snapshot, &skill).metadata().into());
    let fitted = |result| match returns
        .map(|returns| crate::base::schema::violations(&returns, &result))
        .unwrap_or_default()
    {
        faults if faults.is_empty() => Ok(result),
        faults => Err(Kind::InvalidResult.because(format!(
            "the result does not fit `returns`: {}",
            faults.join("; ")
        ))),
    };
    Performance {
        outcome: outcome
            .unwrap_or_else(|_| {
                Err(Kind::Provider.because(format!("no result within the case's {seconds} s")))
            })
            .and_then(fitted),
        calls,
    }
}
