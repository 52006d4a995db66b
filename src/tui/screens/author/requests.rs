//! What the rest of the workbench may ask of the Author screen.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use crossterm::event::KeyEvent;
use regex::Regex;

use super::{Author, DraftReply, ListPane, Origin, Pane, Place, Typing};
use crate::analysis::cascade::Cascade;
use crate::analysis::skill::Skill;
use crate::base::config::abbreviate;
use crate::base::text;
use crate::tui::actions::{Action, Context};
use crate::tui::app::App;
use crate::tui::editor::buffer::Buffer;
use crate::tui::editor::highlight::Highlighted;

type SkillCallback = Box<dyn FnOnce(&mut App, Arc<Skill>)>;

impl App {
    pub(super) fn author(&self) -> &Author {
        self.screens.get()
    }

    pub(super) fn author_mut(&mut self) -> &mut Author {
        self.screens.get_mut()
    }

    /// Changes the file on screen.
    pub(super) fn edit_file<T>(&mut self, edit: impl FnOnce(&mut Buffer) -> T) {
        let author = self.screens.get_mut::<Author>();
        author.edit(&self.shared.analysis, edit);
    }

    /// Whether letters go into a file.
    pub fn is_editing(&self) -> bool {
        self.author().is_editing()
    }

    /// Whether letters go into a file, the tree's filter or the file's search, so that nothing may
    /// take the keys unasked.
    pub fn takes_text(&self) -> bool {
        !matches!(self.author().typing, Typing::Nothing)
    }

    /// Whether letters go into any text: on the Author screen, on another, or in a message.
    pub fn is_typing(&self) -> bool {
        let is_in_field = self.screens.current().text_input_hints().is_some();
        self.takes_text() || is_in_field || self.is_composing()
    }

    /// Which of the keymap's tables applies.
    pub fn key_context(&self) -> Context {
        self.author().key_context()
    }

    /// Gives the editor a key that has no action, if a file is being edited.
    pub fn type_in_file(&mut self, key: KeyEvent) {
        if self.is_editing() {
            self.edit_file(|buffer| buffer.key(key));
        }
    }

    pub fn unsaved_file_count(&self) -> usize {
        self.author().buffers.unsaved().count()
    }

    /// Opens a file, and selects the skill that it belongs to. The current screen stays.
    pub fn show_file(&mut self, path: Arc<Path>) {
        let author = self.screens.get_mut::<Author>();
        author.show(path, &self.shared.analysis);
    }

    /// Goes to the Author screen, with the editor's cursor at `place`.
    pub fn jump_to(&mut self, place: Place) {
        let origin = self.screens.current_action();
        self.open_screen(Action::AuthorScreen);
        let author = self.screens.get_mut::<Author>();
        if origin == Action::AuthorScreen {
            author.jump(place, &self.shared.analysis);
        } else {
            author.jumps.push(Origin::Screen(origin));
            author.go_to(place, &self.shared.analysis);
        }
    }

    /// Opens a file that has just been written, as soon as the project has it.
    pub fn show_when_read(&mut self, path: &Path) {
        self.open_screen(Action::AuthorScreen);
        self.author_mut().expected_file = Some(path.into());
    }

    pub fn file_on_screen(&self) -> Option<Arc<Path>> {
        Some(self.author().buffers.current()?.path.clone())
    }

    /// By their paths.
    pub fn unsaved_texts(&self) -> HashMap<Arc<Path>, Arc<str>> {
        let unsaved = self.author().buffers.unsaved();
        unsaved
            .map(|it| (it.path.clone(), it.text.clone()))
            .collect()
    }

    /// Marks the matches in the file on screen, as its own search does.
    pub fn mark_matches(&mut self, pattern: &Regex) {
        if let Some(buffer) = self.author_mut().buffers.current_mut() {
            // It has been compiled once already.
            let _ = buffer.area.set_search_pattern(pattern.as_str());
        }
    }

    pub fn stop_typing(&mut self) {
        self.author_mut().typing = Typing::Nothing;
    }

    pub fn is_on_overview(&self) -> bool {
        self.author().shows_overview()
    }

    pub fn is_in_transcript_pane(&self) -> bool {
        self.author().focus == Pane::Transcript
    }

    pub fn focus_transcript_pane(&mut self) {
        self.author_mut().focus(Pane::Transcript);
    }

    /// Has the dock show the transcript when the user comes back.
    pub fn select_transcript_tab(&mut self) {
        self.author_mut().dock_tab = Some(Pane::Transcript);
    }

    pub fn focus_tests_pane(&mut self) {
        if self.selected_skill().is_some() {
            self.author_mut().focus(Pane::List(ListPane::Tests));
        }
    }

    /// The selected skill's name, with any unsaved edit to it.
    pub fn selected_skill_name(&self) -> Option<&str> {
        let cascade = self.author().selected.cascade.as_ref()?;
        Some(&cascade.skill().name)
    }

    /// The selected skill, as it is saved.
    pub fn selected_skill(&self) -> Option<&Arc<Skill>> {
        self.snapshot().at(self.author().selected.path.as_ref()?)
    }

    /// Does `then` with the selected skill. Work always uses what is on disk, so if a file that the
    /// skill depends on has unsaved edits, this offers to save it first.
    pub fn with_saved_skill(&mut self, then: impl FnOnce(&mut App, Arc<Skill>) + 'static) {
        self.once_skill_is_saved(Box::new(then));
    }

    fn once_skill_is_saved(&mut self, then: SkillCallback) {
        let Some(skill) = self.selected_skill().cloned() else {
            return self.say("Select a skill first.");
        };
        let Some(unsaved) = self.unsaved_file_of(&skill) else {
            return then(self, skill);
        };
        let text = format!("This uses {} as it is saved.", abbreviate(&unsaved));
        let save_and_go_on = move |app: &mut App| {
            app.show_file(unsaved);
            if app.write_file() {
                app.show_file(skill.path.clone());
                app.after_update = Some(Box::new(|app| app.once_skill_is_saved(then)));
            }
        };
        let pager = self.text_pager("Unsaved edits", text);
        self.push(pager.choice('s', "save and go on", save_and_go_on));
    }

    /// A file with unsaved edits that is part of the skill, or of anything in its cascade.
    fn unsaved_file_of(&self, skill: &Arc<Skill>) -> Option<Arc<Path>> {
        let snapshot = self.snapshot();
        let cascade = Cascade::resolve(snapshot, skill);
        self.author().unsaved_paths().into_iter().find(|path| {
            let absolute = snapshot.root().join(path);
            let is_in_cascade = cascade
                .involved()
                .any(|level| level.path == *path || level.imports.contains(&absolute));
            let owners = snapshot.owners(path);
            is_in_cascade || owners.iter().any(|owner| owner.path == skill.path)
        })
    }

    /// Brings back the edits that were unsaved when the workbench last closed, and shows the first.
    pub fn restore_unsaved_edits(&mut self) {
        let recovered = self.author_mut().buffers.recover();
        let Some(count) = self.attempt(recovered) else {
            return;
        };
        if let Some(first) = self.author().unsaved_paths().into_iter().next() {
            self.open_at_start(first);
            self.say(format!(
                "Restored unsaved edits to {}; {} shows them",
                text::count(count, "file"),
                self.look.key(Action::Diff)
            ));
        }
    }

    pub fn draft_analysed(&mut self, reply: DraftReply) {
        self.author_mut().selected.receive(reply);
    }

    pub fn file_highlighted(&mut self, lines: Highlighted) {
        self.author_mut().buffers.highlighted(lines);
    }
}
