//! What tests leave in `.skilldeck/tests` for inspection, and saving a run as a case.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::recording::file_stem;
pub use super::shims::store::*; // shim
use super::suite::TestedSkill;
use super::trial::Trial;
use super::{Status, report};
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::{config, disk};

const KEPT_RUNS: usize = 60;

#[derive(Default, Serialize, Deserialize)]
struct History {
    /// The share of cases passed in each run, the oldest first.
    pass_rates: Vec<f64>,
}

fn place(skill: &Skill) -> String {
    format!(
        "tests/{}-{}",
        crate::base::text::slug(&skill.name),
        &crate::base::text::short_hash(disk::slashed(&skill.path).as_bytes())[..6]
    )
}

/// Where a case's last run lies, relative to the project.
pub fn folder(skill: &Skill, case: &str) -> PathBuf {
    Path::new(".skilldeck")
        .join(place(skill))
        .join(file_stem(case))
}

pub fn last_trial(root: &Path, skill: &Skill, case: &str) -> Option<Trial> {
    config::read_json(&root.join(folder(skill, case)).join("trial.json"))
        .ok()
        .flatten()
}

pub fn pass_rates(root: &Path, skill: &Skill) -> Vec<f64> {
    config::read_json::<History>(
        &root
            .join(".skilldeck")
            .join(place(skill))
            .join("history.json"),
    )
    .ok()
    .flatten()
    .unwrap_or_default()
    .pass_rates
}

pub fn save(root: &Path, tested: &TestedSkill) -> Result<()> {
    let decided: Vec<_> = tested
        .trials()
        .filter(|trial| {
            trial
                .tier(super::Tier::Structural)
                .is_some_and(|status| matches!(status, Status::Pass | Status::Fail))
        })
        .collect();
    if decided.is_empty() {
        return Ok(());
    }
    let own = config::own_folder(root, &place(&tested.skill))?;
    for trial in &decided {
        let folder = own.join(file_stem(&trial.case));
        disk::refuse_outside(&own, &folder)?;
        let _ = std::fs::remove_dir_all(&folder);
        config::write_json(&folder.join("trial.json"), trial)?;
        report::write_trial(root, &folder, trial)?;
    }
    let mut pass_rates = pass_rates(root, &tested.skill);
    pass_rates.push(
        decided
            .iter()
            .filter(|trial| trial.status() < Status::Error)
            .count() as f64
            / decided.len() as f64,
    );
    pass_rates.drain(..pass_rates.len().saturating_sub(KEPT_RUNS));
    config::write_own(
        root,
        &place(&tested.skill),
        "history.json",
        &History { pass_rates },
    )
}
