//! Builds or improves a skill against gold cases. Code orchestrates; the roles are library skills.
//!
//! The state is saved after every step and each model call is journalled, so a step that is done again
//! after a kill costs nothing.

mod autoresearch;
pub mod brief;
mod builder;
mod consensus;
pub mod estimate;
pub mod interview;
pub mod panel;
pub mod records;
pub mod report;
pub mod score;
pub mod state;
pub mod status;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use state::{BuildState, Files, Phase};

use crate::analysis::project::Snapshot;
use crate::base::event::{Event, SpanKind, Usage};
use crate::base::failure::{Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::sync::lock;
use crate::base::{config, disk};
use crate::eval::record::{self, Journal};
use crate::model::replay::{ReplayModel, Setup};
use crate::model::spend_limit::{Cap, SpendLimit};
use crate::runtime::{self, Job};

#[derive(Clone)]
pub struct Options {
    /// The most experiments in this run.
    pub experiments: Option<usize>,
    /// Gets the state after every step.
    pub watcher: Arc<dyn Fn(&BuildState) + Send + Sync>,
}

pub struct Factory {
    job: Job,
    snapshot: Snapshot,
    state: BuildState,
    folder: PathBuf,
    journal: Journal,
    spent: Arc<Mutex<Usage>>,
    options: Options,
    /// The state is the skill's build. One that is only evaluated must never be saved over that.
    is_building: bool,
    _lock: std::fs::File,
}

pub fn folder(name: &str) -> String {
    format!("factory/{}", record::file_stem(name))
}

impl Factory {
    pub fn open(
        job: &Job,
        snapshot: &Snapshot,
        state: BuildState,
        options: Options,
    ) -> Result<Self> {
        let (folder, spent) = (
            config::own_folder(snapshot.root(), &folder(&state.brief.name))?,
            Arc::new(Mutex::new(state.spent)),
        );
        let counted = spent.clone();
        let events = job.events.tapped(move |event| {
            if let Event::Usage { usage, .. } = event {
                *lock(&counted) += *usage;
            }
        });
        let spend_limit = SpendLimit::new(
            Cap {
                tokens: state.brief.budget.max_tokens,
                cost: None,
            },
            "this build (raise it with --budget-tokens, or go on in the workbench)",
        );
        spend_limit.add(state.spent);
        let job = Job {
            events,
            ..job.clone()
        }
        .capped(spend_limit);
        let journal = Journal::at(
            config::own_folder(
                snapshot.root(),
                &format!("{}/journal", self::folder(&state.brief.name)),
            )?
            .join(&state.id),
        );
        Ok(Self {
            job,
            snapshot: snapshot.clone(),
            _lock: disk::lock(&folder)?,
            journal,
            state,
            folder,
            spent,
            options,
            is_building: false,
        })
    }

    /// The job, with its calls kept under a name. `work` is a folder that they may mention.
    fn journalled(&self, job: &Job, name: &str, work: Option<&std::path::Path>) -> Result<Job> {
        let (file, places) = (
            self.journal.file(name),
            work.map(|work| ("{{work}}", disk::slashed(work)))
                .into_iter()
                .collect(),
        );
        let replay = ReplayModel::new(Setup {
            live: Some(job.model("the factory")),
            known: record::load(&file)?,
            places,
            journal: Some(file),
            ..Setup::default()
        });
        Ok(Job {
            model: Some(Ok(Arc::new(replay))),
            ..job.clone()
        })
    }

    /// Asks a role that has no tools, once more if `read` refuses its answer. Refused answers are not
    /// kept, so that resuming asks afresh.
    async fn ask<T>(
        &self,
        job: &Job,
        role: &str,
        name: &str,
        message: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Result<T, String>> {
        let job = self.journalled(job, name, None)?;
        let why = match read(&runtime::consult(&job, role, message.to_owned()).await?) {
            Ok(value) => return Ok(Ok(value)),
            Err(why) => why,
        };
        Ok(read(
            &runtime::consult(
                &job,
                role,
                format!("{message}\n\nAn earlier answer was refused: {why}"),
            )
            .await?,
        )
        .inspect_err(|_| _ = std::fs::remove_file(self.journal.file(name))))
    }

    fn save(&mut self) -> Result<()> {
        self.state.spent = *lock(&self.spent);
        (self.options.watcher)(&self.state);
        records::write(&self.folder, &self.state)
    }

    async fn phase(&mut self) -> Result<Option<Phase>> {
        Ok(Some(match self.state.phase {
            Phase::Research => self.research().await.map(|()| Phase::Draft)?,
            Phase::Draft => self.draft().await.map(|()| Phase::Autoresearch)?,
            Phase::Autoresearch => match self.autoresearch().await? {
                false => return Ok(None),
                true if self.state.brief.is_loop_only() => Phase::Report,
                true => Phase::Verify,
            },
            Phase::Verify => self.verify().await?,
            Phase::Report | Phase::Done => self.score_unseen().await.map(|()| Phase::Done)?,
        }))
    }

    /// Goes on to the end, or to this run's budget.
    pub async fn run(mut self) -> Result<BuildState> {
        self.is_building = true;
        self.state.stopped = None;
        self.save()?;
        let whole = self.job.events.clone();
        while self.state.phase != Phase::Done {
            let mut span = whole.begin(
                SpanKind::Task,
                &format!("{:?}", self.state.phase).to_lowercase(),
                &serde_json::Value::Null,
            );
            self.job.events = span.events.clone();
            let outcome = self.phase().await;
            span.end(&outcome.clone().map(|_| serde_json::Value::Null));
            match &outcome {
                Ok(Some(next)) => self.state.phase = *next,
                Ok(None) => {
                    self.state.stopped =
                        Some("this run's experiments are spent; starting it again goes on".into())
                }
                Err(failure) => self.state.stopped = Some(failure.message.clone()),
            }
            self.save()?;
            if outcome?.is_none() {
                break;
            }
        }
        Ok(self.state.clone())
    }
}

/// Esc and Ctrl-C drop the work; the handoff still has to say so.
impl Drop for Factory {
    fn drop(&mut self) {
        if self.is_building && self.job.cancel.is_cancelled() && self.state.phase != Phase::Done {
            self.state.stopped = Some("the user stopped it".into());
            let _ = self.save();
        }
    }
}

impl BuildState {
    pub fn is_blocked(&self) -> bool {
        self.panels
            .last()
            .is_some_and(|panel| panel.verdict == consensus::Verdict::Block)
    }

    /// The skill's own files and nothing of the process. They were made from `original`, so a file that a
    /// person has changed since is not overwritten.
    pub fn proposal(&self, root: &std::path::Path) -> Result<Proposal> {
        if self.is_blocked() {
            return Err(Kind::InvalidResult.because(format!(
                "the panel blocked `{}`; its report is in .skilldeck/{}",
                self.brief.name,
                folder(&self.brief.name)
            )));
        }
        let side =
            |files: &Files, path: &String| files.get(path).map(|text| text.clone().into_bytes());
        let paths: std::collections::BTreeSet<_> =
            self.original.keys().chain(self.best.keys()).collect();
        let changes = paths.into_iter().map(|path| Change {
            path: path.into(),
            old: side(&self.original, path),
            new: side(&self.best, path),
        });
        let changes = changes
            .filter(|change| {
                change.old != change.new
                    && std::fs::read(root.join(&change.path)).ok() != change.new
            })
            .collect();
        Ok(Proposal {
            title: format!("factory's {}", self.brief.name),
            notes: vec![self.claim()],
            changes,
        })
    }
}
