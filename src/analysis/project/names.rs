//! Which of several skills a name means.
//!
//! A project often holds a skill more than once: installed for an agent, exported, or as a test
//! fixture. The name should lead to the one that its author edits.

use std::cmp::Ordering;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::exceptions;
use crate::analysis::skill::{Form, Scope, Skill};
use crate::base::failure::Result;
use crate::base::{config, disk};

/// Where `install` notes the skills that it installed.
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

/// Only the last word counts: `test-fixtures` holds fixtures, but `test-automation` need not.
fn is_fixture_folder(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_lowercase();
    let last_word = name.rsplit(['-', '_', '.']).find(|word| !word.is_empty());
    last_word.is_some_and(|word| FIXTURE_WORDS.contains(&word))
}

/// Where a skill lies. The earlier the variant, the likelier it is the one that its author edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placement {
    Source,
    /// In a folder such as `.claude/skills`, where it may have been written or be a copy.
    InAgentFolder,
    Link,
    TestFixture,
}

impl Placement {
    pub fn of(skill: &Skill) -> Self {
        match Self::of_path(&skill.path) {
            Self::Source | Self::InAgentFolder if skill.is_link => Self::Link,
            by_path => by_path,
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
        } else if is_in_agent_folder(path) {
            Self::InAgentFolder
        } else {
            Self::Source
        }
    }
}

fn is_in_agent_folder(path: &Path) -> bool {
    exceptions::within_agent_skills(path).is_some()
}

/// What decides between two skills of one name. The fields are compared in this order.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Precedence<'a> {
    is_unreadable: bool,
    scope: Scope,
    /// Before `is_broken`: after a typo in the source, its old copy must not run in its place.
    is_installed_copy: bool,
    is_broken: bool,
    placement: Placement,
    depth: usize,
    path: &'a Path,
}

/// The folders of the project that `export` wrote. A plain skill's export is the same byte for
/// byte, so nothing in it can say that it is a copy.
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
        config::write_state(root, EXPORTS_FOLDER, EXPORTS_FILE, &exports)
    }
}

/// The copies that `install` and `export` made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Installed {
    /// The names in the lock file.
    locked_names: HashSet<String>,
    exports: Exports,
}

impl Installed {
    /// A lock that cannot be read is reported by `install`, which needs it.
    pub fn read(root: &Path) -> Self {
        #[derive(Deserialize)]
        struct Lock {
            skills: HashMap<String, IgnoredAny>,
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

    /// The names that may have a copy.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let exported = self
            .exports
            .folders
            .iter()
            .filter_map(|folder| folder.file_name()?.to_str());
        self.locked_names.iter().map(String::as_str).chain(exported)
    }

    pub fn is_copy(&self, skill: &Skill) -> bool {
        let is_installed =
            self.locked_names.contains(&skill.name) && is_in_agent_folder(&skill.path);
        is_installed || self.exports.folders.contains(skill.folder())
    }

    /// Of two skills of one name, the lesser wins.
    pub fn compare(&self, a: &Skill, b: &Skill) -> Ordering {
        self.precedence(a).cmp(&self.precedence(b))
    }

    fn precedence<'a>(&self, skill: &'a Skill) -> Precedence<'a> {
        let mut depth = skill.path.components().count();
        // `a/SKILL.md` and `a.skill.md` stand at the same depth.
        if skill.form.owns_folder {
            depth -= 1;
        }
        Precedence {
            is_unreadable: skill.is_unreadable(),
            scope: skill.scope,
            is_installed_copy: self.is_copy(skill),
            // A broken middleware or main skill keeps its name, so that a typo cannot lift a guard.
            is_broken: skill.broken.is_some() && skill.role.is_none(),
            placement: Placement::of(skill),
            depth,
            path: &skill.path,
        }
    }
}
