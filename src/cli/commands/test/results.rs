//! What `test` prints for each way of testing, and how several harnesses are shown together.

use indexmap::IndexMap;
use serde::Serialize;

use super::Args;
use crate::analysis::cases::unread::UnreadSuite;
use crate::base::disk::slashed;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::count;
use crate::cli::Exit;
use crate::eval::compare::Comparison;
use crate::eval::estimate::Estimate;
use crate::eval::report::{self, LabelledTrial, Totals, Verbosity};
use crate::eval::trial::Trial;
use crate::eval::{self, Status, TestResult, store};
use crate::ops::{compare, reports, test, triggers};

pub struct Results {
    pub json: Json,
    pub doc: Doc,
    /// For the HTML page.
    pub trials: Vec<LabelledTrial>,
    pub exit: Exit,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Json {
    Estimate {
        estimate: Estimate,
    },
    Cases {
        results: Vec<TestResult>,
        cases: Vec<CaseJson>,
        totals: Totals,
        unread: Vec<UnreadSuite>,
    },
    Comparisons {
        comparisons: Vec<Comparison>,
    },
    Triggers {
        triggers: Vec<eval::triggers::Report>,
    },
    Answer(triggers::Answer),
    Harnesses {
        harnesses: IndexMap<String, Json>,
        /// Of all the harnesses together.
        results: Vec<TestResult>,
    },
}

#[derive(Serialize)]
pub struct CaseJson {
    #[serde(flatten)]
    trial: Trial,
    /// The folder with the case's output.
    kept_in: String,
}

impl Results {
    pub fn of_estimate(estimate: Estimate) -> Self {
        let mut doc = Doc::default();
        doc.text(Tone::Plain, estimate.to_string());
        Self {
            json: Json::Estimate { estimate },
            doc,
            trials: Vec::new(),
            exit: Exit::Fine,
        }
    }

    pub fn of_answer(answer: triggers::Answer) -> Self {
        Self {
            doc: answer.doc(),
            json: Json::Answer(answer),
            trials: Vec::new(),
            exit: Exit::Fine,
        }
    }

    pub fn of_cases(outcome: &test::Outcome, unread: Vec<UnreadSuite>, args: &Args) -> Self {
        let results = outcome.results();
        let verbosity = if args.verbose {
            Verbosity::Full
        } else {
            Verbosity::Brief
        };
        let mut doc = Doc::default();
        for suite in &unread {
            let tone = if args.strict {
                Tone::Bad
            } else {
                Tone::Warning
            };
            doc.text(tone, format!("{}: {}", slashed(&suite.path), suite.message));
        }
        doc.append(report::summary(&outcome.tested, verbosity));
        let stale = outcome.stale_count();
        if stale > 0 {
            let advice = format!(
                "{} without a current recording; `test --stale --model MODEL` records just those",
                count(stale, "case")
            );
            doc.text(if args.strict { Tone::Bad } else { Tone::Dim }, advice);
        }
        let mut cases = Vec::new();
        for tested in &outcome.tested {
            for trial in tested.trials() {
                cases.push(CaseJson {
                    trial: trial.clone(),
                    kept_in: slashed(&store::folder(&tested.skill, &trial.case)),
                });
            }
        }
        let left_out = stale + outcome.incomplete_count() + unread.len();
        let fails = outcome.has_status(Status::Fail) || (args.strict && left_out > 0);
        let has_errors = outcome.has_status(Status::Error);
        Self {
            json: Json::Cases {
                results,
                cases,
                totals: Totals::of(&outcome.tested),
                unread,
            },
            doc,
            trials: reports::labelled_trials(&outcome.tested),
            exit: Exit::findings_if(fails).and(Exit::degraded_if(has_errors)),
        }
    }

    pub fn of_comparisons(outcome: compare::Outcome, args: &Args) -> Self {
        let mut trials = Vec::new();
        for pair in outcome.comparisons.iter().flat_map(|found| &found.cases) {
            trials.extend(labelled_runs("with", &pair.with));
            trials.extend(labelled_runs("without", &pair.without));
        }
        let is_incomplete = args.strict && outcome.has_incomplete_cases();
        let findings = Exit::findings_if(outcome.any_is_worse() || is_incomplete);
        Self {
            doc: outcome.doc(),
            trials,
            exit: findings.and(Exit::degraded_if(outcome.has_errors())),
            json: Json::Comparisons {
                comparisons: outcome.comparisons,
            },
        }
    }

    pub fn of_triggers(outcome: triggers::Outcome, args: &Args) -> Self {
        let is_stale = outcome.stale_count() > 0;
        let findings = Exit::findings_if(outcome.has_wrong_choice() || (args.strict && is_stale));
        let mut doc = outcome.doc();
        if is_stale {
            let advice = "`test --triggers --stale --model MODEL` records what is missing";
            doc.text(if args.strict { Tone::Bad } else { Tone::Dim }, advice);
        }
        Self {
            doc,
            trials: Vec::new(),
            exit: findings.and(Exit::degraded_if(outcome.has_errors())),
            json: Json::Triggers {
                triggers: outcome.reports,
            },
        }
    }

    /// Each harness's own report, and then a table of cases by harnesses.
    pub fn across_harnesses(by_harness: Vec<(String, Self)>) -> Self {
        let table = harness_table(&by_harness);
        let mut harnesses = IndexMap::new();
        let mut all_results = Vec::new();
        let mut doc = Doc::default();
        let mut trials = Vec::new();
        let mut exit = Exit::Fine;
        for (name, own) in by_harness {
            doc.heading(format!("In {name}")).append(own.doc);
            for mut trial in own.trials {
                trial.label += &format!(" · {name}");
                trials.push(trial);
            }
            exit = exit.and(own.exit);
            if let Json::Cases { results, .. } = &own.json {
                all_results.extend_from_slice(results);
            }
            harnesses.insert(name, own.json);
        }
        doc.section("Across harnesses", table);
        Self {
            json: Json::Harnesses {
                harnesses,
                results: all_results,
            },
            doc,
            trials,
            exit,
        }
    }
}

/// The runs of one case in one arm of a comparison.
fn labelled_runs(arm: &str, trials: &[Trial]) -> Vec<LabelledTrial> {
    let mut labelled = Vec::new();
    for (index, trial) in trials.iter().enumerate() {
        labelled.push(LabelledTrial {
            label: format!(
                "{} · {} · {arm} · run {}",
                trial.skill,
                trial.case,
                index + 1
            ),
            trial: trial.clone(),
        });
    }
    labelled
}

/// Every harness ran the same trials in the same order. With no trials, there is no table.
fn harness_table(by_harness: &[(String, Results)]) -> Vec<Row> {
    let mut header = row![Dim: "case"];
    let mut rows: Vec<Row> = Vec::new();
    for (name, results) in by_harness {
        header.extend(row![Dim: name]);
        for (index, LabelledTrial { label, trial }) in results.trials.iter().enumerate() {
            if index == rows.len() {
                rows.push(row![Plain: label]);
            }
            rows[index].push((trial.status().tone(), harness_cell(trial)));
        }
    }
    if !rows.is_empty() {
        rows.insert(0, header);
    }
    rows
}

/// A case can pass without the harness ever loading the skill, which then proves nothing.
fn harness_cell(trial: &Trial) -> String {
    let status = trial.status();
    let was_loaded = trial.calls.iter().any(|call| call.name == "skill-load");
    if was_loaded || status == Status::Error {
        status.to_string()
    } else {
        format!("{status}, not loaded")
    }
}
