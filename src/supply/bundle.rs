//! A skill's files in memory, so that the same bytes are hashed, audited and written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::analysis::project::litter;
use crate::base::disk;
use crate::base::doc::Doc;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::Change;
use crate::base::text::hex;

/// Every name in it is a path relative to the skill's folder, with `/` between the parts.
#[derive(Clone, Default, PartialEq)]
pub struct Bundle {
    pub files: BTreeMap<String, File>,
    pub links: Vec<UnfollowedLink>,
    pub unread: Vec<UnreadFile>,
    pub left_out: Vec<LeftOut>,
}

#[derive(Clone, Default, PartialEq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

impl File {
    pub fn non_executable(bytes: Vec<u8>) -> Self {
        Self {
            bytes,
            is_executable: false,
        }
    }
}

/// A symbolic link that does not lead to a file inside the skill.
#[derive(Clone, PartialEq)]
pub struct UnfollowedLink {
    pub name: String,
    pub target: PathBuf,
}

/// A file or folder that could not be read.
#[derive(Clone, PartialEq)]
pub struct UnreadFile {
    pub name: String,
    pub why: String,
}

/// A file or folder that was not read, on purpose.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: LeftOutReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LeftOutReason {
    Ignored,
    OtherCheckout,
    Litter,
    Secret,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.reason {
            LeftOutReason::Ignored => "git ignores it",
            LeftOutReason::OtherCheckout => "it is another worktree or clone",
            LeftOutReason::Litter => "it is a cache or a temporary file",
            LeftOutReason::Secret => "it may hold secrets",
        };
        write!(f, "{}, because {why}", self.path)
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Access {
    Writable,
    ReadOnly,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LineEnd {
    Lf,
    Crlf,
}

impl Bundle {
    /// The same for two copies that differ only in their line ends, or in what using them left behind.
    pub fn content_hash(&self) -> String {
        self.without_litter().with_line_ends(LineEnd::Lf).hash()
    }

    pub fn without_litter(&self) -> Self {
        let mut bundle = self.clone();
        bundle.files.retain(|name, _| !litter::is_left_by_use(name));
        bundle
    }

    /// As git would check it out.
    pub fn with_line_ends(&self, end: LineEnd) -> Self {
        let mut bundle = self.clone();
        for file in bundle.files.values_mut() {
            if let Ok(text) = str::from_utf8(&file.bytes)
                && !text.contains('\0')
            {
                let text = text.replace("\r\n", "\n");
                file.bytes = match end {
                    LineEnd::Lf => text.into_bytes(),
                    LineEnd::Crlf => text.replace('\n', "\r\n").into_bytes(),
                };
            }
        }
        bundle
    }

    /// Names and lengths are hashed too, so that moving bytes between files changes the hash.
    pub fn hash(&self) -> String {
        let mut hasher = Sha256::new();
        for (name, file) in &self.files {
            hasher.update(format!("{name}\0{}\0", file.bytes.len()));
            hasher.update(&file.bytes);
        }
        for link in &self.links {
            hasher.update(&link.name);
        }
        for file in &self.unread {
            hasher.update(&file.name);
        }
        hex(&hasher.finalize())
    }

    /// The hash for `skills-lock.json`, as the `skills` npm package computes it: with the paths in
    /// JavaScript's `localeCompare` order.
    pub fn lock_hash(&self) -> String {
        let mut names: Vec<_> = self
            .files
            .keys()
            .filter(|name| is_in_lock_hash(name))
            .collect();
        let mut collator = feruca::Collator::new(feruca::Tailoring::default(), false, true);
        names.sort_by(|a, b| collator.collate(a.as_str(), b.as_str()));
        let mut hasher = Sha256::new();
        for name in names {
            hasher.update(name);
            hasher.update(&self.files[name].bytes);
        }
        hex(&hasher.finalize())
    }

    /// Whether the lock hash covers all that would be lost if `next` replaced these files.
    pub fn lock_hash_covers_replacement(&self, next: &Self) -> bool {
        self.links.is_empty()
            && self.unread.is_empty()
            && self
                .files
                .iter()
                .all(|(name, file)| is_in_lock_hash(name) || next.files.get(name) == Some(file))
    }

    /// Makes `folder` hold exactly these files, and the `.git` that it already has, if any.
    pub fn write_to(&self, folder: &Path) -> Result<()> {
        self.write_with(folder, Access::Writable)
    }

    pub fn write_read_only_to(&self, folder: &Path) -> Result<()> {
        self.write_with(folder, Access::ReadOnly)
    }

    fn write_with(&self, folder: &Path, access: Access) -> Result<()> {
        if self.files.is_empty() {
            return Err(Kind::InvalidSkill.because("the skill has no files"));
        }
        self.replace_folder(folder, access)
            .map_err(|error| Failure::io("write", folder, &error))
    }

    /// Builds the new folder beside its place, and then moves it there.
    fn replace_folder(&self, folder: &Path, access: Access) -> io::Result<()> {
        fs::create_dir_all(disk::parent(folder))?;
        let mut staging = tempfile::Builder::new()
            .prefix(disk::TEMP_PREFIX)
            .tempdir_in(disk::parent(folder))?;
        let new = staging.path().join("new");
        for (name, file) in &self.files {
            write_file(&new.join(name), file, access)?;
        }

        // Should a step fail from here on, the old folder survives in the staging folder.
        staging.disable_cleanup(true);
        let old = staging.path().join("old");
        if folder.symlink_metadata().is_ok() {
            fs::rename(folder, &old)?;
        }
        fs::rename(&new, folder)?;
        if !old.is_symlink() && old.join(".git").exists() {
            fs::rename(old.join(".git"), folder.join(".git"))?;
        }
        staging.disable_cleanup(false);
        Ok(())
    }

    pub fn diff(&self, new: &Self) -> Doc {
        let names: BTreeSet<_> = self.files.keys().chain(new.files.keys()).collect();
        let mut doc = Doc::default();
        for name in names {
            let change = Change {
                path: name.into(),
                old: self.files.get(name).map(|file| file.bytes.clone()),
                new: new.files.get(name).map(|file| file.bytes.clone()),
                ..Change::default()
            };
            if change.old != change.new {
                doc.append(change.doc());
            }
        }
        doc
    }
}

fn is_in_lock_hash(name: &str) -> bool {
    !name
        .split('/')
        .any(|part| part == "node_modules" || part == ".git")
}

fn write_file(path: &Path, file: &File, access: Access) -> io::Result<()> {
    fs::create_dir_all(disk::parent(path))?;
    fs::write(path, &file.bytes)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = if file.is_executable { 0o755 } else { 0o644 };
        fs::set_permissions(path, fs::Permissions::from_mode(mode))?;
    }
    disk::set_writable(path, access == Access::Writable)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lock_hash_takes_files_as_javascript_sorts_them() {
        let names = [
            "_a.md",
            "a_b.md",
            "a-b.md",
            "a.md",
            "a/b.md",
            "forms.md",
            "LICENSE.txt",
            "scripts/a.py",
            "SKILL.md",
        ];
        let bundle = Bundle {
            files: names.map(|name| (name.to_owned(), File::default())).into(),
            ..Bundle::default()
        };
        assert_eq!(bundle.lock_hash(), hex(&Sha256::digest(names.concat())));
    }
}
