//! What a run may cost, before it starts. Without a recording to go by, these are rough guesses.

use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::plain_agent::ListedSkill;
use super::recording;
use super::selection::SkillCases;
use super::trial::TestSubject;
use crate::analysis::cases::Case;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Skill};
use crate::base::event::Usage;
use crate::base::text::{count, estimate_tokens};
use crate::model::catalog;
use crate::model::harness::metered::OVERHEAD_TOKENS;
use crate::runtime::Job;

/// From this many conversations on, the user is asked first.
pub const LARGE_RUN_CONVERSATIONS: usize = 30;

/// How often a simulated user is taken to reply.
const USUAL_REPLIES: usize = 2;

/// The size of a typical conversation of some kind.
struct Guess {
    /// Each turn sends the whole prompt again.
    turns: u64,
    /// The input tokens of each turn, besides the prompt: tools, earlier turns and so on.
    overhead_tokens: u64,
    /// Of all turns together.
    output_tokens: u64,
}

const HARNESS_TASK: Guess = Guess {
    turns: 10,
    overhead_tokens: OVERHEAD_TOKENS,
    output_tokens: 3000,
};
const PLAN_STEP: Guess = Guess {
    turns: 5,
    overhead_tokens: 2000,
    output_tokens: 1500,
};
const CASE_RUN: Guess = Guess {
    turns: 3,
    overhead_tokens: 900,
    output_tokens: 900,
};
const TRIGGER_RUN: Guess = Guess {
    turns: 2,
    overhead_tokens: 600,
    output_tokens: 300,
};
const GRADING: Guess = Guess {
    turns: 1,
    overhead_tokens: 1400,
    output_tokens: 250,
};

#[derive(Clone, Copy, Default, Serialize)]
pub struct Estimate {
    pub conversations: usize,
    pub usage: Usage,
}

impl Estimate {
    /// One task in a harness.
    pub fn of_task(job: &Job, prompt_tokens: usize) -> Self {
        let mut estimate = Self::default();
        estimate.add_guess(job, 1, &HARNESS_TASK, prompt_tokens);
        estimate
    }

    /// One run of each skill, as in a plan. Code and compiled skills are taken to be free.
    pub fn of_runs<'a>(job: &Job, skills: impl IntoIterator<Item = &'a Arc<Skill>>) -> Self {
        let mut estimate = Self::default();
        for skill in skills {
            let is_compiled = skill.compiled.as_ref().is_some_and(|module| module.fresh);
            if skill.kind() == Kind::Markdown && !is_compiled {
                estimate.add_guess(job, 1, &PLAN_STEP, estimate_tokens(&skill.text));
            }
        }
        estimate
    }

    /// `runs` counts the runs of all queries together.
    pub fn of_trigger_runs(job: &Job, listed: &[ListedSkill], runs: usize) -> Self {
        let listing_tokens = listed
            .iter()
            .map(|skill| estimate_tokens(&skill.name) + estimate_tokens(&skill.description))
            .sum();
        let mut estimate = Self::default();
        estimate.add_guess(job, runs, &TRIGGER_RUN, listing_tokens);
        estimate
    }

    /// Running and grading each case this many times, going by its last recording if it has one.
    pub fn of_cases(job: &Job, snapshot: &Snapshot, selected: &[SkillCases], times: usize) -> Self {
        let mut estimate = Self::default();
        for SkillCases { skill, cases } in selected {
            let subject = TestSubject::new(snapshot, skill);
            for case in cases {
                estimate.add_case(job, &subject, case, times);
            }
        }
        estimate
    }

    pub fn add_case(&mut self, job: &Job, subject: &TestSubject, case: &Case, times: usize) {
        if case.unsupported.is_some() {
            return;
        }
        let file = subject
            .snapshot
            .root()
            .join(recording::path(&subject.skill, case));
        let conversations = recording::load(&file).unwrap_or_default();
        if conversations.is_empty() {
            self.add_unrecorded_case(job, times, subject, case);
        }
        for conversation in &conversations {
            let turns = &conversation.turns;
            let input_tokens = turns.iter().map(|turn| turn.usage.input_tokens).sum();
            let output_tokens = turns.iter().map(|turn| turn.usage.output_tokens).sum();
            self.add(job, times, input_tokens, output_tokens);
        }
    }

    /// The same tokens, at the price of another model or of a harness.
    pub fn priced_as(mut self, name: &str, job: &Job) -> Self {
        self.usage.cost = catalog::price(name, &job.config).map(|price| price.of(self.usage));
        self
    }

    /// Adds `times` conversations of this size each, at the price of the job's model.
    pub fn add(&mut self, job: &Job, times: usize, input_tokens: u64, output_tokens: u64) {
        let mut usage = Usage {
            input_tokens: input_tokens * times as u64,
            output_tokens: output_tokens * times as u64,
            ..Usage::default()
        };
        if let Ok(model) = job.model("") {
            usage.cost = catalog::price(model.name(), &job.config).map(|price| price.of(usage));
        }
        self.conversations += times;
        self.usage += usage;
    }

    /// Adds `times` runs of a markdown skill whose text and request have this many tokens.
    pub fn add_typical_runs(&mut self, job: &Job, times: usize, prompt_tokens: usize) {
        self.add_guess(job, times, &CASE_RUN, prompt_tokens);
    }

    fn add_unrecorded_case(&mut self, job: &Job, times: usize, subject: &TestSubject, case: &Case) {
        let skill = &subject.skill;
        // No runs are still added, so that a model with a price shows a cost of zero, not of null.
        let runs = if skill.kind() == Kind::Markdown {
            times
        } else {
            0
        };
        let request = case.prompt.as_deref().unwrap_or_default();
        let mut prompt_tokens = estimate_tokens(&skill.text) + estimate_tokens(request);
        if case.offers_catalogue {
            let offered = subject.offered_skills(case);
            prompt_tokens += offered
                .iter()
                .map(|it| estimate_tokens(&it.description))
                .sum::<usize>();
        }
        let simulated_replies = case
            .user
            .as_ref()
            .map_or(0, |it| it.max_replies.min(USUAL_REPLIES));
        let messages = 1 + case.replies.len() + simulated_replies;
        self.add_typical_runs(job, runs * messages, prompt_tokens);
        if case.user.is_some() {
            self.add_guess(job, times * (simulated_replies + 1), &GRADING, 0);
        }

        let tiers = [&case.assertions, &case.rubric];
        let graded_tiers = tiers.iter().filter(|texts| !texts.is_empty()).count();
        self.add_guess(job, times * graded_tiers, &GRADING, 0);
    }

    fn add_guess(&mut self, job: &Job, times: usize, guess: &Guess, prompt_tokens: usize) {
        let input_tokens = guess.turns * (guess.overhead_tokens + prompt_tokens as u64);
        self.add(job, times, input_tokens, guess.output_tokens);
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let conversations = count(self.conversations, "conversation");
        write!(f, "{conversations} with the model, roughly {}", self.usage)
    }
}
