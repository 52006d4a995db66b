//! The tree of skills: what is folded, what is filtered, and the cursor.
//!
//! `outline` makes the *nodes*, which change only when a skill moves. The *rows* are the nodes that
//! are in view, with the files of any unfolded skill. The cursor stays on its skill through both.

mod draw;
mod filter;
mod outline;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

pub use draw::TreeFocus;
pub use outline::containing_folder;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Scope;
use crate::ops::live::Analysis;
use crate::tui::actions::Action;
use crate::tui::screens::ProjectChange;
use crate::tui::widgets::{Field, List};
use outline::{Grouping, Item, Node};

/// A node, or one of the files that a skill's node bundles.
#[derive(Clone, PartialEq)]
struct Row {
    node: usize,
    file: Option<Arc<Path>>,
}

/// What the cursor is on, unless that is a group.
#[derive(PartialEq)]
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

#[derive(Default)]
pub struct Tree {
    grouping: Grouping,
    nodes: Vec<Node>,
    /// The nodes of each skill: one, or one for each of its tags.
    nodes_of: HashMap<Arc<Path>, Vec<usize>>,
    rows: Vec<Row>,
    pub list: List,
    /// Whether each group that the user has folded or unfolded is open.
    open_groups: HashMap<Arc<str>, bool>,
    /// The skills whose files are listed.
    open_skills: HashSet<Arc<Path>>,
    pub filter: Option<Field>,
}

impl Tree {
    pub fn selection(&self) -> Option<Selection> {
        let row = self.rows.get(self.list.selected)?;
        Some(Selection {
            skill: self.nodes[row.node].skill_path()?.clone(),
            bundled_file: row.file.clone(),
        })
    }

    pub fn is_on_bundled_file(&self) -> bool {
        let row = self.rows.get(self.list.selected);
        row.is_some_and(|row| row.file.is_some())
    }

    /// Does as little as the change allows, since this lies between a save and its repaint.
    pub fn project_changed(&mut self, change: &ProjectChange) {
        let analysis = &change.update.analysis;
        let mut has_moved = change.is_first_reading();
        let mut is_reworded = false;
        for path in change.update.changes.skills.iter() {
            match (change.before.at(path), change.after().at(path)) {
                (Some(old), Some(new)) => {
                    has_moved |= !outline::has_same_place(old, new);
                    is_reworded |= old.description != new.description;
                }
                (None, None) => {}
                _ => has_moved = true,
            }
            if has_moved {
                break;
            }
        }
        if has_moved {
            return self.rebuild(analysis);
        }
        for path in &change.update.rechecked {
            self.update_health(path, analysis);
        }
        if !self.open_skills.is_empty() || (self.filter.is_some() && is_reworded) {
            self.update_rows_keeping_cursor(change.after());
        }
    }

    /// Switches to the next way of grouping.
    pub fn regroup(&mut self, analysis: &Analysis) {
        self.grouping = self.grouping.next();
        self.rebuild(analysis);
    }

    fn rebuild(&mut self, analysis: &Analysis) {
        let snapshot = &analysis.snapshot;
        let had_no_skills = self.nodes_of.keys().all(|path| {
            let skill = snapshot.at(path);
            skill.is_none_or(|skill| skill.scope == Scope::Library)
        });
        let selection = self.selection();
        self.nodes = outline::build(snapshot, self.grouping);
        self.nodes_of.clear();
        for (index, node) in self.nodes.iter().enumerate() {
            if let Some(path) = node.skill_path() {
                self.nodes_of.entry(path.clone()).or_default().push(index);
            }
        }
        for (path, _) in analysis.with_problems() {
            self.update_health(path, analysis);
        }
        self.update_rows(snapshot);
        self.restore_cursor(selection, snapshot);
        if had_no_skills && self.selection().is_none() {
            let is_skill = |row: &Row| self.nodes[row.node].skill_path().is_some();
            self.list.selected = self.rows.iter().position(is_skill).unwrap_or(0);
        }
    }

    fn update_health(&mut self, path: &Path, analysis: &Analysis) {
        let Some(indices) = self.nodes_of.get(path) else {
            return;
        };
        for &index in indices {
            if let Item::Skill { health, .. } = &mut self.nodes[index].item {
                *health = analysis.health(path);
            }
        }
    }

    /// Call after the filter's text has changed.
    pub fn refilter(&mut self, snapshot: &Snapshot) {
        if self.query().is_none() {
            return self.update_rows_keeping_cursor(snapshot);
        }
        self.update_rows(snapshot);
        self.list.selected = 0;
    }

    fn query(&self) -> Option<&str> {
        let query = self.filter.as_ref()?.text().trim();
        if query.is_empty() { None } else { Some(query) }
    }

    fn update_rows_keeping_cursor(&mut self, snapshot: &Snapshot) {
        let selection = self.selection();
        self.update_rows(snapshot);
        self.restore_cursor(selection, snapshot);
    }

    fn restore_cursor(&mut self, before: Option<Selection>, snapshot: &Snapshot) {
        self.list.selected = self.list.selected.min(self.rows.len().saturating_sub(1));
        if self.selection() != before
            && let Some(before) = before
        {
            let file = before.bundled_file.filter(|file| snapshot.has(file));
            self.reveal(snapshot, &before.skill, file);
        }
    }

