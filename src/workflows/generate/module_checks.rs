//! What a compiled module is held to besides its cases: it keeps to its skill's tools, and it runs.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::agent_session::AgentSession;
use super::verify::run_suite;
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::Case;
use crate::analysis::profile::tools::{self, Situation, Status};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::event::{Event, SpanKind};
use crate::base::failure::{Failure, Kind, Result};
use crate::eval::baseline;
use crate::eval::suite::TestedSkill;
use crate::eval::trial::Trial;
use crate::runtime::{Job, allows_command};

/// How many made-up inputs a module with no cases is run on.
const SMOKE_INPUTS: usize = 3;

/// `invoke("name"`, in any kind of quotes.
static INVOCATION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"\binvoke\(\s*["'`]([\w.:-]+)["'`]"#).expect("a valid pattern"));

/// `tested` holds the skill, and the runs of its own cases.
pub async fn faults(
    session: &AgentSession,
    job: &Job,
    copy: &Snapshot,
    tested: &TestedSkill,
) -> Result<Vec<String>> {
    let skill = &tested.skill;
    let code = skill.compiled.as_ref().map_or("", |module| &module.text);
    let mut trials: Vec<_> = tested.trials().cloned().collect();
    let mut faults = Vec::new();
    if trials.iter().all(|trial| trial.is_stale) {
        let cases = made_up_cases(tested);
        let smoked = run_suite(job, copy, skill, cases, &session.suite_options()).await?;
        trials = smoked.trials().cloned().collect();
        faults.extend(smoke_fault(&trials, skill, code));
    }

    // A test grants the shell and the writing tools to any markdown skill, but a real run does not.
    let written = INVOCATION
        .captures_iter(code)
        .map(|found| found[1].to_owned());
    let mut called: BTreeSet<_> = written.collect();
    let calls: Vec<_> = trials.iter().flat_map(calls_of_the_module).collect();
    called.extend(calls.iter().map(|call| call.name.to_owned()));
    let cascade = Cascade::resolve(copy, skill);
    let mocked: Vec<_> = tested
        .case_trials
        .iter()
        .flat_map(|it| it.case.mocks.keys())
        .collect();
    for name in called {
        let is_stand_in = tools::callee(copy, &name).is_none() && mocked.contains(&&name);
        if !is_stand_in && !may_call(job, copy, &cascade, &name) {
            faults.push(format!(
                "the module calls `{name}`, which the skill does not list. Do without it, or say \
                 that the user must first add it to allowed-tools"
            ));
        }
    }
    for call in calls.iter().filter(|call| call.name == "shell") {
        let command = call.args["command"].as_str().unwrap_or_default();
        if !may_run(job, copy, &cascade, command) {
            faults.push(format!(
                "the module runs `{command}`, which the skill's patterns for the shell do not allow"
            ));
        }
    }
    Ok(faults)
}

/// Only patterns count here. Whether the shell is listed at all is for [`may_call`] to say.
fn may_run(job: &Job, copy: &Snapshot, cascade: &Cascade, command: &str) -> bool {
    let mut grants = tools::grants(copy, cascade);
    grants.retain(|grant| grant.name == "shell" && grant.status != Status::Denied);
    let patterns: Option<Vec<_>> = grants.into_iter().map(|grant| grant.pattern).collect();
    let Some(patterns) = patterns.filter(|patterns| !patterns.is_empty()) else {
        return true;
    };
    let is_allowed = tools::callee(copy, "shell")
        .is_some_and(|shell| job.allowed.iter().any(|selector| selector.selects(shell)));
    is_allowed || allows_command(&patterns, command)
}

fn may_call(job: &Job, copy: &Snapshot, cascade: &Cascade, name: &str) -> bool {
    let Some(callee) = tools::callee(copy, name) else {
        return false;
    };
    let grants = tools::grants(copy, cascade);
    let mut listed = grants.iter().filter(|grant| grant.status != Status::Denied);
    let situations = [Situation::Compiled, Situation::Agent, Situation::Elicit];
    let mut unlisted = situations.into_iter().flat_map(tools::granted_in);
    listed.any(|grant| grant.name == callee.name)
        || unlisted.any(|tool| tool.name == callee.name)
        || job.allowed.iter().any(|selector| selector.selects(callee))
}

struct ToolCall<'a> {
    name: &'a str,
    args: &'a Value,
}

/// The tools that the skill under test called itself, and not through an agent or a middleware.
fn calls_of_the_module(trial: &Trial) -> Vec<ToolCall<'_>> {
    let mut own_spans = HashSet::new();
    let mut calls = Vec::new();
    for event in &trial.events {
        let Event::Begin {
            span,
            parent,
            kind,
            name,
            args,
        } = event
        else {
            continue;
        };
        if *kind == SpanKind::Skill && *name == trial.skill {
            own_spans.insert(span);
        } else if *kind == SpanKind::Tool && own_spans.contains(parent) {
            calls.push(ToolCall { name, args });
        }
    }
    calls
}

/// From the skill's `params`. One with none takes a request, for which its description stands in.
fn made_up_cases(tested: &TestedSkill) -> Vec<Case> {
    let skill = &tested.skill;
    let params = skill.schema("params");
    let inputs = params.map_or(vec![Map::new().into()], baseline::inputs::of);
    let mut cases = Vec::new();
    for args in inputs.into_iter().take(SMOKE_INPUTS) {
        // The arguments are also the id, which is how a fault names them.
        let mut case = Case::new(args.to_string(), &skill.path);
        case.args = args;
        if params.is_none() {
            case.prompt = Some(skill.description.clone());
        }
        cases.push(case);
    }
    cases
}

/// A module may rightly refuse a made-up input. So a fault is a failure that no input excuses, or an
/// error thrown on every one.
fn smoke_fault(trials: &[Trial], skill: &Skill, code: &str) -> Option<String> {
    let is_inexcusable = |failure: &Failure| {
        // A made-up input can cause "not a function" too, so the code must also show the bad call.
        let calls_missing_method =
            failure.message.contains("not a function") && calls_unknown_ctx_method(code);
        failure.kind == Kind::InvalidResult
            || failure.message.contains("ReferenceError")
            || calls_missing_method
    };
    // With no `params` there are no arguments to blame.
    let is_throw = |failure: &Failure| {
        failure.kind == Kind::Threw
            || (failure.kind == Kind::InvalidArgs && skill.schema("params").is_none())
    };
    let threw = |trial: &Trial| !trial.is_stale && trial.error.as_ref().is_some_and(is_throw);
    let always_throws = trials.iter().all(threw);
    for trial in trials.iter().filter(|trial| !trial.is_stale) {
        let Some(failure) = &trial.error else {
            continue;
        };
        let args = &trial.case;
        if is_inexcusable(failure) {
            return Some(format!("with the arguments {args}: {failure}"));
        }
        if always_throws {
            return Some(format!(
                "it throws on every input that was tried, such as {args}: {failure}. If the input \
                 is to blame, throw ctx.error(\"invalid_args\", why)"
            ));
        }
    }
    None
}

/// Whether the code holds `ctx.NAME(` for any name but `error`, the only method of `ctx`.
fn calls_unknown_ctx_method(code: &str) -> bool {
    code.split("ctx.").skip(1).any(|rest| {
        let after_name = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        after_name.starts_with('(') && !rest.starts_with("error(")
    })
}
