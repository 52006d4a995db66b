//! Run skills' test cases.
//!
//! [`approve`] picks the cases, shows the estimate and gets the user's agreement. Only what it
//! returns can be run, so no caller can skip that.

use std::path::PathBuf;
use std::sync::Arc;

use super::reports::ReportFiles;
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::unread::{self, UnreadSuite};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Scope, Skill};
use crate::analysis::{cases, check};
use crate::base::failure::Result;
use crate::base::git;
use crate::base::stage::Proposal;
use crate::eval::estimate::Estimate;
use crate::eval::report::Totals;
use crate::eval::spending::{self, Approval};
use crate::eval::suite::{self, SkillCases, TestedSkill};
use crate::eval::trial::Trial;
use crate::eval::{self, Status, TestResult, affected, drafting, outputs, verdicts};
use crate::model::harness::Harness;
use crate::runtime::Job;

#[derive(Clone, Default)]
pub struct Request {
    pub skills: Vec<Arc<Skill>>,
    /// Only the case with this id.
    pub case: Option<String>,
    pub model_use: ModelUse,
    /// Run in this real agent, and not with the job's model.
    pub harness: Option<Harness>,
    /// The name of a model to grade with, in place of the job's.
    pub grader: Option<String>,
    /// Forget an interrupted run instead of resuming it.
    pub fresh: bool,
    pub reports: ReportFiles,
    pub requester: Requester,
}

/// When the job's model is called. With no model, recordings are replayed.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ModelUse {
    #[default]
    Never,
    /// Only for the cases that have no current recording.
    WhereStale,
    Always,
}

#[derive(Clone, Default)]
pub enum Requester {
    /// Live calls are recorded, and an interrupted run can be resumed.
    #[default]
    User,
    /// A running skill, for which nothing is written. Its snapshot may be of a copy, so this is
    /// the real project, whose permissions apply.
    Skill { project: PathBuf },
}

impl Request {
    fn suite_options(&self, job: &Job) -> Result<suite::Options> {
        Ok(suite::Options {
            grader: spending::grader(job, self.grader.as_deref())?,
            only_stale: self.model_use != ModelUse::Always,
            records: matches!(self.requester, Requester::User),
            fresh: self.fresh,
            journal_suffix: "",
            case: self.case.clone(),
            harness: self.harness.clone(),
            project: match &self.requester {
                Requester::User => None,
                Requester::Skill { project } => Some(project.clone()),
            },
        })
    }
}

/// What running every case live may cost.
pub fn estimate(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<Estimate> {
    let cases = suite::select_cases(snapshot, &request.skills, request.case.as_deref())?;
    let estimate = Estimate::of_cases(job, snapshot, &cases, 1);
    Ok(priced_for(request.harness.as_ref(), job, estimate))
}

/// A test run that the user has agreed to.
pub struct Approved {
    /// Of the cases that will call the model.
    pub estimate: Estimate,
    job: Job,
    snapshot: Snapshot,
    cases: Vec<SkillCases>,
    options: suite::Options,
    request: Request,
}

pub async fn approve(
    job: &Job,
    snapshot: &Snapshot,
    request: Request,
    approval: &Approval,
) -> Result<Approved> {
    let mut job = job.clone();
    if request.model_use == ModelUse::Never {
        job.model = None;
    }
    let cases = suite::select_cases(snapshot, &request.skills, request.case.as_deref())?;
    let options = request.suite_options(&job)?;
    let estimate = suite::approve(&job, approval, snapshot, &cases, &options).await?;
    Ok(Approved {
        estimate,
        job,
        snapshot: snapshot.clone(),
        cases,
        options,
        request,
    })
}

impl Approved {
    pub async fn run(self) -> Result<Outcome> {
        let tested = suite::run_cases(&self.job, &self.snapshot, self.cases, &self.options).await?;
        let root = self.snapshot.root();
        self.request.reports.write_tests(root, &tested)?;
        Ok(Outcome::new(tested, self.snapshot))
    }
}

pub struct Outcome {
    pub tested: Vec<TestedSkill>,
    /// The project as it was tested.
    snapshot: Snapshot,
}

impl Outcome {
    pub(super) fn new(tested: Vec<TestedSkill>, snapshot: Snapshot) -> Self {
        Self { tested, snapshot }
    }

    pub fn results(&self) -> Vec<TestResult> {
        self.tested.iter().flat_map(TestedSkill::results).collect()
    }

    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.tested.iter().flat_map(TestedSkill::trials)
    }

    /// How many cases were skipped for want of a current recording.
    pub fn stale_count(&self) -> usize {
        self.trials().filter(|trial| trial.is_stale).count()
    }

    /// How many cases were not run quite as they are written, or not at all.
    pub fn incomplete_count(&self) -> usize {
        Totals::of(&self.tested).incomplete
    }

    pub fn has_status(&self, status: Status) -> bool {
        self.results().iter().any(|result| result.status == status)
    }

    /// Keeps each case's output and verdict in `.skilldeck`. That replaces the last run's, so it is
    /// a step of its own: the workbench first reads those, to show what changed.
    pub fn save_outputs(&self) -> Result<()> {
        for tested in &self.tested {
            outputs::save(self.snapshot.root(), tested)?;
            verdicts::save(&self.snapshot, tested)?;
        }
        Ok(())
    }
}

