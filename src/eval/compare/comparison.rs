//! The result of a comparison, and the statistics that lead to its verdict.
//!
//! Each case is run several times in each of two arms, and each run is a [`Trial`]. The `with` arm
//! has the skill as it is now. The `without` arm has what [`Against`] names, which may be an older
//! revision of the skill. A run that has no pass rate, as when the model failed, is left out of
//! every mean.

use serde::{Serialize, Serializer};

use crate::base::text::excerpt;
use crate::eval::Status;
use crate::eval::journal::Journal;
use crate::eval::stats::{Difference, Verdict, mean, stddev};
use crate::eval::trial::{Check, Trial};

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
    /// The pass rate with the skill, minus that of the other arm.
    pub difference: Difference,
    pub verdict: Verdict,
    /// The number of cases that have a pass rate in both arms. Only they are in the figures.
    pub paired_cases: usize,
    /// The number of runs, in both arms, that have no pass rate.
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

/// One case's runs in each arm.
#[derive(Clone, Serialize)]
pub struct CaseComparison {
    pub case: String,
    pub with: Vec<Trial>,
    pub without: Vec<Trial>,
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
}

impl Comparison {
    pub(super) fn new(skill: &str, against: Against, cases: Vec<CaseComparison>) -> Self {
        let mut paired = Vec::new();
        let mut differences = Vec::new();
        for case in &cases {
            if let Some(difference) = case.pass_rate_difference() {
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
            for check in case.always_passed() {
                let text = excerpt(&check.text, MAX_CHECK_CHARS);
                pass_either_way.push(format!("{}: {text}", case.case));
            }
        }
        let trials = cases.iter().flat_map(CaseComparison::trials);
        let errors = trials.filter(|trial| !has_pass_rate(trial)).count();
        Self {
            skill: skill.to_owned(),
            against,
            difference,
            verdict,
            paired_cases: paired.len(),
            errors,
            pass_either_way,
            run_summary: RunSummary::new(&paired),
            cases,
            finished: None,
        }
    }

    pub(super) fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.cases.iter().flat_map(CaseComparison::trials)
    }
}

impl CaseComparison {
    fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.with.iter().chain(&self.without)
    }

    /// `with` minus `without`. `None` if either arm has no run with a pass rate.
    fn pass_rate_difference(&self) -> Option<f64> {
        Some(mean_pass_rate(&self.with)? - mean_pass_rate(&self.without)?)
    }

    /// The checks that passed in every run that has a pass rate, in both arms.
    fn always_passed(&self) -> Vec<&Check> {
        let counted: Vec<_> = self.trials().filter(|trial| has_pass_rate(trial)).collect();
        checks_that_always(Status::Pass, &counted)
    }

    /// The checks that failed in every run of both arms, even in the runs that have no pass rate.
    pub(super) fn always_failed(&self) -> Vec<&Check> {
        let trials: Vec<_> = self.trials().collect();
        checks_that_always(Status::Fail, &trials)
    }
}

fn has_pass_rate(trial: &Trial) -> bool {
    trial.pass_rate().is_some()
}

/// The scored checks that have this status in every trial. Checks are matched by their text, and
/// the first trial's are returned.
fn checks_that_always<'a>(status: Status, trials: &[&'a Trial]) -> Vec<&'a Check> {
    let Some(first) = trials.first() else {
        return Vec::new();
    };
    let has_status = |trial: &Trial, text: &str| {
        trial
            .scored()
            .any(|check| check.text == text && check.status == status)
    };
    first
        .scored()
        .filter(|check| trials.iter().all(|trial| has_status(trial, &check.text)))
        .collect()
}

/// The mean over the trials that have a pass rate. `None` if none has.
pub fn mean_pass_rate(trials: &[Trial]) -> Option<f64> {
    let rates: Vec<_> = trials.iter().filter_map(Trial::pass_rate).collect();
    if rates.is_empty() {
        None
    } else {
        Some(mean(&rates))
    }
}

impl RunSummary {
    fn new(cases: &[&CaseComparison]) -> Self {
        let with: Vec<_> = cases.iter().map(|case| case.with.as_slice()).collect();
        let without: Vec<_> = cases.iter().map(|case| case.without.as_slice()).collect();
        let with_skill = Measures::of_arm(&with);
        let without_skill = Measures::of_arm(&without);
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
    fn of_arm(trials_by_case: &[&[Trial]]) -> Self {
        Self {
            pass_rate: Spread::of(trials_by_case, |trial| trial.pass_rate().unwrap_or(0.0)),
            time_seconds: Spread::of(trials_by_case, |trial| trial.ms as f64 / 1000.0),
            tokens: Spread::of(trials_by_case, |trial| trial.usage.tokens() as f64),
        }
    }
}

impl Spread {
    /// `measure` is called only on the trials that have a pass rate.
    fn of(trials_by_case: &[&[Trial]], measure: fn(&Trial) -> f64) -> Self {
        let mut case_means = Vec::new();
        let mut all_values = Vec::new();
        for trials in trials_by_case {
            let counted = trials.iter().filter(|trial| has_pass_rate(trial));
            let values: Vec<_> = counted.map(measure).collect();
            case_means.push(mean(&values));
            all_values.extend(values);
        }
        Self {
            mean: mean(&case_means),
            stddev: stddev(&all_values),
        }
    }
}
