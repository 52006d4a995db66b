//! The journal, which lets an interrupted run go on without paying for its calls again.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::recording::file_stem;
use crate::base::event::Speaker;
use crate::base::failure::Result;
use crate::base::text::short_hash;
use crate::base::{config, disk};
use crate::model::harness::Harness;
use crate::runtime::Job;

/// A folder with the finished calls of an unfinished run, one file for each trial. Its name is a
/// hash of the model and the purpose, so the same command finds it again.
#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
}

pub struct JournalOptions<'a> {
    /// Describes the command, so that no other command resumes from its journal.
    pub purpose: String,
    /// Does the work in place of the job's model.
    pub harness: Option<&'a Harness>,
    /// Forget an interrupted run instead of resuming it.
    pub fresh: bool,
}

impl Journal {
    /// `None` if there is no model or harness to pay, or if the project cannot be written.
    pub fn open(job: &Job, harness: Option<&Harness>, root: &Path, purpose: &str) -> Option<Self> {
        Self::open_in("journal", job, harness, root, purpose)
    }

    /// The same, in this folder of `.skilldeck`.
    pub fn open_in(
        home: &str,
        job: &Job,
        harness: Option<&Harness>,
        root: &Path,
        purpose: &str,
    ) -> Option<Self> {
        let worker = match harness {
            Some(harness) => format!("{harness:?}"),
            None => job.model("").ok()?.name().to_owned(),
        };
        let name = short_hash(format!("{worker} {purpose}").as_bytes());
        let journals = config::state_folder(root, home).ok()?;
        Some(Self::at(journals.join(name)))
    }

    /// Opens the journal for a run, and tells the user if that resumes an earlier one.
    pub fn start(job: &Job, root: &Path, options: &JournalOptions) -> Option<Self> {
        let journal = Self::open(job, options.harness, root, &options.purpose)?;
        if options.fresh {
            journal.discard();
        } else if journal.is_resuming() {
            tracing::debug!(folder = %journal.folder.display(), "journal resumed");
            job.events.say(
                Speaker::Notice,
                "resuming an interrupted run; its finished calls are not made again \
                 (--fresh starts over)",
            );
        }
        Some(journal)
    }

    pub fn at(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The file for the calls of the trial, or other piece of work, with this name.
    pub fn file(&self, name: &str) -> PathBuf {
        self.folder.join(file_stem(name) + ".json")
    }

    /// Whether it holds calls, or a harness's whole run, under this name.
    pub fn has(&self, name: &str) -> bool {
        let file = self.file(name);
        file.exists() || file.with_extension("run.json").exists()
    }

    pub fn is_resuming(&self) -> bool {
        self.folder.exists()
    }

    /// Takes the journal of each finished part of a command, and `None` for each unfinished part.
    /// While any is unfinished all are kept, so that a second run does not pay for the others.
    pub fn discard_if_all_finished<'a>(parts: impl IntoIterator<Item = &'a Option<Self>>) {
        let journals: Option<Vec<_>> = parts.into_iter().map(Option::as_ref).collect();
        for journal in journals.unwrap_or_default() {
            journal.discard();
        }
    }

    pub fn discard(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }
}

/// The outcome of a whole piece of work, for when its calls cannot be replayed one by one, as
/// those of a harness cannot.
#[derive(Serialize, Deserialize)]
struct SavedOutcome<T> {
    /// A hash of the work's input.
    key: String,
    outcome: T,
}

/// What [`save_outcome`] wrote to this file, if that was for the same `input`.
pub fn load_outcome<T: DeserializeOwned>(file: &Path, input: &str) -> Option<T> {
    let saved: SavedOutcome<T> = config::read_json(file).ok()??;
    if saved.key != short_hash(input.as_bytes()) {
        return None;
    }
    Some(saved.outcome)
}

/// Saves an outcome with its secrets hidden, and a copy of the folder `files` in [`files_folder`].
/// A failure is only a notice, since the work itself succeeded.
pub fn save_outcome(
    job: &Job,
    file: &Path,
    input: &str,
    outcome: &impl Serialize,
    files: Option<&Path>,
) {
    let saved = SavedOutcome {
        key: short_hash(input.as_bytes()),
        outcome: job.events.secrets().hide_in(&json!(outcome)),
    };
    if let Err(failure) = write_outcome(file, &saved, files) {
        job.events.say(
            Speaker::Notice,
            &format!("this run cannot be resumed from: {failure}"),
        );
    }
}

/// The files go first, so that an outcome is never there without them.
fn write_outcome(file: &Path, saved: &impl Serialize, files: Option<&Path>) -> Result<()> {
    if let Some(files) = files {
        disk::mirror(files, &files_folder(file))?;
    }
    config::write_json(file, saved)
}

/// Where the files that belong to a saved outcome are.
pub fn files_folder(outcome_file: &Path) -> PathBuf {
    outcome_file.with_extension("")
}
