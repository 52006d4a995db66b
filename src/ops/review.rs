//! Hold a proposed change for review, apply what the user accepts, and take it back.
//!
//! A proposal is saved before the user sees it, so that paid work survives a Ctrl-C or a closed
//! terminal at the question.

use std::path::{Path, PathBuf};

use crate::base::config::Home;
use crate::base::failure::{Failure, Result};
use crate::base::stage::store::{Store, StoredProposal};
use crate::base::stage::{Change, Proposal};

/// A proposal that waits for the user. If it is dropped, it goes on waiting.
#[derive(Clone)]
pub struct Pending {
    pub proposal: Proposal,
    /// Where it is saved. `None` if it is not, as when it changes nothing.
    file: Option<PathBuf>,
}

pub fn hold(home: &Home, root: &Path, proposal: &Proposal) -> Result<Pending> {
    let mut pending = Pending::unsaved(proposal.clone());
    if !proposal.changes.is_empty() {
        pending.file = Some(Store { home, root }.save_pending(proposal)?);
    }
    Ok(pending)
}

/// The newest proposal that waits.
pub fn newest(home: &Home, root: &Path) -> Result<Pending> {
    let StoredProposal { file, proposal } = Store { home, root }.newest_pending()?;
    Ok(Pending {
        proposal,
        file: Some(file),
    })
}

/// Writes a change that needs no review. It can be undone like any other.
pub fn apply(home: &Home, root: &Path, proposal: &Proposal) -> Result<()> {
    Store { home, root }.apply(proposal)
}

/// The proposal that [`undo`] would take back.
pub fn last_applied(home: &Home, root: &Path) -> Result<Proposal> {
    Ok(Store { home, root }.newest_applied()?.proposal)
}

/// Takes back the last proposal that was applied, and gives it.
pub fn undo(home: &Home, root: &Path) -> Result<Proposal> {
    Store { home, root }.undo()
}

impl Pending {
    /// For reviewing a proposal at once, when [`hold`] could not save it.
    pub fn unsaved(proposal: Proposal) -> Self {
        Self {
            proposal,
            file: None,
        }
    }

    pub fn is_saved(&self) -> bool {
        self.file.is_some()
    }

    /// Writes the accepted part, which may be nothing, and drops the rest. If that cannot be
    /// written, the whole proposal goes on waiting.
    pub fn settle(&self, home: &Home, root: &Path, accepted: &[Change]) -> Result<()> {
        if !accepted.is_empty() {
            let part = Proposal {
                title: self.proposal.title.clone(),
                notes: self.proposal.notes.clone(),
                changes: accepted.to_vec(),
                user_folders: self.proposal.user_folders.clone(),
                is_indivisible: self.proposal.is_indivisible,
            };
            apply(home, root, &part)?;
        }
        // The files are written, which matters more than a stale entry in the queue.
        let _ = self.discard();
        Ok(())
    }

    pub fn discard(&self) -> Result<()> {
        let Some(file) = &self.file else {
            return Ok(());
        };
        std::fs::remove_file(file).map_err(|error| Failure::io("remove", file, &error))
    }
}
