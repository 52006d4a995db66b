//! One run of one case, checked tier by tier.
//!
//! The case runs in a scratch `workspace`, in skilldeck's own runtime (`execute`) or in a real
//! agent (`in_harness`). Code checks its `constraints`, and a model does the rest (`grade`). Every
//! model call goes through one replaying model (`playback`), so a recording covers the grading and
//! the simulated user too.

mod call_log;
mod claude_form;
mod commands;
mod constraints;
mod execute;
mod file_text;
pub mod grade;
mod in_harness;
mod inputs;
mod mocks;
mod outcome;
mod playback;
mod reach;
mod simulated_user;
mod subject;
mod values;
mod workspace;

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::Value;

pub use file_text::shown_text;
pub use inputs::{RunInputs, changed_between};
pub use outcome::{Check, Trial};
pub use reach::own_files;
pub use subject::{TestSubject, paragraph_naming};

use super::{Status, Tier};
use crate::analysis::cases::{self, Case, Constraint};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::model::Model;
use crate::model::harness::Harness;
use crate::runtime::{Job, LoadMode};
use constraints::Evidence;
use execute::{Execution, OwnRun};
use grade::{Grading, Work};
use in_harness::HarnessCase;
use outcome::Grade;
use playback::Playback;
use workspace::Workspace;

/// Goes before each item of a rubric, to make it a statement that can be graded.
const RUBRIC_PREFIX: &str = "In substance, the work is as expected here: ";
const NOT_RECORDED: &str = "not recorded yet, and no model is in use";

#[derive(Clone, Default)]
pub struct TrialOptions {
    /// The project whose permissions apply.
    pub project: PathBuf,
    /// The skill lies in an agent's copy of the project, which may have fixtures of its own.
    pub is_in_working_copy: bool,
    /// A recording, which is replayed where it matches.
    pub recording: Option<PathBuf>,
    /// A journal file, which is replayed too, and is added to after every live call.
    pub journal: Option<PathBuf>,
    /// Grade every tier even after one has failed, as a fair score needs.
    pub is_thorough: bool,
    /// Run in this real agent, instead of in skilldeck's own runtime.
    pub harness: Option<Harness>,
    /// Grades, and plays the user, in place of the job's model.
    pub grader: Option<Arc<dyn Model>>,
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
    if let Some(why) = &case.unsupported {
        return unstarted(Tier::Parse, Status::Skip, &format!("not run: {why}"));
    }
    let root = root_of_fixtures(subject, case, options);
    let mut workspace = match Workspace::with_files(job, root, &subject.skill, case) {
        Ok(workspace) => workspace,
        Err(failure) => return unstarted(Tier::Structural, Status::Fail, &failure.message),
    };
    let playback = match Playback::new(job, subject, case, &workspace, options) {
        Ok(playback) => playback,
        Err(failure) => return unstarted(Tier::Structural, Status::Error, &failure.message),
    };
    // A setup may take minutes, which is not worth it for a run that has no answers to get.
    let has_answers = job.model.is_some() || options.harness.is_some() || playback.had_recording;
    if !has_answers && !case.setup.is_empty() && subject.needs_model(case) {
        let mut trial =
            Trial::unstarted(subject, case, Tier::Structural, Status::Skip, NOT_RECORDED);
        trial.is_stale = true;
        return Ok(trial);
    }
    match workspace.set_up().await {
        Ok(()) => {}
        Err(failure) if failure.kind == Kind::Provider => {
            return unstarted(Tier::Structural, Status::Error, &failure.message);
        }
        Err(failure) => return unstarted(Tier::Structural, Status::Fail, &failure.message),
    }

