//! What git ignores. Every walk, watch, index, copy, hash and export of a project asks here.
//!
//! The `ignore` crate matches the patterns. Its walker is not used, because it knows nothing of
//! tracked files, which git never ignores, and cannot be asked about one path when the watcher
//! reports it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::base::{disk, encoding, git};

const MAX_IGNORE_FILE: u64 = 4 << 20;

/// A name that only a pattern for everything, such as `*` or `.claude/**`, would match.
const ANY_NAME: &str = "\u{1}";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// Git takes a link for a file, wherever it leads.
    File,
    Folder,
}

impl EntryKind {
    pub fn of(file_type: std::fs::FileType) -> Self {
        if file_type.is_dir() {
            Self::Folder
        } else {
            Self::File
        }
    }
}

/// The rules for the entries of one folder. All paths are real and absolute. A clone is cheap.
#[derive(Clone, Debug, Default)]
pub struct IgnoreRules {
    /// `None` ignores nothing.
    active: Option<Active>,
}

#[derive(Clone, Debug)]
struct Active {
    repository: Option<Arc<Repository>>,
    /// The nearest file comes last, and wins.
    files: Arc<Vec<Arc<IgnoreFile>>>,
    /// The folder is ignored itself, so all in it is, except what git tracks.
    is_in_ignored_folder: bool,
}

impl IgnoreRules {
    pub fn none() -> Self {
        Self::default()
    }

    /// The rules in a folder, from the top of its repository down. With no repository they start
    /// here.
    pub fn at(folder: &Path) -> Self {
        let repository_root = folder.ancestors().find(|above| above.join(".git").exists());
        let top = repository_root.unwrap_or(folder);
        let active = match repository_root {
            Some(root) => Active::of_repository(root),
            None => Active {
                repository: None,
                files: Arc::default(),
                is_in_ignored_folder: false,
            },
        };
        Self {
            active: Some(active.with_gitignore_of(top)),
        }
        .down_to(top, folder)
    }

    /// From the rules in `above` to those in `folder`.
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
            Active::of_repository(folder)
        } else {
            Active {
                is_in_ignored_folder: active.matches(folder, EntryKind::Folder),
                ..active.clone()
            }
        };
        Self {
            active: Some(next.with_gitignore_of(folder)),
        }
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

    /// Whether git wants nothing of this folder, whose own rules these are.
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

    /// Outside a repository, `.gitignore` files are only the word of whoever wrote them.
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
            active: Some(Active {
                repository: active.repository.clone(),
                files: Arc::new(files),
                is_in_ignored_folder: false,
            }),
        }
    }
}

impl Active {
    fn of_repository(root: &Path) -> Self {
        let git_folder = git_folder(root).unwrap_or_else(|| root.join(".git"));
        // A worktree shares its clone's `info/exclude`.
        let common_folder = match read_text(&git_folder.join("commondir")) {
            Some(relative) => git_folder.join(relative.trim()),
            None => git_folder,
        };
        let global = ignore::gitignore::gitconfig_excludes_path();
        let excludes = global
            .into_iter()
            .chain([common_folder.join("info/exclude")]);
        Self {
            repository: Some(Arc::new(Repository {
                root: root.to_owned(),
                tracked: OnceLock::new(),
            })),
            files: Arc::new(
                excludes
                    .filter_map(|file| IgnoreFile::read(root, &file))
                    .collect(),
            ),
            is_in_ignored_folder: false,
        }
    }

    fn with_gitignore_of(mut self, folder: &Path) -> Self {
        if let Some(file) = IgnoreFile::read(folder, &folder.join(".gitignore")) {
            Arc::make_mut(&mut self.files).push(file);
        }
        self
    }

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

/// One `.gitignore`, or a file of excludes.
#[derive(Debug)]
struct IgnoreFile {
    /// The folder that its patterns start from.
    base: PathBuf,
    lines: Vec<String>,
    matcher: Gitignore,
}

impl IgnoreFile {
    fn read(base: &Path, file: &Path) -> Option<Arc<Self>> {
        let text = read_text(file)?;
        Some(Self::new(base, text.lines().map(str::to_owned).collect()))
    }

    fn new(base: &Path, lines: Vec<String>) -> Arc<Self> {
        let mut builder = GitignoreBuilder::new(base);
        for line in &lines {
            // Git, too, passes over a line that is no pattern.
            let _ = builder.add_line(None, line);
        }
        let matcher = builder.build().unwrap_or_else(|_| Gitignore::empty());
        Arc::new(Self {
            base: base.to_owned(),
            lines,
            matcher,
        })
    }

    fn matched(&self, entry: &Path, kind: EntryKind) -> Match<&ignore::gitignore::Glob> {
        self.matcher.matched(entry, kind == EntryKind::Folder)
    }

