//! Results in the forms that other tools read.

mod html;
mod summary;

use std::path::Path;

use serde_json::{Value, json};

pub use html::{LabelledTrial, html_page};
pub use summary::{Verbosity, summary};

use super::compare::Comparison;
use super::recording::file_stem;
pub use super::shims::report::*; // shim
use super::trial::Trial;
use super::{Status, TestResult, destination};
use crate::base::disk;
use crate::base::failure::Result;

/// Text for XML or HTML, in an element or an attribute.
fn escaped(text: &str) -> String {
    let shown = crate::base::text::printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    shown
        .replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}

pub fn junit(results: &[TestResult]) -> String {
    let mut xml = String::from(
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"skilldeck\">\n",
    );
    for suite in results.chunk_by(|a, b| a.skill == b.skill) {
        let (skill, with) = (escaped(&suite[0].skill), |status| {
            suite
                .iter()
                .filter(|result| result.status == status)
                .count()
        });
        xml += &format!(
            "  <testsuite name=\"{skill}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" skipped=\"{}\">\n",
            suite.len(),
            with(Status::Fail),
            with(Status::Error),
            with(Status::Skip)
        );
        for result in suite {
            let name = escaped(
                format!(
                    "{} {}",
                    result.case.as_deref().unwrap_or_default(),
                    result.tier
                )
                .trim(),
            );
            let element = match result.status {
                Status::Pass => None,
                Status::Skip => Some("skipped"),
                Status::Error => Some("error"),
                Status::Fail => Some("failure"),
            };
            let inner = element
                .map(|element| format!("<{element} message=\"{}\"/>", escaped(&result.message)))
                .unwrap_or_default();
            xml += &format!(
                "    <testcase classname=\"{skill}\" name=\"{name}\" file=\"{}\" line=\"{}\">{inner}</testcase>\n",
                escaped(&disk::slashed(&result.path)),
                result.at.line
            );
        }
        xml += "  </testsuite>\n";
    }
    xml + "</testsuites>\n"
}

fn write(root: &Path, path: &Path, value: &Value) -> Result<()> {
    destination::write(root, path, format!("{value:#}\n").as_bytes())
}

/// `grading.json`, `timing.json` and `outputs/`. Checks with no verdict are in neither count.
pub fn write_trial(root: &Path, folder: &Path, trial: &Trial) -> Result<()> {
    let did_fail = trial.tier(super::Tier::Structural) == Some(Status::Fail);
    let decided: Vec<_> = trial
        .scored()
        .filter(|check| did_fail || matches!(check.status, Status::Pass | Status::Fail))
        .collect();
    let passed = decided
        .iter()
        .filter(|check| check.status == Status::Pass)
        .count();
    let results: Value = decided
        .iter()
        .map(|check| json!({"text": check.text, "passed": check.status == Status::Pass, "evidence": check.evidence}))
        .collect();
    let summary = json!({"passed": passed, "failed": decided.len() - passed, "total": decided.len(), "pass_rate": passed as f64 / decided.len().max(1) as f64});
    write(
        root,
        &folder.join("grading.json"),
        &json!({"assertion_results": results, "expectations": results, "summary": summary}),
    )?;
    write(
        root,
        &folder.join("timing.json"),
        &json!({"total_tokens": trial.usage.tokens(), "duration_ms": trial.ms}),
    )?;
    destination::write(
        root,
        &folder.join("result.txt"),
        crate::base::text::pretty(&trial.result).as_bytes(),
    )?;
    trial.files.iter().try_for_each(|(name, bytes)| {
        destination::write(root, &folder.join("outputs").join(name), bytes)
    })
}

pub fn case_folder(out: &Path, trial: &Trial) -> std::path::PathBuf {
    out.join(file_stem(&trial.skill))
        .join(format!("eval-{}", file_stem(&trial.case)))
}

pub fn write_comparison(root: &Path, out: &Path, comparison: &Comparison) -> Result<()> {
    let other = if comparison.against == "none" {
        "without_skill"
    } else {
        "old_skill"
    };
    for (arm, trials) in comparison
        .cases
        .iter()
        .flat_map(|pair| [("with_skill", &pair.with), (other, &pair.without)])
    {
        trials.iter().zip(1..).try_for_each(|(trial, run)| {
            write_trial(
                root,
                &case_folder(out, trial).join(arm).join(format!("run-{run}")),
                trial,
            )
        })?;
    }
    let benchmark = json!({"run_summary": comparison.run_summary, "difference": comparison.difference, "verdict": comparison.verdict});
    write(
        root,
        &out.join(file_stem(&comparison.skill))
            .join("benchmark.json"),
        &benchmark,
    )
}

impl Trial {
    /// The evidence and the output. `previous` is the result to compare with.
    pub fn doc(&self, previous: Option<&Value>) -> crate::base::doc::Doc {
        use crate::base::doc::{Doc, Tone, row};
        use crate::base::text::{duration, excerpt, pretty};
        let mut doc = Doc::default();
        for check in &self.checks {
            let (mark, tone) = check.status.mark();
            doc.row(
                row![[tone]: format!("{mark} "), Dim: format!("{:<11}", check.tier), Plain: excerpt(&check.text, 400)],
            );
            doc.text(
                if check.status == Status::Fail {
                    Tone::Plain
                } else {
                    Tone::Dim
                },
                if check.evidence.is_empty() {
                    String::new()
                } else {
                    format!("  {}", excerpt(&check.evidence, 600))
                },
            );
        }
        if self.tier(super::Tier::Structural) == Some(Status::Pass) {
            let by = self.model.as_ref().map(|model| {
                format!(
                    ", {} {model}, {}",
                    if self.is_replayed {
                        "replayed from"
                    } else {
                        "by"
                    },
                    self.usage
                )
            });
            doc.heading(format!(
                "Result ({}{})",
                duration(self.ms),
                by.unwrap_or_default()
            ))
            .text(Tone::Plain, pretty(&self.result));
            previous
                .filter(|previous| **previous != self.result)
                .map(|previous| {
                    doc.heading("Since the last run")
                        .diff(&(pretty(previous) + "\n"), &(pretty(&self.result) + "\n"))
                });
        }
        doc.section(
            "Calls",
            self.calls
                .iter()
                .map(|call| row![Accent: call.name, Dim: excerpt(&call.args.to_string(), 200)]),
        );
        doc.section(
            "Files",
            self.files.iter().map(|(name, bytes)| row![Plain: name, Dim: crate::base::text::count(bytes.len(), "byte")]),
        );
        doc
    }
}
