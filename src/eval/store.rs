//! What tests leave in `.skilldeck/tests` for inspection, and saving a run as a case.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::record::file_stem;
use super::suite::Tested;
use super::trial::Trial;
use super::{Status, report};
use crate::analysis::cases;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;
use crate::base::{config, disk};
use crate::runtime::Input;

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

pub fn last(root: &Path, skill: &Skill, case: &str) -> Option<Trial> {
    config::read_json(&root.join(folder(skill, case)).join("trial.json"))
        .ok()
        .flatten()
}

pub fn history(root: &Path, skill: &Skill) -> Vec<f64> {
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

pub fn keep(root: &Path, tested: &Tested) -> Result<()> {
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
    let mut pass_rates = history(root, &tested.skill);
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

/// The skill's `evals.json` with a finished run as one more case. Gives its id too.
pub fn as_case(
    snapshot: &Snapshot,
    skill: &Skill,
    input: &Input,
    answers: &[String],
    result: &Value,
) -> Result<(String, Change)> {
    if input.reply.is_some() {
        return Err(Kind::Usage
            .because("a case is one request, and this run had replies; run it again with all that it needs to know"));
    }
    let (path, known) = (cases::file(skill, "evals.json"), cases::of(snapshot, skill));
    let id = (1..)
        .map(|n| format!("run-{n}"))
        .find(|id| known.iter().all(|case| case.id != *id))
        .unwrap_or_default();
    let mut case = json!({"id": id});
    input
        .request
        .iter()
        .for_each(|request| case["prompt"] = request.as_str().into());
    if input.args.as_object().is_some_and(|args| !args.is_empty()) {
        case["args"] = input.args.clone();
    }
    if !answers.is_empty() {
        case["mocks"] = json!({"gateway-receive": {"$sequence": answers}});
    }
    // Prose will not come out the same twice, so it is left to the judge.
    match result.is_string() && skill.kind() == crate::analysis::skill::Kind::Markdown {
        true => case["expected_output"] = result.clone(),
        false => case["constraints"] = json!([{"equals": result}]),
    }
    let old = config::read_text(&snapshot.root().join(&path))?;
    let text = cases::evals::with_case(
        old.as_ref().map(|old| old.text.as_str()),
        &skill.name,
        &case,
    )
    .map_err(|why| Kind::Config.because(format!("{}, {why}", disk::slashed(&path))))?;
    Ok((
        id,
        Change::to(
            snapshot.root(),
            path,
            old.map_or_else(|| text.clone().into_bytes(), |old| old.encode(&text)),
        ),
    ))
}
