//! Tests: tiers, recordings, baselines, comparisons and trigger evals.

pub mod affected;
pub mod baseline;
pub mod compare;
mod constraints;
pub mod destination;
pub mod estimate;
pub mod grade;
pub mod host;
pub mod in_harness;
pub mod journal;
pub mod new_case;
mod perform;
pub mod recording;
mod shims;
pub use shims::{own_tiers, record};
pub mod report;
mod scratch;
pub mod spending;
pub mod stats;
pub mod store;
pub mod suite;
pub mod trial;
pub mod triggers;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Pos};
use crate::base::disk;
use crate::base::doc::Tone;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Parse,
    Structural,
    Constraint,
    Assertion,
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

/// In rising order of concern.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Skip,
    /// The model or the harness broke, which says nothing about the skill.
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
}

impl fmt::Display for Tier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TestResult {
    pub skill: String,
    /// `None` for the tiers that concern the skill itself.
    pub case: Option<String>,
    pub tier: Tier,
    pub status: Status,
    pub message: String,
    /// Where to look.
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: Arc<Path>,
    #[serde(flatten)]
    pub at: Pos,
}

/// The two tiers that run nothing. `unresolved` is the first fault in its cascade, schemas or middleware.
pub fn static_tiers(skill: &Skill, unresolved: Option<&Diagnostic>) -> Vec<TestResult> {
    let result = |tier, status, message: &str| TestResult {
        skill: skill.name.clone(),
        case: None,
        tier,
        status,
        message: message.into(),
        path: skill.path.clone(),
        at: Pos::START,
    };
    let verdict = |tier, fault: Option<&Diagnostic>, fine| match fault {
        Some(fault) => TestResult {
            path: fault.path.clone(),
            at: fault.at,
            ..result(tier, Status::Fail, &fault.message)
        },
        None => result(tier, Status::Pass, fine),
    };
    let structural = match skill.broken {
        Some(_) => result(Tier::Structural, Status::Skip, "the file does not read"),
        None => verdict(
            Tier::Structural,
            unresolved,
            "the cascade, schemas and middleware resolve",
        ),
    };
    vec![
        verdict(
            Tier::Parse,
            skill.broken.as_ref().or(skill.compiled_fault()),
            "the file reads",
        ),
        structural,
    ]
}
