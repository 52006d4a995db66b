//! One run of one case, checked tier by tier.
//!
//! The case runs in a scratch `workspace`, in skilldeck's own runtime (`execute`) or in a real
//! agent (`in_harness`). Code checks its `constraints`, and a model does the rest (`grade`). Every
//! model call goes through one replaying model, so a recording covers the grading too.

mod constraints;
mod execute;
pub mod grade;
mod in_harness;
mod outcome;
mod subject;
mod workspace;

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

pub use outcome::{Check, Trial};
pub use subject::TestSubject;

use super::{Status, Tier, recording};
use crate::analysis::cases::{Case, Constraint};
use crate::base::disk;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::model::harness::Harness;
use crate::model::replay::{Placeholder, Recording, ReplayModel, ReplayOptions};
use crate::runtime::{Job, LoadMode};
use constraints::Evidence;
use execute::Execution;
use in_harness::HarnessCase;
use outcome::Grade;
use workspace::Workspace;

/// Goes before each item of a rubric, to make it a statement that can be graded.
const RUBRIC_PREFIX: &str = "In substance, the work is as expected here: ";

#[derive(Clone, Default)]
pub struct TrialOptions {
    /// The project whose permissions apply.
    pub project: PathBuf,
    /// A recording, which is replayed where it matches.
    pub recording: Option<PathBuf>,
    /// A journal file, which is replayed too, and is added to after every live call.
    pub journal: Option<PathBuf>,
    /// Grade every tier even after one has failed, as a fair score needs.
    pub is_thorough: bool,
    /// Run in this real agent, instead of in skilldeck's own runtime.
    pub harness: Option<Harness>,
}

/// It fails only if the job is cancelled. Whatever else goes wrong is among the trial's checks.
pub async fn run(
    job: &Job,
    subject: &TestSubject,
    case: &Case,
    options: &TrialOptions,
) -> Result<Trial> {
    let unstarted =
        |tier, status, why: &str| Ok(Trial::unstarted(subject, case, tier, status, why));
    if let Some(fault) = &case.fault {
        return unstarted(Tier::Parse, Status::Fail, fault);
    }
    // A mistake in a constraint should show at once, not after a paid run.
    if let Some(fault) = case.faults().next() {
        return unstarted(Tier::Constraint, Status::Fail, fault);
    }
    // A case's files are always the current ones, even when the skill is from an older revision.
    let has_files = !case.files.is_empty() || case.plugin.is_some();
    let root = if has_files {
        &options.project
    } else {
        subject.snapshot.root()
    };
    let workspace = match Workspace::prepare(job, root, &subject.skill, case).await {
        Ok(workspace) => workspace,
        Err(failure) => return unstarted(Tier::Structural, Status::Fail, &failure.message),
    };
    let recorded = match load_recorded(options) {
        Ok(recorded) => recorded,
        Err(failure) => return unstarted(Tier::Structural, Status::Error, &failure.message),
    };

    let had_recording = !recorded.conversations.is_empty();
    let fingerprint = fingerprint(subject, case, &workspace);
    let replay = ReplayModel::new(ReplayOptions {
        live: job.model.clone(),
        recorded: recorded.conversations,
        renamings: recorded.renamings,
        context: fingerprint.clone(),
        placeholders: placeholders(subject, &workspace),
        journal: options.journal.clone(),
        ..ReplayOptions::default()
    });
    let load_mode = match job.model {
        Some(_) => LoadMode::Live,
        None => LoadMode::Replay,
    };
    let events = Arc::new(Mutex::new(Vec::new()));
    let collected = events.clone();
    let job = Job {
        model: Some(Ok(Arc::new(replay.clone()))),
        events: job
            .events
            .with_listener(move |event| lock(&collected).push(event.clone())),
        ..job.clone()
    };
    let runner = TrialRunner {
        job,
        subject,
        case,
        options,
        workspace,
        replay,
        fingerprint,
        had_recording,
        load_mode,
    };
    let mut trial = runner.run().await?;
    trial.events = mem::take(&mut *lock(&events));
    Ok(trial)
}

