//! Reads a skill's files from the disk into a [`Bundle`].

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fmt, fs};

use serde::Serialize;

use super::bundle::{Bundle, File};
use crate::analysis::project::litter;
use crate::analysis::skill::Form;
use crate::base::disk;
use crate::base::failure::cause;
use crate::base::gitignore::{EntryKind, IgnoreRules};
use crate::base::sync::lock;

const MAX_FILE: u64 = 256 << 20;
const MAX_BUNDLE: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Ignored,
    OtherCheckout,
    Litter,
    Secret,
}

/// A file or folder that was not read, on purpose.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LeftOut {
    pub path: String,
    pub reason: Reason,
}

impl fmt::Display for LeftOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.reason {
            Reason::Ignored => "git ignores it",
            Reason::OtherCheckout => "it is another worktree or clone",
            Reason::Litter => "it is a cache or a temporary file",
            Reason::Secret => "it may hold secrets",
        };
        write!(f, "{}, because {why}", self.path)
    }
}

/// Which of a skill's files to read. The rules are those in the skill's real folder.
#[derive(Clone)]
pub enum Selection {
    /// All but `.git`.
    Everything,
    NotIgnored(IgnoreRules),
    /// What may be given to others: nothing ignored, no litter and no secret.
    Shareable(IgnoreRules),
}

impl Selection {
    /// For an audit. Outside a repository nothing is passed over: a stranger's `.gitignore` must not hide a file.
    pub fn for_audit(rules: IgnoreRules) -> Self {
        if rules.is_in_repository() {
            Self::NotIgnored(rules)
        } else {
            Self::Everything
        }
    }

    fn with_rules(&self, change: impl FnOnce(&IgnoreRules) -> IgnoreRules) -> Self {
        match self {
            Self::Everything => Self::Everything,
            Self::NotIgnored(rules) => Self::NotIgnored(change(rules)),
            Self::Shareable(rules) => Self::Shareable(change(rules)),
        }
    }

    fn reason_to_leave(&self, real: &Path, kind: EntryKind) -> Option<Reason> {
        let rules = match self {
            Self::Everything => return None,
            Self::Shareable(_) if litter::is_secret(real) => return Some(Reason::Secret),
            Self::Shareable(_) if litter::is_litter(real) => return Some(Reason::Litter),
            Self::NotIgnored(rules) | Self::Shareable(rules) => rules,
        };
        if rules.ignores(real, kind) {
            Some(Reason::Ignored)
        } else if kind == EntryKind::Folder && rules.is_other_checkout(real) {
            Some(Reason::OtherCheckout)
        } else {
            None
        }
    }
}

/// Why a file, or a folder on the way to it, is left out. `selection` is that in `top`.
fn reason_to_leave_below(top: &Path, selection: &Selection, file: &Path) -> Option<Reason> {
    let mut selection = selection.clone();
    let mut folder = top.to_owned();
    for step in disk::parent(file).strip_prefix(top).ok()? {
        folder.push(step);
        if let Some(reason) = selection.reason_to_leave(&folder, EntryKind::Folder) {
            return Some(reason);
        }
        selection = selection.with_rules(|rules| rules.inside(&folder));
    }
    selection.reason_to_leave(file, EntryKind::File)
}

/// One folder may hold thousands of one-file skills, so a reader lists it only once.
#[derive(Default)]
pub struct BundleReader {
    listings: Mutex<HashMap<PathBuf, Arc<[OsString]>>>,
}

impl BundleReader {
    /// The skill that this file is: its folder, or for a one-file skill the files that share its name.
    /// `select` is given the skill's real folder.
    pub fn skill(&self, file: &Path, select: impl FnOnce(&Path) -> Selection) -> Bundle {
        let mut reading = Reading::new(disk::parent(file));
        let folder = reading.top.clone();
        let own_file = folder.join(file.file_name().unwrap_or_default());
        // A skill that git ignores as a whole was asked for, so only its own ignored files stay out.
        let selection = select(&folder).with_rules(|rules| {
            if rules.ignores(&own_file, EntryKind::File) {
                rules
                    .sparing_folder(&folder)
                    .sparing(&own_file, EntryKind::File)
            } else {
                rules.clone()
            }
        });
        reading.top_selection = selection.clone();
        match Form::of(file).filter(|form| !form.owns_folder) {
            Some(form) => {
                let prefix = form.implied_name(file) + ".";
                let names = self.listing(&folder);
                let first =
                    names.partition_point(|name| name.as_encoded_bytes() < prefix.as_bytes());
                for name in names[first..]
                    .iter()
                    .take_while(|name| name.as_encoded_bytes().starts_with(prefix.as_bytes()))
                {
                    reading.add(&folder.join(name), &selection);
                }
            }
            None => reading.add_folder(&folder, &selection),
        }
        reading.bundle
    }

