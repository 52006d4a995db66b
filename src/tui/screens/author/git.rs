//! Git in the editor: the marks in the gutter, moving between them, and taking a hunk back.

use std::mem;
use std::path::Path;
use std::sync::Arc;

use super::{Author, Pane, Place, Refusal};
use crate::base::config::abbreviate;
use crate::base::diagnostic::Pos;
use crate::base::doc::Doc;
use crate::ops::changes::ChangeSet;
use crate::tui::actions::Action;
use crate::tui::app::{App, Outbox};
use crate::tui::editor::buffer::Buffer;
use crate::tui::editor::hunks::{self, Hunk};
use crate::tui::screens::Response;
use crate::tui::shared::Shared;
use crate::tui::worker::Worker;

#[derive(Clone)]
struct Versions {
    path: Arc<Path>,
    /// As git has it.
    old: Arc<str>,
    new: Arc<str>,
}

/// The hunks of the file on screen. A worker finds them, so typing never waits for a diff.
pub struct Gutter {
    last_compared: Option<Versions>,
    /// git has news, so the old text must be looked up again.
    is_outdated: bool,
    hunks: Vec<Hunk>,
    worker: Worker<Versions>,
}

impl Gutter {
    pub fn new(outbox: &Outbox) -> Self {
        let outbox = outbox.clone();
        let worker = Worker::spawn(move |versions: Versions, _| {
            let hunks = hunks::between(&versions.old, &versions.new);
            outbox.call(move |app| app.author_mut().gutter.receive(&versions.path, hunks));
        });
        Self {
            last_compared: None,
            is_outdated: false,
            hunks: Vec::new(),
            worker,
        }
    }

    fn receive(&mut self, path: &Path, hunks: Vec<Hunk>) {
        if self
            .last_compared
            .as_ref()
            .is_some_and(|last| *last.path == *path)
        {
            self.hunks = hunks;
        }
    }

    /// Those at hand. It asks for new ones if the text has changed.
    pub fn hunks_of(&mut self, buffer: &Buffer, changes: Option<&ChangeSet>) -> &[Hunk] {
        let last = self
            .last_compared
            .take()
            .filter(|last| last.path == buffer.path);
        if buffer.locked.is_some() {
            return &[];
        }
        let Some(changes) = changes else {
            return &[];
        };
        let is_outdated = mem::take(&mut self.is_outdated);
        let old = match &last {
            Some(last) if !is_outdated => last.old.clone(),
            _ => committed_text(buffer, changes).into(),
        };
        let versions = Versions {
            path: buffer.path.clone(),
            old,
            new: buffer.text.clone(),
        };
        let is_current =
            !is_outdated && (last.as_ref()).is_some_and(|it| Arc::ptr_eq(&it.new, &versions.new));
        if last.is_none() {
            self.hunks.clear();
        }
        if !is_current && (versions.old != versions.new || !self.hunks.is_empty()) {
            self.worker.request(versions.clone());
        }
        self.last_compared = Some(versions);
        &self.hunks
    }
}

/// A file that git has not seen change is as it is saved.
fn committed_text(buffer: &Buffer, changes: &ChangeSet) -> String {
    (changes.old_text(&buffer.path)).unwrap_or_else(|| buffer.base.text.clone())
}

fn change_set(shared: &Shared) -> Result<&ChangeSet, Refusal> {
    match &shared.status.changes {
        Some(Ok(changes)) => Ok(changes),
        Some(Err(why)) => Err(format!("Nothing to compare with: {why}.")),
        None => Err("git has not answered yet.".into()),
    }
}

impl Author {
    pub(super) fn toggle_only_changed(&mut self, shared: &Shared) -> Result<(), Refusal> {
        let changes = if self.tree.lists_only_changed() {
            None
        } else {
            Some(change_set(shared)?.clone())
        };
        self.tree.list_only(changes, shared.snapshot());
        self.focus(Pane::Tree);
        self.follow_tree(&shared.analysis);
        Ok(())
    }

