//! Reads the skills among the files that a walk or the watcher found.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rayon::prelude::*;

use super::walk::FoundFile;
use super::{Changes, Project};
use crate::analysis::skill::{self, Form, Location, Skill};
use crate::base::disk;
use crate::base::encoding::Decoded;

/// The size and time of each file that a skill was read from.
pub type Stamp = Vec<Option<(u64, SystemTime)>>;

enum Reading {
    Unchanged,
    /// The file is gone, or is the compiled form of another skill.
    NoSkill,
    Read(Box<Skill>, Stamp),
}

impl Project {
    /// Brings the snapshot up to date with those of `files` that are, or were, skills.
    pub(super) fn read(&mut self, files: Vec<FoundFile>, changes: &mut Changes) {
        let root = self.snapshot.root();
        let locations: Vec<_> = files
            .into_iter()
            .filter_map(|FoundFile { path, scope }| {
                Some(Location {
                    root,
                    form: Form::of(&path)?,
                    path,
                    scope,
                })
            })
            .collect();
        let readings: Vec<_> = locations
            .into_par_iter()
            .map(|location| (self.read_one(&location), location.path))
            .collect();
        for (reading, path) in readings {
            let old = self.snapshot.at(&path);
            match reading {
                Reading::Unchanged => {}
                Reading::NoSkill => {
                    self.stamps.remove(&path);
                    if old.is_some() {
                        self.snapshot.remove(&path);
                        changes.skills.insert(path);
                    }
                }
                Reading::Read(skill, stamp) => {
                    self.stamps.insert(path.clone(), stamp);
                    if !skill.imports.is_empty() {
                        self.importers.insert(path.clone());
                    }
                    if old.is_none_or(|old| **old != *skill) {
                        self.snapshot.put(skill.into());
                        changes.skills.insert(path);
                    }
                }
            }
        }
    }

    fn read_one(&self, location: &Location) -> Reading {
        let path = &location.path;
        let files = &self.snapshot.files;
        if !files.contains(path) || self.is_compiled_form(location) {
            return Reading::NoSkill;
        }
        let module = match location.form.kind {
            skill::Kind::Markdown => files.get(&location.form.module_path(path)),
            skill::Kind::Code => None,
        };
        let old = self
            .snapshot
            .at(path)
            .filter(|old| old.scope == location.scope);
        let imports = old
            .into_iter()
            .flat_map(|old| &old.imports)
            .map(PathBuf::as_path);
        let sources = [path]
            .into_iter()
            .chain(module)
            .map(|file| &**file)
            .chain(imports);
        let stamp: Stamp = sources
            .map(|file| stamp(&location.root.join(file)))
            .collect();
        if old.is_some() && self.stamps.get(path) == Some(&stamp) {
            return Reading::Unchanged;
        }
        Reading::Read(Box::new(Skill::load(location, module)), stamp)
    }

    fn is_compiled_form(&self, location: &Location) -> bool {
        let is_generated = || {
            let bytes = disk::read_limited(&location.root.join(&location.path), skill::MAX_FILE)
                .unwrap_or_default();
            skill::generated_from(&Decoded::new(bytes).text).is_some()
        };
        location.form.kind == skill::Kind::Code
            && is_generated()
            && self.partners(&location.path).next().is_some()
    }

    /// The compiled form of a markdown skill, or the markdown that a module would be compiled from.
    pub(super) fn partners<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = &'a Arc<Path>> {
        self.snapshot
            .files_within(disk::parent(path))
            .filter(move |other| are_partners(other, path))
    }
}

/// One is a markdown skill, and the other lies where its compiled form would.
fn are_partners(a: &Path, b: &Path) -> bool {
    let compiles_to = |source: &Path, module: &Path| {
        Form::of(source).is_some_and(|form| {
            form.kind == skill::Kind::Markdown && form.module_path(source) == module
        })
    };
    disk::parent(a).as_os_str() == disk::parent(b).as_os_str()
        && (compiles_to(a, b) || compiles_to(b, a))
}

fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    let metadata = fs::metadata(file).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}