    fn listing(&self, folder: &Path) -> Arc<[OsString]> {
        let mut listings = lock(&self.listings);
        let names = listings
            .entry(folder.to_owned())
            .or_insert_with(|| sorted_names(folder).unwrap_or_default().into());
        Arc::clone(names)
    }
}

impl Bundle {
    /// Everything in a folder but `.git`.
    pub fn folder(folder: &Path) -> Self {
        let mut reading = Reading::new(folder);
        reading.add_folder(&reading.top.clone(), &Selection::Everything);
        reading.bundle
    }

    /// All the files of the skill that this file is.
    pub fn of_skill(file: &Path) -> Self {
        BundleReader::default().skill(file, |_| Selection::Everything)
    }
}

fn sorted_names(folder: &Path) -> std::io::Result<Vec<OsString>> {
    let mut names = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.file_name()))
        .collect::<std::io::Result<Vec<_>>>()?;
    names.sort_by(|a, b| a.as_encoded_bytes().cmp(b.as_encoded_bytes()));
    Ok(names)
}

struct Reading {
    /// The skill's real folder.
    top: PathBuf,
    top_selection: Selection,
    bundle: Bundle,
    size: usize,
}

impl Reading {
    fn new(folder: &Path) -> Self {
        let top = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        Self {
            top,
            top_selection: Selection::Everything,
            bundle: Bundle::default(),
            size: 0,
        }
    }

    fn name(&self, path: &Path) -> String {
        disk::slashed(path.strip_prefix(&self.top).unwrap_or(path))
    }

    fn add_folder(&mut self, folder: &Path, selection: &Selection) {
        let Ok(names) = sorted_names(folder) else {
            self.bundle
                .unread
                .push((self.name(folder), "it cannot be listed".into()));
            return;
        };
        for name in names {
            // A submodule's `.git` means nothing in a copy.
            let is_own_git = name == ".git"
                && (folder == self.top || matches!(selection, Selection::Shareable(_)));
            if !is_own_git {
                self.add(&folder.join(name), selection);
            }
        }
    }

    fn add(&mut self, path: &Path, selection: &Selection) {
        let name = self.name(path);
        let file_type = match path.symlink_metadata() {
            Ok(metadata) => metadata.file_type(),
            Err(error) => return self.bundle.unread.push((name, cause(&error))),
        };
        if let Some(reason) = selection.reason_to_leave(path, EntryKind::of(file_type)) {
            let path = if file_type.is_dir() { name + "/" } else { name };
            self.bundle.left_out.push(LeftOut { path, reason });
        } else if file_type.is_dir() {
            self.add_folder(path, &selection.with_rules(|rules| rules.inside(path)));
        } else if file_type.is_symlink() {
            self.add_link(name, path);
        } else {
            self.add_file(name, path);
        }
    }

    fn add_link(&mut self, name: String, link: &Path) {
        match link.canonicalize() {
            Ok(target) if target.starts_with(&self.top) && target.is_file() => {
                // A link must not carry out what would be left out under its own name.
                if matches!(self.top_selection, Selection::Shareable(_))
                    && let Some(reason) =
                        reason_to_leave_below(&self.top, &self.top_selection, &target)
                {
                    self.bundle.left_out.push(LeftOut { path: name, reason });
                } else {
                    self.add_file(name, link);
                }
            }
            _ => self
                .bundle
                .links
                .push((name, fs::read_link(link).unwrap_or_default())),
        }
    }

    fn add_file(&mut self, name: String, path: &Path) {
        if self.size > MAX_BUNDLE {
            return self
                .bundle
                .unread
                .push((name, "the skill is larger than 1 GiB".into()));
        }
        match disk::read_limited(path, MAX_FILE) {
            Ok(bytes) => {
                self.size += bytes.len();
                self.bundle.files.insert(
                    name,
                    File {
                        bytes,
                        is_executable: disk::is_executable(path),
                    },
                );
            }
            Err(error) => self.bundle.unread.push((name, cause(&error))),
        }
    }
}
