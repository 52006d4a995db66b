//! skilldeck's own check of an agent's work: lint, the skill's cases, and a baseline if there is
//! one.
//!
//! The agent works in a copy of the project. Here `copy` is a snapshot of that copy, and
//! `session.project` is the real project, without the agent's changes.

use std::path::Path;
use std::sync::Arc;

use serde_json::Map;

use super::acceptance::{AcceptanceTests, mean_cost};
use super::agent_session::{AgentSession, not_written};
use crate::analysis::cases::Case;
use crate::analysis::check;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::failure::{Kind, Result};
use crate::base::text::count;
use crate::eval::suite::{self, CaseTrial, SkillCases, TestedSkill};
use crate::eval::trial::{self, TestSubject, TrialOptions};
use crate::eval::{Status, TestResult, Tier, baseline, recording};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

/// How many made-up inputs a module with no cases is run on.
const SMOKE_INPUTS: usize = 3;

/// What [`verify`] found. The work passes if there are no faults.
pub struct Verification {
    /// Sent back for the agent to mend.
    pub faults: Vec<String>,
    /// For the reviewer: first how the cases went, and then what a run costs. They assume that no
    /// case failed, so show them only if there are no faults.
    pub notes: Vec<String>,
}

/// Checks the skill at `path`, as it stands in the agent's copy.
pub async fn verify(
    session: &AgentSession,
    path: &Path,
    tests: &AcceptanceTests,
) -> Result<Verification> {
    let copy = session.snapshot();
    let Some(skill) = copy.at(path) else {
        return Ok(Verification {
            faults: vec![not_written(path)],
            notes: Vec::new(),
        });
    };
    let mut faults = new_lint_errors(&session.project, &copy, path);

    let mut job = session.job.clone();
    if !tests.is_live {
        job.model = None;
    }
    let tested = run_cases(session, &job, &copy, skill, &tests.cases).await?;
    faults.extend(test_faults(&tested)?);
    let has_fresh_module = skill.compiled.as_ref().is_some_and(|module| module.fresh);
    if tests.cases.is_empty() && has_fresh_module {
        faults.extend(smoke_test(session, &job, &copy, skill).await?);
    }

    let mut notes = vec![cases_note(&tested)];
    notes.extend(cost_note(&tested, tests));
    Ok(Verification { faults, notes })
}

/// Errors that the skill had before are not the agent's to mend.
fn new_lint_errors(before: &Snapshot, after: &Snapshot, path: &Path) -> Vec<String> {
    let old_errors = lint_errors(before, path);
    let mut errors = lint_errors(after, path);
    errors.retain(|new| old_errors.iter().all(|old| old.message != new.message));
    errors.iter().map(ToString::to_string).collect()
}

fn lint_errors(snapshot: &Snapshot, path: &Path) -> Vec<Diagnostic> {
    let Some(skill) = snapshot.at(path) else {
        return Vec::new();
    };
    let mut diagnostics = check::skills(snapshot, &[skill]);
    diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Error);
    diagnostics
}

/// Runs the cases as `skilldeck test` does, but writes no recordings. With a model, their calls go
/// in the conversation's journal, for resuming. With none, their recordings are replayed.
async fn run_cases(
    session: &AgentSession,
    job: &Job,
    copy: &Snapshot,
    skill: &Arc<Skill>,
    cases: &[Case],
) -> Result<TestedSkill> {
    // Given no cases, the suite checks only the static tiers: the skill parses and resolves.
    let mut tested = run_suite(job, copy, skill, Vec::new(), &suite::Options::default()).await?;
    let static_results = &tested.static_results;
    if static_results.iter().any(|one| one.status != Status::Pass) {
        return Ok(tested);
    }

    let subject = &TestSubject::new(copy, skill);
    let mut tasks = Vec::new();
    for case in cases {
        let mut options = TrialOptions {
            project: session.project.root().to_owned(),
            ..TrialOptions::default()
        };
        if job.model.is_some() {
            options.journal = session.journal_file(&format!("case {}", case.id));
        } else {
            options.recording = Some(copy.root().join(recording::path(skill, case)));
        }
        let title = format!("{} · {}", skill.name, case.id);
        tasks.push(Task::new(title, move |job| {
            run_case(job, subject, case, options)
        }));
    }
    tested.case_trials = pool::all(job, job.parallelism, tasks).await?;
    Ok(tested)
}

async fn run_case(
    job: Job,
    subject: &TestSubject,
    case: &Case,
    options: TrialOptions,
) -> Result<CaseTrial> {
    let trial = trial::run(&job, subject, case, &options).await?;
    let case = case.clone();
    Ok(CaseTrial { case, trial })
}

