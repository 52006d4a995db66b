//! The project at one moment.
//!
//! Its maps are persistent, so a copy costs nothing, a change costs little however large the
//! project, and workers never need a lock. This file keeps the skills and their indexes in step;
//! `lookup` answers questions about names, and `files` about files.

mod files;
mod lookup;

use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use imbl::{HashMap, OrdMap};

use super::file_set::FileSet;
use super::names::Installed;
use super::plugins::Plugins;
use super::settings::ProjectSettings;
use super::{Roots, is_within, library};
use crate::analysis::skill::{Role, Scope, Skill};
use crate::base::diagnostic::Diagnostic;
use crate::base::gitignore::IgnoreRules;

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(super) roots: Arc<Roots>,
    /// Those in the project folder.
    pub(super) ignore_rules: IgnoreRules,
    installed: Arc<Installed>,
    pub(super) plugins: Arc<Plugins>,
    skills: OrdMap<Arc<Path>, Arc<Skill>>,
    /// The skills of each name, the winner first.
    names: HashMap<Arc<str>, Vec<Arc<Skill>>>,
    /// The main skills of each folder that has any. More than one is an error.
    mains: HashMap<PathBuf, Vec<Arc<Skill>>>,
    middleware: OrdMap<Arc<Path>, Arc<Skill>>,
    /// Every file that the walk met, skills included.
    pub(super) files: FileSet,
    /// Each symbolic link's real place, and where it leads.
    pub(super) links: Arc<std::collections::HashMap<PathBuf, PathBuf>>,
    pub settings: Arc<ProjectSettings>,
    /// Problems with links and folders, which belong to no one skill.
    pub problems: Arc<Vec<Diagnostic>>,
}

impl Snapshot {
    pub fn empty(root: &Path) -> Self {
        Self::new(Roots {
            project: root.to_owned(),
            ..Roots::default()
        })
    }

    pub(super) fn new(roots: Roots) -> Self {
        Self {
            roots: Arc::new(roots),
            ignore_rules: IgnoreRules::none(),
            installed: Arc::default(),
            plugins: Arc::default(),
            skills: OrdMap::new(),
            names: HashMap::new(),
            mains: HashMap::new(),
            middleware: OrdMap::new(),
            files: FileSet::default(),
            links: Arc::default(),
            settings: Arc::default(),
            problems: Arc::default(),
        }
    }

    /// The project folder: absolute, with links resolved.
    pub fn root(&self) -> &Path {
        &self.roots.project
    }

    pub fn plugins(&self) -> &Plugins {
        &self.plugins
    }

    /// All skills but the library's, by path.
    pub fn skills(&self) -> impl ExactSizeIterator<Item = &Arc<Skill>> {
        self.skills.values()
    }

    pub fn skills_within<'a>(&'a self, folder: &Path) -> impl Iterator<Item = &'a Arc<Skill>> {
        let onwards = (Bound::Included(folder), Bound::Unbounded);
        self.skills
            .range::<_, Path>(onwards)
            .take_while(move |(path, _)| path.starts_with(folder))
            .filter(move |(path, _)| is_within(path, folder))
            .map(|(_, skill)| skill)
    }

    /// The skill whose file this is, in the project or in the library.
    pub fn at(&self, path: &Path) -> Option<&Arc<Skill>> {
        self.skills.get(path).or_else(|| library::at(path))
    }

    pub fn mains(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.mains.values().flatten()
    }

    /// The main skills of `folder` and of each folder above it that has any, nearest first.
    pub fn mains_above<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a [Arc<Skill>]> {
        folder
            .ancestors()
            .filter(move |above| is_within(folder, above))
            .filter_map(|above| self.mains.get(above))
            .map(Vec::as_slice)
    }

    /// The shallowest main skill of the project.
    pub fn top_main(&self) -> Option<&Arc<Skill>> {
        self.mains()
            .filter(|skill| skill.scope == Scope::Project)
            .min_by_key(|skill| (skill.folder().components().count(), &skill.path))
    }

    /// The project as it would be with this skill saved.
    pub fn with(&self, skill: Arc<Skill>) -> Self {
        let mut next = self.clone();
        next.insert(skill);
        next
    }

    /// They are kept sorted, so that two walks that found the same compare equal.
    pub(super) fn set_problems(&mut self, mut problems: Vec<Diagnostic>) {
        Diagnostic::sort_and_dedup(&mut problems);
        if problems != *self.problems {
            self.problems = Arc::new(problems);
        }
    }

    /// Gives the skills whose place among their namesakes may have changed.
    pub(super) fn set_installed(&mut self, installed: Installed) -> Vec<Arc<Path>> {
        if *self.installed == installed {
            return Vec::new();
        }
        let mut affected = Vec::new();
        for name in self.installed.names().chain(installed.names()) {
            if let Some(namesakes) = self.names.get_mut(name) {
                namesakes.sort_by(|a, b| installed.compare(a, b));
                affected.extend(namesakes.iter().map(|skill| skill.path.clone()));
            }
        }
        self.installed = Arc::new(installed);
        affected
    }

    /// Adds a skill, in place of any other at its path.
    pub(super) fn insert(&mut self, skill: Arc<Skill>) {
        self.remove(&skill.path);
        let namesakes = self.names.entry(skill.name.as_str().into()).or_default();
        insert_by_precedence(namesakes, &skill, &self.installed);
        match skill.role {
            Some(Role::Main) => {
                let mains = self.mains.entry(skill.folder().to_owned()).or_default();
                insert_by_precedence(mains, &skill, &self.installed);
            }
            Some(Role::Middleware) => {
                self.middleware.insert(skill.path.clone(), skill.clone());
            }
            Some(Role::Context) | None => {}
        }
        self.skills.insert(skill.path.clone(), skill);
    }

    pub(super) fn remove(&mut self, path: &Path) {
        let Some(old) = self.skills.remove(path) else {
            return;
        };
        self.middleware.remove(path);
        if let Some(namesakes) = self.names.get_mut(old.name.as_str()) {
            namesakes.retain(|skill| skill.path != old.path);
            if namesakes.is_empty() {
                self.names.remove(old.name.as_str());
            }
        }
        if old.role == Some(Role::Main)
            && let Some(mains) = self.mains.get_mut(old.folder())
        {
            mains.retain(|skill| skill.path != old.path);
            if mains.is_empty() {
                self.mains.remove(old.folder());
            }
        }
    }
}

fn insert_by_precedence(list: &mut Vec<Arc<Skill>>, skill: &Arc<Skill>, installed: &Installed) {
    let index = list.partition_point(|other| installed.compare(other, skill).is_lt());
    list.insert(index, skill.clone());
}

#[cfg(test)]
impl Snapshot {
    /// A project that exists only in memory, from `(path, text)` pairs.
    pub fn of<P: AsRef<str>, T: AsRef<str>>(files: &[(P, T)]) -> Self {
        use crate::analysis::skill::{Form, Location};

        let root = Path::new("/project");
        let mut snapshot = Self::empty(root);
        for (path, text) in files {
            let path = Arc::<Path>::from(Path::new(path.as_ref()));
            snapshot.files.insert(path.clone());
            if let Some(form) = Form::of(&path) {
                let location = Location {
                    root,
                    path,
                    form,
                    scope: Scope::Project,
                };
                snapshot.insert(Arc::new(Skill::from_bytes(&location, text.as_ref().into())));
            }
        }
        snapshot
    }
}