    let events = Arc::new(Mutex::new(Vec::new()));
    let collected = events.clone();
    let listened = job
        .events
        .with_listener(move |event| lock(&collected).push(event.clone()));
    let with_model = |model| Job {
        model: Some(Ok(Arc::new(model))),
        events: listened.clone(),
        ..job.clone()
    };
    let runner = TrialRunner {
        job: with_model(playback.model.clone()),
        helper_job: with_model(playback.model.for_helpers()),
        subject,
        case,
        options,
        workspace,
        playback,
        load_mode: match job.model {
            Some(_) => LoadMode::Live,
            None => LoadMode::Replay,
        },
    };
    let mut trial = runner.run().await?;
    trial.events = mem::take(&mut *lock(&events));
    Ok(trial)
}

/// A case's files are the current ones, even when the skill is from an older revision. An agent's
/// copy may have newer ones, but lacks those that are large or ignored.
fn root_of_fixtures<'a>(
    subject: &'a TestSubject,
    case: &Case,
    options: &'a TrialOptions,
) -> &'a Path {
    let own = subject.snapshot.root();
    let bases = cases::file_bases(&subject.skill, &case.path);
    let is_in_own = |file: &String| bases.iter().any(|base| own.join(base).join(file).exists());
    let has_files = case.fixtures().next().is_some() || case.plugin.is_some();
    if !has_files || (options.is_in_working_copy && case.fixtures().all(is_in_own)) {
        return own;
    }
    &options.project
}

/// A trial that is ready to start.
struct TrialRunner<'a> {
    /// The models of these two are `playback`'s.
    job: Job,
    helper_job: Job,
    subject: &'a TestSubject,
    case: &'a Case,
    options: &'a TrialOptions,
    workspace: Workspace,
    playback: Playback,
    load_mode: LoadMode,
}

