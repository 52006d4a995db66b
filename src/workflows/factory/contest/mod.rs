//! Decides between an edit and the best version so far, in as few runs as the noise allows.
//!
//! The edit runs first on the weakest cases, which it was made for, and is dropped as soon as they
//! speak against it (a sequential probability ratio test). One that survives runs on every case,
//! and is kept only if its gain stands out from the noise. A close call is measured again.
//!
//! Nothing here calls a model, so that `tests` can play thousands of builds.

#[cfg(test)]
mod tests;

use super::state::{ExperimentOutcome, History, Scores};
use crate::eval::stats;

/// How many runs' worth of belief the assumed noise has, before any is measured.
const PRIOR_WEIGHT: f64 = 8.0;
/// The screen looks for a gain of this many times the noise of one run.
const GAIN_SOUGHT: f64 = 1.7;
/// An edit is dropped once the logarithm of the odds on such a gain is below this.
const DROP_BELOW: f64 = -1.7;

const FIRST_SCREEN: usize = 2;
/// After this many cases, or at odds this good, the rest run together.
const MOST_SCREENED: usize = 6;
const PROMISING: f64 = 3.0;
/// A gain is kept at this many standard errors, and is a close call from the second on.
pub const KEEP_AT: f64 = 2.3;
const CLOSE_FROM: f64 = 1.7;
/// A close call runs this many cases again, on both versions, at most so many times.
const CASES_AGAIN: usize = 3;
const MOST_ROUNDS: usize = 2;
/// A build that has used more runs than these come to screens harder, and measures nothing again.
const RUNS_PER_CASE: f64 = 3.0;
const RUNS_PER_EXPERIMENT: f64 = 2.4;
const HARDER_PER_RUN: f64 = 0.5;
/// An edit that gains on the training cases is overfit if validation falls by more than this, and by
/// more than so many standard errors.
const OVERFIT_DROP: f64 = 0.05;
const OVERFIT_ERRORS: f64 = 1.64;
/// Sums of tenths are not exact.
const EPSILON: f64 = 1e-9;

/// How far one run's score strays from its case's true one.
#[derive(Clone, Copy)]
pub struct Noise {
    variance: f64,
}

/// The mean difference between two versions, on some cases.
#[derive(Clone, Copy)]
pub struct Gain {
    pub mean: f64,
    pub standard_error: f64,
}

impl Noise {
    /// From repeated runs, and the standard deviation that is `assumed` while there are few.
    pub fn estimate(assumed: f64, history: History) -> Self {
        let squares = PRIOR_WEIGHT * assumed * assumed + history.squares;
        Self {
            variance: squares / (PRIOR_WEIGHT + history.degrees_of_freedom as f64),
        }
    }

    /// Of `new` over `old`, on those of the cases that both have.
    pub fn gain(self, new: &Scores, old: &Scores, cases: &[usize]) -> Gain {
        let mut differences = Vec::new();
        let mut variance = 0.0;
        for &case in cases {
            let (Some(new), Some(old)) = (new.of(case), old.of(case)) else {
                continue;
            };
            differences.push(new.overall - old.overall);
            if !new.is_same_output_as(old) {
                variance += self.variance / new.independent_scores().len() as f64;
                variance += self.variance / old.independent_scores().len() as f64;
            }
        }
        Gain {
            mean: stats::mean(&differences),
            standard_error: variance.sqrt() / differences.len().max(1) as f64,
        }
    }

    /// What one run of each case, on two versions, can show.
    pub fn least_visible_gain(self, cases: usize) -> f64 {
        KEEP_AT * (2.0 * self.variance / cases.max(1) as f64).sqrt()
    }
}

impl Gain {
    /// Whether it is above zero by this many standard errors.
    pub fn exceeds(self, errors: f64) -> bool {
        self.mean > errors * self.standard_error + EPSILON
    }

    pub fn falls_below(self, errors: f64) -> bool {
        -self.mean > errors * self.standard_error + EPSILON
    }
}

/// One edit against the best version.
pub struct Contest {
    pub best: Scores,
    pub edit: Scores,
    /// The weakest first.
    pub training: Vec<usize>,
    pub validation: Vec<usize>,
    /// How many of the training cases the editor saw fail. None of them is passed over.
    pub must_screen: usize,
    pub assumed_noise: f64,
    /// Of the versions before these two.
    pub history: History,
    /// Counted from 1.
    pub experiment: usize,
    /// Of one case on one version.
    pub most_runs: usize,
    pub rounds: usize,
}

pub enum Step {
    /// Run these cases once more on each version, and add the scores.
    Measure {
        edit: Vec<usize>,
        best: Vec<usize>,
    },
    Decide(Decision),
}

pub struct Decision {
    pub outcome: ExperimentOutcome,
    pub finding: String,
    /// On all the cases, as far as those that were run can tell.
    pub score: f64,
}

impl Contest {
    pub fn next_step(&mut self) -> Step {
        let order = [&self.training[..], &self.validation].concat();
        let measured = self.edit.cases().len();
        if measured == order.len() {
            return self.settle(&order);
        }
        let log_odds = self.log_odds();
        let threshold = DROP_BELOW + HARDER_PER_RUN * self.runs_over_allowance();
        let end = if measured == 0 {
            FIRST_SCREEN.max(self.must_screen).min(order.len())
        } else if log_odds < threshold {
            return Step::Decide(self.drop_early(order.len()));
        } else if log_odds > PROMISING || measured >= MOST_SCREENED {
            order.len()
        } else {
            measured + 1
        };
        Step::Measure {
            edit: order[measured..end].to_vec(),
            best: Vec::new(),
        }
    }

