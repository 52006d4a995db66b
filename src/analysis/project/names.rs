//! Which of several skills a name means: the author's source.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::exceptions;
use crate::analysis::skill::{Form, Scope, Skill};
use crate::base::failure::Result;
use crate::base::{config, disk};

pub const LOCK_FILE: &str = "skills-lock.json";

/// Where `export` notes the folders that it wrote, under `.skilldeck`.
const EXPORTS_FOLDER: &str = "exports";
const EXPORTS_FILE: &str = "folders.json";

const FIXTURE_WORDS: [&str; 11] = [
    "e2e",
    "evals",
    "examples",
    "fixture",
    "fixtures",
    "mocks",
    "samples",
    "templates",
    "test",
    "testdata",
    "tests",
];

/// Only the last word counts: `test-fixtures` holds fixtures, and `test-automation` may be a plugin.
fn is_fixture_folder(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    let last_word = name.rsplit(['-', '_', '.']).find(|word| !word.is_empty());
    last_word.is_some_and(|word| FIXTURE_WORDS.contains(&word))
}

/// How likely a skill is to be the one that its author edits. The likeliest is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placement {
    Source,
    /// It may be written there, or be a copy.
    InAgentFolder,
    Link,
    TestFixture,
}

impl Placement {
    pub fn of(skill: &Skill) -> Self {
        let by_place = Self::of_path(&skill.path);
        if skill.is_link {
            by_place.max(Self::Link)
        } else {
            by_place
        }
    }

    /// From the path of a skill's file in its project.
    pub fn of_path(path: &Path) -> Self {
        let owns_folder = Form::of(path).is_some_and(|form| form.owns_folder);
        // A skill may itself be called `test`.
        let above = if owns_folder {
            disk::parent(disk::parent(path))
        } else {
            disk::parent(path)
        };
        if above.is_relative() && above.iter().any(is_fixture_folder) {
            Self::TestFixture
        } else if exceptions::within_agent_skills(path).is_some() {
            Self::InAgentFolder
        } else {
            Self::Source
        }
    }
}

fn is_in_agent_folder(skill: &Skill) -> bool {
    exceptions::within_agent_skills(&skill.path).is_some()
}

/// Of two skills of one name, the lesser wins. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Precedence<'a> {
    is_unreadable: bool,
    scope: Scope,
    /// Before `is_broken`: after a typo in the source, its old copy must not run in its place.
    is_installed_copy: bool,
    is_broken: bool,
    placement: Placement,
    depth: usize,
    path: &'a Path,
}

/// The folders of the project that `export` wrote. A plain skill's export is the same byte for byte, so nothing in
/// it can say that it is a copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Exports {
    folders: BTreeSet<PathBuf>,
}

impl Exports {
    fn read(root: &Path) -> Self {
        let file = root
            .join(".skilldeck")
            .join(EXPORTS_FOLDER)
            .join(EXPORTS_FILE);
        config::read_json(&file).ok().flatten().unwrap_or_default()
    }

    /// Notes a folder, unless no walk of the project would come to it.
    pub fn add(root: &Path, folder: &Path) -> Result<()> {
        let folder = disk::normalize(folder);
        let Ok(inside) = folder.strip_prefix(root) else {
            return Ok(());
        };
        if inside.iter().any(disk::is_skipped_folder) {
            return Ok(());
        }
        let mut exports = Self::read(root);
        exports.folders.insert(inside.to_owned());
        config::write_own(root, EXPORTS_FOLDER, EXPORTS_FILE, &exports)
    }
}

/// The copies that `install` and `export` made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Installed {
    locked_names: HashSet<String>,
    exports: Exports,
}

impl Installed {
    /// A lock that cannot be read is reported by `install`, which needs it.
    pub fn read(root: &Path) -> Self {
        #[derive(Deserialize)]
        struct Lock {
            skills: HashMap<String, serde::de::IgnoredAny>,
        }
        let locked_names = match config::read_json::<Lock>(&root.join(LOCK_FILE)) {
            Ok(Some(lock)) => lock.skills.into_keys().collect(),
            _ => HashSet::new(),
        };
        Self {
            locked_names,
            exports: Exports::read(root),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let exported = self
            .exports
            .folders
            .iter()
            .filter_map(|folder| folder.file_name()?.to_str());
        self.locked_names.iter().map(String::as_str).chain(exported)
    }

    pub fn is_copy(&self, skill: &Skill) -> bool {
        let is_installed = self.locked_names.contains(&skill.name) && is_in_agent_folder(skill);
        is_installed || self.exports.folders.contains(skill.folder())
    }

    pub fn precedence<'a>(&self, skill: &'a Skill) -> Precedence<'a> {
        Precedence {
            is_unreadable: skill.is_unreadable(),
            scope: skill.scope,
            is_installed_copy: self.is_copy(skill),
            // A broken guard keeps its name, so that a typo cannot lift it.
            is_broken: skill.broken.is_some() && skill.role.is_none(),
            placement: Placement::of(skill),
            // `a/SKILL.md` and `a.skill.md` stand at the same depth.
            depth: skill.path.components().count() - usize::from(skill.form.owns_folder),
            path: &skill.path,
        }
    }
}

/// The name of the nearest plugin that a skill lies in.
pub fn plugin_of(root: &Path, skill: &Skill) -> Option<String> {
    #[derive(Deserialize)]
    struct Manifest {
        name: String,
    }
    let mut manifests = skill
        .folder()
        .ancestors()
        .map(|above| root.join(above).join(".claude-plugin/plugin.json"));
    let manifest: Manifest = manifests.find_map(|file| config::read_json(&file).ok()?)?;
    Some(manifest.name)
}

#[deprecated(note = "use names::Placement")]
pub type Standing = Placement;
