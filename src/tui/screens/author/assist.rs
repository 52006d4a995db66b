//! Help for the author: completion and go-to-definition in the editor, and two reports of `check`
//! that open as pages, portability and the catalogue.
//!
//! `ops::live::assist` and `analysis::check` find the answers. This file only shows them.

use super::Place;
use crate::analysis::agents::SetupOptions;
use crate::analysis::check::agents;
use crate::base::diagnostic::Diagnostic;
use crate::ops::listing::costs::Costs;
use crate::ops::live::assist::Cursor;
use crate::tui::app::App;
use crate::tui::layers::Picker;

impl App {
    /// The editor's cursor, if it is in the selected skill's own file.
    fn cursor_in_skill(&self) -> Option<Cursor<'_>> {
        let author = self.author();
        let buffer = author.buffers.current()?;
        let skill = author.selected.cascade.as_ref()?.skill();
        if skill.path != buffer.path {
            return None;
        }
        Some(Cursor {
            snapshot: self.snapshot(),
            skill,
            text: &buffer.text,
            at: buffer.cursor(),
        })
    }

    /// Completes the word at the cursor, with a picker if there are several ways.
    pub(super) fn complete(&mut self) {
        let suggestions = match self.cursor_in_skill() {
            Some(cursor) => suggestions_at(&cursor),
            None => Vec::new(),
        };
        match &suggestions[..] {
            [] => self.say("Nothing to complete here."),
            [only] => self.insert_text(&only.to_insert),
            _ => {
                let mut picker = Picker::new("Complete");
                for suggestion in suggestions {
                    picker.add(suggestion.label, suggestion.detail, move |app| {
                        app.insert_text(&suggestion.to_insert);
                    });
                }
                self.push(picker);
            }
        }
    }

    fn insert_text(&mut self, text: &str) {
        self.edit_file(|buffer| buffer.edit(|area| area.insert_str(text)));
    }

    pub(super) fn go_to_definition(&mut self) {
        let cursor = self.cursor_in_skill();
        match cursor.and_then(|cursor| cursor.definition()) {
            Some(found) => self.jump_to(Place::new(&found.path, found.at)),
            None => match self.missing_file_on_line() {
                Some(found) => self.fix_findings(vec![found]),
                None => self.say("The cursor is on no base, middleware, tool or link."),
            },
        }
    }

    fn missing_file_on_line(&self) -> Option<Diagnostic> {
        let author = self.author();
        let here = author.cursor_place()?;
        let mut dead = author
            .selected
            .diagnostics()
            .iter()
            .filter(|it| it.missing.is_some());
        dead.find(|it| it.path == here.path && it.at.line == here.at.line)
            .cloned()
    }

    pub(super) fn show_portability(&mut self) {
        let Some(report) = &self.author().selected.report else {
            return self.say("Select a skill first.");
        };
        let doc = agents::portability(&report.diagnostics);
        self.show_doc("How other agents would take this skill", &doc);
    }

    /// Shows the report of `check --catalogue`. It covers every skill, so it is made in the
    /// background.
    pub(super) fn show_catalogue(&mut self) {
        let snapshot = self.snapshot().clone();
        let options = SetupOptions {
            environment: self.home.environment,
            includes_user: true,
            context: None,
        };
        let doc = async move { Costs::of(&snapshot, options).doc(&snapshot) };
        self.in_background(doc, |app, doc| {
            app.show_doc("The catalogue", &doc);
        });
    }
}

/// A completion, with the text that choosing it inserts.
struct Suggestion {
    label: String,
    detail: String,
    /// The part of the label that is not typed yet, followed by `: ` if it is a new key.
    to_insert: String,
}

fn suggestions_at(cursor: &Cursor) -> Vec<Suggestion> {
    let typed_len = cursor.prefix().len();
    let ending = if cursor.is_at_new_key() { ": " } else { "" };
    let mut suggestions = Vec::new();
    for completion in cursor.completions() {
        // Every label starts with the prefix, so this slice cannot panic.
        let untyped = &completion.label[typed_len..];
        suggestions.push(Suggestion {
            to_insert: format!("{untyped}{ending}"),
            label: completion.label,
            detail: completion.detail,
        });
    }
    suggestions
}
