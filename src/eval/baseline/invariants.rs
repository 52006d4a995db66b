//! Finds what several runs of one input have in common.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::base::failure::Kind;
use crate::base::text::plain;
use crate::eval::trial::Trial;

/// A shorter argument could turn up in a result by chance.
const MIN_ECHOED_BYTES: usize = 3;
const MAX_FILES: usize = 20;

/// Something that held in every run. It is serialized as a case's constraint.
#[derive(Serialize)]
pub struct Invariant {
    /// A JSON pointer into the result; empty for all of it.
    #[serde(skip_serializing_if = "String::is_empty")]
    path: String,
    #[serde(flatten)]
    property: Property,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum Property {
    Equals(Value),
    Schema { r#type: &'static str },
    Contains(String),
    Throws(Kind),
    Called(String),
    File(String),
}

impl Property {
    fn at(self, pointer: &str) -> Invariant {
        Invariant {
            path: pointer.to_owned(),
            property: self,
        }
    }

    fn of_run(self) -> Invariant {
        self.at("")
    }
}

/// What held in all of these runs, of which there must be at least one, with these arguments.
pub fn of(args: &Value, trials: &[Trial]) -> Vec<Invariant> {
    let failure_kind = |trial: &Trial| trial.error.as_ref().map(|failure| failure.kind);
    if let Some(kind) = trials.iter().find_map(failure_kind) {
        if trials.iter().all(|trial| failure_kind(trial) == Some(kind)) {
            return vec![Property::Throws(kind).of_run()];
        }
        return Vec::new();
    }

    let mut argument_texts = Vec::new();
    if let Value::Object(args) = args {
        argument_texts.extend(args.values().map(plain));
    }
    argument_texts.retain(|text| text.len() >= MIN_ECHOED_BYTES);
    let results: Vec<_> = trials.iter().map(|trial| &trial.result).collect();
    let mut invariants = of_values("", &results, &argument_texts);

    let first = &trials[0];
    let tools: BTreeSet<_> = first.calls.iter().map(|call| &call.name).collect();
    for tool in tools {
        if trials.iter().all(|trial| has_called(trial, tool)) {
            invariants.push(Property::Called(tool.clone()).of_run());
        }
    }
    let files = first.files.iter().map(|file| &file.name);
    let steady_files = files.filter(|name| trials.iter().all(|trial| has_produced(trial, name)));
    for name in steady_files.take(MAX_FILES) {
        invariants.push(Property::File(name.clone()).of_run());
    }
    invariants
}

fn has_called(trial: &Trial, tool: &str) -> bool {
    trial
        .calls
        .iter()
        .any(|call| call.name == tool && !call.was_refused)
}

fn has_produced(trial: &Trial, name: &str) -> bool {
    trial.files.iter().any(|file| file.name == name)
}

/// What the values that the runs have at one pointer share: the whole value, or else its type and
/// the arguments that it repeats. Objects are compared key by key.
fn of_values(pointer: &str, values: &[&Value], argument_texts: &[String]) -> Vec<Invariant> {
    let first = values[0];
    if values.iter().all(|value| *value == first) {
        return vec![Property::Equals(first.clone()).at(pointer)];
    }
    let r#type = json_type(first);
    if values.iter().any(|value| json_type(value) != r#type) {
        return Vec::new();
    }

    let mut invariants = Vec::new();
    if let Value::Object(object) = first {
        for key in object.keys() {
            let inner: Option<Vec<_>> = values.iter().map(|value| value.get(key)).collect();
            if let Some(inner) = inner {
                let escaped = key.replace('~', "~0").replace('/', "~1");
                let pointer = format!("{pointer}/{escaped}");
                invariants.extend(of_values(&pointer, &inner, argument_texts));
            }
        }
        return invariants;
    }
    invariants.push(Property::Schema { r#type }.at(pointer));
    for text in argument_texts {
        let repeats_it = |value: &&Value| value.as_str().is_some_and(|value| value.contains(text));
        if values.iter().all(repeats_it) {
            invariants.push(Property::Contains(text.clone()).at(pointer));
        }
    }
    invariants
}

fn json_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}
