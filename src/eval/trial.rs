//! One run of one case, through every tier.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::constraints::Evidence;
use super::in_harness::{self, Spent};
use super::perform::{self, Performance};
pub use super::perform::{TestSubject, ToolUse};
use super::scratch::Folder;
pub use super::shims::trial::*; // shim
use super::{Status, TestResult, Tier, grade, recording};
use crate::analysis::cases::{Case, Constraint};
use crate::base::disk;
use crate::base::event::{Event, Usage};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::base::text::excerpt;
use crate::model::replay::{Played, ReplayModel, Setup};
use crate::runtime::Job;

const CAN_RUN: &str = "the case can run";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub tier: Tier,
    pub text: String,
    pub status: Status,
    pub evidence: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    pub skill: String,
    pub case: String,
    pub checks: Vec<Check>,
    pub result: Value,
    pub error: Option<Failure>,
    pub calls: Vec<ToolUse>,
    /// Of the run alone, without grading. Replayed turns count as they did when they were made.
    pub usage: Usage,
    pub ms: u64,
    /// The model that answered, now or in the recording.
    pub model: Option<String>,
    pub is_replayed: bool,
    /// A live call is needed that no recording has.
    pub is_stale: bool,
    #[serde(skip)]
    pub files: Vec<(String, Vec<u8>)>,
    #[serde(skip)]
    pub events: Vec<Event>,
    #[serde(skip)]
    pub played: Played,
}

/// How a trial gets its turns.
#[derive(Clone, Default)]
pub struct TrialOptions {
    /// The project whose permissions apply.
    pub project: PathBuf,
    /// Replayed where it matches.
    pub recording: Option<PathBuf>,
    pub journal: Option<PathBuf>,
    /// Grade every tier even after one has failed, as a fair score needs.
    pub is_thorough: bool,
    /// Run it there, instead of in skilldeck's own loop.
    pub harness: Option<crate::model::harness::Harness>,
}

impl Trial {
    pub fn status(&self) -> Status {
        self.checks
            .iter()
            .map(|check| check.status)
            .max()
            .unwrap_or(Status::Skip)
    }

    pub fn tier(&self, tier: Tier) -> Option<Status> {
        self.checks
            .iter()
            .filter(|check| check.tier == tier)
            .map(|check| check.status)
            .max()
    }

    /// The case's own demands; or, if it makes none, that it runs.
    pub fn scored(&self) -> impl Iterator<Item = &Check> {
        let has_demands = self
            .checks
            .iter()
            .any(|check| check.tier > Tier::Structural);
        self.checks
            .iter()
            .filter(move |check| check.tier > Tier::Structural || !has_demands)
    }

    /// The share of checks passed. `None` if the model broke or was missing, which is no verdict.
    pub fn pass_rate(&self) -> Option<f64> {
        let is_void = self.is_stale
            || self
                .checks
                .iter()
                .any(|check| check.status == Status::Error);
        (!is_void).then(|| {
            self.scored()
                .filter(|check| check.status == Status::Pass)
                .count() as f64
                / self.scored().count().max(1) as f64
        })
    }

    /// One row for each tier that the case has.
    pub fn results(&self, case: &Case) -> Vec<TestResult> {
        let row = |tier| {
            let status = self.tier(tier)?;
            let telling: Vec<_> = self
                .checks
                .iter()
                .filter(|check| check.tier == tier && check.status == status)
                .collect();
            let message = match status {
                Status::Pass if telling.len() > 1 => format!("all {} hold", telling.len()),
                Status::Pass => excerpt(&telling[0].text, 200),
                _ if status == Status::Skip
                    || tier <= Tier::Structural
                    || telling[0].text == CAN_RUN =>
                {
                    telling[0].evidence.clone()
                }
                _ => telling
                    .iter()
                    .map(|check| match tier {
                        Tier::Constraint => {
                            format!("wanted: {}; {}", excerpt(&check.text, 200), check.evidence)
                        }
                        _ => format!("{}: {}", excerpt(&check.text, 200), check.evidence),
                    })
                    .collect::<Vec<_>>()
                    .join("; "),
            };
            Some(TestResult {
                skill: self.skill.clone(),
                case: Some(self.case.clone()),
                tier,
                status,
                message,
                path: case.path.clone(),
                at: case.at,
            })
        };
        Tier::ALL.into_iter().filter_map(row).collect()
    }

    fn note(
        &mut self,
        tier: Tier,
        text: impl Into<String>,
        status: Status,
        evidence: impl Into<String>,
    ) {
        self.checks.push(Check {
            tier,
            text: text.into(),
            status,
            evidence: evidence.into(),
        });
    }

    /// Its calls were paid for and could not be recorded. That is an error, which keeps the run's journal.
    pub fn unrecorded(&mut self, failure: Failure) {
        self.note(
            Tier::Structural,
            "it is recorded",
            Status::Error,
            &failure.message,
        );
        self.played.broke = Some(failure);
    }

