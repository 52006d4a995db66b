//! Runs every case of some skills in parallel, replaying their recordings or making new ones.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::estimate::Estimate;
use super::journal::{Journal, JournalOptions};
pub use super::selection::{SkillCases, select_cases};
use super::spending::Approval;
use super::trial::{self, TestSubject, Trial, TrialOptions};
use super::{Status, TestResult, Tier, destination, recording, static_tiers, store};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::Case;
use crate::analysis::check;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::RealPath;
use crate::base::failure::Result;
use crate::base::{config, disk};
use crate::model::Model;
use crate::model::harness::Harness;
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

#[derive(Clone, Default)]
pub struct Options {
    /// Even with a model, replay the recordings that match, and call it only for the rest.
    pub only_stale: bool,
    /// Write recordings, and a journal to resume from.
    pub records: bool,
    /// Forget an interrupted run instead of resuming it.
    pub fresh: bool,
    /// Keeps its journal apart from that of another run of the same skills.
    pub journal_suffix: &'static str,
    /// Run only the case with this id.
    pub case: Option<String>,
    /// Run in this real agent, instead of with the job's model.
    pub harness: Option<Harness>,
    /// Grades, and plays the user, in place of the job's model.
    pub grader: Option<Arc<dyn Model>>,
    /// The real project, when the snapshot is of a copy.
    pub project: Option<PathBuf>,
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
    /// The results of the tiers that run nothing.
    pub static_results: Vec<TestResult>,
    pub case_trials: Vec<CaseTrial>,
}

impl TestedSkill {
    fn without_trials(snapshot: &Snapshot, skill: &Arc<Skill>) -> Self {
        let faults = check::structure::faults(&Cascade::resolve(snapshot, skill));
        Self {
            skill: skill.clone(),
            static_results: static_tiers(skill, faults.first()),
            case_trials: Vec::new(),
        }
    }

    /// Those of the static tiers, and then those of each case.
    pub fn results(&self) -> Vec<TestResult> {
        let mut results = self.static_results.clone();
        for CaseTrial { case, trial } in &self.case_trials {
            results.extend(trial.results(case));
        }
        results
    }

    pub fn trials(&self) -> impl Iterator<Item = &Trial> {
        self.case_trials.iter().map(|it| &it.trial)
    }

    pub fn passes_static_tiers(&self) -> bool {
        self.static_results
            .iter()
            .all(|result| result.status == Status::Pass)
    }
}

/// Selects the skills' cases, and runs them.
pub async fn test(
    job: &Job,
    snapshot: &Snapshot,
    skills: &[Arc<Skill>],
    options: &Options,
) -> Result<Vec<TestedSkill>> {
    let selected = select_cases(snapshot, skills, options.case.as_deref())?;
    run_cases(job, snapshot, selected, options).await
}

/// Shows what [`run_cases`] would cost with these options, and gets the user's approval. Returns
/// the estimate.
pub async fn approve(
    job: &Job,
    approval: &Approval,
    snapshot: &Snapshot,
    selected: &[SkillCases],
    options: &Options,
) -> Result<Estimate> {
    if let Some(harness) = &options.harness {
        let estimate = Estimate::of_cases(job, snapshot, selected, 1);
        approval
            .confirm_harness(job, &harness.model_name(), estimate)
            .await?;
        return Ok(estimate);
    }
    let estimate = if job.model.is_none() {
        Estimate::default()
    } else if options.only_stale {
        let stale = stale_cases(job, snapshot, selected, options).await?;
        Estimate::of_cases(job, snapshot, &stale, 1)
    } else {
        Estimate::of_cases(job, snapshot, selected, 1)
    };
    approval.confirm(job, estimate).await?;
    Ok(estimate)
}

/// The cases that have no current recording. To tell, it replays every recording, with no model.
pub async fn stale_cases(
    job: &Job,
    snapshot: &Snapshot,
    selected: &[SkillCases],
    options: &Options,
) -> Result<Vec<SkillCases>> {
    let mut recorded = Vec::new();
    let mut stale = Vec::new();
    for SkillCases { skill, cases } in selected {
        let has_recording =
            |case: &Case| snapshot.root().join(recording::path(skill, case)).is_file();
        let (with, without) = cases.iter().cloned().partition(has_recording);
        recorded.push(SkillCases {
            skill: skill.clone(),
            cases: with,
        });
        stale.push(SkillCases {
            skill: skill.clone(),
            cases: without,
        });
    }
    let replay_only = Options {
        project: options.project.clone(),
        ..Options::default()
    };
    let replayed = run_cases(
        &job.silent_without_model(),
        snapshot,
        recorded,
        &replay_only,
    )
    .await?;
    for tested in replayed {
        let outdated = tested
            .case_trials
            .into_iter()
            .filter(|run| run.trial.is_stale);
        stale.push(SkillCases {
            skill: tested.skill,
            cases: outdated.map(|run| run.case).collect(),
        });
    }
    Ok(stale)
}

