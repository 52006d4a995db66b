//! Evidence about a skill: its test cases, baselines, comparisons, trigger evals and real use.
//!
//! A [`trial`] is one run of one case in a scratch folder, checked tier by tier. A [`suite`] makes
//! a trial of every case, and [`compare`] makes several with and without the skill.
//!
//! A failure of the model or the harness is an error, never a verdict on the skill. Calls that were
//! paid for go into a [`journal`], so that running again does not pay for them twice.

pub mod affected;
pub mod baseline;
pub mod compare;
pub mod destination;
pub mod drafting;
pub mod estimate;
mod harness;
pub mod journal;
pub mod marks;
pub mod new_case;
pub mod outputs;
pub mod plain_agent;
pub mod probe;
pub mod recording;
pub mod report;
pub mod runs;
mod selection;
pub mod spending;
pub mod state;
pub mod stats;
pub mod store;
pub mod suite;
pub mod trial;
pub mod triggers;
pub mod usage;
pub mod verdicts;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use trial::grade;

use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Pos};
use crate::base::disk;
use crate::base::doc::Tone;

/// The stages of a test, the cheapest first. A stage runs only if those before it passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    /// The skill's file, or the case, can be read.
    Parse,
    /// The skill's cascade resolves, and its run gives a result that fits `returns`.
    Structural,
    /// Checks that code makes on the result, the tool calls and the files.
    Constraint,
    /// Statements about the work, which a model grades.
    Assertion,
    /// A model compares the work with the expected output or a rubric.
    Judge,
}

impl Tier {
    pub const ALL: [Self; 5] = [
        Self::Parse,
        Self::Structural,
        Self::Constraint,
        Self::Assertion,
        Self::Judge,
    ];
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Parse => "parse",
            Self::Structural => "structural",
            Self::Constraint => "constraint",
            Self::Assertion => "assertion",
            Self::Judge => "judge",
        })
    }
}

/// In rising order of concern, so that the maximum of several is their overall status.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Skip,
    /// The model or the harness failed, which says nothing about the skill.
    Error,
    Fail,
}

impl Status {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Pass => "✓",
            Self::Skip => "○",
            Self::Error => "!",
            Self::Fail => "✗",
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::Pass => Tone::Good,
            Self::Skip => Tone::Dim,
            Self::Error => Tone::Warning,
            Self::Fail => Tone::Bad,
        }
    }

    /// Whether it says something about the skill.
    fn is_decided(self) -> bool {
        matches!(self, Self::Pass | Self::Fail)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Skip => "skip",
            Self::Error => "error",
            Self::Fail => "fail",
        })
    }
}

/// How one tier went, for a skill or for one of its cases.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TestResult {
    pub skill: String,
    /// `None` for the tiers that concern the skill itself.
    pub case: Option<String>,
    pub tier: Tier,
    pub status: Status,
    pub message: String,
    /// The file to look at: the case's, or the one that has the fault.
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: Arc<Path>,
    #[serde(flatten)]
    pub at: Pos,
}

impl TestResult {
    fn of_skill(skill: &Skill, tier: Tier, status: Status, message: &str) -> Self {
        Self {
            skill: skill.name.clone(),
            case: None,
            tier,
            status,
            message: message.into(),
            path: skill.path.clone(),
            at: Pos::START,
        }
    }

    fn of_fault(skill: &Skill, tier: Tier, fault: &Diagnostic) -> Self {
        Self {
            path: fault.path.clone(),
            at: fault.at,
            ..Self::of_skill(skill, tier, Status::Fail, &fault.message)
        }
    }
}

/// The results of the two tiers that run nothing. `unresolved` is the first fault in the skill's
/// cascade, schemas or middleware.
pub fn static_tiers(skill: &Skill, unresolved: Option<&Diagnostic>) -> Vec<TestResult> {
    let parse = match skill.broken.as_ref().or(skill.compiled_fault()) {
        Some(fault) => TestResult::of_fault(skill, Tier::Parse, fault),
        None => TestResult::of_skill(skill, Tier::Parse, Status::Pass, "the file reads"),
    };
    let structural = if skill.broken.is_some() {
        TestResult::of_skill(
            skill,
            Tier::Structural,
            Status::Skip,
            "the file does not read",
        )
    } else if let Some(fault) = unresolved {
        TestResult::of_fault(skill, Tier::Structural, fault)
    } else {
        let message = "the cascade, schemas and middleware resolve";
        TestResult::of_skill(skill, Tier::Structural, Status::Pass, message)
    };
    vec![parse, structural]
}
