//! The tree of skills: what is folded, what is filtered, and the cursor.
//!
//! `outline` makes the *nodes*, which change only when a skill moves. The *rows* are the nodes that
//! are in view, with the files of any unfolded skill. The cursor stays on its skill through both,
//! and returns to one that vanishes for a moment, as files do in a `git checkout`.

mod draw;
mod filter;
mod grouping;
mod marks;
mod moving;
mod outline;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use draw::TreeFocus;
pub use grouping::containing_folder;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Role;
use crate::ops::changes::ChangeSet;
use crate::tui::screens::ProjectChange;
use crate::tui::widgets::{Field, List};
use grouping::Grouping;
use marks::GroupMarks;
use outline::{Item, Outline};

/// When more skills than this change at once, it is quicker to arrange them all again.
const MAX_UPDATED: usize = 40;

/// A node, or one of the files that a skill's node bundles.
#[derive(Clone, PartialEq)]
struct Row {
    node: usize,
    file: Option<Arc<Path>>,
}

/// A skill, or one of its files.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub skill: Arc<Path>,
    pub bundled_file: Option<Arc<Path>>,
}

impl Selection {
    /// The file to show for it.
    pub fn path(&self) -> &Arc<Path> {
        self.bundled_file.as_ref().unwrap_or(&self.skill)
    }
}

/// What the cursor is on, in terms that outlast the rows.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Cursor {
    #[default]
    Overview,
    /// By its key.
    Group(String),
    Skill(Selection),
}

/// What is folded, as it is also remembered between starts.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Folds {
    /// Whether each group that the user has folded or unfolded is open.
    groups: BTreeMap<String, bool>,
    /// The skills whose files are listed.
    open_skills: BTreeSet<Arc<Path>>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TreeMemory {
    grouping: Grouping,
    folds: Folds,
    cursor: Cursor,
}

#[derive(Default)]
pub struct Tree {
    outline: Outline,
    rows: Vec<Row>,
    pub list: List,
    folds: Folds,
    pub filter: Option<Field>,
    /// While it is set, only its skills are listed.
    only_changed: Option<ChangeSet>,
    /// Where the cursor was when that vanished, and where it was put instead.
    lost: Option<(Cursor, Cursor)>,
    group_marks: GroupMarks,
}

impl Tree {
    fn row(&self) -> Option<&Row> {
        self.rows.get(self.list.selected)
    }

    pub fn selection(&self) -> Option<Selection> {
        let row = self.row()?;
        Some(Selection {
            skill: self.outline.skill_of(row.node)?.path.clone(),
            bundled_file: row.file.clone(),
        })
    }

    fn cursor(&self) -> Cursor {
        match self
            .row()
            .and_then(|row| self.outline.nodes[row.node].group())
        {
            Some(group) => Cursor::Group(self.outline.key_of(group)),
            None => self.selection().map_or(Cursor::Overview, Cursor::Skill),
        }
    }

    /// A project with no skills has none.
    pub fn has_overview(&self) -> bool {
        (self.outline.nodes.first()).is_some_and(|node| matches!(node.item, Item::Overview))
    }

    pub fn is_on_overview(&self) -> bool {
        self.row()
            .is_some_and(|row| matches!(self.outline.nodes[row.node].item, Item::Overview))
    }

    pub fn is_on_bundled_file(&self) -> bool {
        self.row().is_some_and(|row| row.file.is_some())
    }

    /// The folder of the group that the cursor is on.
    pub fn selected_folder(&self) -> Option<PathBuf> {
        let group = self.outline.nodes[self.row()?.node].group()?;
        self.outline.names_of(group).last()?.folder.clone()
    }

    pub fn memory(&self) -> TreeMemory {
        TreeMemory {
            grouping: self.outline.grouping,
            folds: self.folds.clone(),
            cursor: self.cursor(),
        }
    }

    pub fn restore(&mut self, memory: TreeMemory, snapshot: &Snapshot) {
        self.folds = memory.folds;
        self.folds
            .open_skills
            .retain(|it| snapshot.at(it).is_some());
        if memory.grouping != self.outline.grouping {
            self.outline = Outline::build(snapshot, memory.grouping);
        }
        self.update_rows(snapshot);
        self.go_to(&memory.cursor, snapshot);
    }

    /// Does as little as the change allows, since this lies between a save and its repaint.
    pub fn project_changed(&mut self, change: &ProjectChange) {
        let snapshot = change.after();
        let changed = &change.update.changes.skills;
        let is_main = |path: &Arc<Path>| {
            let mut versions = change.before.at(path).into_iter().chain(snapshot.at(path));
            versions.any(|skill| skill.role == Some(Role::Main))
        };
        let cursor = self.cursor();
        let grouping = self.outline.grouping;
        let affects_all = change.is_first_reading()
            || changed.len() > MAX_UPDATED
            || (grouping == Grouping::Authority && changed.iter().any(is_main));
        if affects_all {
            self.outline = Outline::build(snapshot, grouping);
        }
        let has_moved = affects_all || self.outline.update(snapshot, changed.iter());
        // A new name or path has moved its skill, and the filter reads only the description besides.
        let is_reworded = |path: &Arc<Path>| {
            let before = change.before.at(path).map(|skill| &skill.description);
            before != snapshot.at(path).map(|skill| &skill.description)
        };
        let may_match_otherwise = self.query().is_some() && changed.iter().any(is_reworded);
        if has_moved || may_match_otherwise || !self.folds.open_skills.is_empty() {
            self.update_rows(snapshot);
            self.put_cursor_back(cursor, snapshot);
        }
    }

