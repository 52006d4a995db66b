//! The loop of experiments: one hypothesis, one bounded edit, a measurement, and keep or revert.

use std::collections::BTreeSet;

use similar::{ChangeTag, TextDiff};

use super::Factory;
use super::brief::Budget;
use super::contest::{Contest, Noise, Step};
use super::edit::Edit;
use super::state::{
    Baselines, BuildState, Experiment, ExperimentOutcome, Files, Phase, Scores, UnseenScores,
};
use crate::base::event::Speaker;
use crate::base::failure::Result;

/// The draft runs twice on this many cases, for a first idea of the noise.
const CASES_REPEATED: usize = 2;
/// With no skill, cases run this many at a time, until the gap to the draft is so many standard
/// errors.
const NO_SKILL_BATCH: usize = 3;
const CLEAR_GAP: f64 = 3.0;
/// This many reverted edits in a row end the loop.
const PLATEAU: usize = 5;
const MOST_CHANGED_LINES: usize = 60;
/// Experiments stop at this share of the token budget, so that verifying can still be paid for.
const SHARE_FOR_EXPERIMENTS: f64 = 0.8;
/// Sums of tenths are not exact.
const EPSILON: f64 = 1e-9;

pub enum LoopEnd {
    /// The build has no reason, or no budget, for another experiment.
    Finished,
    /// Only this run's limit on experiments stopped it.
    RunLimit,
}

/// What became of an edit, and why.
struct Judgement {
    outcome: ExperimentOutcome,
    finding: String,
    /// `None` if it was never measured.
    score: Option<f64>,
}

impl Factory {
    pub(super) async fn autoresearch(&mut self) -> Result<LoopEnd> {
        if self.state.baselines.is_none() {
            self.take_baselines().await?;
        }
        let mut made = 0;
        loop {
            if let Some(reason) = self.state.reason_to_stop() {
                let score = self.state.best_scores.mean();
                let decision = format!("Stopped experimenting at {score:.2}: {reason}.");
                self.state.record_decision(&decision);
                return Ok(LoopEnd::Finished);
            }
            if self.options.experiments == Some(made) {
                return Ok(LoopEnd::RunLimit);
            }
            self.experiment().await?;
            made += 1;
        }
    }

    /// Scores the cases with the draft and with no skill.
    async fn take_baselines(&mut self) -> Result<()> {
        let state = &self.state;
        let seen = state.seen();
        let mut draft = Scores::default();
        self.measure_more(Some(&state.draft), &mut draft, &seen)
            .await?;
        self.measure_more(Some(&state.draft), &mut draft, &seen[..CASES_REPEATED])
            .await?;
        let noise = Noise::estimate(state.brief.assumed_noise(), state.history.with(&draft));

        let batch = if state.brief.is_judged() {
            NO_SKILL_BATCH
        } else {
            seen.len()
        };
        let mut no_skill = Scores::default();
        for cases in seen.chunks(batch) {
            self.measure_more(None, &mut no_skill, cases).await?;
            let gap = noise.gain(&draft, &no_skill, &seen);
            if gap.exceeds(CLEAR_GAP) || gap.falls_below(CLEAR_GAP) {
                break;
            }
        }
        let baselines = Baselines {
            no_skill,
            draft: draft.clone(),
            noise: noise.least_visible_gain(seen.len()),
        };
        self.state.record_decision(&format!(
            "Measured the baselines: no skill {:.2}, the draft {:.2}, noise {:.2}.",
            baselines.no_skill_mean(),
            draft.mean(),
            baselines.noise
        ));
        self.state.best_scores = draft;
        self.state.baselines = Some(baselines);
        self.save()
    }

    async fn experiment(&mut self) -> Result<()> {
        let edit = self.propose_edit().await?;
        let before = self.state.best.clone();
        let judgement = self.judge(&edit).await?;
        let hypothesis = if edit.hypothesis.trim().is_empty() {
            "No hypothesis was given.".into()
        } else {
            edit.hypothesis
        };
        let experiment = Experiment {
            hypothesis,
            before,
            after: edit.files,
            score: judgement.score,
            outcome: judgement.outcome,
            finding: judgement.finding,
        };

        let decision = format!(
            "Tried: {} Measured: {}. {}.",
            experiment.hypothesis, experiment.finding, experiment.outcome
        );
        self.job.events.say(Speaker::Skill, &decision);
        self.state.record_decision(&decision);
        self.state.experiments.push(experiment);
        self.save()
    }

