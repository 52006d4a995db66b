//! skilldeck's own check of an agent's work: lint, the skill's cases, and a baseline if there is
//! one.
//!
//! The agent works in a copy of the project. Here `copy` is a snapshot of that copy, and
//! `session.project` is the real project, without the agent's changes.

use std::path::Path;
use std::sync::Arc;

use super::acceptance::{AcceptanceTests, mean_cost};
use super::agent_session::{AgentSession, not_written};
use super::{module_checks, portability};
use crate::analysis::cases::Case;
use crate::analysis::check;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;
use crate::base::text::{count, excerpt};
use crate::eval::suite::{self, CaseTrial, SkillCases, TestedSkill};
use crate::eval::trial::{self, TestSubject, TrialOptions};
use crate::eval::{Status, Tier, recording};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

/// What [`verify`] found. The work passes if there are no faults.
#[derive(Default)]
pub struct Verification {
    /// Sent back for the agent to mend.
    pub faults: Vec<String>,
    /// Breaches of the format that none of the project's agents minds. They are sent back once, and
    /// are no reason to throw the work away.
    pub blemishes: Vec<String>,
    /// For the reviewer: first how the cases went, and then what a run costs. Show them only if
    /// there are no faults.
    pub notes: Vec<String>,
    /// Whether each of its cases was run, and one at least passed.
    pub is_tested: bool,
    /// Of the cases that called the model, so that testing the result again is free.
    pub recordings: Vec<Change>,
}

/// One demand of a case that a run did not meet.
pub struct FailedCheck {
    pub case: String,
    tier: Tier,
    demand: String,
    /// With the case's input, and what was found.
    pub description: String,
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
            ..Verification::default()
        });
    };
    let before = tests.reviewed.as_ref().unwrap_or(&session.project);
    let new_in_copy = |find: Finder| new_findings(find, before, &copy, path);
    let mut faults = new_in_copy(lint_errors);
    let mut blemishes = Vec::new();
    if tests.stays_portable {
        faults = new_in_copy(portability::findings_for_agents);
        blemishes = new_in_copy(portability::findings_for_format);
        blemishes.retain(|finding| !faults.contains(finding));
    }
    // No case is paid for while the skill must change anyway.
    let mut job = session.job.clone();
    if !tests.is_live || !faults.is_empty() {
        job.model = None;
    }
    let tested = run_cases(session, &job, &copy, skill, &tests.cases).await?;
    for result in tested.results() {
        match result.status {
            // A test that could not be run is not the agent's fault, and stops the work.
            Status::Error => return Err(Kind::Provider.because(result.message)),
            Status::Fail if result.case.is_none() => faults.push(result.message),
            _ => {}
        }
    }
    let failed = failed_checks(&tested).into_iter();
    faults.extend(
        failed
            .filter(|it| !is_excused(it, tests))
            .map(|it| it.description),
    );
    if skill.compiled.as_ref().is_some_and(|module| module.fresh) {
        faults.extend(module_checks::faults(session, &job, &copy, &tested).await?);
    }

    let mut notes = vec![cases_note(&tested)];
    notes.extend(cost_note(&tested, tests));
    let mut trials = tested.trials();
    Ok(Verification {
        faults,
        blemishes,
        notes,
        is_tested: tested.trials().any(|it| it.status() == Status::Pass)
            && trials.all(|it| it.tier(Tier::Structural) != Some(Status::Skip) && !it.is_stale),
        recordings: recordings(&job, &tested)?,
    })
}

fn is_excused(failed: &FailedCheck, tests: &AcceptanceTests) -> bool {
    let mut before = tests
        .failed_before
        .iter()
        .filter(|old| old.case == failed.case);
    // The tiers after one that failed were not checked then.
    tests.excuses_old_failures
        && before.any(|old| {
            old.tier < failed.tier || (old.tier == failed.tier && old.demand == failed.demand)
        })
}

type Finder = fn(&Snapshot, &Path) -> Vec<Diagnostic>;