fn load_recorded(options: &TrialOptions) -> Result<Recording> {
    let mut recorded = Recording::default();
    for file in options.journal.iter().chain(&options.recording) {
        let mut more = recording::load_with_renamings(file)?;
        recorded.conversations.append(&mut more.conversations);
        recorded.renamings.append(&mut more.renamings);
    }
    Ok(recorded)
}

/// All that the run is given. A recording matches only while this stays the same.
fn fingerprint(subject: &TestSubject, case: &Case, workspace: &Workspace) -> String {
    let skills = recording::fingerprint(&subject.snapshot, &subject.offered_skills(case));
    json!([
        skills,
        case.prompt,
        case.args,
        case.mocks,
        workspace.fingerprint
    ])
    .to_string()
}

/// The folders that differ between machines, and what stands for them in a recording.
fn placeholders(subject: &TestSubject, workspace: &Workspace) -> Vec<Placeholder> {
    let root = subject.snapshot.root();
    let skill_folder = disk::normalize(&root.join(subject.skill.folder()));
    let folders = [
        ("{{work}}", workspace.path()),
        ("{{skill}}", &skill_folder),
        ("{{project}}", root),
    ];
    let mut placeholders = Vec::new();
    for (mark, path) in folders {
        // A path as short as `/app` would be found in unrelated text.
        if path.parent().is_some_and(|parent| parent != Path::new("/")) {
            placeholders.push(Placeholder {
                mark,
                path: disk::slashed(path),
            });
        }
    }
    placeholders
}

/// A trial that is ready to start.
struct TrialRunner<'a> {
    /// Its model is `replay`.
    job: Job,
    subject: &'a TestSubject,
    case: &'a Case,
    options: &'a TrialOptions,
    workspace: Workspace,
    replay: ReplayModel,
    fingerprint: String,
    had_recording: bool,
    load_mode: LoadMode,
}

