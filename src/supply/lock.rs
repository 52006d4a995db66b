//! `skills-lock.json`, as the `skills` npm package keeps it. Keys that are not known here stay.

use std::path::Path;

use serde_json::{Value, json};

use super::vault::Origin;
use crate::base::failure::{Kind, Result};
use crate::base::{config, disk};

const FILE: &str = "skills-lock.json";

pub fn read(root: &Path) -> Result<Value> {
    match config::read_json(&root.join(FILE))?
        .unwrap_or_else(|| json!({"version": 1, "skills": {}}))
    {
        lock if lock["skills"].is_object() => Ok(lock),
        _ => Err(Kind::Config.because(format!("{FILE} has no `skills` map, and is left as it is"))),
    }
}

pub fn note(root: &Path, name: &str, origin: &Origin, hash: &str) -> Result<()> {
    let mut lock = read(root)?;
    let mut entry = match (
        origin.url.strip_prefix("https://github.com/"),
        &origin.commit,
    ) {
        (_, None) => json!({"source": origin.url, "sourceType": "local"}),
        (Some(repository), _) => {
            json!({"source": repository.trim_end_matches(".git"), "sourceType": "github", "skillPath": origin.path})
        }
        _ => {
            json!({"source": origin.url, "sourceUrl": origin.url, "sourceType": "git", "skillPath": origin.path})
        }
    };
    entry["computedHash"] = hash.into();
    for (key, value) in lock["skills"][name]
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| {
            ![
                "source",
                "sourceType",
                "sourceUrl",
                "skillPath",
                "ref",
                "computedHash",
            ]
            .contains(&key.as_str())
        })
    {
        entry[key] = value.clone();
    }
    lock["skills"][name] = entry;
    lock["skills"]
        .as_object_mut()
        .into_iter()
        .for_each(serde_json::Map::sort_keys);
    disk::refuse_outside(root, &root.join(FILE))?;
    disk::write_atomic(&root.join(FILE), format!("{lock:#}\n").as_bytes())
}

/// Where an entry says that its skill is: a git URL or a folder.
pub fn address(entry: &Value) -> String {
    let source = entry["source"].as_str().unwrap_or_default();
    match entry["sourceUrl"].as_str() {
        Some(url) => url.to_owned(),
        None if entry["sourceType"] == "github" => format!("https://github.com/{source}"),
        None => source.to_owned(),
    }
}
