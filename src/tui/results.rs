//! Reports that are worth coming back to, such as a comparison that was paid for. They are kept in
//! the user's data folder, so they outlast the pop-up and the workbench.

use std::fs;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::actions::Action;
use super::app::App;
use super::layers::Browser;
use crate::base::doc::{Doc, row};
use crate::base::text::timestamped_name;
use crate::base::{config, disk};

const MAX_KEPT: usize = 50;

#[derive(Serialize, Deserialize)]
struct SavedResult {
    title: String,
    /// In the user's time zone, to the minute.
    made: String,
    doc: Doc,
}

impl App {
    fn results_folder(&self) -> PathBuf {
        let project = self.home.project_data(self.snapshot().root());
        project.join("results")
    }

    /// Shows a report in a pop-up, and keeps it.
    pub fn show_result(&mut self, title: String, doc: Doc) {
        let folder = self.results_folder();
        let file = folder.join(timestamped_name(&title) + ".json");
        let made = jiff::ZonedDateTime::now()
            .strftime("%Y-%m-%d %H:%M")
            .to_string();
        let result = SavedResult { title, made, doc };
        let is_kept = self.attempt(config::write_json(&file, &result)).is_some();
        let files: Vec<_> = disk::plain_files(&folder).collect();
        for old in files.iter().rev().skip(MAX_KEPT) {
            let _ = fs::remove_file(old);
        }
        let key = self.look.key(Action::Results);
        // A pop-up must not take the keys from under someone who is typing.
        if is_kept && self.is_typing() {
            return self.say(format!("{} is ready; {key} shows it.", result.title));
        }
        self.show_doc(
            &format!("{} · {key} brings it back", result.title),
            &result.doc,
        );
    }

    pub fn list_results(&mut self) {
        let files: Vec<_> = disk::plain_files(&self.results_folder()).collect();
        if files.is_empty() {
            let compare = self.look.key(Action::Compare);
            return self.say(format!(
                "No comparison, trigger eval or audit has run yet. {compare} starts a comparison."
            ));
        }
        let mut browser = Browser::new("Results");
        for file in files.iter().rev() {
            if let Some(Some(SavedResult { title, made, doc })) =
                self.attempt(config::read_json(file))
            {
                let line = row![Dim: format!("{made}  "), Plain: title];
                browser.add(line, doc.clone(), move |app| app.show_doc(&title, &doc));
            }
        }
        self.push(browser);
    }
}