    fn put_cursor_back(&mut self, before: Cursor, snapshot: &Snapshot) {
        // Unless the user has moved on, the cursor still belongs where it was lost.
        let wanted = match self.lost.take() {
            Some((wanted, stand_in)) if stand_in == before => wanted,
            _ => before,
        };
        self.list.selected = self.list.selected.min(self.rows.len().saturating_sub(1));
        if self.cursor() != wanted {
            self.go_to(&wanted, snapshot);
        }
        let now = self.cursor();
        if now != wanted {
            self.lost = Some((wanted, now));
        }
    }

    /// The cursor stays if there is no such row.
    fn go_to(&mut self, cursor: &Cursor, snapshot: &Snapshot) {
        match cursor {
            Cursor::Overview if self.is_filtered() => {}
            Cursor::Overview => self.list.selected = 0,
            Cursor::Group(key) => {
                let is_it = |row: &Row| {
                    let group = self.outline.nodes[row.node].group();
                    group.is_some_and(|group| self.outline.key_of(group) == *key)
                };
                self.list.selected = self
                    .rows
                    .iter()
                    .position(is_it)
                    .unwrap_or(self.list.selected);
            }
            Cursor::Skill(Selection {
                skill,
                bundled_file,
            }) => {
                let file = bundled_file.clone().filter(|file| snapshot.has(file));
                self.reveal(snapshot, skill, file);
            }
        }
    }

    /// Switches to the next way of grouping.
    pub fn regroup(&mut self, snapshot: &Snapshot) {
        let cursor = self.cursor();
        self.outline = Outline::build(snapshot, self.outline.grouping.next());
        self.group_marks = GroupMarks::default();
        self.update_rows(snapshot);
        self.put_cursor_back(cursor, snapshot);
    }

    pub fn show_overview(&mut self, snapshot: &Snapshot) {
        self.filter = None;
        self.only_changed = None;
        self.update_rows(snapshot);
        self.list.selected = 0;
    }

    /// Call after the filter's text has changed.
    pub fn refilter(&mut self, snapshot: &Snapshot) {
        let cursor = self.cursor();
        self.update_rows(snapshot);
        if self.query().is_some() {
            self.list.selected = 0;
        } else {
            self.put_cursor_back(cursor, snapshot);
        }
    }

    pub fn lists_only_changed(&self) -> bool {
        self.only_changed.is_some()
    }

    /// With `None`, it lists all skills again.
    pub fn list_only(&mut self, changes: Option<ChangeSet>, snapshot: &Snapshot) {
        let before = self.selection();
        self.only_changed = changes;
        self.update_rows(snapshot);
        self.list.selected = 0;
        if let Some(before) = before.filter(|it| self.is_listed(&it.skill)) {
            self.go_to(&Cursor::Skill(before), snapshot);
        }
    }

    fn is_listed(&self, skill: &Path) -> bool {
        (self.only_changed.as_ref()).is_none_or(|changes| changes.skills.contains_key(skill))
    }

    fn query(&self) -> Option<&str> {
        let query = self.filter.as_ref()?.text().trim();
        if query.is_empty() { None } else { Some(query) }
    }

    /// The rows are then a flat list of skills.
    fn is_filtered(&self) -> bool {
        self.query().is_some() || self.only_changed.is_some()
    }

    fn update_rows(&mut self, snapshot: &Snapshot) {
        let shown = if self.is_filtered() {
            self.matching_nodes()
        } else {
            self.unfolded_nodes()
        };
        self.rows.clear();
        for node in shown {
            self.rows.push(Row { node, file: None });
            if !self.folds.open_skills.is_empty()
                && let Some(skill) = self.outline.skill_of(node)
                && self.folds.open_skills.contains(&skill.path)
            {
                let files = snapshot.files_of(skill).into_iter().map(Some);
                self.rows.extend(files.map(|file| Row { node, file }));
            }
        }
    }

    fn matching_nodes(&self) -> Vec<usize> {
        let entries = &self.outline.entries;
        let mut matches = match self.query() {
            Some(query) => filter::matching_entries(entries, query),
            None => (0..entries.len())
                .filter(|&it| entries[it].is_first_place)
                .collect(),
        };
        matches.retain(|&entry| self.is_listed(&entries[entry].skill.path));
        matches
            .into_iter()
            .map(|entry| self.outline.node_of_entry[entry])
            .collect()
    }

    /// The nodes that no folded group hides.
    fn unfolded_nodes(&self) -> Vec<usize> {
        let mut shown = Vec::new();
        let mut index = 0;
        while let Some(node) = self.outline.nodes.get(index) {
            shown.push(index);
            index = match node.group() {
                Some(group) if !self.is_open(index) => group.end,
                _ => index + 1,
            };
        }
        shown
    }

    fn is_open(&self, node: usize) -> bool {
        let Some(group) = self.outline.nodes[node].group() else {
            let skill = self.outline.skill_of(node);
            return skill.is_some_and(|skill| self.folds.open_skills.contains(&skill.path));
        };
        let starts_open = self.outline.is_of_project(group);
        if self.folds.groups.is_empty() {
            return starts_open;
        }
        let chosen = self.folds.groups.get(&self.outline.key_of(group));
        chosen.copied().unwrap_or(starts_open)
    }

    fn set_open(&mut self, node: usize, is_open: bool) {
        if let Some(group) = self.outline.nodes[node].group() {
            let key = self.outline.key_of(group);
            if is_open == self.outline.is_of_project(group) {
                self.folds.groups.remove(&key);
            } else {
                self.folds.groups.insert(key, is_open);
            }
        } else if let Some(skill) = self.outline.skill_of(node) {
            if is_open {
                self.folds.open_skills.insert(skill.path.clone());
            } else {
                self.folds.open_skills.remove(&skill.path);
            }
        }
    }
}
