//! The copy of a project that an agent works in, and what has changed there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::change::{Change, Operation};
use super::stamp::Stamp;
use crate::base::disk::{self, RealPath, Scratch};
use crate::base::failure::{Failure, Result};

/// Larger files are data, which no agent needs in its copy.
const MAX_COPIED: u64 = 8 << 20;

/// A copy of some of a project's files, for an agent to work in. Dropping it leaves no trace.
pub struct Stage {
    scratch: Scratch,
    project: PathBuf,
    /// Each copied file as it was when the copy was made, by its path in the project.
    stamps: BTreeMap<PathBuf, Stamp>,
    /// What the files that may be proposed held before the work began; `None` for one that did not
    /// exist. These are the only contents that are kept in memory.
    tracked: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

impl Stage {
    /// Links are copied as the files that they lead to, and left out if those lie outside the
    /// project.
    pub fn copy<'a>(project: &Path, files: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let scratch = Scratch::new()?;
        let files: Vec<_> = files.into_iter().collect();
        let copied: Vec<_> = files
            .par_iter()
            .map(|path| copy_file(project, scratch.path(), path))
            .collect::<Result<_>>()?;
        let mut stamps = BTreeMap::new();
        for (path, stamp) in files.into_iter().zip(copied) {
            if let Some(stamp) = stamp {
                stamps.insert(path.to_owned(), stamp);
            }
        }
        tracing::debug!(files = stamps.len(), folder = ?scratch.path(), "copied the project");
        Ok(Self {
            scratch,
            project: project.to_owned(),
            stamps,
            tracked: BTreeMap::new(),
        })
    }

    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    /// Makes a file one that [`Self::changes`] reports. Call it before anything writes the file.
    /// The change is then from what the file holds now, so an edit that the user makes meanwhile is
    /// a conflict when it is applied.
    pub fn track(&mut self, path: &Path) {
        if self.tracked.contains_key(path) {
            return;
        }
        // A file that was left out of the copy still has to be shown as overwritten.
        let original = if self.stamps.contains_key(path) {
            self.read(path)
        } else {
            self.read_from_project(path)
        };
        self.tracked.insert(path.to_owned(), original);
    }

