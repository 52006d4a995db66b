//! Brings every source up to date, and reports how each one stands.

use serde::Serialize;

use super::sources;
use super::vault::Vault;
use crate::base::config::{Home, Source};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::failure::{Failure, Result};
use crate::base::text::count;
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

const PARALLEL_CLONES: usize = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RefreshMode {
    /// Only report on the indexes that are already there.
    DryRun,
    /// Clone and index every source.
    Fetch,
}

#[derive(Serialize)]
pub struct SourceState {
    #[serde(flatten)]
    pub source: Source,
    /// `None` if the source has no index.
    pub commit: Option<String>,
    pub skills: usize,
    pub broken: Vec<String>,
    /// Why it could not be fetched, or else why its index could not be read.
    pub error: Option<String>,
}

#[derive(Serialize)]
pub struct RefreshReport {
    pub refreshed: bool,
    pub sources: Vec<SourceState>,
    /// Vaulted skills that differ from their source's, and need vetting again.
    pub changed_upstream: Vec<String>,
}

pub async fn run(job: &Job, mode: RefreshMode) -> Result<RefreshReport> {
    let sources = job.config.sources();
    let mut tasks = Vec::new();
    for source in sources.iter().cloned() {
        // A failure is the task's result, so that it does not stop the other sources.
        tasks.push(Task::new(source.name.clone(), move |job| async move {
            Ok(match mode {
                RefreshMode::Fetch => sources::update(job.home, source).await.err(),
                RefreshMode::DryRun => None,
            })
        }));
    }
    let failures = pool::all(job, PARALLEL_CLONES, tasks).await?;
    let states = sources
        .into_iter()
        .zip(failures)
        .map(|(source, failure)| SourceState::read(&job.home, source, failure));
    Ok(RefreshReport {
        refreshed: mode == RefreshMode::Fetch,
        sources: states.collect(),
        changed_upstream: Vault::of(&job.home).changed_upstream(&job.home, &job.config)?,
    })
}

impl SourceState {
    fn read(home: &Home, source: Source, fetch_failure: Option<Failure>) -> Self {
        let mut state = Self {
            source,
            commit: None,
            skills: 0,
            broken: Vec::new(),
            error: fetch_failure.map(|failure| failure.message),
        };
        match sources::index(home, &state.source) {
            Ok(Some(index)) => {
                state.commit = Some(index.commit);
                state.skills = index.skills.len();
                state.broken = index.broken;
            }
            Ok(None) => {}
            Err(failure) => state.error = state.error.or(Some(failure.message)),
        }
        state
    }

    fn row(&self) -> Row {
        let source = &self.source;
        row![Strong: source.name, Dim: source.tier, Plain: source.url, Dim: self.describe_index()]
    }

    fn describe_index(&self) -> String {
        let Some(commit) = &self.commit else {
            return "not indexed".into();
        };
        let mut text = format!("{} at {commit:.8}", count(self.skills, "skill"));
        if !self.broken.is_empty() {
            text += &format!(", {} broken", self.broken.len());
        }
        text
    }
}

impl RefreshReport {
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.heading(if self.refreshed {
            "Sources"
        } else {
            "Refreshing would shallow-clone and index these; nothing in them runs"
        });
        doc.table(self.sources.iter().map(SourceState::row));
        for state in &self.sources {
            let Some(error) = &state.error else {
                continue;
            };
            let mut warning = format!("{}: {error}", state.source.name);
            if state.commit.is_some() {
                warning += "; its last index stays";
            }
            doc.text(Tone::Warning, warning);
        }
        doc.section(
            "Changed upstream; `vault add NAME` vets them again",
            self.changed_upstream.iter().map(|name| row![Warning: name]),
        );
        doc
    }
}
