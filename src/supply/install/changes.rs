//! Updates and removes installed copies, as one proposal that can be reviewed and undone.

use std::fs;
use std::path::{Path, PathBuf};

use super::copies::{InstalledCopy, is_unedited};
use super::installable::Installable;
use super::merge::merge;
use super::prepare::{Options, Prepared, State};
use super::records::Records;
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::base::stage::{Change, Operation, Proposal};
use crate::runtime::Job;
use crate::supply::bundle::{Bundle, File, LineEnd};
use crate::supply::lock::LockFile;

pub struct CopyChanges<'a> {
    root: &'a Path,
    records: &'a Records,
    lock: LockFile,
    proposal: Proposal,
    /// The copies that stay as they are, since their edits could not be merged.
    pub kept: Vec<String>,
}

impl<'a> CopyChanges<'a> {
    pub fn new(title: &str, root: &'a Path, records: &'a Records) -> Result<Self> {
        Ok(Self {
            root,
            records,
            lock: LockFile::read(root)?,
            proposal: Proposal {
                title: title.into(),
                // A copy and the record of its version must change together.
                is_indivisible: true,
                ..Proposal::default()
            },
            kept: Vec::new(),
        })
    }

    pub fn note(&mut self, note: String) {
        self.proposal.notes.push(note);
    }

    pub fn finish(mut self) -> Proposal {
        self.proposal.changes.extend(self.lock.change());
        self.proposal
    }

    pub async fn update(
        &mut self,
        job: &Job,
        source: &Installable,
        copies: &[InstalledCopy],
    ) -> Result<()> {
        let mut hashes = Vec::new();
        for copy in copies {
            if let Ok(target) = fs::read_link(&copy.folder) {
                self.relink(source, copy, &target);
                continue;
            }
            let existing = Bundle::folder(&copy.folder);
            let options = Options {
                global: copy.is_global,
                ..Options::default()
            };
            let prepared = source.prepare(job, self.root, copy.agent, options).await?;
            if prepared.placement.name != copy.name {
                let new_name = &prepared.placement.name;
                return Err(Kind::InvalidSkill.because(format!(
                    "it is now named `{new_name}`; uninstall it, and install that"
                )));
            }
            let hash = prepared.bundle.content_hash();
            if prepared.placement.state == State::Same {
                hashes.push((copy, hash));
            } else if let Some(next) = self.next_version(copy, &existing, &prepared, copies) {
                self.records.keep_version(&prepared.bundle)?;
                self.replace(copy, &existing, &next);
                hashes.push((copy, hash));
            }
        }
        if copies.iter().any(|copy| !copy.is_global) {
            source.record_in(&mut self.lock, self.root, &copies[0].name);
        }
        for (copy, hash) in hashes {
            self.record(copy, hash);
        }
        Ok(())
    }

    /// Notes which version the copy is of, so that the next update can tell its edits.
    fn record(&mut self, copy: &InstalledCopy, hash: String) {
        if !copy.is_global {
            return self.lock.record_copy(&copy.name, &copy.shown, Some(hash));
        }
        let recorded = self.records.version_in(&copy.folder);
        if recorded.is_some_and(|it| it.content_hash() == hash) || !self.records.has_version(&hash)
        {
            return;
        }
        let file = self.records.update_file(&copy.folder);
        self.proposal
            .user_folders
            .push(disk::parent(&file).to_owned());
        self.proposal
            .changes
            .push(Change::to(self.root, file, hash.into_bytes()));
    }

    /// A link to the skill's source is always current, but one into the vault names a version.
    fn relink(&mut self, source: &Installable, copy: &InstalledCopy, target: &Path) {
        let file = source.file();
        if source.is_from_vault() && source.succeeds(target) && target != disk::parent(&file) {
            let path = self.path_of(copy);
            self.proposal
                .changes
                .push(Change::relink(path, target, disk::parent(&file)));
        }
    }