    /// The first line of each hunk in the file on screen.
    fn changed_places(&self, changes: &ChangeSet) -> Vec<Place> {
        let Some(buffer) = self.buffers.current() else {
            return Vec::new();
        };
        let hunks = hunks::between(&committed_text(buffer, changes), &buffer.text);
        let lines = hunks.iter().map(|hunk| Pos::line(hunk.lines().start + 1));
        lines.map(|at| Place::new(&buffer.path, at)).collect()
    }

    /// After the last hunk of a file comes the first of the next changed file, and so round.
    pub(super) fn go_to_next_change(&mut self, shared: &Shared) -> Result<(), Refusal> {
        let changes = change_set(shared)?;
        let here = self.cursor_place();
        let mut in_file = self.changed_places(changes).into_iter();
        if let Some(next) = in_file.find(|place| Some(place) > here.as_ref()) {
            self.go_to(next, &shared.analysis);
            return Ok(());
        }
        let files = || {
            let snapshot = shared.snapshot();
            let present = changes.files.keys().filter(|it| snapshot.has_file(it));
            present.filter(|it| changes.kind_of(snapshot.root(), it).is_some())
        };
        let later = files().find(|file| here.as_ref().is_none_or(|here| **file > here.path));
        match later.or(files().next()) {
            Some(file) => self.jump(Place::start_of(file), &shared.analysis),
            None if self.changed_places(changes).is_empty() => {
                return Err(format!("Nothing has changed since {}.", changes.revision));
            }
            None => {}
        }
        self.go_to_first_change(shared);
        Ok(())
    }

    fn go_to_first_change(&mut self, shared: &Shared) {
        let places = shared.status.change_set().map(|it| self.changed_places(it));
        if let Some(first) = places.into_iter().flatten().next() {
            self.go_to(first, &shared.analysis);
        }
    }

    /// As an edit, which the user can undo or save.
    pub(super) fn revert_hunk(&mut self, shared: &Shared) -> Result<Response, Refusal> {
        let changes = change_set(shared)?;
        let buffer = self.editable_file()?;
        let old = committed_text(buffer, changes);
        let line = buffer.cursor().line - 1;
        let hunks = hunks::between(&old, &buffer.text);
        let Some(hunk) = hunks.iter().find(|hunk| hunk.lines().contains(&line)) else {
            return Ok(Response::then(|app| {
                let next = app.look.key_in(app.key_context(), Action::NextChange);
                app.say(format!(
                    "The cursor is on no changed line; {next} goes to the next."
                ));
            }));
        };
        let reverted = hunk.reverted(&old, &buffer.text);
        self.edit(&shared.analysis, |buffer| buffer.replace(&reverted));
        Ok(Response::say(format!(
            "Put back as in {}, and not saved yet.",
            changes.revision
        )))
    }
}

impl App {
    /// Call when the set of changes has been updated.
    pub fn git_changed(&mut self) {
        let shared = &self.shared;
        let author = self.screens.get_mut::<Author>();
        author.gutter.is_outdated = true;
        // The list must not take the file from under someone who is editing it.
        if author.tree.lists_only_changed() && author.focus == Pane::Tree {
            (author.tree).list_only(shared.status.change_set().cloned(), shared.snapshot());
            author.follow_tree(&shared.analysis);
        }
    }

    pub fn go_to_first_change(&mut self) {
        let author = self.screens.get_mut::<Author>();
        author.go_to_first_change(&self.shared);
    }

    /// For a file with no unsaved edits.
    pub(super) fn show_git_diff(&mut self) {
        let changes = self.shared.status.change_set();
        let changed = (self.author().buffers.current().zip(changes))
            .and_then(|(buffer, changes)| Some((buffer, changes, changes.old_text(&buffer.path)?)));
        let Some((buffer, changes, old)) = changed else {
            return self.say("This file has no unsaved edits, and no changes in git.");
        };
        let title = format!("{} since {}", abbreviate(&buffer.path), changes.revision);
        let mut doc = Doc::default();
        doc.diff(&old, &buffer.text);
        self.show_doc(&title, &doc);
    }
}
