//! Does the skill help? Runs each case several times in two arms: with the skill, and without it or
//! with an older revision of it.
//!
//! Both arms get the same cases and checks, and a run in which the model failed counts for neither.

mod comparison;
mod doc;
pub mod kept;
mod outlook;
mod scores;
mod sequential;

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::Arc;

pub use comparison::{Against, Comparison, RunSummary};
pub use outlook::outlook;
pub use sequential::OnTheseCases;

use super::journal::{Journal, JournalOptions};
use super::plain_agent::SKILL_LOAD;
use super::runs::Runs;
use super::trial::{self, TestSubject, Trial, TrialOptions};
use crate::analysis::cases::{Case, Constraint};
use crate::analysis::project::{Project, Roots, Snapshot};
use crate::analysis::skill::Skill;
use crate::base::disk::{self, Scratch};
use crate::base::event::Usage;
use crate::base::failure::{Kind, Result};
use crate::base::git;
use crate::model::harness::Harness;
use crate::model::{Model, catalog};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};
use scores::CaseComparison;
use sequential::Design;

pub struct CompareOptions<'a> {
    pub against: Against,
    /// Of each case, in each arm.
    pub runs: Runs,
    /// Grades, and plays the user, in place of the job's model.
    pub grader: Option<Arc<dyn Model>>,
    /// Run in this real agent, instead of with the job's model.
    pub harness: Option<&'a Harness>,
    /// Forget an interrupted run, and the other arm's kept runs.
    pub fresh: bool,
}

impl CompareOptions<'_> {
    /// For the names of journals, so that both arms always have the same grader.
    fn grader_suffix(&self) -> String {
        match &self.grader {
            Some(grader) => format!(" {}", grader.name()),
            None => String::new(),
        }
    }
}

/// It fails with `Kind::NotFound` if the skill did not exist at the revision to compare against.
pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    mut cases: Vec<Case>,
    options: &CompareOptions<'_>,
) -> Result<Comparison> {
    let mut not_run = Vec::new();
    for case in &mut cases {
        refuse_faulty(case)?;
        if let Some(why) = &case.unsupported {
            not_run.push(format!("{}: {why}", case.id));
        }
        // Only one arm can load the skill, so that it did is no gain.
        case.constraints
            .retain(|constraint| !requires_skill_load(constraint));
    }
    cases.retain(|case| case.unsupported.is_none());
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
        purpose: format!("compare {:?} {}", skill.path, options.against.as_str())
            + &options.grader_suffix(),
        harness: options.harness,
        fresh: options.fresh,
    };
    let journal = Journal::start(job, snapshot.root(), &journal_options);
    let kept = kept::journal(job, snapshot.root(), skill, options);
    if options.fresh
        && let Some(kept) = &kept
    {
        kept.discard();
    }
    let arms = Arms {
        with: &with,
        without: &without,
        cases: &cases,
        journal: journal.as_ref(),
        kept: kept.as_ref(),
        options,
    };
    let mut comparison = arms.run_until_settled(job).await?;
    comparison.not_run = not_run;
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
    match constraint.bare() {
        Constraint::Called(filter, bounds) => filter.tool == SKILL_LOAD && bounds.min > 0,
        Constraint::Loads(_) => true,
        _ => false,
    }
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

struct Arms<'a> {
    with: &'a TestSubject,
    without: &'a TestSubject,
    cases: &'a [Case],
    journal: Option<&'a Journal>,
    kept: Option<&'a Journal>,
    options: &'a CompareOptions<'a>,
}

impl Arms<'_> {
    async fn run_until_settled(&self, job: &Job) -> Result<Comparison> {
        let design = Design::new(self.options.runs, self.cases.len());
        let mut compared: Vec<_> = self.cases.iter().map(CaseComparison::new).collect();
        let mut rounds = 1..=design.first_rounds;
        loop {
            let spent_before = job.spend_limit.spent();
            self.run_rounds(job, rounds.clone(), &mut compared).await?;
            let against = self.options.against.clone();
            let mut comparison = Comparison::new(&self.with.skill.name, against, design, compared);
            // After a failure, more rounds would most likely fail too.
            let can_go_on = comparison.trials().all(Trial::has_answers);
            if !can_go_on || !design.is_close(comparison.on_these_cases, *rounds.end()) {
                return Ok(comparison);
            }
            let next_round = cost_of_a_round(spent_before, job.spend_limit.spent(), &rounds);
            if !job.spend_limit.has_room_for(next_round) {
                comparison.is_cut_short = true;
                return Ok(comparison);
            }
            compared = comparison.cases;
            rounds = rounds.end() + 1..=rounds.end() + 1;
        }
    }

    async fn run_rounds(
        &self,
        job: &Job,
        rounds: RangeInclusive<usize>,
        compared: &mut [CaseComparison],
    ) -> Result<()> {
        let mut tasks = Vec::new();
        for case in self.cases {
            for run in rounds.clone() {
                for (arm, subject) in [("with", self.with), ("without", self.without)] {
                    let name = kept::run_name(case, arm, run);
                    // An interrupted run may have the other arm's calls in its own journal.
                    let is_kept = arm == "without" && !self.journal.is_some_and(|it| it.has(&name));
                    let journal = if is_kept { self.kept } else { self.journal };
                    let options = TrialOptions {
                        is_in_working_copy: false,
                        project: self.with.snapshot.root().to_owned(),
                        recording: None,
                        journal: journal.map(|journal| journal.file(&name)),
                        is_thorough: true,
                        harness: self.options.harness.cloned(),
                        grader: self.options.grader.clone(),
                    };
                    tasks.push(Task::new(name, move |job| async move {
                        trial::run(&job, subject, case, &options).await
                    }));
                }
            }
        }
        // The trials come back in the order of their tasks.
        let mut trials = pool::all(job, job.parallelism, tasks).await?.into_iter();
        for case in compared {
            for _ in rounds.clone() {
                if let (Some(with), Some(without)) = (trials.next(), trials.next()) {
                    case.add_pair(with, without);
                }
            }
        }
        Ok(())
    }
}

fn cost_of_a_round(before: Usage, after: Usage, rounds: &RangeInclusive<usize>) -> Usage {
    let rounds = rounds.clone().count();
    let cost = after.cost.map(|cost| cost - before.cost.unwrap_or(0.0));
    Usage {
        input_tokens: after.tokens().saturating_sub(before.tokens()) / rounds as u64,
        cost: cost.map(|cost| cost / rounds as f64),
        ..Usage::default()
    }
}
