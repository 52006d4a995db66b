//! Builds an approved plan, file by file. A file that fails holds up only those that need it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::finished::{self, Finished};
use super::writing::Writer;
use super::{AGENT, outlines};
use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::{self, slashed};
use crate::base::event::{AgentState, SpanKind};
use crate::base::failure::{Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::text::short_hash;
use crate::eval::{Status, TestResult, suite};
use crate::runtime::Job;
use crate::workflows::generate::Options;
use crate::workflows::generate::agent_session::AgentSession;
use crate::workflows::generate::blueprint::{self, Item};
use crate::workflows::generate::resume::{Checkpoint, is_resumable};
use crate::workflows::plan_file::PlanDocument;

/// Of the proposal.
pub const TITLE: &str = "architect's files";

pub struct Built {
    /// The files that passed.
    pub proposal: Proposal,
    pub unbuilt: Vec<Unbuilt>,
}

/// A file that failed, or that needs one that did.
#[derive(Clone, Serialize)]
pub struct Unbuilt {
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: PathBuf,
    pub reason: String,
    /// It was not tried.
    pub waits: bool,
}

struct Build<'a> {
    job: &'a Job,
    session: AgentSession,
    checkpoint: Checkpoint,
    writer: Writer<'a>,
    /// Those of the files that have passed.
    changes: Vec<Change>,
    notes: Vec<String>,
    unbuilt: Vec<Unbuilt>,
}

/// With `options.live` the planned cases may call the model. It fails if no file passes.
pub async fn build(
    job: &Job,
    snapshot: &Snapshot,
    plan: &PlanDocument,
    options: &Options,
) -> Result<Built> {
    if let Some(error) = blueprint::errors(snapshot, plan).first() {
        return Err(Kind::InvalidSkill.because(format!("the plan cannot be built: {error}")));
    }
    let items = outlines::in_build_order(blueprint::read_items(plan)?, snapshot.root());
    let mut session = AgentSession::open(job, snapshot, AGENT).await?;
    let checkpoint = finished::checkpoint(job, snapshot, plan, options);
    checkpoint.announce(job);
    outlines::stage_outlines(&mut session, &items)?;
    let writer = Writer {
        plan,
        items: &items,
        answers: checkpoint.keep_answers(&mut session.job),
        is_live: options.live,
    };
    let mut build = Build {
        job,
        session,
        checkpoint,
        writer,
        changes: Vec::new(),
        notes: Vec::new(),
        unbuilt: Vec::new(),
    };
    match build.build_all().await {
        Ok(()) => build.conclude(),
        Err(failure) => Err(build.checkpoint.interrupt(&build.session, TITLE, failure)),
    }
}

