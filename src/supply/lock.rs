//! `skills-lock.json`, in the format of the `skills` npm package.
//!
//! Other tools write the file too, so it is edited as plain JSON and unknown keys are kept.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::bundle::{Bundle, LineEnd};
use super::vault::{Origin, VaultEntry};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;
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

/// skilldeck's own key in an entry. See [`LockedSkill::copies`].
const COPIES_KEY: &str = "copies";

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
    /// A branch, a tag or a commit.
    pub reference: Option<String>,
    /// The `Bundle::content_hash` of what was installed in each folder. An export may differ from
    /// its source, and with this a teammate can still tell that nobody has edited it.
    pub copies: BTreeMap<String, String>,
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
            reference: text("ref").map(str::to_owned),
            copies: serde_json::from_value(entry[COPIES_KEY].clone()).unwrap_or_default(),
        }
    }

    /// For a skill that is in no lock file.
    pub fn of(vaulted: &VaultEntry) -> Self {
        let origin = &vaulted.origin;
        Self {
            name: vaulted.name.clone(),
            address: origin.url.clone(),
            is_local: origin.commit.is_none(),
            skill_path: Some(origin.path.clone()),
            computed_hash: None,
            reference: origin.reference.clone(),
            copies: BTreeMap::new(),
        }
    }

    /// Whether these are the files that were locked, here or in a checkout with other line ends.
    pub fn is_of(&self, files: &Bundle) -> bool {
        let is_locked = |files: &Bundle| self.computed_hash == Some(files.lock_hash());
        let in_checkout = |end| files.without_litter().with_line_ends(end);
        is_locked(files)
            || is_locked(&files.without_litter())
            || is_locked(&in_checkout(LineEnd::Lf))
            || is_locked(&in_checkout(LineEnd::Crlf))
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
    #[serde(rename = "ref", skip_serializing_if = "Option::is_none")]
    reference: Option<&'a str>,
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
            reference: origin.reference.as_deref(),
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
    let lock = LockFile::read(root)?;
    let skills = lock.skills.iter();
    Ok(skills
        .map(|(name, entry)| LockedSkill::parse(name, entry))
        .collect())
}

/// The file, to be changed in memory.
pub struct LockFile {
    /// As it is on the disk.
    bytes: Option<Vec<u8>>,
    document: Value,
    skills: Map<String, Value>,
}

impl LockFile {
    pub fn read(root: &Path) -> Result<Self> {
        let file = root.join(FILE);
        let document: Value =
            config::read_json(&file)?.unwrap_or_else(|| json!({"version": 1, "skills": {}}));
        let Some(skills) = document["skills"].as_object().cloned() else {
            return Err(
                Kind::Config.because(format!("{FILE} has no `skills` map, and is left as it is"))
            );
        };
        Ok(Self {
            bytes: std::fs::read(file).ok(),
            document,
            skills,
        })
    }

    pub fn get(&self, name: &str) -> Option<LockedSkill> {
        Some(LockedSkill::parse(name, self.skills.get(name)?))
    }

    /// Adds a skill's entry, or gives it another source.
    pub fn record(&mut self, name: &str, origin: &Origin, files: &Bundle) {
        let old = self.get(name).filter(|old| old.is_of(files));
        let hash = old
            .and_then(|old| old.computed_hash)
            .unwrap_or_else(|| files.lock_hash());
        let mut entry = NewEntry::new(origin, &hash);
        if let Some(Value::Object(old)) = self.skills.get(name) {
            entry.other_keys = old.clone();
            entry
                .other_keys
                .retain(|key, _| !SOURCE_KEYS.contains(&key.as_str()));
        }
        self.skills.insert(name.to_owned(), json!(entry));
    }

    /// Notes another version of a skill, and leaves its source spelt as it is.
    pub fn record_version(&mut self, name: &str, files: &Bundle) {
        if self.get(name).is_some_and(|old| !old.is_of(files))
            && let Some(Value::Object(entry)) = self.skills.get_mut(name)
        {
            entry.insert("computedHash".into(), files.lock_hash().into());
        }
    }

    /// `hash` is `None` for a copy that is gone.
    pub fn record_copy(&mut self, name: &str, folder: &str, hash: Option<String>) {
        let Some(mut copies) = self.get(name).map(|locked| locked.copies) else {
            return;
        };
        match hash {
            Some(hash) => copies.insert(folder.to_owned(), hash),
            None => copies.remove(folder),
        };
        if let Some(Value::Object(entry)) = self.skills.get_mut(name) {
            entry.insert(COPIES_KEY.into(), json!(copies));
        }
    }

    pub fn remove(&mut self, name: &str) {
        self.skills.shift_remove(name);
    }

    /// `None` if no entry has changed.
    pub fn change(&self) -> Option<Change> {
        if self.document["skills"].as_object() == Some(&self.skills) {
            return None;
        }
        let mut skills = self.skills.clone();
        skills.sort_keys();
        let mut document = self.document.clone();
        document["skills"] = skills.into();
        Some(Change::write(
            FILE,
            self.bytes.clone(),
            Some(format!("{document:#}\n").into_bytes()),
        ))
    }

    pub fn write(&self, root: &Path) -> Result<()> {
        let Some(bytes) = self.change().and_then(|change| change.new) else {
            return Ok(());
        };
        let file = root.join(FILE);
        disk::refuse_outside(root, &file)?;
        disk::write_atomic(&file, &bytes)
    }
}
