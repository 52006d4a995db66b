//! Arranges the skills into groups, as a flat list of nodes.
//!
//! The *entries* are the skills in the order of the tree. A skill that comes, goes or moves changes
//! only its own entries, and the nodes are then made from them again in one quick pass.

use std::cmp::Ordering;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use unicode_width::UnicodeWidthStr;

use super::grouping::{GroupName, GroupPath, Grouping, Section, group_paths};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Role, Scope, Skill};

/// A skill in one of its places: it has one, or one for each of its tags.
pub struct Entry {
    pub skill: Arc<Skill>,
    groups: GroupPath,
    pub is_first_place: bool,
    plugin: Option<PluginPlace>,
    name_width: usize,
}

#[derive(PartialEq)]
struct PluginPlace {
    name: String,
    /// How many folders deep the plugin's own lies.
    depth: usize,
}

impl Entry {
    fn all_of(snapshot: &Snapshot, skill: &Arc<Skill>, grouping: Grouping) -> Vec<Self> {
        let plugin = snapshot.plugins().of(skill);
        let paths = group_paths(snapshot, skill, grouping)
            .into_iter()
            .enumerate();
        let entries = paths.map(|(index, groups)| Self {
            skill: skill.clone(),
            groups,
            is_first_place: index == 0,
            plugin: plugin.map(|plugin| PluginPlace {
                name: plugin.name.clone(),
                depth: plugin.folder.iter().count(),
            }),
            name_width: skill.name.width(),
        });
        entries.collect()
    }

    /// A group's own skills come before its subgroups, and its main skills first.
    fn compare(&self, other: &Self) -> Ordering {
        let is_ordinary = |it: &Self| it.skill.role != Some(Role::Main);
        (self.groups.cmp(&other.groups))
            .then_with(|| is_ordinary(self).cmp(&is_ordinary(other)))
            .then_with(|| self.skill.name.cmp(&other.skill.name))
            .then_with(|| self.skill.path.cmp(&other.skill.path))
    }

    fn is_at(&self, path: &Path) -> bool {
        self.skill.path.as_os_str() == path.as_os_str()
    }

    /// The plugin's name, unless that only repeats the skill's.
    pub fn plugin_prefix(&self) -> Option<&str> {
        let name = &self.plugin.as_ref()?.name;
        if *name == self.skill.name {
            return None;
        }
        Some(name)
    }
}

/// A group comes before its descendants, which are deeper.
pub struct Node {
    pub depth: usize,
    pub item: Item,
}

pub enum Item {
    Overview,
    Group(Group),
    Skill {
        entry: usize,
    },
    /// A plugin that holds one skill takes one row.
    LoneSkill {
        entry: usize,
    },
}

pub struct Group {
    pub entries: Range<usize>,
    /// Which of its entries' groups it is. `a/b/c`, with nothing else in `a` or `b`, is one.
    levels: Range<usize>,
    /// The index after its last descendant.
    pub end: usize,
}

impl Node {
    pub fn group(&self) -> Option<&Group> {
        match &self.item {
            Item::Group(group) => Some(group),
            _ => None,
        }
    }

