//! Is the skill chosen when it should be, and only then?

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::host;
use super::journal::Journal;
use super::recording;
pub use super::shims::triggers::*; // shim
use crate::analysis::cases;
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::config;
use crate::base::disk::{self, Scratch};
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;
use crate::base::sync::lock;
use crate::base::text::{excerpt, json_in};
use crate::model::replay::{ReplayModel, Setup};
use crate::runtime::pool::{self, Task};
use crate::runtime::{self, Input, Job, RunEnv, Tool};

/// An agent often looks around before it loads a skill, so the first call does not settle it.
const TURNS: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    pub query: String,
    pub should_trigger: bool,
    /// Says so if a model wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

#[derive(Clone, Serialize)]
pub struct Outcome {
    #[serde(flatten)]
    pub query: Query,
    /// Of the runs that had no error.
    pub trigger_rate: Option<f64>,
    /// The other skills that were loaded, and how often.
    pub taken_by: BTreeMap<String, usize>,
    pub errors: Vec<String>,
}

#[derive(Clone, Serialize)]
pub struct Report {
    pub skill: String,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub queries: Vec<Outcome>,
    /// Its journal, if every call was made.
    #[serde(skip)]
    pub finished: Option<Journal>,
}

impl Outcome {
    pub fn is_right(&self) -> Option<bool> {
        self.trigger_rate
            .map(|rate| (rate >= 0.5) == self.query.should_trigger)
    }
}

pub fn file(snapshot: &Snapshot, skill: &Skill) -> Option<PathBuf> {
    let names = [
        "triggers.json",
        "eval_queries.json",
        "trigger_queries.json",
        "trigger-eval.json",
        "trigger_eval.json",
    ];
    names
        .map(|name| cases::file(skill, name))
        .into_iter()
        .find(|path| snapshot.has(path))
}

pub fn read(snapshot: &Snapshot, skill: &Skill, given: Option<&Path>) -> Result<Vec<Query>> {
    let none = || {
        Kind::NotFound.because(format!(
            "`{}` has no trigger queries; write {}, or let `test --triggers --draft` draft them",
            skill.name,
            disk::slashed(&cases::file(skill, "triggers.json"))
        ))
    };
    let path = given
        .map(Path::to_owned)
        .or_else(|| file(snapshot, skill))
        .ok_or_else(none)?;
    let text = config::read_text(&snapshot.root().join(&path))?
        .ok_or_else(|| Kind::NotFound.because(format!("there is no file {}", path.display())))?
        .text;
    let queries: Vec<Query> = serde_json::from_str(&text).map_err(|error| {
        Kind::Config.because(format!(
            "{}: {error}; it should be a list of {{query, should_trigger}}",
            disk::slashed(&path)
        ))
    })?;
    if queries.is_empty() {
        Err(none())
    } else {
        Ok(queries)
    }
}

/// The skills that an agent in this project would be offered: name and description.
pub fn listed_skills(snapshot: &Snapshot) -> Vec<ListedSkill> {
    crate::analysis::check::catalogue::listed(snapshot)
        .into_iter()
        .map(|skill| ListedSkill {
            name: skill.name.clone(),
            description: skill.description.clone(),
        })
        .collect()
}

