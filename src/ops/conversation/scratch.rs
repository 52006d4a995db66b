//! A conversation's scratch folder. It lies in the user's data folder, so the repository stays clean.
//!
//! Beside `work`, where the skill runs, are `attached`, with the user's files as they were given,
//! and `before/N`, with `work` as it was when the conversation had N messages.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::base::config::{Home, expand_home};
use crate::base::disk::RealPath;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::{disk, text};
use crate::runtime::log::Folder;

/// A larger folder is not remembered at each turn, and a larger attachment is refused.
const MAX_BYTES: u64 = 64 << 20;

pub fn new_folder() -> Folder {
    Folder::Scratch(format!("{:012x}", fastrand::u64(..1 << 48)))
}

#[derive(Clone)]
pub struct ScratchFolder(PathBuf);

impl ScratchFolder {
    pub(super) fn named(home: &Home, root: &Path, name: &str) -> Self {
        // The name comes from a file in the project.
        let name = text::short_hash(name.as_bytes());
        Self(home.project_data(root).join("scratch").join(name))
    }

    pub fn work(&self) -> PathBuf {
        self.0.join("work")
    }

    fn attached(&self) -> PathBuf {
        self.0.join("attached")
    }

    fn before(&self, messages: usize) -> PathBuf {
        self.0.join(format!("before/{messages}"))
    }

    /// Gives the real path of the working folder.
    pub(super) fn create(&self) -> Result<PathBuf> {
        let work = self.work();
        let created = fs::create_dir_all(&work).and_then(|()| work.real_path());
        created.map_err(|error| Failure::io("create", &work, &error))
    }

    /// Keeps a copy for a later branch. If that fails, the branch says so.
    pub(super) fn remember(&self, messages: usize) {
        let copy = self.before(messages);
        let _ = fs::remove_dir_all(&copy);
        if size_of(&self.work()) <= MAX_BYTES
            && (fs::create_dir_all(&copy).is_err() || disk::copy_tree(&self.work(), &copy).is_err())
        {
            let _ = fs::remove_dir_all(&copy);
        }
    }

    /// Returns whether that moment was remembered.
    pub(super) fn copy_as_it_was(&self, messages: usize, to: &Self) -> Result<bool> {
        for earlier in (0..=messages).filter(|it| self.before(*it).is_dir()) {
            let copy = to.before(earlier);
            fs::create_dir_all(&copy).map_err(|error| Failure::io("create", &copy, &error))?;
            disk::copy_tree(&self.before(earlier), &copy)?;
        }
        if !self.before(messages).is_dir() {
            return Ok(false);
        }
        disk::copy_tree(&self.before(messages), &to.work())?;
        for path in files_in(&self.attached()) {
            if to.work().join(&path).exists() {
                disk::copy(&self.attached().join(&path), &to.attached().join(&path))?;
            }
        }
        Ok(true)
    }

    /// Copies in each file or folder that the message names as `@path`. Gives their paths here.
    pub fn attach(&self, root: &Path, message: &str) -> Result<Vec<String>> {
        let mut attached = Vec::new();
        for typed in mentions(root, message) {
            let source = root.join(expand_home(typed));
            let source = source
                .real_path()
                .map_err(|error| Failure::io("attach", typed, &error))?;
            let is_inside = typed
                .components()
                .all(|part| matches!(part, Component::Normal(_)));
            let name = if is_inside && !typed.starts_with("~") {
                typed.components().collect()
            } else {
                PathBuf::from(&*disk::file_name(&source))
            };
            if size_of(&source) > MAX_BYTES {
                let typed = typed.display();
                let mib = MAX_BYTES >> 20;
                return Err(
                    Kind::Limit.because(format!("cannot attach {typed}: it has over {mib} MiB"))
                );
            }
            if self.copy_in(&source, &name)? {
                attached.push(disk::slashed(&name));
            }
        }
        Ok(attached)
    }

    /// Returns whether any file was new or changed. Naming a file again must not undo the work on it.
    fn copy_in(&self, source: &Path, name: &Path) -> Result<bool> {
        let work = self.create()?;
        let mut has_copied = false;
        for file in disk::work_files(source) {
            let path = disk::moved(&file, source, name).unwrap_or_else(|| name.to_owned());
            let given = self.attached().join(&path);
            if read(&given).ok() == Some(read(&file)?) {
                continue;
            }
            // The skill may have left a link on the way.
            disk::refuse_outside(&work, &work.join(&path))?;
            disk::copy(&file, &work.join(&path))?;
            disk::copy(&file, &given)?;
            has_copied = true;
        }
        Ok(has_copied)
    }

    pub(super) fn attached_files(&self) -> Result<BTreeMap<String, Vec<u8>>> {
        let mut files = BTreeMap::new();
        for path in files_in(&self.attached()) {
            files.insert(disk::slashed(&path), read(&self.attached().join(&path))?);
        }
        Ok(files)
    }

    /// The files that the skill made or changed, by their paths in the working folder.
    pub fn made_files(&self) -> Vec<PathBuf> {
        let mut files = files_in(&self.work());
        files.retain(|path| match read(&self.attached().join(path)) {
            Ok(given) => self.read(path).is_ok_and(|now| now != given),
            Err(_) => true,
        });
        files
    }

    pub fn read(&self, path: &Path) -> Result<Vec<u8>> {
        read(&self.work().join(path))
    }

    /// Copies files into the project, each to the same path there.
    pub fn keep(&self, root: &Path, paths: &[PathBuf]) -> Result<Proposal> {
        let mut changes = Vec::new();
        for path in paths {
            changes.push(Change::to(root, path, self.read(path)?));
        }
        Ok(Proposal {
            title: format!("keep {}", text::count(paths.len(), "file")),
            notes: Vec::new(),
            changes,
            ..Proposal::default()
        })
    }
}

fn read(file: &Path) -> Result<Vec<u8>> {
    disk::read_limited(file, MAX_BYTES).map_err(|error| Failure::io("read", file, &error))
}

/// Links are left out, since one that a skill made could lead to any file of the machine.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    let files = disk::work_files(folder);
    let mut paths: Vec<_> = files.map(|file| disk::relative(folder, &file)).collect();
    paths.sort();
    paths
}

/// Counts only until it is past [`MAX_BYTES`].
fn size_of(path: &Path) -> u64 {
    let mut total = 0;
    for file in disk::work_files_and_links(path) {
        total += file.symlink_metadata().map_or(0, |found| found.len());
        if total > MAX_BYTES {
            break;
        }
    }
    total
}

/// The existing paths that stand in a message as `@path` or `@"a path"`. Any other `@` is text.
fn mentions<'a>(root: &Path, message: &'a str) -> Vec<&'a Path> {
    let mut found = Vec::new();
    for (at, _) in message.match_indices('@') {
        if message[..at].ends_with(|c: char| !c.is_whitespace() && c != '(') {
            continue;
        }
        let rest = &message[at + 1..];
        let word = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => rest.split(char::is_whitespace).next(),
        };
        let word = word.unwrap_or_default();
        let candidates = [
            word,
            word.trim_end_matches([',', '.', ';', ':', '?', '!', ')']),
        ];
        found.extend(candidates.into_iter().map(Path::new).find(|path| {
            path.file_name().is_some()
                && *path != Path::new("~")
                && root.join(expand_home(path)).exists()
        }));
    }
    found
}
