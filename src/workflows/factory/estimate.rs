//! What a build or an evaluation may cost, before it starts.
//!
//! This counts the conversations that are ahead. `eval::estimate::Estimate` prices them.

use std::fmt;

use super::brief::Brief;
use super::state::{BuildState, Phase};
use super::{drafting, panel};
use crate::analysis::project::Snapshot;
use crate::base::text::{estimate_tokens, with_commas};
use crate::eval::estimate::{Estimate, LARGE_RUN_CONVERSATIONS};
use crate::eval::triggers;
use crate::runtime::Job;

/// The tokens of one conversation, over all its turns.
#[derive(Clone, Copy)]
struct Size {
    input: u64,
    output: u64,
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
const CASES_SCREENED: usize = 2;
/// The tokens of a skill that is not written yet.
const USUAL_SKILL: usize = 800;
/// A brief may ask for any number of experiments, and the sums must not overflow.
const MOST_CONVERSATIONS: usize = 1_000_000_000;

/// The work that is ahead.
pub struct Forecast {
    estimate: Estimate,
    /// It is for a build, in which what is measured depends on how the edits do.
    is_rough: bool,
    /// The tokens that the build's own budget still allows.
    tokens_left: Option<u64>,
}

impl Forecast {
    /// Of scoring the skill once.
    pub fn of_evaluation(job: &Job, judge: &Job, snapshot: &Snapshot, state: &BuildState) -> Self {
        let mut tally = Tally::new(job, judge, snapshot, state);
        tally.add_scoring(state.seen().len());
        tally.into_forecast()
    }

    /// Of the rest of a build, if it makes every experiment that its budget and this run allow.
    pub fn of_build(
        job: &Job,
        judge: &Job,
        snapshot: &Snapshot,
        state: &BuildState,
        most_experiments: Option<usize>,
    ) -> Self {
        let brief = &state.brief;
        let mut tally = Tally::new(job, judge, snapshot, state);
        if state.phase == Phase::Research {
            tally.add(brief.materials.len().min(drafting::RESEARCHERS), AGENT);
        }
        if state.phase <= Phase::Draft && state.original.is_empty() {
            tally.add(1, AGENT);
        }
        if state.phase <= Phase::Autoresearch {
            let made = state.experiments.len();
            let left = brief.budget.experiments.saturating_sub(made);
            tally.add_experiments(most_experiments.unwrap_or(left).min(left));
        }
        if state.phase <= Phase::Verify && !brief.is_loop_only() {
            // A premortem, and each member on each dimension.
            tally.add(1 + panel::MEMBERS.len() * brief.rubric.len(), OPINION);
        }
        if state.phase != Phase::Done {
            // No skill, the draft and the result.
            tally.add_scoring(3 * state.test.len());
        }
        Self {
            is_rough: true,
            ..tally.into_forecast()
        }
    }

    pub fn is_empty(&self) -> bool {
        self.estimate.conversations == 0
    }

    /// Whether the user should see it, and agree, first.
    pub fn is_large(&self) -> bool {
        self.estimate.conversations >= LARGE_RUN_CONVERSATIONS
    }
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = if self.is_rough { "about" } else { "up to" };
        write!(f, "{bound} {}", self.estimate)?;
        if let Some(left) = self.tokens_left {
            let left = with_commas(left as usize);
            write!(f, "; its budget stops it after {left} tokens")?;
        }
        Ok(())
    }
}

/// A forecast while it is being added up.
struct Tally<'a> {
    job: &'a Job,
    /// The same job, with the judge's model.
    judge: &'a Job,
    snapshot: &'a Snapshot,
    state: &'a BuildState,
    estimate: Estimate,
}

impl<'a> Tally<'a> {
    fn new(job: &'a Job, judge: &'a Job, snapshot: &'a Snapshot, state: &'a BuildState) -> Self {
        Self {
            job,
            judge,
            snapshot,
            state,
            estimate: Estimate::default(),
        }
    }

    fn add(&mut self, conversations: usize, size: Size) {
        let times = conversations.min(MOST_CONVERSATIONS);
        self.estimate.add(self.job, times, size.input, size.output);
    }

    fn add_experiments(&mut self, experiments: usize) {
        let state = self.state;
        let edit = if state.brief.tunes_description() {
            OPINION
        } else {
            AGENT
        };
        self.add(experiments, edit);

        // Most edits are dropped after a few cases, and about one in three runs on all.
        let cases = state.seen().len();
        let mut runs = experiments.saturating_mul(CASES_SCREENED + cases / 3);
        if state.baselines.is_none() {
            // The draft, and at most as many runs with no skill.
            runs = runs.saturating_add(2 * cases);
        }
        self.add_scoring(runs);
    }

    /// The user's own script costs nothing.
    fn add_scoring(&mut self, cases: usize) {
        let state = self.state;
        let brief = &state.brief;
        let runs = cases.min(MOST_CONVERSATIONS);
        if brief.tunes_description() {
            let listed = triggers::listed_with_name(self.snapshot, &brief.name);
            let queries = Estimate::of_trigger_runs(self.job, &listed, runs);
            self.estimate.conversations += queries.conversations;
            self.estimate.usage += queries.usage;
        } else if brief.evaluate.is_none() {
            let skill = state.best.get(&state.path);
            let skill_tokens = skill.map_or(USUAL_SKILL, |text| estimate_tokens(text));
            let prompt_tokens = skill_tokens + mean_case_tokens(brief);
            self.estimate
                .add_typical_runs(self.job, runs, prompt_tokens);
            let judgements = cases
                .saturating_mul(brief.rubric.len())
                .min(MOST_CONVERSATIONS);
            self.estimate
                .add(self.judge, judgements, OPINION.input, OPINION.output);
        }
    }

    fn into_forecast(self) -> Forecast {
        let spent = self.state.spent.tokens();
        let limit = self.state.brief.budget.max_tokens;
        Forecast {
            estimate: self.estimate,
            is_rough: false,
            tokens_left: limit.map(|most| most.saturating_sub(spent)),
        }
    }
}

fn mean_case_tokens(brief: &Brief) -> usize {
    let texts = brief.cases.iter().map(|case| case.text());
    let total: usize = texts.map(|text| estimate_tokens(&text)).sum();
    total / brief.cases.len().max(1)
}
