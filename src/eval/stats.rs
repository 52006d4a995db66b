//! The little statistics that a verdict needs.

use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, StudentsT};

/// Added to the sum of squares. A few cases that all agree have no spread of their own, and a plain
/// t interval would claim certainty; this is the spread of one and a half unseen cases at the extremes.
const UNSEEN_SPREAD: f64 = 1.5;

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len().max(1) as f64 + 0.0
}

fn squares(values: &[f64]) -> f64 {
    let centre = mean(values);
    values.iter().map(|value| (value - centre).powi(2)).sum()
}

pub fn stddev(values: &[f64]) -> f64 {
    (squares(values) / (values.len().max(2) - 1) as f64).sqrt() + 0.0
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Verdict {
    #[serde(rename = "better")]
    Better,
    #[serde(rename = "worse")]
    Worse,
    #[serde(rename = "no evidence of a difference")]
    NoEvidence,
    #[serde(rename = "no verdict")]
    NoData,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Better => "better",
            Self::Worse => "worse",
            Self::NoEvidence => "no evidence of a difference",
            Self::NoData => "no verdict",
        })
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
    /// From one difference for each case. Cases are the unit: runs of one case are not independent.
    pub fn paired(differences: &[f64]) -> Self {
        Self::within(differences, 1.0)
    }

    /// For graded scores, which seldom swing from end to end: an unseen case is taken to stray as far as the
    /// largest difference seen, or `least`.
    pub fn of_scores(differences: &[f64], least: f64) -> Self {
        Self::within(
            differences,
            differences
                .iter()
                .map(|difference| difference.abs())
                .fold(least, f64::max),
        )
    }

    fn within(differences: &[f64], swing: f64) -> Self {
        let (n, mean) = (differences.len() as f64, mean(differences));
        let reach = StudentsT::new(0.0, 1.0, n - 1.0).map_or(2.0, |t| {
            t.inverse_cdf(0.975)
                * ((squares(differences) + UNSEEN_SPREAD * swing * swing) / (n - 1.0) / n).sqrt()
        });
        Self {
            mean,
            low: (mean - reach).max(-1.0),
            high: (mean + reach).min(1.0),
        }
    }

    pub fn verdict(self) -> Verdict {
        match self {
            _ if self.low > 0.0 => Verdict::Better,
            _ if self.high < 0.0 => Verdict::Worse,
            _ => Verdict::NoEvidence,
        }
    }
}

impl std::fmt::Display for Difference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{:+.0} points (95% interval {:+.0} to {:+.0})",
            self.mean * 100.0,
            self.low * 100.0,
            self.high * 100.0
        )
    }
}

#[test]
fn five_scores_can_show_a_steady_gain_and_seldom_show_a_false_one() {
    assert_eq!(
        Difference::of_scores(&[0.6; 5], 0.1).verdict(),
        Verdict::Better
    );
    let mut random = fastrand::Rng::with_seed(5);
    for steps in [2, 3, 10] {
        let mut score = || f64::from(random.u8(..steps)) / 10.0;
        let mut claims =
            || Difference::of_scores(&[(); 5].map(|()| score() - score()), 0.1).low > 0.0;
        assert!((0..2000).filter(|_| claims()).count() <= 50, "{steps}");
    }
}

#[test]
fn the_interval_covers_the_true_difference() {
    // Each world is a list of kinds of case: its share, and its chance to pass with and without the skill.
    let worlds: [&[(f64, f64, f64)]; 8] = [
        &[(1.0, 0.5, 0.5)],
        &[(1.0, 0.95, 0.85)],
        &[(1.0, 0.9, 0.2)],
        &[(0.9, 1.0, 1.0), (0.1, 1.0, 0.0)],
        &[(0.8, 1.0, 1.0), (0.2, 1.0, 0.0)],
        &[(0.7, 0.0, 0.0), (0.3, 1.0, 0.0)],
        &[(0.5, 1.0, 1.0), (0.5, 1.0, 0.0)],
        &[(0.6, 0.9, 0.3), (0.2, 0.2, 0.8), (0.2, 1.0, 1.0)],
    ];
    let mut random = fastrand::Rng::with_seed(4);
    for (world, cases) in worlds
        .into_iter()
        .flat_map(|world| [5, 10, 20].map(|cases| (world, cases)))
    {
        let truth: f64 = world
            .iter()
            .map(|(share, with, without)| share * (with - without))
            .sum();
        let mut draw = || {
            let mut left = random.f64();
            let (_, with, without) = *world
                .iter()
                .find(|(share, ..)| {
                    left -= share;
                    left < 1e-9
                })
                .unwrap();
            (0..3)
                .map(|_| f64::from(random.f64() < with) - f64::from(random.f64() < without))
                .sum::<f64>()
                / 3.0
        };
        let intervals: Vec<_> = (0..1000)
            .map(|_| Difference::paired(&(0..cases).map(|_| draw()).collect::<Vec<_>>()))
            .collect();
        let covered = intervals
            .iter()
            .filter(|found| (found.low..=found.high).contains(&truth))
            .count();
        println!("{cases} cases, true difference {truth:.2}: covered {covered} of 1000");
        assert!(covered >= 930, "{world:?} at {cases} cases: {covered}");
        // An interval that covers by being useless would not do.
        assert!(
            truth < 0.6
                || cases < 10
                || intervals
                    .iter()
                    .filter(|found| found.verdict() == Verdict::Better)
                    .count()
                    > 950
        );
    }
}
