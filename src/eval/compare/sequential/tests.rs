//! A seeded simulation of whole comparisons. It makes the table in `docs/measurements.md`.

use fastrand::Rng;

use super::*;
use crate::eval::stats::Difference;

const COMPARISONS: usize = 4000;
const CHECKS: usize = 4;
/// One for the run, and one for each of the two graded tiers.
const CALLS_PER_RUN: usize = 3;

struct Scene {
    cases: usize,
    without: f64,
    with: f64,
    /// The share of runs in which all checks pass or fail together.
    correlation: f64,
    /// How far the cases' own rates lie from those above, in both arms alike.
    spread: f64,
}

#[derive(Default)]
struct Tally {
    better: f64,
    worse: f64,
    better_on_similar: f64,
    calls: f64,
}

impl Scene {
    fn score(&self, rate: f64, random: &mut Rng) -> f64 {
        let checks = if random.f64() < self.correlation {
            1
        } else {
            CHECKS
        };
        (0..checks).filter(|_| random.f64() < rate).count() as f64 / checks as f64
    }

    fn compare(&self, runs: Runs, random: &mut Rng, tally: &mut Tally) {
        let design = Design::new(runs, self.cases);
        let mut strata = vec![Stratum::default(); self.cases];
        let mut rounds = 0;
        while rounds < design.first_rounds || design.is_close(design.judge(&strata), rounds) {
            rounds += 1;
            for (index, stratum) in strata.iter_mut().enumerate() {
                let shift = self.spread * [-1.0, 0.0, 1.0][index % 3];
                stratum.with.push(self.score(self.with + shift, random));
                stratum
                    .without
                    .push(self.score(self.without + shift, random));
            }
        }
        let verdict = design.judge(&strata).verdict;
        let differences: Vec<_> = strata.iter().filter_map(Stratum::difference).collect();
        let on_similar = Difference::paired(&differences).verdict();
        let percent = |holds: bool| f64::from(holds) * 100.0 / COMPARISONS as f64;
        tally.better += percent(verdict == Verdict::Better);
        tally.worse += percent(verdict == Verdict::Worse);
        tally.better_on_similar += percent(on_similar == Verdict::Better);
        tally.calls += (2 * rounds * self.cases * CALLS_PER_RUN) as f64 / COMPARISONS as f64;
    }

    fn simulate(&self, runs: Runs) -> Tally {
        let mut random = Rng::with_seed(18);
        let mut tally = Tally::default();
        for _ in 0..COMPARISONS {
            self.compare(runs, &mut random, &mut tally);
        }
        tally
    }
}

fn scene(cases: usize, without: f64, with: f64, correlation: f64) -> Scene {
    Scene {
        cases,
        without,
        with,
        correlation,
        spread: 0.0,
    }
}

#[test]
fn three_cases_show_a_large_gain_for_no_more_calls_than_three_runs_each() {
    for correlation in [0.0, 0.5, 1.0] {
        let tally = scene(3, 0.2, 0.9, correlation).simulate(Runs::UntilSettled);
        assert!(tally.better >= 85.0 && tally.calls <= 54.0, "{correlation}");
    }
}

#[test]
fn no_change_is_seldom_called_one() {
    for runs in [Runs::UntilSettled, Runs::Exactly(3)] {
        for cases in [1, 3, 4, 10] {
            for (rate, correlation, spread) in [(0.5, 1.0, 0.0), (0.2, 0.5, 0.0), (0.5, 0.0, 0.4)] {
                let mut scene = scene(cases, rate, rate, correlation);
                scene.spread = spread;
                let tally = scene.simulate(runs);
                let worst = tally.better.max(tally.worse).max(tally.better_on_similar);
                assert!(worst <= 3.0, "{runs:?}, {cases} cases at {rate}: {worst}");
            }
        }
    }
}

#[test]
fn the_docs_have_the_table() {
    let mut table = String::new();
    for scene in [
        scene(3, 0.2, 0.9, 1.0),
        scene(3, 0.2, 0.9, 0.5),
        scene(3, 0.5, 0.8, 1.0),
        scene(3, 0.5, 0.8, 0.5),
        scene(3, 0.5, 0.5, 1.0),
        scene(3, 0.5, 0.5, 0.5),
        scene(3, 0.2, 0.2, 0.5),
        scene(1, 0.2, 0.9, 0.5),
        scene(10, 0.5, 0.8, 0.5),
        scene(10, 0.5, 0.5, 0.5),
    ] {
        let tally = scene.simulate(Runs::UntilSettled);
        table += &format!(
            "| {} | {} → {} | {:.0}% | {:.1}% | {:.1}% | {:.1}% | {:.0} |\n",
            scene.cases,
            scene.without,
            scene.with,
            scene.correlation * 100.0,
            tally.better,
            tally.worse,
            tally.better_on_similar,
            tally.calls
        );
    }
    let docs = include_str!("../../../../docs/measurements.md");
    assert!(docs.contains(&table), "\n{table}");
}
