//! Where a case's turns come from and where they go: the recording beside it, and the journal that lets
//! an interrupted run go on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::scratch::content_hash;
use crate::analysis::cases::{self, Case};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::config;
use crate::base::disk;
use crate::base::event::Speaker;
use crate::base::failure::Result;
use crate::base::text::{short_hash, slug};
use crate::model::harness::Harness;
use crate::model::replay::{Played, RecordedConversation, Recording};
use crate::runtime::Job;

/// A file name that no other text gets.
pub fn file_stem(text: &str) -> String {
    match slug(text) {
        same if same == text && !same.is_empty() => same,
        other => format!("{other}-{}", &short_hash(text.as_bytes())[..6]),
    }
}

pub fn path(skill: &Skill, case: &Case) -> PathBuf {
    cases::file(skill, "recordings").join(file_stem(&case.id) + ".json")
}

pub fn load(file: &Path) -> Result<Vec<RecordedConversation>> {
    Ok(config::read_json::<Recording>(file)?
        .unwrap_or_default()
        .conversations)
}

/// The recording as it is committed: whole conversations, without times or what only the provider can use.
pub fn bytes(played: &Played) -> Result<Vec<u8>> {
    let mut conversations: Vec<_> = played
        .takes
        .iter()
        .filter(|take| !take.turns.is_empty())
        .cloned()
        .collect();
    conversations
        .iter_mut()
        .flat_map(|take| &mut take.turns)
        .for_each(|turn| (turn.native, turn.ms) = (Vec::new(), None));
    config::versioned_json(&Recording { conversations })
}

/// The skills' own files. Tests, compiled forms and litter are not part of what a model is given.
pub fn identity(snapshot: &Snapshot, skills: &[Arc<Skill>]) -> String {
    let mut all = String::new();
    for skill in skills {
        all += &short_hash(skill.text.as_bytes());
        for file in snapshot.files_of(skill) {
            let name = disk::slashed(file.strip_prefix(skill.folder()).unwrap_or(&file));
            let is_litter = name.split('/').any(|part| {
                part.starts_with('.')
                    || part.ends_with('~')
                    || part == "__pycache__"
                    || part == "Thumbs.db"
            });
            if !is_litter
                && !cases::is_test_file(skill, &file)
                && *file != skill.form.module_path(&skill.path)
            {
                all += &(name
                    + &content_hash(
                        disk::read_limited(&snapshot.root().join(&file), 64 << 20)
                            .unwrap_or_default(),
                    ));
            }
        }
    }
    all
}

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
    pub fn close_all<'a>(finished: impl IntoIterator<Item = &'a Option<Self>>) {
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

pub fn recall<T: DeserializeOwned>(file: &Path, given: &str) -> Option<T> {
    let entry: Entry<T> = config::read_json(file).ok()??;
    (entry.key == short_hash(given.as_bytes())).then_some(entry.outcome)
}

/// `files` are copied first, to the folder of the entry's name.
pub fn keep(job: &Job, file: &Path, given: &str, outcome: &impl Serialize, files: Option<&Path>) {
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
