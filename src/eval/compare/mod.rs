//! Does the skill help? Runs each case several times in two arms: with the skill, and without it or
//! with an older revision of it.
//!
//! Both arms get the same cases and checks, and a run in which the model failed counts for neither.

mod comparison;
mod doc;

use std::path::Path;
use std::sync::Arc;

pub use super::stats::Verdict;
pub use comparison::{Against, Comparison, RunSummary};

use super::journal::{Journal, JournalOptions};
use super::plain_agent::SKILL_LOAD;
use super::trial::{self, TestSubject, Trial, TrialOptions};
use crate::analysis::cases::{Case, Constraint};
use crate::analysis::project::{Project, Roots, Snapshot};
use crate::analysis::skill::Skill;
use crate::base::disk::{self, Scratch};
use crate::base::failure::{Kind, Result};
use crate::base::git;
use crate::model::catalog;
use crate::model::harness::Harness;
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};
use comparison::CaseComparison;

pub struct CompareOptions<'a> {
    pub against: Against,
    /// Of each case, in each arm.
    pub runs: usize,
    /// Run in this real agent, instead of with the job's model.
    pub harness: Option<&'a Harness>,
    /// Forget an interrupted run instead of resuming it.
    pub fresh: bool,
}

/// It fails with `Kind::NotFound` if the skill did not exist at the revision to compare against.
pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    mut cases: Vec<Case>,
    options: &CompareOptions<'_>,
) -> Result<Comparison> {
    for case in &mut cases {
        refuse_faulty(case)?;
        // Only one arm can load the skill, so that it did is no gain.
        case.constraints
            .retain(|constraint| !requires_skill_load(constraint));
    }
    let with = TestSubject::new(snapshot, skill);
    let checkout = Scratch::new()?;
    let without = match &options.against {
        Against::NoSkill => {
            if options.harness.is_none() {
                job.model("the arm without the skill")?;
            }
            TestSubject {
                is_present: false,
                ..with.clone()
            }
        }
        Against::Revision(revision) => at_revision(&with, revision, checkout.path()).await?,
    };
    let journal_options = JournalOptions {
        purpose: format!("compare {:?} {}", skill.path, options.against.as_str()),
        harness: options.harness,
        fresh: options.fresh,
    };
    let journal = Journal::start(job, snapshot.root(), &journal_options);

    let compared = run_arms(job, &with, &without, &cases, journal.as_ref(), options).await?;
    let mut comparison = Comparison::new(&skill.name, options.against.clone(), compared);
    if comparison.trials().any(|trial| trial.is_stale) {
        return Err(catalog::no_model_chosen("this comparison"));
    }
    for trial in comparison.cases.iter().flat_map(|case| &case.with) {
        if let Some(why) = trial.why_unstarted() {
            let message = format!("case {} of `{}` cannot run: {why}", trial.case, skill.name);
            return Err(Kind::InvalidSkill.because(message));
        }
    }
    if comparison.trials().all(Trial::is_complete) {
        comparison.finished = journal;
    }
    Ok(comparison)
}

fn refuse_faulty(case: &Case) -> Result<()> {
    let faults: Vec<_> = case.faults().cloned().collect();
    if faults.is_empty() {
        return Ok(());
    }
    let place = format!("{}:{}", disk::slashed(&case.path), case.at.line);
    Err(Kind::InvalidSkill.because(format!("{place}: {}", faults.join("; "))))
}

fn requires_skill_load(constraint: &Constraint) -> bool {
    matches!(constraint, Constraint::Called { tool, min: 1.., .. } if tool == SKILL_LOAD)
}

/// The skill as it was at a revision, which is checked out into `folder`.
async fn at_revision(current: &TestSubject, revision: &str, folder: &Path) -> Result<TestSubject> {
    let skill = &current.skill;
    let absent = |_| {
        Kind::NotFound.because(format!(
            "`{}` did not exist at {revision}; use --compare none",
            skill.name
        ))
    };
    let root = git::check_out(current.snapshot.root(), revision, folder).await?;
    let snapshot = Project::open(Roots::project(&root).map_err(absent)?).into_snapshot();
    let old_skill = match snapshot.at(&skill.path) {
        Some(same_path) => same_path,
        None => snapshot.find(&skill.name).map_err(absent)?,
    };
    Ok(TestSubject::new(&snapshot, old_skill))
}

async fn run_arms(
    job: &Job,
    with: &TestSubject,
    without: &TestSubject,
    cases: &[Case],
    journal: Option<&Journal>,
    options: &CompareOptions<'_>,
) -> Result<Vec<CaseComparison>> {
    let mut tasks = Vec::new();
    for case in cases {
        for run in 1..=options.runs {
            for (arm, subject) in [("with", with), ("without", without)] {
                let name = format!("{} · {arm} · {run}", case.id);
                let trial_options = TrialOptions {
                    project: with.snapshot.root().to_owned(),
                    recording: None,
                    journal: journal.map(|journal| journal.file(&name)),
                    is_thorough: true,
                    harness: options.harness.cloned(),
                };
                tasks.push(Task::new(name, move |job| async move {
                    trial::run(&job, subject, case, &trial_options).await
                }));
            }
        }
    }

    // The trials come back in the order of their tasks.
    let mut trials = pool::all(job, job.parallelism, tasks).await?.into_iter();
    let mut compared = Vec::new();
    for case in cases {
        let mut arms = CaseComparison {
            case: case.id.clone(),
            with: Vec::new(),
            without: Vec::new(),
        };
        for _ in 0..options.runs {
            arms.with.extend(trials.next());
            arms.without.extend(trials.next());
        }
        compared.push(arms);
    }
    Ok(compared)
}
