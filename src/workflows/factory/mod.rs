//! Builds or improves a skill against gold cases. Code leads, and each role is a library skill.
//!
//! A build starts from a `brief`, which the `interview` can ask for. Its phases are research and a
//! draft (`drafting`), a loop of measured edits (`autoresearch`, `contest`), a review by the `panel`, and a
//! last score on cases that were held out throughout (`split`).
//!
//! No role that edits the skill ever sees a held-out case (`roles`). The `state` is saved after
//! every step and each model call is journalled, so a step that is done again after a kill costs
//! nothing.

mod autoresearch;
pub mod brief;
mod chart;
mod claims;
mod contest;
mod drafting;
mod edit;
pub mod estimate;
pub mod interview;
pub mod panel;
mod process_files;
mod report;
mod roles;
mod score;
mod split;
pub mod state;
pub mod status;

use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use self::autoresearch::LoopEnd;
use self::state::{BuildState, Phase};
use crate::analysis::project::Snapshot;
use crate::base::event::{Event, SpanKind, Usage};
use crate::base::failure::Result;
use crate::base::sync::lock;
use crate::base::{config, disk};
use crate::eval::journal::Journal;
use crate::eval::recording;
use crate::model::Model;
use crate::model::spend_limit::{MaxSpend, SpendLimit};
use crate::runtime::Job;

#[derive(Clone)]
pub struct Options {
    /// The most experiments in this run.
    pub experiments: Option<usize>,
    /// Scores the outputs, in place of the job's model.
    pub judge: Option<Arc<dyn Model>>,
    /// Gets the state after every step.
    pub watcher: Arc<dyn Fn(&BuildState) + Send + Sync>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            experiments: None,
            judge: None,
            watcher: Arc::new(|_| {}),
        }
    }
}

/// One run of a build, or one evaluation.
pub struct Factory {
    job: Job,
    snapshot: Snapshot,
    state: BuildState,
    /// Of the process files.
    folder: PathBuf,
    journal: Journal,
    /// By the whole build, earlier runs included.
    spent: Arc<Mutex<Usage>>,
    options: Options,
    /// The state is the skill's build. One that is only evaluated must never be saved over that.
    is_building: bool,
    /// Keeps a second run on the same skill out.
    _lock: File,
}

/// The folder of a skill's build, inside `.skilldeck`.
pub fn folder(name: &str) -> String {
    format!("factory/{}", recording::file_stem(name))
}

impl Factory {
    pub fn open(
        job: &Job,
        snapshot: &Snapshot,
        state: BuildState,
        mut options: Options,
    ) -> Result<Self> {
        let name = folder(&state.brief.name);
        let folder = config::state_folder(snapshot.root(), &name)?;
        let journals = config::state_folder(snapshot.root(), &format!("{name}/journal"))?;
        let spent = Arc::new(Mutex::new(state.spent));
        let limit = spend_limit(&state);
        options.judge = options.judge.map(|judge| limit.guard(judge));
        Ok(Self {
            _lock: disk::lock(&folder)?,
            job: counting_usage(job, spent.clone()).with_spend_limit(limit),
            snapshot: snapshot.clone(),
            journal: Journal::at(journals.join(&state.id)),
            state,
            folder,
            spent,
            options,
            is_building: false,
        })
    }

    /// Goes on to the end of the build, or until this run's experiments are spent.
    pub async fn run(mut self) -> Result<BuildState> {
        self.is_building = true;
        self.state.stopped = None;
        self.save()?;
        let build_events = self.job.events.clone();
        while self.state.phase != Phase::Done && self.state.stopped.is_none() {
            let title = self.state.phase.to_string().to_lowercase();
            let mut span = build_events.begin(SpanKind::Task, &title, &Value::Null);
            self.job.events = span.events.clone();
            let outcome = self.advance().await;
            span.end(&outcome.clone().map(|()| Value::Null));
            if let Err(failure) = &outcome {
                self.state.stopped = Some(failure.message.clone());
            }
            self.save()?;
            outcome?;
        }
        Ok(self.state.clone())
    }

    /// Does the work of the current phase. Then the state is in the next phase, or says why it
    /// stopped.
    async fn advance(&mut self) -> Result<()> {
        self.state.phase = match self.state.phase {
            Phase::Research => {
                self.research().await?;
                Phase::Draft
            }
            Phase::Draft => {
                self.draft().await?;
                Phase::Autoresearch
            }
            Phase::Autoresearch => match self.autoresearch().await? {
                LoopEnd::Finished if self.state.brief.is_loop_only() => Phase::Report,
                LoopEnd::Finished => Phase::Verify,
                LoopEnd::RunLimit => {
                    let why = "this run's experiments are spent; starting it again goes on";
                    self.state.stopped = Some(why.into());
                    Phase::Autoresearch
                }
            },
            Phase::Verify => self.hold_panel().await?,
            Phase::Report | Phase::Done => {
                self.score_unseen().await?;
                Phase::Done
            }
        };
        Ok(())
    }

    fn save(&mut self) -> Result<()> {
        self.state.spent = *lock(&self.spent);
        (self.options.watcher)(&self.state);
        process_files::write(&self.folder, &self.state)
    }
}

/// Ctrl-C drops the work; the handoff still has to say so.
impl Drop for Factory {
    fn drop(&mut self) {
        if self.is_building && self.job.cancel.is_cancelled() && self.state.phase != Phase::Done {
            self.state.stopped = Some("the user stopped it".into());
            let _ = self.save();
        }
    }
}

/// The brief's budget for the whole build, less what earlier runs have spent.
fn spend_limit(state: &BuildState) -> SpendLimit {
    let max_spend = MaxSpend {
        tokens: state.brief.budget.max_tokens,
        cost: None,
    };
    let owner = "this build (raise it with --budget-tokens, or go on in the workbench)";
    let spend_limit = SpendLimit::new(max_spend, owner);
    spend_limit.add(state.spent);
    spend_limit
}

fn counting_usage(job: &Job, spent: Arc<Mutex<Usage>>) -> Job {
    let mut job = job.clone();
    job.events = job.events.with_listener(move |event| {
        if let Event::Usage { usage, .. } = event {
            *lock(&spent) += *usage;
        }
    });
    job
}