    /// What the copy is to hold. `None` if it stays as it is.
    fn next_version(
        &mut self,
        copy: &InstalledCopy,
        existing: &Bundle,
        prepared: &Prepared,
        all: &[InstalledCopy],
    ) -> Option<Bundle> {
        let next = &prepared.bundle;
        let shown = &copy.shown;
        if let Some(name) = file_and_folder(existing, next) {
            let why = format!(
                "{name} is a file in one version and a folder in the other. `install` replaces \
                 the copy."
            );
            self.keep(copy, &why);
            return None;
        }
        if prepared.replaces_no_edits(existing, self.root, self.records) {
            return Some(next.clone());
        }
        let why = match self
            .base_of(copy, all)
            .map(|base| merge(&base, existing, next))
        {
            Some(Ok(merged)) => {
                if merged.content_hash() != existing.content_hash() {
                    self.note(format!(
                        "{shown} has local edits, which are merged with the update."
                    ));
                }
                return Some(merged);
            }
            Some(Err(files)) => format!("they collide with the update in {}", files.join(", ")),
            None => "the version that they were made to is not on this machine".into(),
        };
        let advice = "`install --status` shows the difference; to drop the edits, uninstall it \
                      and install it again.";
        self.keep(copy, &format!("it has local edits, and {why}. {advice}"));
        None
    }

    fn keep(&mut self, copy: &InstalledCopy, why: &str) {
        self.note(format!("{} stays as it is: {why}", copy.shown));
        self.kept.push(copy.shown.clone());
    }

    /// The copy as it was installed. In a fresh clone, another agent's copy may still be that.
    fn base_of(&self, copy: &InstalledCopy, all: &[InstalledCopy]) -> Option<Bundle> {
        let locked = self
            .records
            .locked_skill(&copy.name)
            .and_then(|it| it.copies.get(&copy.shown));
        let Some(hash) = locked else {
            return self.records.version_in(&copy.folder);
        };
        let mut others = all.iter().map(|other| Bundle::folder(&other.folder));
        self.records
            .version(hash)
            .or_else(|| others.find(|it| it.content_hash() == *hash))
    }

    fn replace(&mut self, copy: &InstalledCopy, existing: &Bundle, next: &Bundle) {
        let folder = self.path_of(copy);
        let existing = existing.without_litter();
        let [old_lf, new_lf] = [&existing, next].map(|it| it.with_line_ends(LineEnd::Lf));
        // Removals come first: on macOS and Windows, `Readme.md` and `README.md` are one file.
        let removed = existing
            .files
            .keys()
            .filter(|name| !next.files.contains_key(*name));
        for name in removed.chain(next.files.keys()) {
            let [old_text, new_text] =
                [&old_lf, &new_lf].map(|it| it.files.get(name).map(|file| &file.bytes));
            if old_text != new_text {
                let [old, new] = [&existing, next].map(|bundle| bundle.files.get(name));
                self.proposal
                    .changes
                    .push(file_change(folder.join(name), old, new));
            }
        }
    }

    pub fn remove(&mut self, copy: &InstalledCopy) {
        let path = self.path_of(copy);
        let files = Bundle::folder(&copy.folder);
        let is_known = is_unedited(
            &copy.folder,
            &files,
            &Bundle::default(),
            self.root,
            self.records,
        );
        if !copy.folder.is_symlink() && !is_known {
            self.note(format!(
                "{} has local edits, which only `undo` brings back.",
                copy.shown
            ));
        }
        if !copy.is_global {
            self.proposal
                .changes
                .push(Change::removing(self.root, &path));
            return self.lock.record_copy(&copy.name, &copy.shown, None);
        }
        // The project's trash may be on another disk, so the bytes go into the proposal.
        if let Ok(target) = fs::read_link(&copy.folder) {
            return self.proposal.changes.push(Change {
                new: None,
                ..Change::relink(path, &target, &target)
            });
        }
        for (name, file) in &files.files {
            self.proposal
                .changes
                .push(file_change(path.join(name), Some(file), None));
        }
    }

    pub fn remove_from_lock(&mut self, name: &str) {
        self.lock.remove(name);
    }

    /// As a change names it.
    fn path_of(&mut self, copy: &InstalledCopy) -> PathBuf {
        if !copy.is_global {
            return disk::relative(self.root, &copy.folder);
        }
        self.proposal
            .user_folders
            .push(disk::parent(&copy.folder).to_owned());
        copy.folder.clone()
    }
}

/// A path that is a file in one of the two, and a folder in the other.
fn file_and_folder<'a>(one: &'a Bundle, other: &'a Bundle) -> Option<&'a String> {
    let paths = || one.files.keys().chain(other.files.keys());
    paths().find(|file| {
        let as_folder = format!("{file}/");
        paths().any(|path| path.starts_with(&as_folder))
    })
}

fn file_change(path: PathBuf, old: Option<&File>, new: Option<&File>) -> Change {
    let bytes = |file: Option<&File>| file.map(|file| file.bytes.clone());
    let mut change = Change::write(path, bytes(old), bytes(new));
    if new.or(old).is_some_and(|file| file.is_executable) {
        change.operation = Operation::Program;
    }
    change
}