/// The skills that the model loaded for one request.
async fn loaded(
    job: Job,
    catalogue: &[ListedSkill],
    target: &str,
    query: &str,
    journal: Option<PathBuf>,
) -> Result<Vec<String>> {
    let (folder, names) = (Scratch::new()?, Arc::new(Mutex::new(Vec::new())));
    let (seen, wanted) = (names.clone(), target.to_owned());
    let load: Arc<dyn Tool> = Arc::new(move |_, args: Value| {
        let is_target =
            *lock(&seen).push_mut(args["skill"].as_str().unwrap_or_default().to_owned()) == wanted;
        std::future::ready(if is_target {
            Err(Kind::Cancelled.because("the skill was chosen"))
        } else {
            Ok("Loaded. Go on with the request.".into())
        })
    });
    let args = host::offering(
        catalogue
            .iter()
            .map(|one| (one.name.as_str(), one.description.as_str())),
    );
    let known = journal.as_deref().map_or(Ok(Vec::new()), recording::load)?;
    let replay = ReplayModel::new(Setup {
        live: job.model.clone(),
        known,
        context: args.to_string(),
        places: vec![("{{work}}", disk::slashed(folder.path()))],
        journal,
    });
    let mut job = Job {
        model: Some(Ok(Arc::new(replay))),
        answers: None,
        approves: None,
        ..job
    };
    job.denied.extend(["shell", "#write"].map(Selector::parse));
    Arc::make_mut(&mut job.config).limits.agent_turns = TURNS;
    let run_env = RunEnv {
        mocks: Arc::new([("skill-load".to_owned(), load)].into()),
        ..RunEnv::project(&Snapshot::empty(folder.path()))
    };
    match runtime::run(
        &job,
        run_env,
        &host::skill(None),
        Input {
            args,
            request: Some(query.to_owned()),
            ..Input::default()
        },
    )
    .await
    {
        Err(failure)
            if job.cancel.is_cancelled()
                || !matches!(failure.kind, Kind::Cancelled | Kind::Limit) =>
        {
            Err(failure)
        }
        _ => Ok(std::mem::take(&mut *lock(&names))),
    }
}

pub async fn measure_among(
    job: &Job,
    catalogue: &[ListedSkill],
    skill: &str,
    queries: &[Query],
    runs: usize,
    journal: Option<&Journal>,
) -> Result<Report> {
    job.model("a trigger eval")?;
    if !catalogue.iter().any(|one| one.name == skill) {
        return Err(Kind::InvalidSkill.because(format!(
            "no agent would list `{skill}`: it is broken, hidden from models, has a role or has no description"
        )));
    }
    let mut tasks = Vec::new();
    for (query, run) in queries
        .iter()
        .flat_map(|query| (1..=runs).map(move |run| (query, run)))
    {
        let file = journal.map(|journal| {
            journal.file(&format!(
                "{run} {} {}",
                query.query,
                crate::base::text::short_hash(json!(catalogue).to_string().as_bytes())
            ))
        });
        tasks.push(Task::new(
            excerpt(&query.query, 60),
            move |job| async move { Ok(loaded(job, catalogue, skill, &query.query, file).await) },
        ));
    }
    Ok(Report::of(
        skill,
        queries,
        &pool::all(job, job.width, tasks).await?,
    ))
}

/// Against the project's real catalogue, going on from an interrupted run.
pub async fn measure__new(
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
    let journal = super::suite::journal(
        job,
        harness,
        snapshot.root(),
        &format!("triggers {:?}", skill.path),
        fresh,
    );
    let report = match harness {
        Some(harness) => {
            super::in_harness::triggers(
                job,
                harness,
                snapshot,
                skill,
                queries,
                runs,
                journal.as_ref(),
            )
            .await?
        }
        None => {
            measure_among(
                job,
                &listed_skills(snapshot),
                &skill.name,
                queries,
                runs,
                journal.as_ref(),
            )
            .await?
        }
    };
    Ok(Report {
        finished: journal.filter(|_| report.errors().next().is_none()),
        ..report
    })
}

