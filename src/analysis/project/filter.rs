//! Decides which entries of a folder belong to the project.

use std::collections::HashSet;
use std::fs::FileType;
use std::path::{Path, PathBuf};

use globset::GlobSet;

use super::exceptions::{self, Exception};
use crate::analysis::skill::Scope;
use crate::base::disk;
use crate::base::gitignore::{EntryKind, IgnoreRules};

/// A folder that belongs to the project.
#[derive(Clone, Debug)]
pub struct Folder {
    /// As the project names it.
    pub path: PathBuf,
    pub scope: Scope,
    /// What git ignores among its entries.
    pub rules: IgnoreRules,
}

impl Folder {
    /// What the project calls an entry of this folder.
    pub fn entry_path(&self, real_entry: &Path) -> PathBuf {
        self.path.join(real_entry.file_name().unwrap_or_default())
    }
}

#[derive(Default)]
pub struct Filter {
    /// The `exclude` of `skilldeck.toml`, and the top main skill's `{ignore: GLOB}` entries.
    pub excluded: GlobSet,
    /// The real paths that the user named, which count whatever git says.
    pub named: HashSet<PathBuf>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Admitted,
    /// Git ignores it, or it is another checkout. A name that is found nowhere else may be there.
    Ignored,
    /// It is never part of a project.
    Skipped,
}

impl Filter {
    /// Whether the entry of `folder` at `real` belongs. `file_type` is `None` if it is gone.
    pub fn admission(
        &self,
        folder: &Folder,
        real: &Path,
        file_type: Option<FileType>,
    ) -> Admission {
        let admission = self.admission_by_path(folder, real, file_type);
        let is_folder = file_type.is_some_and(|kind| EntryKind::of(kind) == EntryKind::Folder);
        if admission == Admission::Admitted && is_folder && self.is_other_checkout(folder, real) {
            return Admission::Ignored;
        }
        admission
    }

    /// Whether the subfolder at `real` is left out for being another worktree or clone.
    pub fn is_other_checkout(&self, folder: &Folder, real: &Path) -> bool {
        folder.rules.is_other_checkout(real)
            && self.exception(&folder.entry_path(real), real) == Exception::None
    }

    /// The part of [`Self::admission`] that needs no look into a subfolder.
    pub fn admission_by_path(
        &self,
        folder: &Folder,
        real: &Path,
        file_type: Option<FileType>,
    ) -> Admission {
        let name = real.file_name().unwrap_or_default();
        let path = folder.path.join(name);
        let is_temporary = [disk::TEMP_PREFIX, ".#"]
            .iter()
            .any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()));
        let is_skipped_folder =
            file_type.is_some_and(|kind| !kind.is_file()) && disk::is_skipped_folder(name);
        // In a worktree or a submodule, `.git` is a file.
        if is_temporary || is_skipped_folder || name == ".git" || self.excluded.is_match(&path) {
            return Admission::Skipped;
        }
        let Some(kind) = file_type.map(EntryKind::of) else {
            return Admission::Admitted;
        };
        if folder.rules.ignores(real, kind) && self.exception(&path, real) == Exception::None {
            Admission::Ignored
        } else {
            Admission::Admitted
        }
    }

    /// The subfolder of `parent` at `real`, once it is admitted. `rules` are git's inside it.
    pub fn enter(&self, parent: &Folder, real: &Path, mut rules: IgnoreRules) -> Folder {
        let path = parent.entry_path(real);
        let counts_despite_git = self.named.contains(real)
            || (rules.ignores_all_of(real) && self.exception(&path, real) == Exception::Whole);
        if counts_despite_git {
            rules = rules.sparing_folder(real);
        }
        Folder {
            path,
            scope: parent.scope,
            rules,
        }
    }

    fn exception(&self, path: &Path, real: &Path) -> Exception {
        if self.named.contains(real) {
            Exception::Whole
        } else {
            exceptions::for_entry(path, disk::parent(real))
        }
    }
}
