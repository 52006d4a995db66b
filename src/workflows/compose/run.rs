//! Runs a plan on the pool.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{RwLock, watch};

use super::PlanAnalysis;
use super::analysis::Contract;
use super::plan::{OnFailure, StepKind};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill, strings};
use crate::base::doc::{Doc, Tone, row};
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::base::text::{excerpt, flow, short_hash};
use crate::base::{config, schema};
use crate::model::spend_limit::{Cap, SpendLimit};
use crate::runtime::pool::roster::Roster;
use crate::runtime::pool::{Needs, Task};
use crate::runtime::{self, Input, Job, RunEnv};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepStatus {
    Done,
    Failed,
    Pending,
}

#[derive(Clone, Serialize)]
pub struct StepOutcome {
    pub id: String,
    pub status: StepStatus,
    pub result: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Failure>,
    /// It was finished by an earlier run.
    pub resumed: bool,
}

/// The finished steps' results, each under a hash of the step and of all that led to it.
#[derive(Default, Serialize, Deserialize)]
struct Journal {
    finished: BTreeMap<String, Value>,
}

pub struct Options {
    /// Tells this plan's journal from others'.
    pub name: String,
    pub resumes: bool,
    pub paused: watch::Receiver<bool>,
}

struct Execution<'a> {
    analysis: &'a PlanAnalysis,
    snapshot: &'a Snapshot,
    keys: Vec<String>,
    file: String,
    journal: Mutex<Journal>,
    /// A step that is run again is out of the plan's order, so it runs alone. Holds those that were.
    floor: RwLock<Vec<usize>>,
}

