//! Finds the skills on disk, and keeps a [`Snapshot`] of them current.

pub mod exceptions;
mod files;
pub mod library;
pub mod litter;
pub mod names;
mod paths;
mod reading;
mod roots;
mod snapshot;
mod update;
mod walk;
mod wanted;
pub mod watch;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use roots::{Ignored, Roots};
pub use snapshot::{Snapshot, is_within};

use crate::analysis::skill::{Scope, Skill};
use crate::base::disk;
use crate::base::gitignore::IgnoreRules;
use paths::Paths;
use reading::Stamp;
use walk::{Filter, Folder, FoundFile, Walk};

/// What differs between one snapshot and the next.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Skills that came, went or changed.
    pub skills: BTreeSet<Arc<Path>>,
    /// Any files that came, went or were written.
    pub files: BTreeSet<Arc<Path>>,
    /// How many folders were listed again. If any were, links and the set of folders may differ too.
    pub folders_listed: usize,
}

impl Changes {
    pub fn paths(&self) -> Vec<PathBuf> {
        self.skills
            .union(&self.files)
            .map(|path| path.to_path_buf())
            .collect()
    }
}

pub struct Project {
    snapshot: Snapshot,
    paths: Paths,
    filter: Filter,
    folders: HashMap<PathBuf, Folder>,
    links: HashMap<PathBuf, PathBuf>,
    stamps: HashMap<Arc<Path>, Stamp>,
    /// The skills that have ever imported a file.
    importers: HashSet<Arc<Path>>,
    /// Git ignores something here, so a name that is missing may still exist.
    has_ignored: bool,
    /// The names that have been looked for there.
    searched: HashSet<String>,
}

