//! Where a case's turns come from and where they go: the recording beside it, and the journal that lets
//! an interrupted run go on.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::scratch::content_hash;
use crate::analysis::cases::{self, Case};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::config;
use crate::base::disk;
use crate::base::failure::Result;
use crate::base::text::{short_hash, slug};
use crate::model::replay::{Played, RecordedConversation, Recording};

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
pub fn fingerprint(snapshot: &Snapshot, skills: &[Arc<Skill>]) -> String {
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
