//! Trigger evals: is the skill chosen when it should be, and only then?
//!
//! An agent sees the name and description of every listed skill, and is given each query several
//! times. What counts is which skills it loads; the work that it would then do is not waited for.

mod in_harness;
mod queries;
mod report;

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::{future, mem};

use serde_json::{Value, json};

pub use super::plain_agent::ListedSkill;
pub use queries::{Query, draft, file, listed_skills, listed_with_name, read};
pub use report::Report;

use super::journal::{Journal, JournalOptions};
use super::plain_agent::{self, SKILL_LOAD};
use super::recording;
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::{self, Scratch};
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;
use crate::base::text::{excerpt, short_hash};
use crate::model::harness::Harness;
use crate::model::replay::{Placeholder, ReplayModel, ReplayOptions};
use crate::runtime::pool::{self, Task};
use crate::runtime::{self, Input, Job, RunEnv, Tool};
use in_harness::HarnessTriggers;

/// An agent often looks around before it loads a skill, so its first call does not settle a query.
const MAX_TURNS: usize = 4;

pub struct TriggerOptions<'a> {
    /// Run in this real agent, instead of with the job's model.
    pub harness: Option<&'a Harness>,
    /// Of each query.
    pub runs: usize,
    /// Forget an interrupted run instead of resuming it.
    pub fresh: bool,
}

/// Measures a skill among all that the project lists. An interrupted run is resumed.
pub async fn measure(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Skill,
    queries: &[Query],
    options: &TriggerOptions<'_>,
) -> Result<Report> {
    let TriggerOptions {
        harness,
        runs,
        fresh,
    } = *options;
    let purpose = format!("triggers {:?}", skill.path);
    let journal = Journal::start(
        job,
        snapshot.root(),
        &JournalOptions {
            purpose,
            harness,
            fresh,
        },
    );
    let mut report = if let Some(harness) = harness {
        let triggers = HarnessTriggers::new(harness, snapshot, skill);
        triggers
            .measure(job, queries, runs, journal.as_ref())
            .await?
    } else {
        let listed = listed_skills(snapshot, skill);
        measure_among(job, &listed, &skill.name, queries, runs, journal.as_ref()).await?
    };
    if report.errors().next().is_none() {
        report.finished = journal;
    }
    Ok(report)
}

/// Measures the skill with this name among the `listed` ones, with the job's model.
pub async fn measure_among(
    job: &Job,
    listed: &[ListedSkill],
    skill: &str,
    queries: &[Query],
    runs: usize,
    journal: Option<&Journal>,
) -> Result<Report> {
    job.model("a trigger eval")?;
    if !listed.iter().any(|listed| listed.name == skill) {
        return Err(Kind::InvalidSkill.because(format!(
            "no agent would list `{skill}`: \
             it is broken, hidden from models, has a role or has no description"
        )));
    }
    let listing_hash = short_hash(json!(listed).to_string().as_bytes());
    let mut tasks = Vec::new();
    for Query { query, .. } in queries {
        for run in 1..=runs {
            let file =
                journal.map(|journal| journal.file(&format!("{run} {query} {listing_hash}")));
            // A failure is the task's result, so that it does not stop the other runs.
            tasks.push(Task::new(excerpt(query, 60), move |job| async move {
                Ok(skills_loaded_for(job, listed, skill, query, file).await)
            }));
        }
    }
    let loaded = pool::all(job, job.parallelism, tasks).await?;
    Ok(Report::new(skill, queries, &loaded))
}

/// The names of the skills that the model loads for one query, up to and including `target`.
async fn skills_loaded_for(
    mut job: Job,
    listed: &[ListedSkill],
    target: &str,
    query: &str,
    journal: Option<PathBuf>,
) -> Result<Vec<String>> {
    let folder = Scratch::new()?;
    let args = plain_agent::args(listed);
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
            path: disk::slashed(folder.path()),
        }],
        journal,
        ..ReplayOptions::default()
    });
    job.model = Some(Ok(Arc::new(replay)));
    job.answerer = None;
    job.approver = None;
    job.denied.extend(["shell", "#write"].map(Selector::parse));
    Arc::make_mut(&mut job.config).limits.agent_turns = MAX_TURNS;

    let loaded = Arc::new(Mutex::new(Vec::new()));
    let load_tool = mock_load_tool(target.to_owned(), loaded.clone());
    let run_env = RunEnv {
        mocks: Arc::new([(SKILL_LOAD.to_owned(), load_tool)].into()),
        ..RunEnv::project(&Snapshot::empty(folder.path()))
    };
    let input = Input {
        args,
        request: Some(query.to_owned()),
        ..Input::default()
    };
    if let Err(failure) = runtime::run(&job, run_env, &plain_agent::skill(None), input).await {
        // The run is meant to end at the target, or at the limit on turns.
        let is_expected = matches!(failure.kind, Kind::Cancelled | Kind::Limit);
        if !is_expected || job.cancel.is_cancelled() {
            return Err(failure);
        }
    }
    Ok(mem::take(&mut *lock(&loaded)))
}

/// Stands in for `skill-load`: it notes each name, and cancels the run when that is `target`.
fn mock_load_tool(target: String, loaded: Arc<Mutex<Vec<String>>>) -> Arc<dyn Tool> {
    Arc::new(move |_, args: Value| {
        let name = args
            .get("skill")
            .and_then(Value::as_str)
            .unwrap_or_default();
        lock(&loaded).push(name.to_owned());
        future::ready(if name == target {
            Err(Kind::Cancelled.because("the skill was chosen"))
        } else {
            Ok("Loaded. Go on with the request.".into())
        })
    })
}
