//! Puts queries to the job's model, and notes which skills it loads.

use std::future;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use super::report::{Loaded, needs_another_run};
use crate::analysis::cases::queries::Query;
use crate::analysis::profile::tools::{self, Selector};
use crate::analysis::project::Snapshot;
use crate::base::disk::{self, Scratch};
use crate::base::failure::{Kind, Result};
use crate::base::text::{estimate_tokens, excerpt, short_hash};
use crate::eval::journal::Journal;
use crate::eval::plain_agent::{self, ListedSkill, SKILL_LOAD};
use crate::eval::recording;
use crate::eval::runs::Runs;
use crate::model::replay::{Placeholder, ReplayModel, ReplayOptions};
use crate::runtime::pool::{self, Task};
use crate::runtime::{self, Input, Job, RunEnv, Tool};

/// An agent often looks around before it loads a skill, so its first call does not settle a query.
const MAX_TURNS: usize = 4;
/// Providers cache no shorter start of a request.
const MIN_CACHED_TOKENS: usize = 1024;

pub struct Chooser<'a> {
    pub listed: &'a [ListedSkill],
    /// The skill under test.
    pub skill: &'a str,
    pub runs: Runs,
    pub journal: Option<&'a Journal>,
}

impl Chooser<'_> {
    /// For each query, what each of its runs loaded. A failed run does not stop the others.
    pub async fn ask_all(&self, job: &Job, queries: &[Query]) -> Result<Vec<Vec<Loaded>>> {
        // One folder for all, which none may write in. Its path is in the system prompt, and
        // providers can cache that only if it is the same each time.
        let folder = Scratch::new()?;
        let folder = folder.path();
        let tasks = |queries: &[Query]| -> Vec<_> {
            let texts = queries.iter().map(|it| it.query.clone());
            let task = |query: String| {
                Task::new(excerpt(&query, 60), move |job| async move {
                    Ok(self.ask(&job, &query, folder).await)
                })
            };
            texts.map(task).collect()
        };
        // Requests that start together all miss the cache, so one query goes ahead to fill it.
        let is_cached = estimate_tokens(&json!(self.listed).to_string()) >= MIN_CACHED_TOKENS;
        let (first, rest) = queries.split_at(usize::from(is_cached).min(queries.len()));
        let mut loaded = Vec::new();
        for batch in [first, rest].into_iter().filter(|it| !it.is_empty()) {
            loaded.extend(pool::all(job, job.parallelism, tasks(batch)).await?);
        }
        Ok(loaded)
    }

    async fn ask(&self, job: &Job, query: &str, folder: &Path) -> Vec<Loaded> {
        let listing_hash = short_hash(json!(self.listed).to_string().as_bytes());
        let mut runs = Vec::new();
        while needs_another_run(self.runs, self.skill, &runs) {
            let name = format!("{} {query} {listing_hash}", runs.len() + 1);
            let file = self.journal.map(|journal| journal.file(&name));
            runs.push(self.ask_once(job.clone(), query, folder, file).await);
        }
        runs
    }

    async fn ask_once(
        &self,
        mut job: Job,
        query: &str,
        folder: &Path,
        journal: Option<PathBuf>,
    ) -> Loaded {
        let args = plain_agent::args(self.listed, None);
        let recorded = match &journal {
            Some(file) => recording::load(file)?,
            None => Vec::new(),
        };
        let replay = ReplayModel::new(ReplayOptions {
            live: job.model.clone(),
            recorded,
            context: args.to_string(),
            placeholders: vec![Placeholder {
                mark: "{{work}}",
                path: disk::slashed(folder),
            }],
            journal,
            ..ReplayOptions::default()
        });
        job.model = Some(Ok(Arc::new(replay.clone())));
        job.answerer = None;
        job.approver = None;
        job.denied.extend(["shell", "#write"].map(Selector::parse));
        Arc::make_mut(&mut job.config).limits.agent_turns = MAX_TURNS;

        let run_env = RunEnv {
            mocks: Arc::new([(SKILL_LOAD.to_owned(), self.load_tool())].into()),
            ..RunEnv::project(&Snapshot::empty(folder))
        };
        let input = Input {
            args,
            request: Some(query.to_owned()),
            ..Input::default()
        };
        if let Err(failure) = runtime::run(&job, run_env, &plain_agent::skill(None), input).await {
            // The run is meant to end at the choice, or at the limit on turns.
            let is_expected = matches!(failure.kind, Kind::Cancelled | Kind::Limit);
            if !is_expected || job.cancel.is_cancelled() {
                return Err(failure);
            }
        }
        // The last turn may load several skills, of which only the first was carried out.
        let played = replay.summary().conversations;
        let turns = played.iter().flat_map(|conversation| &conversation.turns);
        let calls = turns.flat_map(|turn| &turn.calls);
        let loads = calls.filter(|call| tools::own_name(&call.name) == SKILL_LOAD);
        let mut names: Vec<_> = loads.filter_map(|it| requested(&it.args().ok()?)).collect();
        names.retain(|name| self.listed.iter().any(|skill| skill.name == *name));
        Ok(names)
    }

    /// Stands in for `skill-load`, and ends the run as soon as a skill is chosen.
    fn load_tool(&self) -> Arc<dyn Tool> {
        let names: Vec<_> = self.listed.iter().map(|skill| skill.name.clone()).collect();
        Arc::new(move |_, args: Value| {
            future::ready(Err(match requested(&args) {
                Some(name) if names.contains(&name) => {
                    Kind::Cancelled.because("a skill was chosen")
                }
                Some(_) => Kind::NotFound.because("there is no such skill"),
                None => Kind::InvalidArgs.because("give the skill's name as `skill`"),
            }))
        })
    }
}

/// Without the plugin's name, if the model put that in front.
fn requested(args: &Value) -> Option<String> {
    Some(args["skill"].as_str()?.rsplit(':').next()?.to_owned())
}