/// What the skill had before is not the agent's to mend.
fn new_findings(find: Finder, before: &Snapshot, after: &Snapshot, path: &Path) -> Vec<String> {
    let mut old = find(before, path);
    let mut new = find(after, path);
    // A message may hold a figure that an edit moves, so one of the same rule counts as the same.
    let same_message = |a: &Diagnostic, b: &Diagnostic| a.message == b.message;
    let same_rule = |a: &Diagnostic, b: &Diagnostic| a.rule == b.rule && a.severity == b.severity;
    for is_same in [same_message, same_rule] {
        new.retain(|found| {
            let known = old.iter().position(|old| is_same(old, found));
            known.map(|index| old.swap_remove(index)).is_none()
        });
    }
    new.iter().map(ToString::to_string).collect()
}

fn lint_errors(snapshot: &Snapshot, path: &Path) -> Vec<Diagnostic> {
    let Some(skill) = snapshot.at(path) else {
        return Vec::new();
    };
    let mut diagnostics = check::skills(snapshot, &[skill]);
    diagnostics.retain(|diagnostic| diagnostic.severity == Severity::Error);
    diagnostics
}

fn recordings(job: &Job, tested: &TestedSkill) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for CaseTrial { case, trial } in &tested.case_trials {
        if job.model.is_some() && trial.is_complete() && !trial.played.conversations.is_empty() {
            let bytes = recording::bytes(&trial.played)?;
            changes.push(Change::write(
                recording::path(&tested.skill, case),
                None,
                Some(bytes),
            ));
        }
    }
    Ok(changes)
}

/// Runs the cases as `skilldeck test` does, but writes no recordings. Those that match are replayed,
/// and any new calls go in the conversation's journal, for resuming.
pub async fn run_cases(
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
            is_in_working_copy: true,
            recording: Some(copy.root().join(recording::path(skill, case))),
            ..TrialOptions::default()
        };
        if job.model.is_some() {
            options.journal = session.journal_file(&format!("case {}", case.id));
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
pub async fn run_suite(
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

pub fn failed_checks(tested: &TestedSkill) -> Vec<FailedCheck> {
    let mut failed = Vec::new();
    for CaseTrial { case, trial } in &tested.case_trials {
        let input = match &case.prompt {
            Some(prompt) => format!("{:?}", excerpt(prompt, 200)),
            None => format!("args {}", case.args),
        };
        for check in trial.checks.iter().filter(|it| it.status == Status::Fail) {
            failed.push(FailedCheck {
                case: case.id.clone(),
                tier: check.tier,
                demand: check.text.clone(),
                description: format!(
                    "case {} ({input}): {}: {}",
                    case.id, check.text, check.evidence
                ),
            });
        }
    }
    failed
}

/// How the cases went, given that only excused ones failed. A stale case had no model to call.
fn cases_note(tested: &TestedSkill) -> String {
    let name = &tested.skill.name;
    let total = tested.case_trials.len();
    if total == 0 {
        return format!(
            "{name} has no cases, so its behaviour is untested; --live holds it to a baseline."
        );
    }
    let with_status = |status| tested.trials().filter(|it| it.status() == status).count();
    let passed = with_status(Status::Pass);
    if passed == total {
        return format!("{name}: {} passed.", count(total, "case"));
    }
    let mut note = format!("{name}: {passed} of {} passed", count(total, "case"));
    let failed = with_status(Status::Fail);
    if failed > 0 {
        note += &format!("; {failed} failed, as before");
    }
    let stale = tested.trials().filter(|trial| trial.is_stale).count();
    if stale > 0 {
        note += &format!("; {stale} need a model, which --test gives them");
    }
    note + "."
}

/// What a run cost before and after the agent's work. `None` if no case ran to its end.
fn cost_note(tested: &TestedSkill, tests: &AcceptanceTests) -> Option<String> {
    let completed: Vec<_> = tested
        .trials()
        .filter(|trial| trial.tier(Tier::Structural) == Some(Status::Pass))
        .collect();
    let after = mean_cost(&completed)?;
    let before = tests.cost_before.as_deref();
    let before = before.unwrap_or("not measured (--test measures it)");
    Some(format!("A run before: {before}. After: {after}."))
}
