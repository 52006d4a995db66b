//! Plays many loops of ten experiments on a noisy judge. `docs/measurements.md` has the table that
//! this prints with `--nocapture`.

use fastrand::Rng;

use super::{Contest, Step};
use crate::workflows::factory::score::JUDGE_NOISE;
use crate::workflows::factory::state::{CaseScore, ExperimentOutcome, History, Run, Scores};

const LOOPS: usize = 500;
/// Of ten cases, one is kept for the end.
const CASES: usize = 9;
const TRAINING: usize = 7;
const DIMENSIONS: usize = 4;
/// Of a build besides: ten edits, the panel, the last case, and three cases with no skill.
const OTHER_CALLS: usize = 20 + 13 + 15 + 15;
const TRUE_GAIN: f64 = 0.07;

#[derive(Clone, Copy, Debug)]
struct World {
    /// The cases' true scores lie up to this far from their mean.
    case_spread: f64,
    /// A version always gives the same output for a case.
    repeats_itself: bool,
}

const WORLDS: [World; 4] = [
    World {
        case_spread: 0.0,
        repeats_itself: false,
    },
    World {
        case_spread: 0.17,
        repeats_itself: false,
    },
    World {
        case_spread: 0.0,
        repeats_itself: true,
    },
    World {
        case_spread: 0.17,
        repeats_itself: true,
    },
];

struct Build {
    world: World,
    random: Rng,
    true_scores: Vec<f64>,
    /// The skill's and the judge's.
    calls: usize,
}

impl Build {
    /// Each judgement is off by one point, up or down, two times in three.
    fn measure(&mut self, scores: &mut Scores, quality: f64, cases: &[usize]) {
        for &case in cases {
            self.calls += 1;
            let run = match scores.of(case) {
                Some(known) if self.world.repeats_itself => known.runs[0].clone(),
                _ => {
                    self.calls += DIMENSIONS;
                    let errors = (0..DIMENSIONS).map(|_| f64::from(self.random.i8(-1..=1)) / 10.0);
                    let error = errors.sum::<f64>() / DIMENSIONS as f64;
                    Run {
                        score: self.true_scores[case] + quality + error,
                        judged: Some(self.calls.to_string()),
                    }
                }
            };
            let score = CaseScore {
                overall: run.score,
                runs: vec![run],
                ..CaseScore::default()
            };
            scores.add(Scores::new(&[case], vec![score]));
        }
    }

    /// For each edit with this true gain, whether it was kept.
    fn play(&mut self, gains: &[f64]) -> Vec<bool> {
        let mut best = Scores::default();
        let mut quality = 0.0;
        let mut history = History::default();
        self.measure(&mut best, quality, &Vec::from_iter(0..CASES));
        self.measure(&mut best, quality, &[0, 1]);
        let mut kept = Vec::new();
        for (gain, experiment) in gains.iter().zip(1..) {
            let mut training = Vec::from_iter(0..TRAINING);
            training.sort_by(|&a, &b| best.over(&[a]).total_cmp(&best.over(&[b])));
            let mut contest = Contest {
                best,
                edit: Scores::default(),
                training,
                validation: Vec::from_iter(TRAINING..CASES),
                must_screen: 0,
                assumed_noise: JUDGE_NOISE / (DIMENSIONS as f64).sqrt(),
                history,
                experiment,
                most_runs: 3,
                rounds: 0,
            };
            let outcome = loop {
                match contest.next_step() {
                    Step::Decide(decision) => break decision.outcome,
                    Step::Measure { edit, best } => {
                        self.measure(&mut contest.edit, quality + gain, &edit);
                        self.measure(&mut contest.best, quality, &best);
                    }
                }
            };
            kept.push(outcome == ExperimentOutcome::Kept);
            if outcome == ExperimentOutcome::Kept {
                quality += gain;
                std::mem::swap(&mut contest.best, &mut contest.edit);
            }
            history = history.with(&contest.edit);
            best = contest.best;
        }
        kept
    }
}

/// What many loops in one world came to.
#[derive(Default)]
struct Tally {
    loops_that_kept_an_empty_edit: usize,
    gains_kept: usize,
    calls: Vec<usize>,
}

fn play_many(world: World, gains: &[f64], random: &mut Rng) -> Tally {
    let mut tally = Tally::default();
    for _ in 0..LOOPS {
        let scores = (0..CASES).map(|_| 0.55 + world.case_spread * (2.0 * random.f64() - 1.0));
        let mut build = Build {
            world,
            true_scores: scores.collect(),
            random: random.fork(),
            calls: 0,
        };
        let kept = build.play(gains);
        let kept_gains: Vec<_> = (0..gains.len())
            .filter(|&it| kept[it])
            .map(|it| gains[it])
            .collect();
        tally.gains_kept += kept_gains.iter().filter(|&&gain| gain > 0.0).count();
        tally.loops_that_kept_an_empty_edit += usize::from(kept_gains.contains(&0.0));
        tally.calls.push(build.calls);
    }
    tally.calls.sort_unstable();
    tally
}

#[test]
fn an_empty_edit_is_seldom_kept_and_a_small_gain_mostly_is() {
    let mut random = Rng::with_seed(20);
    for good_edits in [&[][..], &[4], &[1, 4, 7]] {
        let mut gains = [0.0; 10];
        for &index in good_edits {
            gains[index] = TRUE_GAIN;
        }
        for world in WORLDS {
            let tally = play_many(world, &gains, &mut random);
            let empty = tally.loops_that_kept_an_empty_edit as f64 / LOOPS as f64;
            let kept = tally.gains_kept as f64 / (LOOPS * good_edits.len()).max(1) as f64;
            let median = tally.calls[LOOPS / 2];
            let most = tally.calls[LOOPS * 99 / 100];
            let row = format!(
                "{good_edits:?} {world:?}: empty edit kept {empty:.3}, gain kept {kept:.3}, \
                 {median} calls, and {most} in the 99th percentile"
            );
            println!("{row}");
            assert!(empty <= 0.1, "{row}");
            if good_edits.len() == 1 {
                assert!(kept >= 0.8, "{row}");
                assert!(most + OTHER_CALLS <= 400, "{row}");
            }
        }
    }
}
