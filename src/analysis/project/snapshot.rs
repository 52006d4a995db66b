//! The project at one moment. Its maps are persistent, so a copy costs nothing, a change costs
//! little however large the project, and workers never need a lock.

use std::collections::HashSet;
use std::ops::Bound;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use imbl::{HashMap, OrdMap};

use super::files::Files;
use super::names::{self, Installed};
use super::{Ignored, Roots, library};
use crate::analysis::skill::{Form, Role, Scope, Skill};
use crate::base::diagnostic::Diagnostic;
use crate::base::failure::{Kind, Result};
use crate::base::gitignore::IgnoreRules;
use crate::base::{disk, text};

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(super) roots: Arc<Roots>,
    /// Those in the project folder.
    pub(super) ignore_rules: IgnoreRules,
    installed: Arc<Installed>,
    skills: OrdMap<Arc<Path>, Arc<Skill>>,
    /// The skills of each name, the winner first.
    names: HashMap<Arc<str>, Vec<Arc<Skill>>>,
    mains: HashMap<PathBuf, Vec<Arc<Skill>>>,
    middleware: OrdMap<Arc<Path>, Arc<Skill>>,
    /// Every file that the walk met, skills included.
    pub(super) files: Files,
    /// Trouble with links and folders, which belongs to no one skill.
    pub problems: Arc<Vec<Diagnostic>>,
}

