//! From the members' scores to one, and from those to a verdict. Scores run from 1 to 10.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::eval::stats;

/// Scores that lie no further apart than this agree.
const CLOSE: f64 = 1.0;
/// Two scores below this on one dimension block the skill.
const BLOCKING_SCORE: f64 = 3.0;
/// A skill that misses the target by no more than this ships with caveats.
const NEAR_MISS: f64 = 0.10;
/// Sums of tenths are not exact.
const EPSILON: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement {
    All(f64),
    Majority {
        score: f64,
        dissent: f64,
    },
    /// The user decides.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Ship,
    ShipWithCaveats,
    /// Back to the experiments, if the budget allows.
    Iterate,
    /// The result is not offered to the user.
    Block,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Ship => "SHIP",
            Self::ShipWithCaveats => "SHIP WITH CAVEATS",
            Self::Iterate => "ITERATE",
            Self::Block => "BLOCK",
        })
    }
}

/// The highest score less the lowest; 0 with none.
pub fn spread(scores: &[f64]) -> f64 {
    let highest = scores.iter().copied().reduce(f64::max);
    let lowest = scores.iter().copied().reduce(f64::min);
    highest.unwrap_or(0.0) - lowest.unwrap_or(0.0)
}

/// There are three scores, or fewer if votes were rejected.
pub fn agree(scores: &[f64]) -> Agreement {
    if scores.len() >= 2 && spread(scores) <= CLOSE {
        return Agreement::All(stats::mean(scores));
    }
    let mut sorted = scores.to_vec();
    sorted.sort_by(f64::total_cmp);
    let [low, middle, high] = sorted[..] else {
        return Agreement::None;
    };
    let lower_gap = middle - low;
    let upper_gap = high - middle;
    if lower_gap <= CLOSE && lower_gap == upper_gap {
        Agreement::All(middle)
    } else if lower_gap <= CLOSE && lower_gap < upper_gap {
        Agreement::Majority {
            score: (low + middle) / 2.0,
            dissent: high,
        }
    } else if upper_gap <= CLOSE {
        Agreement::Majority {
            score: (middle + high) / 2.0,
            dissent: low,
        }
    } else {
        Agreement::None
    }
}

/// `dimensions` holds the members' scores on each. `overall` and `target` run from 0 to 1.
pub fn verdict(dimensions: &[Vec<f64>], overall: f64, target: f64) -> Verdict {
    let margin = overall - target + EPSILON;
    if dimensions.iter().any(|scores| blocks(scores)) {
        Verdict::Block
    } else if margin >= 0.0 {
        Verdict::Ship
    } else if margin >= -NEAR_MISS {
        Verdict::ShipWithCaveats
    } else {
        Verdict::Iterate
    }
}

fn blocks(scores: &[f64]) -> bool {
    let low_scores = scores.iter().filter(|&&score| score < BLOCKING_SCORE);
    low_scores.count() >= 2
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agreements_and_verdicts() {
        let majority = |score, dissent| Agreement::Majority { score, dissent };
        assert_eq!(agree(&[7., 8., 7.5]), Agreement::All(7.5));
        assert_eq!(agree(&[8., 6., 7.]), Agreement::All(7.));
        assert_eq!(agree(&[3., 8., 9.]), majority(8.5, 3.));
        assert_eq!(agree(&[5., 9., 5.]), majority(5., 9.));
        assert_eq!(agree(&[3., 5., 7.]), Agreement::None);
        assert_eq!(agree(&[6., 7.]), Agreement::All(6.5));
        assert_eq!(agree(&[9.]), Agreement::None);

        let one_low_score = [vec![2., 9., 9.]];
        let verdict_at = |overall| verdict(&one_low_score, overall, 0.85);
        assert_eq!(verdict_at(0.85), Verdict::Ship);
        assert_eq!(verdict_at(0.75), Verdict::ShipWithCaveats);
        assert_eq!(verdict_at(0.74), Verdict::Iterate);
        assert_eq!(verdict(&[vec![2., 2., 9.]], 0.9, 0.85), Verdict::Block);
    }
}
