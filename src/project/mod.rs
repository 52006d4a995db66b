//! Finds the skills on disk, and keeps a [`Snapshot`] of them current.

mod files;
pub mod library;
mod paths;
mod snapshot;
mod walk;
pub mod watch;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rayon::prelude::*;

pub use snapshot::{Snapshot, is_within};

use crate::disk;
use crate::failure::{self, Kind, Result};
use crate::skill::{self, Form, Location, Scope, Skill};
use paths::Paths;
use walk::{Folder, Walk};

/// Where to look for skills.
#[derive(Clone, Debug, Default)]
pub struct Roots {
    pub project: PathBuf,
    /// Folders outside the project that a command was pointed at.
    pub named: Vec<PathBuf>,
    /// The command concerns `named` alone, so the project need not be read.
    pub only_named: bool,
    pub user: Vec<PathBuf>,
}

impl Roots {
    pub fn project(folder: &Path) -> Result<Self> {
        match folder.canonicalize() {
            Ok(project) if project.is_dir() => Ok(Self { project, ..Self::default() }),
            Ok(_) => Err(Kind::NotFound
                .because(format!("{} is a file; give the folder that holds your skills", folder.display()))),
            Err(error) => Err(Kind::NotFound.because(format!(
                "cannot open the folder {}: {}",
                folder.display(),
                failure::cause(&error)
            ))),
        }
    }
}

/// What differs between one snapshot and the next.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Skills that came, went or changed.
    pub skills: BTreeSet<Arc<Path>>,
    /// Any files that came, went or were written.
    pub files: BTreeSet<Arc<Path>>,
    /// The folders were listed again, so links and the set of folders may differ too.
    pub walked: bool,
}

impl Changes {
    pub fn paths(&self) -> Vec<PathBuf> {
        self.skills.union(&self.files).map(|path| path.to_path_buf()).collect()
    }
}

/// The size and time of each file that a skill was read from.
type Stamp = Vec<Option<(u64, SystemTime)>>;

pub struct Project {
    roots: Roots,
    snapshot: Snapshot,
    paths: Paths,
    folders: HashMap<PathBuf, Folder>,
    links: HashMap<PathBuf, PathBuf>,
    stamps: HashMap<Arc<Path>, Stamp>,
    /// The skills that have ever imported a file.
    importers: HashSet<Arc<Path>>,
}

