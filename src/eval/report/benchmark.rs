//! A comparison's runs, and its `benchmark.json`, as skill-creator's tools read them.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde_json::Value;

use super::files::{self, GradedCheck, Grading, GradingSummary};
use crate::base::disk;
use crate::base::failure::{Failure, Result};
use crate::eval::compare::{Against, Comparison, OnTheseCases, RunSummary};
use crate::eval::recording::file_stem;
use crate::eval::stats::{Difference, Verdict};

#[derive(Serialize)]
struct Benchmark<'a> {
    metadata: Metadata<'a>,
    runs: Vec<Run<'a>>,
    run_summary: &'a RunSummary,
    on_these_cases: OnTheseCases,
    difference: Difference,
    verdict: Verdict,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Metadata<'a> {
    skill_name: &'a str,
    timestamp: String,
    evals_run: &'a [Value],
    runs_per_configuration: usize,
}

#[derive(Serialize)]
struct Run<'a> {
    eval_id: &'a Value,
    eval_name: &'a str,
    /// A key of `run_summary`.
    configuration: &'static str,
    run_number: usize,
    result: RunResult,
    expectations: Vec<GradedCheck<'a>>,
}

#[derive(Serialize)]
struct RunResult {
    #[serde(flatten)]
    summary: GradingSummary,
    time_seconds: f64,
    tokens: u64,
    tool_calls: usize,
    errors: usize,
}

/// Writes each run in `SKILL/eval-CASE/ARM/run-N`, and then `SKILL/benchmark.json`. A run with no
/// score gets no `grading.json`, which the aggregator would count as a zero.
pub fn write_comparison(root: &Path, out: &Path, comparison: &Comparison) -> Result<()> {
    let other_folder = match comparison.against {
        Against::NoSkill => "without_skill",
        Against::Revision(_) => "old_skill",
    };
    let ids = files::eval_ids(comparison.cases.iter().map(|it| &it.case));
    let mut runs = Vec::new();
    for (case, id) in comparison.cases.iter().zip(&ids) {
        let arms = [
            ("with_skill", "with_skill", &case.with),
            ("without_skill", other_folder, &case.without),
        ];
        for (configuration, name, trials) in arms {
            let arm = files::start_arm(root, out, &trials[0], id, name)?;
            remove_earlier_runs(root, &arm)?;
            for (trial, run_number) in trials.iter().zip(1..) {
                let folder = arm.join(format!("run-{run_number}"));
                files::write_outputs(root, &folder, trial)?;
                files::write_answer(root, &folder, trial)?;
                let Some(score) = case.score(trial) else {
                    continue;
                };
                let mut grading = Grading::new(trial, case.counted(trial));
                grading.summary.pass_rate = score;
                files::write_figures(root, &folder, trial, &grading)?;
                runs.push(Run {
                    eval_id: id,
                    eval_name: &case.case,
                    configuration,
                    run_number,
                    result: RunResult {
                        summary: grading.summary,
                        time_seconds: trial.ms as f64 / 1000.0,
                        tokens: trial.usage.tokens(),
                        tool_calls: grading.execution_metrics.total_tool_calls,
                        errors: grading.execution_metrics.errors_encountered,
                    },
                    expectations: grading.expectations,
                });
            }
        }
    }
    let file = out
        .join(file_stem(&comparison.skill))
        .join("benchmark.json");
    files::write_json(root, &file, &Benchmark::new(comparison, &ids, runs))
}

impl<'a> Benchmark<'a> {
    fn new(comparison: &'a Comparison, ids: &'a [Value], runs: Vec<Run<'a>>) -> Self {
        let on_these_cases = comparison.on_these_cases;
        Self {
            metadata: Metadata {
                skill_name: &comparison.skill,
                timestamp: jiff::Timestamp::now()
                    .strftime("%Y-%m-%dT%H:%M:%SZ")
                    .to_string(),
                evals_run: ids,
                runs_per_configuration: comparison.runs,
            },
            runs,
            run_summary: &comparison.run_summary,
            on_these_cases,
            difference: comparison.difference,
            verdict: comparison.verdict,
            notes: vec![
                format!("On these cases: {}.", on_these_cases.verdict),
                format!(
                    "On similar requests: {}, {}.",
                    comparison.verdict, comparison.difference
                ),
            ],
        }
    }
}

/// An earlier report in the same folder may have had more runs, which would be counted with these.
/// Only a folder that has a `result.txt`, and so was written here, is removed.
fn remove_earlier_runs(root: &Path, arm: &Path) -> Result<()> {
    for number in 1.. {
        let folder = root.join(arm).join(format!("run-{number}"));
        if !folder.join("result.txt").is_file() {
            break;
        }
        disk::refuse_redirected(root, &folder)?;
        fs::remove_dir_all(&folder).map_err(|error| Failure::io("remove", &folder, &error))?;
    }
    Ok(())
}
