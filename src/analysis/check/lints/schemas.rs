//! JSON Schemas in `params` and `returns` that are valid, but say too little or cannot be met.

use serde_json::Value;

use super::{Lint, Subject};
use crate::analysis::skill::node::Node;
use crate::analysis::skill::{Role, strings};
use crate::base::diagnostic::{Findings, Pos, rules};
use crate::base::schema;

pub(super) const LINTS: &[Lint] = &[own_schemas, unexplained_middleware];

const SCHEMA_KEYS: [&str; 2] = ["params", "returns"];
const BOUNDS: [(&str, &str); 3] = [
    ("minimum", "maximum"),
    ("minLength", "maxLength"),
    ("minItems", "maxItems"),
];
/// These tell nothing about a property that its type does not.
const FILLER_WORDS: &[&str] = &[
    "a",
    "an",
    "the",
    "of",
    "value",
    "string",
    "text",
    "number",
    "integer",
    "boolean",
    "array",
    "list",
    "object",
    "strings",
    "numbers",
    "items",
    "parameter",
    "argument",
    "field",
    "input",
];

/// A schema, or that of one of its properties, with the YAML that it was written as.
struct WrittenSchema<'a> {
    name: &'a str,
    at: Pos,
    value: &'a Value,
    node: &'a Node,
}

fn own_schemas(&Subject { skill, .. }: &Subject, findings: &mut Findings) {
    for key in SCHEMA_KEYS {
        if let Some(field) = skill.field(key) {
            let schema = WrittenSchema {
                name: key,
                at: field.at,
                value: &field.value,
                node: &field.node,
            };
            check_with_properties(&schema, findings);
        }
    }
}

fn check_with_properties(schema: &WrittenSchema, findings: &mut Findings) {
    for message in contradictions(schema.name, schema.value) {
        findings.add(&rules::CONTRADICTION, schema.at, message);
    }
    let Some(properties) = schema.node.entry("properties") else {
        return;
    };
    for entry in properties.node.entries() {
        let property = WrittenSchema {
            name: &entry.key,
            at: entry.at,
            value: &schema.value["properties"][&entry.key],
            node: &entry.node,
        };
        if let Some(message) = description_fault(property.name, property.value) {
            findings.add(&rules::UNDESCRIBED, property.at, message);
        }
        check_with_properties(&property, findings);
    }
}

fn contradictions(name: &str, schema: &Value) -> Vec<String> {
    let mut messages = Vec::new();
    for required in strings(&schema["required"]) {
        if forbids_property(schema, required) {
            messages.push(format!(
                "`{name}` requires `{required}`, and allows no such property"
            ));
        }
    }
    for (low_key, high_key) in BOUNDS {
        if let Some(low) = schema[low_key].as_f64()
            && let Some(high) = schema[high_key].as_f64()
            && low > high
        {
            messages.push(format!("the {low_key} of `{name}` is above its {high_key}"));
        }
    }
    if let Some(default) = schema.get("default")
        && can_validate_alone(schema)
        && let Some(violation) = schema::violations(schema, default).pop()
    {
        messages.push(format!(
            "the default of `{name}` does not fit its own schema: {violation}"
        ));
    }
    messages
}

pub(super) fn forbids_property(schema: &Value, name: &str) -> bool {
    schema["additionalProperties"] == false && schema["properties"].get(name).is_none()
}

/// A `$ref` may point to a part of the schema around this one.
fn can_validate_alone(schema: &Value) -> bool {
    !schema.to_string().contains("$ref") && schema::why_invalid(schema).is_none()
}

fn description_fault(name: &str, property: &Value) -> Option<String> {
    match property["description"].as_str() {
        None if property.get("$ref").is_none() => Some(format!("`{name}` has no description")),
        Some(description) if only_restates(name, description) => Some(format!(
            "the description of `{name}` only restates its name or type"
        )),
        _ => None,
    }
}

/// As "The name string" does for `name`.
fn only_restates(name: &str, description: &str) -> bool {
    let name = name.to_lowercase();
    description
        .to_lowercase()
        .split(|c: char| !c.is_alphanumeric())
        .all(|word| FILLER_WORDS.contains(&word) || name.contains(word))
}

fn unexplained_middleware(subject: &Subject, findings: &mut Findings) {
    let skill = subject.skill;
    if skill.role != Some(Role::Middleware) {
        return;
    }
    let mut schemas = SCHEMA_KEYS.iter().filter_map(|key| skill.schema(key));
    if schemas.all(|schema| schema["description"].is_null()) {
        let message = "say in `params.description` what this middleware means for the skills that \
                       it serves";
        findings.add(
            &rules::UNEXPLAINED_MIDDLEWARE,
            subject.metadata_pos("role"),
            message,
        );
    }
}
