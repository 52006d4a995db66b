//! The loop of experiments: one hypothesis, one bounded edit, a measurement, and keep or revert.

use std::collections::BTreeSet;

use similar::{ChangeTag, TextDiff};

use super::Factory;
use super::brief::Budget;
use super::edit::Edit;
use super::state::{
    Baselines, BuildState, Experiment, ExperimentOutcome, Files, Phase, Scores, UnseenScores,
};
use crate::base::event::Speaker;
use crate::base::failure::Result;

/// Even a draft that scores the same every time is taken to vary by this much.
const LEAST_NOISE: f64 = 0.01;
/// An edit that gains on the training cases is overfit if validation falls by more than this.
const OVERFIT_DROP: f64 = 0.05;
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
    scores: Option<Scores>,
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

    /// Scores the cases with no skill, and the draft several times, to learn how much scores vary.
    async fn take_baselines(&mut self) -> Result<()> {
        let seen = self.state.seen();
        let no_skill = self.measure(None, &seen, 0).await?;
        let mut runs = Vec::new();
        for repeat in 0..self.state.brief.repeats {
            runs.push(self.measure(Some(&self.state.draft), &seen, repeat).await?);
        }
        let means = runs.iter().map(|scores| scores.over(&self.state.train));
        let highest = means.clone().fold(0.0, f64::max);
        let lowest = means.fold(1.0, f64::min);
        let noise = (highest - lowest).max(LEAST_NOISE);
        let draft = Scores::averaged(&runs);

        self.state.record_decision(&format!(
            "Measured the baselines: no skill {:.2}, the draft {:.2}, noise {noise:.2}.",
            no_skill.mean(),
            draft.mean()
        ));
        self.state.best_scores = draft.clone();
        self.state.baselines = Some(Baselines {
            no_skill,
            draft,
            noise,
        });
        self.save()
    }

    async fn experiment(&mut self) -> Result<()> {
        let edit = self.propose_edit().await?;
        let judgement = self.judge(&edit).await?;
        let hypothesis = if edit.hypothesis.trim().is_empty() {
            "No hypothesis was given.".into()
        } else {
            edit.hypothesis
        };
        let experiment = Experiment {
            hypothesis,
            before: self.state.best.clone(),
            after: edit.files,
            score: judgement.scores.as_ref().map(Scores::mean),
            outcome: judgement.outcome,
            finding: judgement.finding,
        };
        if experiment.is_kept()
            && let Some(scores) = judgement.scores
        {
            self.state.best = experiment.after.clone();
            self.state.best_scores = scores;
        }

        let decision = format!(
            "Tried: {} Measured: {}. {}.",
            experiment.hypothesis, experiment.finding, experiment.outcome
        );
        self.job.events.say(Speaker::Skill, &decision);
        self.state.record_decision(&decision);
        self.state.experiments.push(experiment);
        self.save()
    }

    async fn judge(&self, edit: &Edit) -> Result<Judgement> {
        let state = &self.state;
        if let Some(why) = reason_not_to_measure(&state.best, edit) {
            return Ok(Judgement {
                outcome: ExperimentOutcome::Invalid,
                finding: why,
                scores: None,
            });
        }
        let scores = self.measure(Some(&edit.files), &state.seen(), 0).await?;
        let fold = state.fold();
        let gain_over = |cases| scores.over(cases) - state.best_scores.over(cases);
        let training = gain_over(&fold.training);
        let validation = gain_over(&fold.validation);
        let baselines = state.baselines.as_ref();
        let noise = baselines.map_or(LEAST_NOISE, |baselines| baselines.noise);

        let mut outcome = outcome_of_gains(training, validation, noise);
        let mut finding =
            format!("training {training:+.2}, validation {validation:+.2}, noise {noise:.2}");
        if outcome == ExperimentOutcome::Kept
            && state.brief.tunes_description()
            && let Some(request) = self.newly_taken_request(&edit.files).await?
        {
            outcome = ExperimentOutcome::Invalid;
            finding += &format!(", but it takes a sibling's request: {request}");
        }
        Ok(Judgement {
            outcome,
            finding,
            scores: Some(scores),
        })
    }

    /// The test split is scored here, once, and nowhere else.
    pub(super) async fn score_unseen(&mut self) -> Result<()> {
        let state = &self.state;
        let unseen = UnseenScores {
            no_skill: self.measure(None, &state.test, 0).await?,
            draft: self.measure(Some(&state.draft), &state.test, 0).await?,
            result: self.measure(Some(&state.best), &state.test, 0).await?,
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

fn outcome_of_gains(training: f64, validation: f64, noise: f64) -> ExperimentOutcome {
    if training > EPSILON && -validation > OVERFIT_DROP + EPSILON {
        ExperimentOutcome::Overfit
    } else if training > noise + EPSILON {
        ExperimentOutcome::Kept
    } else if training < -noise - EPSILON {
        ExperimentOutcome::Worse
    } else {
        ExperimentOutcome::Noise
    }
}

impl BuildState {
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
