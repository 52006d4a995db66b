//! The ignore rules that hold in one folder.

use std::path::Path;
use std::sync::Arc;

use super::ignore_file::{EntryKind, IgnoreFile};
use super::repository::{Repository, git_folder, repository_root};

/// A name that only a pattern for everything, such as `*` or `.claude/**`, would match.
const ANY_NAME: &str = "\u{1}";

/// The rules for the entries of one folder. All paths are real and absolute. A clone is cheap.
#[derive(Clone, Debug, Default)]
pub struct IgnoreRules {
    /// `None` ignores nothing.
    active: Option<FolderRules>,
}

#[derive(Clone, Debug, Default)]
struct FolderRules {
    repository: Option<Arc<Repository>>,
    /// The nearest file comes last, and wins.
    files: Arc<Vec<Arc<IgnoreFile>>>,
    /// The folder is ignored itself, so all in it is, except what git tracks.
    is_in_ignored_folder: bool,
}

impl IgnoreRules {
    /// Rules that ignore nothing, in any folder.
    pub fn none() -> Self {
        Self::default()
    }

    /// The rules in a folder, from the top of its repository down. With no repository they start
    /// here.
    pub fn at(folder: &Path) -> Self {
        let repository_root = repository_root(folder);
        let top = repository_root.unwrap_or(folder);
        let active = match repository_root {
            Some(root) => FolderRules::of_repository(root),
            None => FolderRules::default(),
        };
        let at_top = Self {
            active: Some(active.with_gitignore_of(top)),
        };
        at_top.down_to(top, folder)
    }

    /// The rules in `folder`, given that these are the rules in `above`.
    pub fn down_to(&self, above: &Path, folder: &Path) -> Self {
        let Ok(steps) = folder.strip_prefix(above) else {
            return if self.active.is_some() {
                Self::at(folder)
            } else {
                Self::none()
            };
        };
        let mut rules = self.clone();
        let mut current = above.to_owned();
        for step in steps {
            current.push(step);
            rules = rules.inside(&current);
        }
        rules
    }

    /// The rules inside one of this folder's own folders.
    pub fn inside(&self, folder: &Path) -> Self {
        let Some(active) = &self.active else {
            return Self::none();
        };
        let next = if folder.join(".git").exists() {
            FolderRules::of_repository(folder)
        } else {
            FolderRules {
                is_in_ignored_folder: active.matches(folder, EntryKind::Folder),
                ..active.clone()
            }
        };
        Self {
            active: Some(next.with_gitignore_of(folder)),
        }
    }

    /// The same as [`Self::inside`], for a folder that is known to hold no `.git` and no
    /// `.gitignore`. It does not look at the disk.
    pub fn inside_plain(&self, folder: &Path) -> Self {
        let active = self.active.as_ref().map(|active| FolderRules {
            is_in_ignored_folder: active.matches(folder, EntryKind::Folder),
            ..active.clone()
        });
        Self { active }
    }

    /// Whether git ignores one of this folder's entries.
    pub fn ignores(&self, entry: &Path, kind: EntryKind) -> bool {
        self.active
            .as_ref()
            .is_some_and(|active| active.matches(entry, kind) && !active.tracks(entry))
    }

    /// Whether one of this folder's own folders is another worktree or clone. A submodule is
    /// neither.
    pub fn is_other_checkout(&self, folder: &Path) -> bool {
        let Some(active) = &self.active else {
            return false;
        };
        let Some(git_folder) = git_folder(folder) else {
            return false;
        };
        match active.repository {
            Some(_) => !active.tracks(folder),
            // A plain folder of clones consists of them, but a worktree only repeats its clone.
            None => git_folder.join("commondir").exists(),
        }
    }

    /// Whether git ignores every file of this folder, whose own rules these are.
    pub fn ignores_all_of(&self, folder: &Path) -> bool {
        let Some(active) = &self.active else {
            return false;
        };
        let is_top = active
            .repository
            .as_ref()
            .is_some_and(|repository| repository.root == folder);
        !is_top && active.matches(&folder.join(ANY_NAME), EntryKind::File) && !active.tracks(folder)
    }

    /// Outside a repository, as in a download, a `.gitignore` could hide any file that it ships
    /// with.
    pub fn is_in_repository(&self) -> bool {
        self.active
            .as_ref()
            .is_some_and(|active| active.repository.is_some())
    }

    /// The same rules for a folder that counts although it is ignored. Patterns for some of its
    /// files, such as `*.log`, still hold there.
    pub fn sparing_folder(&self, folder: &Path) -> Self {
        let any_entry = folder.join(ANY_NAME);
        self.sparing(&any_entry, EntryKind::File)
            .sparing(&any_entry, EntryKind::Folder)
            .sparing(&any_entry.join(ANY_NAME), EntryKind::File)
    }

    /// The same rules without the patterns that would ignore this entry.
    pub fn sparing(&self, entry: &Path, kind: EntryKind) -> Self {
        let Some(active) = &self.active else {
            return Self::none();
        };
        let files = active
            .files
            .iter()
            .map(|file| file.without_patterns_for(entry, kind))
            .collect();
        Self {
            active: Some(FolderRules {
                repository: active.repository.clone(),
                files: Arc::new(files),
                is_in_ignored_folder: false,
            }),
        }
    }
}

impl FolderRules {
    fn of_repository(root: &Path) -> Self {
        let repository = Repository::at(root);
        Self {
            files: Arc::new(repository.exclude_files()),
            repository: Some(Arc::new(repository)),
            is_in_ignored_folder: false,
        }
    }

    fn with_gitignore_of(mut self, folder: &Path) -> Self {
        if let Some(file) = IgnoreFile::read(folder, &folder.join(".gitignore")) {
            Arc::make_mut(&mut self.files).push(file);
        }
        self
    }

    /// Whether the patterns ignore the entry, tracked or not.
    fn matches(&self, entry: &Path, kind: EntryKind) -> bool {
        if self.is_in_ignored_folder {
            return true;
        }
        let nearest = self
            .files
            .iter()
            .rev()
            .map(|file| file.matched(entry, kind))
            .find(|found| !found.is_none());
        nearest.is_some_and(|found| found.is_ignore())
    }

    fn tracks(&self, entry: &Path) -> bool {
        self.repository
            .as_ref()
            .is_some_and(|repository| repository.tracks(entry))
    }
}
