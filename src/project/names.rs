//! Which of several skills a name means: the author's source.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use serde::Deserialize;

use super::exceptions;
use crate::skill::{Form, Scope, Skill};
use crate::{config, disk};

pub const LOCK_FILE: &str = "skills-lock.json";

const FIXTURE_FOLDERS: [&str; 7] = ["test", "tests", "__tests__", "testdata", "fixture", "fixtures", "__fixtures__"];

/// How likely a skill is to be the one that its author edits. The likeliest is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Source,
    /// It may be written there, or be a copy.
    InAgentFolder,
    Link,
    TestFixture,
}

impl Standing {
    pub fn of(skill: &Skill) -> Self {
        let by_place = Self::of_path(&skill.path);
        if skill.is_link { by_place.max(Self::Link) } else { by_place }
    }

    /// From the path of a skill's file in its project.
    pub fn of_path(path: &Path) -> Self {
        let owns_folder = Form::of(path).is_some_and(|form| form.owns_folder);
        // A skill may itself be called `test`.
        let above = if owns_folder { disk::parent(disk::parent(path)) } else { disk::parent(path) };
        if above.is_relative() && above.iter().any(|part| FIXTURE_FOLDERS.iter().any(|known| part == *known)) {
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
    standing: Standing,
    depth: usize,
    path: &'a Path,
}

/// The names that the lock file says were installed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Installed(HashSet<String>);

impl Installed {
    /// A lock that cannot be read is reported by `install`, which needs it.
    pub fn read(root: &Path) -> Self {
        #[derive(Deserialize)]
        struct Lock {
            skills: HashMap<String, serde::de::IgnoredAny>,
        }
        match config::read_json::<Lock>(&root.join(LOCK_FILE)) {
            Ok(Some(lock)) => Self(lock.skills.into_keys().collect()),
            _ => Self::default(),
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub fn is_copy(&self, skill: &Skill) -> bool {
        self.0.contains(&skill.name) && is_in_agent_folder(skill)
    }

    pub fn precedence<'a>(&self, skill: &'a Skill) -> Precedence<'a> {
        Precedence {
            is_unreadable: skill.is_unreadable(),
            scope: skill.scope,
            is_installed_copy: self.is_copy(skill),
            // A broken guard keeps its name, so that a typo cannot lift it.
            is_broken: skill.broken.is_some() && skill.role.is_none(),
            standing: Standing::of(skill),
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
    let mut manifests = skill.folder().ancestors().map(|above| root.join(above).join(".claude-plugin/plugin.json"));
    let manifest: Manifest = manifests.find_map(|file| config::read_json(&file).ok()?)?;
    Some(manifest.name)
}
