//! Takes in what the watcher reports, at the least cost.
//!
//! A changed file is read again, and a changed folder is listed again. Only a change that involves
//! links or roots leads to a scan of the whole project.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, FileType};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::filter::{Admission, Folder};
use super::names::LOCK_FILE;
use super::walk::{self, Found, FoundFile};
use super::{Changes, ListedFolder, Project, is_within, outermost};
use crate::analysis::skill::{Form, Scope};
use crate::base::disk;

const FEW_FOLDERS: usize = 32;

/// What a batch of events calls for.
#[derive(Default)]
struct Work {
    skills_to_read: BTreeMap<Arc<Path>, Scope>,
    /// Real paths of folders that came, went, or must be listed again.
    folders_to_list: BTreeSet<PathBuf>,
    /// A folder's name depends on every link that leads to it, so this calls for a full scan.
    links_changed: bool,
}

/// Listing only some folders would give the wrong result.
struct NeedsFullScan;

/// What is at a folder's place now.
struct Relisted {
    folder: ListedFolder,
    found: Found,
}

impl Project {
    /// Takes in changes to these real paths.
    pub fn update(&mut self, touched: &BTreeSet<PathBuf>) -> Changes {
        let started = Instant::now();
        let mut changes = Changes::default();
        let work = self.note_all(touched, &mut changes);

        let mut stale = Vec::new();
        for (path, scope) in work.skills_to_read {
            // Two saves can fall within one tick of the file clock, so the stamp proves nothing.
            self.stamps.remove(&path);
            stale.push(FoundFile { path, scope });
        }
        self.read_skills(stale, &mut changes);

        let folders = &work.folders_to_list;
        let needs_full_scan = work.links_changed || self.relist(folders, &mut changes).is_err();
        let settings_changed = self.refresh_path_settings();
        if needs_full_scan || settings_changed {
            self.scan(&mut changes);
        } else if changes.files.contains(Path::new(LOCK_FILE)) || !folders.is_empty() {
            // A new folder may be an export, which is noted in a file that is not watched.
            self.refresh_installed(&mut changes);
        }
        self.follow_manifests(&mut changes);
        self.include_missing_bases(&mut changes);
        changes.log("file events", started);
        changes
    }

    /// Looks for anything that changed in these real folders, or below them.
    pub fn list_folders(&mut self, folders: &BTreeSet<PathBuf>) -> Changes {
        let started = Instant::now();
        let mut changes = Changes::default();
        if self.relist(folders, &mut changes).is_err() || self.refresh_path_settings() {
            self.scan(&mut changes);
        }
        self.follow_manifests(&mut changes);
        changes.log("new watches", started);
        changes
    }

    fn follow_manifests(&mut self, changes: &mut Changes) {
        if changes.is_full_scan {
            return;
        }
        let plugins = self.snapshot.plugins();
        // A folder that was swapped for another may hold a different manifest of the same name.
        let may_be_swapped = plugins.manifests().keys().any(|it| changes.was_listed(it));
        let matters = |file: &Arc<Path>| plugins.are_outdated_by(file, &self.snapshot);
        if may_be_swapped || changes.files.iter().any(matters) {
            self.refresh_plugins(changes);
        }
    }

    /// Notes the touched paths, the links that lead to them, and the skills that import them.
    fn note_all(&mut self, touched: &BTreeSet<PathBuf>, changes: &mut Changes) -> Work {
        let mut work = Work::default();
        let links_to_touched: Vec<_> = self
            .snapshot
            .links
            .iter()
            .filter(|(_, target)| touched.contains(*target))
            .map(|(place, _)| place.clone())
            .collect();
        for real in touched.iter().chain(&links_to_touched) {
            self.note(real, &mut work, changes);
        }
        for skill in self.importers() {
            if skill.imports.iter().any(|import| touched.contains(import)) {
                work.skills_to_read.insert(skill.path.clone(), skill.scope);
            }
        }
        work
    }

    /// Brings the set of files up to date for one path, and adds to `work` what else it calls for.
    fn note(&mut self, real: &Path, work: &mut Work, changes: &mut Changes) {
        work.links_changed |= self.snapshot.links.contains_key(real);
        if self.folders.contains_key(real) {
            work.folders_to_list.insert(real.to_owned());
        }
        let parent = disk::parent(real);
        let (Some(folder), Some(name)) = (self.folders.get(parent), real.file_name()) else {
            return;
        };
        let path = Arc::<Path>::from(folder.path.join(name));
        let file_type = file_type(real);
        if self.affects_neighbours(real, &path, file_type) {
            work.folders_to_list.insert(parent.to_owned());
        }

        match self.filter.admission(folder, real, file_type) {
            Admission::Admitted => {}
            Admission::Ignored => {
                self.has_ignored = true;
                return;
            }
            Admission::Skipped => return,
        }
        let files = &mut self.snapshot.files;
        match file_type {
            Some(kind) if kind.is_symlink() => work.links_changed = true,
            Some(kind) if kind.is_dir() => {
                work.folders_to_list.insert(real.to_owned());
            }
            Some(_) => files.insert(path.clone()),
            None if files.contains(&path) => files.remove(&path),
            None => return,
        }
        if Form::of(&path).is_some() {
            // A module and the markdown beside it decide together what each of them is.
            for file in self.counterparts(&path).chain([&path]) {
                work.skills_to_read.insert(file.clone(), folder.scope);
            }
        }
        changes.files.insert(path);
    }