    fn without_patterns_for(self: &Arc<Self>, entry: &Path, kind: EntryKind) -> Arc<Self> {
        let mut file = Arc::clone(self);
        while let Match::Ignore(pattern) = file.matched(entry, kind) {
            let culprit = pattern.original().trim_end();
            let others: Vec<_> = file
                .lines
                .iter()
                .filter(|line| line.trim_end() != culprit)
                .cloned()
                .collect();
            if others.len() == file.lines.len() {
                break;
            }
            file = Self::new(&self.base, others);
        }
        file
    }
}

#[derive(Debug)]
struct Repository {
    root: PathBuf,
    /// Sorted. Git is asked only when a pattern first matches something.
    tracked: OnceLock<Vec<String>>,
}

impl Repository {
    /// Whether git tracks this file, or any file in this folder.
    fn tracks(&self, entry: &Path) -> bool {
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
        let Ok(output) = git::command(&self.root)
            .into_std()
            .args(["ls-files", "-z"])
            .output()
        else {
            return Vec::new();
        };
        let mut paths: Vec<_> = String::from_utf8_lossy(&output.stdout)
            .split('\0')
            .map(str::to_owned)
            .collect();
        paths.sort_unstable();
        paths
    }
}

/// Where a checkout keeps its repository: `.git` itself, or the folder that a `.git` file names.
fn git_folder(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if dot_git.metadata().ok()?.is_dir() {
        return Some(dot_git);
    }
    let pointer = read_text(&dot_git)?;
    Some(checkout.join(pointer.strip_prefix("gitdir:")?.trim()))
}

fn read_text(file: &Path) -> Option<String> {
    let bytes = disk::read_limited(file, MAX_IGNORE_FILE).ok()?;
    Some(encoding::decode_lossy(&bytes))
}

/// The files and links at or under `start` that git does not ignore, sorted, without following
/// links. `rules` are those inside `start`, and `enters` may keep further folders out.
pub fn walk(
    start: &Path,
    rules: IgnoreRules,
    enters: fn(&Path) -> bool,
) -> impl Iterator<Item = walkdir::DirEntry> + use<> {
    // The rules of each folder from `start` down to the entry.
    let mut stack = vec![rules];
    let entries = walkdir::WalkDir::new(start)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| {
            if entry.depth() == 0 {
                return true;
            }
            stack.truncate(entry.depth());
            let rules = &stack[entry.depth() - 1];
            let kind = if entry.file_type().is_dir() {
                EntryKind::Folder
            } else {
                EntryKind::File
            };
            if kind == EntryKind::File {
                return !rules.ignores(entry.path(), kind);
            }
            if !enters(entry.path())
                || rules.ignores(entry.path(), kind)
                || rules.is_other_checkout(entry.path())
            {
                return false;
            }
            stack.push(rules.inside(entry.path()));
            true
        });
    entries
        .flatten()
        .filter(|entry| !entry.file_type().is_dir())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;
    use std::process::Command;

    use super::*;
    use crate::base::testing::{runs, write};

    fn git(root: &Path, args: &[&str]) -> String {
        let mut command = Command::new("git");
        command
            .env_clear()
            .env("PATH", std::env::var_os("PATH").unwrap())
            .current_dir(root);
        let output = command.args(args).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[test]
    fn a_walk_finds_the_files_that_git_does() {
        let patterns = [
            "*.aa",
            "!x.aa",
            "p/",
            "/q",
            "p/*",
            "!p/q",
            "**/q/y.bb",
            "*",
            "!*/",
            "q/**",
            "# x.aa",
            "y.bb  ",
            "[",
            "",
        ];
        let mut random = fastrand::Rng::with_seed(14);
        for _ in 0..runs(25) {
            let dir = tempfile::tempdir().unwrap();
            let root = dir.path().canonicalize().unwrap();
            git(&root, &["init", "-q"]);
            for folder in ["", "p/", "q/", "p/q/", "q/p/q/"] {
                for name in ["x.aa", "y.bb", "z.aa"] {
                    let path = format!("{folder}{name}");
                    write(&root, &path, "");
                    if random.usize(..12) == 0 {
                        git(&root, &["add", "-f", &path]);
                    }
                }
                let lines: Vec<_> = (0..random.usize(..4))
                    .map(|_| random.choice(patterns).unwrap())
                    .collect();
                write(&root, &format!("{folder}.gitignore"), &lines.join("\n"));
            }
            let listed = git(
                &root,
                &["ls-files", "--cached", "--others", "--exclude-standard"],
            );
            let expected: BTreeSet<_> = listed.lines().map(|path| root.join(path)).collect();
            let found = walk(&root, IgnoreRules::at(&root), |folder| {
                !folder.ends_with(".git")
            });
            assert_eq!(
                found
                    .map(walkdir::DirEntry::into_path)
                    .collect::<BTreeSet<_>>(),
                expected
            );
        }
    }
}
