//! `grading.json`, `timing.json` and a run's outputs, in the layout that skill-creator's viewer and
//! aggregator read: `SKILL/eval-CASE/ARM/run-N/`.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use crate::base::failure::Result;
use crate::base::text::pretty;
use crate::eval::recording::file_stem;
use crate::eval::suite::TestedSkill;
use crate::eval::trial::{Check, Trial};
use crate::eval::{Status, Tier, destination};

/// The viewer shows only what is in `outputs/`, so the answer goes there too.
const ANSWER_FILE: &str = "response.md";

/// `grading.json`. Tools know the list by two names, so it is there under both.
#[derive(Serialize)]
pub(super) struct Grading<'a> {
    assertion_results: Vec<GradedCheck<'a>>,
    pub expectations: Vec<GradedCheck<'a>>,
    pub summary: GradingSummary,
    pub execution_metrics: ExecutionMetrics,
}

#[derive(Clone, Serialize)]
pub(super) struct GradedCheck<'a> {
    text: &'a str,
    passed: bool,
    evidence: &'a str,
}

#[derive(Serialize)]
pub(super) struct GradingSummary {
    passed: usize,
    failed: usize,
    total: usize,
    pub pass_rate: f64,
}

#[derive(Serialize)]
pub(super) struct ExecutionMetrics {
    pub total_tool_calls: usize,
    pub errors_encountered: usize,
}

/// `timing.json`.
#[derive(Serialize)]
struct Timing {
    total_tokens: u64,
    duration_ms: u64,
    total_duration_seconds: f64,
}

/// `eval_metadata.json`.
#[derive(Serialize)]
struct Metadata<'a> {
    eval_id: &'a Value,
    eval_name: &'a str,
    prompt: &'a str,
}

impl<'a> Grading<'a> {
    /// A check that was skipped or had an error is left out, unless the run itself failed. Then it
    /// counts as failed.
    pub fn new(trial: &Trial, checks: impl IntoIterator<Item = &'a Check>) -> Self {
        let run_failed = trial.tier(Tier::Structural) == Some(Status::Fail);
        let mut graded = Vec::new();
        for check in checks {
            if run_failed || check.status.is_decided() {
                graded.push(GradedCheck {
                    text: &check.text,
                    passed: check.status == Status::Pass,
                    evidence: &check.evidence,
                });
            }
        }
        let total = graded.len();
        let passed = graded.iter().filter(|check| check.passed).count();
        let failed_calls = trial
            .calls
            .iter()
            .filter(|it| it.result.starts_with("Error: "));
        Self {
            assertion_results: graded.clone(),
            expectations: graded,
            summary: GradingSummary {
                passed,
                failed: total - passed,
                total,
                pass_rate: passed as f64 / total.max(1) as f64,
            },
            execution_metrics: ExecutionMetrics {
                total_tool_calls: trial.calls.len(),
                errors_encountered: failed_calls.count(),
            },
        }
    }
}

/// The ids as JSON. The viewer sorts them, so they are numbers only if all of them are.
pub(super) fn eval_ids<'a>(ids: impl Iterator<Item = &'a String> + Clone) -> Vec<Value> {
    let numbers = ids.clone().map(|id| id.parse::<u64>().map(Value::from));
    let numbers: Result<_, _> = numbers.collect();
    numbers.unwrap_or_else(|_| ids.map(|id| json!(id)).collect())
}

/// Gives the folder for one arm of a case, and describes the case there and one level up, where the
/// viewer and the aggregator look.
pub(super) fn start_arm(
    root: &Path,
    out: &Path,
    trial: &Trial,
    id: &Value,
    arm: &str,
) -> Result<PathBuf> {
    let case_folder = out
        .join(file_stem(&trial.skill))
        .join(format!("eval-{}", file_stem(&trial.case)));
    let metadata = Metadata {
        eval_id: id,
        eval_name: &trial.case,
        prompt: &trial.prompt,
    };
    let arm_folder = case_folder.join(arm);
    for folder in [&case_folder, &arm_folder] {
        write_json(root, &folder.join("eval_metadata.json"), &metadata)?;
    }
    Ok(arm_folder)
}

/// Each case's one run goes in `with_skill/`. The aggregator reads only `run-N/`, so its figures
/// are there again.
pub fn write_tests(root: &Path, out: &Path, tested: &TestedSkill) -> Result<()> {
    let ids = eval_ids(tested.case_trials.iter().map(|it| &it.case.id));
    for (trial, id) in tested.trials().zip(&ids) {
        let arm = start_arm(root, out, trial, id, "with_skill")?;
        write_trial(root, &arm, trial)?;
        write_answer(root, &arm, trial)?;
        if trial.status().is_decided() {
            let grading = Grading::new(trial, trial.scored());
            write_figures(root, &arm.join("run-1"), trial, &grading)?;
        }
    }
    Ok(())
}

/// Writes `grading.json`, `timing.json`, `result.txt` and the files that it made in the folder.
pub fn write_trial(root: &Path, folder: &Path, trial: &Trial) -> Result<()> {
    write_figures(root, folder, trial, &Grading::new(trial, trial.scored()))?;
    write_outputs(root, folder, trial)
}

pub(super) fn write_figures(
    root: &Path,
    folder: &Path,
    trial: &Trial,
    grading: &Grading,
) -> Result<()> {
    write_json(root, &folder.join("grading.json"), grading)?;
    let timing = Timing {
        total_tokens: trial.usage.tokens(),
        duration_ms: trial.ms,
        total_duration_seconds: trial.ms as f64 / 1000.0,
    };
    write_json(root, &folder.join("timing.json"), &timing)
}

pub(super) fn write_outputs(root: &Path, folder: &Path, trial: &Trial) -> Result<()> {
    let result = pretty(&trial.result);
    destination::write(root, &folder.join("result.txt"), result.as_bytes())?;
    for file in &trial.files {
        destination::write(root, &folder.join("outputs").join(&file.name), &file.bytes)?;
    }
    Ok(())
}

pub(super) fn write_answer(root: &Path, folder: &Path, trial: &Trial) -> Result<()> {
    if trial.files.iter().any(|file| file.name == ANSWER_FILE) {
        return Ok(());
    }
    let file = folder.join("outputs").join(ANSWER_FILE);
    destination::write(root, &file, pretty(&trial.result).as_bytes())
}

/// Unlike skilldeck's own files, these have no `version` key.
pub(super) fn write_json(root: &Path, path: &Path, value: &impl Serialize) -> Result<()> {
    destination::write(root, path, format!("{:#}\n", json!(value)).as_bytes())
}
