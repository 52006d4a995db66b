//! Measure whether skills are chosen for the right requests, and draft the queries for that.

use std::path::PathBuf;
use std::sync::Arc;

use super::test::{confirm, priced_for};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::doc::Doc;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::eval::estimate::Estimate;
use crate::eval::journal::Journal;
use crate::eval::spending::Approval;
use crate::eval::triggers::{self, Query, Report, TriggerOptions};
use crate::model::harness::Harness;
use crate::runtime::Job;

#[derive(Clone)]
pub struct Request {
    pub skills: Vec<Arc<Skill>>,
    /// In place of each skill's own `triggers.json`.
    pub queries_file: Option<PathBuf>,
    /// Of each query.
    pub runs: usize,
    /// Run in this real agent, and not with the job's model.
    pub harness: Option<Harness>,
    /// Forget an interrupted run instead of resuming it.
    pub fresh: bool,
}

struct SkillQueries<'a> {
    skill: &'a Skill,
    queries: Vec<Query>,
}

impl Request {
    /// The skills' own queries, the usual number of times, with the job's model.
    pub fn new(skills: Vec<Arc<Skill>>) -> Self {
        Self {
            skills,
            queries_file: None,
            runs: super::DEFAULT_RUNS,
            harness: None,
            fresh: false,
        }
    }

    /// Among several skills, one with no queries is passed over. Alone, it is an error.
    fn queries(&self, snapshot: &Snapshot) -> Result<Vec<SkillQueries<'_>>> {
        let mut selected = Vec::new();
        for skill in &self.skills {
            if self.skills.len() == 1 || has_queries(snapshot, skill) {
                let queries = triggers::read(snapshot, skill, self.queries_file.as_deref())?;
                selected.push(SkillQueries { skill, queries });
            }
        }
        if selected.is_empty() {
            return Err(Kind::NotFound.because(
                "no skill here has trigger queries; `test REF --triggers --draft` drafts some",
            ));
        }
        Ok(selected)
    }
}

pub struct Outcome {
    pub reports: Vec<Report>,
}

impl Outcome {
    /// Whether a skill was chosen where it should not be, or missed where it should.
    pub fn has_wrong_choice(&self) -> bool {
        let mut queries = self.reports.iter().flat_map(|report| &report.queries);
        queries.any(|query| query.is_right() == Some(false))
    }

    /// Whether the model or the harness failed in any run.
    pub fn has_errors(&self) -> bool {
        let mut errors = self.reports.iter().flat_map(Report::errors);
        errors.next().is_some()
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        for report in &self.reports {
            doc.append(report.doc());
        }
        doc
    }
}

pub fn has_queries(snapshot: &Snapshot, skill: &Skill) -> bool {
    triggers::file(snapshot, skill).is_some()
}

pub fn estimate(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<Estimate> {
    let selected = request.queries(snapshot)?;
    let mut estimate = Estimate::default();
    for one in &selected {
        let listed = triggers::listed_skills(snapshot, one.skill);
        let own = Estimate::of_trigger_runs(job, &listed, one.queries.len() * request.runs);
        estimate.conversations += own.conversations;
        estimate.usage += own.usage;
    }
    Ok(priced_for(request.harness.as_ref(), job, estimate))
}

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request,
    approval: &Approval,
) -> Result<Outcome> {
    let harness = request.harness.as_ref();
    confirm(approval, harness, job, estimate(job, snapshot, request)?).await?;
    let options = TriggerOptions {
        harness,
        runs: request.runs,
        fresh: request.fresh,
    };
    let mut reports = Vec::new();
    for SkillQueries { skill, queries } in request.queries(snapshot)? {
        reports.push(triggers::measure(job, snapshot, skill, &queries, &options).await?);
    }
    Journal::discard_if_all_finished(reports.iter().map(|report| &report.finished));
    Ok(Outcome { reports })
}

/// Has the model write queries for the skill.
pub async fn draft(job: &Job, snapshot: &Snapshot, skill: &Skill) -> Result<Proposal> {
    Ok(Proposal {
        title: format!("queries for {}", skill.name),
        notes: Vec::new(),
        changes: vec![triggers::draft(job, snapshot, skill).await?],
    })
}
