//! The result of a comparison, and the statistics that lead to its verdict.
//!
//! Each case is run several times in each of two arms, and each run is a [`Trial`]. The `with` arm
//! has the skill as it is now. The `without` arm has what [`Against`] names, which may be an older
//! revision of the skill. A run that has no score, as when the model failed, is left out of every
//! mean.
//!
//! Two claims are kept apart. That the skill does better on these cases rests on every run, and a
//! small suite can show it. That it would on similar requests rests on the number of cases.

use serde::{Serialize, Serializer};

use super::scores::CaseComparison;
use super::sequential::{Design, OnTheseCases};
use crate::base::text::excerpt;
use crate::eval::Status;
use crate::eval::journal::Journal;
use crate::eval::stats::{Difference, Verdict, mean, stddev};
use crate::eval::trial::Trial;

/// The most characters of a check's text in [`Comparison::pass_either_way`].
const MAX_CHECK_CHARS: usize = 160;

/// What a skill is compared with.
#[derive(Clone, PartialEq, Eq)]
pub enum Against {
    /// A plain agent.
    NoSkill,
    /// The same skill at a git revision.
    Revision(String),
}

impl Against {
    /// From `none`, or a git revision.
    pub fn parse(text: &str) -> Self {
        match text {
            "none" => Self::NoSkill,
            revision => Self::Revision(revision.to_owned()),
        }
    }

    pub fn as_str(&self) -> &str {
        match self {
            Self::NoSkill => "none",
            Self::Revision(revision) => revision,
        }
    }
}

impl Serialize for Against {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// The result for one skill. Its field names, and those of its parts, are keys in the JSON output.
#[derive(Clone, Serialize)]
pub struct Comparison {
    pub skill: String,
    pub against: Against,
    pub on_these_cases: OnTheseCases,
    /// The pass rate with the skill, minus that of the other arm, on similar requests.
    pub difference: Difference,
    /// On similar requests.
    pub verdict: Verdict,
    /// How often each case ran in each arm.
    pub runs: usize,
    /// More runs might have settled it, and the spending limit had no room for them.
    pub is_cut_short: bool,
    /// The cases that could not be run, each with the reason.
    pub not_run: Vec<String>,
    /// The number of cases that have a pass rate in both arms. Only they are in the figures.
    pub paired_cases: usize,
    /// The number of runs, in both arms, in which the model failed or a check could not be graded.
    pub errors: usize,
    /// Checks that passed in every run of both arms, and so say nothing about the skill.
    pub pass_either_way: Vec<String>,
    pub run_summary: RunSummary,
    pub cases: Vec<CaseComparison>,
    /// The journal of its model calls, if all of them were answered. The caller discards it once
    /// the results are safe. With `None`, the journal stays on disk for the next run to resume.
    #[serde(skip)]
    pub finished: Option<Journal>,
}

/// The figures of each arm, over the paired cases.
#[derive(Clone, Serialize)]
pub struct RunSummary {
    pub with_skill: Measures<Spread>,
    pub without_skill: Measures<Spread>,
    /// The means of `with_skill`, minus those of `without_skill`.
    pub delta: Measures<f64>,
}

/// What is measured of a run.
#[derive(Clone, Serialize)]
pub struct Measures<T> {
    pub pass_rate: T,
    pub time_seconds: T,
    pub tokens: T,
}

/// The mean and standard deviation of one measure in one arm.
#[derive(Clone, Serialize)]
pub struct Spread {
    /// The mean of the cases' means, so that every case weighs the same.
    pub mean: f64,
    /// Of the single runs, whatever their case.
    pub stddev: f64,
    pub min: f64,
    pub max: f64,
}

impl Comparison {
    pub(super) fn new(
        skill: &str,
        against: Against,
        design: Design,
        cases: Vec<CaseComparison>,
    ) -> Self {
        let mut paired = Vec::new();
        let mut differences = Vec::new();
        for case in &cases {
            if let Some(difference) = case.stratum().difference() {
                paired.push(case);
                differences.push(difference);
            }
        }
        let difference = Difference::paired(&differences);
        let verdict = if paired.is_empty() {
            Verdict::NoData
        } else {
            difference.verdict()
        };

        let mut pass_either_way = Vec::new();
        for case in &paired {
            for check in case.checks_that_always(Status::Pass) {
                let text = excerpt(&check.text, MAX_CHECK_CHARS);
                pass_either_way.push(format!("{}: {text}", case.case));
            }
        }
        let trials = cases.iter().flat_map(CaseComparison::trials);
        let errors = trials.filter(|trial| trial.has_error()).count();
        let strata: Vec<_> = cases.iter().map(CaseComparison::stratum).collect();
        Self {
            skill: skill.to_owned(),
            against,
            on_these_cases: design.judge(&strata),
            difference,
            verdict,
            runs: cases.first().map_or(0, |case| case.with.len()),
            is_cut_short: false,
            not_run: Vec::new(),
            paired_cases: paired.len(),
            errors,
            pass_either_way,
            run_summary: RunSummary::new(&paired),
            cases,
            finished: None,
        }
    }

    pub fn shows_harm(&self) -> bool {
        self.on_these_cases.verdict == Verdict::Worse || self.verdict == Verdict::Worse
    }

    pub(super) fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.cases.iter().flat_map(CaseComparison::trials)
    }
}

impl RunSummary {
    fn new(cases: &[&CaseComparison]) -> Self {
        let with_skill = Measures::of_arm(cases, |case| &case.with);
        let without_skill = Measures::of_arm(cases, |case| &case.without);
        let delta = Measures {
            pass_rate: with_skill.pass_rate.mean - without_skill.pass_rate.mean,
            time_seconds: with_skill.time_seconds.mean - without_skill.time_seconds.mean,
            tokens: with_skill.tokens.mean - without_skill.tokens.mean,
        };
        Self {
            with_skill,
            without_skill,
            delta,
        }
    }
}

impl Measures<Spread> {
    fn of_arm(cases: &[&CaseComparison], arm: fn(&CaseComparison) -> &[Trial]) -> Self {
        let spread = |measure: fn(&Trial, f64) -> f64| {
            let mut by_case = Vec::new();
            for case in cases {
                let trials = arm(case).iter();
                by_case.push(
                    trials
                        .filter_map(|it| Some(measure(it, case.score(it)?)))
                        .collect(),
                );
            }
            Spread::of(&by_case)
        };
        Self {
            pass_rate: spread(|_, score| score),
            time_seconds: spread(|trial, _| trial.ms as f64 / 1000.0),
            tokens: spread(|trial, _| trial.usage.tokens() as f64),
        }
    }
}

impl Spread {
    fn of(values_by_case: &[Vec<f64>]) -> Self {
        let case_means: Vec<_> = values_by_case.iter().map(|values| mean(values)).collect();
        let values = values_by_case.concat();
        Self {
            mean: mean(&case_means),
            stddev: stddev(&values),
            min: values.iter().copied().reduce(f64::min).unwrap_or(0.0),
            max: values.iter().copied().reduce(f64::max).unwrap_or(0.0),
        }
    }
}
