//! The live loop: after a save, run the edited skill's stale cases with a model.
//!
//! The user agrees once, by giving a limit. All runs of the loop count against that one limit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::test::Outcome;
use crate::analysis::cases::{self, is_recording};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::{self, Config};
use crate::base::event::Usage;
use crate::base::failure::{Kind, Result};
use crate::base::text::with_commas;
use crate::eval::suite::{self, SkillCases};
use crate::eval::{Status, spending};
use crate::model::spend_limit::{MaxSpend, SpendLimit};
use crate::runtime::Job;

/// Clones share what was spent.
#[derive(Clone)]
pub struct LiveBudget {
    max: MaxSpend,
    limit: SpendLimit,
}

impl LiveBudget {
    /// From "200000", "200k" or "$0.50". A limit in dollars needs the model's price.
    pub fn parse(typed: &str, model: &str, config: &Config) -> Result<Self> {
        let max = max_spend(typed).ok_or_else(|| {
            Kind::Usage
                .because("Give a number of tokens, such as 200k, or of dollars, such as $0.50.")
        })?;
        let limit = SpendLimit::new(max, "live tests").with_prices(Arc::new(config.clone()));
        limit.require_price(model)?;
        Ok(Self { max, limit })
    }

    pub fn spent(&self) -> Usage {
        self.limit.spent()
    }

    pub fn is_spent(&self) -> bool {
        self.limit.allow().is_err()
    }

    /// "$0.12/$0.50", or "12k/200k".
    pub fn label(&self) -> String {
        let spent = self.spent();
        match self.max.cost {
            Some(max) => format!("${:.2}/${max:.2}", spent.cost.unwrap_or(0.0)),
            None => format!(
                "{}/{}",
                short(spent.tokens()),
                short(self.max.tokens.unwrap_or(0))
            ),
        }
    }
}

fn max_spend(typed: &str) -> Option<MaxSpend> {
    let typed = typed.trim().to_lowercase().replace([',', '_'], "");
    let mut max = MaxSpend::default();
    let amount = |text: &str| {
        text.trim()
            .parse()
            .ok()
            .filter(|it| config::is_amount(*it) && *it > 0.0)
    };
    if let Some(dollars) = typed.strip_prefix('$') {
        max.cost = Some(amount(dollars)?);
    } else if let Some(thousands) = typed.strip_suffix('k') {
        max.tokens = Some((amount(thousands)? * 1e3) as u64);
    } else if let Some(millions) = typed.strip_suffix('m') {
        max.tokens = Some((amount(millions)? * 1e6) as u64);
    } else {
        max.tokens = Some(typed.parse().ok().filter(|tokens| *tokens > 0)?);
    }
    Some(max)
}

fn short(tokens: u64) -> String {
    match tokens {
        ..1000 => tokens.to_string(),
        _ => format!("{}k", with_commas((tokens as usize + 500) / 1000)),
    }
}

/// The skills with cases that these files belong to. A test run's own recordings are no edit.
pub fn edited_skills(snapshot: &Snapshot, changed: &[PathBuf]) -> Vec<Arc<Skill>> {
    let mut skills = BTreeMap::new();
    for file in changed.iter().filter(|file| !is_recording(file)) {
        let mut owners = snapshot.owners(file);
        owners.extend(snapshot.at(file));
        owners.extend(cases::skills_tested_by(snapshot, file));
        skills.extend(owners.into_iter().map(|skill| (&skill.path, skill)));
    }
    let has_cases =
        |it: &&Arc<Skill>| it.scope == Scope::Project && !cases::of(snapshot, it).is_empty();
    skills.into_values().filter(has_cases).cloned().collect()
}

/// How each case went when it last had a verdict, by its skill's file and its id.
pub type LastVerdicts = BTreeMap<(Arc<Path>, String), Status>;

pub struct Request {
    pub skills: Vec<Arc<Skill>>,
    pub model: String,
    pub budget: LiveBudget,
    pub last_verdicts: LastVerdicts,
}

pub struct LiveOutcome {
    pub tests: Outcome,
    /// The ids of the cases that failed before and pass now.
    pub mended: Vec<String>,
    pub broken: Vec<String>,
}

/// `job` has no model of its own. The cases that failed last time run first, and alone, so that
/// their answer comes soonest and the limit goes to them.
pub async fn run(job: Job, snapshot: Snapshot, request: Request) -> Result<LiveOutcome> {
    let job = spending::fund_from(job, &request.model, request.budget.limit.clone());
    let options = suite::Options {
        only_stale: true,
        records: true,
        grader: spending::grader(&job, None)?,
        ..suite::Options::default()
    };
    let last_verdict = |skill: &Skill, id: &str| {
        let key = (skill.path.clone(), id.to_owned());
        request.last_verdicts.get(&key).copied()
    };
    let all = suite::select_cases(&snapshot, &request.skills, None)?;
    let mut failed = all.clone();
    for SkillCases { skill, cases } in &mut failed {
        cases.retain(|case| last_verdict(skill, &case.id) == Some(Status::Fail));
    }
    let of_failed = suite::Options {
        journal_suffix: " failed",
        ..options.clone()
    };
    let first = suite::run_cases(&job, &snapshot, failed, &of_failed).await?;
    let mut rest = all.clone();
    for SkillCases { skill, cases } in &mut rest {
        cases.retain(|case| last_verdict(skill, &case.id) != Some(Status::Fail));
    }
    let mut tested = suite::run_cases(&job, &snapshot, rest, &options).await?;

    let mut mended = Vec::new();
    let mut broken = Vec::new();
    for ((one, earlier), written) in tested.iter_mut().zip(first).zip(&all) {
        one.case_trials.extend(earlier.case_trials);
        one.case_trials
            .sort_by_key(|run| written.cases.iter().position(|case| *case == run.case));
        for trial in one.trials() {
            match (last_verdict(&one.skill, &trial.case), trial.status()) {
                (Some(Status::Fail), Status::Pass) => mended.push(trial.case.clone()),
                (Some(Status::Pass), Status::Fail) => broken.push(trial.case.clone()),
                _ => {}
            }
        }
    }
    Ok(LiveOutcome {
        tests: Outcome::new(tested, snapshot),
        mended,
        broken,
    })
}
