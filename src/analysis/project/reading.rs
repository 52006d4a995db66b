//! Reads the skills among the files that a walk or the watcher found.

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rayon::prelude::*;

use super::walk::FoundFile;
use super::{Changes, Project};
use crate::analysis::skill::{Form, Kind, Location, MAX_FILE, Skill, generated_from};
use crate::base::{disk, encoding};

/// How the files that a skill is read from look. While that stays the same, it is not read again.
#[derive(Default, PartialEq)]
pub struct Stamp(Vec<Option<FileStamp>>);

#[derive(PartialEq)]
struct FileStamp {
    size: u64,
    modified: SystemTime,
}

impl Stamp {
    fn add(&mut self, file: &Path) {
        self.0.push(FileStamp::of(file));
    }
}

impl FileStamp {
    fn of(file: &Path) -> Option<Self> {
        let metadata = fs::metadata(file).ok()?;
        Some(Self {
            size: metadata.len(),
            modified: metadata.modified().ok()?,
        })
    }
}

/// What became of a file that is named like a skill.
enum Reading {
    Unchanged,
    /// The file is gone, or is the compiled form of another skill.
    NoSkill(Arc<Path>),
    Read(Box<Skill>, Stamp),
}

impl Project {
    /// Brings the snapshot up to date with those of `files` that are, or were, skills.
    pub(super) fn read_skills(&mut self, files: Vec<FoundFile>, changes: &mut Changes) {
        let root = self.snapshot.root();
        let mut locations = Vec::new();
        for FoundFile { path, scope } in files {
            if let Some(form) = Form::of(&path) {
                locations.push(Location {
                    root,
                    path,
                    form,
                    scope,
                });
            }
        }
        let readings: Vec<_> = locations
            .par_iter()
            .map(|location| self.read_one(location))
            .collect();
        for reading in readings {
            match reading {
                Reading::Unchanged => {}
                Reading::NoSkill(path) => self.drop_skill(path, changes),
                Reading::Read(skill, stamp) => self.store_skill(*skill, stamp, changes),
            }
        }
    }

    fn drop_skill(&mut self, path: Arc<Path>, changes: &mut Changes) {
        self.stamps.remove(&path);
        if self.snapshot.at(&path).is_some() {
            self.snapshot.remove(&path);
            changes.skills.insert(path);
        }
    }

    fn store_skill(&mut self, skill: Skill, stamp: Stamp, changes: &mut Changes) {
        let path = skill.path.clone();
        self.stamps.insert(path.clone(), stamp);
        if !skill.imports.is_empty() {
            self.importers.insert(path.clone());
        }
        if self.snapshot.at(&path).is_none_or(|old| **old != skill) {
            self.snapshot.insert(Arc::new(skill));
            changes.skills.insert(path);
        }
    }

    fn read_one(&self, location: &Location) -> Reading {
        let Location { root, path, .. } = location;
        let files = &self.snapshot.files;
        if !files.contains(path) || self.is_compiled_form(location) {
            return Reading::NoSkill(path.clone());
        }
        let module = match location.form.kind {
            Kind::Markdown => files.get(&location.form.module_path(path)),
            Kind::Code => None,
        };

        // The stamp is taken before reading, so that a write in between is noticed next time.
        let mut stamp = Stamp::default();
        stamp.add(&root.join(path));
        if let Some(module) = module {
            stamp.add(&root.join(module));
        }
        if let Some(old) = self.snapshot.at(path)
            && old.scope == location.scope
        {
            for import in &old.imports {
                stamp.add(&root.join(import));
            }
            if self.stamps.get(path) == Some(&stamp) {
                return Reading::Unchanged;
            }
        }
        Reading::Read(Box::new(Skill::load(location, module)), stamp)
    }

    /// A generated module whose markdown is gone counts as a skill of its own.
    fn is_compiled_form(&self, location: &Location) -> bool {
        location.form.kind == Kind::Code
            && is_generated(&location.root.join(&location.path))
            && self.counterparts(&location.path).next().is_some()
    }

    /// The compiled form of a markdown skill, or the markdown that a module would be compiled from.
    pub(super) fn counterparts<'a>(
        &'a self,
        path: &'a Path,
    ) -> impl Iterator<Item = &'a Arc<Path>> {
        let folder = disk::parent(path);
        self.snapshot.files_within(folder).filter(move |other| {
            disk::parent(other).as_os_str() == folder.as_os_str()
                && (compiles_to(other, path) || compiles_to(path, other))
        })
    }
}

fn is_generated(module: &Path) -> bool {
    let bytes = disk::read_limited(module, MAX_FILE).unwrap_or_default();
    generated_from(&encoding::decode_lossy(&bytes)).is_some()
}

fn compiles_to(source: &Path, module: &Path) -> bool {
    Form::of(source)
        .is_some_and(|form| form.kind == Kind::Markdown && form.module_path(source) == module)
}