impl TrialRunner<'_> {
    async fn run(&self) -> Result<Trial> {
        let execution = self.execute().await;
        let mut trial = self.unchecked_trial(&execution);
        self.check_structure(&mut trial, &execution);
        if trial.status() == Status::Pass {
            self.check_constraints(&mut trial, &execution);
            self.grade_with_model(&mut trial).await;
        }
        if self.job.cancel.is_cancelled() {
            return Err(Kind::Cancelled.because("stopped"));
        }

        for check in &mut trial.checks {
            check.evidence = self.job.events.secrets().hide(&check.evidence);
        }
        let why_skipped = match trial.checks.last() {
            Some(check) if check.status == Status::Skip => check.evidence.clone(),
            _ => "an earlier tier did not pass".into(),
        };
        trial.skip_remaining_tiers(self.case, &why_skipped);
        trial.played = self.replay.summary();
        trial.played.model_failure = trial.played.model_failure.or(execution.harness_failure);

        if trial.is_stale {
            tracing::debug!(skill = %trial.skill, case = %trial.case, "case stale");
        } else if trial.is_replayed {
            tracing::debug!(skill = %trial.skill, case = %trial.case, "case replayed");
        }
        Ok(trial)
    }

    async fn execute(&self) -> Execution {
        let Self {
            job,
            subject,
            case,
            options,
            workspace,
            ..
        } = self;
        if let Some(harness) = &options.harness {
            let run = HarnessCase {
                job,
                harness,
                subject,
                case,
                folder: workspace.path(),
            };
            return match &options.journal {
                Some(file) => run.execute_or_resume(file, &self.fingerprint).await,
                None => run.execute().await,
            };
        }
        let project = &options.project;
        let mut execution =
            execute::execute(job, project, subject, case, workspace, self.load_mode).await;
        let played = self.replay.summary();
        execution.cost.usage = played.usage;
        execution.cost.ms += played.replayed_ms;
        execution
    }

    /// What the run did, before any check is made.
    fn unchecked_trial(&self, execution: &Execution) -> Trial {
        let secrets = self.job.events.secrets();
        let played = self.replay.summary();
        let model = match &self.options.harness {
            Some(harness) => Some(harness.name.clone()),
            None => {
                let answered = played
                    .conversations
                    .iter()
                    .find(|conversation| !conversation.turns.is_empty());
                answered.map(|conversation| conversation.model.clone())
            }
        };
        let turns: usize = played
            .conversations
            .iter()
            .map(|conversation| conversation.turns.len())
            .sum();
        let failure = execution.outcome.as_ref().err();
        Trial {
            skill: self.subject.skill.name.clone(),
            case: self.case.id.clone(),
            result: secrets.hide_in(execution.outcome.as_ref().unwrap_or(&Value::Null)),
            error: failure.map(|failure| failure.kind.because(secrets.hide(&failure.message))),
            calls: execution.calls.clone(),
            usage: execution.cost.usage,
            ms: execution.cost.ms,
            model,
            is_replayed: turns > played.live_calls,
            has_recording: self.had_recording,
            files: self.workspace.produced_files(),
            ..Trial::default()
        }
    }

    fn check_structure(&self, trial: &mut Trial, execution: &Execution) {
        let run_failure = execution.outcome.as_ref().err();
        let provider_failure = run_failure.filter(|failure| failure.kind == Kind::Provider);
        // The skill may have caught the model's failure, and its result then proves nothing.
        let model_failure = self.replay.summary().model_failure;
        let expects_failure = self
            .case
            .constraints
            .iter()
            .any(|constraint| matches!(constraint, Constraint::Throws(_)));
        let grade = if let Some(failure) = model_failure.as_ref().or(provider_failure) {
            self.grade_without_answer(trial, failure)
        } else if let Some(failure) = &trial.error
            && !expects_failure
        {
            Grade::new(Status::Fail, &failure.message)
        } else {
            Grade::new(Status::Pass, "")
        };
        trial.add_check(Tier::Structural, "it runs, and keeps its contract", grade);
    }

    fn check_constraints(&self, trial: &mut Trial, execution: &Execution) {
        let evidence = Evidence {
            snapshot: &self.subject.snapshot,
            case: self.case,
            execution,
            workspace: &self.workspace,
        };
        for constraint in &self.case.constraints {
            trial.add_check(
                Tier::Constraint,
                constraint.to_string(),
                evidence.check(constraint),
            );
        }
    }

    /// The assertion and judge tiers.
    async fn grade_with_model(&self, trial: &mut Trial) {
        if self.case.assertions.is_empty() && self.case.rubric.is_empty() {
            return;
        }
        let task = self.subject.request(self.case);
        let work = grade::describe_work(&trial.result, &trial.calls, &trial.files);
        let work = self.job.events.secrets().hide(&self.replay.portable(&work));
        let tiers = [
            (Tier::Assertion, &self.case.assertions, ""),
            (Tier::Judge, &self.case.rubric, RUBRIC_PREFIX),
        ];
        for (tier, texts, prefix) in tiers {
            if texts.is_empty() || !self.is_worth_grading(trial) {
                continue;
            }
            let statements: Vec<_> = texts.iter().map(|text| format!("{prefix}{text}")).collect();
            let grades = match grade::grade(&self.job, &task, &work, &statements).await {
                Ok(grades) => grades,
                Err(failure) => vec![self.grade_without_answer(trial, &failure); texts.len()],
            };
            for (text, grade) in texts.iter().zip(grades) {
                trial.add_check(tier, text, grade);
            }
        }
    }

    fn is_worth_grading(&self, trial: &Trial) -> bool {
        trial.status() == Status::Pass || (self.options.is_thorough && trial.pass_rate().is_some())
    }

    /// The grade of a check for which the model gave no answer. If that is because there is no
    /// model, the trial is marked as stale.
    fn grade_without_answer(&self, trial: &mut Trial, failure: &Failure) -> Grade {
        if failure.kind != Kind::NoModel {
            return Grade::new(Status::Error, &failure.message);
        }
        trial.is_stale = true;
        let why = if self.had_recording {
            "stale: the skill, the case or the work to be graded changed since it was recorded"
        } else {
            "not recorded yet, and no model is in use"
        };
        Grade::new(Status::Skip, why)
    }
}
