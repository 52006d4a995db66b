//! Keeps each case's last run in the [`store`], with the files that it made.

use std::fs;
use std::path::Path;

use super::recording::file_stem;
use super::store::{self, TRIAL_FILE};
use super::suite::TestedSkill;
use super::{Status, Tier, report};
use crate::base::failure::Result;
use crate::base::{config, disk};

/// Saves the trials that ran, and adds their pass rate to the history. A case that was skipped, or
/// in which the model failed, keeps its earlier run.
pub fn save(root: &Path, tested: &TestedSkill) -> Result<()> {
    let trials: Vec<_> = tested
        .trials()
        .filter(|trial| !trial.is_stale)
        .filter(|trial| trial.tier(Tier::Structural).is_some_and(Status::is_decided))
        .collect();
    if trials.is_empty() {
        return Ok(());
    }
    let relative_folder = store::skill_folder(&tested.skill);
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
    let rate = passed as f64 / trials.len() as f64;
    store::save_pass_rate(root, &tested.skill, rate)
}
