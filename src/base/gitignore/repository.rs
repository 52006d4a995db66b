//! What a repository adds to the `.gitignore` files: its excludes, and the files that it tracks.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::gitconfig_excludes_path;

use super::ignore_file::{IgnoreFile, read_text};
use crate::base::{disk, git};

#[derive(Debug)]
pub struct Repository {
    pub root: PathBuf,
    /// Sorted. Git is asked only when a pattern first matches something.
    tracked: OnceLock<Vec<String>>,
}

impl Repository {
    pub fn at(root: &Path) -> Self {
        Self {
            root: root.to_owned(),
            tracked: OnceLock::new(),
        }
    }

    /// The user's global excludes, then the repository's `info/exclude`.
    pub fn exclude_files(&self) -> Vec<Arc<IgnoreFile>> {
        let git_folder = git_folder(&self.root).unwrap_or_else(|| self.root.join(".git"));
        // A worktree shares its clone's `info/exclude`.
        let common_folder = match read_text(&git_folder.join("commondir")) {
            Some(relative) => git_folder.join(relative.trim()),
            None => git_folder,
        };
        let mut files = Vec::new();
        if let Some(global) = gitconfig_excludes_path() {
            files.extend(IgnoreFile::read(&self.root, &global));
        }
        files.extend(IgnoreFile::read(
            &self.root,
            &common_folder.join("info/exclude"),
        ));
        files
    }

    /// Whether git tracks this file, or any file in this folder.
    pub fn tracks(&self, entry: &Path) -> bool {
        let Ok(relative) = entry.strip_prefix(&self.root) else {
            return false;
        };
        let tracked = self.tracked.get_or_init(|| self.list_tracked());
        let file = disk::slashed(relative);
        let folder = format!("{file}/");
        let first_in_folder = tracked.get(tracked.partition_point(|path| *path < folder));
        tracked.binary_search(&file).is_ok()
            || first_in_folder.is_some_and(|path| path.starts_with(&folder))
    }

    /// Where git is missing or refuses the repository, the patterns decide alone.
    fn list_tracked(&self) -> Vec<String> {
        let mut command = git::command(&self.root).into_std();
        let Ok(output) = command.args(["ls-files", "-z"]).output() else {
            return Vec::new();
        };
        let mut paths: Vec<_> = String::from_utf8_lossy(&output.stdout)
            .split('\0')
            .map(str::to_owned)
            .collect();
        paths.sort_unstable();
        tracing::debug!(folder = ?self.root, "asked git for the tracked files");
        paths
    }
}

/// The top folder of the checkout that this folder lies in.
pub fn repository_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|above| above.join(".git").exists())
}

/// Where a checkout keeps its repository: `.git` itself, or the folder that a `.git` file names.
pub fn git_folder(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if dot_git.metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    let pointer = read_text(&dot_git)?;
    Some(checkout.join(pointer.strip_prefix("gitdir:")?.trim()))
}
