//! `skills-lock.json`, in the format of the `skills` npm package.
//!
//! Other tools write the file too, so it is edited as plain JSON and unknown keys are kept.

use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::vault::Origin;
use crate::base::failure::{Kind, Result};
use crate::base::{config, disk};

pub const FILE: &str = "skills-lock.json";

/// The keys of an entry that say where its skill comes from. An install replaces them all.
const SOURCE_KEYS: [&str; 6] = [
    "source",
    "sourceType",
    "sourceUrl",
    "skillPath",
    "ref",
    "computedHash",
];

/// What the lock file says about one skill.
#[derive(Clone)]
pub struct LockedSkill {
    pub name: String,
    /// A git URL or a folder.
    pub address: String,
    /// Whether the entry calls its source local, rather than a repository.
    pub is_local: bool,
    /// The path of the skill's file in its repository.
    pub skill_path: Option<String>,
    /// To be compared with `Bundle::lock_hash`.
    pub computed_hash: Option<String>,
}

impl LockedSkill {
    /// A key that is missing or is not a string counts as absent.
    fn parse(name: &str, entry: &Value) -> Self {
        let text = |key: &str| entry.get(key).and_then(Value::as_str);
        let source = text("source").unwrap_or_default();
        let address = match (text("sourceUrl"), text("sourceType")) {
            (Some(url), _) => url.to_owned(),
            (None, Some("github")) => format!("https://github.com/{source}"),
            (None, _) => source.to_owned(),
        };
        Self {
            name: name.to_owned(),
            address,
            is_local: text("sourceType") == Some("local"),
            skill_path: text("skillPath").map(str::to_owned),
            computed_hash: text("computedHash").map(str::to_owned),
        }
    }

    pub fn has_hash(&self, lock_hash: &str) -> bool {
        self.computed_hash.as_deref() == Some(lock_hash)
    }
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum SourceType {
    Local,
    Github,
    Git,
}

/// An entry as skilldeck writes it.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NewEntry<'a> {
    source: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    source_url: Option<&'a str>,
    source_type: SourceType,
    #[serde(skip_serializing_if = "Option::is_none")]
    skill_path: Option<&'a str>,
    computed_hash: &'a str,
    #[serde(flatten)]
    other_keys: Map<String, Value>,
}

impl<'a> NewEntry<'a> {
    fn new(origin: &'a Origin, computed_hash: &'a str) -> Self {
        let mut entry = Self {
            source: &origin.url,
            source_url: None,
            source_type: SourceType::Local,
            skill_path: None,
            computed_hash,
            other_keys: Map::new(),
        };
        if origin.commit.is_none() {
            return entry;
        }
        entry.skill_path = Some(&origin.path);
        if let Some(repository) = origin.url.strip_prefix("https://github.com/") {
            entry.source = repository.trim_end_matches(".git");
            entry.source_type = SourceType::Github;
        } else {
            entry.source_url = Some(&origin.url);
            entry.source_type = SourceType::Git;
        }
        entry
    }
}

/// The skills that the project's lock file lists, in its order. With no file there are none.
pub fn locked_skills(root: &Path) -> Result<Vec<LockedSkill>> {
    let mut document = read_document(root)?;
    let skills = skills_of(&mut document)?;
    Ok(skills
        .iter()
        .map(|(name, entry)| LockedSkill::parse(name, entry))
        .collect())
}

/// Adds or updates a skill's entry.
pub fn record(root: &Path, name: &str, origin: &Origin, lock_hash: &str) -> Result<()> {
    let mut document = read_document(root)?;
    let skills = skills_of(&mut document)?;
    let mut entry = NewEntry::new(origin, lock_hash);
    if let Some(Value::Object(old)) = skills.remove(name) {
        entry.other_keys = old;
        entry
            .other_keys
            .retain(|key, _| !SOURCE_KEYS.contains(&key.as_str()));
    }
    skills.insert(name.to_owned(), json!(entry));
    skills.sort_keys();

    let file = root.join(FILE);
    disk::refuse_outside(root, &file)?;
    disk::write_atomic(&file, format!("{document:#}\n").as_bytes())
}

fn read_document(root: &Path) -> Result<Value> {
    let document = config::read_json(&root.join(FILE))?;
    Ok(document.unwrap_or_else(|| json!({"version": 1, "skills": {}})))
}

fn skills_of(document: &mut Value) -> Result<&mut Map<String, Value>> {
    match document.get_mut("skills") {
        Some(Value::Object(skills)) => Ok(skills),
        _ => Err(Kind::Config.because(format!("{FILE} has no `skills` map, and is left as it is"))),
    }
}
