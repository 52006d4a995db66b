//! The loop: one hypothesis, one bounded edit, a measurement, and keep or revert.

use super::Factory;
use super::brief::Budget;
use super::state::{Baselines, BuildState, Experiment, ExperimentOutcome, Files, Phase, Scores};
use crate::base::event::Speaker;
use crate::base::failure::Result;

const LEAST_NOISE: f64 = 0.01;
const OVERFIT_DROP: f64 = 0.05;
const PLATEAU: usize = 5;
const MOST_CHANGED_LINES: usize = 60;
/// Experiments stop at this share of the token budget, so that verifying can still be paid for.
const SHARE_FOR_EXPERIMENTS: f64 = 0.8;
/// Sums of tenths are not exact.
const EPSILON: f64 = 1e-9;

fn changed_lines(before: &Files, after: &Files) -> usize {
    let paths: std::collections::BTreeSet<_> = before.keys().chain(after.keys()).collect();
    let changed = |path| {
        let [old, new] =
            [before, after].map(|files| files.get::<String>(path).map_or("", String::as_str));
        similar::TextDiff::from_lines(old, new)
            .iter_all_changes()
            .filter(|change| change.tag() != similar::ChangeTag::Equal)
            .count()
    };
    paths.into_iter().map(changed).sum()
}

impl BuildState {
    pub fn has_budget(&self) -> bool {
        let budget = &self.brief.budget;
        self.experiments.len() < budget.experiments
            && budget.max_tokens.is_none_or(|most| {
                (self.spent.tokens() as f64) < most as f64 * SHARE_FOR_EXPERIMENTS
            })
    }

    pub fn is_out_of_tokens(&self) -> bool {
        self.brief
            .budget
            .max_tokens
            .is_some_and(|most| self.spent.tokens() >= most)
    }

    /// A loop that only the budget had stopped goes on, if the panel has not spoken yet.
    pub fn set_budget(&mut self, budget: Budget) {
        let was_spent = !self.has_budget();
        self.brief.budget = budget;
        if was_spent && self.phase == Phase::Verify && self.reason_to_stop().is_none() {
            self.phase = Phase::Autoresearch;
            self.decide("Went back to the experiments, with a larger budget.".into());
        }
    }

    fn reason_to_stop(&self) -> Option<&'static str> {
        let round = &self.experiments[self.round_start..];
        // A skill that the panel sent back has to change before the target counts again.
        let may_rest = self.panels.is_empty()
            || round
                .iter()
                .any(|experiment| experiment.outcome == ExperimentOutcome::Kept);
        match () {
            () if may_rest && self.best_scores.mean() + EPSILON >= self.brief.target => {
                Some("the target is reached")
            }
            () if round
                .iter()
                .rev()
                .take_while(|experiment| experiment.outcome != ExperimentOutcome::Kept)
                .count()
                >= PLATEAU =>
            {
                Some("a plateau, with five discards in a row")
            }
            () => (!self.has_budget()).then_some("the budget is spent"),
        }
    }
}

impl Factory {
    async fn take_baselines(&mut self) -> Result<()> {
        let (seen, mut runs) = (self.state.seen(), Vec::new());
        let no_skill = self.measure(None, &seen, 0).await?;
        for run in 0..self.state.brief.repeats {
            runs.push(self.measure(Some(&self.state.draft), &seen, run).await?);
        }
        let means: Vec<_> = runs
            .iter()
            .map(|scores| scores.over(&self.state.train))
            .collect();
        let noise = (means.iter().copied().fold(0.0, f64::max)
            - means.iter().copied().fold(1.0, f64::min))
        .max(LEAST_NOISE);
        let mut draft = runs[0].clone();
        draft.0.iter_mut().for_each(|(case, scored)| {
            scored.overall =
                runs.iter().map(|scores| scores.over(&[*case])).sum::<f64>() / runs.len() as f64
        });
        self.state.decide(format!(
            "Measured the baselines: no skill {:.2}, the draft {:.2}, noise {noise:.2}.",
            no_skill.mean(),
            draft.mean()
        ));
        (self.state.best_scores, self.state.baselines) = (
            draft.clone(),
            Some(Baselines {
                no_skill,
                draft,
                noise,
            }),
        );
        self.save()
    }

