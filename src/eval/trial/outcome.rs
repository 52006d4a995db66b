//! What one run of a case did, and how each of its checks went.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::file_text::shown_text;
use super::subject::TestSubject;
use crate::analysis::cases::Case;
use crate::base::event::{Event, Usage};
use crate::base::failure::Failure;
use crate::base::text::{excerpt, pretty};
use crate::eval::{Status, TestResult, Tier};
use crate::model::replay::ReplaySummary;

/// The text of the check that a trial gets when it does not start.
const CAN_RUN: &str = "the case can run";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    pub skill: String,
    pub case: String,
    /// The request, as a user would have typed it.
    pub prompt: String,
    pub checks: Vec<Check>,
    /// The ways in which the case was not run as it is written.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub caveats: Vec<String>,
    /// Null if the run failed.
    pub result: Value,
    pub error: Option<Failure>,
    pub calls: Vec<ToolUse>,
    /// Empty unless the user said more than one thing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conversation: Vec<Exchange>,
    /// Of the run alone, without grading. Replayed turns count as they did when they were made.
    pub usage: Usage,
    pub ms: u64,
    /// The model or harness that answered, live or in the recording.
    pub model: Option<String>,
    /// At least one of the run's turns came from a recording or a journal.
    pub is_replayed: bool,
    /// It needs a call that no recording has, and there was no model to make it.
    pub is_stale: bool,
    /// If it is stale, what has changed since it was recorded, as far as that is known.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub changed: Vec<String>,
    /// If it is stale, how it went when it last ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_status: Option<Status>,
    /// The model or the harness failed, in the run or in its grading.
    #[serde(skip)]
    pub lacks_answer: bool,
    /// There was a recording to try, whether or not it matched.
    #[serde(skip)]
    pub has_recording: bool,
    #[serde(skip)]
    pub files: Vec<OutputFile>,
    #[serde(skip)]
    pub events: Vec<Event>,
    /// Its conversations with the model, those of the grading included.
    #[serde(skip)]
    pub played: ReplaySummary,
}

/// One thing that was demanded of the run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub tier: Tier,
    /// The demand, in words.
    pub text: String,
    pub status: Status,
    /// What was found, or why it was not checked.
    pub evidence: String,
}

/// How a check went.
#[derive(Clone)]
pub(super) struct Grade {
    pub status: Status,
    pub evidence: String,
}

impl Grade {
    pub fn new(status: Status, evidence: impl Into<String>) -> Self {
        Self {
            status,
            evidence: evidence.into(),
        }
    }
}

/// A call that the run made to a tool or to another skill.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    pub name: String,
    pub args: Value,
    pub was_refused: bool,
    /// What it returned, or its error. A long one is cut.
    #[serde(default)]
    pub result: String,
}

impl ToolUse {
    const MAX_RESULT_BYTES: usize = 30_000;

    pub(super) fn new(name: &str, args: Value) -> Self {
        Self {
            name: name.to_owned(),
            args,
            was_refused: false,
            result: String::new(),
        }
    }

    pub(super) fn set_result(&mut self, text: &str) {
        self.result = text[..text.floor_char_boundary(Self::MAX_RESULT_BYTES)].to_owned();
    }
}

/// One message of the user's, and the answer to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exchange {
    pub user: String,
    pub answer: String,
}

/// A file that the run made or changed.
#[derive(Clone, PartialEq)]
pub struct OutputFile {
    /// Relative to the folder that the case ran in.
    pub name: String,
    pub bytes: Vec<u8>,
}

impl Trial {
    pub(super) fn blank(subject: &TestSubject, case: &Case) -> Self {
        Self {
            skill: subject.skill.name.clone(),
            case: case.id.clone(),
            prompt: subject.request(case),
            caveats: case.caveats.clone(),
            ..Self::default()
        }
    }

    /// The trial of a case that cannot start: one check with this status, and the rest skipped.
    pub fn unstarted(
        subject: &TestSubject,
        case: &Case,
        tier: Tier,
        status: Status,
        why: &str,
    ) -> Self {
        let mut trial = Self::blank(subject, case);
        trial.add_check(tier, CAN_RUN, Grade::new(status, why));
        let why_skipped = if status == Status::Skip {
            why
        } else {
            "an earlier tier failed"
        };
        trial.skip_remaining_tiers(case, why_skipped);
        trial
    }

    /// The fault in the case that kept it from starting, if one did.
    pub fn why_unstarted(&self) -> Option<&str> {
        self.checks
            .iter()
            .find(|check| check.text == CAN_RUN && check.status == Status::Fail)
            .map(|check| check.evidence.as_str())
    }

    /// The worst status among its checks.
    pub fn status(&self) -> Status {
        let statuses = self.checks.iter().map(|check| check.status);
        statuses.max().unwrap_or(Status::Skip)
    }

    /// The worst status in one tier, or `None` if the case has no check there.
    pub fn tier(&self, tier: Tier) -> Option<Status> {
        self.checks
            .iter()
            .filter(|check| check.tier == tier)
            .map(|check| check.status)
            .max()
    }

