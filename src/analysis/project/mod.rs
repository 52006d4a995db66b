//! Finds the skills on disk, and keeps a [`Snapshot`] of them current.
//!
//! A [`Project`] owns the latest snapshot, and what it needs to make the next one cheaply. After
//! any update, the snapshot must equal the one that opening the project afresh would give.
//!
//! - `roots`, [`settings`] and `path_settings` say where to look, and `walk` lists what is there,
//!   as far as `filter` and its [`exceptions`] let it.
//! - `scan` takes in a whole walk, and `update` only what the [`watch`]er reports. Both leave
//!   the reading of skills to `reading`.
//! - `on_demand` adds ignored skills that a command or another skill asks for.
//! - [`names`] settles which skill a name means, [`plugins`] which belong together, and
//!   [`library`] holds the built-in ones.
//!
//! A *real* path is absolute, with links resolved. Any other path is as the project names it:
//! relative to its root, through whatever links lead there.

pub mod exceptions;
mod file_set;
mod filter;
pub mod library;
pub mod litter;
pub mod names;
mod on_demand;
mod path_settings;
pub mod plugins;
mod reading;
mod roots;
mod scan;
pub mod settings;
mod snapshot;
mod update;
mod walk;
pub mod watch;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

pub use roots::{Ignored, Roots};
pub use snapshot::Snapshot;

use crate::analysis::skill::Skill;
use crate::base::disk;
use filter::{Filter, Folder};
use path_settings::PathSettings;
use reading::Stamp;

/// What differs between one snapshot and the next.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    /// Skills that came, went or changed.
    pub skills: BTreeSet<Arc<Path>>,
    /// Any files that came, went or were written.
    pub files: BTreeSet<Arc<Path>>,
    /// How many folders were listed again. If any were, the links and the set of folders may differ
    /// too.
    pub folders_listed: usize,
    /// The outermost of them, unless the whole project was scanned.
    pub listed: Vec<ListedFolder>,
    pub is_full_scan: bool,
}

#[derive(Clone, Debug)]
pub struct ListedFolder {
    pub path: PathBuf,
    pub real: PathBuf,
}

impl Changes {
    /// Whether the file's folder was listed again. It may then have been replaced, with no event
    /// of its own.
    pub fn was_listed(&self, path: &Path) -> bool {
        let mut listed = self.listed.iter();
        self.is_full_scan || listed.any(|folder| disk::is_at_or_under(path, &folder.path))
    }

    /// Those of the skills and of the files together.
    pub fn paths(&self) -> Vec<PathBuf> {
        let paths = self.skills.union(&self.files);
        paths.map(|path| path.to_path_buf()).collect()
    }

    fn log(&self, occasion: &str, started: Instant) {
        // The log may lie in the project, where logging a write to it would never end.
        if self.skills.is_empty() {
            return;
        }
        tracing::debug!(
            occasion,
            skills = self.skills.len(),
            files = self.files.len(),
            folders_listed = self.folders_listed,
            took = ?started.elapsed(),
            "updated the project"
        );
    }
}

pub struct Project {
    snapshot: Snapshot,
    path_settings: PathSettings,
    filter: Filter,
    /// By real path, which is how the watcher reports a change.
    folders: HashMap<PathBuf, Folder>,
    /// By a skill's path, how its files looked when it was read.
    stamps: HashMap<Arc<Path>, Stamp>,
    /// The skills that have ever imported a file.
    importers: HashSet<Arc<Path>>,
    /// Git ignores something here, so a name that is missing may still exist.
    has_ignored: bool,
    /// The names that have been looked for among the ignored files.
    searched_names: HashSet<String>,
    /// The names that some skill has needed. One may go missing while that skill stays as it is.
    needed_names: HashSet<String>,
}

impl Project {
    /// Reads the project. What cannot be read becomes a problem or a broken skill in the snapshot.
    pub fn open(roots: Roots) -> Self {
        let started = Instant::now();
        let mut project = Self {
            snapshot: Snapshot::new(roots),
            path_settings: PathSettings::default(),
            filter: Filter::default(),
            folders: HashMap::new(),
            stamps: HashMap::new(),
            importers: HashSet::new(),
            has_ignored: false,
            searched_names: HashSet::new(),
            needed_names: HashSet::new(),
        };
        let mut changes = Changes::default();
        if !project.roots().only_named {
            project.read_top_folder(&mut changes);
        }
        project.scan(&mut changes);
        project.include_missing_bases(&mut changes);
        tracing::debug!(
            root = ?project.snapshot.root(),
            folders = project.folders.len(),
            files = project.snapshot.files.len(),
            skills = project.snapshot.skills().len(),
            took = ?started.elapsed(),
            "read the project"
        );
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

    /// The real folders in which a change can matter.
    pub fn folders_to_watch(&self) -> HashSet<PathBuf> {
        self.folders_to_watch_where(|_| true)
    }

    /// Those of them that lie at or under these real places.
    pub fn folders_to_watch_under(&self, places: &[PathBuf]) -> HashSet<PathBuf> {
        self.folders_to_watch_where(|real| places.iter().any(|it| disk::is_at_or_under(real, it)))
    }

    fn folders_to_watch_where(&self, is_wanted: impl Fn(&Path) -> bool) -> HashSet<PathBuf> {
        let own = self.folders.keys().filter(|real| is_wanted(real));
        let mut folders: HashSet<_> = own.cloned().collect();
        let imports = self.importers().flat_map(|skill| &skill.imports);
        for target in self.snapshot.links.values().chain(imports) {
            let folder = disk::parent(target);
            if is_wanted(folder) && folder.is_dir() {
                folders.insert(folder.to_owned());
            }
        }
        folders
    }

    fn importers(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.importers
            .iter()
            .filter_map(|path| self.snapshot.at(path))
    }
}

impl Snapshot {
    /// Reads the project afresh from `root`, which is its own folder or a copy of it. A copy keeps
    /// the skills that came from outside the project.
    pub fn read_again(&self, root: &Path) -> Self {
        if root == self.root() {
            return Project::open(Roots::clone(&self.roots)).into_snapshot();
        }
        let roots = Roots {
            project: root.to_owned(),
            ignored: Ignored::NotApplicable,
            ..Roots::default()
        };
        let mut copy = Project::open(roots).into_snapshot();
        for skill in self.skills().filter(|skill| !is_in_project(&skill.path)) {
            copy.insert(skill.clone());
        }
        copy
    }
}

/// Whether the path is the folder or lies in it, going by their spelling alone. `a` is within `""`,
/// but `../a` and `/a` are not.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    let Ok(rest) = path.strip_prefix(folder) else {
        return false;
    };
    matches!(rest.components().next(), None | Some(Component::Normal(_)))
}

pub fn is_in_project(path: &Path) -> bool {
    is_within(path, Path::new(""))
}

/// Those of the folders that lie in none of the others.
fn outermost(folders: &BTreeSet<PathBuf>) -> impl Iterator<Item = &PathBuf> {
    folders.iter().filter(|folder| {
        let mut above = folder.ancestors().skip(1);
        !above.any(|above| folders.contains(above))
    })
}
