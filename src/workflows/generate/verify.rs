//! skilldeck's own check of an agent's work: lint, the skill's cases, and a baseline if one was taken.

use std::path::Path;
use std::sync::Arc;

use super::agent_session::AgentSession;
use super::resume::is_resumable;
use super::standard::{Standard, mean_cost};
use crate::analysis::cases::Case;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Severity;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;
use crate::base::text::count;
use crate::eval::suite::{self, Tested};
use crate::eval::trial::{self, Plan, Subject};
use crate::eval::{Status, baseline};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

pub struct Verdict {
    pub faults: Vec<String>,
    pub notes: Vec<String>,
}

/// Runs the cases as `test` does, but with their calls kept in the conversation's journal, and none recorded.
async fn test(
    shop: &AgentSession,
    job: &Job,
    copy: &Snapshot,
    skill: &Arc<Skill>,
    cases: &[Case],
) -> Result<Tested> {
    let without_cases = vec![(skill.clone(), Vec::new())];
    let mut tested = suite::test_cases(job, copy, without_cases, &suite::Options::default())
        .await?
        .remove(0);
    if tested
        .own
        .iter()
        .any(|result| result.status != Status::Pass)
    {
        return Ok(tested);
    }
    let subject = &Subject::new(copy, skill);
    let mut tasks = Vec::new();
    for case in cases {
        let mut plan = Plan {
            project: shop.project.root().to_owned(),
            ..Plan::default()
        };
        if job.model.is_some() {
            plan.journal = shop.journal_file(&format!("case {}", case.id));
        } else {
            plan.recording = Some(copy.root().join(crate::eval::record::path(skill, case)));
        }
        tasks.push(Task::new(
            format!("{} · {}", skill.name, case.id),
            move |job| async move {
                let trial = trial::run(&job, subject, case, &plan).await?;
                // Replayed, an unreadable grade would stop every resumed run alike.
                let has_unreadable_grade =
                    trial.status() == Status::Error && trial.played.broke.is_none();
                if has_unreadable_grade && let Some(journal) = &plan.journal {
                    let _ = std::fs::remove_file(journal);
                }
                Ok((case.clone(), trial))
            },
        ));
    }
    tested.cases = pool::all(job, job.width, tasks).await?;
    Ok(tested)
}

/// With no cases, a module still runs on inputs made from `params`. It may refuse those, so only what no input excuses
/// is a fault: an unknown name, or a result that breaks `returns`.
async fn smoke(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    options: &suite::Options,
) -> Result<Option<String>> {
    let inputs = skill
        .schema("params")
        .map_or_else(|| vec![serde_json::json!({})], baseline::inputs::of);
    let cases = inputs.into_iter().take(3).map(|args| Case {
        args: args.clone(),
        ..Case::new(args.to_string(), &skill.path)
    });
    let tested = suite::test_cases(
        job,
        snapshot,
        vec![(skill.clone(), cases.collect())],
        options,
    )
    .await?
    .remove(0);
    // `ctx` has one method, so a call of another is no fault of the input.
    let calls_ctx = skill.compiled.as_ref().is_some_and(|module| {
        module.text.split("ctx.").skip(1).any(|rest| {
            rest.trim_start_matches(char::is_alphanumeric)
                .starts_with('(')
                && !rest.starts_with("error(")
        })
    });
    Ok(tested
        .trials()
        .filter(|trial| !trial.is_stale)
        .find_map(|trial| {
            let failure = trial.error.as_ref()?;
            (failure.kind == Kind::InvalidResult
                || failure.message.contains("ReferenceError")
                || (calls_ctx && failure.message.contains("not a function")))
            .then(|| format!("with the arguments {}: {failure}", trial.case))
        }))
}

