//! What a run may cost, before it starts.

use std::sync::Arc;

use serde::Serialize;

pub use super::shims::estimate::*; // shim
use super::suite::SkillCases;
use super::triggers::ListedSkill;
use super::{recording, suite};
use crate::analysis::cases::Case;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Skill};
use crate::base::event::Usage;
use crate::base::failure::Result;
use crate::base::text::tokens;
use crate::model::catalog;
use crate::model::harness::metered::OVERHEAD_TOKENS;
use crate::runtime::Job;

/// From this many conversations on, the user is asked first.
pub const LARGE_RUN_CONVERSATIONS: usize = 30;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Estimate {
    pub conversations: usize,
    pub usage: Usage,
}

impl Estimate {
    fn add(&mut self, job: &Job, times: usize, input_tokens: u64, output_tokens: u64) {
        let mut usage = Usage {
            input_tokens: input_tokens * times as u64,
            output_tokens: output_tokens * times as u64,
            ..Usage::default()
        };
        usage.cost = job
            .model("")
            .ok()
            .and_then(|model| catalog::price(model.name(), &job.config))
            .map(|price| price.of(usage));
        self.conversations += times;
        self.usage += usage;
    }

    /// The same tokens, at the price of another model or of a harness.
    pub fn priced_as(mut self, name: &str, job: &Job) -> Self {
        self.usage.cost = catalog::price(name, &job.config).map(|price| price.of(self.usage));
        self
    }

    /// A task in a harness is taken as ten turns.
    pub fn of_task(job: &Job, prompt_tokens: usize) -> Self {
        let mut estimate = Self::default();
        estimate.add(job, 1, 10 * (OVERHEAD_TOKENS + prompt_tokens as u64), 3000);
        estimate
    }

    /// One run of each skill, as in a plan. A markdown skill is taken as five turns.
    pub fn of_runs<'a>(job: &Job, skills: impl IntoIterator<Item = &'a Arc<Skill>>) -> Self {
        let mut estimate = Self::default();
        for skill in skills {
            let is_compiled = skill.compiled.as_ref().is_some_and(|module| module.fresh);
            if skill.kind() == Kind::Markdown && !is_compiled {
                estimate.add(job, 1, 5 * (tokens(&skill.text) as u64 + 2000), 1500);
            }
        }
        estimate
    }

    /// Only the cases that have no current recording. To find them it replays the others, with no model.
    pub async fn of_stale(
        job: &Job,
        snapshot: &Snapshot,
        chosen: &[SkillCases],
        options: &suite::Options,
    ) -> Result<Self> {
        let mut recorded = Vec::new();
        let mut stale = Vec::new();
        for SkillCases { skill, cases } in chosen {
            let has_recording =
                |case: &Case| snapshot.root().join(recording::path(skill, case)).is_file();
            let (with, without) = cases.iter().cloned().partition(has_recording);
            recorded.push(SkillCases {
                skill: skill.clone(),
                cases: with,
            });
            stale.push(SkillCases {
                skill: skill.clone(),
                cases: without,
            });
        }
        let replay = suite::Options {
            project: options.project.clone(),
            ..suite::Options::default()
        };
        for tested in suite::run_cases(&job.offstage(), snapshot, recorded, &replay).await? {
            let cases = tested
                .cases
                .into_iter()
                .filter(|(_, trial)| trial.is_stale)
                .map(|(case, _)| case);
            stale.push(SkillCases {
                skill: tested.skill,
                cases: cases.collect(),
            });
        }
        Ok(Self::of_cases__new(job, snapshot, &stale, 1))
    }

    /// Two turns for each run, with the catalogue in both.
    pub fn of_trigger_runs(job: &Job, catalogue: &[ListedSkill], runs: usize) -> Self {
        let (mut estimate, listing) = (
            Self::default(),
            catalogue
                .iter()
                .map(|one| tokens(&one.name) + tokens(&one.description))
                .sum::<usize>(),
        );
        estimate.add(job, runs, 2 * (listing as u64 + 600), 300);
        estimate
    }

    /// From each case's last recording. With none, a run is taken as three turns, and a grading as one.
    pub fn of_cases__new(
        job: &Job,
        snapshot: &Snapshot,
        chosen: &[SkillCases],
        times: usize,
    ) -> Self {
        let mut estimate = Self::default();
        for (skill, case) in chosen
            .iter()
            .flat_map(|SkillCases { skill, cases }| cases.iter().map(move |case| (skill, case)))
        {
            let takes = recording::load(&snapshot.root().join(recording::path(skill, case)))
                .unwrap_or_default();
            for take in &takes {
                let sum =
                    |of: fn(&Usage) -> u64| take.turns.iter().map(|turn| of(&turn.usage)).sum();
                estimate.add(
                    job,
                    times,
                    sum(|usage| usage.input_tokens),
                    sum(|usage| usage.output_tokens),
                );
            }
            if takes.is_empty() {
                let asked =
                    tokens(&skill.text) + tokens(case.prompt.as_deref().unwrap_or_default()) + 900;
                estimate.add(
                    job,
                    times * usize::from(skill.kind() == Kind::Markdown),
                    3 * asked as u64,
                    900,
                );
                estimate.add(
                    job,
                    times
                        * [&case.assertions, &case.rubric]
                            .iter()
                            .filter(|texts| !texts.is_empty())
                            .count(),
                    1400,
                    250,
                );
            }
        }
        estimate
    }
}

impl std::fmt::Display for Estimate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(
            f,
            "{} with the model, roughly {}",
            crate::base::text::count(self.conversations, "conversation"),
            self.usage
        )
    }
}
