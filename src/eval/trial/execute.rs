//! Runs a case in skilldeck's own runtime, and notes the calls that it makes.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{future, mem};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::outcome::ToolUse;
use super::subject::{TestSubject, files_paragraph};
use super::workspace::Workspace;
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{Case, Plugin};
use crate::analysis::profile::tools::{self, Selector, Situation};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::event::{Event, Events, SpanId, SpanKind, Usage};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::schema;
use crate::base::sync::lock;
use crate::eval::plain_agent::{self, ListedSkill, SKILL_LOAD};
use crate::runtime::{self, Input, Job, LOAD_SPAN, LoadMode, RunEnv, Tool, Tools};

/// What happened when a case ran.
pub struct Execution {
    pub outcome: Result<Value>,
    pub calls: Vec<ToolUse>,
    pub cost: RunCost,
    /// The harness itself failed, so running again may finish the case.
    pub harness_failure: Option<Failure>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct RunCost {
    pub usage: Usage,
    pub ms: u64,
}

/// The cost holds only the time. The caller adds the usage, which the job's model has counted.
pub async fn execute(
    job: &Job,
    project: &Path,
    subject: &TestSubject,
    case: &Case,
    workspace: &Workspace,
    load_mode: LoadMode,
) -> Execution {
    let started = Instant::now();
    let call_log = Arc::new(Mutex::new(CallLog::default()));
    // Nobody is there to answer a test's questions or to approve its tools.
    let mut job = Job {
        events: log_calls(&job.events, call_log.clone()),
        answerer: None,
        approver: None,
        ..job.clone()
    };
    if let Some(plugin) = &case.plugin {
        apply_plugin_limits(&mut job, plugin);
    }
    let snapshot = if subject.is_present {
        subject.snapshot.clone()
    } else {
        Snapshot::empty(workspace.path())
    };
    let run_env = RunEnv {
        project: project.to_owned(),
        cwd: workspace.path().to_owned(),
        is_scratch: true,
        mocks: mocks(case),
        withheld: subject.withheld_files(case),
        load_mode,
        ..RunEnv::project(&snapshot)
    };
    let Invocation { skill, input } = if subject.is_present && case.plugin.is_none() {
        Invocation::of_skill(subject, case)
    } else {
        Invocation::of_plain_agent(&mut job, subject, case)
    };

    let timeout = case
        .plugin
        .as_ref()
        .and_then(|plugin| plugin.timeout_seconds);
    let outcome = within_seconds(timeout, runtime::run(&job, run_env, &skill, input)).await;
    let calls = mem::take(&mut lock(&call_log).calls);
    Execution {
        outcome: outcome.and_then(|result| check_returns(&snapshot, &skill, result)),
        calls,
        cost: RunCost {
            usage: Usage::default(),
            ms: started.elapsed().as_millis() as u64,
        },
        harness_failure: None,
    }
}

/// The skill that is run for a case, and its input.
struct Invocation {
    skill: Arc<Skill>,
    input: Input,
}

impl Invocation {
    fn of_skill(subject: &TestSubject, case: &Case) -> Self {
        let mut request = case.prompt.clone();
        let mut postscript = String::new();
        if let Some(request) = &mut request
            && subject.skill.kind() == skill::Kind::Markdown
        {
            postscript = files_paragraph(case);
            *request += &postscript;
        }
        Self {
            skill: subject.skill.clone(),
            input: Input {
                args: case.args.clone(),
                request,
                postscript,
                ..Input::default()
            },
        }
    }