impl Project {
    pub fn open(roots: Roots) -> Self {
        let snapshot = Snapshot::empty(&roots.project);
        let mut project = Self {
            roots,
            snapshot,
            paths: Paths::default(),
            folders: HashMap::new(),
            links: HashMap::new(),
            stamps: HashMap::new(),
            importers: HashSet::new(),
        };
        // The top main skill usually lies at the root. Reading it first saves walking what it ignores.
        if !project.roots.only_named {
            let entries = fs::read_dir(&project.roots.project).into_iter().flatten().flatten();
            let at_root: Vec<_> =
                entries.map(|entry| (Arc::from(Path::new(&entry.file_name())), Scope::Project)).collect();
            project.snapshot.files = at_root.iter().map(|(path, _)| Arc::clone(path)).collect();
            project.read(at_root, &mut Changes::default());
            project.adopt_paths();
        }
        project.rescan();
        project
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn into_snapshot(self) -> Snapshot {
        self.snapshot
    }

    fn importers(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.importers.iter().filter_map(|path| self.snapshot.at(path))
    }

    /// The real folders in which a change can matter.
    pub fn folders_to_watch(&self) -> HashSet<PathBuf> {
        let imports = self.importers().flat_map(|skill| &skill.imports);
        let elsewhere = self
            .links
            .values()
            .chain(imports)
            .map(|target| disk::parent(target).to_owned())
            .filter(|folder| folder.is_dir());
        self.folders.keys().cloned().chain(elsewhere).collect()
    }

    /// Lists all folders again, and reads the skills whose files look different.
    pub fn rescan(&mut self) -> Changes {
        let mut changes = Changes::default();
        self.walk(&mut changes);
        if self.adopt_paths() {
            self.walk(&mut changes);
        }
        changes
    }

    /// Takes in changes to these real paths. Plain files cost only themselves; anything else costs a walk.
    pub fn update(&mut self, touched: &BTreeSet<PathBuf>) -> Changes {
        let (mut changes, mut stale, mut must_walk) = (Changes::default(), BTreeMap::new(), false);
        let ignore = self.paths.ignore();
        let linking = self.links.iter().filter(|(_, target)| touched.contains(*target)).map(|(link, _)| link);
        for real in touched.iter().chain(linking) {
            must_walk |= self.folders.contains_key(real) || self.links.contains_key(real);
            let (Some(folder), Some(name)) = (self.folders.get(disk::parent(real)), real.file_name()) else { continue };
            let path = Arc::<Path>::from(folder.path.join(name));
            let on_disk = fs::symlink_metadata(real).ok();
            let is_plain = on_disk.as_ref().is_none_or(|metadata| !metadata.is_dir() && !metadata.is_symlink());
            if walk::is_ignored(&path, &ignore)
                || (!is_plain && disk::is_skipped_folder(name))
                || name.as_encoded_bytes().starts_with(b".#")
            {
                continue;
            }
            let mends_a_name = self.snapshot.problems.iter().any(|problem| disk::parent(&problem.path) == folder.path)
                && Form::of(&path).is_some();
            must_walk |= !is_plain || walk::is_misnamed(name) || mends_a_name;
            match (on_disk.is_some(), self.snapshot.files.contains(&path)) {
                (false, false) => continue,
                (true, false) if is_plain => _ = self.snapshot.files.insert(path.clone()),
                (false, true) => self.snapshot.files.remove(&path),
                _ => {}
            }
            if Form::of(&path).is_some() {
                // A module and the markdown beside it decide together what each of them is.
                let partners = self.snapshot.files_within(&folder.path).filter(|other| are_partners(other, &path));
                stale.extend(partners.chain([&path]).map(|path| (path.clone(), folder.scope)));
            }
            changes.files.insert(path);
        }
        let importers = self.importers().filter(|skill| skill.imports.iter().any(|import| touched.contains(import)));
        stale.extend(importers.map(|skill| (skill.path.clone(), skill.scope)));
        // Two saves can fall within one tick of the file clock, so a reported file is always read.
        for path in stale.keys() {
            self.stamps.remove(path);
        }
        self.read(stale.into_iter().collect(), &mut changes);
        if self.adopt_paths() || must_walk {
            self.walk(&mut changes);
            if self.adopt_paths() {
                self.walk(&mut changes);
            }
        }
        changes
    }

    /// Returns whether the top main skill's `paths` changed.
    fn adopt_paths(&mut self) -> bool {
        let paths = Paths::of(self.snapshot.top_main().map(|main| &**main), &self.roots.project);
        std::mem::replace(&mut self.paths, paths) != self.paths
    }

    fn walk(&mut self, changes: &mut Changes) {
        let (mut walk, ignore, root) = (Walk::default(), self.paths.ignore(), &self.roots.project);
        let project = (!self.roots.only_named).then(|| (PathBuf::new(), Scope::Project));
        let added = self.paths.added.iter().chain(&self.roots.named).map(|path| (path.clone(), Scope::Added));
        for (path, scope) in
            project.into_iter().chain(added).chain(self.roots.user.iter().map(|path| (path.clone(), Scope::User)))
        {
            match root.join(&path).canonicalize() {
                Ok(real) => walk.add(real, Folder { path, scope }, &ignore),
                Err(_) if scope == Scope::Project => walk.add(root.clone(), Folder { path, scope }, &ignore),
                Err(_) => {}
            }
        }
        let [old, new]: [Vec<_>; 2] =
            [self.snapshot.files.iter().collect(), walk.files.iter().map(|(path, _)| path).collect()];
        let [old_set, new_set] =
            [&old, &new].map(|paths| paths.iter().map(|path| path.as_os_str()).collect::<HashSet<_>>());
        let differing = old
            .iter()
            .filter(|path| !new_set.contains(path.as_os_str()))
            .chain(new.iter().filter(|path| !old_set.contains(path.as_os_str())));
        let differing: Vec<_> = differing.map(|path| Arc::clone(path)).collect();
        let files = &mut self.snapshot.files;
        for path in &differing {
            if !files.insert(path.clone()) {
                files.remove(path);
            }
        }
        if !self.folders.is_empty() {
            changes.files.extend(differing.iter().cloned());
        }
        let gone = differing
            .iter()
            .filter(|path| !self.snapshot.files.contains(path))
            .map(|path| (path.clone(), Scope::Project));
        walk.files.extend(gone);
        walk.problems.extend(self.paths.problems.iter().cloned());
        self.snapshot.problems = Arc::new(walk.problems);
        (self.folders, self.links, changes.walked) = (walk.folders, walk.links, true);
        self.read(walk.files, changes);
    }

    /// Brings the snapshot up to date with those of `files` that are, or were, skills.
    fn read(&mut self, files: Vec<(Arc<Path>, Scope)>, changes: &mut Changes) {
        let root = &self.roots.project;
        let locations: Vec<_> = files
            .into_iter()
            .filter_map(|(path, scope)| Some(Location { root, form: Form::of(&path)?, path, scope }))
            .collect();
        let outcomes: Vec<_> = locations
            .into_par_iter()
            .filter_map(|location| {
                let (path, files) = (location.path.clone(), &self.snapshot.files);
                if !files.contains(&path) || self.is_compiled_form(&location) {
                    return Some((path, None));
                }
                let module = (location.form.kind == skill::Kind::Markdown)
                    .then(|| files.get(location.form.module_path(&path).as_path()))
                    .flatten();
                let old = self.snapshot.at(&path).filter(|old| old.scope == location.scope);
                let imports = old.into_iter().flat_map(|old| &old.imports).map(PathBuf::as_path);
                let stamp: Stamp = [&*path]
                    .into_iter()
                    .chain(module.map(|m| &**m))
                    .chain(imports)
                    .map(|file| stamp(&root.join(file)))
                    .collect();
                if old.is_some() && self.stamps.get(&path) == Some(&stamp) {
                    return None;
                }
                Some((path, Some((Skill::load(&location, module), stamp))))
            })
            .collect();
        for (path, outcome) in outcomes {
            let old = self.snapshot.at(&path);
            if old.map(|old| &**old) != outcome.as_ref().map(|(skill, _)| skill) {
                changes.skills.insert(path.clone());
            }
            match outcome {
                Some((skill, stamp)) => {
                    self.stamps.insert(path.clone(), stamp);
                    self.importers.extend((!skill.imports.is_empty()).then(|| path.clone()));
                    if changes.skills.contains(&path) {
                        self.snapshot.put(Arc::new(skill));
                    }
                }
                None if self.stamps.remove(&path).is_some() || old.is_some() => self.snapshot.remove(&path),
                None => {}
            }
        }
    }

    fn is_compiled_form(&self, location: &Location) -> bool {
        let has_source = || {
            self.snapshot.files_within(disk::parent(&location.path)).any(|other| are_partners(other, &location.path))
        };
        let is_generated = || {
            let bytes = disk::read_limited(&location.root.join(&location.path), skill::MAX_FILE).unwrap_or_default();
            skill::generated_from(&crate::encoding::Decoded::new(bytes).text).is_some()
        };
        location.form.kind == skill::Kind::Code && is_generated() && has_source()
    }
}

impl Snapshot {
    /// The project as it now stands in `root`, its own folder or a copy, with the same skills from elsewhere.
    pub fn read_again(&self, root: &Path) -> Self {
        let mut next = Project::open(Roots { project: root.to_owned(), ..Roots::default() }).into_snapshot();
        let elsewhere = self.skills().filter(|skill| !is_within(&skill.path, Path::new("")));
        for skill in elsewhere.filter(|skill| root != self.root() || next.at(&skill.path).is_none()).collect::<Vec<_>>()
        {
            next.put(skill.clone());
        }
        next
    }
}

/// One is a markdown skill, and the other lies where its compiled form would.
fn are_partners(a: &Path, b: &Path) -> bool {
    let compiles_to = |source: &Path, module: &Path| {
        Form::of(source).is_some_and(|form| form.kind == skill::Kind::Markdown && form.module_path(source) == module)
    };
    disk::parent(a).as_os_str() == disk::parent(b).as_os_str() && (compiles_to(a, b) || compiles_to(b, a))
}

fn stamp(file: &Path) -> Option<(u64, SystemTime)> {
    let metadata = fs::metadata(file).ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

#[cfg(test)]
impl Snapshot {
    /// A project that exists only in memory, from `(path, text)` pairs.
    pub fn of<P: AsRef<str>, T: AsRef<str>>(files: &[(P, T)]) -> Self {
        let root = Path::new("/project");
        let mut snapshot = Self::empty(root);
        for (path, text) in files {
            let path = Arc::<Path>::from(Path::new(path.as_ref()));
            snapshot.files.insert(path.clone());
            if let Some(form) = Form::of(&path) {
                let location = Location { root, path, form, scope: Scope::Project };
                snapshot.put(Arc::new(Skill::from_bytes(&location, text.as_ref().into())));
            }
        }
        snapshot
    }
}
