//! What an agent's work is held to: the skill's cases, and a baseline if one is asked for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::analysis::cases::{self, Case, Constraint};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::base::text::{duration, grouped, plain};
use crate::eval::record::{self, Journal};
use crate::eval::suite::{self, Tested};
use crate::eval::trial::Trial;
use crate::eval::{baseline, stats};
use crate::runtime::Job;

const BASELINE_RUNS: usize = 3;

#[derive(Default)]
pub struct Standard {
    pub cases: Vec<Case>,
    /// What a run of the skill took as it was, if that is known.
    pub cost_before: Option<String>,
    /// Cases may call the model.
    pub is_live: bool,
}

/// As much of a baseline as a resumed run needs.
#[derive(Serialize, Deserialize)]
struct KeptBaseline {
    cases: Vec<Value>,
    cost: Option<String>,
}

impl Standard {
    /// The skill's own cases, with no model.
    pub async fn of_cases(job: &Job, snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<Self> {
        let cases = sound_cases(snapshot, skill)?;
        let replayed = suite::test(
            &job.offstage(),
            snapshot,
            std::slice::from_ref(skill),
            &Default::default(),
        )
        .await?;
        let trials: Vec<_> = replayed
            .iter()
            .flat_map(Tested::trials)
            .filter(|trial| !trial.is_stale)
            .collect();
        Ok(Self {
            cases,
            cost_before: mean_cost(&trials),
            is_live: false,
        })
    }

    /// Its own cases and a baseline, which is taken once and then kept in the journal.
    pub async fn with_baseline(
        job: &Job,
        snapshot: &Snapshot,
        skill: &Arc<Skill>,
        journal: &Journal,
    ) -> Result<Self> {
        let mut cases = sound_cases(snapshot, skill)?;
        let file = journal.file("baseline");
        let kept = match record::recall(&file, &skill.text) {
            Some(kept) => kept,
            None => {
                let taken = baseline::take(job, snapshot, skill, BASELINE_RUNS).await?;
                let cost = mean_cost(&taken.trials.iter().collect::<Vec<_>>());
                let kept = KeptBaseline {
                    cases: taken.written,
                    cost,
                };
                record::keep(job, &file, &skill.text, &kept, None);
                kept
            }
        };
        let path = Arc::from(cases::file(skill, "baseline.json"));
        for written in &kept.cases {
            let blank = Case::new(format!("live-{}", plain(&written["id"])), &path);
            let mut case = cases::evals::case(written, blank)
                .map_err(|why| Kind::InvalidSkill.because(why))?;
            // Another form may reach the same result with other tools.
            case.constraints
                .retain(|constraint| !matches!(constraint, Constraint::Called { .. }));
            cases.push(case);
        }
        Ok(Self {
            cases,
            cost_before: kept.cost,
            is_live: true,
        })
    }
}

fn sound_cases(snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<Vec<Case>> {
    let cases = cases::of(snapshot, skill);
    for case in &cases {
        if let Some(fault) = case.faults().next() {
            let file = crate::base::disk::slashed(&case.path);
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
    let mean = |of: fn(&Trial) -> u64| {
        stats::mean(
            &trials
                .iter()
                .map(|trial| of(trial) as f64)
                .collect::<Vec<_>>(),
        )
        .round()
    };
    let time = if trials.iter().any(|trial| trial.is_replayed) {
        "time not measured".into()
    } else {
        duration(mean(|trial| trial.ms) as u64)
    };
    Some(format!(
        "{} tokens, {time}",
        grouped(mean(|trial| trial.usage.tokens()) as usize)
    ))
}
