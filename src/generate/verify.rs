//! skilldeck's own check of an agent's work: lint, the skill's cases, and a baseline if one was taken.

use std::path::Path;
use std::sync::Arc;

use super::workshop::Workshop;
use crate::cases::{self, Case, Constraint};
use crate::diagnostic::Severity;
use crate::eval::suite::{self, Tested};
use crate::eval::trial::Trial;
use crate::eval::{Status, baseline, stats};
use crate::failure::{Kind, Result};
use crate::project::Snapshot;
use crate::runtime::Job;
use crate::skill::Skill;
use crate::text::{count, duration, grouped};

/// What the new form is held to.
#[derive(Default)]
pub struct Standard {
    pub cases: Vec<Case>,
    /// Runs of the skill as it was.
    pub before: Vec<Trial>,
    /// Cases may call the model.
    pub is_live: bool,
}

impl Standard {
    pub async fn of(job: &Job, snapshot: &Snapshot, skill: &Arc<Skill>, takes_baseline: bool) -> Result<Self> {
        let mut cases = cases::of(snapshot, skill);
        if let Some((case, fault)) = cases.iter().find_map(|case| Some((case, case.faults().next()?))) {
            return Err(Kind::InvalidSkill.because(format!(
                "{}:{}: {fault}",
                crate::disk::slashed(&case.path),
                case.at.line
            )));
        }
        if !takes_baseline {
            let replayed =
                suite::test(&job.offstage(), snapshot, std::slice::from_ref(skill), &Default::default()).await?;
            return Ok(Self {
                cases,
                before: replayed.iter().flat_map(Tested::trials).filter(|trial| !trial.is_stale).cloned().collect(),
                is_live: false,
            });
        }
        let taken = baseline::take(job, snapshot, skill, 3).await?;
        // Another form may reach the same result with other tools.
        cases.extend(taken.cases.into_iter().map(|mut case| {
            case.constraints.retain(|constraint| !matches!(constraint, Constraint::Called { .. }));
            Case { id: format!("live-{}", case.id), ..case }
        }));
        Ok(Self { cases, before: taken.trials, is_live: true })
    }
}

pub struct Verdict {
    pub faults: Vec<String>,
    pub notes: Vec<String>,
}

fn cost(trials: &[&Trial]) -> String {
    let mean =
        |of: fn(&Trial) -> u64| stats::mean(&trials.iter().map(|trial| of(trial) as f64).collect::<Vec<_>>()).round();
    let time = if trials.iter().any(|trial| trial.is_replayed) {
        "time not measured".into()
    } else {
        duration(mean(|trial| trial.ms) as u64)
    };
    if trials.is_empty() {
        "not measured (--live measures it)".into()
    } else {
        format!("{} tokens, {time}", grouped(mean(|trial| trial.usage.tokens()) as usize))
    }
}

/// With no cases, a module still runs on inputs made from `params`. It may refuse those, so only what no input excuses
/// is a fault: an unknown name, or a result that breaks `returns`.
async fn smoke(job: &Job, snapshot: &Snapshot, skill: &Arc<Skill>, options: &suite::Options) -> Result<Option<String>> {
    let inputs = skill.schema("params").map_or_else(|| vec![serde_json::json!({})], baseline::inputs::of);
    let cases =
        inputs.into_iter().take(3).map(|args| Case { args: args.clone(), ..Case::new(args.to_string(), &skill.path) });
    let tested = suite::test_cases(job, snapshot, vec![(skill.clone(), cases.collect())], options).await?.remove(0);
    // `ctx` has one method, so a call of another is no fault of the input.
    let calls_ctx =
        skill.compiled.as_ref().is_some_and(|module| {
            module.text.split("ctx.").skip(1).any(|rest| {
                rest.trim_start_matches(char::is_alphanumeric).starts_with('(') && !rest.starts_with("error(")
            })
        });
    Ok(tested.trials().filter(|trial| !trial.is_stale).find_map(|trial| {
        let failure = trial.error.as_ref()?;
        (failure.kind == Kind::InvalidResult
            || failure.message.contains("ReferenceError")
            || (calls_ctx && failure.message.contains("not a function")))
        .then(|| format!("with the arguments {}: {failure}", trial.case))
    }))
}

pub async fn verify(shop: &Workshop, path: &Path, standard: &Standard) -> Result<Verdict> {
    let (snapshot, shown) = (shop.snapshot(), crate::disk::slashed(path));
    let Some(skill) = snapshot.at(path) else {
        return Ok(Verdict { faults: vec![format!("{shown} was not written; use file-write")], notes: Vec::new() });
    };
    let errors = |snapshot: &Snapshot| {
        let found = snapshot.at(path).map(|skill| crate::check::skills(snapshot, &[skill])).unwrap_or_default();
        found.into_iter().filter(|diagnostic| diagnostic.severity == Severity::Error).collect::<Vec<_>>()
    };
    let old = errors(&shop.project);
    let mut faults: Vec<_> = errors(&snapshot)
        .iter()
        .filter(|new| !old.iter().any(|old| old.message == new.message))
        .map(ToString::to_string)
        .collect();
    let job = Job { model: shop.job.model.clone().filter(|_| standard.is_live), ..shop.job.clone() };
    let options = suite::Options { project: Some(shop.project.root().to_owned()), ..Default::default() };
    let tested =
        suite::test_cases(&job, &snapshot, vec![(skill.clone(), standard.cases.clone())], &options).await?.remove(0);
    for result in tested.results() {
        let input = tested.cases.iter().find(|(case, _)| Some(&case.id) == result.case.as_ref()).map(|(case, _)| {
            format!("case {} (args {}, prompt {:?}): ", case.id, case.args, case.prompt.as_deref().unwrap_or_default())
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
    let ran: Vec<_> =
        tested.trials().filter(|trial| trial.tier(crate::eval::Tier::Structural) == Some(Status::Pass)).collect();
    let tests = match (tested.cases.len(), tested.trials().filter(|trial| trial.is_stale).count()) {
        (0, _) => format!("{} has no cases, so its behaviour is untested; --live holds it to a baseline.", skill.name),
        (all, 0) => format!("{}: {} passed.", skill.name, count(all, "case")),
        (all, stale) => format!(
            "{}: {} of {} passed; the rest need a model, which --live gives them.",
            skill.name,
            all - stale,
            count(all, "case")
        ),
    };
    let costs = (!ran.is_empty()).then(|| {
        format!("A run before: {}. After: {}.", cost(&standard.before.iter().collect::<Vec<_>>()), cost(&ran))
    });
    Ok(Verdict { faults, notes: [tests].into_iter().chain(costs).collect() })
}

/// Has the agent work until `prepare` and the checks find no fault. Only `file` may change; `prepare` may
/// amend it, and `skill` is what is then tested. Gives the notes for the reviewer.
pub async fn attempts(
    shop: &mut Workshop,
    message: String,
    [file, skill]: [&Path; 2],
    standard: &Standard,
    prepare: impl Fn(&Workshop) -> Result<Vec<String>>,
) -> Result<Vec<String>> {
    let kept: Vec<_> = shop.stage.changes();
    shop.say(message, None).await?;
    let mut attempt = 1;
    loop {
        // An agent must not pass by changing the tests.
        shop.stage.keep_only(|path| path == file)?;
        kept.iter()
            .filter(|change| change.path != file)
            .try_for_each(|change| shop.stage.put(&change.path, change.new.as_deref()))?;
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
}
