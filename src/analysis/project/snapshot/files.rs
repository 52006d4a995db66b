//! Which files the project has, whose they are, and whether they may be read or written.

use std::borrow::Cow;
use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Snapshot;
use crate::analysis::project::{Ignored, is_in_project, is_within};
use crate::analysis::skill::{Form, MAX_FILE, Scope, Skill};
use crate::base::diagnostic::formats::Checkout;
use crate::base::disk::RealPath;
use crate::base::failure::{Failure, Result};
use crate::base::gitignore::{IgnoreRules, repository_root};
use crate::base::{disk, encoding};

/// The usual spellings of the file of a skill that owns its folder.
const FOLDER_SKILL_FILES: [&str; 5] = [
    "SKILL.md",
    "skill.md",
    "Skill.md",
    "SKILL.MD",
    "index.skill.js",
];

impl Snapshot {
    /// Whether there is a file at this path, or a folder with files in it.
    pub fn has(&self, path: &Path) -> bool {
        self.files_within(path).next().is_some()
    }

    /// Whether the path exists although the walk did not list it: it is empty, ignored, or outside
    /// the project.
    pub fn has_unlisted(&self, path: &Path) -> bool {
        if !self.root().join(path).exists() {
            return false;
        }
        // On some file systems another letter case would do, and would break the link on others.
        let mut neighbours = self.files_within(disk::parent(path));
        !neighbours.any(|file| file.as_os_str().eq_ignore_ascii_case(path))
    }

    /// The files in a folder at any depth, or the file itself.
    pub fn files_within<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Arc<Path>> {
        self.files.within(folder)
    }

    /// Whether the folder has a file or a folder whose name starts so.
    pub fn has_entry_starting_with(&self, folder: &Path, beginning: &str) -> bool {
        self.files.starting_with(folder, beginning).next().is_some()
    }

    /// Whether there is a file at this path, and not a folder.
    pub fn has_file(&self, path: &Path) -> bool {
        self.files.contains(path)
    }

    /// The symbolic links that lie in the project, dead ones included, in order.
    pub fn links(&self) -> Vec<&Path> {
        let places = self.links.keys();
        let inside = places.filter_map(|place| place.strip_prefix(self.root()).ok());
        let mut links: Vec<_> = inside.collect();
        links.sort();
        links
    }

    /// Whether the file is itself a symbolic link, as far as the walk saw.
    pub fn is_link(&self, path: &Path) -> bool {
        !self.links.is_empty() && self.links.contains_key(&self.root().join(path))
    }

    /// The skill that a file is, or else the first that it belongs to.
    pub fn skill_of(&self, file: &Path) -> Option<&Arc<Skill>> {
        self.at(file).or_else(|| self.owners(file).first().copied())
    }

    /// The project's files that are not skills.
    pub fn project_files(&self) -> impl Iterator<Item = &Arc<Path>> {
        self.files_within(Path::new(""))
            .filter(|path| Form::of(path).is_none())
    }

    /// The skills that a file belongs to: those of the nearest folder that has a skill of its own,
    /// or the one-file skill whose name it starts with.
    pub fn owners(&self, file: &Path) -> Vec<&Arc<Skill>> {
        for place in file.ancestors().filter(|above| is_within(file, above)) {
            let mut candidates = Vec::from(FOLDER_SKILL_FILES.map(|name| place.join(name)));
            if let Some((stem, _)) = disk::file_name(place).split_once('.') {
                candidates.push(place.with_file_name(format!("{stem}.skill.md")));
                candidates.push(place.with_file_name(format!("{stem}.skill.js")));
            }
            let owners: Vec<_> = candidates
                .iter()
                .filter_map(|path| self.skills.get(path.as_path()))
                .collect();
            if !owners.is_empty() {
                return owners;
            }
        }
        Vec::new()
    }

