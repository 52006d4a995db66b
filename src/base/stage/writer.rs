//! Makes changes on the disk, once it is sure that none would lose anything or leave the project.
//!
//! A change that is already made is passed over, so an interrupted proposal can be applied again,
//! or undone.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::change::{Change, Operation, TRASH, Transfer};
use super::proposal::Proposal;
use crate::base::disk::RealPath;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::{config, disk};

/// A change holds the whole file twice, so none is of a file this large.
const MAX_REPLACED: u64 = 256 << 20;

pub struct Writer<'a> {
    root: &'a Path,
    user_folders: &'a [PathBuf],
    /// Those of the proposal as it was applied, even while it is being undone.
    transfers: Vec<Transfer<'a>>,
}

impl<'a> Writer<'a> {
    pub fn new(root: &'a Path, proposal: &'a Proposal) -> Self {
        Self {
            root,
            user_folders: &proposal.user_folders,
            transfers: proposal
                .changes
                .iter()
                .filter_map(Change::transfer)
                .collect(),
        }
    }

    /// Fails if a file lies outside the project, or has changed since its change was made.
    pub fn check(&self, changes: &[Change]) -> Result<()> {
        for change in changes {
            match change.transfer() {
                Some(transfer) => self.check_transfer(change, transfer)?,
                None => self.check_edit(change)?,
            }
        }
        Ok(())
    }

    fn check_transfer(&self, change: &Change, Transfer { from, to, .. }: Transfer) -> Result<()> {
        self.refuse_entry_outside(from)?;
        self.refuse_entry_outside(to)?;
        let is_removal = matches!(change.operation, Operation::Remove { .. });
        // On macOS and Windows, a move to `B.md` would replace `b.md`, unless that is its source.
        let is_respelling = disk::slashed(from).to_lowercase() == disk::slashed(to).to_lowercase();
        let is_taken = if is_respelling {
            self.exists(to)
        } else {
            self.root.join(to).symlink_metadata().is_ok()
        };
        match (self.exists(from), is_taken) {
            (true, true) => Err(refusal(to, "exists already")),
            (false, false) if !is_removal => Err(refusal(from, "is gone")),
            _ => Ok(()),
        }
    }

    fn check_edit(&self, change: &Change) -> Result<()> {
        let path = self.before_transfer(&change.path);
        let path = path.as_ref().unwrap_or(&change.path);
        self.refuse_entry_outside(path)?;
        if change.operation != Operation::Link {
            self.refuse_outside(&self.root.join(path))?;
        }
        let on_disk = self.content(change, path)?;
        if on_disk != change.old && on_disk != change.new {
            return Err(refusal(path, "has changed since"));
        }
        Ok(())
    }

    /// Where a file still is, if the move or copy that brings it to `path` has not been made.
    fn before_transfer(&self, path: &Path) -> Option<PathBuf> {
        self.transfers.iter().find_map(|transfer| {
            let source = disk::moved(path, transfer.to, transfer.from)?;
            if self.exists(transfer.to) {
                return None;
            }
            Some(source)
        })
    }

    fn exists(&self, path: &Path) -> bool {
        disk::exists_as_spelt(&self.root.join(path))
    }

    /// The file's bytes, or the link's target.
    fn content(&self, change: &Change, path: &Path) -> Result<Option<Vec<u8>>> {
        let file = self.root.join(path);
        let read = match change.operation {
            Operation::Link => fs::read_link(&file).map(|it| disk::slashed(&it).into_bytes()),
            _ => disk::read_limited(&file, MAX_REPLACED),
        };
        match read {
            Ok(bytes) => Ok(Some(bytes)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Failure::io("replace", path, &error)),
        }
    }

    /// Moving or removing a link changes the folder that it lies in, wherever it leads.
    fn refuse_entry_outside(&self, path: &Path) -> Result<()> {
        match path.file_name() {
            Some(name) if !name.eq_ignore_ascii_case(".git") => {
                self.refuse_outside(disk::parent(&self.root.join(path)))
            }
            _ => Err(refusal(path, "is no file of the project")),
        }
    }

    fn refuse_outside(&self, path: &Path) -> Result<()> {
        // A path that cannot be resolved, such as `absent/../link`, could lead anywhere once its
        // folders are made.
        let real = disk::resolve(path).map_err(|error| Failure::io("write", path, &error))?;
        let holds_it =
            |folder: &PathBuf| disk::resolve(folder).is_ok_and(|it| real.starts_with(it));
        if !self.user_folders.iter().any(holds_it) {
            disk::refuse_outside(self.root, &real)?;
        }
        // `.git` may itself be a link, to a folder of another name.
        if let Ok(repository) = self.root.join(".git").real_path()
            && real.starts_with(repository)
        {
            return Err(Kind::Denied.because(format!("{} leads into .git", path.display())));
        }
        Ok(())
    }

    pub fn write(&self, changes: &[Change]) -> Result<()> {
        for change in changes {
            match change.transfer() {
                Some(transfer) => self.make_transfer(change, transfer)?,
                None => self.make_edit(change)?,
            }
            tracing::debug!(path = ?change.path, change = change.verb(), "wrote a staged change");
        }
        Ok(())
    }

    fn make_transfer(&self, change: &Change, transfer: Transfer) -> Result<()> {
        if !self.exists(transfer.from) || self.exists(transfer.to) {
            return Ok(());
        }
        let from = self.root.join(transfer.from);
        let to = self.root.join(transfer.to);
        match change.operation {
            Operation::Copy { .. } => return disk::copy_tree(&from, &to),
            Operation::Remove { .. } => drop(config::state_folder(self.root, TRASH)?),
            _ => {}
        }
        fs::create_dir_all(disk::parent(&to))
            .and_then(|()| fs::rename(&from, &to))
            .map_err(|error| Failure::io("move", transfer.from, &error))?;
        self.remove_empty_folders_above(&from);
        Ok(())
    }

    fn make_edit(&self, change: &Change) -> Result<()> {
        // Edits follow their move, so one whose move is not made has nothing to undo.
        if self.before_transfer(&change.path).is_some()
            || self.content(change, &change.path).ok().as_ref() == Some(&change.new)
        {
            return Ok(());
        }
        let file = self.root.join(&change.path);
        match &change.new {
            Some(target) if change.operation == Operation::Link => {
                disk::write_link(&file, Path::new(&*String::from_utf8_lossy(target)))
            }
            Some(bytes) if change.operation == Operation::Program => {
                disk::write_atomic(&file, bytes)?;
                disk::make_executable(&file).map_err(|error| Failure::io("write", &file, &error))
            }
            Some(bytes) => disk::write_atomic(&file, bytes),
            None => {
                disk::remove_file_or_link(&file)
                    .map_err(|error| Failure::io("remove", &file, &error))?;
                self.remove_empty_folders_above(&file);
                Ok(())
            }
        }
    }

    fn remove_empty_folders_above(&self, path: &Path) {
        for folder in path.ancestors().skip(1) {
            let is_top = folder == self.root || self.user_folders.iter().any(|it| it == folder);
            if is_top || fs::remove_dir(folder).is_err() {
                break;
            }
        }
    }
}

fn refusal(path: &Path, why: &str) -> Failure {
    let path = disk::slashed(path);
    Kind::Denied.because(format!("{path} {why}, so nothing was written"))
}
