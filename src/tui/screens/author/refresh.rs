//! Keeps the tree and the open files in step with changes on disk.

use std::sync::Arc;

use super::Author;
use crate::analysis::skill::Skill;
use crate::tui::editor::buffer::Buffer;
use crate::tui::screens::ProjectChange;

impl Author {
    pub(super) fn follow_project(&mut self, change: &ProjectChange) {
        let analysis = &change.update.analysis;
        let changes = &change.update.changes;
        let was_following_tree = self.shows_tree_selection();
        self.tree.project_changed(change);
        self.follow_renames(change);
        self.buffers
            .reconcile(|path| changes.was_listed(path) || changes.files.contains(path));

        // Keys must never land in another file because this one vanished under them.
        let is_file_in_use =
            self.is_editing() || self.buffers.current().is_some_and(Buffer::is_dirty);
        if let Some(path) = self.expected_file.take_if(|path| change.after().has(path)) {
            self.show(path, analysis);
        } else if was_following_tree && !is_file_in_use {
            self.follow_tree(analysis);
        }
        self.reanalyse(analysis);
    }

    /// False if the editor shows some other file than the one under the tree's cursor.
    fn shows_tree_selection(&self) -> bool {
        let Some(buffer) = self.buffers.current() else {
            return true;
        };
        let selection = self.tree.selection();
        selection.is_some_and(|selection| *selection.path() == buffer.path)
    }

    /// Moves the open files of each skill that has been renamed or moved.
    fn follow_renames(&mut self, change: &ProjectChange) {
        let after = change.after();
        for path in change.update.changes.skills.iter() {
            let (Some(gone), None) = (change.before.at(path), after.at(path)) else {
                continue;
            };
            let owns_folder = gone.form.owns_folder;
            let its_files = if owns_folder {
                gone.folder()
            } else {
                &gone.path
            };
            if !self.buffers.has_open(its_files) {
                continue;
            }
            let Some(renamed) = renamed_to(gone, change) else {
                continue;
            };
            let has_folder_moved = owns_folder
                && gone.path.file_name() == renamed.path.file_name()
                && !after.has(gone.folder());
            let file_on_screen = if has_folder_moved {
                self.buffers.follow_rename(gone.folder(), renamed.folder())
            } else {
                self.buffers.follow_rename(&gone.path, &renamed.path)
            };
            if file_on_screen.is_some() {
                self.expected_file = file_on_screen;
            }
        }
    }
}

/// The new skill that `gone` has become: one with the same text, or else with the same body and
/// description, since a rename often changes the `name` too.
fn renamed_to<'a>(gone: &Skill, change: &'a ProjectChange) -> Option<&'a Arc<Skill>> {
    let changed = change.update.changes.skills.iter();
    let mut arrived = changed
        .filter(|path| change.before.at(path).is_none())
        .filter_map(|path| change.after().at(path));
    if let Some(same) = arrived.clone().find(|skill| skill.text == gone.text) {
        return Some(same);
    }
    if gone.body().is_empty() {
        return None;
    }
    arrived.find(|skill| skill.body() == gone.body() && skill.description == gone.description)
}
