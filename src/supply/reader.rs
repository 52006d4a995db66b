//! Reads a skill's files from the disk into a [`Bundle`].

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::{fs, io};

use super::bundle::{Bundle, File, LeftOut, UnfollowedLink, UnreadFile};
use super::selection::Selection;
use crate::analysis::skill::Form;
use crate::base::disk::{self, RealPath};
use crate::base::failure::cause;
use crate::base::gitignore::EntryKind;
use crate::base::sync::lock;

const MAX_FILE_BYTES: u64 = 256 << 20;
const MAX_BUNDLE_BYTES: usize = 1 << 30;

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
        let selection = select(&folder).sparing_skill(&own_file);
        builder.top_selection = selection.clone();
        match Form::of(file) {
            Some(form) if !form.owns_folder => {
                let prefix = form.implied_name(file) + ".";
                let names = self.listing(&folder);
                for name in with_prefix(&names, prefix.as_bytes()) {
                    builder.add(&folder.join(name), &selection);
                }
            }
            _ => builder.add_folder(&folder, &selection),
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

/// Walks one skill's folder.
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
        let top = folder.real_path().unwrap_or_else(|_| folder.to_owned());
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
            // A nested `.git` could hide files from an audit, so only a copy for others omits it.
            let is_skipped = name == ".git"
                && (folder == self.top || matches!(selection, Selection::Shareable(_)));
            if !is_skipped {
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
            self.add_folder(path, &selection.inside(path));
        } else if file_type.is_symlink() {
            self.add_link(name, path);
        } else {
            self.add_file(name, path);
        }
    }

    fn add_link(&mut self, name: String, link: &Path) {
        let inner_file = link
            .real_path()
            .ok()
            .filter(|target| target.starts_with(&self.top) && target.is_file());
        let Some(target) = inner_file else {
            let target = fs::read_link(link).unwrap_or_default();
            self.bundle.links.push(UnfollowedLink { name, target });
            return;
        };
        // A link to a secret or an ignored file must not get that file shared under another name.
        if matches!(self.top_selection, Selection::Shareable(_))
            && let Some(reason) = self.top_selection.reason_to_omit_below(&self.top, &target)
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
