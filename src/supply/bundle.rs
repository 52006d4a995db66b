//! A skill's files in memory, so that what is hashed, audited and written is one and the same.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::reader::LeftOut;
use crate::base::disk;
use crate::base::doc::Doc;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::Change;
use crate::base::text::hex;

#[derive(Clone, Default, PartialEq)]
pub struct File {
    pub bytes: Vec<u8>,
    pub is_executable: bool,
}

#[derive(Clone, Default, PartialEq)]
pub struct Bundle {
    pub files: BTreeMap<String, File>,
    /// Links that do not lead to a file inside, with their targets. They are never followed.
    pub links: Vec<(String, PathBuf)>,
    /// What could not be read, and why.
    pub unread: Vec<(String, String)>,
    pub left_out: Vec<LeftOut>,
}

fn is_hashed_for_lock(name: &str) -> bool {
    !name
        .split('/')
        .any(|part| part == "node_modules" || part == ".git")
}

impl Bundle {
    /// Names and lengths are part of it, so no two bundles share one.
    pub fn hash(&self) -> String {
        let mut hasher = Sha256::new();
        for (name, file) in &self.files {
            hasher.update(format!("{name}\0{}\0", file.bytes.len()));
            hasher.update(&file.bytes);
        }
        hasher.update(
            self.links
                .iter()
                .map(|(name, _)| name)
                .chain(self.unread.iter().map(|(name, _)| name))
                .cloned()
                .collect::<String>(),
        );
        hex(&hasher.finalize())
    }

    /// As the `skills` npm package computes it: paths in JavaScript's `localeCompare` order.
    pub fn lock_hash(&self) -> String {
        let mut files: Vec<_> = self
            .files
            .iter()
            .filter(|(name, _)| is_hashed_for_lock(name))
            .collect();
        let mut collator = feruca::Collator::new(feruca::Tailoring::default(), false, true);
        files.sort_by(|a, b| collator.collate(a.0.as_str(), b.0.as_str()));
        hex(&files
            .iter()
            .fold(Sha256::new(), |hasher, (name, file)| {
                hasher.chain_update(name).chain_update(&file.bytes)
            })
            .finalize())
    }

    /// Nothing that the lock hash leaves out would be lost to `next`.
    pub fn is_all_in_lock_hash(&self, next: &Self) -> bool {
        self.links.is_empty()
            && self.unread.is_empty()
            && self
                .files
                .iter()
                .all(|(name, file)| is_hashed_for_lock(name) || next.files.get(name) == Some(file))
    }

    /// Makes `folder` hold exactly these files, and its `.git` if it has one. It is built beside its place and then moved there.
    pub fn write(&self, folder: &Path, is_writable: bool) -> Result<()> {
        let write = || {
            std::fs::create_dir_all(disk::parent(folder))?;
            let mut beside = tempfile::Builder::new()
                .prefix(disk::TEMP_PREFIX)
                .tempdir_in(disk::parent(folder))?;
            let new = beside.path().join("new");
            for (name, file) in &self.files {
                std::fs::create_dir_all(disk::parent(&new.join(name)))?;
                std::fs::write(new.join(name), &file.bytes)?;
                #[cfg(unix)]
                std::fs::set_permissions(
                    new.join(name),
                    std::os::unix::fs::PermissionsExt::from_mode(if file.is_executable {
                        0o755
                    } else {
                        0o644
                    }),
                )?;
                disk::set_writable(&new.join(name), is_writable)?;
            }
            // Should a step fail from here on, the old folder survives beside its place.
            beside.disable_cleanup(true);
            let old = beside.path().join("old");
            if folder.symlink_metadata().is_ok() {
                std::fs::rename(folder, &old)?;
            }
            std::fs::rename(&new, folder)?;
            if !old.is_symlink() && old.join(".git").exists() {
                std::fs::rename(old.join(".git"), folder.join(".git"))?;
            }
            beside.disable_cleanup(false);
            Ok(())
        };
        if self.files.is_empty() {
            Err(Kind::InvalidSkill.because("the skill has no files"))
        } else {
            write().map_err(|error| Failure::io("write", folder, &error))
        }
    }

    pub fn diff(&self, new: &Self) -> Doc {
        let (mut doc, names): (_, std::collections::BTreeSet<_>) = (
            Doc::default(),
            self.files.keys().chain(new.files.keys()).collect(),
        );
        let side =
            |bundle: &Self, name: &str| bundle.files.get(name).map(|file| file.bytes.clone());
        let changes = names.into_iter().map(|name| Change {
            path: name.into(),
            old: side(self, name),
            new: side(new, name),
        });
        changes
            .filter(|change| change.old != change.new)
            .for_each(|change| _ = doc.append(change.doc()));
        doc
    }
}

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
