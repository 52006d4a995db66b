//! Moving the tree's cursor, and folding.

use std::path::Path;
use std::sync::Arc;

use super::{Row, Tree};
use crate::analysis::project::Snapshot;
use crate::tui::actions::Action;

impl Tree {
    /// Puts the cursor on a skill or on one of its files, unfolding what hides it.
    pub fn reveal(&mut self, snapshot: &Snapshot, skill: &Path, file: Option<Arc<Path>>) {
        let Some(&entry) = self.outline.entries_of(snapshot, skill).first() else {
            return;
        };
        let node = self.outline.node_of_entry[entry];
        let wanted = Row { node, file };
        if !self.rows.contains(&wanted) {
            if self.row_of_node(node).is_none() {
                self.filter = None;
                self.only_changed = None;
            }
            for above in 0..node {
                if (self.outline.nodes[above].group()).is_some_and(|group| group.end > node) {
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
        self.lost = None;
        let Some(row) = self.row().cloned() else {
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
        let nodes = &self.outline.nodes;
        let mut depth = nodes[row.node].depth;
        if row.file.is_some() {
            depth += 1;
        }
        let is_parent = |other: &Row| other.file.is_none() && nodes[other.node].depth < depth;
        if let Some(parent) = self.rows[..self.list.selected].iter().rposition(is_parent) {
            self.list.selected = parent;
        }
    }

    /// Folds every group of the project, or unfolds them all if none in view is open. The cursor
    /// ends on `cursor_node`, or on the group that hides it.
    fn fold_all(&mut self, cursor_node: usize, snapshot: &Snapshot) {
        let mut shown = self.rows.iter().map(|row| row.node);
        let is_any_open = shown.any(|node| self.is_project_group(node) && self.is_open(node));
        for node in 0..self.outline.nodes.len() {
            if self.is_project_group(node) {
                self.set_open(node, !is_any_open);
            }
        }
        self.update_rows(snapshot);
        let nearest = self.rows.iter().rposition(|row| row.node <= cursor_node);
        self.list.selected = nearest.unwrap_or(0);
    }

    fn is_project_group(&self, node: usize) -> bool {
        let group = self.outline.nodes[node].group();
        group.is_some_and(|group| self.outline.is_of_project(group))
    }
}