impl Report {
    /// `runs` has the same number of entries for each query, in order.
    pub fn of(skill: &str, queries: &[Query], runs: &[Result<Vec<String>>]) -> Self {
        let outcome = |(query, runs): (&Query, &[Result<Vec<String>>])| {
            let (valid, mut taken_by): (Vec<_>, _) =
                (runs.iter().flatten().collect(), BTreeMap::new());
            valid
                .iter()
                .flat_map(|names| names.iter().collect::<std::collections::BTreeSet<_>>())
                .filter(|name| *name != skill && !name.is_empty())
                .for_each(|name| *taken_by.entry(name.clone()).or_default() += 1);
            let hits = valid
                .iter()
                .filter(|names| names.iter().any(|name| name == skill))
                .count();
            let errors = runs
                .iter()
                .filter_map(|run| run.as_ref().err().map(ToString::to_string))
                .collect();
            Outcome {
                query: query.clone(),
                trigger_rate: (!valid.is_empty()).then(|| hits as f64 / valid.len() as f64),
                taken_by,
                errors,
            }
        };
        let queries: Vec<_> = queries
            .iter()
            .zip(runs.chunks((runs.len() / queries.len().max(1)).max(1)))
            .map(outcome)
            .collect();
        let count = |should, right| {
            queries
                .iter()
                .filter(|found| {
                    found.query.should_trigger == should && found.is_right() == Some(right)
                })
                .count() as f64
        };
        let share = |others: f64| {
            Some(count(true, true) / (count(true, true) + others)).filter(|share| share.is_finite())
        };
        Self {
            skill: skill.to_owned(),
            finished: None,
            precision: share(count(false, false)),
            recall: share(count(true, false)),
            queries,
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &String> {
        self.queries.iter().flat_map(|found| &found.errors)
    }

    pub fn doc(&self) -> Doc {
        let share =
            |share: Option<f64>| share.map_or("unknown".into(), |share| format!("{share:.2}"));
        let wrong = self
            .queries
            .iter()
            .filter(|found| found.is_right() == Some(false))
            .map(|found| {
                let takers: Vec<_> = found.taken_by.keys().map(String::as_str).collect();
                let what = match (found.query.should_trigger, takers.is_empty()) {
                    (false, _) => "chosen wrongly".into(),
                    (true, true) => "missed, no skill chosen".into(),
                    (true, false) => format!("missed, taken by {}", takers.join(", ")),
                };
                row![Bad: what, Plain: excerpt(&found.query.query, 120)]
            });
        let mut doc = Doc::default();
        doc.heading(format!(
            "{}: precision {}, recall {}, over {} queries",
            self.skill,
            share(self.precision),
            share(self.recall),
            self.queries.len()
        ))
        .table(wrong);
        if let Some(first) = self.errors().next() {
            doc.text(
                Tone::Warning,
                format!(
                    "{} had errors and are not counted, as in: {first}",
                    crate::base::text::count(self.errors().count(), "run")
                ),
            );
        }
        if self.queries.iter().any(|found| {
            found
                .query
                .source
                .as_ref()
                .is_some_and(|source| source.contains("model"))
        }) {
            doc.text(
                Tone::Dim,
                "Some queries are model-written; read them before you trust the figures.",
            );
        }
        doc
    }
}

/// The queries' file with new, model-written queries added.
pub async fn draft(job: &Job, snapshot: &Snapshot, skill: &Skill) -> Result<Change> {
    let (model, path) = (job.model("drafting queries")?, file(snapshot, skill));
    let mut queries = if path.is_some() {
        read(snapshot, skill, None)?
    } else {
        Vec::new()
    };
    let neighbours: Vec<_> = listed_skills(snapshot)
        .into_iter()
        .filter(|one| one.name != skill.name)
        .take(40)
        .collect();
    let about = json!({"name": skill.name, "description": skill.description, "instructions": excerpt(skill.body(), 4000), "neighbours": neighbours});
    let answer = runtime::consult(job, "eval-queries", about.to_string()).await?;
    let drafted = json_in(&answer).and_then(|json| {
        serde_json::from_value::<Vec<Query>>(json.get("queries").unwrap_or(&json).clone()).ok()
    });
    let drafted = drafted.filter(|all| !all.is_empty()).ok_or_else(|| {
        Kind::Provider.because(format!(
            "the model's answer holds no queries: {}",
            excerpt(&answer, 200)
        ))
    })?;
    queries.extend(drafted.into_iter().map(|query| Query {
        source: Some(format!("model-written by {}", model.name())),
        ..query
    }));
    Ok(Change::to(
        snapshot.root(),
        path.unwrap_or_else(|| cases::file(skill, "triggers.json")),
        format!("{:#}\n", json!(queries)).into_bytes(),
    ))
}

#[derive(Clone)]
pub struct ListedSkill {
    pub name: String,
    pub description: String,
}

impl Serialize for ListedSkill {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        [&self.name, &self.description].serialize(serializer)
    }
}

pub struct TriggerOptions<'a> {
    pub harness: Option<&'a crate::model::harness::Harness>,
    pub runs: usize,
    pub fresh: bool,
}