    /// Measures the edit, and makes the winner the best version. The state changes only once all is
    /// measured, so that a resumed run makes the same calls and finds them in the journal.
    async fn judge(&mut self, edit: &Edit) -> Result<Judgement> {
        let state = &self.state;
        if let Some(why) = reason_not_to_measure(&state.best, edit) {
            return Ok(Judgement {
                outcome: ExperimentOutcome::Invalid,
                finding: why,
                score: None,
            });
        }
        let mut contest = state.new_contest();
        let mut decision = loop {
            match contest.next_step() {
                Step::Decide(decision) => break decision,
                Step::Measure {
                    edit: on_edit,
                    best: on_best,
                } => {
                    self.measure_more(Some(&edit.files), &mut contest.edit, &on_edit)
                        .await?;
                    self.measure_more(Some(&state.best), &mut contest.best, &on_best)
                        .await?;
                }
            }
        };
        if decision.outcome == ExperimentOutcome::Kept
            && state.brief.tunes_description()
            && let Some(request) = self.newly_taken_request(&edit.files).await?
        {
            decision.outcome = ExperimentOutcome::Invalid;
            decision.finding += &format!(", but it takes a sibling's request: {request}");
        }

        let state = &mut self.state;
        if decision.outcome == ExperimentOutcome::Kept {
            state.history = state.history.with(&contest.best);
            state.best = edit.files.clone();
            state.best_scores = contest.edit;
        } else {
            state.history = state.history.with(&contest.edit);
            state.best_scores = contest.best;
        }
        if let Some(baselines) = &mut state.baselines
            && state.best == state.draft
        {
            baselines.draft = state.best_scores.clone();
        }
        Ok(Judgement {
            outcome: decision.outcome,
            finding: decision.finding,
            score: Some(decision.score),
        })
    }

    /// The test split is scored here, once, and nowhere else.
    pub(super) async fn score_unseen(&mut self) -> Result<()> {
        let state = &self.state;
        let unseen = UnseenScores {
            no_skill: self.measure(None, &state.test).await?,
            draft: self.measure(Some(&state.draft), &state.test).await?,
            result: self.measure(Some(&state.best), &state.test).await?,
        };
        self.state.unseen = Some(unseen);
        self.state.record_decision(&self.state.claim());
        Ok(())
    }
}

fn reason_not_to_measure(before: &Files, edit: &Edit) -> Option<String> {
    if edit.fault.is_some() {
        return edit.fault.clone();
    }
    match changed_lines(before, &edit.files) {
        0 => Some("nothing was changed".into()),
        1..=MOST_CHANGED_LINES => None,
        lines => Some(format!(
            "{lines} lines changed, and the bound is {MOST_CHANGED_LINES}"
        )),
    }
}

fn changed_lines(before: &Files, after: &Files) -> usize {
    let paths: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let mut total = 0;
    for path in paths {
        let old = before.get(path).map_or("", String::as_str);
        let new = after.get(path).map_or("", String::as_str);
        total += TextDiff::from_lines(old, new)
            .iter_all_changes()
            .filter(|change| change.tag() != ChangeTag::Equal)
            .count();
    }
    total
}

impl BuildState {
    fn new_contest(&self) -> Contest {
        let training = self.weakest_first();
        let mut must_screen = 0;
        // A description is reworded for all of its misses at once, and may mend any one of them.
        if self.brief.tunes_description() {
            must_screen = training
                .iter()
                .filter(|&&case| self.best_scores.over(&[case]) < 1.0)
                .count();
        }
        Contest {
            best: self.best_scores.clone(),
            edit: Scores::default(),
            training,
            validation: self.fold().validation,
            must_screen,
            assumed_noise: self.brief.assumed_noise(),
            history: self.history,
            experiment: self.experiments.len() + 1,
            most_runs: self.brief.repeats,
            rounds: 0,
        }
    }

    /// The training cases of the next experiment.
    pub(super) fn weakest_first(&self) -> Vec<usize> {
        let score = |case: &usize| self.best_scores.over(&[*case]);
        let mut training = self.fold().training;
        training.sort_by(|a, b| score(a).total_cmp(&score(b)));
        training
    }

    /// Whether the budget allows another experiment.
    pub(super) fn has_budget(&self) -> bool {
        let budget = &self.brief.budget;
        let spent = self.spent.tokens() as f64;
        let has_tokens = budget
            .max_tokens
            .is_none_or(|most| spent < most as f64 * SHARE_FOR_EXPERIMENTS);
        self.experiments.len() < budget.experiments && has_tokens
    }

    pub fn is_out_of_tokens(&self) -> bool {
        let limit = self.brief.budget.max_tokens;
        limit.is_some_and(|most| self.spent.tokens() >= most)
    }

    /// A loop that only the budget had stopped goes on, if the panel has not spoken yet.
    pub fn set_budget(&mut self, budget: Budget) {
        let was_spent = !self.has_budget();
        self.brief.budget = budget;
        if was_spent && self.phase == Phase::Verify && self.reason_to_stop().is_none() {
            self.phase = Phase::Autoresearch;
            self.record_decision("Went back to the experiments, with a larger budget.");
        }
    }

    /// The experiments since the panel last sent the skill back.
    fn current_round(&self) -> &[Experiment] {
        &self.experiments[self.round_start..]
    }

    /// Whether the best version is one that no panel has seen.
    pub(super) fn is_new_to_panel(&self) -> bool {
        self.panels.is_empty() || self.current_round().iter().any(Experiment::is_kept)
    }

    fn reason_to_stop(&self) -> Option<&'static str> {
        // A skill that the panel sent back has to change before the target counts again.
        if self.is_new_to_panel() && self.best_scores.mean() + EPSILON >= self.brief.target {
            return Some("the target is reached");
        }
        let latest_first = self.current_round().iter().rev();
        if latest_first.take_while(|one| !one.is_kept()).count() >= PLATEAU {
            return Some("a plateau, with five discards in a row");
        }
        if !self.has_budget() {
            return Some("the budget is spent");
        }
        None
    }
}
