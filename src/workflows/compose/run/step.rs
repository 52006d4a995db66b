//! Runs one step of a plan: gathers its arguments, invokes its skill, and judges its result.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::RwLock;

use super::journal::RunJournal;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill, strings};
use crate::base::event::Speaker;
use crate::base::failure::{Kind, Result};
use crate::base::schema;
use crate::runtime::{self, Input, Job, RunEnv};
use crate::workflows::compose::PlanAnalysis;
use crate::workflows::compose::contract::Contract;
use crate::workflows::compose::plan::{OnFailure, StepKind};

/// What the steps of one run share.
pub struct Execution<'a> {
    pub analysis: &'a PlanAnalysis,
    pub snapshot: &'a Snapshot,
    pub journal: RunJournal<'a>,
    /// The steps that backtracking has run again. Such a run is outside the plan's order and must
    /// run alone: it takes this lock for writing, while every ordinary step holds it for reading.
    pub repeated: RwLock<Vec<usize>>,
}

/// A step's result, and the keys that its skill promises but it lacks.
pub struct Attempt {
    pub result: Value,
    missing_keys: Vec<String>,
}

impl<'a> Execution<'a> {
    pub fn new(
        analysis: &'a PlanAnalysis,
        snapshot: &'a Snapshot,
        journal: RunJournal<'a>,
    ) -> Self {
        Self {
            analysis,
            snapshot,
            journal,
            repeated: RwLock::default(),
        }
    }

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
        if runs_as_code(&skill)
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

    /// Runs a skill in a step's place, with the step's limits on writing. The `note` follows the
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
        let run_env = RunEnv {
            writes: step.write_limit().map(<[String]>::to_vec),
            may_write_git: step.kind == Some(StepKind::Git),
            ..RunEnv::project(self.snapshot)
        };
        let input = Input {
            args,
            request,
            ..Input::default()
        };
        runtime::run(job, run_env, skill, input).await
    }

    /// The step's own arguments, and its inputs from earlier results.
    pub fn args(&self, index: usize) -> Result<Value> {
        let mut args = self.analysis.plan.steps[index].args.clone();
        for input in self.inputs(index) {
            args.insert(input.argument.clone(), self.input_value(input)?);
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

fn runs_as_code(skill: &Skill) -> bool {
    skill.kind() == skill::Kind::Code || skill.compiled.as_ref().is_some_and(|module| module.fresh)
}
