//! Commands on the open files: saving, fixing, copying, and what becomes of them on quitting.

use std::path::Path;
use std::sync::Arc;

use crate::analysis::check::fix::{self, Fixed};
use crate::base::config::abbreviate;
use crate::base::diagnostic::rules;
use crate::base::{disk, encoding};
use crate::ops::fix::describe;
use crate::tui::actions::Action;
use crate::tui::app::{App, Effect};
use crate::tui::commands::{Offer, fix_label};
use crate::tui::editor::buffer::ExternalChange;
use crate::tui::layers::{Callback, Pager, Picker};

impl App {
    pub(super) fn save_file(&mut self) {
        match self.author().editable_file() {
            Ok(buffer) if buffer.needs_saving() || buffer.outside.is_some() => {
                self.write_file();
            }
            Ok(_) => self.say("No changes to save."),
            Err(refusal) => self.say(refusal),
        }
    }

    /// Saves the file on screen, or shows why it cannot. Returns whether it did.
    pub(super) fn write_file(&mut self) -> bool {
        let root = self.snapshot().root().to_owned();
        let Some(buffer) = self.author_mut().buffers.current_mut() else {
            return false;
        };
        let path = buffer.path.clone();
        let saved = buffer.save(&root);
        if matches!(buffer.outside, Some(ExternalChange::Changed(_))) {
            self.show_unsaved_diff();
            return false;
        }
        if self.attempt(saved).is_none() {
            return false;
        }
        self.author().buffers.keep_unsaved();
        let real_path = disk::resolve(&root.join(&path)).unwrap_or_default();
        self.live.touched(real_path);
        let mut remark = format!("Saved {}", abbreviate(&path));
        if self.has_new_name(&path) {
            let fix = self.look.key_in(self.key_context(), Action::Fix);
            remark +=
                &format!(". Its name is new; {fix} renames its folder, and what refers to it.");
        }
        self.say(remark);
        if !self.snapshot().has(&path) {
            self.author_mut().expected_file = Some(path);
        }
        true
    }

    /// Whether the edits have changed the skill's name, so that it differs from its folder's.
    fn has_new_name(&self, path: &Path) -> bool {
        let selected = &self.author().selected;
        let saved_name = self.snapshot().at(path).map(|skill| &*skill.name);
        let mut findings = selected.diagnostics().iter();
        selected.is_at(path)
            && saved_name != self.selected_skill_name()
            && findings.any(|found| found.rule == &rules::NAME_MISMATCH)
    }

    /// Does `then` once no file has unsaved edits. It offers to save any that have.
    pub fn once_all_is_saved(&mut self, then: Callback) {
        let paths = self.author().unsaved_paths();
        if paths.is_empty() {
            return then(self);
        }
        let pager = self.unsaved_pager(&paths);
        self.push(pager.choice('s', "save and go on", |app| {
            let on_screen = app.file_on_screen();
            if !app.save_all(paths) {
                return;
            }
            app.after_update = Some(then);
            if let Some(file) = on_screen {
                app.show_file(file);
            }
        }));
    }

    fn unsaved_pager(&self, paths: &[Arc<Path>]) -> Pager {
        let line_of = |path: &Arc<Path>| {
            self.look
                .theme
                .plain(format!("● {}", abbreviate(path)))
                .into()
        };
        Pager::new("Unsaved edits", paths.iter().map(line_of).collect())
    }

    pub(super) fn list_unsaved_files(&mut self) {
        let paths = self.author().unsaved_paths();
        if paths.is_empty() {
            return self.say("No file has unsaved edits.");
        }
        let mut picker = Picker::new("Unsaved");
        for path in paths {
            picker.add(abbreviate(&path), "", move |app| app.show_file(path));
        }
        self.push(picker);
    }

    /// Quits, after asking what to do with any unsaved edits.
    pub fn settle_edits_and_quit(&mut self) {
        let paths = self.author().unsaved_paths();
        if paths.is_empty() {
            return self.quit_now();
        }
        let pager = (self.unsaved_pager(&paths))
            .choice('s', "save and quit", |app| {
                if app.save_all(paths) {
                    app.quit_now();
                }
            })
            .choice('q', "quit, keeping them for next time", App::quit_now)
            .choice('d', "discard them", |app| {
                app.author_mut().buffers.discard_all();
                app.quit_now();
            });
        self.push(pager);
    }

    /// Stops at the first file that cannot be saved, and shows it. Returns whether all were saved.
    fn save_all(&mut self, paths: Vec<Arc<Path>>) -> bool {
        for path in paths {
            self.show_file(path);
            if !self.write_file() {
                return false;
            }
        }
        true
    }

    fn quit_now(&mut self) {
        self.effect = Some(Effect::Quit);
    }

    pub(super) fn edit_externally(&mut self) {
        let buffer = match self.author().editable_file() {
            Ok(buffer) => buffer,
            Err(refusal) => return self.say(refusal),
        };
        if buffer.is_dirty() {
            let pager = self.text_pager("Unsaved edits", "Your editor sees only what is saved.");
            return self.push(pager.choice('s', "save and open it", |app| {
                if app.write_file() {
                    app.edit_externally();
                }
            }));
        }
        let file = self.snapshot().root().join(&buffer.path);
        self.effect = Some(Effect::EditExternally {
            file: disk::resolve(&file).unwrap_or(file),
            line: buffer.cursor().line,
        });
    }

    /// The fixes of a skill's own file are made as an edit, which the user can read and undo before
    /// saving. Any others, and all of them if they reach further files, go through a review.
    pub(super) fn fix_file(&mut self) {
        let author = self.author();
        let chosen = author.findings_at_cursor(&self.shared);
        let on_screen = self.file_on_screen();
        let mut fixable = chosen.iter().filter(|found| found.fix.is_some());
        let reaches_further = fixable.any(|found| Some(&found.path) != on_screen.as_ref());
        let is_one_offer = matches!(&chosen[..], [only] if Offer::for_finding(only).is_some());
        if !reaches_further
            && !is_one_offer
            && let Some(fixed) = self.fixed_file()
            && !fixed.made.is_empty()
            && let Ok(text) = encoding::decode(&fixed.bytes)
        {
            self.edit_file(|buffer| buffer.adopt(text));
            let context = self.key_context();
            self.say(format!(
                "Fixed: {}. {} saves, {} shows the change.",
                describe(&fixed.made),
                self.look.key_in(context, Action::Save),
                self.look.key_in(context, Action::Diff)
            ));
        } else if fix_label(&chosen).is_some() {
            self.fix_findings(chosen);
        } else {
            let edit = self.look.key(Action::Edit);
            self.say(format!(
                "Nothing in this file has a safe fix; {edit} edits it."
            ));
        }
    }

    fn fixed_file(&self) -> Option<Fixed> {
        let buffer = self.author().editable_file().ok()?;
        let skill = self.snapshot().at(&buffer.path)?;
        Some(fix::apply(self.snapshot(), skill, buffer.bytes()))
    }

    /// Copies the selection, or else the whole file.
    pub(super) fn copy_from_file(&mut self) {
        let is_editing = self.is_editing();
        let Some(buffer) = self.author_mut().buffers.current_mut() else {
            return;
        };
        if buffer.area.selection_range().is_some() {
            buffer.area.copy();
            self.clipboard = Some(buffer.area.yank_text());
            self.say("Sent the selection to the terminal's clipboard.");
        } else if is_editing {
            // With nothing to copy, Ctrl-C means what it always means.
            self.act(Action::Back);
        } else {
            self.clipboard = Some(buffer.text.to_string());
            self.say("Sent the file to the terminal's clipboard.");
        }
    }
}
