//! What a build or an evaluation may cost, before it starts.

use super::brief::Brief;
use super::state::{BuildState, Phase};
use super::{builder, panel};
use crate::analysis::project::Snapshot;
use crate::base::event::Usage;
use crate::base::text::{grouped, tokens};
use crate::eval::estimate::{Estimate, LARGE};
use crate::eval::triggers;
use crate::runtime::Job;

/// The tokens of one conversation, over all its turns.
#[derive(Clone, Copy)]
struct Size {
    input: usize,
    output: usize,
}

/// A role that reads and writes files.
const AGENT: Size = Size {
    input: 25_000,
    output: 2_000,
};
/// A judge, or a member of the panel.
const OPINION: Size = Size {
    input: 2_000,
    output: 250,
};
/// The tokens of a skill that is not written yet.
const USUAL_SKILL: usize = 800;

/// The work that is ahead.
pub struct Forecast {
    estimate: Estimate,
    /// The tokens that the build's own budget still allows.
    tokens_left: Option<u64>,
}

impl Forecast {
    /// Of scoring the skill once.
    pub fn of_evaluation(job: &Job, snapshot: &Snapshot, state: &BuildState) -> Self {
        let mut forecast = Self::new(state);
        forecast.add_scoring(snapshot, state, state.seen().len());
        forecast.priced(job)
    }

    /// Of the rest of a build, if it makes every experiment that its budget and this run allow.
    pub fn of_build(
        job: &Job,
        snapshot: &Snapshot,
        state: &BuildState,
        most_experiments: Option<usize>,
    ) -> Self {
        let mut forecast = Self::new(state);
        let brief = &state.brief;
        if state.phase == Phase::Research {
            forecast.add(brief.materials.len().min(builder::RESEARCHERS), AGENT);
        }
        if state.phase <= Phase::Draft && state.original.is_empty() {
            forecast.add(1, AGENT);
        }
        if state.phase <= Phase::Autoresearch {
            let left = brief
                .budget
                .experiments
                .saturating_sub(state.experiments.len());
            let experiments = most_experiments.map_or(left, |most| most.min(left));
            // The draft is measured several times, and the cases once with no skill.
            let baselines = if state.baselines.is_none() {
                brief.repeats.saturating_add(1)
            } else {
                0
            };
            let measurements = baselines.saturating_add(experiments);
            forecast.add(
                experiments,
                if brief.tunes_description() {
                    OPINION
                } else {
                    AGENT
                },
            );
            forecast.add_scoring(
                snapshot,
                state,
                measurements.saturating_mul(state.seen().len()),
            );
        }
        if state.phase <= Phase::Verify && !brief.is_loop_only() {
            // A premortem, and each member on each dimension.
            forecast.add(1 + panel::MEMBERS.len() * brief.rubric.len(), OPINION);
        }
        if state.phase != Phase::Done {
            // No skill, the draft and the result.
            forecast.add_scoring(snapshot, state, 3 * state.test.len());
        }
        forecast.priced(job)
    }

    /// Whether the user should see it, and agree, first.
    pub fn is_large(&self) -> bool {
        self.estimate.conversations >= LARGE
    }

    fn new(state: &BuildState) -> Self {
        let tokens_left = state
            .brief
            .budget
            .max_tokens
            .map(|most| most.saturating_sub(state.spent.tokens()));
        Self {
            estimate: Estimate::default(),
            tokens_left,
        }
    }

    fn add(&mut self, conversations: usize, size: Size) {
        // A brief may ask for any number of experiments, and the sums must not overflow.
        let conversations = conversations.min(1_000_000_000);
        self.estimate.conversations += conversations;
        self.estimate.usage += Usage {
            input_tokens: conversations as u64 * size.input as u64,
            output_tokens: conversations as u64 * size.output as u64,
            ..Usage::default()
        };
    }

    fn add_scoring(&mut self, snapshot: &Snapshot, state: &BuildState, cases: usize) {
        let brief = &state.brief;
        if brief.tunes_description() {
            let catalogue = triggers::catalogue(snapshot);
            let listing: usize = catalogue
                .iter()
                .map(|(name, about)| tokens(name) + tokens(about))
                .sum();
            self.add(
                cases,
                Size {
                    input: 2 * (listing + 600),
                    output: 300,
                },
            );
        } else if brief.evaluate.is_none() {
            // A run is taken as three turns, as in the estimate of a test.
            let skill = state
                .best
                .get(&state.path)
                .map_or(USUAL_SKILL, |text| tokens(text));
            self.add(
                cases,
                Size {
                    input: 3 * (skill + mean_case_tokens(brief) + 900),
                    output: 900,
                },
            );
            self.add(cases.saturating_mul(brief.rubric.len()), OPINION);
        }
    }

    fn priced(mut self, job: &Job) -> Self {
        let price = job
            .model("")
            .ok()
            .and_then(|model| crate::model::catalog::price(model.name(), &job.config));
        self.estimate.usage.cost = price.map(|price| price.of(self.estimate.usage));
        self
    }
}

fn mean_case_tokens(brief: &Brief) -> usize {
    brief
        .cases
        .iter()
        .map(|case| tokens(&case.text()))
        .sum::<usize>()
        / brief.cases.len().max(1)
}

impl std::fmt::Display for Forecast {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "up to {}", self.estimate)?;
        match self.tokens_left {
            Some(left) => write!(
                f,
                "; its budget stops it after {} tokens",
                grouped(left as usize)
            ),
            None => Ok(()),
        }
    }
}