pub async fn run_cases(
    job: &Job,
    snapshot: &Snapshot,
    selected: Vec<SkillCases>,
    options: &Options,
) -> Result<Vec<TestedSkill>> {
    let journal = start_journal(job, snapshot.root(), &selected, options);
    let has_model = job.model.is_some() || options.grader.is_some();
    let records = options.records && options.harness.is_none() && has_model;

    let mut all_tested = Vec::new();
    let mut tasks = Vec::new();
    for SkillCases { skill, cases } in &selected {
        let tested = TestedSkill::without_trials(snapshot, skill);
        let can_run = tested.passes_static_tiers();
        all_tested.push(tested);
        for case in cases {
            let subject = TestSubject::new(snapshot, skill);
            let trial_options = trial_options(job, &subject, case, journal.as_ref(), options);
            let name = format!("{} · {}", skill.name, case.id);
            tasks.push(Task::new(name, move |job| async move {
                if !can_run {
                    let why = "the skill itself does not pass";
                    Ok(Trial::unstarted(
                        &subject,
                        case,
                        Tier::Structural,
                        Status::Skip,
                        why,
                    ))
                } else if records {
                    run_and_record(job, &subject, case, &trial_options).await
                } else {
                    trial::run(&job, &subject, case, &trial_options).await
                }
            }));
        }
    }
    let trials = pool::all(job, job.parallelism, tasks).await?;
    if let Some(journal) = journal
        && trials.iter().all(Trial::is_complete)
    {
        journal.discard();
    }

    let mut trials = trials.into_iter();
    for (tested, SkillCases { cases, .. }) in all_tested.iter_mut().zip(selected) {
        for (case, mut trial) in cases.into_iter().zip(&mut trials) {
            if trial.is_stale && trial.has_recording {
                let last = store::last_trial(snapshot.root(), &tested.skill, &case.id);
                trial.last_status = last.map(|last| last.status());
            }
            tested.case_trials.push(CaseTrial { case, trial });
        }
    }
    Ok(all_tested)
}

fn start_journal(
    job: &Job,
    root: &Path,
    selected: &[SkillCases],
    options: &Options,
) -> Option<Journal> {
    if !options.records {
        return None;
    }
    let paths: Vec<_> = selected
        .iter()
        .map(|selected| &selected.skill.path)
        .collect();
    let journal_options = JournalOptions {
        purpose: format!(
            "test {paths:?} {:?}{}",
            options.case, options.journal_suffix
        ),
        harness: options.harness.as_ref(),
        fresh: options.fresh,
    };
    Journal::start(job, root, &journal_options)
}

fn trial_options(
    job: &Job,
    subject: &TestSubject,
    case: &Case,
    journal: Option<&Journal>,
    options: &Options,
) -> TrialOptions {
    let root = subject.snapshot.root();
    let mut trial_options = TrialOptions {
        project: options.project.clone().unwrap_or_else(|| root.to_owned()),
        is_in_working_copy: options.project.as_ref().is_some_and(|real| real != root),
        harness: options.harness.clone(),
        grader: options.grader.clone(),
        ..TrialOptions::default()
    };
    if options.harness.is_none() && (job.model.is_none() || options.only_stale) {
        trial_options.recording = Some(root.join(recording::path(&subject.skill, case)));
    }
    if let Some(journal) = journal {
        let name = format!("{} {}", disk::slashed(&subject.skill.path), case.id);
        trial_options.journal = Some(journal.file(&name));
    }
    trial_options
}

/// Runs a case with the job's model, and writes its recording.
async fn run_and_record(
    mut job: Job,
    subject: &TestSubject,
    case: &Case,
    options: &TrialOptions,
) -> Result<Trial> {
    let root = subject.snapshot.root();
    let file = root.join(recording::path(&subject.skill, case));
    let skill_folder = root
        .join(subject.skill.folder())
        .real_path()
        .unwrap_or_default();
    // Only a live call is refused: a case that replays, or needs no model, has nothing to write.
    if let Err(failure) = check_recordable(&skill_folder, &file) {
        let message = format!("it could not be recorded, so the model was not called: {failure}");
        job.model = Some(Err(failure.kind.because(message)));
    }
    let mut trial = trial::run(&job, subject, case, options).await?;
    if !trial.is_complete() || trial.played.conversations.is_empty() {
        return Ok(trial);
    }

    let bytes = recording::bytes(&trial.played)?;
    if has_content(&file, &bytes) {
        return Ok(trial);
    }
    let written =
        check_recordable(&skill_folder, &file).and_then(|()| disk::write_atomic(&file, &bytes));
    match written {
        Ok(()) => tracing::debug!(skill = %trial.skill, case = %trial.case, "case recorded"),
        Err(failure) => {
            let mut message = format!("not recorded: {failure}");
            if options.journal.as_ref().is_some_and(|file| file.exists()) {
                message += "; its calls are kept, so running again is free";
            }
            trial.mark_unrecorded(failure.kind.because(message));
        }
    }
    Ok(trial)
}

fn check_recordable(skill_folder: &Path, file: &Path) -> Result<()> {
    disk::refuse_outside(skill_folder, file)?;
    destination::check_writable(file)
}

/// Whether the file has these bytes, apart from any line ends that git converted.
fn has_content(file: &Path, bytes: &[u8]) -> bool {
    match config::read_text(file) {
        Ok(Some(old)) => old.text.replace("\r\n", "\n").as_bytes() == bytes,
        _ => false,
    }
}
