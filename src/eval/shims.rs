//! Old names, kept until their callers have moved. To remove them, delete this file, the lines
//! that name `shims`, and the two deprecated fields of `TestedSkill`.
#![allow(deprecated)]

use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::estimate::Estimate;
use super::journal::Journal;
use super::spending::Approval;
use super::suite::{SkillCases, TestedSkill};
use super::trial::Trial;
use super::triggers::ListedSkill;
use super::{Status, TestResult};
use crate::analysis::cases::Case;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Diagnostic;
use crate::base::doc::{Doc, Tone};
use crate::base::failure::Result;
use crate::eval as new;
use crate::model::harness::Harness;
use crate::runtime::Job;

type Chosen = (Arc<Skill>, Vec<Case>);

fn typed(chosen: &[Chosen]) -> Vec<SkillCases> {
    chosen
        .iter()
        .cloned()
        .map(|(skill, cases)| SkillCases { skill, cases })
        .collect()
}

fn listed(catalogue: &[(String, String)]) -> Vec<ListedSkill> {
    catalogue
        .iter()
        .cloned()
        .map(|(name, description)| ListedSkill { name, description })
        .collect()
}

#[deprecated(note = "use static_tiers")]
pub fn own_tiers(skill: &Skill, unresolved: Option<&Diagnostic>) -> Vec<TestResult> {
    new::static_tiers(skill, unresolved)
}

impl Status {
    #[deprecated(note = "use symbol and tone")]
    pub fn mark(self) -> (&'static str, Tone) {
        (self.symbol(), self.tone())
    }
}

impl PartialEq<&str> for new::stats::Verdict {
    fn eq(&self, other: &&str) -> bool {
        self.to_string().as_str() == *other
    }
}

impl TestedSkill {
    /// Without the shims, this is `case_trials`.
    fn pairs(&self) -> Vec<(&Case, &Trial)> {
        if self.case_trials.is_empty() {
            return self
                .cases
                .iter()
                .map(|(case, trial)| (case, trial))
                .collect();
        }
        self.case_trials
            .iter()
            .map(|one| (&one.case, &one.trial))
            .collect()
    }

    pub fn results(&self) -> Vec<TestResult> {
        let mut results = self.static_results.clone();
        for (case, trial) in self.pairs() {
            results.extend(trial.results(case));
        }
        results
    }

    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.pairs().into_iter().map(|(_, trial)| trial)
    }
}

impl Journal {
    #[deprecated(note = "use discard_if_all_finished")]
    pub fn close_all<'a>(finished: impl IntoIterator<Item = &'a Option<Self>>) {
        Self::discard_if_all_finished(finished)
    }
}

impl Approval {
    #[deprecated(note = "use confirming_configured_model")]
    pub fn wary_of(self, choice: Option<crate::model::choice::ModelChoice>) -> Self {
        self.confirming_configured_model(choice)
    }
    #[deprecated(note = "use confirm")]
    pub async fn before(&self, job: &Job, estimate: Estimate) -> Result<()> {
        self.confirm(job, estimate).await
    }
    #[deprecated(note = "use confirm_harness")]
    pub async fn before_harness(&self, job: &Job, name: &str, estimate: Estimate) -> Result<()> {
        self.confirm_harness(job, name, estimate).await
    }
}

impl Estimate {
    #[deprecated(note = "use of_cases__new, with SkillCases")]
    pub fn of_cases(job: &Job, snapshot: &Snapshot, chosen: &[Chosen], times: usize) -> Self {
        Self::of_cases__new(job, snapshot, &typed(chosen), times)
    }
    #[deprecated(note = "use of_trigger_runs, with triggers::listed_skills")]
    pub fn of_queries(job: &Job, catalogue: &[(String, String)], runs: usize) -> Self {
        Self::of_trigger_runs(job, &listed(catalogue), runs)
    }
}

#[deprecated(
    note = "use eval::recording (path, load, file_stem, identity -> fingerprint) and eval::journal (Journal, recall -> load_outcome, keep -> save_outcome)"
)]
pub mod record {
    pub use crate::eval::journal::{Journal, load_outcome as recall, save_outcome as keep};
    pub use crate::eval::recording::{file_stem, fingerprint as identity, load, path};
}

pub mod estimate {
    #[deprecated(note = "use LARGE_RUN_CONVERSATIONS")]
    pub const LARGE: usize = crate::eval::estimate::LARGE_RUN_CONVERSATIONS;
}

pub mod trial {
    #[deprecated(note = "use TrialOptions")]
    pub type Plan = crate::eval::trial::TrialOptions;
    #[deprecated(note = "use TestSubject")]
    pub type Subject = crate::eval::trial::TestSubject;
}

pub mod grade {
    use super::*;
    #[deprecated(note = "use describe_work")]
    pub fn work(
        result: &Value,
        calls: &[new::trial::ToolUse],
        files: &[new::trial::OutputFile],
    ) -> String {
        new::grade::describe_work(result, calls, files)
    }
}