/// `a` is within `""`, but `../a` and `/a` are not.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    path.strip_prefix(folder).is_ok_and(|rest| {
        rest.components()
            .next()
            .is_none_or(|first| matches!(first, Component::Normal(_)))
    })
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
            skills: OrdMap::new(),
            names: HashMap::new(),
            mains: HashMap::new(),
            middleware: OrdMap::new(),
            files: Files::default(),
            problems: Arc::default(),
        }
    }

    /// The project folder: absolute, with links resolved.
    pub fn root(&self) -> &Path {
        &self.roots.project
    }

    /// What the walk left out in a real folder: nothing with `--no-ignore`.
    pub fn ignore_rules_in(&self, folder: &Path) -> IgnoreRules {
        self.ignore_rules.down_to(self.root(), folder)
    }

    /// What git ignores in a real folder, whatever the walk was told.
    pub fn git_rules_in(&self, folder: &Path) -> IgnoreRules {
        if self.roots.ignored == Ignored::Included {
            IgnoreRules::at(self.root()).down_to(self.root(), folder)
        } else {
            self.ignore_rules_in(folder)
        }
    }

    /// All skills but the library's, by path.
    pub fn skills(&self) -> impl ExactSizeIterator<Item = &Arc<Skill>> {
        self.skills.values()
    }

    pub fn skills_within<'a>(&'a self, folder: &Path) -> impl Iterator<Item = &'a Arc<Skill>> {
        let from = self
            .skills
            .range::<_, Path>((Bound::Included(folder), Bound::Unbounded));
        from.take_while(move |(path, _)| path.starts_with(folder))
            .filter(move |(path, _)| is_within(path, folder))
            .map(|(_, skill)| skill)
    }

    pub fn at(&self, path: &Path) -> Option<&Arc<Skill>> {
        self.skills.get(path).or_else(|| library::at(path))
    }

    /// The skills outside the library that have this name, the winner first.
    pub fn namesakes(&self, name: &str) -> &[Arc<Skill>] {
        self.names.get(name).map_or(&[], Vec::as_slice)
    }

    /// What a name means to a skill that uses it.
    pub fn named(&self, name: &str) -> Option<&Arc<Skill>> {
        library::sealed(name)
            .or_else(|| self.namesakes(name).first())
            .or_else(|| library::named(name))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names
            .keys()
            .map(|name| &**name)
            .chain(library::names().map(|name| -> &str { name }))
    }

    pub fn middleware_names(&self) -> impl Iterator<Item = &str> {
        self.middleware.values().map(|skill| skill.name.as_str())
    }

    /// The skill that takes this one's name.
    pub fn shadowed_by(&self, skill: &Skill) -> Option<&Arc<Skill>> {
        self.namesakes(&skill.name).first().filter(|winner| {
            winner.path != skill.path
                && library::sealed(&skill.name).is_none_or(|s| s.path != skill.path)
        })
    }

    /// A copy that `install` or `export` made, of a skill whose source is here too.
    pub fn is_installed_copy(&self, skill: &Skill) -> bool {
        let is_source =
            |other: &Arc<Skill>| other.scope == Scope::Project && !self.installed.is_copy(other);
        self.installed.is_copy(skill) && self.namesakes(&skill.name).iter().any(is_source)
    }

    /// The main skills of `folder` and of each folder above it that has any, nearest first.
    pub fn mains_above<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a [Arc<Skill>]> {
        folder
            .ancestors()
            .filter(move |above| is_within(folder, above))
            .filter_map(|above| self.mains.get(above))
            .map(Vec::as_slice)
    }

    pub fn mains(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.mains.values().flatten()
    }

    /// The shallowest main skill of the project.
    pub fn top_main(&self) -> Option<&Arc<Skill>> {
        self.mains()
            .filter(|skill| skill.scope == Scope::Project)
            .min_by_key(|skill| (skill.folder().components().count(), &skill.path))
    }

    /// The skill outside the library that `NAME` or `PLUGIN:NAME` means.
    pub fn by_name(&self, reference: &str) -> Option<&Arc<Skill>> {
        self.namesakes(reference).first().or_else(|| {
            let (plugin, name) = reference.split_once(':')?;
            self.namesakes(name)
                .iter()
                .find(|skill| names::plugin_of(self.root(), skill).is_some_and(|own| own == plugin))
        })
    }

    /// What a person means by a name, or by the path of a skill's file or folder.
    pub fn find(&self, reference: &str) -> Result<&Arc<Skill>> {
        let by_path = || {
            let path = self.locate(Path::new(reference));
            let owner = || {
                self.skills_within(&path)
                    .find(|skill| skill.form.owns_folder && skill.folder() == path)
                    .map(|skill| skill.path.clone())
            };
            self.at(&path).or_else(|| self.at(&owner()?))
        };
        self.by_name(reference)
            .or_else(by_path)
            .or_else(|| library::named(reference))
            .ok_or_else(|| {
                let hint = match text::did_you_mean(reference, self.names()) {
                    hint if hint.is_empty() => "; `skilldeck list` shows them all".into(),
                    hint => hint,
                };
                Kind::NotFound.because(format!(
                    "no skill has the name or path `{reference}` in {}{hint}",
                    self.root().display()
                ))
            })
    }

    /// A path that a person typed, in the form that the snapshot uses.
    pub fn locate(&self, typed: &Path) -> PathBuf {
        let path = disk::normalize(typed);
        if self.has(&path) {
            return path;
        }
        let real = disk::resolve(&self.root().join(typed)).unwrap_or(path);
        real.strip_prefix(self.root())
            .map_or_else(|_| real.clone(), Path::to_owned)
    }

    /// The text of a file, or why there is none.
    pub fn read(&self, path: &Path) -> Result<String, String> {
        if self.leads_astray(path) {
            return Err(format!(
                "{} is a link to a file outside the project and its skills",
                disk::slashed(path)
            ));
        }
        let bytes = disk::read_limited(&self.root().join(path), crate::analysis::skill::MAX_FILE);
        let decoded = bytes
            .map(crate::base::encoding::Decoded::new)
            .map_err(|error| crate::base::failure::Failure::io("read", path, &error).message)?;
        match decoded.charset {
            crate::base::encoding::Charset::Guessed { first_bad, .. } => Err(format!(
                "{}:{}: not UTF-8 text; save it as UTF-8",
                disk::slashed(path),
                first_bad.line
            )),
            _ => Ok(decoded.text),
        }
    }

    /// Whether a file of the project is a link to an outside file that belongs to no skill.
    pub fn leads_astray(&self, path: &Path) -> bool {
        let file = self.root().join(path);
        if !is_within(path, Path::new("")) || !file.is_symlink() {
            return false;
        }
        let Ok(target) = file.canonicalize() else {
            return false;
        };
        let holds_target = |skill: &&Arc<Skill>| {
            let real = self.root().join(&skill.path).canonicalize();
            !skill.is_unreadable() && real.is_ok_and(|real| target.starts_with(disk::parent(&real)))
        };
        !target.starts_with(self.root()) && !self.owners(path).iter().any(holds_target)
    }

    /// Whether a skill really lies in the project, or in a folder that the user chose. Neither a link nor
    /// `metadata.paths` may steer a write anywhere else.
    pub fn may_write(&self, skill: &Skill) -> bool {
        let Ok(real) = self.root().join(&skill.path).canonicalize() else {
            return false;
        };
        let mut chosen = self
            .roots
            .named_folders()
            .filter(|folder| folder.is_absolute());
        skill.scope == Scope::User
            || real.starts_with(self.root())
            || chosen.any(|folder| real.starts_with(folder))
    }

    /// Where to write what the user typed. They may name a place outside the project, but a link in the project
    /// may not lead there for them.
    pub fn output_path(&self, typed: &Path) -> Result<PathBuf> {
        let path = self.root().join(typed);
        disk::refuse_redirected(self.root(), &path)?;
        Ok(path)
    }

    /// There is a file at this path, or a folder with files in it.
    pub fn has(&self, path: &Path) -> bool {
        self.files_within(path).next().is_some()
    }

    /// The path exists although the walk did not list it: it is empty, ignored, or outside the project.
    pub fn has_unlisted(&self, path: &Path) -> bool {
        // On some file systems another letter case would do, and would break the link on others.
        let is_other_case = || {
            self.files_within(disk::parent(path))
                .any(|file| file.as_os_str().eq_ignore_ascii_case(path))
        };
        self.root().join(path).exists() && !is_other_case()
    }

    pub fn files_within<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Arc<Path>> {
        self.files.within(folder)
    }

    /// The project's files that are not skills.
    pub fn project_files(&self) -> impl Iterator<Item = &Arc<Path>> {
        self.files_within(Path::new(""))
            .filter(|path| Form::of(path).is_none())
    }

    /// The skills that a file belongs to: those of the nearest folder that has a skill of its own, or the
    /// one-file skill whose name it starts with.
    pub fn owners(&self, file: &Path) -> Vec<&Arc<Skill>> {
        for above in file.ancestors().filter(|above| is_within(file, above)) {
            let name = disk::file_name(above);
            let stem = name.split_once('.').map(|(stem, _)| stem);
            let beside = stem.into_iter().flat_map(|stem| {
                [".skill.md", ".skill.js"]
                    .map(|suffix| above.with_file_name(format!("{stem}{suffix}")))
            });
            let inside = [
                "SKILL.md",
                "skill.md",
                "Skill.md",
                "SKILL.MD",
                "index.skill.js",
            ]
            .map(|name| above.join(name));
            let found: Vec<_> = inside
                .into_iter()
                .chain(beside)
                .filter_map(|path| self.skills.get(path.as_path()))
                .collect();
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }

    /// A skill's references, scripts, tests and compiled form.
    pub fn files_of(&self, skill: &Skill) -> Vec<Arc<Path>> {
        let near: Vec<_> = if skill.form.owns_folder {
            self.files_within(skill.folder()).collect()
        } else {
            self.files
                .starting_with(skill.folder(), &format!("{}.", skill.implied_name))
                .collect()
        };
        let inner_skill_folders: HashSet<_> = near
            .iter()
            .filter(|file| {
                Form::of(file).is_some_and(|form| form.owns_folder)
                    && self.skills.contains_key(&***file)
            })
            .map(|file| disk::parent(file))
            .filter(|folder| *folder != skill.folder())
            .collect();
        let is_own = |file: &Path| {
            let is_inner = !inner_skill_folders.is_empty()
                && file
                    .ancestors()
                    .any(|above| inner_skill_folders.contains(above));
            !is_inner && !self.skills.contains_key(file)
        };
        near.iter()
            .filter(|file| is_own(file))
            .map(|file| Arc::clone(file))
            .collect()
    }

    /// The project as it would be with this skill saved.
    pub fn with(&self, skill: Arc<Skill>) -> Self {
        let mut next = self.clone();
        next.put(skill);
        next
    }

    /// Kept sorted, so that two walks that found the same compare equal.
    pub(super) fn set_problems(&mut self, mut problems: Vec<Diagnostic>) {
        Diagnostic::tidy(&mut problems);
        self.problems = Arc::new(problems);
    }

    /// Gives the skills whose place among their namesakes may have changed.
    pub(super) fn set_installed(&mut self, installed: Installed) -> Vec<Arc<Path>> {
        if *self.installed == installed {
            return Vec::new();
        }
        let old = std::mem::replace(&mut self.installed, Arc::new(installed));
        let mut affected = Vec::new();
        for name in old.names().chain(self.installed.names()) {
            if let Some(namesakes) = self.names.get_mut(name) {
                namesakes.sort_by(|a, b| {
                    self.installed
                        .precedence(a)
                        .cmp(&self.installed.precedence(b))
                });
                affected.extend(namesakes.iter().map(|skill| skill.path.clone()));
            }
        }
        affected
    }

    pub(super) fn put(&mut self, skill: Arc<Skill>) {
        self.remove(&skill.path);
        let installed = &self.installed;
        let insert = |list: &mut Vec<Arc<Skill>>| {
            let place = list.partition_point(|other| {
                installed.precedence(other) < installed.precedence(&skill)
            });
            list.insert(place, skill.clone())
        };
        insert(self.names.entry(skill.name.as_str().into()).or_default());
        if skill.role == Some(Role::Main) {
            insert(self.mains.entry(skill.folder().to_owned()).or_default());
        }
        if skill.role == Some(Role::Middleware) {
            self.middleware.insert(skill.path.clone(), skill.clone());
        }
        self.skills.insert(skill.path.clone(), skill);
    }

    pub(super) fn remove(&mut self, path: &Path) {
        let Some(old) = self.skills.remove(path) else {
            return;
        };
        let emptied = |list: &mut Vec<Arc<Skill>>| {
            list.retain(|skill| *skill.path != *path);
            list.is_empty()
        };
        self.middleware.remove(path);
        let names = &mut self.names;
        if names.get_mut(old.name.as_str()).is_some_and(emptied) {
            names.remove(old.name.as_str());
        }
        if old.role == Some(Role::Main) {
            let mains = &mut self.mains;
            if mains.get_mut(old.folder()).is_some_and(emptied) {
                mains.remove(old.folder());
            }
        }
    }
}
