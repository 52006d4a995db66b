//! Creating, renaming, moving, duplicating and removing what is selected. `ops::files` works out
//! each change, and the user reviews it as a diff.

use std::path::Path;
use std::sync::Arc;

use super::{Author, Pane, Place};
use crate::analysis::skill::Scope;
use crate::base::disk::{self, slashed};
use crate::base::stage::{Change, Operation};
use crate::ops::files::{self, Original, Subject};
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::{Picker, Prompt};

/// The three ways to give something a new name or place.
#[derive(Clone, Copy)]
pub enum Relocate {
    Rename,
    Move,
    Duplicate,
}

impl App {
    /// The file on screen or its skill, or the folder that the tree's cursor is on.
    fn selected_subject(&self) -> Option<Subject> {
        let Some(file) = self.file_on_screen() else {
            return self.author().tree.selected_folder().map(Subject::Path);
        };
        Some(match self.snapshot().at(&file) {
            Some(skill) => Subject::Skill(skill.clone()),
            None => Subject::Path(file.to_path_buf()),
        })
    }

    /// Edits are saved first, since a change is worked out from the files on disk.
    fn with_subject(&mut self, then: impl FnOnce(&mut App, Subject) + 'static) {
        if self.selected_subject().is_none() {
            return self.say("Select a skill or a file first.");
        }
        self.once_all_is_saved(Box::new(|app| {
            if let Some(subject) = app.selected_subject() {
                then(app, subject);
            }
        }));
    }

    pub(super) fn show_file_menu(&mut self) {
        let name = self.selected_subject().map(|subject| subject.last_name());
        let mut picker = Picker::new(name.as_deref().unwrap_or("Files"));
        let mut actions = Vec::new();
        if name.is_some() {
            actions.extend([
                Action::Rename,
                Action::Move,
                Action::Duplicate,
                Action::Remove,
            ]);
        }
        actions.extend([Action::NewFile, Action::NewSkill, Action::OpenFile]);
        for action in actions {
            self.add_action(&mut picker, action);
        }
        if let Some(folder) = self.subfolder_on_screen() {
            let name = folder.last_name();
            let subject = folder.clone();
            picker.add("rename-folder", format!("Rename or move {name}/"), |app| {
                app.ask_destination(subject, Relocate::Rename);
            });
            picker.add("remove-folder", format!("Remove {name}/"), |app| {
                app.remove(folder)
            });
        }
        self.push(picker);
    }

    /// The folder in the selected skill that holds the file on screen. The tree has no row for it.
    fn subfolder_on_screen(&self) -> Option<Subject> {
        let file = self.file_on_screen()?;
        let folder = disk::parent(&file);
        (folder != self.selected_skill()?.folder()).then(|| Subject::Path(folder.to_owned()))
    }

    pub(super) fn relocate_selected(&mut self, how: Relocate) {
        self.with_subject(move |app, subject| app.ask_destination(subject, how));
    }

    fn ask_destination(&mut self, subject: Subject, how: Relocate) {
        let name = match &subject {
            Subject::Skill(skill) => skill.name.clone(),
            Subject::Path(_) => subject.last_name(),
        };
        let (verb, about) = match how {
            Relocate::Rename => (
                "Rename",
                "What refers to it is mended too. You see a diff first.",
            ),
            Relocate::Move => (
                "Move",
                "The folder to move it to, from the top of the project.",
            ),
            Relocate::Duplicate => ("Duplicate", "The name of the copy, or its path."),
        };
        let initial = match how {
            Relocate::Move => slashed(subject.folder()),
            Relocate::Rename | Relocate::Duplicate => name.clone(),
        };
        let original = match how {
            Relocate::Duplicate => Original::Kept,
            Relocate::Rename | Relocate::Move => Original::Moved,
        };
        let snapshot = self.snapshot().clone();
        let prompt = Prompt::new(format!("{verb} {name}"), about, &initial, move |typed| {
            let typed = match how {
                Relocate::Move => format!("./{}/", typed.trim_matches('/')),
                _ => typed.to_owned(),
            };
            files::check_destination(&snapshot, &subject, &typed, original)
                .map_err(|it| it.message)?;
            let subject = subject.clone();
            Ok(Box::new(move |app| {
                app.propose(move |snapshot| files::relocate(snapshot, &subject, &typed, original));
            }))
        });
        self.push(prompt);
    }

    pub(super) fn remove_selected(&mut self) {
        self.with_subject(App::remove);
    }

    fn remove(&mut self, subject: Subject) {
        self.propose(move |snapshot| files::remove(snapshot, &subject));
    }

    pub(super) fn new_file_beside_selected(&mut self) {
        let file = self.file_on_screen().filter(|file| file.is_relative());
        let in_project = self
            .selected_skill()
            .is_none_or(|it| it.scope == Scope::Project);
        let beside = match file {
            Some(file) if in_project => Some(disk::parent(&file).to_owned()),
            _ => None,
        };
        let folder = slashed(
            &beside
                .or(self.author().tree.selected_folder())
                .unwrap_or_default(),
        );
        let slash = if folder.is_empty() { "" } else { "/" };
        self.ask_new_file(&format!("{folder}{slash}"));
    }

    /// An empty file needs no review, and opens at once.
    pub fn ask_new_file(&mut self, initial: &str) {
        let snapshot = self.snapshot().clone();
        let about = "Its path, from the top of the project. End with a slash for a folder.";
        self.push(Prompt::new("New file", about, initial, move |typed| {
            let proposal = files::create(&snapshot, typed).map_err(|it| it.message)?;
            Ok(Box::new(move |app| {
                app.open_screen(Action::AuthorScreen);
                app.author_mut().focus(Pane::Tree);
                app.author_mut().expected_file = Some(proposal.changes[0].path.as_path().into());
                app.apply(&proposal);
            }))
        }));
    }

    pub(super) fn ask_open_file(&mut self) {
        let snapshot = self.snapshot().clone();
        let mut files: Vec<_> = files::editable_files(&snapshot, Path::new("")).collect();
        // Those at the top, such as the README, are the ones that the tree does not reach.
        files.sort_by_cached_key(|file| file.components().count());
        let mut picker = Picker::new("Open");
        for file in files {
            let place = Place::start_of(file);
            picker.add(slashed(file), "", move |app| app.jump_to(place));
        }
        self.push(picker);
    }

    /// Has the selection go where these changes put the file on screen.
    pub fn follow_moves(&mut self, changes: &[Change]) {
        let on_screen = self.file_on_screen();
        let author = self.screens.get_mut::<Author>();
        for change in changes {
            let Some(transfer) = change.transfer() else {
                continue;
            };
            let moved = on_screen
                .as_ref()
                .and_then(|it| disk::moved(it, transfer.from, transfer.to));
            if let Some(moved) = moved
                && !matches!(change.operation, Operation::Remove { .. })
            {
                author.expected_file = Some(Arc::from(moved));
            }
        }
    }
}