pub async fn verify(shop: &AgentSession, path: &Path, standard: &Standard) -> Result<Verdict> {
    let (snapshot, shown) = (shop.snapshot(), crate::base::disk::slashed(path));
    let Some(skill) = snapshot.at(path) else {
        return Ok(Verdict {
            faults: vec![format!("{shown} was not written; use file-write")],
            notes: Vec::new(),
        });
    };
    let errors = |snapshot: &Snapshot| {
        let found = snapshot
            .at(path)
            .map(|skill| crate::analysis::check::skills(snapshot, &[skill]))
            .unwrap_or_default();
        found
            .into_iter()
            .filter(|diagnostic| diagnostic.severity == Severity::Error)
            .collect::<Vec<_>>()
    };
    let old = errors(&shop.project);
    let mut faults: Vec<_> = errors(&snapshot)
        .iter()
        .filter(|new| !old.iter().any(|old| old.message == new.message))
        .map(ToString::to_string)
        .collect();
    let job = Job {
        model: shop.job.model.clone().filter(|_| standard.is_live),
        ..shop.job.clone()
    };
    let options = suite::Options {
        project: Some(shop.project.root().to_owned()),
        ..Default::default()
    };
    let tested = test(shop, &job, &snapshot, skill, &standard.cases).await?;
    for result in tested.results() {
        let input = tested
            .cases
            .iter()
            .find(|(case, _)| Some(&case.id) == result.case.as_ref())
            .map(|(case, _)| {
                format!(
                    "case {} (args {}, prompt {:?}): ",
                    case.id,
                    case.args,
                    case.prompt.as_deref().unwrap_or_default()
                )
            });
        match result.status {
            Status::Error => return Err(Kind::Provider.because(result.message)),
            Status::Fail => faults.push(input.unwrap_or_default() + &result.message),
            _ => {}
        }
    }
    if standard.cases.is_empty() && skill.compiled.as_ref().is_some_and(|module| module.fresh) {
        faults.extend(smoke(&job, &snapshot, skill, &options).await?);
    }
    let ran: Vec<_> = tested
        .trials()
        .filter(|trial| trial.tier(crate::eval::Tier::Structural) == Some(Status::Pass))
        .collect();
    let tests = match (
        tested.cases.len(),
        tested.trials().filter(|trial| trial.is_stale).count(),
    ) {
        (0, _) => format!(
            "{} has no cases, so its behaviour is untested; --live holds it to a baseline.",
            skill.name
        ),
        (all, 0) => format!("{}: {} passed.", skill.name, count(all, "case")),
        (all, stale) => format!(
            "{}: {} of {} passed; the rest need a model, which --live gives them.",
            skill.name,
            all - stale,
            count(all, "case")
        ),
    };
    let before = standard
        .cost_before
        .as_deref()
        .unwrap_or("not measured (--live measures it)");
    let costs = mean_cost(&ran).map(|after| format!("A run before: {before}. After: {after}."));
    Ok(Verdict {
        faults,
        notes: [tests].into_iter().chain(costs).collect(),
    })
}

/// Has the agent work until `prepare` and the checks find no fault. Only `file` may change, and the stage must track
/// it; `prepare` may amend it, and `skill` is what is then tested. Gives the notes for the reviewer.
pub async fn attempts(
    shop: &mut AgentSession,
    message: String,
    [file, skill]: [&Path; 2],
    standard: &Standard,
    prepare: impl Fn(&AgentSession) -> Result<Vec<String>>,
) -> Result<Vec<String>> {
    let earlier = shop.stage.changes();
    let before = shop.stage.read(file);
    let work = async {
        shop.say(message, None).await?;
        let mut attempt = 1;
        loop {
            revert_strays(shop, file, &earlier)?;
            let mut faults = prepare(shop)?;
            if faults.is_empty() {
                let verdict = verify(shop, skill, standard).await?;
                if verdict.faults.is_empty() {
                    return Ok(verdict.notes);
                }
                faults = verdict.faults;
            }
            shop.send_back(attempt, &faults, None).await?;
            attempt += 1;
        }
    };
    let outcome: Result<_> = work.await;
    match &outcome {
        Ok(_) => _ = shop.written.insert(file.to_owned()),
        Err(failure) => {
            let is_tidy = revert_strays(shop, file, &earlier).is_ok();
            let now = shop.stage.read(file);
            if !is_resumable(failure) {
                shop.forget_conversation();
            } else if is_tidy && now.is_some() && now != before && prepare(shop).is_ok() {
                shop.written.insert(file.to_owned());
            }
        }
    }
    outcome
}

/// An agent must not pass by changing the tests, so every file but its own goes back to how it stood `earlier`.
fn revert_strays(shop: &mut AgentSession, file: &Path, earlier: &[Change]) -> Result<()> {
    shop.stage.revert_all_but(file)?;
    for change in earlier.iter().filter(|change| change.path != file) {
        shop.stage.put(&change.path, change.new.as_deref())?;
    }
    Ok(())
}