    fn history_now(&self) -> History {
        self.history.with(&self.best).with(&self.edit)
    }

    fn noise(&self) -> Noise {
        Noise::estimate(self.assumed_noise, self.history_now())
    }

    fn runs_over_allowance(&self) -> f64 {
        let cases = self.training.len() + self.validation.len();
        let allowance = RUNS_PER_CASE * cases as f64 + RUNS_PER_EXPERIMENT * self.experiment as f64;
        (self.history_now().runs as f64 - allowance).max(0.0)
    }

    /// The weakest cases were partly just unlucky, and would seem to gain from any edit. So each
    /// score is drawn towards the mean, by the share of the cases' spread that noise explains.
    fn expectation(&self) -> Expectation {
        let variance = self.noise().variance;
        let errors = self
            .best
            .iter()
            .map(|it| variance / it.independent_scores().len() as f64);
        let error = stats::mean(&errors.collect::<Vec<_>>());
        let scores: Vec<_> = self.best.iter().map(|it| it.overall).collect();
        let pull = (error / stats::stddev(&scores).powi(2).max(EPSILON)).min(1.0);
        let gains = self.edit.cases().into_iter().map(|case| {
            let own = self.best.over(&[case]);
            self.edit.over(&[case]) - (own + pull * (self.best.mean() - own))
        });
        Expectation {
            gains: gains.collect(),
            variance: variance + (1.0 - pull) * error + pull * error / scores.len() as f64,
        }
    }

    /// On the gain that is sought, against none.
    fn log_odds(&self) -> f64 {
        let Expectation { gains, variance } = self.expectation();
        let sought = GAIN_SOUGHT * self.noise().variance.sqrt();
        gains
            .iter()
            .map(|gain| (gain - sought / 2.0) * sought / variance)
            .sum()
    }

    fn drop_early(&self, total: usize) -> Decision {
        let cases = self.edit.cases();
        let gain = self.noise().gain(&self.edit, &self.best, &cases);
        let estimate = self.best.mean() + stats::mean(&self.expectation().gains);
        Decision {
            outcome: reverted(gain),
            finding: format!(
                "{:+.2} on the weakest {} of {total} cases, so no more were run",
                gain.mean,
                cases.len()
            ),
            score: estimate.clamp(0.0, 1.0),
        }
    }

    /// Once every case has been run.
    fn settle(&mut self, cases: &[usize]) -> Step {
        let noise = self.noise();
        let gain_on = |cases| noise.gain(&self.edit, &self.best, cases);
        let overall = gain_on(cases);
        let training = gain_on(&self.training);
        let validation = gain_on(&self.validation);
        let is_overfit = training.exceeds(CLOSE_FROM)
            && -validation.mean > OVERFIT_DROP + EPSILON
            && validation.falls_below(OVERFIT_ERRORS);
        let outcome = if is_overfit {
            ExperimentOutcome::Overfit
        } else if overall.exceeds(KEEP_AT) {
            ExperimentOutcome::Kept
        } else if overall.exceeds(CLOSE_FROM)
            && let Some(step) = self.measure_again(cases)
        {
            return step;
        } else {
            reverted(overall)
        };
        let mut finding = format!(
            "training {:+.2}, validation {:+.2}, noise {:.2}",
            training.mean,
            validation.mean,
            KEEP_AT * overall.standard_error
        );
        if self.rounds > 0 {
            finding += ", measured again as a close call";
        }
        Step::Decide(Decision {
            outcome,
            finding,
            score: self.edit.mean(),
        })
    }

    /// The cases with the fewest runs. One that has only repeated its output would do so again.
    fn measure_again(&mut self, cases: &[usize]) -> Option<Step> {
        if self.rounds == MOST_ROUNDS || self.runs_over_allowance() > 0.0 {
            return None;
        }
        let worth_running = |scores: &Scores| {
            let varies = |case: &usize| {
                let distinct = scores
                    .of(*case)
                    .map_or(0, |it| it.independent_scores().len());
                distinct == scores.run_count(*case) && distinct < self.most_runs
            };
            let mut chosen: Vec<_> = cases.iter().copied().filter(varies).collect();
            chosen.sort_by_key(|&case| scores.run_count(case));
            chosen.truncate(CASES_AGAIN);
            chosen
        };
        let edit = worth_running(&self.edit);
        let best = worth_running(&self.best);
        if edit.is_empty() && best.is_empty() {
            return None;
        }
        self.rounds += 1;
        Some(Step::Measure { edit, best })
    }
}

/// How the edit's runs compare with what the best version would be expected to score.
struct Expectation {
    gains: Vec<f64>,
    /// Of each of those.
    variance: f64,
}

fn reverted(gain: Gain) -> ExperimentOutcome {
    if gain.falls_below(CLOSE_FROM) {
        ExperimentOutcome::Worse
    } else {
        ExperimentOutcome::Noise
    }
}
