//! Every case of some skills, on the pool.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::estimate::Estimate;
use super::journal::Journal;
use super::recording;
pub use super::shims::suite::*; // shim
use super::spending::Approval;
use super::trial::{self, TestSubject, Trial, TrialOptions};
use super::{Status, TestResult, Tier, destination, static_tiers};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, Case};
use crate::analysis::check;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::event::Speaker;
use crate::base::failure::{Kind, Result};
use crate::base::{config, disk};
use crate::model::harness::Harness;
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

#[derive(Clone, Default)]
pub struct Options {
    /// Even with a model, replay what matches, and call it only for the rest.
    pub only_stale: bool,
    /// Write recordings, and a journal to resume from.
    pub records: bool,
    /// Forget an interrupted run.
    pub fresh: bool,
    pub case: Option<String>,
    pub harness: Option<Harness>,
    /// The real project, when the snapshot is of a copy.
    pub project: Option<PathBuf>,
}

/// A skill, and those of its cases that are to run.
#[derive(Clone)]
pub struct SkillCases {
    pub skill: Arc<Skill>,
    pub cases: Vec<Case>,
}

/// A case, and the run that was made of it.
#[derive(Clone)]
pub struct CaseTrial {
    pub case: Case,
    pub trial: Trial,
}

#[derive(Clone)]
pub struct TestedSkill {
    pub skill: Arc<Skill>,
    pub static_results: Vec<TestResult>,
    pub case_trials: Vec<CaseTrial>,
    #[deprecated(note = "use static_results")]
    pub own: Vec<TestResult>,
    #[deprecated(note = "use case_trials")]
    pub cases: Vec<(Case, Trial)>,
}

pub fn select_cases(
    snapshot: &Snapshot,
    skills: &[Arc<Skill>],
    only: Option<&str>,
) -> Result<Vec<SkillCases>> {
    let of = |skill: &Arc<Skill>| {
        cases::of(snapshot, skill)
            .into_iter()
            .filter(|case| only.is_none_or(|id| case.id == id))
            .collect()
    };
    let all: Vec<_> = skills
        .iter()
        .map(|skill| SkillCases {
            skill: skill.clone(),
            cases: of(skill),
        })
        .collect();
    match only.filter(|_| all.iter().all(|one| one.cases.is_empty())) {
        Some(id) => Err(Kind::NotFound.because(format!("no case has the id `{id}`"))),
        None => Ok(all),
    }
}

/// Opens the journal for a run, and says so if it goes on from an earlier one.
pub fn journal(
    job: &Job,
    harness: Option<&Harness>,
    root: &Path,
    purpose: &str,
    fresh: bool,
) -> Option<Journal> {
    let journal = Journal::open(job, harness, root, purpose)?;
    if fresh {
        journal.discard();
    } else if journal.is_resuming() {
        job.events.say(
            Speaker::Notice,
            "resuming an interrupted run; its finished calls are not made again (--fresh starts over)",
        );
    }
    Some(journal)
}

/// The journal, unless a call was refused or failed: then it must outlive the run, so that running again finishes the rest.
pub fn finished<'a>(
    journal: Option<Journal>,
    mut trials: impl Iterator<Item = &'a Trial>,
) -> Option<Journal> {
    journal.filter(|_| trials.all(|trial| trial.played.broke.is_none()))
}

pub async fn test(
    job: &Job,
    snapshot: &Snapshot,
    skills: &[Arc<Skill>],
    options: &Options,
) -> Result<Vec<TestedSkill>> {
    run_cases(
        job,
        snapshot,
        select_cases(snapshot, skills, options.case.as_deref())?,
        options,
    )
    .await
}

/// Shows what [`run_cases`] would cost with these options, and gets the user's approval. Gives the estimate.
pub async fn approve__new(
    job: &Job,
    approval: &Approval,
    snapshot: &Snapshot,
    chosen: &[SkillCases],
    options: &Options,
) -> Result<Estimate> {
    if let Some(harness) = &options.harness {
        let estimate = Estimate::of_cases__new(job, snapshot, chosen, 1);
        approval
            .confirm_harness(job, &harness.model_name(), estimate)
            .await?;
        return Ok(estimate);
    }
    let estimate = match &job.model {
        None => Estimate::default(),
        Some(_) if options.only_stale => Estimate::of_stale(job, snapshot, chosen, options).await?,
        Some(_) => Estimate::of_cases__new(job, snapshot, chosen, 1),
    };
    approval.confirm(job, estimate).await?;
    Ok(estimate)
}

