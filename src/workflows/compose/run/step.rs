//! Runs one step of a plan: gathers its arguments, invokes its skill, and judges its result.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use tokio::sync::RwLock;

use super::changes::Writable;
use super::journal::RunJournal;
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill, strings};
use crate::base::event::Speaker;
use crate::base::failure::{Kind, Result};
use crate::base::git::CommitAccess;
use crate::base::schema;
use crate::base::sync::{blocking, lock};
use crate::runtime::{self, Attachment, Input, Job, PlanStep, RunEnv, Setbacks};
use crate::workflows::compose::PlanAnalysis;
use crate::workflows::compose::contract::{Contract, has_property};
use crate::workflows::compose::needs::Need;
use crate::workflows::compose::plan::{OnFailure, Resource, Step, StepKind};

/// The argument by which a skill asks for the files that earlier steps changed.
const CHANGED_FILES: &str = "changed_files";

/// What the steps of one run share.
pub struct Execution<'a> {
    pub analysis: &'a PlanAnalysis,
    pub snapshot: &'a Snapshot,
    pub journal: RunJournal<'a>,
    /// What the user allowed for this run.
    pub granted: Vec<Need>,
    /// The steps that backtracking has run again. Such a run is outside the plan's order and must
    /// run alone: it takes this lock for writing, while every ordinary step holds it for reading.
    pub repeated: RwLock<Vec<usize>>,
}

/// A step's result, and the keys that its skill promises but it lacks.
pub struct Attempt {
    pub result: Value,
    missing_keys: Vec<String>,
}

/// Notes what a step changed when it is dropped, so that a cancelled step's files are known too.
struct ChangeRecorder<'a> {
    execution: &'a Execution<'a>,
    job: &'a Job,
    step: usize,
    before: &'a Writable,
}

impl Drop for ChangeRecorder<'_> {
    fn drop(&mut self) {
        let execution = self.execution;
        let step = &execution.analysis.plan.steps[self.step];
        // Without `writes`, its changes cannot be told from those that the user makes meanwhile.
        if step.write_limit().is_none() {
            return;
        }
        let changed = Writable::now(execution.snapshot.root(), step).changed_since(self.before);
        execution
            .journal
            .record_changes(self.job, self.step, changed);
    }
}

