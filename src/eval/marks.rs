//! What the author thinks of a case's result: good or bad, and why. Marks are the author's own
//! notes, so they stay in `.skilldeck`.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::store;
use super::trial::Trial;
use crate::analysis::skill::Skill;
use crate::base::config;
use crate::base::failure::Result;
use crate::base::text::short_hash;

const FILE: &str = "marks.json";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Opinion {
    Good,
    Bad,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Mark {
    pub opinion: Opinion,
    pub note: String,
    /// A hash of the result that was marked.
    result: String,
}

impl Mark {
    pub fn is_about(&self, trial: &Trial) -> bool {
        self.result == hash_of(trial)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Marks {
    /// By id.
    pub cases: BTreeMap<String, Mark>,
}

pub fn load(root: &Path, skill: &Skill) -> Result<Marks> {
    let folder = root.join(".skilldeck").join(store::skill_folder(skill));
    Ok(config::read_json(&folder.join(FILE))?.unwrap_or_default())
}

pub fn save(root: &Path, skill: &Skill, trial: &Trial, opinion: Opinion, note: &str) -> Result<()> {
    let mut marks = load(root, skill)?;
    let mark = Mark {
        opinion,
        note: note.trim().to_owned(),
        result: hash_of(trial),
    };
    marks.cases.insert(trial.case.clone(), mark);
    config::write_state(root, &store::skill_folder(skill), FILE, &marks)
}

fn hash_of(trial: &Trial) -> String {
    short_hash(trial.result.to_string().as_bytes())
}
