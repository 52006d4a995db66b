//! Means, deviations, and the confidence interval that decides whether a difference is real.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::base::doc::Tone;

/// A few cases that all agree have no spread, and a plain t interval would then claim certainty. So
/// the sum of squares gets the share of this many unseen cases that differ as far as they can.
const UNSEEN_CASES: f64 = 1.5;

/// Leaves 2.5% on each side, for a 95% interval.
const UPPER_QUANTILE: f64 = 0.975;

/// Zero for no values.
pub fn mean(values: &[f64]) -> f64 {
    // An empty sum is -0.0, which would be printed with its sign. Adding zero makes it 0.0.
    values.iter().sum::<f64>() / values.len().max(1) as f64 + 0.0
}

/// The sample standard deviation. Zero for fewer than two values.
pub fn stddev(values: &[f64]) -> f64 {
    let degrees_of_freedom = values.len().max(2) - 1;
    (sum_of_squares(values) / degrees_of_freedom as f64).sqrt() + 0.0
}

/// Of the distances from the mean.
pub fn sum_of_squares(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Better,
    Worse,
    /// The confidence interval includes zero.
    NoEvidence,
    /// No case has a result on both sides.
    NoData,
}

impl Verdict {
    pub fn tone(self) -> Tone {
        match self {
            Self::Better => Tone::Good,
            Self::Worse => Tone::Bad,
            Self::NoEvidence | Self::NoData => Tone::Strong,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::NoEvidence => "no evidence of a difference",
            Self::NoData => "no verdict",
        })
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A difference between two rates, with its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Difference {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl Difference {
    /// From one difference in pass rate for each case. Cases are the unit, since the runs of one
    /// case are not independent.
    pub fn paired(differences: &[f64]) -> Self {
        Self::with_unseen_deviation(differences, 1.0)
    }

    /// For graded scores, which seldom swing from end to end. An unseen case is taken to deviate as
    /// far as the largest difference seen, and at least by `least`.
    pub fn of_scores(differences: &[f64], least: f64) -> Self {
        let largest = differences
            .iter()
            .map(|difference| difference.abs())
            .fold(least, f64::max);
        Self::with_unseen_deviation(differences, largest)
    }

    fn with_unseen_deviation(differences: &[f64], deviation: f64) -> Self {
        let n = differences.len() as f64;
        let mean = mean(differences);
        let Ok(t) = StudentsT::new(0.0, 1.0, n - 1.0) else {
            // Fewer than two cases say nothing.
            return Self {
                mean,
                low: -1.0,
                high: 1.0,
            };
        };
        let squares = sum_of_squares(differences) + UNSEEN_CASES * deviation * deviation;
        let standard_error = (squares / (n - 1.0) / n).sqrt();
        let margin = t.inverse_cdf(UPPER_QUANTILE) * standard_error;
        Self {
            mean,
            low: (mean - margin).max(-1.0),
            high: (mean + margin).min(1.0),
        }
    }

    pub fn verdict(self) -> Verdict {
        if self.low > 0.0 {
            Verdict::Better
        } else if self.high < 0.0 {
            Verdict::Worse
        } else {
            Verdict::NoEvidence
        }
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:+.0} points (95% interval {:+.0} to {:+.0})",
            self.mean * 100.0,
            self.low * 100.0,
            self.high * 100.0
        )
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// A kind of case: its share of all cases, and its chance to pass with and without the skill.
    type CaseKind = (f64, f64, f64);

    /// Draws a case, runs it three times in each arm, and returns the difference in pass rate.
    fn draw_difference(population: &[CaseKind], random: &mut Rng) -> f64 {
        let mut left = random.f64();
        let drawn = population.iter().find(|(share, ..)| {
            left -= share;
            left < 1e-9
        });
        let (_, with, without) = *drawn.unwrap();
        let mut sum = 0.0;
        for _ in 0..3 {
            sum += f64::from(random.f64() < with) - f64::from(random.f64() < without);
        }
        sum / 3.0
    }

    #[test]
    fn five_scores_can_show_a_steady_gain_and_seldom_show_a_false_one() {
        assert_eq!(
            Difference::of_scores(&[0.6; 5], 0.1).verdict(),
            Verdict::Better
        );
        let mut random = Rng::with_seed(5);
        for steps in [2, 3, 10] {
            let mut score = || f64::from(random.u8(..steps)) / 10.0;
            let mut false_gains = 0;
            for _ in 0..2000 {
                let noise: Vec<_> = (0..5).map(|_| score() - score()).collect();
                if Difference::of_scores(&noise, 0.1).low > 0.0 {
                    false_gains += 1;
                }
            }
            assert!(false_gains <= 50, "{steps}");
        }
    }

    #[test]
    fn the_interval_covers_the_true_difference() {
        let populations: [&[CaseKind]; 8] = [
            &[(1.0, 0.5, 0.5)],
            &[(1.0, 0.95, 0.85)],
            &[(1.0, 0.9, 0.2)],
            &[(0.9, 1.0, 1.0), (0.1, 1.0, 0.0)],
            &[(0.8, 1.0, 1.0), (0.2, 1.0, 0.0)],
            &[(0.7, 0.0, 0.0), (0.3, 1.0, 0.0)],
            &[(0.5, 1.0, 1.0), (0.5, 1.0, 0.0)],
            &[(0.6, 0.9, 0.3), (0.2, 0.2, 0.8), (0.2, 1.0, 1.0)],
        ];
        let mut random = Rng::with_seed(4);
        for population in populations {
            let truth: f64 = population
                .iter()
                .map(|(share, with, without)| share * (with - without))
                .sum();
            for cases in [5, 10, 20] {
                let mut covered = 0;
                let mut better = 0;
                for _ in 0..1000 {
                    let differences: Vec<_> = (0..cases)
                        .map(|_| draw_difference(population, &mut random))
                        .collect();
                    let interval = Difference::paired(&differences);
                    if (interval.low..=interval.high).contains(&truth) {
                        covered += 1;
                    }
                    if interval.verdict() == Verdict::Better {
                        better += 1;
                    }
                }
                println!("{cases} cases, true difference {truth:.2}: covered {covered} of 1000");
                assert!(covered >= 930, "{population:?} at {cases} cases: {covered}");
                // An interval that covers by being too wide to say anything would not do.
                if truth >= 0.6 && cases >= 10 {
                    assert!(better > 950, "{population:?} at {cases} cases: {better}");
                }
            }
        }
    }
}
