//! Changes that await review: made in a copy, shown as a diff, applied whole or in part, and undone.

mod change;
pub mod plans;
pub mod preview;
pub mod store;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

pub use change::{Change, Proposal};

use crate::disk::{self, Scratch};
use crate::failure::{Failure, Result};

/// Larger files are data, which no agent needs in its copy.
const MAX_COPIED: u64 = 8 << 20;

/// A copy of some of a project's files, for an agent to work in. Dropping it leaves no trace.
pub struct Stage {
    scratch: Scratch,
    project: PathBuf,
    /// What each copied file held, by its path in the project.
    originals: BTreeMap<PathBuf, Vec<u8>>,
}

impl Stage {
    /// Links are copied as the files that they lead to, and left out if those lie outside the project.
    pub fn copy<'a>(project: &Path, files: impl IntoIterator<Item = &'a Path>) -> Result<Self> {
        let (scratch, mut originals) = (Scratch::new()?, BTreeMap::new());
        for path in files {
            let Some(real) = project.join(path).canonicalize().ok().filter(|real| real.starts_with(project)) else {
                continue;
            };
            let Ok(bytes) = disk::read_limited(&real, MAX_COPIED) else { continue };
            disk::copy(&real, &scratch.path().join(path))?;
            originals.insert(path.to_owned(), bytes);
        }
        Ok(Self { scratch, project: project.to_owned(), originals })
    }

    pub fn root(&self) -> &Path {
        self.scratch.path()
    }

    /// A regular file of the copy. A link that an agent made could lead anywhere, and counts as nothing.
    pub fn read(&self, path: &Path) -> Option<Vec<u8>> {
        let real = self.root().join(path).canonicalize().ok().filter(|real| real.starts_with(self.root()))?;
        disk::read_limited(&real, MAX_COPIED).ok()
    }

    /// Writes a file of the copy, or removes it.
    pub fn put(&self, path: &Path, bytes: Option<&[u8]>) -> Result<()> {
        let file = self.root().join(path);
        disk::refuse_outside(self.root(), disk::parent(&file))?;
        match fs::remove_file(&file) {
            Err(error) if error.kind() != std::io::ErrorKind::NotFound => Err(Failure::io("replace", path, &error)),
            _ => bytes.map_or(Ok(()), |bytes| disk::write_atomic(&file, bytes)),
        }
    }

    /// The project's paths for these files of the copy, and for those that it was given.
    fn with_originals(&self, present: impl Iterator<Item = PathBuf>) -> BTreeSet<PathBuf> {
        let present = present.filter_map(|file| Some(file.strip_prefix(self.root()).ok()?.to_owned()));
        present.chain(self.originals.keys().cloned()).collect()
    }

    /// How the copy now differs from the project as it was.
    pub fn changes(&self) -> Vec<Change> {
        let paths = self.with_originals(disk::plain_files(self.root()));
        let change = |path: PathBuf| {
            // A file that was withheld from the copy still has to be shown as overwritten.
            let old = self.originals.get(&path).cloned().or_else(|| fs::read(self.project.join(&path)).ok());
            Change { old, new: self.read(&path), path }
        };
        paths.into_iter().map(change).filter(|change| change.old != change.new).collect()
    }

    /// The project has this file, and the copy was not given it.
    pub fn lacks(&self, path: &Path) -> bool {
        !self.originals.contains_key(path) && self.project.join(path).symlink_metadata().is_ok()
    }

    /// The paths that are new, changed or gone, in any folder and of any size.
    pub fn touched(&self) -> Vec<PathBuf> {
        self.with_originals(disk::all_files_and_links(self.root()))
            .into_iter()
            .filter(|path| self.originals.get(path).is_none_or(|old| self.read(path).as_ref() != Some(old)))
            .collect()
    }

    /// Takes back every change that `is_wanted` refuses, and names them.
    pub fn keep_only(&self, is_wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
        let stray = self.changes().into_iter().filter(|change| !is_wanted(&change.path));
        stray
            .map(|change| {
                self.put(&change.path, self.originals.get(&change.path).map(Vec::as_slice)).map(|()| change.path)
            })
            .collect()
    }
}
