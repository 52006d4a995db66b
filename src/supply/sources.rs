//! Each source's clone and index. The index names the clone that it is of, so that writing it swaps both.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::reader::{BundleReader, Selection};
use super::vault::Vault;
use crate::analysis::search::discover::{Entry, Place};
use crate::analysis::skill::{Form, Location, Scope, Skill};
use crate::base::config::{self, Home, Source};
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::gitignore::{self, IgnoreRules};
use crate::base::text::{count, short_hash, slug};
use crate::base::{disk, git};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

const CLONE_TIME: Duration = Duration::from_secs(900);

#[derive(Serialize, Deserialize)]
pub struct Index {
    pub url: String,
    pub commit: String,
    pub indexed_at: i64,
    checkout: String,
    pub skills: Vec<Entry>,
    /// The skills that could not be read.
    pub broken: Vec<String>,
}

fn folder(home: &Home, source: &Source) -> PathBuf {
    home.data.join("sources").join(format!(
        "{}-{}",
        slug(&source.name),
        short_hash(format!("{} {}", source.url, source.path).as_bytes())
    ))
}

pub fn index(home: &Home, source: &Source) -> Result<Option<Index>> {
    let folder = folder(home, source);
    Ok(
        config::read_json::<Index>(&folder.join("index.json"))?.map(|mut index| {
            for entry in &mut index.skills {
                let file = folder.join(&index.checkout).join(&entry.path);
                entry.place = Place {
                    source: source.name.clone(),
                    tier: source.tier,
                    approved: false,
                    indexed_at: Some(index.indexed_at),
                    file,
                };
            }
            index
        }),
    )
}

/// The newest commit's files, with no `.git`, so that nothing of the repository's can ever run. Gives the commit.
pub async fn clone(url: &str, into: &Path) -> Result<String> {
    let cloning = async {
        git::output(
            git::command(disk::parent(into))
                .args([
                    "clone",
                    "--quiet",
                    "--depth=1",
                    "--no-tags",
                    "--template=",
                    "--",
                    url,
                ])
                .arg(into),
        )
        .await?;
        git::output(git::command(into).args(["rev-parse", "HEAD"])).await
    };
    let commit = tokio::time::timeout(CLONE_TIME, cloning)
        .await
        .unwrap_or_else(|_| Err(Kind::Provider.because("it took too long")));
    let commit =
        commit.map_err(|why| Kind::Provider.because(format!("cannot clone {url}: {why}")))?;
    std::fs::remove_dir_all(into.join(".git"))
        .map_err(|error| Failure::io("remove .git in", into, &error))?;
    Ok(commit.trim().to_owned())
}

/// The skills in a stranger's folder. No link is followed, and its main skill adds no paths.
pub fn skills_in(root: &Path, under: &str, rules: IgnoreRules) -> Vec<Skill> {
    let entries = gitignore::walk(root, rules, |folder| {
        !folder.file_name().is_some_and(disk::is_skipped_folder)
    });
    let paths: Vec<_> = entries
        .filter(|entry| entry.file_type().is_file())
        .map(walkdir::DirEntry::into_path)
        .filter_map(|file| Some(file.strip_prefix(root).ok()?.to_owned()))
        .filter(|path| path.starts_with(under))
        .collect();
    let read = |path: &PathBuf| {
        Some(Skill::load(
            &Location {
                root,
                form: Form::of(path)?,
                path: Arc::from(path.as_path()),
                scope: Scope::Project,
            },
            None,
        ))
    };
    paths
        .par_iter()
        .filter_map(read)
        .filter(|skill| {
            skill.role.is_none() && crate::analysis::skill::generated_from(&skill.text).is_none()
        })
        .collect()
}

