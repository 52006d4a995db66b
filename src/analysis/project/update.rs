//! Takes in what the watcher reports, at the least cost: a file costs itself, and a folder what is in it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::walk::{self, Admission, Folder, Found, FoundFile, Walk};
use super::{Changes, Project, is_within, names};
use crate::analysis::skill::{Form, Scope};
use crate::base::disk;

/// What some events call for.
#[derive(Default)]
struct Work {
    stale_skills: BTreeMap<Arc<Path>, Scope>,
    /// Real paths of folders that came, went, or must be listed again.
    folders: BTreeSet<PathBuf>,
    /// A folder's name depends on every link that leads to it, so a change to links means a walk of all.
    links_changed: bool,
}

impl Project {
    /// Takes in changes to these real paths.
    pub fn update(&mut self, touched: &BTreeSet<PathBuf>) -> Changes {
        let mut changes = Changes::default();
        let mut work = Work::default();
        let linking = self
            .links
            .iter()
            .filter(|(_, target)| touched.contains(*target));
        let linking: Vec<_> = linking.map(|(link, _)| link.clone()).collect();
        for real in touched.iter().chain(&linking) {
            self.note(real, &mut work, &mut changes);
        }
        for skill in self.importers() {
            if skill.imports.iter().any(|import| touched.contains(import)) {
                work.stale_skills.insert(skill.path.clone(), skill.scope);
            }
        }

        // Two saves can fall within one tick of the file clock, so a reported file is always read.
        for path in work.stale_skills.keys() {
            self.stamps.remove(path);
        }
        let stale = work
            .stale_skills
            .into_iter()
            .map(|(path, scope)| FoundFile { path, scope });
        self.read(stale.collect(), &mut changes);

        let needs_full_walk = work.links_changed || !self.list_again(&work.folders, &mut changes);
        if self.adopt_paths() || needs_full_walk {
            self.walk_all(&mut changes);
        } else if changes.files.contains(Path::new(names::LOCK_FILE)) || !work.folders.is_empty() {
            // A new folder may be an export, which is noted where no watch looks.
            self.read_lock(&mut changes);
        }
        self.include_missing_bases(&mut changes);
        changes
    }

    /// Looks for anything that changed in these real folders, or below them.
    pub fn list_folders(&mut self, folders: &BTreeSet<PathBuf>) -> Changes {
        let mut changes = Changes::default();
        if !self.list_again(folders, &mut changes) || self.adopt_paths() {
            self.walk_all(&mut changes);
        }
        changes
    }

    fn note(&mut self, real: &Path, work: &mut Work, changes: &mut Changes) {
        work.links_changed |= self.links.contains_key(real);
        if self.folders.contains_key(real) {
            work.folders.insert(real.to_owned());
        }
        let parent = disk::parent(real);
        let (Some(folder), Some(name)) = (self.folders.get(parent), real.file_name()) else {
            return;
        };
        let path = Arc::<Path>::from(folder.path.join(name));
        let file_type = fs::symlink_metadata(real)
            .ok()
            .map(|metadata| metadata.file_type());

        // Git touches `.git` all the time, so at the top, where it stays what it was, that is no news.
        let changes_rules =
            name == ".gitignore" || (name == ".git" && parent != self.snapshot.root());
        let mends_a_name = Form::of(&path).is_some()
            && self
                .snapshot
                .problems
                .iter()
                .any(|problem| disk::parent(&problem.path) == folder.path);
        // A skill's file decides whether its ignored cases and compiled form count.
        let came_or_went = file_type.is_some() != self.snapshot.files.contains(&path);
        let spares_others = came_or_went
            && self.has_ignored
            && Form::of(&path).is_some_and(|form| form.owns_folder);
        if changes_rules || mends_a_name || spares_others || walk::is_misnamed(name) {
            work.folders.insert(parent.to_owned());
        }

        match self.filter.admission(folder, real, file_type) {
            Admission::Admitted => {}
            Admission::Ignored => {
                self.has_ignored = true;
                return;
            }
            Admission::Skipped => return,
        }
        match file_type {
            Some(kind) if kind.is_symlink() => work.links_changed = true,
            Some(kind) if kind.is_dir() => {
                work.folders.insert(real.to_owned());
            }
            Some(_) => {
                self.snapshot.files.insert(path.clone());
            }
            None if came_or_went => self.snapshot.files.remove(&path),
            None => return,
        }
        if Form::of(&path).is_some() {
            // A module and the markdown beside it decide together what each of them is.
            for file in self.partners(&path).chain([&path]) {
                work.stale_skills.insert(file.clone(), folder.scope);
            }
        }
        changes.files.insert(path);
    }

    /// Lists these folders and all below them. Returns false if only a walk of everything would be right.
    fn list_again(&mut self, folders: &BTreeSet<PathBuf>, changes: &mut Changes) -> bool {
        let outermost = folders.iter().filter(|real| {
            !real
                .ancestors()
                .skip(1)
                .any(|above| folders.contains(above))
        });
        let mut listed = Vec::new();
        for real in outermost {
            let Some(parent) = self.folders.get(disk::parent(real)) else {
                return false;
            };
            let path = parent.path.join(real.file_name().unwrap_or_default());
            let has_other_name = self
                .folders
                .get(real)
                .is_some_and(|known| known.path != path);
            let found = self.walk_inner(parent, real);
            if has_other_name || !found.links.is_empty() {
                return false;
            }
            listed.push((path, found));
        }
        if listed.is_empty() {
            return true;
        }
        let is_affected = |real: &Path| real.ancestors().any(|above| folders.contains(above));
        if self
            .links
            .iter()
            .any(|(place, target)| is_affected(place) || is_affected(target))
            || self.other_roots().any(|root| is_affected(&root))
        {
            return false;
        }

        self.folders.retain(|real, _| !is_affected(real));
        let mut problems = Vec::clone(&self.snapshot.problems);
        for (path, found) in listed {
            problems.retain(|problem| {
                !is_within(&problem.path, &path) || self.paths.problems.contains(problem)
            });
            problems.extend(found.problems);
            let old_files = self.snapshot.files_within(&path).cloned().collect();
            let differing = self.replace_files(old_files, found.files, changes);
            changes.files.extend(differing);
            changes.folders_listed += found.folders.len().max(1);
            self.folders.extend(found.folders);
            self.has_ignored |= found.has_ignored;
        }
        self.snapshot.set_problems(problems);
        true
    }

    /// What is now at a place that is or was a folder.
    fn walk_inner(&self, parent: &Folder, real: &Path) -> Found {
        let mut walk = Walk::new(
            &self.filter,
            self.snapshot.root(),
            &self.snapshot.ignore_rules,
        );
        let file_type = fs::symlink_metadata(real)
            .ok()
            .map(|metadata| metadata.file_type());
        let is_admitted = self.filter.admission(parent, real, file_type) == Admission::Admitted;
        match file_type {
            Some(kind) if is_admitted && kind.is_dir() => walk.add_inner(parent, real.to_owned()),
            Some(_) if is_admitted => {
                let path = parent.path.join(real.file_name().unwrap_or_default());
                walk.found.files.push(FoundFile {
                    path: path.into(),
                    scope: parent.scope,
                });
            }
            _ => {}
        }
        walk.found
    }

    /// The real places of the folders that are walked besides the project.
    fn other_roots(&self) -> impl Iterator<Item = PathBuf> {
        let roots = self.roots();
        let written = self
            .paths
            .added
            .iter()
            .chain(&roots.named)
            .chain(&roots.user);
        written.filter_map(|path| disk::resolve(&roots.project.join(path)).ok())
    }
}