impl Execution<'_> {
    pub async fn run_step(&self, job: Job, index: usize) -> Result<Value> {
        let _no_backtracking = self.repeated.read().await;
        let attempt = self.attempt(&job, index, None).await;
        let outcome = attempt.and_then(|attempt| self.accept(&job, index, attempt));
        let escalates = self.analysis.plan.steps[index].on_failure == OnFailure::Escalate;
        let result = match outcome {
            Err(failure) if escalates => self.escalate(&job, index, failure).await?,
            outcome => outcome?,
        };
        self.journal.record(&job, index, &result);
        Ok(result)
    }

    /// Runs the step's own skill. A model is sent back for the keys that its result lacks. Code
    /// cannot be, so its partial result is let through, to be judged by what later steps need.
    pub async fn attempt(&self, job: &Job, index: usize, note: Option<String>) -> Result<Attempt> {
        let Some(cascade) = &self.analysis.cascades[index] else {
            return Err(Kind::NotFound.because("the step has no skill"));
        };
        let mut skill = cascade.skill().clone();
        let mut promised = Value::Null;
        if runtime::runs_as_code(&skill)
            && let Some(mut returns) = schema::of_result(&cascade.metadata().into())
        {
            if let Value::Object(returns) = &mut returns {
                promised = returns.remove("required").unwrap_or_default();
            }
            let relaxed = skill
                .with_field("returns", returns)
                .with_field("outputs", Value::Array(Vec::new()));
            skill = Arc::new(relaxed);
        }

        let args = self.args(index)?;
        let result = self.invoke(job, index, &skill, args, note).await?;
        let missing_keys = strings(&promised)
            .into_iter()
            .filter(|key| result.get(key).is_none())
            .map(str::to_owned)
            .collect();
        Ok(Attempt {
            result,
            missing_keys,
        })
    }

    /// A partial result passes only if later steps take from it, and each either finds what it
    /// needs or can backtrack for it.
    fn accept(&self, job: &Job, index: usize, attempt: Attempt) -> Result<Value> {
        let result = attempt.result;
        if attempt.missing_keys.is_empty() {
            return Ok(result);
        }
        let id = &self.analysis.plan.steps[index].id;
        let missing = attempt.missing_keys.join(", ");
        let is_enough = self.outputs(index).next().is_some()
            && self
                .outputs(index)
                .all(|output| self.may_backtrack(output) || output.is_met_by(&result));
        if !is_enough {
            let message = format!("the result of {id} lacks {missing}");
            return Err(Kind::InvalidResult.because(message));
        }
        let notice = format!("the result of {id} is partial: it lacks {missing}");
        job.events.say(Speaker::Notice, &notice);
        Ok(result)
    }

    /// Runs a skill in a step's place, with the step's grants and limits. The `note` follows the
    /// step's intent in the request.
    pub async fn invoke(
        &self,
        job: &Job,
        index: usize,
        skill: &Arc<Skill>,
        args: Value,
        note: Option<String>,
    ) -> Result<Value> {
        let step = &self.analysis.plan.steps[index];
        let gets_intent = skill.kind() == skill::Kind::Markdown && !step.intent.is_empty();
        let request = match note {
            Some(note) if gets_intent => Some(format!("{}\n\n{note}", step.intent)),
            None if gets_intent => Some(step.intent.clone()),
            note => note,
        };
        let input = Input {
            args,
            request,
            attachment: Attachment {
                text: self.briefing(index),
                images: Vec::new(),
            },
            ..Input::default()
        };
        let setbacks = Arc::<Mutex<Setbacks>>::default();
        let run_env = self.run_env(step, &setbacks).await;

        let before = self.writable_now(step).await?;
        let recorder = ChangeRecorder {
            execution: self,
            job,
            step: index,
            before: &before,
        };
        let outcome = runtime::run(&self.job_for(job, index), run_env, skill, input).await;
        drop(recorder);
        let after = self.writable_now(step).await?;

        let setbacks = lock(&setbacks);
        if let Some(reason) = &setbacks.gave_up {
            return Err(Kind::Threw.because(reason));
        }
        // Code sees a refusal as an error, and knows whether it matters. A model only talks on.
        if let Some(refusal) = &setbacks.refused_write
            && outcome.is_ok()
            && !runtime::runs_as_code(skill)
            && after.is_as(&before)
        {
            let message = format!("it changed nothing, and a write was refused: {refusal}");
            return Err(Kind::Denied.because(message));
        }
        outcome
    }

    async fn run_env(&self, step: &Step, setbacks: &Arc<Mutex<Setbacks>>) -> RunEnv {
        let mut run_env = RunEnv::project(self.snapshot);
        run_env.step = PlanStep {
            writes: step.write_limit().map(<[String]>::to_vec),
            git: None,
            setbacks: Some(setbacks.clone()),
        };
        if step.kind == Some(StepKind::Git) {
            run_env.step.git = Some(CommitAccess::of(self.snapshot.root()).await);
        }
        run_env
    }

    /// With what the user granted to this step.
    fn job_for(&self, job: &Job, index: usize) -> Job {
        let mut job = job.clone();
        for need in self.granted.iter().filter(|need| need.step == index) {
            match need.resource {
                Resource::Shell => job.allowed.push(Selector::parse("shell")),
                Resource::Network => job.may_use_network = true,
            }
        }
        job
    }

    async fn writable_now(&self, step: &Step) -> Result<Writable> {
        let root = self.snapshot.root().to_owned();
        let step = step.clone();
        blocking(move || Ok(Writable::now(&root, &step))).await
    }

    /// The step's own arguments, its inputs from earlier results, and the files that were changed
    /// before it if its skill takes those.
    pub fn args(&self, index: usize) -> Result<Value> {
        let mut args = self.analysis.plan.steps[index].args.clone();
        for input in self.inputs(index) {
            args.insert(input.argument.clone(), self.input_value(input)?);
        }
        if has_property(self.analysis.declared(index, "params"), CHANGED_FILES) {
            let before = self.analysis.steps_before(index).into_iter();
            let files: BTreeSet<_> = before
                .flat_map(|it| self.journal.changed_files(it))
                .collect();
            args.entry(CHANGED_FILES).or_insert(json!(files));
        }
        Ok(args.into())
    }

    pub fn input_value(&self, contract: &Contract) -> Result<Value> {
        let result = self.journal.result(contract.source_step);
        contract.extract(&result.unwrap_or_default())
    }

    pub fn inputs(&self, step: usize) -> impl Iterator<Item = &Contract> {
        let contracts = self.analysis.contracts.iter();
        contracts.filter(move |contract| contract.target_step == step)
    }

    pub fn outputs(&self, step: usize) -> impl Iterator<Item = &Contract> {
        let contracts = self.analysis.contracts.iter();
        contracts.filter(move |contract| contract.source_step == step)
    }
}