impl Execution<'_> {
    fn result(&self, step: usize) -> Option<Value> {
        lock(&self.journal).finished.get(&self.keys[step]).cloned()
    }

    fn keep(&self, job: &Job, step: usize, result: &Value) {
        let journal = &mut *lock(&self.journal);
        journal
            .finished
            .insert(self.keys[step].clone(), result.clone());
        let hidden = Journal {
            finished: journal
                .finished
                .iter()
                .map(|(key, result)| (key.clone(), job.events.secrets().hide_in(result)))
                .collect(),
        };
        if let Err(failure) =
            config::write_own(self.snapshot.root(), "compose", &self.file, &hidden)
        {
            job.events.say(
                Speaker::Notice,
                &format!("this step cannot be resumed from: {failure}"),
            );
        }
    }

    fn inputs(&self, step: usize) -> impl Iterator<Item = &Contract> {
        self.analysis
            .contracts
            .iter()
            .filter(move |contract| contract.steps.1 == step)
    }

    fn take(contract: &Contract, result: &Value) -> Result<Value> {
        let broken = |why: &str| {
            Kind::InvalidArgs.because(format!(
                "{} needs `{}` from {}, {why}",
                contract.target, contract.field, contract.source
            ))
        };
        let value = contract
            .pick(result)
            .ok_or_else(|| broken("which did not give it"))?;
        let faults = if contract.shape.is_object() && !contract.shape.to_string().contains("$ref") {
            schema::violations(&contract.shape, value)
        } else {
            Vec::new()
        };
        faults.first().map_or_else(
            || Ok(value.clone()),
            |fault| Err(broken(&format!("which does not fit: {fault}"))),
        )
    }

    fn backtracks(&self, contract: &Contract) -> bool {
        [contract.steps.0, contract.steps.1]
            .iter()
            .any(|&step| self.analysis.plan.steps[step].on_failure == OnFailure::Backtrack)
    }

    fn unmet(&self, step: usize) -> Vec<&Contract> {
        self.inputs(step)
            .filter(|contract| {
                self.backtracks(contract)
                    && Self::take(contract, &self.result(contract.steps.0).unwrap_or_default())
                        .is_err()
            })
            .collect()
    }

    async fn invoke(
        &self,
        job: &Job,
        index: usize,
        skill: &Arc<Skill>,
        args: Value,
        remark: Option<String>,
    ) -> Result<Value> {
        let step = &self.analysis.plan.steps[index];
        let intent = (skill.kind() == skill::Kind::Markdown && !step.intent.is_empty())
            .then(|| step.intent.clone());
        let request = [intent, remark]
            .into_iter()
            .flatten()
            .reduce(|intent, remark| format!("{intent}\n\n{remark}"));
        let writes = (step.kind.is_none() || !step.writes.is_empty()).then(|| step.writes.clone());
        let run_env = RunEnv {
            writes,
            may_write_git: step.kind == Some(StepKind::Git),
            ..RunEnv::project(self.snapshot)
        };
        runtime::run(
            job,
            run_env,
            skill,
            Input {
                args,
                request,
                ..Input::default()
            },
        )
        .await
    }

    fn args(&self, index: usize) -> Result<Value> {
        let mut args = Value::from(self.analysis.plan.steps[index].args.clone());
        for contract in self.inputs(index) {
            args[&contract.argument] =
                Self::take(contract, &self.result(contract.steps.0).unwrap_or_default())?;
        }
        Ok(args)
    }

    /// Gives the result, and the declared keys that it lacks. A model is sent back for those; code cannot be,
    /// so its partial result is let through, to be judged by what the later steps need.
    async fn attempt(
        &self,
        job: &Job,
        index: usize,
        remark: Option<String>,
    ) -> Result<(Value, Vec<String>)> {
        let cascade = self.analysis.cascades[index]
            .as_ref()
            .ok_or_else(|| Kind::NotFound.because("the step has no skill"))?;
        let (mut skill, mut promised) = (cascade.skill().clone(), Value::Null);
        let is_code = skill.kind() == skill::Kind::Code
            || skill.compiled.as_ref().is_some_and(|module| module.fresh);
        if let Some(mut returns) = schema::of_result(&cascade.metadata().into()).filter(|_| is_code)
        {
            promised = returns
                .as_object_mut()
                .and_then(|returns| returns.remove("required"))
                .unwrap_or_default();
            skill = Arc::new(
                skill
                    .with_field("returns", returns)
                    .with_field("outputs", json!([])),
            );
        }
        let result = self
            .invoke(job, index, &skill, self.args(index)?, remark)
            .await?;
        let lacking = strings(&promised)
            .into_iter()
            .filter(|key| result.get(key).is_none())
            .map(str::to_owned)
            .collect();
        Ok((result, lacking))
    }

    /// On an agent of its own, so that the limits of its type hold as they did the first time.
    async fn run_again(&self, job: &Job, index: usize, wanted: &str) -> Result<Value> {
        let remark = format!(
            "This is a second run. The first lacked a usable {wanted}; do only what that needs."
        );
        let mut task = Task::new("", move |job| async move {
            Ok(self.attempt(&job, index, Some(remark)).await?.0)
        });
        task.needs = Needs {
            after: Vec::new(),
            ..self.analysis.needs(index)
        };
        let root = self.snapshot.root();
        let ends = Roster::load(root)?
            .pool(root, 1)
            .run(job, vec![task])
            .await?;
        ends.into_iter()
            .flatten()
            .next()
            .unwrap_or_else(|| Err(Kind::Cancelled.because("stopped")))
    }

    async fn backtrack(&self, job: Job, index: usize) -> Result<()> {
        let mut repeated = self.floor.write().await;
        for contract in self.unmet(index) {
            let source = contract.steps.0;
            if repeated.contains(&source) {
                continue;
            }
            repeated.push(source);
            let mut result = self.result(source).unwrap_or_default();
            let wanted = self
                .analysis
                .contracts
                .iter()
                .filter(|other| other.steps.0 == source && Self::take(other, &result).is_err());
            let fields: Vec<_> = wanted.map(|other| other.field.as_str()).collect();
            let wanted = fields
                .iter()
                .map(|field| format!("`{field}`"))
                .collect::<Vec<_>>()
                .join(", ");
            job.events.say(
                Speaker::Notice,
                &format!("running {} again, for {wanted}", contract.source),
            );
            // What later steps may already have taken stays as it was.
            let is_wanted = |key: &str| {
                fields
                    .iter()
                    .any(|field| field.is_empty() || field.split('.').next() == Some(key))
            };
            match (self.run_again(&job, source, &wanted).await?, &mut result) {
                (Value::Object(mut more), Value::Object(earlier)) => {
                    more.retain(|key, _| is_wanted(key) || !earlier.contains_key(key));
                    earlier.extend(more);
                }
                (other, _) => result = other,
            }
            self.keep(&job, source, &result);
        }
        Ok(())
    }

    /// The entry whose condition is the failure's kind, or whose words its message has; or else the first.
    async fn escalate(&self, job: &Job, index: usize, failure: Failure) -> Result<Value> {
        let path: Vec<_> = self
            .analysis
            .declared(index, "escalation_path")
            .as_object()
            .into_iter()
            .flatten()
            .collect();
        let said = format!("{} {}", flow(&json!(failure.kind)), failure.message)
            .to_lowercase()
            .replace('_', " ");
        let named = path.iter().find(|(condition, _)| {
            said.contains(&condition.to_lowercase().replace(['_', '-'], " "))
        });
        let fallback = || {
            path.iter()
                .find(|(condition, _)| {
                    ["default", "failure", "error"].contains(&condition.as_str())
                })
                .or(path.first())
        };
        let is_the_skills = !matches!(
            failure.kind,
            Kind::Budget | Kind::Cancelled | Kind::NoModel | Kind::Provider
        );
        let Some(target) = named
            .or_else(|| fallback().filter(|_| is_the_skills))
            .and_then(|(_, target)| self.snapshot.named(target.as_str()?))
        else {
            return Err(failure);
        };
        let step = &self.analysis.plan.steps[index];
        job.events.say(
            Speaker::Notice,
            &format!(
                "{} failed, and goes to `{}`: {failure}",
                step.id, target.name
            ),
        );
        let args = self
            .args(index)
            .unwrap_or_else(|_| step.args.clone().into());
        self.invoke(
            job,
            index,
            target,
            args,
            Some(format!("`{}` failed at this: {failure}", step.skill)),
        )
        .await
    }

    async fn step(&self, job: Job, index: usize) -> Result<Value> {
        let (_floor, step) = (self.floor.read().await, &self.analysis.plan.steps[index]);
        let outcome = self
            .attempt(&job, index, None)
            .await
            .and_then(|(result, lacking)| {
                let mut onward = self
                    .analysis
                    .contracts
                    .iter()
                    .filter(|contract| contract.steps.0 == index)
                    .peekable();
                if lacking.is_empty() {
                    return Ok(result);
                }
                if onward.peek().is_none()
                    || !onward.all(|contract| {
                        self.backtracks(contract) || Self::take(contract, &result).is_ok()
                    })
                {
                    return Err(Kind::InvalidResult.because(format!(
                        "the result of {} lacks {}",
                        step.id,
                        lacking.join(", ")
                    )));
                }
                job.events.say(
                    Speaker::Notice,
                    &format!(
                        "the result of {} is partial: it lacks {}",
                        step.id,
                        lacking.join(", ")
                    ),
                );
                Ok(result)
            });
        let result = match outcome {
            Err(failure) if step.on_failure == OnFailure::Escalate => {
                self.escalate(&job, index, failure).await?
            }
            outcome => outcome?,
        };
        self.keep(&job, index, &result);
        Ok(result)
    }
}

