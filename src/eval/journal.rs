//! The journal that lets an interrupted run go on without paying twice.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::recording::file_stem;
use crate::base::event::Speaker;
use crate::base::text::short_hash;
use crate::base::{config, disk};
use crate::model::harness::Harness;
use crate::runtime::Job;

/// The finished calls of a run that has not ended well yet. The same command finds them again.
#[derive(Clone)]
pub struct Journal(PathBuf);

impl Journal {
    /// `None` with no model and no harness, when there is nothing to lose, or where the project cannot be written.
    pub fn open(job: &Job, harness: Option<&Harness>, root: &Path, purpose: &str) -> Option<Self> {
        let payer = harness
            .map(|harness| format!("{harness:?}"))
            .or_else(|| Some(job.model("").ok()?.name().into()))?;
        let key = short_hash(format!("{payer} {purpose}").as_bytes());
        Some(Self(config::own_folder(root, "journal").ok()?.join(key)))
    }

    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    pub fn file(&self, trial: &str) -> PathBuf {
        self.0.join(file_stem(trial) + ".json")
    }

    pub fn is_resuming(&self) -> bool {
        self.0.exists()
    }

    /// The journals of one command go together: while one part is unfinished, a second run must not pay for the others.
    pub fn discard_if_all_finished<'a>(finished: impl IntoIterator<Item = &'a Option<Self>>) {
        finished
            .into_iter()
            .map(Option::as_ref)
            .collect::<Option<Vec<_>>>()
            .into_iter()
            .flatten()
            .for_each(Self::discard);
    }

    pub fn discard(&self) {
        let _ = std::fs::remove_dir_all(&self.0);
    }
}

/// A harness makes its calls out of sight, so the journal keeps the outcome of a whole run.
#[derive(Serialize, Deserialize)]
struct Entry<T> {
    /// A hash of what the run was given.
    key: String,
    outcome: T,
}

pub fn load_outcome<T: DeserializeOwned>(file: &Path, given: &str) -> Option<T> {
    let entry: Entry<T> = config::read_json(file).ok()??;
    (entry.key == short_hash(given.as_bytes())).then_some(entry.outcome)
}

/// `files` are copied first, to the folder of the entry's name.
pub fn save_outcome(
    job: &Job,
    file: &Path,
    given: &str,
    outcome: &impl Serialize,
    files: Option<&Path>,
) {
    let outcome = job.events.secrets().hide_in(&serde_json::json!(outcome));
    let kept = files
        .map_or(Ok(()), |files| {
            disk::mirror(files, &file.with_extension(""))
        })
        .and_then(|()| {
            config::write_json(
                file,
                &Entry {
                    key: short_hash(given.as_bytes()),
                    outcome,
                },
            )
        });
    if let Err(failure) = kept {
        job.events.say(
            Speaker::Notice,
            &format!("this run cannot be resumed from: {failure}"),
        );
    }
}