/// [`suite::run_cases`], for one skill.
async fn run_suite(
    job: &Job,
    copy: &Snapshot,
    skill: &Arc<Skill>,
    cases: Vec<Case>,
    options: &suite::Options,
) -> Result<TestedSkill> {
    let skill = skill.clone();
    let mut tested =
        suite::run_cases(job, copy, vec![SkillCases { skill, cases }], options).await?;
    Ok(tested.remove(0))
}

/// Each failure, with the input that caused it. A test that could not be run is not the agent's
/// fault, and stops the work.
fn test_faults(tested: &TestedSkill) -> Result<Vec<String>> {
    let mut faults = Vec::new();
    for result in tested.results() {
        match result.status {
            Status::Error => return Err(Kind::Provider.because(result.message)),
            Status::Fail => faults.push(describe_failure(tested, result)),
            Status::Pass | Status::Skip => {}
        }
    }
    Ok(faults)
}

fn describe_failure(tested: &TestedSkill, result: TestResult) -> String {
    let mut cases = tested.case_trials.iter().map(|one| &one.case);
    let Some(case) = cases.find(|case| Some(&case.id) == result.case.as_ref()) else {
        // A static tier failed, which belongs to no case.
        return result.message;
    };
    let prompt = case.prompt.as_deref().unwrap_or_default();
    format!(
        "case {} (args {}, prompt {prompt:?}): {}",
        case.id, case.args, result.message
    )
}

/// Runs a compiled module that has no cases on inputs made up from `params`, and returns the first
/// fault. The module may rightly refuse such inputs, so only a failure that no input excuses is a
/// fault: an undefined name, a method that `ctx` lacks, or a result that breaks `returns`.
async fn smoke_test(
    session: &AgentSession,
    job: &Job,
    copy: &Snapshot,
    skill: &Arc<Skill>,
) -> Result<Option<String>> {
    let inputs = match skill.schema("params") {
        Some(params) => baseline::inputs::of(params),
        None => vec![Map::new().into()],
    };
    let mut cases = Vec::new();
    for args in inputs.into_iter().take(SMOKE_INPUTS) {
        // The arguments are also the id, which is how `trial.case` names them below.
        let blank = Case::new(args.to_string(), &skill.path);
        cases.push(Case { args, ..blank });
    }
    let tested = run_suite(job, copy, skill, cases, &session.suite_options()).await?;

    let module = skill.compiled.as_ref();
    let misuses_ctx = module.is_some_and(|module| calls_unknown_ctx_method(&module.text));
    for trial in tested.trials().filter(|trial| !trial.is_stale) {
        let Some(failure) = &trial.error else {
            continue;
        };
        let breaks_returns = failure.kind == Kind::InvalidResult;
        let uses_undefined_name = failure.message.contains("ReferenceError");
        // A made-up input can cause "not a function" too, so the code must also show the bad call.
        let calls_missing_method = misuses_ctx && failure.message.contains("not a function");
        if breaks_returns || uses_undefined_name || calls_missing_method {
            let args = &trial.case;
            return Ok(Some(format!("with the arguments {args}: {failure}")));
        }
    }
    Ok(None)
}

/// Whether the code holds `ctx.NAME(` for any name but `error`, the only method of `ctx`.
fn calls_unknown_ctx_method(code: &str) -> bool {
    code.split("ctx.").skip(1).any(|rest| {
        let after_name = rest.trim_start_matches(|c: char| c.is_alphanumeric() || c == '_');
        after_name.starts_with('(') && !rest.starts_with("error(")
    })
}

/// How the cases went, given that none failed. A stale case needed a model and had none.
fn cases_note(tested: &TestedSkill) -> String {
    let name = &tested.skill.name;
    let total = tested.case_trials.len();
    let stale = tested.trials().filter(|trial| trial.is_stale).count();
    let cases = count(total, "case");
    if total == 0 {
        format!("{name} has no cases, so its behaviour is untested; --live holds it to a baseline.")
    } else if stale == 0 {
        format!("{name}: {cases} passed.")
    } else {
        let passed = total - stale;
        format!(
            "{name}: {passed} of {cases} passed; the rest need a model, which --live gives them."
        )
    }
}

/// What a run cost before and after the agent's work. `None` if no case ran to its end.
fn cost_note(tested: &TestedSkill, tests: &AcceptanceTests) -> Option<String> {
    let completed: Vec<_> = tested
        .trials()
        .filter(|trial| trial.tier(Tier::Structural) == Some(Status::Pass))
        .collect();
    let after = mean_cost(&completed)?;
    let before = tests.cost_before.as_deref();
    let before = before.unwrap_or("not measured (--live measures it)");
    Some(format!("A run before: {before}. After: {after}."))
}