    /// A skill's references, scripts, tests and compiled form. Other skills in its folder are left
    /// out, and so are their own folders.
    pub fn files_of(&self, skill: &Skill) -> Vec<Arc<Path>> {
        let folder = skill.folder();
        let mut files: Vec<_> = if skill.form.owns_folder {
            self.files_within(folder).collect()
        } else {
            let beginning = format!("{}.", skill.implied_name);
            self.files.starting_with(folder, &beginning).collect()
        };
        let inner_folders: HashSet<_> = files
            .iter()
            .filter(|file| self.is_folder_skill(file))
            .map(|file| disk::parent(file))
            .filter(|inner| *inner != folder)
            .collect();
        if !inner_folders.is_empty() {
            files.retain(|file| !file.ancestors().any(|above| inner_folders.contains(above)));
        }
        let is_skill = |file: &Path| self.skills.contains_key(file);
        let own = files.into_iter().filter(|file| !is_skill(file));
        own.cloned().collect()
    }

    fn is_folder_skill(&self, file: &Path) -> bool {
        Form::of(file).is_some_and(|form| form.owns_folder) && self.skills.contains_key(file)
    }

    /// The project's place in its repository, for reports to CI.
    pub fn checkout(&self) -> Checkout<'_> {
        let project = self.root();
        Checkout {
            project,
            repository: repository_root(project).unwrap_or(project),
        }
    }

    /// What the walk left out in a real folder: nothing with `--no-ignore`.
    pub fn ignore_rules_in(&self, folder: &Path) -> IgnoreRules {
        self.ignore_rules.down_to(self.root(), folder)
    }

    /// What git ignores in a real folder, even with `--no-ignore`.
    pub fn git_rules_in(&self, folder: &Path) -> IgnoreRules {
        if self.roots.ignored == Ignored::Included {
            IgnoreRules::at(self.root()).down_to(self.root(), folder)
        } else {
            self.ignore_rules_in(folder)
        }
    }

    /// The text that a file holds on disk, or why there is none.
    pub fn read(&self, path: &Path) -> Result<String, String> {
        match encoding::decode(&self.read_bytes(path)?) {
            Ok(decoded) => Ok(decoded.text),
            Err(invalid) => Err(invalid.in_file(&disk::slashed(path))),
        }
    }

    /// As [`Self::read`], with the encoding and the line ends left as they are.
    pub fn read_bytes(&self, path: &Path) -> Result<Vec<u8>, String> {
        if self.links_outside(path) {
            return Err(format!(
                "{} is a link to a file outside the project and its skills",
                disk::slashed(path)
            ));
        }
        disk::read_limited(&self.root().join(path), MAX_FILE)
            .map_err(|error| Failure::io("read", path, &error).message)
    }

    /// As [`Self::read_bytes`], but a skill's are the snapshot's, which may be unsaved.
    pub fn current_bytes(&self, path: &Path) -> Result<Cow<'_, [u8]>, String> {
        match self.skills.get(path) {
            Some(skill) => Ok(skill.raw_bytes().unwrap_or(skill.text.as_bytes()).into()),
            None => Ok(self.read_bytes(path)?.into()),
        }
    }

    /// Whether a file of the project is a link that leads out of it, and also out of the real
    /// folder of the file's skill.
    fn links_outside(&self, path: &Path) -> bool {
        let file = self.root().join(path);
        if !is_in_project(path) || !file.is_symlink() {
            return false;
        }
        let Ok(target) = file.real_path() else {
            return false;
        };
        let holds_target = |skill: &Arc<Skill>| {
            let real = self.root().join(&skill.path).real_path();
            !skill.is_unreadable() && real.is_ok_and(|real| target.starts_with(disk::parent(&real)))
        };
        !target.starts_with(self.root()) && !self.owners(path).into_iter().any(holds_target)
    }

    /// Whether a file of a skill with this scope really lies in the project, or in a folder that the
    /// user chose. Neither a link nor `metadata.paths` may steer a write anywhere else.
    pub fn may_write(&self, path: &Path, scope: Scope) -> bool {
        let Ok(real) = self.root().join(path).real_path() else {
            return false;
        };
        if scope == Scope::User || real.starts_with(self.root()) {
            return true;
        }
        let mut chosen = self.roots.named_folders();
        chosen.any(|folder| folder.is_absolute() && real.starts_with(folder))
    }

    /// Where to write, given the path that the user typed. They may name a place outside the
    /// project, but a link in the project may not lead there for them.
    pub fn output_path(&self, typed: &Path) -> Result<PathBuf> {
        let path = self.root().join(typed);
        disk::refuse_redirected(self.root(), &path)?;
        Ok(path)
    }
}