#[deprecated(note = "use run::execute")]
pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    analysis: &PlanAnalysis,
    options: Options,
) -> Result<Vec<StepOutcome>> {
    analysis.refuse_errors(|_| String::new())?;
    let (root, steps, file) = (
        snapshot.root(),
        &analysis.plan.steps,
        format!("{}.json", short_hash(options.name.as_bytes())),
    );
    let mut keys = vec![String::new(); steps.len()];
    for &step in &analysis.sequence {
        keys[step] = short_hash(
            json!([
                steps[step],
                analysis.graph.before[step]
                    .iter()
                    .map(|&earlier| &keys[earlier])
                    .collect::<Vec<_>>()
            ])
            .to_string()
            .as_bytes(),
        );
    }
    let journal = if options.resumes {
        config::read_json(&root.join(".skilldeck/compose").join(&file))?.unwrap_or_default()
    } else {
        Journal::default()
    };
    // A run that starts afresh must not be resumed from an older one's results.
    let _ = config::write_own(root, "compose", &file, &journal);
    let execution = &Execution {
        analysis,
        snapshot,
        keys,
        file,
        journal: Mutex::new(journal),
        floor: RwLock::default(),
    };
    let open: Vec<_> = (0..steps.len())
        .filter(|&step| execution.result(step).is_none())
        .collect();
    let task = |&index: &usize| {
        let mut task = Task::new("", move |job| execution.step(job, index));
        task.needs = analysis.needs(index);
        task.needs.after = task
            .needs
            .after
            .iter()
            .filter_map(|earlier| open.binary_search(earlier).ok())
            .collect();
        task.obstacle = Some(Box::new(move |job| {
            (!execution.unmet(index).is_empty()).then(|| execution.backtrack(job, index).boxed())
        }));
        task
    };
    let mut pool = Roster::load(root)?.pool(root, job.width);
    pool.paused = options.paused;
    let mut job = job.clone().capped(SpendLimit::new(
        Cap {
            tokens: analysis.plan.budget.max_tokens,
            cost: None,
        },
        "the plan",
    ));
    job.budgets.push(Arc::new(runtime::Budget::new(
        "the plan".into(),
        analysis.plan.budget.max_tool_calls,
        None,
    )));
    let mut ends = pool.run(&job, open.iter().map(task).collect()).await?;
    pool.history
        .keep(root)
        .unwrap_or_else(|failure| job.events.say(Speaker::Notice, &failure.message));
    let outcome = |(index, step): (usize, &super::plan::Step)| {
        let (place, result) = (open.binary_search(&index).ok(), execution.result(index));
        let error = place
            .and_then(|place| ends[place].take()?.err())
            .filter(|failure| failure.kind != Kind::Cancelled);
        let status = if result.is_some() {
            StepStatus::Done
        } else if error.is_some() {
            StepStatus::Failed
        } else {
            StepStatus::Pending
        };
        StepOutcome {
            id: step.id.clone(),
            status,
            result: job.events.secrets().hide_in(&result.unwrap_or_default()),
            error,
            resumed: place.is_none(),
        }
    };
    Ok(steps.iter().enumerate().map(outcome).collect())
}