    fn entry(&self) -> Option<usize> {
        match self.item {
            Item::Skill { entry } | Item::LoneSkill { entry } => Some(entry),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Outline {
    pub grouping: Grouping,
    pub entries: Vec<Entry>,
    pub nodes: Vec<Node>,
    /// By an entry's index.
    pub node_of_entry: Vec<usize>,
    /// The columns that the widest of the project's names takes, with its indent.
    pub widest_name: usize,
    /// The same with the prefixes of plugins that hold one skill.
    pub widest_row: usize,
}

/// Two columns for each of the first two levels and then one, to leave room for names.
pub fn indent(depth: usize) -> usize {
    depth + depth.min(2)
}

impl Outline {
    pub fn build(snapshot: &Snapshot, grouping: Grouping) -> Self {
        let mut outline = Self {
            grouping,
            ..Self::default()
        };
        // The closure shortens `'static` to the snapshot's lifetime, as `chain` needs.
        let built_in = library::all().map(|skill| -> &_ { skill });
        for skill in snapshot.skills().chain(built_in) {
            (outline.entries).extend(Entry::all_of(snapshot, skill, grouping));
        }
        outline.entries.sort_by(Entry::compare);
        outline.make_nodes();
        outline
    }

    /// Takes in a change to these skills. Returns whether any node has changed.
    pub fn update<'a>(
        &mut self,
        snapshot: &Snapshot,
        changed: impl Iterator<Item = &'a Arc<Path>>,
    ) -> bool {
        let mut has_moved = false;
        for path in changed {
            let old: Vec<_> = self.entries.extract_if(.., |it| it.is_at(path)).collect();
            let skill = snapshot.at(path).into_iter();
            let new: Vec<_> = skill
                .flat_map(|it| Entry::all_of(snapshot, it, self.grouping))
                .collect();
            let is_same = |(a, b): (&Entry, &Entry)| a.compare(b).is_eq() && a.plugin == b.plugin;
            has_moved |= old.len() != new.len() || !old.iter().zip(&new).all(is_same);
            for entry in new {
                let index = self
                    .entries
                    .partition_point(|it| it.compare(&entry).is_lt());
                self.entries.insert(index, entry);
            }
        }
        if has_moved {
            self.make_nodes();
        }
        has_moved
    }

    /// The indices of a skill's entries.
    pub fn entries_of(&self, snapshot: &Snapshot, path: &Path) -> Vec<usize> {
        let skill = snapshot.at(path).into_iter();
        let wanted = skill.flat_map(|it| Entry::all_of(snapshot, it, self.grouping));
        let found = wanted.map(|entry| self.entries.binary_search_by(|it| it.compare(&entry)));
        found.filter_map(Result::ok).collect()
    }

    pub fn skill_of(&self, node: usize) -> Option<&Arc<Skill>> {
        Some(&self.entries[self.nodes[node].entry()?].skill)
    }

    pub fn names_of(&self, group: &Group) -> &[GroupName] {
        &self.entries[group.entries.start].groups[group.levels.clone()]
    }

    pub fn label_of(&self, group: &Group) -> String {
        let labels: Vec<_> = self.names_of(group).iter().map(|it| &*it.label).collect();
        labels.join("/")
    }

    /// The labels from the root down, by which a group is remembered as folded or not.
    pub fn key_of(&self, group: &Group) -> String {
        let mut key = String::new();
        for name in &self.entries[group.entries.start].groups[..group.levels.end] {
            key.push('/');
            key += &name.label;
        }
        key
    }

    /// The user's own skills and the built-in ones start folded.
    pub fn is_of_project(&self, group: &Group) -> bool {
        self.entries[group.entries.start].groups[0].section < Section::User
    }

    fn make_nodes(&mut self) {
        self.nodes.clear();
        self.node_of_entry.clear();
        self.widest_name = 0;
        self.widest_row = 0;
        let mut skills = self.entries.iter().map(|entry| &entry.skill);
        if skills.any(|skill| skill.scope < Scope::User) {
            let item = Item::Overview;
            self.nodes.push(Node { depth: 0, item });
        }
        self.add_branch(0..self.entries.len(), 0, 0);
    }

    /// All of `entries` share their groups up to `level`.
    fn add_branch(&mut self, entries: Range<usize>, level: usize, depth: usize) {
        let mut start = entries.start;
        while start < entries.end {
            let first = &self.entries[start];
            let Some(name) = first.groups.get(level) else {
                self.add_skill(Item::Skill { entry: start }, depth);
                start += 1;
                continue;
            };
            let rest = &self.entries[start..entries.end];
            let size = rest.partition_point(|other| other.groups[level].is_same_as(name));
            let is_plugins_folder = first.plugin.as_ref().is_some_and(|it| it.depth > level);
            if size == 1 && is_plugins_folder && name.folder.is_some() {
                self.add_skill(Item::LoneSkill { entry: start }, depth);
            } else {
                self.add_group(start..start + size, level, depth);
            }
            start += size;
        }
    }

    fn add_skill(&mut self, item: Item, depth: usize) {
        let entry = &self.entries[self.node_of_entry.len()];
        if entry.skill.scope == Scope::Project {
            let mut width = indent(depth) + entry.name_width;
            self.widest_name = self.widest_name.max(width);
            if let (Item::LoneSkill { .. }, Some(prefix)) = (&item, entry.plugin_prefix()) {
                width += prefix.len() + 1;
            }
            self.widest_row = self.widest_row.max(width);
        }
        self.node_of_entry.push(self.nodes.len());
        self.nodes.push(Node { depth, item });
    }

    fn add_group(&mut self, entries: Range<usize>, level: usize, depth: usize) {
        let first = &self.entries[entries.start].groups;
        let last = &self.entries[entries.end - 1].groups;
        let mut levels = level..level + 1;
        while self.grouping == Grouping::Folder
            && (first.get(levels.end)).is_some_and(|name| {
                last.get(levels.end)
                    .is_some_and(|other| other.is_same_as(name))
            })
        {
            levels.end += 1;
        }
        let index = self.nodes.len();
        let next_level = levels.end;
        // Its end is filled in once its descendants have been added.
        let item = Item::Group(Group {
            entries: entries.clone(),
            levels,
            end: 0,
        });
        self.nodes.push(Node { depth, item });
        self.add_branch(entries, next_level, depth + 1);
        let end = self.nodes.len();
        if let Item::Group(group) = &mut self.nodes[index].item {
            group.end = end;
        }
    }
}