    /// A regular file of the copy. A link that an agent made could lead anywhere, and counts as
    /// nothing.
    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        read_within(self.root(), path)
    }

    fn read_from_project(&self, path: &Path) -> Option<Vec<u8>> {
        read_within(&self.project, path)
    }

    /// Writes a file of the copy, or removes it. It is executable if the project's file is.
    pub fn put(&self, path: &Path, bytes: Option<&[u8]>) -> Result<()> {
        let file = self.root().join(path);
        disk::refuse_outside(self.root(), disk::parent(&file))?;
        if let Err(error) = fs::remove_file(&file)
            && error.kind() != ErrorKind::NotFound
        {
            return Err(Failure::io("replace", path, &error));
        }
        let Some(bytes) = bytes else {
            return Ok(());
        };
        disk::write_atomic(&file, bytes)?;
        if disk::is_executable(&self.project.join(path)) {
            self.make_executable(path)?;
        }
        Ok(())
    }

    pub fn make_executable(&self, path: &Path) -> Result<()> {
        let file = self.root().join(path);
        disk::refuse_outside(self.root(), &file)?;
        disk::make_executable(&file).map_err(|error| Failure::io("write", path, &error))
    }

    /// Makes again in the copy a change that [`Self::changes`] gave.
    pub fn redo(&mut self, change: &Change) -> Result<()> {
        self.track(&change.path);
        self.put(&change.path, change.new.as_deref())?;
        if change.operation == Operation::Program {
            self.make_executable(&change.path)?;
        }
        Ok(())
    }

    /// Tracks the files that lie in a folder of the copy now.
    pub fn track_folder(&mut self, folder: &Path) {
        for file in disk::plain_files(&self.root().join(folder)) {
            self.track(&disk::relative(self.root(), &file));
        }
    }

    /// How the tracked files now differ from what they were.
    pub fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::new();
        for (path, old) in &self.tracked {
            let new = self.read(path);
            // A file that the copy never had was not deleted.
            let is_left_out = new.is_none() && !self.stamps.contains_key(path);
            if *old != new && !is_left_out {
                let mut change = Change::write(path, old.clone(), new);
                if disk::is_executable(&self.root().join(path))
                    && !disk::is_executable(&self.project.join(path))
                {
                    change.operation = Operation::Program;
                }
                changes.push(change);
            }
        }
        changes
    }

    /// Whether the project has this file and the copy was not given it.
    pub fn lacks(&self, path: &Path) -> bool {
        !self.stamps.contains_key(path) && self.project.join(path).symlink_metadata().is_ok()
    }

    /// The paths that were made, written or removed, among the copied files and those that are
    /// `present`.
    fn written(&self, present: impl Iterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
        let mut written = BTreeSet::new();
        for file in present {
            if let Ok(path) = file.strip_prefix(self.root())
                && !self.stamps.contains_key(path)
            {
                written.insert(path.to_owned());
            }
        }
        for (path, stamp) in &self.stamps {
            if Stamp::of(&self.root().join(path)) != Some(*stamp) {
                written.insert(path.clone());
            }
        }
        written
    }

    /// The paths that are new, changed or gone, in any folder and of any size.
    pub fn touched(&self) -> Vec<PathBuf> {
        self.written(disk::all_files_and_links(self.root()))
            .into_iter()
            .filter(|path| !self.is_same_as_in_project(path))
            .collect()
    }

    /// A copied file may be written again with the bytes that it had.
    fn is_same_as_in_project(&self, path: &Path) -> bool {
        if !self.stamps.contains_key(path) {
            return false;
        }
        let in_copy = self.read(path);
        in_copy.is_some() && in_copy == self.read_from_project(path)
    }

    /// Takes back the changes to every file but these, and those in these folders.
    pub fn revert_all_but(&mut self, kept: &[&Path]) -> Result<()> {
        for path in self.written(disk::plain_files(self.root())) {
            if kept.iter().any(|kept| path.starts_with(kept)) {
                continue;
            }
            self.put(&path, None)?;
            if !self.stamps.contains_key(&path) {
                continue;
            }
            if let Some(original) = self.tracked.get(&path) {
                self.put(&path, original.as_deref())?;
            } else if let Some(stamp) = copy_file(&self.project, self.root(), &path)? {
                self.stamps.insert(path, stamp);
            }
        }
        Ok(())
    }
}

/// Copies one file of the project. `None` if it is left out: it is too large or unreadable, or lies
/// outside.
fn copy_file(project: &Path, stage: &Path, path: &Path) -> Result<Option<Stamp>> {
    let Ok(real) = project.join(path).real_path() else {
        return Ok(None);
    };
    let Ok(metadata) = fs::metadata(&real) else {
        return Ok(None);
    };
    if !real.starts_with(project) || !metadata.is_file() || metadata.len() > MAX_COPIED {
        return Ok(None);
    }
    let copy = stage.join(path);
    if let Err(failure) = disk::copy(&real, &copy) {
        let is_readable = fs::File::open(&real).is_ok();
        return if is_readable { Err(failure) } else { Ok(None) };
    }
    let stamp =
        Stamp::of_new_copy(&copy, &metadata).map_err(|error| Failure::io("copy", &real, &error))?;
    Ok(Some(stamp))
}

/// `None` also for a link that leads out of `root`.
fn read_within(root: &Path, path: &Path) -> Option<Vec<u8>> {
    let real = root.join(path).real_path().ok()?;
    if !real.starts_with(root) {
        return None;
    }
    disk::read_limited(&real, MAX_COPIED).ok()
}
