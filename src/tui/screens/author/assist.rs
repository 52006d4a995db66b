//! Completion, definitions, and the pages that `check` has beyond its problems.

use super::Place;
use crate::analysis::check::{agents, catalogue};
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

    pub(super) fn complete(&mut self) {
        let completions = self.cursor_in_skill().map(completions).unwrap_or_default();
        match &completions[..] {
            [] => self.say("Nothing to complete here."),
            [only] => self.insert_text(&only.rest),
            _ => {
                let mut picker = Picker::new("Complete");
                for Completion { label, about, rest } in completions {
                    picker.add(label, about, move |app| app.insert_text(&rest));
                }
                self.push(picker);
            }
        }
    }

    fn insert_text(&mut self, text: &str) {
        self.edit_file(|buffer| buffer.edit(|area| area.insert_str(text)));
    }

    pub(super) fn go_to_definition(&mut self) {
        match self
            .cursor_in_skill()
            .and_then(|cursor| cursor.definition())
        {
            Some(found) => self.jump_to(Place::new(&found.path, found.at)),
            None => self.say("The cursor is on no base, middleware, tool or link."),
        }
    }

    pub(super) fn show_portability(&mut self) {
        let Some(report) = &self.author().selected.report else {
            return self.say("Select a skill first.");
        };
        let doc = agents::portability(&report.diagnostics);
        self.show_doc("How other agents would take this skill", &doc);
    }

    pub(super) fn show_catalogue(&mut self) {
        let snapshot = self.snapshot().clone();
        self.in_background(async move { catalogue::doc(&snapshot) }, |app, doc| {
            app.show_doc("The catalogue", &doc);
        });
    }
}

struct Completion {
    label: String,
    about: String,
    /// What to insert after the part that is typed.
    rest: String,
}

fn completions(cursor: Cursor) -> Vec<Completion> {
    let typed = cursor.prefix().len();
    let ending = if cursor.is_at_new_key() { ": " } else { "" };
    let mut completions = Vec::new();
    for found in cursor.completions() {
        completions.push(Completion {
            rest: format!("{}{ending}", &found.label[typed..]),
            label: found.label,
            about: found.detail,
        });
    }
    completions
}
