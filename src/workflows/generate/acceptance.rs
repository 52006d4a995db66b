//! What an agent's work is held to: the skill's cases, and a baseline if one is asked for.

use std::slice;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::analysis::cases::{self, Case, Constraint};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::slashed;
use crate::base::failure::{Kind, Result};
use crate::base::text::{duration, plain, with_commas};
use crate::eval::journal::{self, Journal};
use crate::eval::suite::{self, TestedSkill};
use crate::eval::trial::Trial;
use crate::eval::{baseline, stats};
use crate::runtime::Job;

const BASELINE_RUNS: usize = 3;

#[derive(Default)]
pub struct AcceptanceTests {
    pub cases: Vec<Case>,
    /// What a run of the skill took before the agent's work, in words, if that is known.
    pub cost_before: Option<String>,
    /// Cases may call the model. Otherwise they only replay their recordings.
    pub is_live: bool,
}

/// As much of a baseline as a resumed run needs.
#[derive(Serialize, Deserialize)]
struct SavedBaseline {
    /// As in `evals.json`.
    cases: Vec<Value>,
    cost: Option<String>,
}

impl AcceptanceTests {
    /// The skill's own cases, with no model.
    pub async fn of_cases(job: &Job, snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<Self> {
        let cases = valid_cases(snapshot, skill)?;
        let job = job.silent_without_model();
        let options = suite::Options::default();
        let replayed = suite::test(&job, snapshot, slice::from_ref(skill), &options).await?;
        let trials: Vec<_> = replayed
            .iter()
            .flat_map(TestedSkill::trials)
            .filter(|trial| !trial.is_stale)
            .collect();
        Ok(Self {
            cases,
            cost_before: mean_cost(&trials),
            is_live: false,
        })
    }

    /// The skill's own cases, and those of a baseline.
    pub async fn with_baseline(
        job: &Job,
        snapshot: &Snapshot,
        skill: &Arc<Skill>,
        journal: &Journal,
    ) -> Result<Self> {
        let mut cases = valid_cases(snapshot, skill)?;
        let baseline = baseline_once(job, snapshot, skill, journal).await?;
        let path = Arc::from(cases::file(skill, "baseline.json"));
        for written in &baseline.cases {
            let id = plain(written.get("id").unwrap_or(&Value::Null));
            let blank = Case::new(format!("live-{id}"), &path);
            let mut case =
                cases::read_case(written, blank).map_err(|why| Kind::InvalidSkill.because(why))?;
            // Another form of the skill may reach the same result with other tools.
            case.constraints
                .retain(|constraint| !matches!(constraint, Constraint::Called(..)));
            cases.push(case);
        }
        Ok(Self {
            cases,
            cost_before: baseline.cost,
            is_live: true,
        })
    }
}

/// Takes a baseline, unless the journal has one of this very text of the skill.
async fn baseline_once(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    journal: &Journal,
) -> Result<SavedBaseline> {
    let file = journal.file("baseline");
    if let Some(saved) = journal::load_outcome(&file, &skill.text) {
        return Ok(saved);
    }
    let taken = baseline::take(job, snapshot, skill, BASELINE_RUNS).await?;
    let trials: Vec<_> = taken.trials.iter().collect();
    let saved = SavedBaseline {
        cost: mean_cost(&trials),
        cases: taken.written,
    };
    journal::save_outcome(job, &file, &skill.text, &saved, None);
    Ok(saved)
}

fn valid_cases(snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<Vec<Case>> {
    let cases = cases::of(snapshot, skill);
    for case in &cases {
        if let Some(fault) = case.faults().next() {
            let file = slashed(&case.path);
            return Err(Kind::InvalidSkill.because(format!("{file}:{}: {fault}", case.at.line)));
        }
    }
    Ok(cases)
}

/// The tokens and time of an average run, in words. `None` with no runs.
pub fn mean_cost(trials: &[&Trial]) -> Option<String> {
    if trials.is_empty() {
        return None;
    }
    let tokens = rounded_mean(trials, |trial| trial.usage.tokens());
    let time = if trials.iter().any(|trial| trial.is_replayed) {
        "time not measured".into()
    } else {
        duration(rounded_mean(trials, |trial| trial.ms))
    };
    Some(format!("{} tokens, {time}", with_commas(tokens as usize)))
}

fn rounded_mean(trials: &[&Trial], measure: fn(&Trial) -> u64) -> u64 {
    let values: Vec<_> = trials.iter().map(|trial| measure(trial) as f64).collect();
    stats::mean(&values).round() as u64
}
