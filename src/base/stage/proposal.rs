//! A set of changes for review, and what `--json` and the tools say of it.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::change::{Change, ChangeKind};
use crate::base::disk;

/// Changes that belong together, and what a reviewer should know about them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proposal {
    pub title: String,
    pub notes: Vec<String>,
    /// Made in this order. An edit to a moved file follows the move, and has the new path.
    pub changes: Vec<Change>,
    /// The user's folders in which it may write too, such as an agent's. A change there has an
    /// absolute path.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub user_folders: Vec<PathBuf>,
    /// It is accepted or rejected as a whole.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_indivisible: bool,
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
    /// Where a moved or copied file came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    from: Option<String>,
    diff: String,
}

impl ChangeReport {
    /// One for each file, even if the change takes a whole folder.
    fn of(change: &Change) -> Vec<Self> {
        let Some(transfer) = change.transfer() else {
            return vec![Self {
                path: disk::slashed(&change.path),
                change: change.kind(),
                from: None,
                diff: change.doc().to_string(),
            }];
        };
        let itself = [PathBuf::new()];
        let files = match transfer.files {
            [] => &itself,
            files => files,
        };
        let report_of = |file: &PathBuf| {
            let within = |folder: &Path| disk::slashed(&disk::normalize(&folder.join(file)));
            Self {
                path: within(&change.path),
                change: change.kind(),
                from: (transfer.from != change.path).then(|| within(transfer.from)),
                diff: String::new(),
            }
        };
        files.iter().map(report_of).collect()
    }
}

impl Proposal {
    /// Whether it moves, copies or removes anything. Its edits then make no sense without that.
    pub fn has_transfers(&self) -> bool {
        let mut changes = self.changes.iter();
        changes.any(|change| change.transfer().is_some())
    }

    /// A proposal without changes is never reported as applied.
    pub fn report(&self, state: ProposalState) -> ProposalReport {
        let mut changes = IndexMap::<String, ChangeReport>::new();
        for report in self.changes.iter().flat_map(ChangeReport::of) {
            match changes.get_mut(&report.path) {
                // A file that is moved and then edited has one entry.
                Some(moved) => moved.diff = report.diff,
                None => {
                    changes.insert(report.path.clone(), report);
                }
            }
        }
        ProposalReport {
            changes: changes.into_values().collect(),
            applied: state == ProposalState::Applied && !self.changes.is_empty(),
            notes: self.notes.clone(),
        }
    }
}
