//! Pins what a skill does at present: runs it several times on each of some inputs, and writes
//! what held every time as test cases.
//!
//! A baseline describes the skill, right or wrong. It shows that a later change altered something.

pub mod inputs;
mod invariants;

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::estimate::Estimate;
use super::journal::Journal;
use super::recording;
use super::selection::SkillCases;
use super::spending::Approval;
use super::trial::{self, TestSubject, Trial, TrialOptions};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, BASELINE_FILE, Case};
use crate::analysis::check::structure;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::event::Speaker;
use crate::base::failure::{Kind, Result};
use crate::base::schema;
use crate::base::stage::Change;
use crate::base::text::{excerpt, json_in};
use crate::model::catalog;
use crate::model::replay::{ReplayModel, ReplayOptions};
use crate::runtime::pool::{self, Task};
use crate::runtime::{self, Job};
use invariants::Invariant;

const MAX_SUGGESTED_INPUTS: usize = 5;

#[derive(Default)]
pub struct Baseline {
    /// The cases as they stand in the file.
    pub written: Vec<Value>,
    pub cases: Vec<Case>,
    /// Every run that was made.
    pub trials: Vec<Trial>,
    /// First `baseline.json`, and then a recording for each case that needed a model.
    pub changes: Vec<Change>,
}

/// `baseline.json`.
#[derive(Serialize)]
struct BaselineFile<'a> {
    skill_name: &'a str,
    about: String,
    evals: &'a [Value],
}

#[derive(Serialize)]
struct WrittenCase<'a> {
    id: &'a str,
    #[serde(flatten)]
    input: &'a CaseInput,
    constraints: Vec<Invariant>,
}

#[derive(Serialize)]
struct CaseInput {
    #[serde(flatten)]
    request: Request,
    /// Says so if a model wrote it.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Request {
    Args(Value),
    Prompt(String),
}

impl CaseInput {
    fn of_args(args: Value) -> Self {
        Self {
            request: Request::Args(args),
            source: None,
        }
    }
}

/// Runs each input `runs` times. It writes nothing: the files are among the baseline's `changes`.
pub async fn take(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    runs: usize,
) -> Result<Baseline> {
    let cascade = Cascade::resolve(snapshot, skill);
    let faults = structure::faults(&cascade);
    if let Some(fault) = skill.broken.as_ref().or(faults.first()) {
        return Err(Kind::InvalidSkill.because(fault.to_string()));
    }
    let purpose = format!("baseline {:?}", skill.path);
    let taker = BaselineTaker {
        job,
        subject: TestSubject::new(snapshot, skill),
        runs,
        file: cases::file(skill, BASELINE_FILE).into(),
        journal: Journal::open(job, None, snapshot.root(), &purpose),
    };

    let params = cascade.get("params").filter(|params| params.is_object());
    let inputs = taker.inputs(params).await?;
    let mut cases = Vec::new();
    for (input, number) in inputs.iter().zip(1..) {
        cases.push(taker.read_case(&json!(input), &format!("baseline-{number}"))?);
    }
    let selected = [SkillCases {
        skill: skill.clone(),
        cases: cases.clone(),
    }];
    let estimate = Estimate::of_cases(job, snapshot, &selected, runs);
    Approval::of(job).confirm(job, estimate).await?;

    let trials = taker.run_all(&cases).await?;
    if let Some(journal) = &taker.journal {
        journal.discard();
    }
    taker.report_failures(&trials)?;
    taker.pin(&inputs, &cases, trials)
}

struct BaselineTaker<'a> {
    job: &'a Job,
    subject: TestSubject,
    /// Of each input.
    runs: usize,
    /// The skill's `baseline.json`, relative to the project.
    file: Arc<Path>,
    journal: Option<Journal>,
}

