//! Saving, comparing and quitting: everything that decides the fate of unsaved edits.

use ratatui::text::Line;

use crate::base::config::abbreviate;
use crate::base::encoding::Decoded;
use crate::tui::actions::Action;
use crate::tui::app::{App, Effect};
use crate::tui::editor::buffer::{Buffer, Outside};
use crate::tui::layers::{Pager, Picker};

use crate::analysis::check;
use crate::base::{disk, text};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Resolution {
    Merge,
    Mine,
    Disk,
}

impl App {
    pub fn save(&mut self) {
        match self.author.editable() {
            Ok(buffer) if buffer.needs_saving() || buffer.outside.is_some() => _ = self.write(),
            Ok(_) => self.say("No changes to save."),
            Err(why) => self.say(why),
        }
    }

    /// Saves the file on screen, or shows why it cannot be.
    pub fn write(&mut self) -> Option<()> {
        let root = self.snapshot().root().to_owned();
        let buffer = self.author.buffers.current_mut()?;
        let (outcome, path) = (buffer.save(&root), buffer.path.clone());
        if matches!(buffer.outside, Some(Outside::Changed(_))) {
            self.diff();
            return None;
        }
        self.attempt(outcome)?;
        self.author.buffers.keep_unsaved();
        self.live
            .touched(disk::resolve(&root.join(&path)).unwrap_or_default());
        self.say(format!("Saved {}", abbreviate(&path)));
        if !self.snapshot().has(&path) {
            self.author.expected = Some(path);
        }
        Some(())
    }

    pub fn diff(&mut self) {
        let theme = &self.look.theme;
        let Some(buffer) = self
            .author
            .buffers
            .current()
            .filter(|buffer| buffer.is_dirty())
        else {
            return self.say("This file has no unsaved edits.");
        };
        let section = |title: &str, new: &str| {
            [theme.strong(title).into()]
                .into_iter()
                .chain(theme.doc(crate::base::doc::Doc::default().diff(&buffer.base.text, new)))
        };
        let pager = match &buffer.outside {
            Some(Outside::Changed(disk)) => {
                let lines = section("What changed on disk", &disk.text)
                    .chain([Line::default()])
                    .chain(section("Your unsaved edits", &buffer.text));
                Pager::new(
                    format!("{} changed on disk", abbreviate(&buffer.path)),
                    lines.collect(),
                )
                .choice('m', "merge both", |app| app.resolve(Resolution::Merge))
                .choice('o', "keep only mine", |app| app.resolve(Resolution::Mine))
                .choice('t', "take the disk's", |app| app.resolve(Resolution::Disk))
            }
            _ => Pager::new(
                abbreviate(&buffer.path),
                section("Your unsaved edits", &buffer.text).collect(),
            )
            .choice('s', "save", App::save)
            .choice('r', "revert", |app| {
                app.author
                    .edit(|buffer| buffer.replace(&buffer.base.text.clone()))
            }),
        };
        self.push(pager);
    }

    /// The side that loses, or would if a merge were undone, is copied to the data folder first.
    fn resolve(&mut self, resolution: Resolution) {
        let Some(
            buffer @ Buffer {
                outside: Some(Outside::Changed(disk)),
                ..
            },
        ) = self.author.buffers.current()
        else {
            return;
        };
        let set_aside = |bytes: Vec<u8>, whose| {
            self.author
                .buffers
                .recovery
                .set_aside(&buffer.path, &bytes)
                .map(|copy| format!("{whose} is kept in {}", abbreviate(&copy)))
        };
        let (text, remark) = match resolution {
            Resolution::Mine => (
                buffer.text.to_string(),
                set_aside(disk.encode(&disk.text), "Not saved yet. The disk's version"),
            ),
            Resolution::Disk => (disk.text.clone(), set_aside(buffer.bytes(), "Your version")),
            Resolution::Merge => {
                let mut merge = similar::TextMerge::from_lines(
                    buffer.base.text.as_str(),
                    &*buffer.text,
                    disk.text.as_str(),
                );
                merge.labels("before", "yours", "on disk");
                let remark = match merge.conflict_count() {
                    0 => "Merged, and not saved yet.".to_owned(),
                    n => format!(
                        "Merged; {} marked with <<<<<<< for you to settle.",
                        text::count(n, "conflict")
                    ),
                };
                (
                    merge.to_string(),
                    set_aside(disk.encode(&disk.text), "").map(|_| remark),
                )
            }
        };
        let disk = disk.clone();
        let Some(remark) = self.attempt(remark) else {
            return;
        };
        self.author.edit(|buffer| {
            buffer.replace(&text);
            (buffer.base, buffer.outside) = (disk, None);
        });
        self.author.buffers.keep_unsaved();
        self.say(remark);
    }

