//! A set of changes for review, and what `--json` and the tools say of it.

use serde::{Deserialize, Serialize};

use super::change::{Change, ChangeKind};
use crate::base::disk;

/// Changes that belong together, and what a reviewer should know about them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proposal {
    pub title: String,
    pub notes: Vec<String>,
    pub changes: Vec<Change>,
}

/// Whether a proposal was written to the project.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ProposalState {
    Applied,
    NotApplied,
}

/// A proposal as `--json` prints it.
#[derive(Serialize)]
pub struct ProposalReport {
    changes: Vec<ChangeReport>,
    applied: bool,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ChangeReport {
    path: String,
    change: ChangeKind,
    diff: String,
}

impl Proposal {
    /// A proposal without changes is never reported as applied.
    pub fn report(&self, state: ProposalState) -> ProposalReport {
        let changes = self.changes.iter().map(|change| ChangeReport {
            path: disk::slashed(&change.path),
            change: change.kind(),
            diff: change.doc().to_string(),
        });
        ProposalReport {
            changes: changes.collect(),
            applied: state == ProposalState::Applied && !self.changes.is_empty(),
            notes: self.notes.clone(),
        }
    }
}
