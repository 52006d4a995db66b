//! Measure skills against no skill, or against their older selves.

use std::sync::Arc;

use super::reports::ReportFiles;
use super::test::{confirm, priced_for};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::doc::Doc;
use crate::base::failure::{Failure, Kind, Result};
use crate::eval::compare::{self, Against, CompareOptions, Comparison, Verdict};
use crate::eval::estimate::Estimate;
use crate::eval::journal::Journal;
use crate::eval::spending::Approval;
use crate::eval::suite::{self, SkillCases};
use crate::model::harness::Harness;
use crate::runtime::Job;

#[derive(Clone)]
pub struct Request {
    pub skills: Vec<Arc<Skill>>,
    /// Only the case with this id.
    pub case: Option<String>,
    pub against: Against,
    /// Of each case, with the skill and again without it.
    pub runs: usize,
    /// Run in this real agent, and not with the job's model.
    pub harness: Option<Harness>,
    /// Forget an interrupted run instead of resuming it.
    pub fresh: bool,
    pub reports: ReportFiles,
}

impl Request {
    /// Every case, the usual number of times, with the job's model.
    pub fn new(skills: Vec<Arc<Skill>>, against: Against) -> Self {
        Self {
            skills,
            case: None,
            against,
            runs: super::DEFAULT_RUNS,
            harness: None,
            fresh: false,
            reports: ReportFiles::default(),
        }
    }

    fn cases(&self, snapshot: &Snapshot) -> Result<Vec<SkillCases>> {
        let mut selected = suite::select_cases(snapshot, &self.skills, self.case.as_deref())?;
        selected.retain(|skill| !skill.cases.is_empty());
        if selected.is_empty() {
            return Err(Kind::NotFound.because(
                "there are no cases to compare on; write evals/evals.json, or run \
                 `skilldeck baseline REF`",
            ));
        }
        Ok(selected)
    }
}

pub struct Outcome {
    pub comparisons: Vec<Comparison>,
    /// Why each of the other skills has none: it did not exist at that revision.
    pub skipped: Vec<Failure>,
}

impl Outcome {
    pub fn any_is_worse(&self) -> bool {
        let mut comparisons = self.comparisons.iter();
        comparisons.any(|comparison| comparison.verdict == Verdict::Worse)
    }

    /// Whether the model or the harness failed in any run.
    pub fn has_errors(&self) -> bool {
        let mut comparisons = self.comparisons.iter();
        comparisons.any(|comparison| comparison.errors > 0)
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        for comparison in &self.comparisons {
            doc.append(comparison.doc());
        }
        doc
    }
}

pub fn estimate(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<Estimate> {
    let cases = request.cases(snapshot)?;
    let estimate = Estimate::of_cases(job, snapshot, &cases, 2 * request.runs);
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
    let options = CompareOptions {
        against: request.against.clone(),
        runs: request.runs,
        harness,
        fresh: request.fresh,
    };
    let mut comparisons = Vec::new();
    let mut skipped = Vec::new();
    for SkillCases { skill, cases } in request.cases(snapshot)? {
        match compare::run(job, snapshot, &skill, cases, &options).await {
            Ok(comparison) => comparisons.push(comparison),
            // A new skill has no older self, which is no reason to say nothing of the others.
            Err(failure) if failure.kind == Kind::NotFound => skipped.push(failure),
            Err(failure) => return Err(failure),
        }
    }
    if comparisons.is_empty() {
        return Err(skipped.swap_remove(0));
    }
    // While the journals stand, a report that cannot be written costs no second run.
    let root = snapshot.root();
    request.reports.write_comparisons(root, &comparisons)?;
    Journal::discard_if_all_finished(comparisons.iter().map(|done| &done.finished));
    Ok(Outcome {
        comparisons,
        skipped,
    })
}
