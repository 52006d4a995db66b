//! `grading.json`, `timing.json`, `benchmark.json` and a run's outputs, in the layout that other
//! tools for evaluating skills read.

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::json;

use crate::base::failure::Result;
use crate::base::text::pretty;
use crate::eval::compare::{Against, Comparison, RunSummary};
use crate::eval::recording::file_stem;
use crate::eval::stats::{Difference, Verdict};
use crate::eval::trial::Trial;
use crate::eval::{Status, Tier, destination};

/// `grading.json`. Tools know the list by two names, so it is there under both.
#[derive(Serialize)]
struct Grading<'a> {
    assertion_results: &'a [GradedCheck<'a>],
    expectations: &'a [GradedCheck<'a>],
    summary: GradingSummary,
}

#[derive(Serialize)]
struct GradedCheck<'a> {
    text: &'a str,
    passed: bool,
    evidence: &'a str,
}

#[derive(Serialize)]
struct GradingSummary {
    passed: usize,
    failed: usize,
    total: usize,
    pass_rate: f64,
}

/// `timing.json`.
#[derive(Serialize)]
struct Timing {
    total_tokens: u64,
    duration_ms: u64,
}

/// `benchmark.json`.
#[derive(Serialize)]
struct Benchmark<'a> {
    run_summary: &'a RunSummary,
    difference: Difference,
    verdict: Verdict,
}

impl<'a> Grading<'a> {
    fn new(checks: &'a [GradedCheck<'a>]) -> Self {
        let total = checks.len();
        let passed = checks.iter().filter(|check| check.passed).count();
        Self {
            assertion_results: checks,
            expectations: checks,
            summary: GradingSummary {
                passed,
                failed: total - passed,
                total,
                pass_rate: passed as f64 / total.max(1) as f64,
            },
        }
    }
}

/// A check that was skipped or had an error is left out, unless the run itself failed. Then it
/// counts as failed.
fn graded_checks(trial: &Trial) -> Vec<GradedCheck<'_>> {
    let run_failed = trial.tier(Tier::Structural) == Some(Status::Fail);
    trial
        .scored()
        .filter(|check| run_failed || check.status.is_decided())
        .map(|check| GradedCheck {
            text: &check.text,
            passed: check.status == Status::Pass,
            evidence: &check.evidence,
        })
        .collect()
}

/// The folder for a case's runs, under the folder that the user named.
pub fn case_folder(out: &Path, trial: &Trial) -> PathBuf {
    out.join(file_stem(&trial.skill))
        .join(format!("eval-{}", file_stem(&trial.case)))
}

/// Writes `grading.json`, `timing.json`, `result.txt` and `outputs/` in the folder.
pub fn write_trial(root: &Path, folder: &Path, trial: &Trial) -> Result<()> {
    let checks = graded_checks(trial);
    write_json(root, &folder.join("grading.json"), &Grading::new(&checks))?;
    let timing = Timing {
        total_tokens: trial.usage.tokens(),
        duration_ms: trial.ms,
    };
    write_json(root, &folder.join("timing.json"), &timing)?;
    let result = pretty(&trial.result);
    destination::write(root, &folder.join("result.txt"), result.as_bytes())?;
    for file in &trial.files {
        destination::write(root, &folder.join("outputs").join(&file.name), &file.bytes)?;
    }
    Ok(())
}

/// Writes each run in `SKILL/eval-CASE/ARM/run-N`, and then `SKILL/benchmark.json`.
pub fn write_comparison(root: &Path, out: &Path, comparison: &Comparison) -> Result<()> {
    let other_arm = match comparison.against {
        Against::NoSkill => "without_skill",
        Against::Revision(_) => "old_skill",
    };
    for case in &comparison.cases {
        for (arm, trials) in [("with_skill", &case.with), (other_arm, &case.without)] {
            for (trial, run) in trials.iter().zip(1..) {
                let folder = case_folder(out, trial).join(arm).join(format!("run-{run}"));
                write_trial(root, &folder, trial)?;
            }
        }
    }
    let benchmark = Benchmark {
        run_summary: &comparison.run_summary,
        difference: comparison.difference,
        verdict: comparison.verdict,
    };
    let file = out
        .join(file_stem(&comparison.skill))
        .join("benchmark.json");
    write_json(root, &file, &benchmark)
}

/// Unlike skilldeck's own files, these have no `version` key.
fn write_json(root: &Path, path: &Path, value: &impl Serialize) -> Result<()> {
    destination::write(root, path, format!("{:#}\n", json!(value)).as_bytes())
}
