//! Which groups a skill is shown in, for each way of grouping.

use std::iter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::analysis::profile;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Role, Scope, Skill};
use crate::base::{config, disk};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Grouping {
    #[default]
    Folder,
    Authority,
    Tier,
    Tag,
}

impl Grouping {
    pub fn next(self) -> Self {
        match self {
            Self::Folder => Self::Authority,
            Self::Authority => Self::Tier,
            Self::Tier => Self::Tag,
            Self::Tag => Self::Folder,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Folder => "folder",
            Self::Authority => "authority",
            Self::Tier => "tier",
            Self::Tag => "tag",
        }
    }
}

/// The folder that a skill lies in, not counting a folder that is the skill's own.
pub fn containing_folder(skill: &Skill) -> &Path {
    if skill.form.owns_folder {
        disk::parent(skill.folder())
    } else {
        skill.folder()
    }
}

/// Groups are sorted by this, and then by their label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    Project,
    /// Such as "no tier", or an added folder.
    Other,
    User,
    BuiltIn,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupName {
    pub section: Section,
    pub label: String,
    /// The folder that it stands for, if it is one of the project's.
    pub folder: Option<PathBuf>,
}

impl GroupName {
    /// For two groups under one parent. It is quicker than `==`, which also compares the folders.
    pub fn is_same_as(&self, other: &Self) -> bool {
        self.section == other.section && self.label == other.label
    }
}

impl Section {
    fn group(self, label: impl Into<String>) -> GroupName {
        GroupName {
            section: self,
            label: label.into(),
            folder: None,
        }
    }
}

/// Nested groups, from the outermost down.
pub type GroupPath = Vec<GroupName>;

/// Where a skill is shown: in one place, or in one for each of its tags.
pub fn group_paths(snapshot: &Snapshot, skill: &Arc<Skill>, grouping: Grouping) -> Vec<GroupPath> {
    let folder = containing_folder(skill);
    let path = match (skill.scope, grouping) {
        (Scope::Library, _) => {
            let mut path = vec![Section::BuiltIn.group("built in")];
            let names = folder.strip_prefix(library::ROOT).unwrap_or(folder).iter();
            path.extend(names.map(|name| Section::BuiltIn.group(name.to_string_lossy())));
            path
        }
        (Scope::User, _) => vec![Section::User.group(config::abbreviate(folder))],
        (Scope::Added, Grouping::Folder) => vec![Section::Other.group(config::abbreviate(folder))],
        (_, Grouping::Folder) => folder_groups(snapshot, skill),
        (_, Grouping::Authority) => authority_groups(snapshot, skill),
        (_, Grouping::Tier) => match skill.own_text("tier") {
            Some(tier) => vec![Section::Project.group(tier)],
            None => vec![Section::Other.group("no tier")],
        },
        (_, Grouping::Tag) => return tag_groups(skill),
    };
    vec![path]
}

/// A plugin's `skills` folder says nothing, and is left out.
fn folder_groups(snapshot: &Snapshot, skill: &Skill) -> GroupPath {
    let mut folder = containing_folder(skill);
    if let Some(plugin) = snapshot.plugins().of(skill)
        && folder == plugin.folder.join("skills")
    {
        folder = &plugin.folder;
    }
    let named = folder.ancestors().filter(|it| it.file_name().is_some());
    let mut path: GroupPath = named
        .map(|folder| {
            let name = disk::file_name(folder);
            // An agent's folder, such as `.gemini`, mostly holds copies of skills written elsewhere.
            let section = if name.starts_with('.') {
                Section::Other
            } else {
                Section::Project
            };
            GroupName {
                folder: Some(folder.to_owned()),
                ..section.group(name)
            }
        })
        .collect();
    path.reverse();
    path
}

/// The main skills that govern `skill`.
fn authority_groups(snapshot: &Snapshot, skill: &Arc<Skill>) -> GroupPath {
    let nearest = if skill.role == Some(Role::Main) {
        Some(skill)
    } else {
        profile::authority(snapshot, skill)
    };
    let upwards = iter::successors(nearest, |main| {
        profile::authority(snapshot, main).filter(|above| above.folder() != main.folder())
    });
    let mut path: GroupPath = upwards
        .map(|main| Section::Project.group(&main.name))
        .collect();
    path.reverse();
    if path.is_empty() {
        path.push(Section::Other.group("no authority"));
    }
    path
}

fn tag_groups(skill: &Skill) -> Vec<GroupPath> {
    let tags = skill.own_list("tags");
    if tags.is_empty() {
        return vec![vec![Section::Other.group("no tags")]];
    }
    tags.into_iter()
        .map(|tag| vec![Section::Project.group(tag)])
        .collect()
}
