//! Lists the files under a folder, in sorted order and without following links.
//!
//! These walks know nothing of `.gitignore`; `base::gitignore` has the one that does.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// Folders that tools fill, and that hold no skills.
const SKIPPED_FOLDERS: [&str; 7] = [
    ".git",
    "node_modules",
    "target",
    "dist",
    ".cache",
    ".venv",
    ".skilldeck",
];

pub fn is_skipped_folder(name: &OsStr) -> bool {
    SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped)
}

fn is_not_skipped(folder: &Path) -> bool {
    !folder.file_name().is_some_and(is_skipped_folder)
}

/// Whether the folder may hold files that a skill wrote. That is so of all but the skipped folders,
/// and also of `dist` and `target`, unless a tool has tagged them as its cache.
pub fn holds_work(folder: &Path) -> bool {
    match folder.file_name() {
        Some(name) if name == "dist" || name == "target" => !folder.join("CACHEDIR.TAG").exists(),
        _ => is_not_skipped(folder),
    }
}

/// The regular files outside skipped folders.
pub fn plain_files(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    non_folders(start, is_not_skipped)
        .filter(is_regular_file)
        .map(DirEntry::into_path)
}

/// The regular files in the folders that may [hold work](holds_work).
pub fn work_files(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    non_folders(start, holds_work)
        .filter(is_regular_file)
        .map(DirEntry::into_path)
}

pub fn work_files_and_links(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    non_folders(start, holds_work).map(DirEntry::into_path)
}

/// With no folder skipped.
pub fn all_files_and_links(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    non_folders(start, |_| true).map(DirEntry::into_path)
}

/// All at or under `start` that is no folder. `enters` picks the folders to look in.
fn non_folders(start: &Path, enters: fn(&Path) -> bool) -> impl Iterator<Item = DirEntry> + use<> {
    WalkDir::new(start)
        .sort_by_file_name()
        .into_iter()
        .filter_entry(move |entry| entry.depth() == 0 || !is_folder(entry) || enters(entry.path()))
        .filter_map(Result::ok)
        .filter(|entry| !is_folder(entry))
}

/// The `.git` of each repository that lies in the folder, or up to three folders below it.
pub fn repositories(start: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_searched = |entry: &DirEntry| {
        entry.depth() == 0 || (is_folder(entry) && !is_skipped_folder(entry.file_name()))
    };
    WalkDir::new(start)
        .max_depth(3)
        .into_iter()
        .filter_entry(is_searched)
        .filter_map(Result::ok)
        .map(|folder| folder.path().join(".git"))
        .filter(|git| git.exists())
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_dir()
}

fn is_regular_file(entry: &DirEntry) -> bool {
    entry.file_type().is_file()
}
