//! The claim about these very cases, and when to stop running them.
//!
//! A run is one observation: the share of its checks that passed. So checks that fail together do
//! not count twice. If the skill changed nothing, a case's runs could be dealt to the two arms in
//! any way. The statistic is the summed difference, in standard deviations of all those dealings:
//! the Cochran–Mantel–Haenszel test, with scores, and with each case as a stratum.
//!
//! A round is one more run of every case in each arm. Looking after each round gives luck more
//! chances, so the bar is then higher, as in Pocock's design.

use serde::Serialize;

use crate::eval::runs::Runs;
use crate::eval::stats::{Verdict, mean, stddev};

/// Both leave under 2.5% on each side.
const BAR_FOR_ONE_LOOK: f64 = 2.0;
const BAR_FOR_SEVERAL_LOOKS: f64 = 2.4;
/// A statistic that grows more slowly than this in each round is unlikely to reach the bar.
const HOPEFUL_GROWTH: f64 = 0.35;
const FIRST_LOOK: usize = 2;
/// The normal quantile for finding a true difference four times in five.
const POWER_QUANTILE: f64 = 0.84;

/// The scores of one case's runs, each from 0 to 1.
#[derive(Clone, Default)]
pub struct Stratum {
    pub with: Vec<f64>,
    pub without: Vec<f64>,
}

impl Stratum {
    /// `None` if either arm has no score.
    pub fn difference(&self) -> Option<f64> {
        if self.with.is_empty() || self.without.is_empty() {
            return None;
        }
        Some(mean(&self.with) - mean(&self.without))
    }

    /// Of the difference, over all ways to deal the runs to the arms.
    fn variance_by_chance(&self) -> f64 {
        let pooled = stddev(&[&self.with[..], &self.without].concat());
        pooled.powi(2) * (1.0 / self.with.len() as f64 + 1.0 / self.without.len() as f64)
    }
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct OnTheseCases {
    /// The mean over the cases of the pass rate with the skill, minus that of the other arm.
    pub difference: f64,
    pub verdict: Verdict,
    /// The difference, in standard deviations of what chance gives.
    pub z: f64,
}

/// The rules of one comparison.
#[derive(Clone, Copy)]
pub struct Design {
    pub first_rounds: usize,
    pub max_rounds: usize,
    bar: f64,
}

impl Design {
    /// A larger suite gets fewer rounds, since each tells more and costs more.
    pub fn new(runs: Runs, cases: usize) -> Self {
        match runs {
            Runs::Exactly(rounds) => Self {
                first_rounds: rounds,
                max_rounds: rounds,
                bar: BAR_FOR_ONE_LOOK,
            },
            Runs::UntilSettled => Self {
                first_rounds: FIRST_LOOK,
                max_rounds: match cases {
                    ..=4 => 7,
                    5..=9 => 5,
                    _ => 4,
                },
                bar: BAR_FOR_SEVERAL_LOOKS,
            },
        }
    }

    pub fn judge(self, strata: &[Stratum]) -> OnTheseCases {
        let mut differences = Vec::new();
        let mut variance = 0.0;
        for stratum in strata {
            if let Some(difference) = stratum.difference() {
                differences.push(difference);
                variance += stratum.variance_by_chance();
            }
        }
        // Equal scores can leave a variance of rounding errors.
        let varies = variance > 1e-12;
        let z = if varies {
            differences.iter().sum::<f64>() / variance.sqrt()
        } else {
            0.0
        };
        let verdict = if differences.is_empty() {
            Verdict::NoData
        } else if z >= self.bar {
            Verdict::Better
        } else if z <= -self.bar {
            Verdict::Worse
        } else {
            Verdict::NoEvidence
        };
        OnTheseCases {
            difference: mean(&differences),
            verdict,
            z,
        }
    }

    /// Whether another round could well change the answer.
    pub fn is_close(self, found: OnTheseCases, rounds: usize) -> bool {
        found.verdict == Verdict::NoEvidence
            && rounds < self.max_rounds
            && found.z.abs() >= HOPEFUL_GROWTH * rounds as f64
    }

    /// Roughly the least gain that would usually be shown, if every run passes or fails whole.
    /// `None` if not even 0% against 100% could be.
    pub fn least_gain(self, cases: usize) -> Option<f64> {
        let best_z = ((cases * (2 * self.max_rounds - 1)) as f64).sqrt();
        if best_z < self.bar {
            return None;
        }
        Some(((self.bar + POWER_QUANTILE) / best_z).min(1.0))
    }
}

#[cfg(test)]
mod tests;
