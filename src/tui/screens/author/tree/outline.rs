//! Arranges the skills into groups: a snapshot in, a flat list of nodes out.

use std::collections::BTreeMap;
use std::iter;
use std::path::Path;
use std::sync::Arc;

use crate::analysis::profile;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Role, Scope, Skill};
use crate::base::{config, disk};
use crate::ops::live::Health;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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

/// A group comes before its descendants, which are deeper.
pub struct Node {
    pub depth: usize,
    pub item: Item,
}

pub enum Item {
    Group(Group),
    Skill { path: Arc<Path>, health: Health },
}

pub struct Group {
    /// The labels from the root down, by which it is remembered as folded or not.
    pub key: Arc<str>,
    pub label: String,
    /// The index after its last descendant.
    pub end: usize,
    pub skill_count: usize,
    pub starts_open: bool,
}

impl Node {
    pub fn group(&self) -> Option<&Group> {
        match &self.item {
            Item::Group(group) => Some(group),
            Item::Skill { .. } => None,
        }
    }

    pub fn skill_path(&self) -> Option<&Arc<Path>> {
        match &self.item {
            Item::Skill { path, .. } => Some(path),
            Item::Group(_) => None,
        }
    }
}

/// Whether two versions of a skill have the same place in the tree, however it is grouped.
pub fn has_same_place(old: &Skill, new: &Skill) -> bool {
    let keys = ["tier", "tags", "$inherit"];
    old.name == new.name
        && old.role == new.role
        && keys.iter().all(|key| old.own(key) == new.own(key))
}

/// The folder that a skill lies in, not counting a folder that is the skill's own.
pub fn containing_folder(skill: &Skill) -> &Path {
    if skill.form.owns_folder {
        disk::parent(skill.folder())
    } else {
        skill.folder()
    }
}

/// The project's skills, and then the built-in ones.
pub fn all_skills(snapshot: &Snapshot) -> impl Iterator<Item = &Arc<Skill>> {
    // The closure shortens `'static` to the snapshot's lifetime, as `chain` needs.
    let built_in = library::all().map(|skill| -> &_ { skill });
    snapshot.skills().chain(built_in)
}

/// Groups are sorted by this, and then by their label.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    Project,
    /// Such as "no tier", or an added folder.
    Other,
    User,
    BuiltIn,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GroupName {
    section: Section,
    label: String,
}

impl Section {
    fn group(self, label: impl Into<String>) -> GroupName {
        GroupName {
            section: self,
            label: label.into(),
        }
    }
}

/// Nested groups, from the outermost down.
type GroupPath = Vec<GroupName>;

#[derive(Default)]
struct Branch<'a> {
    skills: Vec<&'a Arc<Skill>>,
    branches: BTreeMap<GroupName, Branch<'a>>,
}

pub fn build(snapshot: &Snapshot, grouping: Grouping) -> Vec<Node> {
    let mut root = Branch::default();
    for skill in all_skills(snapshot) {
        for path in group_paths(snapshot, skill, grouping) {
            let mut branch = &mut root;
            for name in path {
                branch = branch.branches.entry(name).or_default();
            }
            branch.skills.push(skill);
        }
    }
    let mut nodes = Vec::new();
    flatten(root, "", 0, grouping, &mut nodes);
    nodes
}

/// Where a skill is shown: in one place, or in one for each of its tags.
fn group_paths(snapshot: &Snapshot, skill: &Arc<Skill>, grouping: Grouping) -> Vec<GroupPath> {
    let folder = containing_folder(skill);
    let path = match (skill.scope, grouping) {
        (Scope::Library, _) => {
            let mut path = vec![Section::BuiltIn.group("built in")];
            path.extend(folder_groups(
                folder.strip_prefix(library::ROOT).unwrap_or(folder),
            ));
            path
        }
        (Scope::User, _) => vec![Section::User.group(config::abbreviate(folder))],
        (Scope::Added, Grouping::Folder) => vec![Section::Other.group(config::abbreviate(folder))],
        (_, Grouping::Folder) => folder_groups(folder),
        (_, Grouping::Authority) => authority_groups(snapshot, skill),
        (_, Grouping::Tier) => match skill.own_text("tier") {
            Some(tier) => vec![Section::Project.group(tier)],
            None => vec![Section::Other.group("no tier")],
        },
        (_, Grouping::Tag) => return tag_groups(skill),
    };
    vec![path]
}

fn folder_groups(folder: &Path) -> GroupPath {
    folder
        .iter()
        .map(|name| Section::Project.group(name.to_string_lossy()))
        .collect()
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

/// Appends a branch's skills, main skills first, and then its groups. Returns how many skills.
fn flatten(
    mut branch: Branch,
    parent_key: &str,
    depth: usize,
    grouping: Grouping,
    nodes: &mut Vec<Node>,
) -> usize {
    branch
        .skills
        .sort_by_key(|skill| (skill.role != Some(Role::Main), &skill.name));
    let mut skill_count = branch.skills.len();
    for skill in branch.skills {
        let item = Item::Skill {
            path: skill.path.clone(),
            health: Health::Fine,
        };
        nodes.push(Node { depth, item });
    }
    for (GroupName { section, mut label }, mut inner) in branch.branches {
        // `a/b/c` with nothing else in `a` or `b` takes one row.
        while grouping == Grouping::Folder
            && inner.skills.is_empty()
            && inner.branches.len() == 1
            && let Some((name, only)) = inner.branches.pop_first()
        {
            label = format!("{label}/{}", name.label);
            inner = only;
        }
        let key = Arc::<str>::from(format!("{parent_key}/{label}"));
        let index = nodes.len();
        // Its extent is filled in once its descendants have been added.
        let item = Item::Group(Group {
            key: key.clone(),
            label,
            end: 0,
            skill_count: 0,
            starts_open: section < Section::User,
        });
        nodes.push(Node { depth, item });
        let added = flatten(inner, &key, depth + 1, grouping, nodes);
        let end = nodes.len();
        if let Item::Group(group) = &mut nodes[index].item {
            group.end = end;
            group.skill_count = added;
        }
        skill_count += added;
    }
    skill_count
}