impl TrialRunner<'_> {
    async fn run(&self) -> Result<Trial> {
        let execution = self.execute().await;
        let mut trial = self.unchecked_trial(&execution);
        self.check_structure(&mut trial, &execution);
        if trial.status() == Status::Pass {
            self.check_constraints(&mut trial, &execution).await;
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
        trial.played = self.playback.finish();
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
                Some(file) => {
                    let fingerprint = playback::whole_fingerprint(subject, case, workspace);
                    run.execute_or_resume(file, &fingerprint).await
                }
                None => run.execute().await,
            };
        }
        let run = OwnRun {
            job,
            helper_job: &self.helper_job,
            project: &options.project,
            subject,
            case,
            workspace,
            load_mode: self.load_mode,
        };
        let mut execution = run.execute().await;
        let played = self.playback.model.summary();
        execution.turns = Some(played.turns);
        execution.cost.usage = played.usage;
        execution.cost.ms += played.replayed_ms;
        execution
    }

    /// What the run did, before any check is made.
    fn unchecked_trial(&self, execution: &Execution) -> Trial {
        let secrets = self.job.events.secrets();
        let played = self.playback.model.summary();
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
        let mut conversation = execution.conversation.clone();
        for exchange in &mut conversation {
            exchange.answer = secrets.hide(&exchange.answer);
        }
        Trial {
            result: secrets.hide_in(execution.outcome.as_ref().unwrap_or(&Value::Null)),
            error: failure.map(|failure| failure.kind.because(secrets.hide(&failure.message))),
            calls: execution.log.calls.clone(),
            conversation,
            usage: execution.cost.usage,
            ms: execution.cost.ms,
            model,
            is_replayed: turns > played.live_calls,
            has_recording: self.playback.had_recording,
            files: self.workspace.produced_files(),
            ..Trial::blank(self.subject, self.case)
        }
    }

    fn check_structure(&self, trial: &mut Trial, execution: &Execution) {
        let run_failure = execution.outcome.as_ref().err();
        let provider_failure = run_failure.filter(|failure| failure.kind == Kind::Provider);
        // The skill may have caught the model's failure, and its result then proves nothing.
        let model_failure = self.playback.model.summary().model_failure;
        let expects_failure = self
            .case
            .constraints
            .iter()
            .any(|constraint| matches!(constraint.bare(), Constraint::Throws(_)));
        let grade = if let Some(failure) = model_failure.as_ref().or(provider_failure) {
            self.grade_without_answer(trial, failure, "the skill or the case")
        } else if let Some(failure) = &trial.error
            && !expects_failure
        {
            Grade::new(Status::Fail, &failure.message)
        } else {
            Grade::new(Status::Pass, "")
        };
        trial.add_check(Tier::Structural, "it runs, and keeps its contract", grade);
    }

    async fn check_constraints(&self, trial: &mut Trial, execution: &Execution) {
        let evidence = Evidence {
            snapshot: &self.subject.snapshot,
            case: self.case,
            execution,
            workspace: &self.workspace,
        };
        for constraint in &self.case.constraints {
            let grade = evidence.check(constraint).await;
            trial.add_check(Tier::Constraint, constraint.to_string(), grade);
        }
    }

    /// The assertion and judge tiers.
    async fn grade_with_model(&self, trial: &mut Trial) {
        if self.case.assertions.is_empty() && self.case.rubric.is_empty() {
            return;
        }
        let work = self.work_of(trial);
        let tiers = [
            (Tier::Assertion, &self.case.assertions, ""),
            (Tier::Judge, &self.case.rubric, RUBRIC_PREFIX),
        ];
        for (tier, texts, prefix) in tiers {
            if texts.is_empty() || !self.is_worth_grading(trial) {
                continue;
            }
            let grading = Grading {
                job: &self.helper_job,
                task: &self.subject.request(self.case),
                circumstances: self.circumstances(),
                work: &work,
                prefix,
            };
            let conversations_before = self.playback.model.summary().conversations.len();
            let grades = match grading.grade(texts).await {
                Ok(grades) if grades.iter().any(|grade| grade.status == Status::Error) => {
                    self.playback.model.forget_after(conversations_before);
                    grades
                }
                Ok(grades) => grades,
                Err(failure) => {
                    let grade =
                        self.grade_without_answer(trial, &failure, "its checks or its output");
                    vec![grade; texts.len()]
                }
            };
            for (text, grade) in texts.iter().zip(grades) {
                trial.add_check(tier, text, grade);
            }
        }
    }

    fn work_of(&self, trial: &Trial) -> Work {
        let mut unchanged = Vec::new();
        for pattern in &self.case.graded_files {
            unchanged.extend(self.workspace.files_fitting(pattern));
        }
        unchanged.retain(|file| trial.files.iter().all(|made| made.name != file.name));
        let mut work = Work::of(trial, &unchanged);
        for text in [&mut work.outline, &mut work.details] {
            *text = self
                .job
                .events
                .secrets()
                .hide(&self.playback.model.portable(text));
        }
        work
    }

    /// Suites often assert that the skill was chosen or read, which a run that is handed it cannot
    /// show. A comparison says nothing, so that the grader cannot tell its arms apart.
    fn circumstances(&self) -> &'static str {
        let was_handed_skill = !self.case.lets_model_choose() && self.options.harness.is_none();
        if was_handed_skill && !self.options.is_thorough {
            "\n\nThe agent had chosen the skill under test, and read its SKILL.md, before this work \
             began. A statement that says only that is true, with the basis `given`."
        } else {
            ""
        }
    }

    fn is_worth_grading(&self, trial: &Trial) -> bool {
        trial.status() == Status::Pass || (self.options.is_thorough && trial.has_answers())
    }

    /// The grade of a check for which the model gave no answer. If that is because there is no
    /// model, the trial is marked as stale. `suspect` has changed, if no input is known to have.
    fn grade_without_answer(&self, trial: &mut Trial, failure: &Failure, suspect: &str) -> Grade {
        if failure.kind != Kind::NoModel {
            trial.lacks_answer = true;
            return Grade::new(Status::Error, &failure.message);
        }
        trial.is_stale = true;
        if !self.playback.had_recording {
            return Grade::new(Status::Skip, NOT_RECORDED);
        }
        trial.changed.clone_from(&self.playback.changed);
        let changes = self.playback.changes_in_words();
        let changes = changes.as_deref().unwrap_or(suspect);
        Grade::new(
            Status::Skip,
            format!("stale: {changes} changed since it was recorded"),
        )
    }
}
