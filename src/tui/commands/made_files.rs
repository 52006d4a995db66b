//! The files that a run made in its scratch folder: looking at them, and keeping them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::base::config::abbreviate;
use crate::base::doc::{Doc, Tone};
use crate::base::{disk, failure, text};
use crate::eval::trial::shown_text;
use crate::ops::conversation::ScratchFolder;
use crate::tui::actions::Action;
use crate::tui::app::App;
use crate::tui::layers::Picker;

/// The program that opens a file as a double click would.
const OPENER: &str = if cfg!(target_os = "macos") {
    "open"
} else if cfg!(windows) {
    "explorer"
} else {
    "xdg-open"
};
const MAX_SHOWN_LINES: usize = 5000;

impl App {
    pub(super) fn list_made_files(&mut self) {
        let Some(conversation) = self.shown_conversation() else {
            return;
        };
        let Some(scratch) = conversation.scratch() else {
            return self
                .say("That run worked in the project; the Changes screen shows what it made.");
        };
        let files = scratch.made_files();
        if files.is_empty() {
            let key = self.look.key(Action::Reply);
            return self.say(format!(
                "That run has made no file; {key} writes it another message."
            ));
        }
        let mut picker = Picker::new("Made in the scratch folder");
        for path in files.clone() {
            let bytes = scratch
                .work()
                .join(&path)
                .metadata()
                .map_or(0, |it| it.len());
            let scratch = scratch.clone();
            picker.add(
                disk::slashed(&path),
                text::count(bytes as usize, "byte"),
                move |app| {
                    app.show_made_file(scratch, path);
                },
            );
        }
        let folder = scratch.work();
        picker.add("keep all", "Copy them into the project", move |app| {
            app.keep_made_files(&scratch, &files)
        });
        picker.add("copy the folder's path", abbreviate(&folder), move |app| {
            app.clipboard = Some(folder.display().to_string());
            app.say(folder.display().to_string());
        });
        self.push(picker);
    }

    /// A spreadsheet, a document or a PDF is shown as a grader gets it.
    fn show_made_file(&mut self, scratch: ScratchFolder, path: PathBuf) {
        let read = async move { Ok((shown_text(&scratch.read(&path)?), scratch, path)) };
        self.try_in_background(read, |app, (text, scratch, path)| {
            let mut doc = Doc::default();
            for line in text.lines().take(MAX_SHOWN_LINES) {
                doc.text(Tone::Plain, line.replace('\t', "    "));
            }
            if let Some(more @ 1..) = text.lines().count().checked_sub(MAX_SHOWN_LINES) {
                doc.text(Tone::Dim, format!("and {}", text::count(more, "more line")));
            }
            let file = scratch.work().join(&path);
            let pager = (app.doc_pager(disk::slashed(&path), &doc))
                .choice('s', "save in the project", move |app| {
                    app.keep_made_files(&scratch, &[path])
                })
                .choice('o', "open in its program", move |app| {
                    app.open_in_its_program(&file)
                });
            app.push(pager);
        });
    }

    fn keep_made_files(&mut self, scratch: &ScratchFolder, paths: &[PathBuf]) {
        if let Some(proposal) = self.attempt(scratch.keep(self.snapshot().root(), paths)) {
            self.review(proposal);
        }
    }

    fn open_in_its_program(&mut self, file: &Path) {
        let mut command = Command::new(OPENER);
        command
            .arg(file)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        match command.spawn() {
            Ok(mut opener) => drop(std::thread::spawn(move || opener.wait())),
            Err(error) => {
                let cause = failure::cause(&error);
                self.warn(format!(
                    "cannot run {OPENER}: {cause}; the file is {}",
                    file.display()
                ));
            }
        }
    }
}
