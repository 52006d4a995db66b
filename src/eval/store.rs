//! What tests leave in `.skilldeck/tests`: each case's last run, and each skill's pass rates.

use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::recording::file_stem;
use super::suite::TestedSkill;
use super::trial::Trial;
use super::{Status, Tier, report};
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::text::{short_hash, slug};
use crate::base::{config, disk};

const TRIAL_FILE: &str = "trial.json";
const HISTORY_FILE: &str = "history.json";
const HISTORY_LENGTH: usize = 60;

#[derive(Default, Serialize, Deserialize)]
struct History {
    pass_rates: Vec<f64>,
}

/// Relative to `.skilldeck`. The hash keeps skills of the same name apart.
pub(super) fn skill_folder(skill: &Skill) -> String {
    let hash = short_hash(disk::slashed(&skill.path).as_bytes());
    format!("tests/{}-{}", slug(&skill.name), &hash[..6])
}

/// Where a case's last run is kept, relative to the project.
pub fn folder(skill: &Skill, case: &str) -> PathBuf {
    Path::new(".skilldeck")
        .join(skill_folder(skill))
        .join(file_stem(case))
}

pub fn last_trial(root: &Path, skill: &Skill, case: &str) -> Option<Trial> {
    config::read_json(&root.join(folder(skill, case)).join(TRIAL_FILE)).ok()?
}

/// The share of cases that passed in each of the skill's latest runs, the oldest first.
pub fn pass_rates(root: &Path, skill: &Skill) -> Vec<f64> {
    let file = root
        .join(".skilldeck")
        .join(skill_folder(skill))
        .join(HISTORY_FILE);
    match config::read_json(&file) {
        Ok(Some(History { pass_rates })) => pass_rates,
        _ => Vec::new(),
    }
}

/// Saves the trials that ran, and adds their pass rate to the history. A case that was skipped, or
/// in which the model failed, keeps its earlier run.
pub fn save(root: &Path, tested: &TestedSkill) -> Result<()> {
    let trials: Vec<_> = tested
        .trials()
        .filter(|trial| trial.tier(Tier::Structural).is_some_and(Status::is_decided))
        .collect();
    if trials.is_empty() {
        return Ok(());
    }
    let relative_folder = skill_folder(&tested.skill);
    let folder = config::state_folder(root, &relative_folder)?;
    for trial in &trials {
        let case_folder = folder.join(file_stem(&trial.case));
        disk::refuse_outside(&folder, &case_folder)?;
        let _ = fs::remove_dir_all(&case_folder);
        config::write_json(&case_folder.join(TRIAL_FILE), trial)?;
        report::write_trial(root, &case_folder, trial)?;
    }

    let passed = trials
        .iter()
        .filter(|trial| trial.status() < Status::Error)
        .count();
    let mut pass_rates = pass_rates(root, &tested.skill);
    pass_rates.push(passed as f64 / trials.len() as f64);
    pass_rates.drain(..pass_rates.len().saturating_sub(HISTORY_LENGTH));
    config::write_state(
        root,
        &relative_folder,
        HISTORY_FILE,
        &History { pass_rates },
    )
}
