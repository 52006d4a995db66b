//! What may go wrong with a single step, judged from what its skill declares.

use serde_json::Value;

use super::PlanAnalysis;
use super::contract::{first_violation, has_property, property, required};
use super::plan::{OnFailure, Step, StepKind};
use crate::analysis::project::Snapshot;
use crate::base::text::plain;

impl PlanAnalysis {
    pub(super) fn step_risks(&self, snapshot: &Snapshot, index: usize) -> Vec<String> {
        let step = &self.plan.steps[index];
        let mut risks = argument_risks(step, self.declared(index, "params"));
        if step.on_failure == OnFailure::Escalate && !self.can_escalate(snapshot, index) {
            risks.push(format!(
                "{} should escalate, but `{}` has no usable escalation_path",
                step.id, step.skill
            ));
        }
        let mut protected = step.glob_in(".skilldeck");
        if step.kind != Some(StepKind::Git) {
            protected = protected.or(step.glob_in(".git"));
        }
        if let Some(glob) = protected {
            risks.push(format!("{} lists `{glob}`, which it cannot write", step.id));
        }
        risks.extend(self.role_misuse(index));
        risks
    }

    fn can_escalate(&self, snapshot: &Snapshot, index: usize) -> bool {
        let Value::Object(path) = self.declared(index, "escalation_path") else {
            return false;
        };
        let mut targets = path.values().filter_map(Value::as_str);
        targets.any(|name| snapshot.named(name).is_some())
    }

    /// A main skill, a middleware or a context skill serves other skills, and does no task itself.
    pub(super) fn role_misuse(&self, index: usize) -> Option<String> {
        let skill = self.skill(index)?;
        let role = plain(&serde_json::to_value(skill.role?).ok()?);
        let id = &self.plan.steps[index].id;
        Some(format!("{id} runs `{}`, whose role is {role}", skill.name))
    }
}

/// The arguments that are missing, unknown or of the wrong shape.
fn argument_risks(step: &Step, params: &Value) -> Vec<String> {
    let Step { id, skill, .. } = step;
    let mut risks = Vec::new();
    for name in required(params) {
        let is_given = step.args.contains_key(name)
            || step.inputs.contains_key(name)
            || property(params, name).get("default").is_some();
        if !is_given {
            risks.push(format!(
                "{id} is given no `{name}`, which `{skill}` requires"
            ));
        }
    }
    if refuses_other_properties(params) {
        for name in step.args.keys().chain(step.inputs.keys()) {
            if !has_property(params, name) {
                risks.push(format!(
                    "{id} is given `{name}`, which `{skill}` does not take"
                ));
            }
        }
    }
    for (name, value) in &step.args {
        if has_property(params, name)
            && let Some(fault) = first_violation(property(params, name), value)
        {
            risks.push(format!(
                "{id} is given a `{name}` that does not fit: {fault}"
            ));
        }
    }
    risks
}

fn refuses_other_properties(schema: &Value) -> bool {
    schema["additionalProperties"] == false && schema.get("patternProperties").is_none()
}