    /// Whether a change to this entry can alter how the other entries of its folder are seen.
    fn affects_neighbours(&self, real: &Path, path: &Path, file_type: Option<FileType>) -> bool {
        let name = real.file_name().unwrap_or_default();
        if name == ".git" {
            // Below the top it makes a checkout. At the top it is no news: git is always writing.
            return disk::parent(real) != self.snapshot.root();
        }
        if name == ".gitignore" || walk::is_misnamed(name) {
            return true;
        }
        let Some(form) = Form::of(path) else {
            return false;
        };
        // A new `SKILL.md` ends the complaint about a `SKILL.md.txt` beside it.
        let mut problems = self.snapshot.problems.iter();
        if problems.any(|problem| disk::parent(&problem.path) == disk::parent(path)) {
            return true;
        }
        // A skill's file decides whether its ignored cases and compiled form count.
        let came_or_went = file_type.is_some() != self.snapshot.files.contains(path);
        came_or_went && form.owns_folder
    }

    /// Lists these real folders, and all below them, again. On an error nothing has changed.
    fn relist(
        &mut self,
        folders: &BTreeSet<PathBuf>,
        changes: &mut Changes,
    ) -> Result<(), NeedsFullScan> {
        if folders.is_empty() {
            return Ok(());
        }
        let relisted: Vec<_> = outermost(folders)
            .map(|real| self.walk_place(real))
            .collect::<Result<_, _>>()?;
        let is_affected = |real: &Path| {
            // A project has thousands of folders, and comparing bytes is quickest for a few.
            if relisted.len() <= FEW_FOLDERS {
                return relisted
                    .iter()
                    .any(|it| disk::is_at_or_under(real, &it.folder.real));
            }
            real.ancestors().any(|above| folders.contains(above))
        };
        let mut links = self.snapshot.links.iter();
        if links.any(|(place, target)| is_affected(place) || is_affected(target))
            || self.other_roots().any(|root| is_affected(&root))
        {
            return Err(NeedsFullScan);
        }

        self.folders.retain(|real, _| !is_affected(real));
        let mut problems = Vec::clone(&self.snapshot.problems);
        for Relisted { folder, found } in relisted {
            let path = &changes.listed.push_mut(folder).path.clone();
            // Problems with `paths` come from a skill, so no walk would find them again.
            let with_settings = &self.path_settings.problems;
            problems.retain(|old| !is_within(&old.path, path) || with_settings.contains(old));
            problems.extend(found.problems);

            let old_files = self.snapshot.files_within(path).cloned().collect();
            let came_or_went = self.replace_files(old_files, found.files, changes);
            changes.files.extend(came_or_went);
            // A folder that went counts too.
            changes.folders_listed += found.folders.len().max(1);
            self.folders.extend(found.folders);
            self.has_ignored |= found.has_ignored;
        }
        self.snapshot.set_problems(problems);
        Ok(())
    }

    /// Walks a place that is or was a folder, unless it is a root or links are involved.
    fn walk_place(&self, real: &Path) -> Result<Relisted, NeedsFullScan> {
        let parent = self.folders.get(disk::parent(real)).ok_or(NeedsFullScan)?;
        let path = parent.entry_path(real);
        let known = self.folders.get(real);
        if known.is_some_and(|known| known.path != path) {
            return Err(NeedsFullScan);
        }
        let found = self.walk_entry(parent, real);
        if !found.links.is_empty() {
            return Err(NeedsFullScan);
        }
        let real = real.to_owned();
        let folder = ListedFolder { path, real };
        Ok(Relisted { folder, found })
    }

    fn walk_entry(&self, parent: &Folder, real: &Path) -> Found {
        let mut walk = self.new_walk();
        if let Some(kind) = file_type(real)
            && self.filter.admission(parent, real, Some(kind)) == Admission::Admitted
        {
            if kind.is_dir() {
                walk.add_subfolder(parent, real.to_owned());
            } else {
                let file = FoundFile::new(parent.entry_path(real), parent.scope);
                walk.found.files.push(file);
            }
        }
        walk.found
    }

    /// The real places of the folders that are walked besides the project.
    fn other_roots(&self) -> impl Iterator<Item = PathBuf> {
        let roots = self.roots();
        let added = self.path_settings.added.iter();
        let written = added.chain(&roots.named).chain(&roots.user);
        written.filter_map(|path| disk::resolve(&roots.project.join(path)).ok())
    }
}

/// Without following a link. `None` if nothing is there.
fn file_type(real: &Path) -> Option<FileType> {
    Some(fs::symlink_metadata(real).ok()?.file_type())
}
