//! Applies proposals, and keeps those that wait for review or can be undone. They lie in the user's
//! data folder, so that a repository cannot ship one.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::change::Change;
use super::proposal::Proposal;
use crate::base::config::{self, Home};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::{disk, encoding, text};

/// A change holds the whole file twice, so none is of a file this large.
const MAX_REPLACED: u64 = 256 << 20;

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

    /// Writes all of the changes, or none.
    pub fn apply(&self, proposal: &Proposal) -> Result<()> {
        for change in &proposal.changes {
            self.check_applies(change)?;
            refuse_text_over_invalid(change)?;
        }
        // The undo record comes first, so that even a kill half-way can be undone.
        let undo_record = self.save(APPLIED, proposal)?;
        if let Err(failure) = self.write_all(&proposal.changes) {
            if self.write_all(&reversed(proposal)).is_ok() {
                let _ = fs::remove_file(undo_record);
            }
            return Err(failure);
        }
        tracing::debug!(files = proposal.changes.len(), "applied a proposal");
        Ok(())
    }

    /// Takes back the last proposal that was applied, and returns it.
    pub fn undo(&self) -> Result<Proposal> {
        let Some(StoredProposal { file, proposal }) = self.newest(APPLIED)? else {
            return Err(
                Kind::NotFound.because("there is no applied change to undo in this project")
            );
        };
        let changes = reversed(&proposal);
        for change in &changes {
            self.check_applies(change)?;
        }
        self.write_all(&changes)?;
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

    /// Fails if the file lies outside the project, or has changed since the change was made.
    fn check_applies(&self, change: &Change) -> Result<()> {
        let file = self.root.join(&change.path);
        // Removing a link changes the folder that it lies in, wherever it leads.
        self.refuse_outside(disk::parent(&file))?;
        self.refuse_outside(&file)?;
        let on_disk = match disk::read_limited(&file, MAX_REPLACED) {
            Ok(bytes) => Some(bytes),
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) => return Err(Failure::io("replace", &change.path, &error)),
        };
        if on_disk != change.old && on_disk != change.new {
            let path = disk::slashed(&change.path);
            let message = format!("{path} has changed since, so nothing was written");
            return Err(Kind::Denied.because(message));
        }
        Ok(())
    }

    fn refuse_outside(&self, path: &Path) -> Result<()> {
        // A path that cannot be resolved, such as `absent/../link`, could lead anywhere once its
        // folders are made.
        let real = disk::resolve(path).map_err(|error| Failure::io("write", path, &error))?;
        disk::refuse_outside(self.root, &real)?;
        // `.git` may itself be a link, to a folder of another name.
        if let Ok(repository) = self.root.join(".git").canonicalize()
            && real.starts_with(repository)
        {
            return Err(Kind::Denied.because(format!("{} leads into .git", path.display())));
        }
        Ok(())
    }

    fn write_all(&self, changes: &[Change]) -> Result<()> {
        for change in changes {
            let file = self.root.join(&change.path);
            if fs::read(&file).ok() == change.new {
                continue;
            }
            match &change.new {
                Some(bytes) => disk::write_atomic(&file, bytes)?,
                None => self.remove_with_empty_folders(&file)?,
            }
            tracing::debug!(path = ?change.path, change = change.verb(), "wrote a staged change");
        }
        Ok(())
    }

    fn remove_with_empty_folders(&self, file: &Path) -> Result<()> {
        fs::remove_file(file).map_err(|error| Failure::io("remove", file, &error))?;
        for folder in file.ancestors().skip(1) {
            if folder == self.root || fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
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
    proposal.changes.iter().map(Change::reversed).collect()
}
