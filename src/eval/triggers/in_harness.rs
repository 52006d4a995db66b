//! Trigger queries in a real coding agent, with all of the project's listed skills installed.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::report::{Loaded, Report, needs_another_run};
use crate::analysis::cases::queries::Query;
use crate::analysis::check::catalogue;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::disk::Scratch;
use crate::base::failure::Result;
use crate::base::text::excerpt;
use crate::eval::harness::{HarnessInFolder, skill_loaded_by};
use crate::eval::journal::{self, Journal};
use crate::eval::recording;
use crate::eval::runs::Runs;
use crate::model::harness::{Ability, Harness, HarnessEvent, HarnessKind};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};

/// A query is settled by the first skill that is loaded, or after this many tool calls.
const MAX_CALLS: usize = 6;

pub struct HarnessTriggers<'a> {
    harness: &'a Harness,
    snapshot: &'a Snapshot,
    target: &'a Skill,
    offered: Vec<Arc<Skill>>,
    /// Of the offered skills. A journalled run counts only while this stays the same.
    fingerprint: String,
}

impl<'a> HarnessTriggers<'a> {
    pub fn new(harness: &'a Harness, snapshot: &'a Snapshot, target: &'a Skill) -> Self {
        let offered: Vec<_> = catalogue::listed_with(snapshot, target)
            .into_iter()
            .filter(|skill| skill.kind() == skill::Kind::Markdown)
            .cloned()
            .collect();
        let fingerprint = recording::fingerprint(snapshot, &offered);
        Self {
            harness,
            snapshot,
            target,
            offered,
            fingerprint,
        }
    }

    pub async fn measure(
        &self,
        job: &Job,
        queries: &[Query],
        runs: Runs,
        journal: Option<&Journal>,
    ) -> Result<Report> {
        let mut tasks = Vec::new();
        for (index, Query { query, .. }) in queries.iter().enumerate() {
            tasks.push(Task::new(excerpt(query, 60), move |job| async move {
                let mut loaded = Vec::new();
                while needs_another_run(runs, &self.target.name, &loaded) {
                    let number = index * runs.planned() + loaded.len();
                    let file = journal.map(|journal| journal.file(&format!("{number} {query}")));
                    loaded.push(self.run_or_resume(&job, query, file).await?);
                }
                Ok(loaded)
            }));
        }
        let loaded = pool::all(job, job.parallelism, tasks).await?;
        Ok(Report::of_runs(&self.target.name, queries, loaded))
    }

    /// Only having no scratch folder stops the other runs.
    async fn run_or_resume(
        &self,
        job: &Job,
        query: &str,
        journal_file: Option<PathBuf>,
    ) -> Result<Loaded> {
        if let Some(file) = &journal_file
            && let Some(names) = journal::load_outcome(file, &self.fingerprint)
        {
            return Ok(Ok(names));
        }
        let folder = Scratch::new()?;
        let loaded = self.run(job, query, folder.path()).await;
        if let Some(file) = &journal_file
            && let Ok(names) = &loaded
        {
            journal::save_outcome(job, file, &self.fingerprint, names, None);
        }
        Ok(loaded)
    }

    async fn run(&self, job: &Job, query: &str, folder: &Path) -> Loaded {
        let agent = HarnessInFolder {
            job,
            harness: self.harness,
            folder,
        };
        let installed = agent.install(self.snapshot, &self.offered).await?;
        // Codex reads a skill through its shell, which is read-only without `Ability::Write`.
        let abilities: &[_] = match self.harness.kind {
            HarnessKind::Codex => &[Ability::Read, Ability::Shell],
            _ => &[Ability::Read],
        };
        let mut loaded = Vec::new();
        let mut calls = 0;
        let on_event = |event: &HarnessEvent| {
            if let HarnessEvent::Call { name, args, .. } = event {
                calls += 1;
                loaded.extend(skill_loaded_by(name, args, &installed).cloned());
            }
            if !loaded.is_empty() || calls >= MAX_CALLS {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        agent
            .run(query.to_owned(), abilities, on_event)
            .await
            .answer?;
        Ok(loaded)
    }
}
