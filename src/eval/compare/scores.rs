//! One case's runs in both arms, and the score of each.

use std::collections::BTreeMap;

use serde::Serialize;

use super::sequential::Stratum;
use crate::analysis::cases::Case;
use crate::eval::Status;
use crate::eval::trial::{Check, Trial};

/// One case's runs in each arm.
#[derive(Clone, Serialize)]
pub struct CaseComparison {
    pub case: String,
    pub with: Vec<Trial>,
    pub without: Vec<Trial>,
    /// The checks that could not be graded in some run. They count in no run of either arm: only
    /// passes need evidence, so leaving out just those runs would lower one arm's rate.
    pub left_out: Vec<String>,
    #[serde(skip)]
    weights: BTreeMap<String, f64>,
}

impl CaseComparison {
    pub(super) fn new(case: &Case) -> Self {
        Self {
            case: case.id.clone(),
            with: Vec::new(),
            without: Vec::new(),
            left_out: Vec::new(),
            weights: case.weights.clone(),
        }
    }

    pub(super) fn add_pair(&mut self, with: Trial, without: Trial) {
        for trial in [&with, &without].into_iter().filter(|it| it.has_answers()) {
            for check in trial.scored().filter(|it| it.status == Status::Error) {
                if !self.left_out.contains(&check.text) {
                    self.left_out.push(check.text.clone());
                }
            }
        }
        self.with.push(with);
        self.without.push(without);
    }

    pub(super) fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.with.iter().chain(&self.without)
    }

    /// The checks of a run that count towards its score.
    pub fn counted<'a>(&self, trial: &'a Trial) -> Vec<&'a Check> {
        let mut checks: Vec<_> = trial.scored().collect();
        checks.retain(|check| !self.left_out.contains(&check.text));
        if checks.iter().any(|check| self.weight_of(check) > 0.0) {
            checks.retain(|check| self.weight_of(check) > 0.0);
        }
        checks
    }

    fn weight_of(&self, check: &Check) -> f64 {
        self.weights.get(&check.text).copied().unwrap_or(1.0)
    }

    /// The weighted share of its checks that passed. `None` if the model failed, or none counts.
    pub fn score(&self, trial: &Trial) -> Option<f64> {
        let checks = self.counted(trial);
        if !trial.has_answers() || checks.is_empty() {
            return None;
        }
        let mut passed = 0.0;
        let mut total = 0.0;
        for check in checks {
            // If all weigh nothing, they weigh the same.
            let weight = self.weight_of(check).max(f64::MIN_POSITIVE);
            total += weight;
            if check.status == Status::Pass {
                passed += weight;
            }
        }
        Some(passed / total)
    }

    pub(super) fn stratum(&self) -> Stratum {
        let scores = |trials: &[Trial]| trials.iter().filter_map(|it| self.score(it)).collect();
        Stratum {
            with: scores(&self.with),
            without: scores(&self.without),
        }
    }

    /// The checks that have this status in every run that has a score, in both arms.
    pub(super) fn checks_that_always(&self, status: Status) -> Vec<&Check> {
        if self.stratum().difference().is_none() {
            return Vec::new();
        }
        let trials: Vec<_> = self
            .trials()
            .filter(|it| self.score(it).is_some())
            .collect();
        let has_status = |trial: &Trial, text: &str| {
            let mut checks = trial.scored();
            checks.any(|check| check.text == text && check.status == status)
        };
        let mut checks = self.counted(trials[0]);
        checks.retain(|check| trials.iter().all(|trial| has_status(trial, &check.text)));
        checks
    }
}
