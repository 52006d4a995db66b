//! What an agent's work is held to: the skill's cases, and a baseline if one is asked for.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::agent_session::AgentSession;
use super::verify::{self, FailedCheck};
use crate::analysis::cases::{self, BASELINE_FILE, Case};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::slashed;
use crate::base::failure::{Kind, Result};
use crate::base::text::{count, duration, plain, with_commas};
use crate::eval::journal::{self, Journal};
use crate::eval::trial::Trial;
use crate::eval::{baseline, new_case, stats};
use crate::runtime::Job;

const BASELINE_RUNS: usize = 3;

#[derive(Default)]
pub struct AcceptanceTests {
    pub cases: Vec<Case>,
    /// What a run of the skill took before the agent's work, in words, if that is known.
    pub cost_before: Option<String>,
    /// Cases may call the model. Otherwise they only replay their recordings.
    pub is_live: bool,
    /// What failed before the agent's work, as far as the cases could be run.
    pub failed_before: Vec<FailedCheck>,
    /// What failed before may go on failing, since the agent is not asked to mend it.
    pub excuses_old_failures: bool,
    /// The result must have no new warning for the project's agents.
    pub stays_portable: bool,
    /// The project as a plan's review showed it. What `check` finds there, the user has accepted.
    pub reviewed: Option<Snapshot>,
    /// For the reviewer.
    pub notes: Vec<String>,
}

/// As much of a baseline as a resumed run needs.
#[derive(Serialize, Deserialize)]
struct SavedBaseline {
    /// As in `evals.json`.
    cases: Vec<Value>,
    cost: Option<String>,
}

impl AcceptanceTests {
    /// The skill's own cases, which `job` runs once to see how they go today.
    pub async fn of_cases(session: &AgentSession, job: &Job, skill: &Arc<Skill>) -> Result<Self> {
        let cases = valid_cases(&session.project, skill)?;
        let tested = verify::run_cases(session, job, &session.project, skill, &cases).await?;
        let trials: Vec<_> = tested.trials().filter(|trial| !trial.is_stale).collect();
        Ok(Self {
            cases,
            cost_before: mean_cost(&trials),
            failed_before: verify::failed_checks(&tested),
            ..Self::default()
        })
    }

    /// Takes a baseline, and adds its cases to these and to the skill's `baseline.json` in the copy,
    /// so that what was paid for is offered with the result.
    pub async fn add_baseline(
        &mut self,
        session: &mut AgentSession,
        skill: &Arc<Skill>,
        journal: &Journal,
    ) -> Result<()> {
        // A baseline is of what the markdown says, and not of an earlier module.
        let mut source = Skill::clone(skill);
        source.compiled = None;
        let source = Arc::new(source);
        let snapshot = session.project.with(source.clone());
        let baseline = baseline_once(&session.job, &snapshot, &source, journal).await?;
        self.cost_before = baseline.cost;
        self.is_live = true;

        let file = cases::file(skill, BASELINE_FILE);
        let mut added = 0;
        for written in baseline.cases {
            let taken: Vec<_> = self.cases.iter().map(|case| case.id.clone()).collect();
            let Some(written) = for_any_form(written, &taken) else {
                continue;
            };
            let blank = Case::new(plain(&written["id"]), &file.as_path().into());
            let case =
                cases::read_case(&written, blank).map_err(|why| Kind::InvalidSkill.because(why))?;
            let is_known = self.cases.iter().any(|known| {
                known.prompt == case.prompt
                    && known.args == case.args
                    && known.constraints == case.constraints
            });
            if !is_known {
                session.edit_json(&file, |old| {
                    cases::edit::with_case(old, &skill.name, &written)
                })?;
                self.cases.push(case);
                added += 1;
            }
        }
        if added > 0 {
            session.written.insert(file.clone());
            self.notes.push(format!(
                "{} has the baseline as {}: what the skill did before, right or wrong.",
                slashed(&file),
                count(added, "new case")
            ));
        }
        Ok(())
    }
}

/// A baseline's case with a free id, and without its demands on calls, since another form of the
/// skill may reach the same result with other tools. `None` if it demands nothing else.
fn for_any_form(mut written: Value, taken_ids: &[String]) -> Option<Value> {
    let constraints = written.get_mut("constraints")?.as_array_mut()?;
    constraints.retain(|constraint| constraint.get("called").is_none());
    if constraints.is_empty() {
        return None;
    }
    written["id"] = new_case::unused_id(&plain(&written["id"]), taken_ids).into();
    Some(written)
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