impl Project {
    pub fn open(roots: Roots) -> Self {
        let mut project = Self {
            snapshot: Snapshot::new(roots),
            paths: Paths::default(),
            filter: Filter::default(),
            folders: HashMap::new(),
            links: HashMap::new(),
            stamps: HashMap::new(),
            importers: HashSet::new(),
            has_ignored: false,
            searched: HashSet::new(),
        };
        // The top main skill usually lies at the root. Reading it first saves walking what it ignores.
        let mut changes = Changes::default();
        if !project.roots().only_named {
            let entries = fs::read_dir(project.snapshot.root())
                .into_iter()
                .flatten()
                .flatten();
            let at_root: Vec<_> = entries
                .map(|entry| FoundFile {
                    path: Path::new(&entry.file_name()).into(),
                    scope: Scope::Project,
                })
                .collect();
            project.snapshot.files = at_root.iter().map(|file| file.path.clone()).collect();
            project.read(at_root, &mut changes);
            project.adopt_paths();
        }
        project.walk_all(&mut changes);
        project.include_missing_bases(&mut changes);
        project
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn into_snapshot(self) -> Snapshot {
        self.snapshot
    }

    pub fn roots(&self) -> &Roots {
        &self.snapshot.roots
    }

    fn importers(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.importers
            .iter()
            .filter_map(|path| self.snapshot.at(path))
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
        self.walk_all(&mut changes);
        self.include_missing_bases(&mut changes);
        changes
    }

    /// Returns whether the top main skill's `paths` changed.
    fn adopt_paths(&mut self) -> bool {
        let paths = Paths::of(
            self.snapshot.top_main().map(|main| &**main),
            self.snapshot.root(),
        );
        std::mem::replace(&mut self.paths, paths) != self.paths
    }

    fn walk_all(&mut self, changes: &mut Changes) {
        self.walk_roots(changes);
        if self.adopt_paths() {
            self.walk_roots(changes);
        }
    }

    fn walk_roots(&mut self, changes: &mut Changes) {
        let roots = self.snapshot.roots.clone();
        let root = &roots.project;
        self.snapshot.ignore_rules = match roots.ignored {
            Ignored::LeftOut => IgnoreRules::at(root),
            Ignored::Included | Ignored::NotApplicable => IgnoreRules::none(),
        };
        self.filter = Filter {
            excluded: self.paths.ignore(),
            named: roots
                .named
                .iter()
                .filter_map(|path| root.join(path).canonicalize().ok())
                .collect(),
        };

        let mut walk = Walk::new(&self.filter, root, &self.snapshot.ignore_rules);
        if !roots.only_named {
            walk.add_root(root.clone(), PathBuf::new(), Scope::Project);
        }
        let added = self
            .paths
            .added
            .iter()
            .map(PathBuf::as_path)
            .chain(roots.named_folders());
        let user = roots.user.iter().map(|path| (path.as_path(), Scope::User));
        for (path, scope) in added.map(|path| (path, Scope::Added)).chain(user) {
            if let Ok(real) = root.join(path).canonicalize() {
                walk.add_root(real, path.to_owned(), scope);
            }
        }

        let mut found = walk.found;
        found.problems.extend(self.paths.problems.iter().cloned());
        self.snapshot.set_problems(found.problems);
        let old_files: Vec<_> = self.snapshot.files.iter().cloned().collect();
        let differing = self.replace_files(old_files, found.files, changes);
        // The first walk is no change.
        if !self.folders.is_empty() {
            changes.files.extend(differing);
        }
        changes.folders_listed += found.folders.len();
        self.folders = found.folders;
        self.links = found.links;
        self.has_ignored = found.has_ignored;
        self.read_lock(changes);
    }

    /// Puts `new` in the place of `old`, and reads the skills among them. Gives the paths that came or went.
    fn replace_files(
        &mut self,
        old: Vec<Arc<Path>>,
        mut new: Vec<FoundFile>,
        changes: &mut Changes,
    ) -> Vec<Arc<Path>> {
        let old_paths: HashSet<_> = old.iter().map(|path| path.as_os_str()).collect();
        let new_paths: HashSet<_> = new.iter().map(|file| file.path.as_os_str()).collect();
        let gone: Vec<_> = old
            .iter()
            .filter(|path| !new_paths.contains(path.as_os_str()))
            .cloned()
            .collect();
        let came: Vec<_> = new
            .iter()
            .map(|file| &file.path)
            .filter(|path| !old_paths.contains(path.as_os_str()))
            .cloned()
            .collect();
        for path in &gone {
            self.snapshot.files.remove(path);
            new.push(FoundFile {
                path: path.clone(),
                scope: Scope::Project,
            });
        }
        for path in &came {
            self.snapshot.files.insert(path.clone());
        }
        self.read(new, changes);
        [gone, came].concat()
    }

    /// The lock file decides which skills are installed copies, and so who has each name.
    fn read_lock(&mut self, changes: &mut Changes) {
        let installed = names::Installed::read(self.snapshot.root());
        changes
            .skills
            .extend(self.snapshot.set_installed(installed));
    }
}

impl Snapshot {
    /// The project as it now stands in `root`, its own folder or a copy, with the same skills from elsewhere.
    pub fn read_again(&self, root: &Path) -> Self {
        if root == self.root() {
            return Project::open(Roots::clone(&self.roots)).into_snapshot();
        }
        let roots = Roots {
            project: root.to_owned(),
            ignored: Ignored::NotApplicable,
            ..Roots::default()
        };
        let mut next = Project::open(roots).into_snapshot();
        for skill in self
            .skills()
            .filter(|skill| !is_within(&skill.path, Path::new("")))
        {
            next.put(skill.clone());
        }
        next
    }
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
            if let Some(form) = crate::analysis::skill::Form::of(&path) {
                let location = crate::analysis::skill::Location {
                    root,
                    path,
                    form,
                    scope: Scope::Project,
                };
                snapshot.put(Arc::new(Skill::from_bytes(&location, text.as_ref().into())));
            }
        }
        snapshot
    }
}

/// Those of the folders that lie in none of the others.
fn outermost(folders: &BTreeSet<PathBuf>) -> impl Iterator<Item = &PathBuf> {
    folders.iter().filter(|folder| {
        let mut above = folder.ancestors().skip(1);
        !above.any(|above| folders.contains(above))
    })
}