    /// If the agent is offered no skill, the job is also denied the tool that loads one.
    fn of_plain_agent(job: &mut Job, subject: &TestSubject, case: &Case) -> Self {
        let skills = subject.offered_skills(case);
        let offered: Vec<_> = skills.iter().map(|skill| ListedSkill::of(skill)).collect();
        if offered.is_empty() {
            job.denied.push(Selector::parse(SKILL_LOAD));
        }
        let returns = match case.plugin {
            Some(_) => None,
            None => result_schema(&subject.snapshot, &subject.skill),
        };
        Self {
            skill: plain_agent::skill(returns),
            input: Input {
                args: plain_agent::args(&offered),
                request: Some(subject.request(case)),
                ..Input::default()
            },
        }
    }
}

/// A plugin's case can narrow the tools and the number of turns, and cannot widen them.
fn apply_plugin_limits(job: &mut Job, plugin: &Plugin) {
    if let Some(allowed) = &plugin.allowed_tools {
        for tool in tools::granted_in(Situation::Scratch) {
            if !allowed
                .iter()
                .any(|entry| Selector::parse(entry).selects(tool))
            {
                job.denied.push(Selector::parse(&tool.name));
            }
        }
    }
    if let Some(max_turns) = plugin.max_turns {
        let limits = &mut Arc::make_mut(&mut job.config).limits;
        limits.agent_turns = limits.agent_turns.min(max_turns);
    }
}

async fn within_seconds(
    limit: Option<u64>,
    run: impl Future<Output = Result<Value>>,
) -> Result<Value> {
    let Some(seconds) = limit else {
        return run.await;
    };
    match tokio::time::timeout(Duration::from_secs(seconds), run).await {
        Ok(outcome) => outcome,
        Err(_) => Err(Kind::Provider.because(format!("no result within the case's {seconds} s"))),
    }
}

fn result_schema(snapshot: &Snapshot, skill: &Arc<Skill>) -> Option<Value> {
    schema::of_result(&Cascade::resolve(snapshot, skill).metadata().into())
}

/// The runtime checks this too, but `validate-returns` can be switched off, and other middleware
/// can answer before it.
fn check_returns(snapshot: &Snapshot, skill: &Arc<Skill>, result: Value) -> Result<Value> {
    let Some(returns) = result_schema(snapshot, skill) else {
        return Ok(result);
    };
    let faults = schema::violations(&returns, &result);
    if faults.is_empty() {
        return Ok(result);
    }
    let faults = faults.join("; ");
    Err(Kind::InvalidResult.because(format!("the result does not fit `returns`: {faults}")))
}

/// A built-in tool's own name, given that or one of its aliases. Any other name stays as it is.
pub fn canonical_tool_name(name: &str) -> &str {
    tools::builtin(name).map_or(name, |tool| &tool.name)
}

fn mocks(case: &Case) -> Tools {
    let mocks = case.mocks.iter().map(|(name, written)| {
        (
            canonical_tool_name(name).to_owned(),
            mock_tool(written.clone()),
        )
    });
    Arc::new(mocks.collect())
}

fn mock_tool(written: Value) -> Arc<dyn Tool> {
    let calls = AtomicUsize::new(0);
    Arc::new(move |_, _| {
        let earlier_calls = calls.fetch_add(1, Ordering::Relaxed);
        future::ready(mock_answer(&written, earlier_calls))
    })
}

/// A mock is written as its result, as `{"$error": message}`, or as `{"$sequence": [...]}` of
/// those, whose last item is repeated.
fn mock_answer(written: &Value, earlier_calls: usize) -> Result<Value> {
    let answer = match written.get("$sequence") {
        Some(Value::Array(items)) => items.get(earlier_calls).or(items.last()).unwrap_or(written),
        _ => written,
    };
    match answer.get("$error") {
        Some(Value::String(message)) => Err(Kind::Threw.because(message)),
        _ => Ok(answer.clone()),
    }
}

#[derive(Default)]
struct CallLog {
    calls: Vec<ToolUse>,
    /// Each call's position in `calls`.
    positions: HashMap<SpanId, usize>,
    /// The spans of load-time commands. Constraints and graders judge only what the model chose.
    loads: HashSet<SpanId>,
}

/// The same events, with every call but that of the tested skill itself also added to the log.
fn log_calls(events: &Events, log: Arc<Mutex<CallLog>>) -> Events {
    let trial_span = events.span();
    events.with_listener(move |event| {
        let CallLog {
            calls,
            positions,
            loads,
        } = &mut *lock(&log);
        match event {
            Event::Begin {
                span,
                kind: SpanKind::Task,
                name,
                ..
            } if name == LOAD_SPAN => {
                loads.insert(*span);
            }
            Event::Begin {
                span,
                parent,
                kind: SpanKind::Tool | SpanKind::Skill,
                name,
                args,
            } if *parent != trial_span && !loads.contains(parent) => {
                positions.insert(*span, calls.len());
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
            } => {
                if let Some(&position) = positions.get(span) {
                    calls[position].was_refused = error.kind == Kind::Denied;
                }
            }
            _ => {}
        }
    })
}
