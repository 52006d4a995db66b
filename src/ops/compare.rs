//! Measure skills against no skill, or against their older selves.

use std::sync::Arc;

use super::reports::ReportFiles;
use super::test::{confirm, priced_for};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::doc::Doc;
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Kind, Result};
use crate::eval::compare::{self, Against, CompareOptions, Comparison, kept};
use crate::eval::estimate::Estimate;
use crate::eval::journal::Journal;
use crate::eval::runs::Runs;
use crate::eval::spending::{self, Approval};
use crate::eval::suite::{self, SkillCases};
use crate::eval::trial::TestSubject;
use crate::model::harness::Harness;
use crate::runtime::Job;

#[derive(Clone)]
pub struct Request {
    pub skills: Vec<Arc<Skill>>,
    /// Only the case with this id.
    pub case: Option<String>,
    pub against: Against,
    /// Of each case, with the skill and again without it.
    pub runs: Runs,
    /// The name of a model to grade with, in place of the job's.
    pub grader: Option<String>,
    /// Run in this real agent, and not with the job's model.
    pub harness: Option<Harness>,
    /// Forget an interrupted run, and the other arm's kept runs.
    pub fresh: bool,
    pub reports: ReportFiles,
}

impl Request {
    /// Every case, until the answer is settled, with the job's model.
    pub fn new(skills: Vec<Arc<Skill>>, against: Against) -> Self {
        Self {
            skills,
            case: None,
            against,
            runs: Runs::UntilSettled,
            grader: None,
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

    fn options(&self, job: &Job) -> Result<CompareOptions<'_>> {
        Ok(CompareOptions {
            against: self.against.clone(),
            runs: self.runs,
            grader: spending::grader(job, self.grader.as_deref())?,
            harness: self.harness.as_ref(),
            fresh: self.fresh,
        })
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
        comparisons.any(Comparison::shows_harm)
    }

    /// Whether the model or the harness failed in any run.
    pub fn has_errors(&self) -> bool {
        let mut comparisons = self.comparisons.iter();
        comparisons.any(|comparison| comparison.errors > 0)
    }

    /// Whether a case was not run quite as it is written, or not at all.
    pub fn has_incomplete_cases(&self) -> bool {
        self.comparisons.iter().any(|comparison| {
            let mut trials = comparison.cases.iter().flat_map(|case| &case.with);
            !comparison.not_run.is_empty() || trials.any(|trial| !trial.caveats.is_empty())
        })
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        for comparison in &self.comparisons {
            doc.append(comparison.doc());
        }
        doc
    }
}

/// Of the usual number of runs, less those of the other arm that are kept.
pub fn estimate(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<Estimate> {
    let options = request.options(job)?;
    let runs = request.runs.planned();
    let mut estimate = Estimate::default();
    for SkillCases { skill, cases } in request.cases(snapshot)? {
        let subject = TestSubject::new(snapshot, &skill);
        let journal = kept::journal(job, snapshot.root(), &skill, &options);
        for case in &cases {
            let kept = match &journal {
                Some(journal) if !request.fresh => kept::count(journal, case, runs),
                _ => 0,
            };
            estimate.add_case(job, &subject, case, 2 * runs - kept);
        }
    }
    Ok(priced_for(request.harness.as_ref(), job, estimate))
}

/// For each skill, a sentence on what its suite can and cannot show.
pub fn outlooks(snapshot: &Snapshot, request: &Request) -> Result<Vec<String>> {
    let mut outlooks = Vec::new();
    for SkillCases { skill, cases } in request.cases(snapshot)? {
        let runnable = cases.iter().filter(|case| case.unsupported.is_none());
        outlooks.push(compare::outlook(
            &skill.name,
            runnable.count(),
            request.runs,
        ));
    }
    Ok(outlooks)
}

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request,
    approval: &Approval,
) -> Result<Outcome> {
    for outlook in outlooks(snapshot, request)? {
        job.events.say(Speaker::Notice, &outlook);
    }
    let harness = request.harness.as_ref();
    confirm(approval, harness, job, estimate(job, snapshot, request)?).await?;
    let options = request.options(job)?;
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
