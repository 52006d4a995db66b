//! A case's recording: the model's turns, committed beside the case so that it can run for free.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::analysis::cases::{self, Case};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::text::{short_hash, slug};
use crate::base::{config, disk, encoding};
use crate::model::replay::{RecordedConversation, Recording, ReplaySummary};

const MAX_FILE_BYTES: u64 = 64 << 20;

/// A file name for any text. Where the text had to change, a hash keeps it apart from others.
pub fn file_stem(text: &str) -> String {
    let stem = slug(text);
    if stem == text && !stem.is_empty() {
        return stem;
    }
    format!("{stem}-{}", &short_hash(text.as_bytes())[..6])
}

/// Where the case's recording belongs, relative to the project.
pub fn path(skill: &Skill, case: &Case) -> PathBuf {
    cases::file(skill, cases::RECORDINGS_FOLDER).join(file_stem(&case.id) + ".json")
}

/// The conversations in a recording or a journal file. A missing file has none.
pub fn load(file: &Path) -> Result<Vec<RecordedConversation>> {
    Ok(load_with_renamings(file)?.conversations)
}

pub fn load_with_renamings(file: &Path) -> Result<Recording> {
    Ok(config::read_json(file)?.unwrap_or_default())
}

/// The recording as it is committed: without timings, or data that only the provider can use.
pub fn bytes(played: &ReplaySummary) -> Result<Vec<u8>> {
    let mut conversations = played.conversations.clone();
    conversations.retain(|conversation| !conversation.turns.is_empty());
    for conversation in &mut conversations {
        conversation.is_in_doubt = false;
        for turn in &mut conversation.turns {
            turn.native = Vec::new();
            turn.ms = None;
        }
    }
    config::versioned_json(&Recording {
        inputs: played.inputs.clone(),
        ..Recording::of(conversations)
    })
}

/// Text that changes whenever any file of these skills does. It is for work whose reading cannot be
/// followed, as a harness's, and is in the keys of recordings that have no `inputs`.
pub fn fingerprint(snapshot: &Snapshot, skills: &[Arc<Skill>]) -> String {
    let each = skills.iter().map(|skill| Fingerprint::of(snapshot, skill));
    each.map(|fingerprint| fingerprint.to_string()).collect()
}

/// The hashes of one skill's text and files.
pub struct Fingerprint {
    pub text: String,
    /// By the path from the skill's folder.
    pub files: BTreeMap<PathBuf, String>,
}

impl Fingerprint {
    pub fn of(snapshot: &Snapshot, skill: &Skill) -> Self {
        let compiled_form = skill.form.module_path(&skill.path);
        let mut files = BTreeMap::new();
        for file in snapshot.files_of(skill) {
            let name = file.strip_prefix(skill.folder()).unwrap_or(&file);
            let is_left_out = is_litter(&disk::slashed(name))
                || cases::is_test_file(skill, &file)
                || *file == compiled_form;
            if !is_left_out {
                files.insert(name.to_owned(), hash_of(&snapshot.root().join(&file)));
            }
        }
        Self {
            text: short_hash(skill.text.as_bytes()),
            files,
        }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)?;
        for (name, hash) in &self.files {
            write!(f, "{}{hash}", disk::slashed(name))?;
        }
        Ok(())
    }
}

/// A file that cannot be read counts as empty.
pub(super) fn hash_of(file: &Path) -> String {
    encoding::content_hash(&disk::read_limited(file, MAX_FILE_BYTES).unwrap_or_default())
}

/// Hidden files, backups and caches, which differ from one machine to the next.
fn is_litter(path: &str) -> bool {
    path.split('/').any(|part| {
        part.starts_with('.') || part.ends_with('~') || part == "__pycache__" || part == "Thumbs.db"
    })
}