impl Build<'_> {
    async fn build_all(&mut self) -> Result<()> {
        let items = self.writer.items;
        for (done, item) in items.iter().enumerate() {
            self.job.events.progress(done, items.len());
            let state = self.build_item(item).await?;
            self.session.report(&slashed(&item.path), state);
        }
        if self.unbuilt.is_empty() {
            self.notes.extend(regressions(&self.session, items).await?);
        }
        Ok(())
    }

    async fn build_item(&mut self, item: &Item) -> Result<AgentState> {
        let key = finished::key(&self.session.project, item, self.writer.items);
        if let Some(finished) = Finished::load(&self.checkpoint, &key)
            && (finished.was_live || !self.writer.is_live || item.tests.is_empty())
        {
            self.take_over(item, finished)?;
            return Ok(AgentState::Completed);
        }
        if let Some(needed) = self.missing_dependency(item) {
            self.unbuilt.push(Unbuilt {
                path: item.path.clone(),
                reason: format!("it needs {}", slashed(&needed)),
                waits: true,
            });
            return Ok(AgentState::Blocked);
        }

        let path = slashed(&item.path);
        let mut span = self.job.events.begin(SpanKind::Task, &path, &Value::Null);
        self.session.job.events = span.events.clone();
        // Calls that were made for another version of the file would undo the user's edit of it.
        let version = short_hash(&self.session.stage.read(&item.path).unwrap_or_default());
        let journal = self.checkpoint.journal(&format!("{key} {version}"));
        self.session.begin_conversation(journal);
        let before = self.session.stage.changes();
        let outcome = self.writer.write(&mut self.session, item).await;
        span.end(&outcome.clone().map(|_| Value::Null));
        match outcome {
            Ok(notes) => {
                self.keep(item, &key, &before, notes);
                Ok(AgentState::Completed)
            }
            Err(failure) if is_resumable(&failure) => Err(failure),
            Err(failure) => {
                self.unbuilt.push(Unbuilt {
                    path: item.path.clone(),
                    reason: failure.message,
                    waits: false,
                });
                self.take_back(&before)?;
                Ok(AgentState::Failed)
            }
        }
    }

    fn missing_dependency(&self, item: &Item) -> Option<PathBuf> {
        if self.unbuilt.is_empty() {
            return None;
        }
        let copy = self.session.snapshot();
        let skill = copy.at(&item.path)?;
        let is_unbuilt = |other: &&Item| self.unbuilt.iter().any(|it| it.path == other.path);
        let mut unbuilt = self.writer.items.iter().filter(is_unbuilt);
        let needed = unbuilt.find(|other| outlines::depends_on(&copy, skill, other))?;
        Some(needed.path.clone())
    }

    /// `before` are the copy's changes from before the item was written.
    fn keep(&mut self, item: &Item, key: &str, before: &[Change], mut notes: Vec<String>) {
        let mut changes = self.session.stage.changes();
        changes.retain(|change| change.path == item.path || !before.contains(change));
        if changes.iter().all(|change| change.path != item.path) {
            notes.push(format!("The agent left {} as it was.", slashed(&item.path)));
        }
        let finished = Finished {
            changes,
            notes,
            was_live: self.writer.is_live,
            wishes: finished::wishes(self.writer.plan),
        };
        finished.save(&self.checkpoint, key);
        self.add(finished);
    }

    /// Takes an item from an earlier build. A file that the user has since accepted, and perhaps
    /// edited, stays as it is.
    fn take_over(&mut self, item: &Item, mut finished: Finished) -> Result<()> {
        let root = self.session.project.root();
        if finished.wishes != finished::wishes(self.writer.plan) {
            finished.notes.push(format!(
                "{} was written before your latest comments; --fresh writes it again.",
                slashed(&item.path)
            ));
        }
        for change in std::mem::take(&mut finished.changes) {
            let now = std::fs::read(root.join(&change.path)).ok();
            if now == change.old {
                finished.changes.push(change);
            } else if now != change.new {
                finished.notes.push(format!(
                    "{} has changed since it was built, and stays as you have it; --fresh writes \
                     it again.",
                    slashed(&change.path)
                ));
            }
        }
        for change in &finished.changes {
            self.session.stage.redo(change)?;
        }
        self.add(finished);
        Ok(())
    }

    fn add(&mut self, finished: Finished) {
        let paths = finished.changes.iter().map(|change| change.path.clone());
        self.session.written.extend(paths);
        self.changes.extend(finished.changes);
        self.notes.extend(finished.notes);
    }

    /// Later files must not be tested against a failed one.
    fn take_back(&mut self, before: &[Change]) -> Result<()> {
        self.session.stage.revert_all_but(&[])?;
        for change in before {
            self.session.stage.redo(change)?;
        }
        Ok(())
    }

    fn conclude(mut self) -> Result<Built> {
        self.changes.sort_by(|one, other| one.path.cmp(&other.path));
        let failures: Vec<_> = self.unbuilt.iter().map(Unbuilt::note).collect();
        if self.unbuilt.len() == self.writer.items.len() {
            let message = format!(
                "no file passed, and nothing was changed.\n{}",
                failures.join("\n")
            );
            return Err(Kind::InvalidResult.because(message));
        }
        let proposal = Proposal {
            title: TITLE.into(),
            notes: [failures, self.notes].concat(),
            changes: self.changes,
            ..Proposal::default()
        };
        let proposal = if self.unbuilt.is_empty() {
            self.checkpoint.finish(proposal)
        } else {
            self.checkpoint.finish_in_part(proposal)
        };
        Ok(Built {
            proposal,
            unbuilt: self.unbuilt,
        })
    }
}

impl Unbuilt {
    fn note(&self) -> String {
        format!("{} is not built: {}", slashed(&self.path), self.reason)
    }
}

/// A note for each test of another skill that fails only under the new bases and middleware. No
/// model is asked.
async fn regressions(session: &AgentSession, items: &[Item]) -> Result<Vec<String>> {
    let copy = session.snapshot();
    let is_planned = |skill: &Skill| items.iter().any(|item| *item.path == *skill.path);
    let mut affected = Vec::new();
    for skill in copy.skills().filter(|skill| !is_planned(skill)) {
        let cascade = Cascade::resolve(&copy, skill);
        if cascade.involved().any(|level| is_planned(level)) {
            affected.push(skill.path.clone());
        }
    }

    let before = failing_tests(session, &session.project, &affected).await?;
    let mut notes = Vec::new();
    for failure in failing_tests(session, &copy, &affected).await? {
        let mut old_failures = before.iter();
        if !old_failures.any(|old| old.skill == failure.skill && old.case == failure.case) {
            notes.push(format!(
                "This breaks a test of {}: {}",
                failure.skill, failure.message
            ));
        }
    }
    Ok(notes)
}

async fn failing_tests(
    session: &AgentSession,
    snapshot: &Snapshot,
    paths: &[Arc<Path>],
) -> Result<Vec<TestResult>> {
    let skills = paths.iter().filter_map(|path| snapshot.at(path));
    let skills: Vec<_> = skills.cloned().collect();
    let job = session.job.silent_without_model();
    let tested = suite::test(&job, snapshot, &skills, &session.suite_options()).await?;
    let results = tested.iter().flat_map(|skill| skill.results());
    Ok(results.filter(|one| one.status == Status::Fail).collect())
}
