//! What sets the run of a plan's step apart: where it may write, and how it can fail.

use std::sync::{Arc, Mutex};

use crate::base::git::CommitAccess;
use crate::base::sync::lock;

/// The default is a run that belongs to no plan.
#[derive(Clone, Default)]
pub struct PlanStep {
    /// If set, only the paths that these globs cover may be written.
    pub writes: Option<Vec<String>>,
    /// Set for a git step.
    pub git: Option<CommitAccess>,
    /// `None` outside a plan.
    pub setbacks: Option<Arc<Mutex<Setbacks>>>,
}

/// What went wrong while a step ran, for its plan to judge afterwards.
#[derive(Default)]
pub struct Setbacks {
    /// The reason that it gave to `step-fail`.
    pub gave_up: Option<String>,
    /// Why its latest refused write was refused.
    pub refused_write: Option<String>,
}

impl PlanStep {
    /// Whether its `writes` name anything, which grants it the tools to write there.
    pub fn lists_writes(&self) -> bool {
        self.writes.as_ref().is_some_and(|globs| !globs.is_empty())
    }

    pub fn is_read_only(&self) -> bool {
        self.git.is_none() && self.writes.as_ref().is_some_and(Vec::is_empty)
    }

    pub fn give_up(&self, reason: &str) {
        if let Some(setbacks) = &self.setbacks {
            lock(setbacks).gave_up = Some(reason.to_owned());
        }
    }

    pub fn has_given_up(&self) -> bool {
        let setbacks = self.setbacks.as_ref();
        setbacks.is_some_and(|setbacks| lock(setbacks).gave_up.is_some())
    }

    pub fn note_refused_write(&self, why: &str) {
        if let Some(setbacks) = &self.setbacks {
            lock(setbacks).refused_write = Some(why.to_owned());
        }
    }
}
