//! The data that passes from one step to another, checked before the run and during it.

use serde::Serialize;
use serde_json::Value;

use super::PlanAnalysis;
use crate::analysis::skill::strings;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::schema;
use crate::base::text::yaml_flow;

/// One input of a step, taken from an earlier step's result.
#[derive(Clone, Serialize)]
pub struct Contract {
    pub source: String,
    pub target: String,
    /// The target's argument.
    pub argument: String,
    /// The key of the source's result, with dots between nested keys; empty for all of it.
    pub field: String,
    /// The target's schema for the argument, or else the source's for the field.
    pub shape: Value,
    pub required_fields: Vec<String>,
    #[serde(skip)]
    pub source_step: usize,
    #[serde(skip)]
    pub target_step: usize,
}

impl Contract {
    pub(super) fn new(
        analysis: &PlanAnalysis,
        source: usize,
        field: &str,
        target: usize,
        argument: &str,
    ) -> Self {
        let given = nested_property(analysis.declared(source, "returns"), field);
        let taken = property(analysis.declared(target, "params"), argument);
        Self {
            source: analysis.plan.steps[source].id.clone(),
            target: analysis.plan.steps[target].id.clone(),
            argument: argument.to_owned(),
            field: field.to_owned(),
            shape: if taken.is_null() { given } else { taken }.clone(),
            required_fields: required(taken).into_iter().map(str::to_owned).collect(),
            source_step: source,
            target_step: target,
        }
    }

    /// Where the two skills' schemas disagree.
    pub(super) fn risks(&self, analysis: &PlanAnalysis) -> Vec<String> {
        let Self {
            source,
            target,
            argument,
            field,
            ..
        } = self;
        let given = nested_property(analysis.declared(self.source_step, "returns"), field);
        let taken = property(analysis.declared(self.target_step, "params"), argument);

        let mut risks = Vec::new();
        if let Some(key) = self.undeclared_key(analysis) {
            let skill = &analysis.plan.steps[self.source_step].skill;
            risks.push(format!(
                "{target} takes `{key}` from {source}, whose skill `{skill}` does not declare it"
            ));
        } else if !type_fits(given, taken) {
            risks.push(format!(
                "{source} gives `{field}` as {}, and {target} takes `{argument}` as {}",
                type_name(given),
                type_name(taken)
            ));
        }
        for name in &self.required_fields {
            if lists_properties(given) && !has_property(given, name) {
                risks.push(format!(
                    "{target} needs `{argument}.{name}`, which {source} does not declare"
                ));
            }
        }
        risks
    }

    /// The field, or its first key, if the source's skill is known and does not promise it.
    fn undeclared_key(&self, analysis: &PlanAnalysis) -> Option<&str> {
        analysis.skill(self.source_step)?;
        let returns = analysis.declared(self.source_step, "returns");

        // Below a key that lists its own properties, a name must be one of them.
        if let Some((parent, _)) = self.field.rsplit_once('.')
            && lists_properties(nested_property(returns, parent))
            && nested_property(returns, &self.field).is_null()
        {
            return Some(&self.field);
        }
        let key = self.top_key();
        let outputs = strings(analysis.declared(self.source_step, "outputs"));
        let is_declared = key.is_empty()
            || has_property(returns, key)
            || outputs.contains(&key)
            || required(returns).contains(&key);
        if is_declared { None } else { Some(key) }
    }

    /// The key of the source's result under which the field lies.
    pub(super) fn top_key(&self) -> &str {
        self.field.split('.').next().unwrap_or_default()
    }

    /// The argument's value, from the source's result. It must be there, and fit the shape.
    pub(super) fn extract(&self, result: &Value) -> Result<Value> {
        let Some(value) = self.find_in(result) else {
            return Err(self.broken("which did not give it"));
        };
        if self.shape.is_object()
            && let Some(fault) = first_violation(&self.shape, value)
        {
            return Err(self.broken(&format!("which does not fit: {fault}")));
        }
        Ok(value.clone())
    }

    pub(super) fn is_met_by(&self, result: &Value) -> bool {
        self.extract(result).is_ok()
    }

    fn find_in<'a>(&self, result: &'a Value) -> Option<&'a Value> {
        if self.field.is_empty() {
            return Some(result);
        }
        // A key may itself have a dot in it.
        if let Some(value) = result.get(&self.field) {
            return Some(value);
        }
        result.pointer(&format!("/{}", self.field.replace('.', "/")))
    }

    fn broken(&self, why: &str) -> Failure {
        Kind::InvalidArgs.because(format!(
            "{} needs `{}` from {}, {why}",
            self.target, self.field, self.source
        ))
    }
}

/// Checks a value against one property's schema. A `$ref` cannot be resolved apart from the whole
/// schema, so anything passes a schema that has one.
pub(super) fn first_violation(schema: &Value, value: &Value) -> Option<String> {
    if schema.to_string().contains("$ref") {
        return None;
    }
    schema::violations(schema, value).into_iter().next()
}

/// The schema of one property, or null.
pub(super) fn property<'a>(schema: &'a Value, name: &str) -> &'a Value {
    &schema["properties"][name]
}

pub(super) fn has_property(schema: &Value, name: &str) -> bool {
    schema["properties"].get(name).is_some()
}

pub(super) fn required(schema: &Value) -> Vec<&str> {
    strings(&schema["required"])
}

fn lists_properties(schema: &Value) -> bool {
    schema["properties"].is_object()
}

fn nested_property<'a>(schema: &'a Value, dotted_keys: &str) -> &'a Value {
    dotted_keys.split_terminator('.').fold(schema, property)
}

/// Whether every type that may be given is taken, as far as both schemas say, and down through
/// lists.
fn type_fits(given: &Value, taken: &Value) -> bool {
    let taken_types = strings(&taken["type"]);
    if taken_types.is_empty() {
        return true;
    }
    let is_taken = |name: &&str| {
        taken_types.contains(name) || (*name == "integer" && taken_types.contains(&"number"))
    };
    strings(&given["type"]).iter().all(is_taken) && type_fits(&given["items"], &taken["items"])
}

/// As in "array of string".
fn type_name(schema: &Value) -> String {
    let name = yaml_flow(&schema["type"]);
    let items = &schema["items"];
    if items.get("type").is_some() {
        format!("{name} of {}", type_name(items))
    } else {
        name
    }
}
