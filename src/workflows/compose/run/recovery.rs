//! What `on_failure` asks for: to run an earlier step again, or to hand over to another skill.

use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::step::Execution;
use crate::analysis::skill::Skill;
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text::plain;
use crate::runtime::Job;
use crate::runtime::pool::Task;
use crate::runtime::pool::config::PoolConfig;
use crate::workflows::compose::contract::Contract;
use crate::workflows::compose::plan::OnFailure;

/// The conditions of an `escalation_path` that stand for any failure.
const CATCH_ALL_CONDITIONS: [&str; 3] = ["default", "failure", "error"];

impl Execution<'_> {
    /// Either end of a contract may ask for backtracking.
    pub fn may_backtrack(&self, contract: &Contract) -> bool {
        let steps = &self.analysis.plan.steps;
        steps[contract.source_step].on_failure == OnFailure::Backtrack
            || steps[contract.target_step].on_failure == OnFailure::Backtrack
    }

    /// The inputs of a step that are missing or unfit, and may be asked for again.
    pub fn inputs_to_backtrack(&self, step: usize) -> Vec<&Contract> {
        self.inputs(step)
            .filter(|input| self.may_backtrack(input) && self.input_value(input).is_err())
            .collect()
    }

    /// Before a step, runs again the steps that left its inputs out; each at most once in a run.
    pub async fn backtrack(&self, job: Job, index: usize) -> Result<()> {
        let mut repeated = self.repeated.write().await;
        for input in self.inputs_to_backtrack(index) {
            let source = input.source_step;
            if repeated.contains(&source) {
                continue;
            }
            repeated.push(source);

            let first = self.journal.result(source).unwrap_or_default();
            let unmet: Vec<_> = self
                .outputs(source)
                .filter(|output| !output.is_met_by(&first))
                .collect();
            let fields = unmet.iter().map(|output| format!("`{}`", output.field));
            let wanted = fields.collect::<Vec<_>>().join(", ");
            let notice = format!("running {} again, for {wanted}", input.source);
            job.events.say(Speaker::Notice, &notice);

            let second = self.run_again(&job, source, &wanted).await?;
            let merged = merge_results(first, second, &unmet);
            self.journal.record(&job, source, &merged);
        }
        Ok(())
    }

    /// On an agent of its own, so that the limits of its type hold as they did the first time.
    async fn run_again(&self, job: &Job, index: usize, wanted: &str) -> Result<Value> {
        let note = format!(
            "This is a second run. The first lacked a usable {wanted}; do only what that needs."
        );
        let mut task = Task::new("", move |job| async move {
            Ok(self.attempt(&job, index, Some(note)).await?.result)
        });
        task.requirements = self.analysis.requirements(index);
        task.requirements.after.clear();

        let root = self.snapshot.root();
        let mut pool = PoolConfig::load(root)?.pool(root, 1);
        match pool.run(job, vec![task]).await?.pop() {
            Some(Some(ending)) => ending,
            _ => Err(Kind::Cancelled.because("stopped")),
        }
    }

    /// Hands a failed step to a skill from its `escalation_path`. With none, the failure stands.
    pub async fn escalate(&self, job: &Job, index: usize, failure: Failure) -> Result<Value> {
        let Some(target) = self.escalation_target(index, &failure) else {
            return Err(failure);
        };
        let step = &self.analysis.plan.steps[index];
        let notice = format!(
            "{} failed, and goes to `{}`: {failure}",
            step.id, target.name
        );
        job.events.say(Speaker::Notice, &notice);

        // A missing input may be the very failure.
        let args = self.args(index);
        let args = args.unwrap_or_else(|_| step.args.clone().into());
        let note = format!("`{}` failed at this: {failure}", step.skill);
        self.invoke(job, index, target, args, Some(note)).await
    }

    fn escalation_target(&self, index: usize, failure: &Failure) -> Option<&Arc<Skill>> {
        let path = self.analysis.declared(index, "escalation_path");
        let target = choose_escalation(path.as_object()?, failure)?;
        self.snapshot.named(target.as_str()?)
    }
}

/// Later steps may have used the first result already, so only its unmet keys are replaced.
fn merge_results(first: Value, second: Value, unmet: &[&Contract]) -> Value {
    let is_unmet = |key: &str| {
        let mut contracts = unmet.iter();
        contracts.any(|contract| contract.field.is_empty() || contract.top_key() == key)
    };
    match (first, second) {
        (Value::Object(mut merged), Value::Object(second)) => {
            for (key, value) in second {
                if is_unmet(&key) || !merged.contains_key(&key) {
                    merged.insert(key, value);
                }
            }
            merged.into()
        }
        (_, second) => second,
    }
}

/// The entry whose condition is the failure's kind, or words of its message. Otherwise a catch-all
/// entry or the first one, unless no other skill could do better.
fn choose_escalation<'a>(path: &'a Map<String, Value>, failure: &Failure) -> Option<&'a Value> {
    let description = format!("{} {}", plain(&json!(failure.kind)), failure.message);
    let description = description.to_lowercase().replace('_', " ");
    for (condition, target) in path {
        if description.contains(&condition.to_lowercase().replace(['_', '-'], " ")) {
            return Some(target);
        }
    }
    if matches!(
        failure.kind,
        Kind::Budget | Kind::Cancelled | Kind::NoModel | Kind::Provider
    ) {
        return None;
    }
    for (condition, target) in path {
        if CATCH_ALL_CONDITIONS.contains(&condition.as_str()) {
            return Some(target);
        }
    }
    path.values().next()
}
