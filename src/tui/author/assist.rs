//! Completion, definitions, and the pages that `check` has beyond its problems.

use crate::analysis::check::{agents, catalogue};
use crate::ops::live::assist::Cursor;
use crate::tui::app::App;
use crate::tui::layers::Picker;

impl App {
    fn at_cursor<T>(&self, ask: impl FnOnce(Cursor) -> T) -> Option<T> {
        let (buffer, skill) = (
            self.author.buffers.current()?,
            self.author.subject.cascade.as_ref()?.skill(),
        );
        (skill.path == buffer.path).then(|| {
            ask(Cursor {
                snapshot: self.snapshot(),
                skill,
                text: &buffer.text,
                at: buffer.cursor(),
            })
        })
    }

    pub fn complete(&mut self) {
        let (typed, is_key, all) = self
            .at_cursor(|cursor| {
                (
                    cursor.prefix().len(),
                    cursor.is_at_new_key(),
                    cursor.completions(),
                )
            })
            .unwrap_or_default();
        let insert = move |app: &mut App, label: &str| {
            app.author.edit(|buffer| {
                _ = buffer.edit(|area| {
                    area.insert_str([&label[typed..], if is_key { ": " } else { "" }].concat())
                })
            })
        };
        match &all[..] {
            [] => self.say("Nothing to complete here."),
            [(label, _)] => insert(self, label),
            _ => {
                let mut picker = Picker::new("Complete");
                all.into_iter().for_each(|(label, about)| {
                    _ = picker.add(label.clone(), about, move |app| insert(app, &label))
                });
                self.push(picker);
            }
        }
    }

    pub fn go_to_definition(&mut self) {
        match self.at_cursor(|cursor| cursor.definition()).flatten() {
            Some(place) => self.author.jump(place),
            None => self.say("The cursor is on no base, middleware, tool or link."),
        }
    }

    pub fn show_portability(&mut self) {
        match self.author.subject.report.clone() {
            Some(report) => self.page(
                "How other agents would take this skill",
                &agents::portability(&report.diagnostics),
            ),
            None => self.say("Select a skill first."),
        }
    }

    pub fn show_catalogue(&mut self) {
        let snapshot = self.snapshot().clone();
        self.in_background(async move { catalogue::doc(&snapshot) }, |app, doc| {
            app.page("The catalogue", &doc)
        });
    }
}
