//! Pins what a skill does today: runs it several times, and keeps what held every time.

pub mod inputs;

use std::sync::Arc;

use serde_json::{Value, json};

use super::estimate::Estimate;
use super::recording;
use super::spending::Approval;
use super::trial::{self, TestSubject, Trial, TrialOptions};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, Case};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::event::Speaker;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;
use crate::base::text::{excerpt, json_in, plain};
use crate::model::replay::{ReplayModel, Setup};
use crate::runtime::pool::{self, Task};
use crate::runtime::{self, Job};

pub struct Baseline {
    /// As they stand in the file.
    pub written: Vec<Value>,
    pub cases: Vec<Case>,
    pub trials: Vec<Trial>,
    /// The file, and a recording for each case that needed a model.
    pub changes: Vec<Change>,
}

/// Constraints for what all the values at a pointer have in common.
fn common(pointer: &str, values: &[&Value], given: &[String], found: &mut Vec<Value>) {
    let at = |key: &str, value: Value| {
        if pointer.is_empty() {
            json!({key: value})
        } else {
            json!({"path": pointer, key: value})
        }
    };
    let kind = |value: &Value| match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    match values[0] {
        first if values.iter().all(|value| *value == first) => {
            found.push(at("equals", first.clone()))
        }
        first if values.iter().any(|value| kind(value) != kind(first)) => {}
        Value::Object(map) => {
            for key in map.keys() {
                if let Some(inner) = values
                    .iter()
                    .map(|value| value.get(key))
                    .collect::<Option<Vec<_>>>()
                {
                    common(
                        &format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")),
                        &inner,
                        given,
                        found,
                    );
                }
            }
        }
        first => {
            found.push(at("schema", json!({"type": kind(first)})));
            let echoed = given.iter().filter(|text| {
                values
                    .iter()
                    .all(|value| value.as_str().is_some_and(|value| value.contains(*text)))
            });
            found.extend(echoed.map(|text| at("contains", text.as_str().into())));
        }
    }
}

/// What held in all of these runs of one input.
pub fn constraints(args: &Value, trials: &[Trial]) -> Vec<Value> {
    let (first, mut found) = (&trials[0], Vec::new());
    if trials.iter().any(|trial| trial.error.is_some()) {
        let kind = |trial: &Trial| trial.error.as_ref().map(|failure| failure.kind);
        return trials
            .iter()
            .all(|trial| kind(trial) == kind(first))
            .then(|| json!({"throws": kind(first)}))
            .into_iter()
            .collect();
    }
    let given: Vec<_> = args
        .as_object()
        .into_iter()
        .flatten()
        .map(|(_, value)| plain(value))
        .filter(|text| text.len() >= 3)
        .collect();
    common(
        "",
        &trials.iter().map(|trial| &trial.result).collect::<Vec<_>>(),
        &given,
        &mut found,
    );
    let called = |trial: &Trial, name: &str| {
        trial
            .calls
            .iter()
            .any(|call| call.name == name && !call.was_refused)
    };
    let tools: std::collections::BTreeSet<_> = first.calls.iter().map(|call| &call.name).collect();
    found.extend(
        tools
            .into_iter()
            .filter(|name| trials.iter().all(|trial| called(trial, name)))
            .map(|name| json!({"called": name})),
    );
    let files = first.files.iter().map(|(name, _)| name).filter(|name| {
        trials
            .iter()
            .all(|trial| trial.files.iter().any(|(other, _)| other == *name))
    });
    found.extend(files.take(20).map(|name| json!({"file": name})));
    found
}

/// Inputs that a model finds realistic, as far as they fit `params`.
async fn realistic(job: &Job, skill: &Skill, params: Option<&Value>) -> Result<Vec<Value>> {
    let about = json!({"name": skill.name, "description": skill.description, "params": params, "instructions": excerpt(skill.body(), 4000)});
    let answer = json_in(&runtime::consult(job, "eval-inputs", about.to_string()).await?)
        .unwrap_or_default();
    let usable = answer["inputs"]
        .as_array()
        .into_iter()
        .flatten()
        .take(5)
        .filter_map(|input| match params {
            Some(params) => crate::base::schema::violations(params, &input["args"])
                .is_empty()
                .then(|| json!({"args": input["args"]})),
            None => Some(json!({"prompt": input["prompt"].as_str()?})),
        });
    let source = format!("model-written by {}", job.model("")?.name());
    Ok(usable
        .map(|mut input| {
            input["source"] = source.as_str().into();
            input
        })
        .collect())
}

