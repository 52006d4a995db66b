//! What tests leave in `.skilldeck/tests`: each case's last run, and each skill's pass rates.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::recording::file_stem;
use super::trial::Trial;
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::text::{short_hash, slug};
use crate::base::{config, disk};

pub(super) const TRIAL_FILE: &str = "trial.json";
const HISTORY_FILE: &str = "history.json";
const TRIGGER_HISTORY_FILE: &str = "trigger-history.json";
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
    history(root, skill, HISTORY_FILE)
}

/// The same for the share of its trigger queries that went as they should.
pub fn trigger_rates(root: &Path, skill: &Skill) -> Vec<f64> {
    history(root, skill, TRIGGER_HISTORY_FILE)
}

pub(super) fn save_pass_rate(root: &Path, skill: &Skill, rate: f64) -> Result<()> {
    add_to_history(root, skill, HISTORY_FILE, rate)
}

pub fn save_trigger_rate(root: &Path, skill: &Skill, rate: f64) -> Result<()> {
    add_to_history(root, skill, TRIGGER_HISTORY_FILE, rate)
}

fn add_to_history(root: &Path, skill: &Skill, file: &str, rate: f64) -> Result<()> {
    let mut pass_rates = history(root, skill, file);
    pass_rates.push(rate);
    pass_rates.drain(..pass_rates.len().saturating_sub(HISTORY_LENGTH));
    config::write_state(root, &skill_folder(skill), file, &History { pass_rates })
}

fn history(root: &Path, skill: &Skill, name: &str) -> Vec<f64> {
    let file = root.join(".skilldeck").join(skill_folder(skill)).join(name);
    match config::read_json(&file) {
        Ok(Some(History { pass_rates })) => pass_rates,
        _ => Vec::new(),
    }
}
