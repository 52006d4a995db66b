//! Measures one version of the skill on gold cases.
//!
//! The brief decides who scores: a `judge`, the user's `script`, or trigger queries (`triggering`).
//! The version runs in a copy of the project that holds none of the references.

mod judge;
mod script;
mod triggering;

use indexmap::IndexSet;
use serde_json::json;

pub use self::judge::Rating;
use super::Factory;
use super::brief::{Brief, GoldCase};
use super::roles::EDITOR;
use super::state::{CaseScore, Files, Scores};
use super::status::{Evaluation, Metric};
use crate::base::failure::Result;
use crate::base::text::short_hash;
use crate::eval::journal::Journal;
use crate::eval::trial::TestSubject;
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

/// The metric that stands for all dimensions together.
const OVERALL: &str = "overall_score";

/// The standard deviations that are assumed for one score until runs show better. A judge is taken
/// to be a point off, up or down, two times in three.
pub(super) const JUDGE_NOISE: f64 = 0.082;
const TRIGGER_NOISE: f64 = 0.12;
const SCRIPT_NOISE: f64 = 0.01;

struct RunName {
    journal: String,
    /// How many runs of the case this version has had before.
    repeat: usize,
}

impl Brief {
    pub(super) fn is_judged(&self) -> bool {
        !self.tunes_description() && self.evaluate.is_none()
    }

    /// Of one run's overall score. The errors of several dimensions partly cancel.
    pub(super) fn assumed_noise(&self) -> f64 {
        if self.tunes_description() {
            return TRIGGER_NOISE;
        }
        if self.evaluate.is_some() {
            return SCRIPT_NOISE;
        }
        let weights = self.rubric.values().map(|dimension| dimension.weight());
        let squares: f64 = weights.clone().map(|weight| weight * weight).sum();
        JUDGE_NOISE * squares.sqrt() / weights.sum::<f64>()
    }
}

impl Factory {
    /// One run of each case. With no `version`, they are done with no skill.
    pub(super) async fn measure(&self, version: Option<&Files>, cases: &[usize]) -> Result<Scores> {
        let mut scores = Scores::default();
        self.measure_more(version, &mut scores, cases).await?;
        Ok(scores)
    }

    /// Runs each case once more, and adds that to the version's `scores`. The journal knows a run by
    /// its version, its case and its number.
    pub(super) async fn measure_more(
        &self,
        version: Option<&Files>,
        scores: &mut Scores,
        cases: &[usize],
    ) -> Result<()> {
        if cases.is_empty() {
            return Ok(());
        }
        let state = &self.state;
        let all_cases: Vec<_> = (0..state.brief.cases.len()).collect();
        let files = version.unwrap_or(&state.draft);
        let session = self.open_copy(&self.job, EDITOR, files, &all_cases).await?;
        let copy = session.snapshot();
        let subject = &TestSubject {
            is_present: version.is_some(),
            ..TestSubject::new(&copy, copy.find(&state.path)?)
        };

        let version_hash = short_hash(json!(version).to_string().as_bytes());
        let mut tasks = Vec::new();
        for &case in cases {
            let gold = &state.brief.cases[case];
            let repeat = scores.run_count(case);
            let run = RunName {
                journal: format!("{version_hash} {case} {repeat}"),
                repeat,
            };
            tasks.push(Task::new(format!("case {}", case + 1), move |job| {
                self.score_case(job, subject, gold, run)
            }));
        }
        let new = pool::all(&self.job, self.job.parallelism, tasks).await?;
        scores.add(Scores::new(cases, new));
        Ok(())
    }

    async fn score_case(
        &self,
        job: Job,
        subject: &TestSubject,
        gold: &GoldCase,
        run: RunName,
    ) -> Result<CaseScore> {
        let brief = &self.state.brief;
        if brief.tunes_description() {
            return self.score_triggering(&job, subject, gold, &run).await;
        }
        match &brief.evaluate {
            Some(script) => script::score(&job, &self.snapshot, script, subject, gold).await,
            None => self.score_by_judge(&job, subject, gold, &run.journal).await,
        }
    }

    /// Scores the skill as it is, on every case but the test cases. It leaves the skill's build
    /// alone.
    pub async fn evaluate(mut self) -> Result<Evaluation> {
        // Each evaluation has a new state, so an interrupted one is found again by its model.
        let model_name = match self.job.model("") {
            Ok(model) => model.name().to_owned(),
            Err(_) => String::new(),
        };
        let judge_name = self.options.judge.as_ref().map_or("", |judge| judge.name());
        let name = format!(
            "evaluation-{}",
            short_hash((model_name + judge_name).as_bytes())
        );
        self.journal = Journal::at(self.folder.join("journal").join(name));
        let cases = self.state.seen();
        let scores = self.measure(Some(&self.state.best), &cases).await?;
        self.journal.discard();

        let mut metrics = dimension_means(&scores);
        metrics.push(Metric {
            name: OVERALL.to_owned(),
            score: scores.mean(),
        });
        Ok(Evaluation { metrics })
    }
}

/// A case that lacks a dimension, as one whose run failed does, counts as 0 on it.
fn dimension_means(scores: &Scores) -> Vec<Metric> {
    let names = scores.iter().flat_map(|score| score.dimensions.keys());
    let mut means = Vec::new();
    for name in names.collect::<IndexSet<_>>() {
        let values = scores.iter().filter_map(|score| score.dimensions.get(name));
        means.push(Metric {
            name: name.clone(),
            score: values.sum::<f64>() / scores.iter().len() as f64,
        });
    }
    means
}