    /// Skips whatever has not been checked yet.
    fn skip_rest(mut self, case: &Case, why: &str) -> Self {
        let reached = self.checks.last().map_or(Tier::Parse, |check| check.tier);
        let demands = [
            (
                Tier::Constraint,
                case.constraints.iter().map(ToString::to_string).collect(),
            ),
            (Tier::Assertion, case.assertions.clone()),
            (Tier::Judge, case.rubric.clone()),
        ];
        for (tier, texts) in demands.into_iter().filter(|(tier, _)| *tier > reached) {
            texts
                .into_iter()
                .for_each(|text: String| self.note(tier, text, Status::Skip, why));
        }
        self
    }

    /// A case that cannot start.
    pub fn unstarted(
        subject: &TestSubject,
        case: &Case,
        tier: Tier,
        status: Status,
        why: &str,
    ) -> Self {
        let mut trial = Self {
            skill: subject.skill.name.clone(),
            case: case.id.clone(),
            ..Self::default()
        };
        trial.note(tier, CAN_RUN, status, why);
        trial.skip_rest(
            case,
            if status == Status::Skip {
                why
            } else {
                "an earlier tier failed"
            },
        )
    }

    pub fn why_unstarted(&self) -> Option<&str> {
        self.checks
            .iter()
            .find(|check| check.text == CAN_RUN && check.status == Status::Fail)
            .map(|check| check.evidence.as_str())
    }

    /// What a missing turn makes of a check.
    fn interrupted(&mut self, failure: &Failure, had_recording: bool) -> (Status, String) {
        self.is_stale |= failure.kind == Kind::NoModel;
        match failure.kind {
            Kind::NoModel if had_recording => (
                Status::Skip,
                "stale: the skill, the case or the work to be graded changed since it was recorded"
                    .into(),
            ),
            Kind::NoModel => (
                Status::Skip,
                "not recorded yet, and no model is in use".into(),
            ),
            _ => (Status::Error, failure.message.clone()),
        }
    }
}

pub async fn run(
    job: &Job,
    subject: &TestSubject,
    case: &Case,
    plan: &TrialOptions,
) -> Result<Trial> {
    let unstarted = |tier, why: &str| Ok(Trial::unstarted(subject, case, tier, Status::Fail, why));
    if let Some(fault) = &case.fault {
        return unstarted(Tier::Parse, fault);
    }
    // A slip should show at once, not only after a paid run.
    if let Some(why) = case.faults().next() {
        return unstarted(Tier::Constraint, why);
    }
    // The cases are always today's, even when the skill is from an older revision.
    let folder = match Folder::lay(
        job,
        if case.files.is_empty() && case.plugin.is_none() {
            subject.snapshot.root()
        } else {
            &plan.project
        },
        &subject.skill,
        case,
    )
    .await
    {
        Ok(folder) => folder,
        Err(failure) => return unstarted(Tier::Structural, &failure.message),
    };
    let known = match [&plan.journal, &plan.recording]
        .into_iter()
        .flatten()
        .map(|file| recording::load(file))
        .collect::<Result<Vec<_>>>()
    {
        Ok(known) => known.concat(),
        Err(failure) => {
            return Ok(Trial::unstarted(
                subject,
                case,
                Tier::Structural,
                Status::Error,
                &failure.message,
            ));
        }
    };
    let had_recording = !known.is_empty();
    let root = subject.snapshot.root();
    let places = [
        ("{{work}}", folder.path().to_owned()),
        (
            "{{skill}}",
            disk::normalize(&root.join(subject.skill.folder())),
        ),
        ("{{project}}", root.to_owned()),
    ];
    let given = json!([
        recording::fingerprint(&subject.snapshot, &subject.skills(case)),
        case.prompt,
        case.args,
        case.mocks,
        folder.identity
    ])
    .to_string();
    let replay = ReplayModel::new(Setup {
        live: job.model.clone(),
        known,
        context: given.clone(),
        places: places
            .into_iter()
            .filter(|(_, path)| path.parent().is_some_and(|above| above != Path::new("/")))
            .map(|(mark, path)| (mark, disk::slashed(&path)))
            .collect(),
        journal: plan.journal.clone(),
    });
    let events = Arc::new(Mutex::new(Vec::new()));
    let seen = events.clone();
    let job = Job {
        model: Some(Ok(Arc::new(replay.clone()))),
        events: job
            .events
            .tapped(move |event| lock(&seen).push(event.clone())),
        ..job.clone()
    };

    let started = Instant::now();
    let (performance, spent) = match &plan.harness {
        Some(harness) => {
            let journal = plan.journal.as_deref().map(|file| (file, given.as_str()));
            in_harness::perform(&job, harness, subject, case, folder.path(), journal).await
        }
        None => {
            let performance = perform::perform(&job, &plan.project, subject, case, &folder).await;
            let Played {
                usage, replayed_ms, ..
            } = replay.played();
            (
                performance,
                Spent {
                    usage,
                    ms: started.elapsed().as_millis() as u64 + replayed_ms,
                    broke: None,
                },
            )
        }
    };
    let (played, secrets) = (replay.played(), job.events.secrets());
    let mut trial = Trial {
        skill: subject.skill.name.clone(),
        case: case.id.clone(),
        result: secrets.hide_in(performance.outcome.as_ref().unwrap_or(&Value::Null)),
        error: performance
            .outcome
            .as_ref()
            .err()
            .map(|failure| failure.kind.because(secrets.hide(&failure.message))),
        calls: performance.calls.clone(),
        usage: spent.usage,
        ms: spent.ms,
        model: played
            .takes
            .iter()
            .find(|take| !take.turns.is_empty())
            .map(|take| take.model.clone()),
        is_replayed: played
            .takes
            .iter()
            .map(|take| take.turns.len())
            .sum::<usize>()
            > played.live_calls,
        files: folder.produced(),
        ..Trial::default()
    };

    trial.model = plan
        .harness
        .as_ref()
        .map(|harness| harness.name.clone())
        .or(trial.model);
    let evidence = Evidence {
        snapshot: &subject.snapshot,
        case,
        run: &performance,
        folder: &folder,
    };
    if run_tiers(&mut trial, &evidence, &played, had_recording)
        && (plan.is_thorough || trial.status() == Status::Pass)
    {
        let (task, work) = (
            perform::request(subject, case),
            replay.portable(&grade::describe_work(
                &trial.result,
                &trial.calls,
                &trial.files,
            )),
        );
        graded_tiers(
            &job,
            &mut trial,
            case,
            (&task, &secrets.hide(&work)),
            plan.is_thorough,
            had_recording,
        )
        .await;
    }
    if job.cancel.is_cancelled() {
        return Err(Kind::Cancelled.because("stopped"));
    }
    trial
        .checks
        .iter_mut()
        .for_each(|check| check.evidence = secrets.hide(&check.evidence));
    let why = trial
        .checks
        .last()
        .filter(|check| check.status == Status::Skip)
        .map_or_else(
            || "an earlier tier did not pass".into(),
            |check| check.evidence.clone(),
        );
    (trial.played, trial.events) = (replay.played(), std::mem::take(&mut *lock(&events)));
    trial.played.broke = trial.played.broke.or(spent.broke);
    Ok(trial.skip_rest(case, &why))
}

