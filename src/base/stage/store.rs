//! Applying proposals, and keeping those that wait or can be undone. They lie in the user's data
//! folder, so that a repository cannot ship one.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Change, Proposal};
use crate::base::config::{self, Home};
use crate::base::disk;
use crate::base::failure::{Failure, Kind, Result};

/// A change holds the whole file twice, so none is of a file this large.
const MAX_REPLACED: u64 = 256 << 20;

pub struct Store<'a> {
    pub home: &'a Home,
    pub root: &'a Path,
}

impl Store<'_> {
    fn save(&self, shelf: &str, proposal: &Proposal) -> Result<PathBuf> {
        let file = self.home.project_data(self.root).join(shelf).join(format!(
            "{}.json",
            crate::base::text::stamped(&proposal.title)
        ));
        config::write_json(&file, proposal).map(|()| file)
    }

    fn newest(&self, shelf: &str) -> Result<Option<(PathBuf, Proposal)>> {
        let files = disk::plain_files(&self.home.project_data(self.root).join(shelf));
        let Some(file) = files
            .filter(|file| file.extension().is_some_and(|end| end == "json"))
            .max()
        else {
            return Ok(None);
        };
        Ok(config::read_json(&file)?.map(|proposal| (file, proposal)))
    }

    /// Keeps a proposal for later, so that paid work is not lost for want of an answer.
    pub fn hold(&self, proposal: &Proposal) -> Result<PathBuf> {
        match self.newest("pending") {
            Ok(Some((file, waiting))) if waiting.changes == proposal.changes => Ok(file),
            _ => self.save("pending", proposal),
        }
    }

    /// The newest proposal that waits, and its file, to remove once it is settled.
    pub fn pending(&self) -> Result<(PathBuf, Proposal)> {
        self.newest("pending")?.ok_or_else(|| {
            Kind::NotFound.because("no change is waiting for review in this project")
        })
    }

    /// Writes nothing if any file has changed meanwhile. The undo record comes first, so that even a
    /// kill half-way can be undone.
    pub fn apply(&self, proposal: &Proposal) -> Result<()> {
        self.vet(&proposal.changes)?;
        let record = self.save("applied", proposal)?;
        self.write(&proposal.changes).inspect_err(|_| {
            if self.write(&reversed(&proposal.changes)).is_ok() {
                let _ = fs::remove_file(record);
            }
        })
    }

    /// Takes back the last proposal that was applied.
    pub fn undo(&self) -> Result<Proposal> {
        let (file, proposal) = self.newest("applied")?.ok_or_else(|| {
            Kind::NotFound.because("there is no applied change to undo in this project")
        })?;
        let back = reversed(&proposal.changes);
        self.vet(&back)?;
        self.write(&back)?;
        fs::remove_file(&file).map_err(|error| Failure::io("remove", &file, &error))?;
        Ok(proposal)
    }

    fn vet(&self, changes: &[Change]) -> Result<()> {
        for change in changes {
            let file = self.root.join(&change.path);
            // Removing a link changes the folder that it lies in, wherever it leads.
            self.refuse_outside(disk::parent(&file))?;
            self.refuse_outside(&file)?;
            let now = match disk::read_limited(&file, MAX_REPLACED) {
                Ok(bytes) => Some(bytes),
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => None,
                Err(error) => return Err(Failure::io("replace", &change.path, &error)),
            };
            if now != change.old && now != change.new {
                let path = disk::slashed(&change.path);
                return Err(Kind::Denied
                    .because(format!("{path} has changed since, so nothing was written")));
            }
        }
        Ok(())
    }

    fn refuse_outside(&self, path: &Path) -> Result<()> {
        // A path that cannot be resolved, such as `absent/../link`, could lead anywhere once its folders are made.
        let real = disk::resolve(path).map_err(|error| Failure::io("write", path, &error))?;
        disk::refuse_outside(self.root, &real)?;
        // `.git` may itself be a link, to a folder of another name.
        if self
            .root
            .join(".git")
            .canonicalize()
            .is_ok_and(|repository| real.starts_with(repository))
        {
            return Err(Kind::Denied.because(format!("{} leads into .git", path.display())));
        }
        Ok(())
    }

    fn write(&self, changes: &[Change]) -> Result<()> {
        for change in changes {
            let file = self.root.join(&change.path);
            match &change.new {
                _ if fs::read(&file).ok() == change.new => {}
                Some(bytes) => disk::write_atomic(&file, bytes)?,
                None => {
                    fs::remove_file(&file).map_err(|error| Failure::io("remove", &file, &error))?;
                    file.ancestors()
                        .skip(1)
                        .take_while(|folder| *folder != self.root)
                        .all(|folder| fs::remove_dir(folder).is_ok());
                }
            }
        }
        Ok(())
    }
}

fn reversed(changes: &[Change]) -> Vec<Change> {
    changes
        .iter()
        .map(|change| Change {
            path: change.path.clone(),
            old: change.new.clone(),
            new: change.old.clone(),
        })
        .collect()
}