    /// Whether every call that it needed was answered. If not, the run's journal must be kept, so
    /// that running again finishes the rest.
    pub fn is_complete(&self) -> bool {
        self.played.model_failure.is_none()
    }

    pub fn has_error(&self) -> bool {
        self.checks
            .iter()
            .any(|check| check.status == Status::Error)
    }

    /// Whether it ran, and every model that was asked gave an answer, be it unreadable.
    pub fn has_answers(&self) -> bool {
        !self.is_stale && !self.lacks_answer && self.tier(Tier::Structural) != Some(Status::Error)
    }

    /// The checks that count for its score: the case's own demands or, with none, that it runs.
    pub fn scored(&self) -> impl Iterator<Item = &Check> {
        let is_demand = |check: &Check| check.tier > Tier::Structural;
        let has_demands = self.checks.iter().any(is_demand);
        self.checks
            .iter()
            .filter(move |check| is_demand(check) || !has_demands)
    }

    /// One result for each tier that the case has, and then one for its caveats.
    pub fn results(&self, case: &Case) -> Vec<TestResult> {
        let mut results = Vec::new();
        let mut add = |tier, status, message| {
            results.push(TestResult {
                skill: self.skill.clone(),
                case: Some(self.case.clone()),
                tier,
                status,
                message,
                path: case.path.clone(),
                at: case.at,
            });
        };
        for tier in Tier::ALL {
            if let Some(status) = self.tier(tier) {
                add(tier, status, self.tier_message(tier, status));
            }
        }
        if !self.caveats.is_empty() {
            add(Tier::Parse, Status::Skip, self.caveats.join("; "));
        }
        results
    }

    /// Describes the checks of a tier that have this status, of which there must be one.
    fn tier_message(&self, tier: Tier, status: Status) -> String {
        let checks: Vec<_> = self
            .checks
            .iter()
            .filter(|check| check.tier == tier && check.status == status)
            .collect();
        let first = checks[0];
        match status {
            Status::Pass if checks.len() > 1 => format!("all {} hold", checks.len()),
            Status::Pass => excerpt(&first.text, 200),
            Status::Skip => match self.last_verdict_in_words() {
                Some(last) => format!("{}; {last}", first.evidence),
                None => first.evidence.clone(),
            },
            _ if tier <= Tier::Structural || first.text == CAN_RUN => first.evidence.clone(),
            _ => {
                let messages: Vec<_> = checks.into_iter().map(Check::failure_message).collect();
                messages.join("; ")
            }
        }
    }

    /// "stale: references/a.md changed since it was recorded"
    pub fn why_stale(&self) -> Option<&str> {
        let skipped = self
            .checks
            .iter()
            .find(|check| check.status == Status::Skip)?;
        Some(&skipped.evidence)
    }

    /// Whether it ran, and passed or failed.
    pub fn has_verdict(&self) -> bool {
        self.status().is_decided() && !self.is_stale
    }

    /// The result, and what the files that it made hold.
    pub fn output_text(&self) -> String {
        let mut text = pretty(&self.result) + "\n";
        for file in &self.files {
            text += &format!("[{}]\n{}\n", file.name, shown_text(&file.bytes).trim_end());
        }
        text
    }

    fn last_verdict_in_words(&self) -> Option<&'static str> {
        match self.last_status? {
            Status::Pass => Some("it passed before that"),
            Status::Fail => Some("it failed before that"),
            Status::Skip | Status::Error => None,
        }
    }

    /// Notes that its calls were paid for and could not be recorded. That is an error, and keeps
    /// the run's journal.
    pub fn mark_unrecorded(&mut self, failure: Failure) {
        self.add_check(
            Tier::Structural,
            "it is recorded",
            Grade::new(Status::Error, &failure.message),
        );
        self.played.model_failure = Some(failure);
    }

    pub(super) fn add_check(&mut self, tier: Tier, text: impl Into<String>, grade: Grade) {
        self.checks.push(Check {
            tier,
            text: text.into(),
            status: grade.status,
            evidence: grade.evidence,
        });
    }

    /// Adds a skipped check for each demand in the tiers that were not reached.
    pub(super) fn skip_remaining_tiers(&mut self, case: &Case, why: &str) {
        let reached = self.checks.last().map_or(Tier::Parse, |check| check.tier);
        let constraints: Vec<_> = case.constraints.iter().map(ToString::to_string).collect();
        let demands = [
            (Tier::Constraint, &constraints),
            (Tier::Assertion, &case.assertions),
            (Tier::Judge, &case.rubric),
        ];
        for (tier, texts) in demands {
            if tier > reached {
                for text in texts {
                    self.add_check(tier, text, Grade::new(Status::Skip, why));
                }
            }
        }
    }
}

impl Check {
    fn failure_message(&self) -> String {
        let demand = excerpt(&self.text, 200);
        match self.tier {
            Tier::Constraint => format!("wanted: {demand}; {}", self.evidence),
            _ => format!("{demand}: {}", self.evidence),
        }
    }
}
