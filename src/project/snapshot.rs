//! The project at one moment. Its maps are persistent, so a copy costs nothing, a change costs
//! little however large the project, and workers never need a lock.

use std::ops::Bound;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use imbl::{HashMap, OrdMap};

use super::files::Files;
use super::library;
use crate::diagnostic::Diagnostic;
use crate::failure::{Kind, Result};
use crate::skill::{Form, Role, Scope, Skill};
use crate::{disk, text};

#[derive(Clone, Debug)]
pub struct Snapshot {
    root: Arc<Path>,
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

fn precedence(skill: &Skill) -> (Scope, usize, &Path) {
    // `a/SKILL.md` and `a.skill.md` stand at the same depth.
    (skill.scope, skill.path.components().count() - usize::from(skill.form.owns_folder), &skill.path)
}

/// `a` is within `""`, but `../a` and `/a` are not.
pub fn is_within(path: &Path, folder: &Path) -> bool {
    path.strip_prefix(folder)
        .is_ok_and(|rest| rest.components().next().is_none_or(|first| matches!(first, Component::Normal(_))))
}

impl Snapshot {
    pub fn empty(root: &Path) -> Self {
        Self {
            root: root.into(),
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
        &self.root
    }

    /// All skills but the library's, by path.
    pub fn skills(&self) -> impl ExactSizeIterator<Item = &Arc<Skill>> {
        self.skills.values()
    }

    pub fn skills_within<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Arc<Skill>> {
        let from = self.skills.range::<_, Path>((Bound::Included(folder), Bound::Unbounded));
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
        library::sealed(name).or_else(|| self.namesakes(name).first()).or_else(|| library::named(name))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.keys().map(|name| &**name).chain(library::names().map(|name| -> &str { name }))
    }

    pub fn middleware_names(&self) -> impl Iterator<Item = &str> {
        self.middleware.values().map(|skill| skill.name.as_str())
    }

    /// The skill that takes this one's name.
    pub fn shadowed_by(&self, skill: &Skill) -> Option<&Arc<Skill>> {
        self.namesakes(&skill.name).first().filter(|winner| {
            winner.path != skill.path && library::sealed(&skill.name).is_none_or(|s| s.path != skill.path)
        })
    }

    /// A copy that `install` put in an agent's folder, of a skill whose source is here too.
    pub fn is_installed_copy(&self, skill: &Skill) -> bool {
        let is_for_agent = |skill: &Skill| {
            let mut parts = skill.path.iter();
            parts.next().is_some_and(|first| first.as_encoded_bytes().starts_with(b"."))
                && parts.next().is_some_and(|second| second == "skills")
        };
        let lock = || serde_json::from_str::<serde_json::Value>(&self.read(Path::new("skills-lock.json")).ok()?).ok();
        is_for_agent(skill)
            && self.namesakes(&skill.name).iter().any(|other| other.scope == Scope::Project && !is_for_agent(other))
            && lock().is_some_and(|lock| lock["skills"].get(&skill.name).is_some())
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
        self.namesakes(reference).first().or_else(by_path).or_else(|| library::named(reference)).ok_or_else(|| {
            let hint = match text::did_you_mean(reference, self.names()) {
                hint if hint.is_empty() => "; `skilldeck list` shows them all".into(),
                hint => hint,
            };
            Kind::NotFound
                .because(format!("no skill has the name or path `{reference}` in {}{hint}", self.root.display()))
        })
    }

    /// A path that a person typed, in the form that the snapshot uses.
    pub fn locate(&self, typed: &Path) -> PathBuf {
        let path = disk::normalize(typed);
        if self.has(&path) {
            return path;
        }
        let real = disk::resolve(&self.root.join(typed)).unwrap_or(path);
        real.strip_prefix(&self.root).map_or_else(|_| real.clone(), Path::to_owned)
    }

    /// The text of a file, or why there is none.
    pub fn read(&self, path: &Path) -> Result<String, String> {
        let bytes = disk::read_limited(&self.root.join(path), crate::skill::MAX_FILE);
        let decoded = bytes
            .map(crate::encoding::Decoded::new)
            .map_err(|error| crate::failure::Failure::io("read", path, &error).message)?;
        match decoded.charset {
            crate::encoding::Charset::Guessed { first_bad, .. } => {
                Err(format!("{}:{}: not UTF-8 text; save it as UTF-8", disk::slashed(path), first_bad.line))
            }
            _ => Ok(decoded.text),
        }
    }

    /// There is a file at this path, or a folder with files in it.
    pub fn has(&self, path: &Path) -> bool {
        self.files_within(path).next().is_some()
    }

    /// The path exists although the walk did not list it: it is empty, ignored, or outside the project.
    pub fn has_unlisted(&self, path: &Path) -> bool {
        // On some file systems another letter case would do, and would break the link on others.
        let is_other_case =
            || self.files_within(disk::parent(path)).any(|file| file.as_os_str().eq_ignore_ascii_case(path));
        self.root.join(path).exists() && !is_other_case()
    }

    pub fn files_within<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Arc<Path>> {
        self.files.within(folder)
    }

    /// The project's files that are not skills.
    pub fn project_files(&self) -> impl Iterator<Item = &Arc<Path>> {
        self.files_within(Path::new("")).filter(|path| Form::of(path).is_none())
    }

    /// The skills that a file belongs to: those of the nearest folder that has a skill of its own, or the
    /// one-file skill whose name it starts with.
    pub fn owners(&self, file: &Path) -> Vec<&Arc<Skill>> {
        for above in file.ancestors().filter(|above| is_within(file, above)) {
            let name = disk::file_name(above);
            let stem = name.split_once('.').map(|(stem, _)| stem);
            let beside = stem.into_iter().flat_map(|stem| {
                [".skill.md", ".skill.js"].map(|suffix| above.with_file_name(format!("{stem}{suffix}")))
            });
            let inside =
                ["SKILL.md", "skill.md", "Skill.md", "SKILL.MD", "index.skill.js"].map(|name| above.join(name));
            let found: Vec<_> =
                inside.into_iter().chain(beside).filter_map(|path| self.skills.get(path.as_path())).collect();
            if !found.is_empty() {
                return found;
            }
        }
        Vec::new()
    }

    /// A skill's references, scripts, tests and compiled form.
    pub fn files_of(&self, skill: &Skill) -> Vec<Arc<Path>> {
        let prefix = format!("{}.", skill.implied_name);
        let is_near = |file: &Path| {
            let first = file.strip_prefix(skill.folder()).ok().and_then(|rest| rest.iter().next());
            skill.form.owns_folder || first.is_some_and(|first| first.to_string_lossy().starts_with(&prefix))
        };
        let inner_skills: Vec<_> =
            self.skills_within(skill.folder()).filter(|s| s.form.owns_folder && s.folder() != skill.folder()).collect();
        let is_own = |file: &Path| {
            !self.skills.contains_key(file) && !inner_skills.iter().any(|inner| file.starts_with(inner.folder()))
        };
        self.files_within(skill.folder()).filter(|file| is_near(file) && is_own(file)).cloned().collect()
    }

    /// The project as it would be with this skill saved.
    pub fn with(&self, skill: Arc<Skill>) -> Self {
        let mut next = self.clone();
        next.put(skill);
        next
    }

    pub(super) fn put(&mut self, skill: Arc<Skill>) {
        self.remove(&skill.path);
        let insert = |list: &mut Vec<Arc<Skill>>| {
            list.insert(list.partition_point(|other| precedence(other) < precedence(&skill)), skill.clone())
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
        let Some(old) = self.skills.remove(path) else { return };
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
