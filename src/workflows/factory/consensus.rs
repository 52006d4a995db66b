//! From three members' scores to one, and from those to a verdict.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Agreement {
    All(f64),
    /// The score, and the dissenter's.
    Majority(f64, f64),
    /// The user decides.
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    Ship,
    ShipWithCaveats,
    Iterate,
    Block,
}

pub fn spread(scores: &[f64]) -> f64 {
    scores.iter().copied().fold(1.0, f64::max) - scores.iter().copied().fold(10.0, f64::min)
}

pub fn agree(scores: &[f64]) -> Agreement {
    let mut sorted = scores.to_vec();
    sorted.sort_by(f64::total_cmp);
    match sorted[..] {
        [_, _, ..] if spread(scores) <= 1.0 => Agreement::All(crate::eval::stats::mean(scores)),
        [low, middle, high] if middle - low == high - middle && middle - low <= 1.0 => {
            Agreement::All(middle)
        }
        [low, middle, high] if middle - low <= 1.0 && middle - low < high - middle => {
            Agreement::Majority((low + middle) / 2.0, high)
        }
        [low, middle, high] if high - middle <= 1.0 => {
            Agreement::Majority((middle + high) / 2.0, low)
        }
        _ => Agreement::None,
    }
}

/// `dimensions` holds each one's scores; `overall` runs from 0 to 1.
pub fn verdict(dimensions: &[Vec<f64>], overall: f64, target: f64) -> Verdict {
    match overall - target + 1e-9 {
        _ if dimensions
            .iter()
            .any(|scores| scores.iter().filter(|score| **score < 3.0).count() >= 2) =>
        {
            Verdict::Block
        }
        0.0.. => Verdict::Ship,
        -0.10.. => Verdict::ShipWithCaveats,
        _ => Verdict::Iterate,
    }
}

#[test]
fn agreements_and_verdicts() {
    use Agreement::{All, Majority, None};
    for (scores, want) in [
        (&[7., 8., 7.5][..], All(7.5)),
        (&[8., 6., 7.], All(7.)),
        (&[3., 8., 9.], Majority(8.5, 3.)),
        (&[5., 9., 5.], Majority(5., 9.)),
        (&[3., 5., 7.], None),
        (&[6., 7.], All(6.5)),
        (&[9.], None),
    ] {
        assert_eq!(agree(scores), want, "{scores:?}");
    }
    let fine = [vec![2., 9., 9.]];
    assert_eq!(
        [0.85, 0.75, 0.74].map(|overall| verdict(&fine, overall, 0.85)),
        [Verdict::Ship, Verdict::ShipWithCaveats, Verdict::Iterate]
    );
    assert_eq!(verdict(&[vec![2., 2., 9.]], 0.9, 0.85), Verdict::Block);
}