    pub fn list_unsaved(&mut self) {
        let paths: Vec<_> = self
            .author
            .buffers
            .unsaved()
            .map(|buffer| buffer.path.clone())
            .collect();
        if paths.is_empty() {
            return self.say("No file has unsaved edits.");
        }
        let mut picker = Picker::new("Unsaved");
        for path in paths {
            picker.add(abbreviate(&path), "", move |app| app.author.show(path));
        }
        self.push(picker);
    }

    pub fn quit(&mut self) {
        if self.keep_unsaved_plan().is_some() {
            return self.leave_buffers();
        }
        let lines = vec![
            self.look
                .theme
                .plain("It cannot be written to .skilldeck/plans, and would be lost.")
                .into(),
        ];
        self.push(Pager::new("Unsaved plan", lines).choice('d', "discard it", App::leave_buffers));
    }

    fn leave_buffers(&mut self) {
        let paths: Vec<_> = self
            .author
            .buffers
            .unsaved()
            .map(|buffer| buffer.path.clone())
            .collect();
        if paths.is_empty() {
            self.effect = Some(Effect::Quit);
            return;
        }
        let lines = paths
            .iter()
            .map(|path| {
                self.look
                    .theme
                    .plain(format!("● {}", abbreviate(path)))
                    .into()
            })
            .collect();
        let save_all = move |app: &mut App| {
            let saved = paths.into_iter().try_for_each(|path| {
                app.author.show(path);
                app.write()
            });
            app.effect = saved.map(|()| Effect::Quit);
        };
        let pager = Pager::new("Unsaved edits", lines)
            .choice('s', "save and quit", save_all)
            .choice('q', "quit, keeping them for next time", |app| {
                app.effect = Some(Effect::Quit)
            });
        self.push(pager.choice('d', "discard them", |app| {
            app.author.buffers.discard_all();
            app.effect = Some(Effect::Quit);
        }));
    }

    pub fn edit_externally(&mut self) {
        match self.author.editable() {
            Ok(buffer) if buffer.is_dirty() => {
                let lines = vec![
                    self.look
                        .theme
                        .plain("Your editor sees only what is saved.")
                        .into(),
                ];
                self.push(Pager::new("Unsaved edits", lines).choice(
                    's',
                    "save and open it",
                    |app| {
                        if app.write().is_some() {
                            app.edit_externally();
                        }
                    },
                ));
            }
            Ok(buffer) => {
                let file = self.snapshot().root().join(&buffer.path);
                self.effect = Some(Effect::EditExternally(
                    disk::resolve(&file).unwrap_or(file),
                    buffer.cursor().line,
                ));
            }
            Err(why) => self.say(why),
        }
    }

    pub fn fix(&mut self) {
        let skill = self
            .author
            .editable()
            .ok()
            .and_then(|buffer| Some((buffer, self.snapshot().at(&buffer.path)?)));
        let Some(fixed) = skill
            .map(|(buffer, skill)| check::fix::apply(self.snapshot(), skill, buffer.bytes()))
            .filter(|fixed| !fixed.made.is_empty())
        else {
            return self.say("Nothing in this file has a safe fix.");
        };
        self.author
            .edit(|buffer| buffer.adopt(Decoded::new(fixed.bytes)));
        let (context, keymap) = (self.context(), &self.look.keymap);
        self.say(format!(
            "Fixed: {}. {} saves, {} shows the change.",
            fixed.made.join(", "),
            keymap.hint(context, Action::Save),
            keymap.hint(context, Action::Diff)
        ));
    }

    pub fn copy(&mut self) {
        if self.author.has_focus(super::Pane::Transcript) {
            self.clipboard = self.author.session.transcript.selected_text();
            return self.say("Sent it to the terminal's clipboard.");
        }
        let is_typing = self.author.is_typing();
        let Some(buffer) = self.author.buffers.current_mut() else {
            return;
        };
        let (what, text) = match buffer.area.selection_range() {
            Some(_) => {
                buffer.area.copy();
                ("the selection", buffer.area.yank_text())
            }
            // With nothing to copy, Ctrl-C means what it always means.
            None if is_typing => return self.act(Action::Back),
            None => ("the file", buffer.text.to_string()),
        };
        self.clipboard = Some(text);
        self.say(format!("Sent {what} to the terminal's clipboard."));
    }
}