#[deprecated(note = "use RunReport::doc")]
pub fn doc(outcomes: &[StepOutcome]) -> Doc {
    let mut doc = Doc::default();
    doc.table(outcomes.iter().map(|step| match (&step.error, step.status) {
        (Some(failure), _) => row![Bad: "failed", Strong: step.id, Plain: failure],
        (_, StepStatus::Done) => row![Good: if step.resumed { "done before" } else { "done" }, Strong: step.id, Plain: excerpt(&flow(&step.result), 200)],
        _ => row![Dim: "pending", Strong: step.id, Plain: ""],
    }));
    doc.text(
        Tone::Dim,
        if outcomes.iter().all(|step| step.status == StepStatus::Done) {
            ""
        } else {
            "Resuming goes on from the steps that are done."
        },
    );
    doc
}

/// How a run ended.
#[derive(Clone, Serialize)]
pub struct RunReport {
    pub steps: Vec<StepOutcome>,
    /// The ids of the steps that are not done, in the order in which they would run.
    pub remaining: Vec<String>,
}

impl RunReport {
    pub fn is_finished(&self) -> bool {
        self.remaining.is_empty()
    }
    pub fn doc(&self) -> Doc {
        doc(&self.steps)
    }
}

pub async fn execute(
    job: &Job,
    snapshot: &Snapshot,
    analysis: &PlanAnalysis,
    options: Options,
) -> Result<RunReport> {
    let steps = run(job, snapshot, analysis, options).await?;
    let remaining = analysis
        .sequence
        .iter()
        .map(|&step| &steps[step])
        .filter(|step| step.status != StepStatus::Done)
        .map(|step| step.id.clone())
        .collect();
    Ok(RunReport { steps, remaining })
}

#[deprecated(note = "use StepOutcome")]
pub type Outcome = StepOutcome;
#[deprecated(note = "use StepStatus")]
pub type Status = StepStatus;