/// The structural and constraint tiers. Returns whether there is a result to grade.
fn run_tiers(trial: &mut Trial, evidence: &Evidence, played: &Played, had_recording: bool) -> bool {
    let Performance { outcome, .. } = evidence.run;
    let expects_failure = evidence
        .case
        .constraints
        .iter()
        .any(|constraint| matches!(constraint, Constraint::Throws(_)));
    let broke = played.broke.as_ref().or(outcome
        .as_ref()
        .err()
        .filter(|failure| failure.kind == Kind::Provider));
    let (status, why) = match (broke, &trial.error) {
        (Some(failure), _) => trial.interrupted(failure, had_recording),
        (None, Some(failure)) if !expects_failure => (Status::Fail, failure.message.clone()),
        _ => (Status::Pass, String::new()),
    };
    trial.note(
        Tier::Structural,
        "it runs, and keeps its contract",
        status,
        why,
    );
    for constraint in evidence
        .case
        .constraints
        .iter()
        .filter(|_| status == Status::Pass)
    {
        let (status, found) = evidence
            .check(constraint)
            .map_or_else(|found| (Status::Fail, found), |found| (Status::Pass, found));
        trial.note(Tier::Constraint, constraint.to_string(), status, found);
    }
    status == Status::Pass
}

async fn graded_tiers(
    job: &Job,
    trial: &mut Trial,
    case: &Case,
    (task, work): (&str, &str),
    is_thorough: bool,
    had_recording: bool,
) {
    for (tier, texts, lead) in [
        (Tier::Assertion, &case.assertions, ""),
        (
            Tier::Judge,
            &case.rubric,
            "In substance, the work is as expected here: ",
        ),
    ] {
        if texts.is_empty()
            || !(trial.status() == Status::Pass || (is_thorough && trial.pass_rate().is_some()))
        {
            continue;
        }
        let statements: Vec<_> = texts.iter().map(|text| format!("{lead}{text}")).collect();
        let grades = grade::grade(job, task, work, &statements)
            .await
            .unwrap_or_else(|failure| {
                vec![trial.interrupted(&failure, had_recording); texts.len()]
            });
        texts
            .iter()
            .zip(grades)
            .for_each(|(text, (status, evidence))| trial.note(tier, text, status, evidence));
    }
}
