//! Reads a skill's files from the disk into a [`Bundle`].

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use super::bundle::{Bundle, File, LeftOut, LeftOutReason, UnfollowedLink, UnreadFile};
use crate::analysis::project::litter;
use crate::analysis::skill::Form;
use crate::base::disk;
use crate::base::failure::cause;
use crate::base::gitignore::{EntryKind, IgnoreRules};
use crate::base::sync::lock;

const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_BUNDLE_BYTES: usize = 1 << 30;

/// Which of a skill's files to read. The ignore rules are those that apply in the skill's folder,
/// after its links are resolved.
#[derive(Clone)]
pub enum Selection {
    /// All but `.git`.
    Everything,
    NotIgnored(IgnoreRules),
    /// What may be given to others: nothing ignored, no caches or temporary files, no secrets.
    Shareable(IgnoreRules),
}

impl Selection {
    /// Outside a repository everything is read, so that a downloaded `.gitignore` cannot hide a
    /// file from the audit.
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

    fn reason_to_omit(&self, real: &Path, kind: EntryKind) -> Option<LeftOutReason> {
        let rules = match self {
            Self::Everything => return None,
            Self::Shareable(_) if litter::is_secret(real) => return Some(LeftOutReason::Secret),
            Self::Shareable(_) if litter::is_litter(real) => return Some(LeftOutReason::Litter),
            Self::NotIgnored(rules) | Self::Shareable(rules) => rules,
        };
        if rules.ignores(real, kind) {
            Some(LeftOutReason::Ignored)
        } else if kind == EntryKind::Folder && rules.is_other_checkout(real) {
            Some(LeftOutReason::OtherCheckout)
        } else {
            None
        }
    }
}

/// Why a file, or a folder on the way to it, is left out. `selection` applies in `top`.
fn reason_to_omit_below(top: &Path, selection: &Selection, file: &Path) -> Option<LeftOutReason> {
    let mut selection = selection.clone();
    let mut folder = top.to_owned();
    for step in disk::parent(file).strip_prefix(top).ok()? {
        folder.push(step);
        if let Some(reason) = selection.reason_to_omit(&folder, EntryKind::Folder) {
            return Some(reason);
        }
        selection = selection.with_rules(|rules| rules.inside(&folder));
    }
    selection.reason_to_omit(file, EntryKind::File)
}

/// Reads many skills, and lists each folder only once: one may hold thousands of one-file skills.
#[derive(Default)]
pub struct BundleReader {
    listings: Mutex<HashMap<PathBuf, Arc<[OsString]>>>,
}

impl BundleReader {
    /// Reads the skill that this file defines: its folder, or for a one-file skill the files that
    /// share its name. `select` is given the skill's folder, with its links resolved.
    pub fn skill(&self, file: &Path, select: impl FnOnce(&Path) -> Selection) -> Bundle {
        let mut builder = BundleBuilder::new(disk::parent(file));
        let folder = builder.top.clone();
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
        builder.top_selection = selection.clone();
        match Form::of(file).filter(|form| !form.owns_folder) {
            Some(form) => {
                let prefix = form.implied_name(file) + ".";
                let names = self.listing(&folder);
                for name in with_prefix(&names, prefix.as_bytes()) {
                    builder.add(&folder.join(name), &selection);
                }
            }
            None => builder.add_folder(&folder, &selection),
        }
        builder.bundle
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
        let mut builder = BundleBuilder::new(folder);
        builder.add_folder(&builder.top.clone(), &Selection::Everything);
        builder.bundle
    }

    /// All the files of the skill that this file defines.
    pub fn of_skill(file: &Path) -> Self {
        BundleReader::default().skill(file, |_| Selection::Everything)
    }
}

fn with_prefix<'a>(sorted_names: &'a [OsString], prefix: &[u8]) -> &'a [OsString] {
    let start = sorted_names.partition_point(|name| name.as_encoded_bytes() < prefix);
    let rest = &sorted_names[start..];
    let count = rest.partition_point(|name| name.as_encoded_bytes().starts_with(prefix));
    &rest[..count]
}

fn sorted_names(folder: &Path) -> io::Result<Vec<OsString>> {
    let mut names = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.file_name()))
        .collect::<io::Result<Vec<_>>>()?;
    names.sort_by(|a, b| a.as_encoded_bytes().cmp(b.as_encoded_bytes()));
    Ok(names)
}

struct BundleBuilder {
    /// The skill's folder, with its links resolved.
    top: PathBuf,
    /// The selection that applies in `top`.
    top_selection: Selection,
    bundle: Bundle,
    bytes_read: usize,
}

impl BundleBuilder {
    fn new(folder: &Path) -> Self {
        let top = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
        Self {
            top,
            top_selection: Selection::Everything,
            bundle: Bundle::default(),
            bytes_read: 0,
        }
    }

    fn name(&self, path: &Path) -> String {
        disk::slashed(path.strip_prefix(&self.top).unwrap_or(path))
    }

    fn add_folder(&mut self, folder: &Path, selection: &Selection) {
        let Ok(names) = sorted_names(folder) else {
            self.add_unread(self.name(folder), "it cannot be listed");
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
            Err(error) => return self.add_unread(name, cause(&error)),
        };
        if let Some(reason) = selection.reason_to_omit(path, EntryKind::of(file_type)) {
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
        let inner_file = link
            .canonicalize()
            .ok()
            .filter(|target| target.starts_with(&self.top) && target.is_file());
        let Some(target) = inner_file else {
            let target = fs::read_link(link).unwrap_or_default();
            self.bundle.links.push(UnfollowedLink { name, target });
            return;
        };
        // A link must not carry out what would be left out under its own name.
        if matches!(self.top_selection, Selection::Shareable(_))
            && let Some(reason) = reason_to_omit_below(&self.top, &self.top_selection, &target)
        {
            self.bundle.left_out.push(LeftOut { path: name, reason });
        } else {
            self.add_file(name, link);
        }
    }

    fn add_unread(&mut self, name: String, why: impl Into<String>) {
        self.bundle.unread.push(UnreadFile {
            name,
            why: why.into(),
        });
    }

    fn add_file(&mut self, name: String, path: &Path) {
        if self.bytes_read > MAX_BUNDLE_BYTES {
            return self.add_unread(name, "the skill is larger than 1 GiB");
        }
        match disk::read_limited(path, MAX_FILE_BYTES) {
            Ok(bytes) => {
                self.bytes_read += bytes.len();
                let file = File {
                    bytes,
                    is_executable: disk::is_executable(path),
                };
                self.bundle.files.insert(name, file);
            }
            Err(error) => self.add_unread(name, cause(&error)),
        }
    }
}
