//! Arranges the skills into groups. Pure: a snapshot in, rows out.

use std::collections::BTreeMap;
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
}

pub enum Item {
    /// `end` is the index after its last descendant.
    Group {
        key: Arc<str>,
        label: String,
        end: usize,
        skills: usize,
        starts_open: bool,
    },
    Skill {
        path: Arc<Path>,
        health: Health,
    },
}

pub struct Node {
    pub depth: usize,
    pub item: Item,
}

/// A skill moves in the tree only if one of these changes.
pub fn placement(skill: &Skill) -> impl PartialEq {
    (
        &skill.name,
        skill.role,
        skill.own("tier"),
        skill.own("tags"),
        skill.own("$inherit"),
    )
}

#[derive(Default)]
struct Branch<'a> {
    skills: Vec<&'a Arc<Skill>>,
    /// Keyed so that the project comes before the user's folders, and "none" after the named groups.
    branches: BTreeMap<(u8, String), Branch<'a>>,
}

pub fn build(snapshot: &Snapshot, grouping: Grouping) -> Vec<Node> {
    let mut root = Branch::default();
    for skill in snapshot
        .skills()
        .chain(library::all().map(|skill| -> &_ { skill }))
    {
        for place in places(snapshot, skill, grouping) {
            place
                .into_iter()
                .fold(&mut root, |branch, name| {
                    branch.branches.entry(name).or_default()
                })
                .skills
                .push(skill);
        }
    }
    let mut nodes = Vec::new();
    flatten(root, "", 0, grouping, &mut nodes);
    nodes
}

/// The rank of groups that start folded.
const OUTSIDE: u8 = 2;

/// The groups that a skill is shown in, each from the outermost down.
fn places(snapshot: &Snapshot, skill: &Arc<Skill>, grouping: Grouping) -> Vec<Vec<(u8, String)>> {
    let holder = if skill.form.owns_folder {
        disk::parent(skill.folder())
    } else {
        skill.folder()
    };
    let folders = |path: &Path| {
        path.iter()
            .map(|name| (0, name.to_string_lossy().into_owned()))
            .collect::<Vec<_>>()
    };
    let or_none = |groups: Vec<Vec<_>>, none: &str| {
        if groups.is_empty() {
            vec![vec![(1, none.to_owned())]]
        } else {
            groups
        }
    };
    match (skill.scope, grouping) {
        (Scope::Library, _) => vec![
            [(OUTSIDE + 1, "built in".to_owned())]
                .into_iter()
                .chain(folders(
                    holder.strip_prefix(library::ROOT).unwrap_or(holder),
                ))
                .collect(),
        ],
        (Scope::User, _) => vec![vec![(OUTSIDE, config::abbreviate(holder))]],
        (Scope::Added, Grouping::Folder) => vec![vec![(1, config::abbreviate(holder))]],
        (_, Grouping::Folder) => vec![folders(holder)],
        (_, Grouping::Authority) => {
            let nearest = if skill.role == Some(Role::Main) {
                Some(skill)
            } else {
                profile::authority(snapshot, skill)
            };
            let chain = std::iter::successors(nearest, |main| {
                profile::authority(snapshot, main).filter(|above| above.folder() != main.folder())
            });
            let mut mains: Vec<_> = chain.map(|main| (0, main.name.clone())).collect();
            mains.reverse();
            or_none(
                if mains.is_empty() {
                    Vec::new()
                } else {
                    vec![mains]
                },
                "no authority",
            )
        }
        (_, Grouping::Tier) => or_none(
            skill
                .own_text("tier")
                .map(|tier| vec![(0, tier.to_owned())])
                .into_iter()
                .collect(),
            "no tier",
        ),
        (_, Grouping::Tag) => or_none(
            skill
                .own_list("tags")
                .into_iter()
                .map(|tag| vec![(0, tag.to_owned())])
                .collect(),
            "no tags",
        ),
    }
}

/// Returns how many skills it added.
fn flatten(
    mut branch: Branch,
    parent: &str,
    depth: usize,
    grouping: Grouping,
    nodes: &mut Vec<Node>,
) -> usize {
    branch
        .skills
        .sort_by_key(|skill| (skill.role != Some(Role::Main), &skill.name));
    let mut count = branch.skills.len();
    nodes.extend(branch.skills.iter().map(|skill| Node {
        depth,
        item: Item::Skill {
            path: skill.path.clone(),
            health: Health::Fine,
        },
    }));
    for ((rank, mut label), mut inner) in branch.branches {
        // `a/b/c` with nothing else in `a` or `b` takes one row.
        while grouping == Grouping::Folder
            && inner.skills.is_empty()
            && inner.branches.len() == 1
            && let Some(((_, name), only)) = inner.branches.pop_first()
        {
            (label, inner) = (format!("{label}/{name}"), only);
        }
        let (key, index) = (Arc::<str>::from(format!("{parent}/{label}")), nodes.len());
        nodes.push(Node {
            depth,
            item: Item::Group {
                key: key.clone(),
                label,
                end: 0,
                skills: 0,
                starts_open: rank < OUTSIDE,
            },
        });
        let (added, length) = (
            flatten(inner, &key, depth + 1, grouping, nodes),
            nodes.len(),
        );
        if let Item::Group { end, skills, .. } = &mut nodes[index].item {
            (*end, *skills) = (length, added);
        }
        count += added;
    }
    count
}