    async fn judge_edit(
        &self,
        after: &Files,
        scores: &Scores,
    ) -> Result<(ExperimentOutcome, String)> {
        let (state, (train, held)) = (&self.state, self.state.folds());
        let [gain, held_gain] =
            [&train, &held].map(|cases| scores.over(cases) - state.best_scores.over(cases));
        let noise = state
            .baselines
            .as_ref()
            .map_or(LEAST_NOISE, |baselines| baselines.noise);
        let measured = format!("training {gain:+.2}, validation {held_gain:+.2}, noise {noise:.2}");
        let outcome = match () {
            () if gain > EPSILON && -held_gain > OVERFIT_DROP + EPSILON => {
                ExperimentOutcome::Overfit
            }
            () if gain > noise + EPSILON => ExperimentOutcome::Kept,
            () if gain < -noise - EPSILON => ExperimentOutcome::Worse,
            () => ExperimentOutcome::Noise,
        };
        if outcome == ExperimentOutcome::Kept && state.brief.tunes_description() {
            let before = self.stolen(&state.best).await?;
            if let Some(request) = self
                .stolen(after)
                .await?
                .into_iter()
                .find(|request| !before.contains(request))
            {
                return Ok((
                    ExperimentOutcome::Invalid,
                    format!("{measured}, but it takes a sibling's request: {request}"),
                ));
            }
        }
        Ok((outcome, measured))
    }

    async fn experiment(&mut self) -> Result<()> {
        let (hypothesis, after, faults) = self.edit().await?;
        let mut experiment = Experiment {
            hypothesis: if hypothesis.trim().is_empty() {
                "No hypothesis was given.".into()
            } else {
                hypothesis
            },
            before: self.state.best.clone(),
            after,
            score: None,
            outcome: ExperimentOutcome::Invalid,
            finding: String::new(),
        };
        match (
            faults.first(),
            changed_lines(&experiment.before, &experiment.after),
        ) {
            (Some(fault), _) => experiment.finding = fault.clone(),
            (_, 0) => experiment.finding = "nothing was changed".into(),
            (_, lines) if lines > MOST_CHANGED_LINES => {
                experiment.finding =
                    format!("{lines} lines changed, and the bound is {MOST_CHANGED_LINES}")
            }
            _ => {
                let scores = self
                    .measure(Some(&experiment.after), &self.state.seen(), 0)
                    .await?;
                ((experiment.outcome, experiment.finding), experiment.score) = (
                    self.judge_edit(&experiment.after, &scores).await?,
                    Some(scores.mean()),
                );
                if experiment.outcome == ExperimentOutcome::Kept {
                    (self.state.best, self.state.best_scores) = (experiment.after.clone(), scores);
                }
            }
        }
        let decision = format!(
            "Tried: {} Measured: {}. {}.",
            experiment.hypothesis, experiment.finding, experiment.outcome
        );
        self.job.events.say(Speaker::Skill, &decision);
        self.state.decide(decision);
        self.state.experiments.push(experiment);
        self.save()
    }

    /// Returns false if only this run's budget stopped it.
    pub(super) async fn autoresearch(&mut self) -> Result<bool> {
        if self.state.baselines.is_none() {
            self.take_baselines().await?;
        }
        for made in 0.. {
            if let Some(reason) = self.state.reason_to_stop() {
                self.state.decide(format!(
                    "Stopped experimenting at {:.2}: {reason}.",
                    self.state.best_scores.mean()
                ));
                break;
            }
            if self.options.experiments == Some(made) {
                return Ok(false);
            }
            self.experiment().await?;
        }
        Ok(true)
    }

    /// The test split is scored here, once, and nowhere else.
    pub(super) async fn score_unseen(&mut self) -> Result<()> {
        let state = &self.state;
        let (none, draft) = (
            self.measure(None, &state.test, 0).await?,
            self.measure(Some(&state.draft), &state.test, 0).await?,
        );
        self.state.unseen = Some([
            none,
            draft,
            self.measure(Some(&state.best), &state.test, 0).await?,
        ]);
        self.state.decide(self.state.claim());
        Ok(())
    }
}
