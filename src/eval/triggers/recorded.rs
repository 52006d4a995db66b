//! The recording of a skill's trigger queries: which skills each run loaded. It is committed beside
//! the cases' recordings, and holds while the model would be offered the same list.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::analysis::cases::{self, RECORDINGS_FOLDER};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::RealPath;
use crate::base::failure::Result;
use crate::base::text::short_hash;
use crate::base::{config, disk};
use crate::eval::destination;
use crate::eval::plain_agent::ListedSkill;

/// No case's recording starts with `_`.
const FILE_NAME: &str = "_triggers.json";

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Recorded {
    /// The skill's name at the time.
    pub skill: String,
    pub model: String,
    pub listing: ListingHash,
    /// By the query, the skills that each of its runs loaded.
    pub runs: BTreeMap<String, Vec<Vec<String>>>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ListingHash {
    own: String,
    others: String,
}

impl ListingHash {
    pub fn of(listed: &[ListedSkill], skill: &str) -> Self {
        let (own, others): (Vec<_>, Vec<_>) = listed.iter().partition(|it| it.name == skill);
        let hash = |skills| short_hash(json!(skills).to_string().as_bytes());
        Self {
            own: hash(own),
            others: hash(others),
        }
    }

    /// What has changed since `before`, in words.
    pub fn change_since(&self, before: &Self) -> Option<&'static str> {
        if self.own != before.own {
            Some("its name or description")
        } else if self.others != before.others {
            Some("the other skills on offer")
        } else {
            None
        }
    }
}

pub fn path(skill: &Skill) -> PathBuf {
    cases::file(skill, RECORDINGS_FOLDER).join(FILE_NAME)
}

pub fn load(snapshot: &Snapshot, skill: &Skill) -> Result<Option<Recorded>> {
    config::read_json(&snapshot.root().join(path(skill)))
}

/// Gives the file, if it can be written.
pub fn writable_file(snapshot: &Snapshot, skill: &Skill) -> Result<PathBuf> {
    let root = snapshot.root();
    let file = root.join(path(skill));
    let skill_folder = root.join(skill.folder()).real_path().unwrap_or_default();
    disk::refuse_outside(&skill_folder, &file)?;
    destination::check_writable(&file)?;
    Ok(file)
}

pub fn save(snapshot: &Snapshot, skill: &Skill, recorded: &Recorded) -> Result<()> {
    if load(snapshot, skill).ok().flatten().as_ref() == Some(recorded) {
        return Ok(());
    }
    disk::write_atomic(
        &writable_file(snapshot, skill)?,
        &config::versioned_json(recorded)?,
    )
}
