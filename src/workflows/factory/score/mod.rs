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
use super::brief::GoldCase;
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

impl Factory {
    /// With no `version`, the cases are done with no skill. Measurements with the same `repeat`
    /// share their calls in the journal.
    pub(super) async fn measure(
        &self,
        version: Option<&Files>,
        cases: &[usize],
        repeat: usize,
    ) -> Result<Scores> {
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
            let journal_name = format!("{version_hash} {case} {repeat}");
            tasks.push(Task::new(format!("case {}", case + 1), move |job| {
                self.score_case(job, subject, gold, journal_name)
            }));
        }
        let scores = pool::all(&self.job, self.job.parallelism, tasks).await?;
        Ok(Scores::new(cases, scores))
    }

    async fn score_case(
        &self,
        job: Job,
        subject: &TestSubject,
        gold: &GoldCase,
        name: String,
    ) -> Result<CaseScore> {
        let brief = &self.state.brief;
        if brief.tunes_description() {
            return self.score_triggering(&job, subject, gold, &name).await;
        }
        match &brief.evaluate {
            Some(script) => script::score(&job, &self.snapshot, script, subject, gold).await,
            None => self.score_by_judge(&job, subject, gold, &name).await,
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
        let name = format!("evaluation-{}", short_hash(model_name.as_bytes()));
        self.journal = Journal::at(self.folder.join("journal").join(name));
        let cases = self.state.seen();
        let scores = self.measure(Some(&self.state.best), &cases, 0).await?;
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
