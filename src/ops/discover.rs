//! Rank local, vaulted and indexed skills for a task, and refresh the indexes.

use std::sync::Arc;

use super::introspect::open_vectors;
use crate::analysis::project::Snapshot;
use crate::analysis::search::discover::{Candidate, Finder};
use crate::analysis::search::vectors::Vectors;
use crate::base::config::{Config, Home};
use crate::base::failure::Result;
use crate::runtime::Job;
use crate::supply::discovery;
use crate::supply::refresh::{self, RefreshMode, RefreshReport};

/// All the skills that can be found, read once for any number of searches.
#[derive(Clone)]
pub struct Catalog {
    /// Ranks by words alone, quickly enough for every key.
    pub finder: Arc<Finder>,
    /// What could not be read, and so is not searched.
    pub problems: Vec<String>,
}

impl Catalog {
    pub fn read(snapshot: &Snapshot, home: &Home, config: &Config) -> Self {
        let loaded = discovery::load_finder(snapshot, home, config);
        Self {
            finder: Arc::new(loaded.finder),
            problems: loaded.problems,
        }
    }

    pub fn skill_count(&self) -> usize {
        self.finder.entries.len()
    }

    pub fn has_indexed_source(&self) -> bool {
        let mut entries = self.finder.entries.iter();
        entries.any(|entry| entry.place.indexed_at.is_some())
    }

    /// A search by meaning too, if `embedder` or the config names an embedder.
    pub fn searcher(&self, job: &Job, embedder: Option<&str>) -> Result<Searcher> {
        Ok(Searcher {
            finder: self.finder.clone(),
            vectors: open_vectors(job, embedder)?,
        })
    }
}

pub struct Searcher {
    finder: Arc<Finder>,
    vectors: Option<Vectors>,
}

impl Searcher {
    /// The best candidates first.
    pub async fn search(&self, task: &str, limit: usize) -> Result<Vec<Candidate>> {
        self.finder.search(task, limit, self.vectors.as_ref()).await
    }
}

/// The sources as they are indexed now. It fetches nothing.
pub async fn source_status(job: &Job) -> Result<RefreshReport> {
    refresh::run(job, RefreshMode::DryRun).await
}

/// Clones and indexes every source.
pub async fn refresh_sources(job: &Job) -> Result<RefreshReport> {
    refresh::run(job, RefreshMode::Fetch).await
}