    fn update_rows(&mut self, snapshot: &Snapshot) {
        let shown = match self.query() {
            Some(query) => filter::matching_skills(snapshot, query)
                .into_iter()
                .filter_map(|skill| self.first_node_of(&skill.path))
                .collect(),
            None => self.unfolded_nodes(),
        };
        let mut rows = Vec::with_capacity(shown.len());
        for node in shown {
            rows.push(Row { node, file: None });
            if let Some(path) = self.nodes[node].skill_path()
                && self.open_skills.contains(path)
                && let Some(skill) = snapshot.at(path)
            {
                for file in snapshot.files_of(skill) {
                    let file = Some(file);
                    rows.push(Row { node, file });
                }
            }
        }
        self.rows = rows;
    }

    /// The nodes that no folded group hides.
    fn unfolded_nodes(&self) -> Vec<usize> {
        let mut shown = Vec::new();
        let mut index = 0;
        while let Some(node) = self.nodes.get(index) {
            shown.push(index);
            index = match node.group() {
                Some(group) if !self.is_open(index) => group.end,
                _ => index + 1,
            };
        }
        shown
    }

    fn first_node_of(&self, skill: &Path) -> Option<usize> {
        self.nodes_of.get(skill)?.first().copied()
    }

    fn is_open(&self, node: usize) -> bool {
        match &self.nodes[node].item {
            Item::Group(group) => *self
                .open_groups
                .get(&group.key)
                .unwrap_or(&group.starts_open),
            Item::Skill { path, .. } => self.open_skills.contains(path),
        }
    }

    fn set_open(&mut self, node: usize, is_open: bool) {
        match &self.nodes[node].item {
            Item::Group(group) => {
                self.open_groups.insert(group.key.clone(), is_open);
            }
            Item::Skill { path, .. } if is_open => {
                self.open_skills.insert(path.clone());
            }
            Item::Skill { path, .. } => {
                self.open_skills.remove(path);
            }
        }
    }

    /// Puts the cursor on a skill or on one of its files, unfolding what hides it.
    pub fn reveal(&mut self, snapshot: &Snapshot, skill: &Path, file: Option<Arc<Path>>) {
        let Some(node) = self.first_node_of(skill) else {
            return;
        };
        let wanted = Row { node, file };
        if !self.rows.contains(&wanted) {
            if self.row_of_node(node).is_none() {
                self.filter = None;
            }
            for above in 0..node {
                if self.nodes[above]
                    .group()
                    .is_some_and(|group| group.end > node)
                {
                    self.set_open(above, true);
                }
            }
            if wanted.file.is_some() {
                self.set_open(node, true);
            }
            self.update_rows(snapshot);
        }
        let exact = self.rows.iter().position(|row| *row == wanted);
        self.list.selected = exact.or_else(|| self.row_of_node(node)).unwrap_or(0);
    }

    fn row_of_node(&self, node: usize) -> Option<usize> {
        self.rows.iter().position(|row| row.node == node)
    }

    pub fn act(&mut self, action: Action, snapshot: &Snapshot) {
        let Some(row) = self.rows.get(self.list.selected).cloned() else {
            return;
        };
        if self.list.navigate(action, self.rows.len()) {
            return;
        }
        let is_open = row.file.is_none() && self.is_open(row.node);
        match action {
            Action::Open if row.file.is_none() => self.set_open(row.node, !is_open),
            Action::Right if is_open => {
                self.list.navigate(Action::Down, self.rows.len());
            }
            Action::Right => self.set_open(row.node, true),
            Action::Left if is_open => self.set_open(row.node, false),
            Action::Left => self.go_to_parent(&row),
            Action::FoldAll => return self.fold_all(row.node, snapshot),
            _ => return,
        }
        self.update_rows(snapshot);
    }

    fn go_to_parent(&mut self, row: &Row) {
        let mut depth = self.nodes[row.node].depth;
        if row.file.is_some() {
            depth += 1;
        }
        let is_parent = |other: &Row| other.file.is_none() && self.nodes[other.node].depth < depth;
        if let Some(parent) = self.rows[..self.list.selected].iter().rposition(is_parent) {
            self.list.selected = parent;
        }
    }

    /// Folds every group of the project, or unfolds them all if none in view is open. The cursor
    /// ends on `cursor_node`, or on the group that hides it.
    fn fold_all(&mut self, cursor_node: usize, snapshot: &Snapshot) {
        let is_any_open = self
            .rows
            .iter()
            .any(|row| self.is_project_group(row.node) && self.is_open(row.node));
        for node in 0..self.nodes.len() {
            if self.is_project_group(node) {
                self.set_open(node, !is_any_open);
            }
        }
        self.update_rows(snapshot);
        let nearest = self.rows.iter().rposition(|row| row.node <= cursor_node);
        self.list.selected = nearest.unwrap_or(0);
    }

    fn is_project_group(&self, node: usize) -> bool {
        self.nodes[node]
            .group()
            .is_some_and(|group| group.starts_open)
    }
}