impl BaselineTaker<'_> {
    /// Inputs made from the skill's `params` and, if there is a model, some that it suggests.
    async fn inputs(&self, params: Option<&Value>) -> Result<Vec<CaseInput>> {
        let from_schema = params.map(inputs::of).unwrap_or_default();
        let mut inputs: Vec<_> = from_schema.into_iter().map(CaseInput::of_args).collect();
        if self.job.model.is_some() {
            let job = self.journalled_job("inputs")?;
            let suggested = suggested_inputs(&job, &self.subject.skill, params).await?;
            if suggested.is_empty() {
                self.notice("the model suggested no usable input");
            }
            inputs.extend(suggested);
        }
        if inputs.is_empty() && params.is_none() {
            inputs.push(CaseInput::of_args(json!({})));
        }
        Ok(inputs)
    }

    /// The job, with a model whose answers go into the journal under this name.
    fn journalled_job(&self, name: &str) -> Result<Job> {
        let mut options = ReplayOptions {
            live: self.job.model.clone(),
            ..ReplayOptions::default()
        };
        if let Some(journal) = &self.journal {
            let file = journal.file(name);
            options.recorded = recording::load(&file)?;
            options.journal = Some(file);
        }
        Ok(Job {
            model: Some(Ok(Arc::new(ReplayModel::new(options)))),
            ..self.job.clone()
        })
    }

    /// Reads a case just as it will later be read from the file.
    fn read_case(&self, written: &Value, id: &str) -> Result<Case> {
        cases::read_case(written, Case::new(id, &self.file))
            .map_err(|why| Kind::InvalidSkill.because(why))
    }

    /// All runs of the first case, then all of the second, and so on.
    async fn run_all(&self, cases: &[Case]) -> Result<Vec<Trial>> {
        let mut tasks = Vec::new();
        for case in cases {
            for run in 0..self.runs {
                tasks.push(Task::new(&case.id, move |job| async move {
                    self.run_once(&job, case, run).await
                }));
            }
        }
        pool::all(self.job, self.job.parallelism, tasks).await
    }

    /// It fails if the model did, since that must not be pinned as the skill's behaviour.
    async fn run_once(&self, job: &Job, case: &Case, run: usize) -> Result<Trial> {
        let name = format!("{} {run}", case.id);
        let options = TrialOptions {
            project: self.subject.snapshot.root().to_owned(),
            journal: self.journal.as_ref().map(|journal| journal.file(&name)),
            ..TrialOptions::default()
        };
        let trial = trial::run(job, &self.subject, case, &options).await?;
        match &trial.played.model_failure {
            None => Ok(trial),
            Some(_) if trial.is_stale => {
                let purpose = format!("a baseline of `{}`", trial.skill);
                Err(catalog::no_model_chosen(&purpose))
            }
            Some(failure) => Err(failure.clone()),
        }
    }

    /// Some failed runs get a notice. If all failed, that is an error.
    fn report_failures(&self, trials: &[Trial]) -> Result<()> {
        let failures: Vec<_> = trials
            .iter()
            .filter_map(|trial| trial.error.as_ref())
            .collect();
        let Some(first) = failures.first() else {
            return Ok(());
        };
        if failures.len() == trials.len() {
            return Err(first.kind.because(format!(
                "every run of `{}` failed, so there is nothing to pin: {first}",
                self.subject.skill.name
            )));
        }
        self.notice(&format!(
            "{} of {} runs failed, and a steady failure is pinned too: {first}",
            failures.len(),
            trials.len()
        ));
        Ok(())
    }

    /// `cases` are the inputs as they were run, with no constraints yet.
    fn pin(&self, inputs: &[CaseInput], cases: &[Case], trials: Vec<Trial>) -> Result<Baseline> {
        let skill = &self.subject.skill;
        let root = self.subject.snapshot.root();
        let mut baseline = Baseline::default();
        for ((input, case), runs) in inputs.iter().zip(cases).zip(trials.chunks(self.runs)) {
            let constraints = invariants::of(&case.args, runs);
            if constraints.is_empty() {
                let input = excerpt(&json!(input).to_string(), 80);
                self.notice(&format!(
                    "nothing held every time for {input}, so it is left out"
                ));
                continue;
            }
            let written = json!(WrittenCase {
                id: &case.id,
                input,
                constraints
            });
            baseline.cases.push(self.read_case(&written, &case.id)?);
            baseline.written.push(written);
            let played = &runs[0].played;
            if !played.conversations.is_empty() {
                let path = recording::path(skill, case);
                baseline
                    .changes
                    .push(Change::to(root, path, recording::bytes(played)?));
            }
        }
        if baseline.cases.is_empty() {
            return Err(Kind::InvalidResult.because(format!(
                "no input for `{}` gave anything to keep; add `examples` to its params",
                skill.name
            )));
        }

        let file = BaselineFile {
            skill_name: &skill.name,
            about: format!(
                "What held in {} runs of each input. \
                 It describes the skill as it was, right or wrong; edit freely.",
                self.runs
            ),
            evals: &baseline.written,
        };
        let text = format!("{:#}\n", json!(file));
        baseline
            .changes
            .insert(0, Change::to(root, &*self.file, text.into_bytes()));
        baseline.trials = trials;
        Ok(baseline)
    }

    fn notice(&self, text: &str) {
        self.job.events.say(Speaker::Notice, text);
    }
}

/// What the model is told when it is asked for inputs.
#[derive(Serialize)]
struct SuggestionRequest<'a> {
    name: &'a str,
    description: &'a str,
    params: Option<&'a Value>,
    instructions: String,
}

/// Inputs that a model finds realistic: arguments that fit `params` or, without those, prompts.
async fn suggested_inputs(
    job: &Job,
    skill: &Skill,
    params: Option<&Value>,
) -> Result<Vec<CaseInput>> {
    let request = SuggestionRequest {
        name: &skill.name,
        description: &skill.description,
        params,
        instructions: excerpt(skill.body(), 4000),
    };
    let answer = runtime::consult(job, "eval-inputs", json!(request).to_string()).await?;
    let answer = json_in(&answer).unwrap_or_default();
    let Some(Value::Array(suggestions)) = answer.get("inputs") else {
        return Ok(Vec::new());
    };
    let source = format!("model-written by {}", job.model("")?.name());
    let inputs = suggestions
        .iter()
        .take(MAX_SUGGESTED_INPUTS)
        .filter_map(|suggestion| usable_request(suggestion, params))
        .map(|request| CaseInput {
            request,
            source: Some(source.clone()),
        });
    Ok(inputs.collect())
}

fn usable_request(suggestion: &Value, params: Option<&Value>) -> Option<Request> {
    let Some(params) = params else {
        let prompt = suggestion.get("prompt")?.as_str()?;
        return Some(Request::Prompt(prompt.to_owned()));
    };
    let args = suggestion.get("args").cloned().unwrap_or_default();
    if !schema::violations(params, &args).is_empty() {
        return None;
    }
    Some(Request::Args(args))
}