pub async fn take(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    runs: usize,
) -> Result<Baseline> {
    let cascade = Cascade::resolve(snapshot, skill);
    if let Some(fault) = skill.broken.clone().or_else(|| {
        crate::analysis::check::structure::faults(&cascade)
            .into_iter()
            .next()
    }) {
        return Err(Kind::InvalidSkill.because(fault.to_string()));
    }
    let params = cascade.get("params").filter(|params| params.is_object());
    let mut inputs: Vec<_> = params
        .map(inputs::of)
        .unwrap_or_default()
        .into_iter()
        .map(|args| json!({"args": args}))
        .collect();
    let journal = super::journal::Journal::open(
        job,
        None,
        snapshot.root(),
        &format!("baseline {:?}", skill.path),
    );
    if job.model.is_some() {
        let file = journal.as_ref().map(|journal| journal.file("inputs"));
        let known = file.as_deref().map_or(Ok(Vec::new()), recording::load)?;
        let replay = ReplayModel::new(Setup {
            live: job.model.clone(),
            known,
            journal: file,
            ..Setup::default()
        });
        let more = realistic(
            &Job {
                model: Some(Ok(Arc::new(replay))),
                ..job.clone()
            },
            skill,
            params,
        )
        .await?;
        if more.is_empty() {
            job.events
                .say(Speaker::Notice, "the model suggested no usable input");
        }
        inputs.extend(more);
    }
    inputs.extend((inputs.is_empty() && params.is_none()).then(|| json!({"args": {}})));
    let path = Arc::from(cases::file(skill, "baseline.json"));
    let read = |written: &Value, id: String| {
        cases::evals::case(written, Case::new(id, &path))
            .map_err(|why| Kind::InvalidSkill.because(why))
    };
    let bare = inputs
        .iter()
        .zip(1..)
        .map(|(input, n)| read(input, format!("baseline-{n}")))
        .collect::<Result<Vec<_>>>()?;
    let estimate = Estimate::of_cases__new(
        job,
        snapshot,
        &[super::suite::SkillCases {
            skill: skill.clone(),
            cases: bare.clone(),
        }],
        runs,
    );
    Approval::of(job).confirm(job, estimate).await?;
    let subject = &TestSubject::new(snapshot, skill);
    let mut tasks = Vec::new();
    for (case, run) in bare
        .iter()
        .flat_map(|case| (0..runs).map(move |run| (case, run)))
    {
        let journal = journal
            .as_ref()
            .map(|journal| journal.file(&format!("{} {run}", case.id)));
        let plan = TrialOptions {
            project: snapshot.root().to_owned(),
            journal,
            ..TrialOptions::default()
        };
        tasks.push(Task::new(&case.id, move |job| async move {
            let trial = trial::run(&job, subject, case, &plan).await?;
            match &trial.played.broke {
                Some(_) if trial.is_stale => Err(crate::model::catalog::none_chosen(&format!(
                    "a baseline of `{}`",
                    skill.name
                ))),
                Some(failure) => Err(failure.clone()),
                None => Ok(trial),
            }
        }));
    }
    let trials = pool::all(job, job.width, tasks).await?;
    journal.inspect(super::journal::Journal::discard);
    let failures: Vec<_> = trials
        .iter()
        .filter_map(|trial| trial.error.as_ref())
        .collect();
    match failures.first() {
        Some(first) if failures.len() == trials.len() => {
            return Err(first.kind.because(format!(
                "every run of `{}` failed, so there is nothing to pin: {first}",
                skill.name
            )));
        }
        Some(first) => job.events.say(
            Speaker::Notice,
            &format!(
                "{} of {} runs failed, and a steady failure is pinned too: {first}",
                failures.len(),
                trials.len()
            ),
        ),
        None => {}
    }
    let mut baseline = Baseline {
        written: Vec::new(),
        cases: Vec::new(),
        trials: trials.clone(),
        changes: Vec::new(),
    };
    for ((input, case), trials) in inputs.iter().zip(&bare).zip(trials.chunks(runs)) {
        let held = constraints(&case.args, trials);
        if held.is_empty() {
            job.events.say(
                Speaker::Notice,
                &format!(
                    "nothing held every time for {}, so it is left out",
                    excerpt(&input.to_string(), 80)
                ),
            );
            continue;
        }
        let mut written = json!({"id": case.id});
        input
            .as_object()
            .into_iter()
            .flatten()
            .for_each(|(key, value)| written[key] = value.clone());
        written["constraints"] = held.into();
        baseline.cases.push(read(&written, case.id.clone())?);
        baseline.written.push(written);
        if !trials[0].played.takes.is_empty() {
            baseline.changes.push(Change::to(
                snapshot.root(),
                recording::path(skill, case),
                recording::bytes(&trials[0].played)?,
            ));
        }
    }
    if baseline.cases.is_empty() {
        return Err(Kind::InvalidResult.because(format!(
            "no input for `{}` gave anything to keep; add `examples` to its params",
            skill.name
        )));
    }
    let file = json!({"skill_name": skill.name, "about": format!("What held in {runs} runs of each input. It describes the skill as it was, right or wrong; edit freely."), "evals": baseline.written});
    baseline.changes.insert(
        0,
        Change::to(snapshot.root(), &*path, format!("{file:#}\n").into_bytes()),
    );
    Ok(baseline)
}
