//! Each source's clone and search index.
//!
//! Every clone gets a new folder, which the index names, so writing the index swaps both at once.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::address::is_commit_id;
use super::reader::BundleReader;
use super::selection::Selection;
use crate::analysis::search::discover::{Entry, Place};
use crate::analysis::skill::{Form, Location, Scope, Skill, generated_from};
use crate::base::config::{self, Home, Source};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::gitignore::{self, IgnoreRules};
use crate::base::sync::blocking;
use crate::base::text::{short_hash, slug, timestamped_name};
use crate::base::{disk, git};

const CLONE_TIMEOUT: Duration = Duration::from_secs(900);
const INDEX_FILE: &str = "index.json";

#[derive(Serialize, Deserialize)]
pub struct Index {
    pub url: String,
    pub commit: String,
    /// In seconds since the Unix epoch.
    pub indexed_at: i64,
    /// The name of the clone's folder, which lies beside the index.
    checkout: String,
    pub skills: Vec<Entry>,
    /// A message for each skill that could not be read.
    pub broken: Vec<String>,
}

fn folder(home: &Home, source: &Source) -> PathBuf {
    let hash = short_hash(format!("{} {}", source.url, source.path).as_bytes());
    home.data
        .join("sources")
        .join(format!("{}-{hash}", slug(&source.name)))
}

/// The source's stored index, or `None` if it was never fetched.
pub fn index(home: &Home, source: &Source) -> Result<Option<Index>> {
    let folder = folder(home, source);
    let Some(mut index) = config::read_json::<Index>(&folder.join(INDEX_FILE))? else {
        return Ok(None);
    };
    for entry in &mut index.skills {
        entry.place = Place {
            source: source.name.clone(),
            tier: source.tier,
            approved: false,
            indexed_at: Some(index.indexed_at),
            file: folder.join(&index.checkout).join(&entry.path),
        };
    }
    Ok(Some(index))
}

/// Fetches the newest commit's files, and returns the commit's id. `.git` is then deleted, so that
/// no hook or setting of the repository can ever take effect.
pub async fn clone(url: &str, reference: Option<&str>, into: &Path) -> Result<String> {
    let commit = tokio::time::timeout(CLONE_TIMEOUT, shallow_clone(url, reference, into))
        .await
        .unwrap_or_else(|_| Err(Kind::Provider.because("it took too long")))
        .map_err(|why| Kind::Provider.because(format!("cannot clone {url}: {why}")))?;
    fs::remove_dir_all(into.join(".git"))
        .map_err(|error| Failure::io("remove .git in", into, &error))?;
    Ok(commit.trim().to_owned())
}

async fn shallow_clone(url: &str, reference: Option<&str>, into: &Path) -> Result<String> {
    let mut clone = git::command(disk::parent(into));
    clone.args(["clone", "--quiet", "--depth=1", "--no-tags", "--template="]);
    let commit = reference.filter(|it| is_commit_id(it));
    if let Some(name) = reference
        && commit.is_none()
    {
        clone.arg(format!("--branch={name}"));
    }
    git::output(clone.args(["--", url]).arg(into)).await?;
    if let Some(commit) = commit {
        git::output(git::command(into).args(["fetch", "--quiet", "--depth=1", "origin", commit]))
            .await?;
        git::output(git::command(into).args(["checkout", "--quiet", commit])).await?;
    }
    git::output(git::command(into).args(["rev-parse", "HEAD"])).await
}

/// The skills in an untrusted folder, below its subfolder `under`. Unlike opening it as a project,
/// this follows no link and lets no skill add search paths.
pub fn skills_in(root: &Path, under: &str, rules: IgnoreRules) -> Vec<Skill> {
    let entries = gitignore::walk(root, rules, |folder| {
        !folder.file_name().is_some_and(disk::is_skipped_folder)
    });
    let paths: Vec<_> = entries
        .filter(|entry| entry.file_type().is_file())
        .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_owned()))
        .filter(|path| path.starts_with(under))
        .collect();
    paths
        .par_iter()
        .filter_map(|path| load_skill(root, path))
        .filter(|skill| skill.role.is_none() && generated_from(&skill.text).is_none())
        .collect()
}

fn load_skill(root: &Path, path: &Path) -> Option<Skill> {
    let location = Location {
        root,
        form: Form::of(path)?,
        path: Arc::from(path),
        scope: Scope::Project,
    };
    Some(Skill::load(&location, None))
}

/// Clones and indexes a source afresh. If that fails, its last index stays in use.
pub(super) async fn update(home: Home, source: Source) -> Result<()> {
    let folder = folder(&home, &source);
    let _lock = disk::lock(&folder)?;
    let checkout = timestamped_name("clone");
    let clone_folder = folder.join(&checkout);
    let commit = clone(&source.url, None, &clone_folder).await?;
    // The URL is not logged, as it may hold a token.
    tracing::debug!(source = %source.name, %commit, "source fetched");
    blocking(move || {
        if !clone_folder.join(&source.path).is_dir() {
            let _ = fs::remove_dir_all(&clone_folder);
            return Err(Kind::NotFound.because(format!(
                "{} has no folder `{}`; mend this source's `path`",
                source.url, source.path
            )));
        }
        let skills = skills_in(&clone_folder, &source.path, IgnoreRules::none());
        let faults = skills.iter().filter_map(|skill| skill.broken.as_ref());
        let index = Index {
            url: source.url,
            commit,
            checkout,
            skills: index_entries(&clone_folder, &skills),
            broken: faults.map(ToString::to_string).collect(),
            indexed_at: jiff::Timestamp::now().as_second(),
        };
        config::write_json(&folder.join(INDEX_FILE), &index)?;
        remove_other_clones(&folder, &clone_folder);
        Ok(())
    })
    .await
}

fn index_entries(clone_folder: &Path, skills: &[Skill]) -> Vec<Entry> {
    let reader = BundleReader::default();
    let readable = skills.par_iter().filter(|skill| skill.broken.is_none());
    let entries = readable.map(|skill| {
        let bundle = reader.skill(&clone_folder.join(&skill.path), |_| Selection::Everything);
        Entry {
            hash: bundle.hash(),
            ..Entry::of(skill)
        }
    });
    entries.collect()
}

/// Removes older clones, and any that an interrupted refresh left half made.
fn remove_other_clones(folder: &Path, current: &Path) {
    let Ok(entries) = fs::read_dir(folder) else {
        return;
    };
    for entry in entries.flatten() {
        let path = entry.path();
        if path.is_dir() && path != current {
            let _ = fs::remove_dir_all(path);
        }
    }
}