/// Runs a case with the job's model, and records it.
async fn run_and_record(
    mut job: Job,
    subject: &TestSubject,
    case: &Case,
    plan: &TrialOptions,
) -> Result<Trial> {
    let root = subject.snapshot.root();
    let recording = root.join(recording::path(&subject.skill, case));
    let home = root
        .join(subject.skill.folder())
        .canonicalize()
        .unwrap_or_default();
    let check = || {
        disk::refuse_outside(&home, &recording)
            .and_then(|()| destination::check_writable(&recording))
    };
    // Only a live call is refused: a case that replays, or that needs no model, has nothing to write.
    if let Err(failure) = check() {
        let message = format!("it could not be recorded, so the model was not called: {failure}");
        job.model = Some(Err(failure.kind.because(message)));
    }
    let mut trial = trial::run(&job, subject, case, plan).await?;
    if trial.played.broke.is_some() || trial.played.takes.is_empty() {
        return Ok(trial);
    }
    // An unreadable grade is no verdict. Left out, it is stale, and a refresh asks for it again.
    let mut played = trial.played.clone();
    played.takes.pop_if(|_| trial.status() == Status::Error);
    let bytes = recording::bytes(&played)?;
    let is_unchanged = config::read_text(&recording)
        .is_ok_and(|old| old.is_some_and(|old| old.text.replace("\r\n", "\n").as_bytes() == bytes));
    if !is_unchanged
        && let Err(failure) = check().and_then(|()| disk::write_atomic(&recording, &bytes))
    {
        let is_journalled = plan.journal.as_ref().is_some_and(|file| file.exists());
        let comfort = if is_journalled {
            "; its calls are kept, so running again is free"
        } else {
            ""
        };
        trial.unrecorded(
            failure
                .kind
                .because(format!("not recorded: {failure}{comfort}")),
        );
    }
    Ok(trial)
}

pub async fn run_cases(
    job: &Job,
    snapshot: &Snapshot,
    chosen: Vec<SkillCases>,
    options: &Options,
) -> Result<Vec<TestedSkill>> {
    let root = snapshot.root();
    let purpose = format!(
        "test {:?} {:?}",
        chosen
            .iter()
            .map(|SkillCases { skill, .. }| &skill.path)
            .collect::<Vec<_>>(),
        options.case
    );
    let journal = options
        .records
        .then(|| journal(job, options.harness.as_ref(), root, &purpose, options.fresh))
        .flatten();
    let own = |skill: &Arc<Skill>| {
        static_tiers(
            skill,
            check::structure::faults(&Cascade::resolve(snapshot, skill)).first(),
        )
    };
    let mut tested: Vec<_> = chosen
        .iter()
        .map(|SkillCases { skill, .. }| TestedSkill {
            skill: skill.clone(),
            own: own(skill),
            static_results: own(skill),
            case_trials: Vec::new(),
            cases: Vec::new(),
        })
        .collect();
    let mut tasks = Vec::new();
    for (SkillCases { skill, cases }, TestedSkill { own, .. }) in chosen.iter().zip(&tested) {
        let is_sound = own.iter().all(|result| result.status == Status::Pass);
        for case in cases {
            let (subject, recording) = (
                TestSubject::new(snapshot, skill),
                root.join(recording::path(skill, case)),
            );
            let plan = TrialOptions {
                project: options.project.clone().unwrap_or_else(|| root.to_owned()),
                harness: options.harness.clone(),
                recording: (options.harness.is_none()
                    && (job.model.is_none() || options.only_stale))
                    .then_some(recording),
                journal: journal.as_ref().map(|journal| {
                    journal.file(&format!("{} {}", disk::slashed(&skill.path), case.id))
                }),
                ..TrialOptions::default()
            };
            tasks.push(Task::new(
                format!("{} · {}", skill.name, case.id),
                move |job| async move {
                    if !is_sound {
                        return Ok(Trial::unstarted(
                            &subject,
                            case,
                            Tier::Structural,
                            Status::Skip,
                            "the skill itself does not pass",
                        ));
                    }
                    if options.records && options.harness.is_none() && job.model.is_some() {
                        run_and_record(job, &subject, case, &plan).await
                    } else {
                        trial::run(&job, &subject, case, &plan).await
                    }
                },
            ));
        }
    }
    let mut trials = pool::all(job, job.width, tasks).await?.into_iter();
    for (tested, SkillCases { cases, .. }) in tested.iter_mut().zip(chosen) {
        tested.cases = cases.into_iter().zip(&mut trials).collect();
        tested.case_trials = tested
            .cases
            .iter()
            .cloned()
            .map(|(case, trial)| CaseTrial { case, trial })
            .collect();
    }
    finished(journal, tested.iter().flat_map(TestedSkill::trials)).inspect(Journal::discard);
    Ok(tested)
}