async fn update(home: Home, source: Source) -> Result<Index> {
    let folder = folder(&home, &source);
    let _lock = disk::lock(&folder)?;
    let checkout = crate::base::text::stamped("clone");
    let (commit, place) = (
        clone(&source.url, &folder.join(&checkout)).await?,
        folder.join(&checkout),
    );
    crate::base::sync::blocking(move || {
        if !place.join(&source.path).is_dir() {
            _ = std::fs::remove_dir_all(&place);
            return Err(Kind::NotFound.because(format!(
                "{} has no folder `{}`; mend this source's `path`",
                source.url, source.path
            )));
        }
        let (broken, sound): (Vec<_>, Vec<_>) =
            skills_in(&place, &source.path, IgnoreRules::none())
                .into_iter()
                .partition(|skill| skill.broken.is_some());
        let reader = BundleReader::default();
        let skills = sound
            .par_iter()
            .map(|skill| Entry {
                hash: reader
                    .skill(&place.join(&skill.path), |_| Selection::Everything)
                    .hash(),
                ..Entry::of(skill)
            })
            .collect();
        let broken = broken
            .iter()
            .filter_map(|skill| skill.broken.as_ref().map(ToString::to_string))
            .collect();
        let index = Index {
            url: source.url,
            commit,
            indexed_at: jiff::Timestamp::now().as_second(),
            checkout,
            skills,
            broken,
        };
        config::write_json(&folder.join("index.json"), &index)?;
        // Older clones, and any that a kill left half made.
        let others = std::fs::read_dir(&folder)
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        others
            .filter(|other| other.is_dir() && *other != place)
            .for_each(|other| _ = std::fs::remove_dir_all(other));
        Ok(index)
    })
    .await
}

#[derive(Serialize)]
pub struct State {
    #[serde(flatten)]
    pub source: Source,
    pub commit: Option<String>,
    pub skills: usize,
    pub broken: Vec<String>,
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct Report {
    pub refreshed: bool,
    pub sources: Vec<State>,
    /// Vaulted skills that differ upstream, and want vetting again.
    pub changed_upstream: Vec<String>,
}

/// Without `confirmed` it touches nothing, and tells what there is.
pub async fn refresh(job: &Job, confirmed: bool) -> Result<Report> {
    let sources = job.config.sources();
    let task = |source: &Source| {
        let source = source.clone();
        Task::new(source.name.clone(), move |job| async move {
            Ok(if confirmed {
                update(job.home, source).await.err()
            } else {
                None
            })
        })
    };
    let failures = pool::all(job, 4, sources.iter().map(task).collect()).await?;
    let states = sources.into_iter().zip(failures).map(|(source, failure)| {
        let (index, unread) = index(&job.home, &source)
            .map_or_else(|failure| (None, Some(failure)), |index| (index, None));
        let (commit, skills, broken) = index
            .map(|index| (Some(index.commit), index.skills.len(), index.broken))
            .unwrap_or_default();
        State {
            source,
            commit,
            skills,
            broken,
            error: failure.or(unread).map(|failure| failure.message),
        }
    });
    Ok(Report {
        refreshed: confirmed,
        sources: states.collect(),
        changed_upstream: Vault::of(&job.home).changed_upstream(&job.home, &job.config)?,
    })
}

impl Report {
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.heading(if self.refreshed {
            "Sources"
        } else {
            "Refreshing would shallow-clone and index these; nothing in them runs"
        });
        doc.table(self.sources.iter().map(
            |State {
                 source,
                 commit,
                 skills,
                 broken,
                 ..
             }| {
                let broken = if broken.is_empty() {
                    String::new()
                } else {
                    format!(", {} broken", broken.len())
                };
                let state = commit.as_ref().map_or("not indexed".into(), |commit| {
                    format!("{} at {commit:.8}{broken}", count(*skills, "skill"))
                });
                row![Strong: source.name, Dim: source.tier, Plain: source.url, Dim: state]
            },
        ));
        for State {
            source,
            error,
            commit,
            ..
        } in &self.sources
        {
            error.iter().for_each(|why| {
                _ = doc.text(
                    Tone::Warning,
                    format!(
                        "{}: {why}{}",
                        source.name,
                        if commit.is_some() {
                            "; its last index stays"
                        } else {
                            ""
                        }
                    ),
                )
            });
        }
        doc.section(
            "Changed upstream; `vault add NAME` vets them again",
            self.changed_upstream.iter().map(|name| row![Warning: name]),
        );
        doc
    }
}
