//! What a suite of some size can show, to be said before anything is spent.

use super::sequential::Design;
use crate::base::text::count;
use crate::eval::runs::Runs;
use crate::eval::stats::{Difference, Verdict};

pub fn outlook(skill: &str, cases: usize, runs: Runs) -> String {
    let design = Design::new(runs, cases);
    let on_these = match design.least_gain(cases) {
        Some(gain) => format!(
            "can show a gain of about {} points on these cases",
            points(gain)
        ),
        None => "can show nothing in so few runs".to_owned(),
    };
    let on_similar = match least_steady_gain(cases) {
        Some(gain) => format!("of {} points or more on similar requests", points(gain)),
        None => format!(
            "none on similar requests, which takes {} cases",
            fewest_cases()
        ),
    };
    let rounds = match runs {
        Runs::Exactly(rounds) => count(rounds, "time"),
        Runs::UntilSettled => format!("{} to {} times", design.first_rounds, design.max_rounds),
    };
    format!(
        "{skill}: {} {on_these}, and {on_similar}; each runs {rounds} in each arm",
        count(cases, "case")
    )
}

/// Rounded up to a multiple of five, since it is a rough figure.
fn points(gain: f64) -> f64 {
    (gain * 20.0).ceil() * 5.0
}

/// The least gain that the interval would show if every case had exactly that gain.
fn least_steady_gain(cases: usize) -> Option<f64> {
    let best = Difference::paired(&vec![1.0; cases]);
    if best.verdict() != Verdict::Better {
        return None;
    }
    Some(best.mean - best.low)
}

fn fewest_cases() -> usize {
    (1..)
        .find(|&cases| least_steady_gain(cases).is_some())
        .unwrap_or_default()
}