pub mod suite {
    use super::*;
    use new::report::Verbosity;
    use new::suite::Options;
    #[deprecated(note = "use TestedSkill")]
    pub type Tested = TestedSkill;
    #[deprecated(note = "use select_cases")]
    pub fn chosen_cases(
        snapshot: &Snapshot,
        skills: &[Arc<Skill>],
        only: Option<&str>,
    ) -> Result<Vec<Chosen>> {
        Ok(new::suite::select_cases(snapshot, skills, only)?
            .into_iter()
            .map(|one| (one.skill, one.cases))
            .collect())
    }
    #[deprecated(note = "use approve__new")]
    pub async fn approve(
        job: &Job,
        approval: &Approval,
        snapshot: &Snapshot,
        chosen: &[Chosen],
        options: &Options,
    ) -> Result<Estimate> {
        new::suite::approve__new(job, approval, snapshot, &typed(chosen), options).await
    }
    #[deprecated(note = "use run_cases")]
    pub async fn test_cases(
        job: &Job,
        snapshot: &Snapshot,
        chosen: Vec<Chosen>,
        options: &Options,
    ) -> Result<Vec<TestedSkill>> {
        new::suite::run_cases(job, snapshot, typed(&chosen), options).await
    }
    #[deprecated(note = "use report::summary")]
    pub fn summary(results: &[TestResult], in_full: bool) -> Doc {
        new::report::summary(
            results,
            if in_full {
                Verbosity::Full
            } else {
                Verbosity::Brief
            },
        )
    }
}

pub mod triggers {
    use super::*;
    use new::triggers::{Query, Report, TriggerOptions};
    #[deprecated(note = "use listed_skills")]
    pub fn catalogue(snapshot: &Snapshot) -> Vec<(String, String)> {
        new::triggers::listed_skills(snapshot)
            .into_iter()
            .map(|one| (one.name, one.description))
            .collect()
    }
    #[deprecated(note = "use measure_among")]
    pub async fn run(
        job: &Job,
        catalogue: &[(String, String)],
        skill: &str,
        queries: &[Query],
        runs: usize,
        journal: Option<&Journal>,
    ) -> Result<Report> {
        new::triggers::measure_among(job, &listed(catalogue), skill, queries, runs, journal).await
    }
    #[deprecated(note = "use measure__new")]
    pub async fn measure(
        job: &Job,
        harness: Option<&Harness>,
        snapshot: &Snapshot,
        skill: &Skill,
        queries: &[Query],
        runs: usize,
        fresh: bool,
    ) -> Result<Report> {
        new::triggers::measure__new(
            job,
            snapshot,
            skill,
            queries,
            &TriggerOptions {
                harness,
                runs,
                fresh,
            },
        )
        .await
    }
}

pub mod compare {
    use super::*;
    use new::compare::{Against, CompareOptions, Comparison};
    #[deprecated(note = "use CompareOptions")]
    pub struct Options<'a> {
        pub against: &'a str,
        pub runs: usize,
        pub harness: Option<&'a Harness>,
        pub fresh: bool,
    }
    #[deprecated(note = "use compare::run")]
    pub async fn compare(
        job: &Job,
        snapshot: &Snapshot,
        skill: &Arc<Skill>,
        cases: Vec<Case>,
        old: &Options<'_>,
    ) -> Result<Comparison> {
        let options = CompareOptions {
            against: Against::parse(old.against),
            runs: old.runs,
            harness: old.harness,
            fresh: old.fresh,
        };
        new::compare::run(job, snapshot, skill, cases, &options).await
    }
}

pub mod store {
    use super::*;
    #[deprecated(note = "use last_trial")]
    pub fn last(root: &Path, skill: &Skill, case: &str) -> Option<Trial> {
        new::store::last_trial(root, skill, case)
    }
    #[deprecated(note = "use pass_rates")]
    pub fn history(root: &Path, skill: &Skill) -> Vec<f64> {
        new::store::pass_rates(root, skill)
    }
    #[deprecated(note = "use save")]
    pub fn keep(root: &Path, tested: &TestedSkill) -> Result<()> {
        new::store::save(root, tested)
    }
    #[deprecated(note = "use eval::new_case::from_run")]
    pub fn as_case(
        snapshot: &Snapshot,
        skill: &Skill,
        input: &crate::runtime::Input,
        answers: &[String],
        result: &Value,
    ) -> Result<(String, crate::base::stage::Change)> {
        new::new_case::from_run(snapshot, skill, input, answers, result)
            .map(|case| (case.id, case.change))
    }
}

pub mod report {
    use super::*;
    use new::report::LabelledTrial;
    #[deprecated(note = "use html_page")]
    pub fn page(summary: &Doc, trials: &[(String, &Trial)]) -> String {
        let trials: Vec<_> = trials
            .iter()
            .map(|(label, trial)| LabelledTrial {
                label: label.clone(),
                trial: (*trial).clone(),
            })
            .collect();
        new::report::html_page(summary, &trials)
    }
}
