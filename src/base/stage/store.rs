//! Applies proposals, and keeps those that wait for review or can be undone. They lie in the user's
//! data folder, so that a repository cannot ship one.

use std::fs;
use std::path::{Path, PathBuf};

use super::change::Change;
use super::proposal::Proposal;
use super::writer::Writer;
use crate::base::config::{self, Home};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::{disk, encoding, text};

/// The folders, in the project's data folder, that hold one file for each proposal.
const PENDING: &str = "pending";
const APPLIED: &str = "applied";

/// The proposals of one project.
pub struct Store<'a> {
    pub home: &'a Home,
    pub root: &'a Path,
}

pub struct StoredProposal {
    /// Remove it once the proposal is applied or discarded.
    pub file: PathBuf,
    pub proposal: Proposal,
}

impl Store<'_> {
    /// Keeps a proposal for a later `apply`, so that paid work is not lost when nobody is there to
    /// review it. Returns its file.
    pub fn save_pending(&self, proposal: &Proposal) -> Result<PathBuf> {
        if let Ok(Some(waiting)) = self.newest(PENDING)
            && waiting.proposal.changes == proposal.changes
        {
            return Ok(waiting.file);
        }
        self.save(PENDING, proposal)
    }

    /// The newest proposal that waits for review.
    pub fn newest_pending(&self) -> Result<StoredProposal> {
        self.newest(PENDING)?.ok_or_else(|| {
            Kind::NotFound.because("no change is waiting for review in this project")
        })
    }

    /// The proposal that [`Self::undo`] would take back.
    pub fn newest_applied(&self) -> Result<StoredProposal> {
        self.newest(APPLIED)?.ok_or_else(|| {
            Kind::NotFound.because("there is no applied change to undo in this project")
        })
    }

    /// Writes all of the changes, or none.
    pub fn apply(&self, proposal: &Proposal) -> Result<()> {
        let writer = Writer::new(self.root, proposal);
        writer.check(&proposal.changes)?;
        for change in &proposal.changes {
            refuse_text_over_invalid(change)?;
        }
        // The undo record comes first, so that even a kill half-way can be undone.
        let undo_record = self.save(APPLIED, proposal)?;
        if let Err(failure) = writer.write(&proposal.changes) {
            if writer.write(&reversed(proposal)).is_ok() {
                let _ = fs::remove_file(undo_record);
            }
            return Err(failure);
        }
        tracing::debug!(files = proposal.changes.len(), "applied a proposal");
        Ok(())
    }

    /// Takes back the last proposal that was applied, and returns it.
    pub fn undo(&self) -> Result<Proposal> {
        let StoredProposal { file, proposal } = self.newest_applied()?;
        let changes = reversed(&proposal);
        let writer = Writer::new(self.root, &proposal);
        writer.check(&changes)?;
        writer.write(&changes)?;
        fs::remove_file(&file).map_err(|error| Failure::io("remove", &file, &error))?;
        tracing::debug!(files = changes.len(), "undid a proposal");
        Ok(proposal)
    }

    fn save(&self, folder: &str, proposal: &Proposal) -> Result<PathBuf> {
        let name = format!("{}.json", text::timestamped_name(&proposal.title));
        let file = self.home.project_data(self.root).join(folder).join(name);
        config::write_json(&file, proposal)?;
        Ok(file)
    }

    fn newest(&self, folder: &str) -> Result<Option<StoredProposal>> {
        let folder = self.home.project_data(self.root).join(folder);
        let newest = disk::plain_files(&folder)
            .filter(|file| {
                file.extension()
                    .is_some_and(|extension| extension == "json")
            })
            .max();
        let Some(file) = newest else {
            return Ok(None);
        };
        let proposal = config::read_json(&file)?;
        Ok(proposal.map(|proposal| StoredProposal { file, proposal }))
    }
}

/// One binary file may replace another, and any file may be deleted.
fn refuse_text_over_invalid(change: &Change) -> Result<()> {
    if let Some(old) = &change.old
        && let Some(new) = &change.new
        && encoding::decode(new).is_ok()
    {
        encoding::refuse_overwrite(&change.path, old)?;
    }
    Ok(())
}

fn reversed(proposal: &Proposal) -> Vec<Change> {
    let last_first = proposal.changes.iter().rev();
    last_first.map(Change::reversed).collect()
}