/// Only the tiers that run none of the project's code.
pub fn static_only(snapshot: &Snapshot, skill: &Arc<Skill>) -> Vec<TestResult> {
    let faults = check::structure::faults(&Cascade::resolve(snapshot, skill));
    eval::static_tiers(skill, faults.first())
}

/// The files of cases that no test reads: in these skills' folders and, if `skills` is all that the
/// project has, anywhere in it.
pub fn unread_suites(snapshot: &Snapshot, skills: &[Arc<Skill>]) -> Vec<UnreadSuite> {
    let mut unread = Vec::new();
    for skill in skills {
        unread.extend(unread::of_skill(
            snapshot,
            skill,
            &cases::of(snapshot, skill),
        ));
    }
    let own = snapshot.skills().filter(|it| it.scope == Scope::Project);
    if skills.len() >= own.count() {
        unread.extend(unread::outside_skills(snapshot));
    }
    unread
}

/// Has the model write cases for the skill.
pub async fn draft(job: &Job, snapshot: &Snapshot, skill: &Skill) -> Result<Proposal> {
    Ok(Proposal {
        title: format!("cases for {}", skill.name),
        notes: vec!["A model wrote these. Read each one before you trust what it shows.".into()],
        changes: vec![drafting::draft(job, snapshot, skill).await?],
        ..Proposal::default()
    })
}

/// Those of the skills that the changes since a git revision affect.
pub async fn changed_since(
    snapshot: &Snapshot,
    skills: &[Arc<Skill>],
    revision: &str,
) -> Result<Vec<Arc<Skill>>> {
    let changed = git::changed_since(snapshot.root(), revision).await?;
    Ok(affected::among(snapshot, skills, &changed))
}

/// Finds all the harnesses at once, so that a mistake in the last name shows before the first
/// harness is paid for.
pub fn find_harnesses(job: &Job, names: &[String]) -> Result<Vec<Harness>> {
    let mut harnesses = Vec::new();
    for name in names {
        let harness = Harness::named(name, &job.config)?;
        job.spend_limit.require_price(&harness.model_name())?;
        harnesses.push(harness);
    }
    Ok(harnesses)
}

/// The estimate at the harness's price, if a harness does the work.
pub(super) fn priced_for(harness: Option<&Harness>, job: &Job, estimate: Estimate) -> Estimate {
    match harness {
        Some(harness) => estimate.priced_as(&harness.model_name(), job),
        None => estimate,
    }
}

/// Gets approval for work that the harness does, or else the job's model.
pub(super) async fn confirm(
    approval: &Approval,
    harness: Option<&Harness>,
    job: &Job,
    estimate: Estimate,
) -> Result<()> {
    match harness {
        Some(harness) => {
            let name = harness.model_name();
            approval.confirm_harness(job, &name, estimate).await
        }
        None => approval.confirm(job, estimate).await,
    }
}
