//! JSON Schemas: checking a value against one, filling in its defaults and describing it.
//!
//! Schemas are the user's own JSON and may have any shape, so they stay `Value`s.

use indexmap::IndexMap;
use jsonschema::{ValidationError, Validator};
use serde_json::{Map, Value};

use crate::base::text::{excerpt, yaml_flow};

const MAX_VIOLATIONS: usize = 5;

/// Why this is not a schema, if it is not.
pub fn why_invalid(schema: &Value) -> Option<String> {
    compile(schema).err()
}

/// The first few ways in which the value breaks the schema; empty when it fits.
pub fn violations(schema: &Value, value: &Value) -> Vec<String> {
    match compile(schema) {
        Ok(validator) => validator
            .iter_errors(value)
            .take(MAX_VIOLATIONS)
            .map(|error| describe_error(&error))
            .collect(),
        Err(why) => vec![format!("the schema is invalid: {why}")],
    }
}

fn compile(schema: &Value) -> Result<Validator, String> {
    jsonschema::validator_for(schema).map_err(|error| describe_error(&error))
}

fn describe_error(error: &ValidationError) -> String {
    let message = shorten(error.to_string());
    let place = error.instance_path().to_string();
    if place.is_empty() {
        message
    } else {
        format!("at {place}: {message}")
    }
}

/// A message opens with the offending value, which may be huge, and has the reason at its end.
fn shorten(message: String) -> String {
    const MAX_BYTES: usize = 400;
    const HEAD_CHARS: usize = 80;
    const TAIL_CHARS: usize = 160;

    if message.len() > MAX_BYTES
        && let Some((tail, _)) = message.char_indices().nth_back(TAIL_CHARS)
    {
        return format!("{} {}", excerpt(&message, HEAD_CHARS), &message[tail..]);
    }
    message
}

/// Fills in the `default` of each absent property, at any depth.
pub fn fill_defaults(schema: &Value, value: &mut Value) {
    fill(schema, vec![schema], value, Origin::Given);
}

/// Where the value that is being filled came from.
#[derive(Clone, Copy)]
enum Origin {
    Given,
    Default,
}

/// `schemas` all describe `value`, and their references are looked up in `root`.
fn fill<'a>(root: &'a Value, schemas: Vec<&'a Value>, value: &mut Value, origin: Origin) {
    let schemas = match origin {
        Origin::Given => with_included(root, schemas),
        // References are not followed here: a default that refers to itself would never end.
        Origin::Default => schemas,
    };
    match value {
        Value::Object(object) => fill_properties(root, &schemas, object, origin),
        Value::Array(items) => {
            let item_schemas: Vec<_> = schemas
                .iter()
                .filter_map(|schema| schema.get("items"))
                .collect();
            for item in items {
                fill(root, item_schemas.clone(), item, origin);
            }
        }
        _ => {}
    }
}

fn fill_properties<'a>(
    root: &'a Value,
    schemas: &[&'a Value],
    object: &mut Map<String, Value>,
    origin: Origin,
) {
    let mut schemas_by_property: IndexMap<&String, Vec<&Value>> = IndexMap::new();
    for properties in schemas.iter().filter_map(|schema| properties_of(schema)) {
        for (name, property) in properties {
            schemas_by_property.entry(name).or_default().push(property);
        }
    }
    for (name, schemas) in schemas_by_property {
        if let Some(present) = object.get_mut(name) {
            fill(root, schemas, present, origin);
            continue;
        }
        let included = with_included(root, schemas.clone());
        if let Some(default) = included.iter().find_map(|schema| schema.get("default")) {
            let mut default = default.clone();
            fill(root, schemas, &mut default, Origin::Default);
            object.insert(name.clone(), default);
        }
    }
}

/// The schemas, and all that their `allOf` and their local `$ref` bring in, each once.
fn with_included<'a>(root: &'a Value, mut schemas: Vec<&'a Value>) -> Vec<&'a Value> {
    let mut next = 0;
    while let Some(&schema) = schemas.get(next) {
        let all_of = list_at(schema, "allOf");
        for included in referenced(root, schema).into_iter().chain(all_of) {
            if !schemas.iter().any(|known| std::ptr::eq(*known, included)) {
                schemas.push(included);
            }
        }
        next += 1;
    }
    schemas
}

fn referenced<'a>(root: &'a Value, schema: &Value) -> Option<&'a Value> {
    let pointer = schema.get("$ref")?.as_str()?.strip_prefix('#')?;
    root.pointer(pointer)
}

fn properties_of(schema: &Value) -> Option<&Map<String, Value>> {
    schema.get("properties")?.as_object()
}

/// Empty if the key is absent or holds no list.
fn list_at<'a>(object: &'a Value, key: &str) -> &'a [Value] {
    match object.get(key) {
        Some(Value::Array(items)) => items,
        _ => &[],
    }
}

/// Whether `new` says all that `old` does, descriptions aside.
pub fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().all(|(key, old_value)| {
            let is_description = key == "description" && old_value.is_string();
            is_description || new.get(key).is_some_and(|value| extends(value, old_value))
        }),
        (Value::Array(new), Value::Array(old)) => old
            .iter()
            .all(|old_item| new.iter().any(|item| extends(item, old_item))),
        _ => new == old,
    }
}

/// One line for each property: `name (type, required, default 3): description`.
pub fn outline(schema: &Value) -> Vec<String> {
    let Some(properties) = properties_of(schema) else {
        return Vec::new();
    };
    let required = list_at(schema, "required");
    properties
        .iter()
        .map(|(name, property)| outline_property(name, property, required))
        .collect()
}

fn outline_property(name: &str, property: &Value, required: &[Value]) -> String {
    let mut facts = Vec::new();
    if let Some(allowed) = property.get("enum").or(property.get("type")) {
        facts.push(yaml_flow(allowed));
    }
    if required.iter().any(|entry| entry == name) {
        facts.push("required".to_owned());
    }
    if let Some(default) = property.get("default") {
        facts.push(format!("default {}", yaml_flow(default)));
    }
    let mut line = name.to_owned();
    if !facts.is_empty() {
        line += &format!(" ({})", facts.join(", "));
    }
    if let Some(Value::String(description)) = property.get("description") {
        line += &format!(": {}", description.trim());
    }
    line
}

/// The schema that a skill's result must fit: its `returns`, with each name in its `outputs` as a
/// required property. `None` if the skill's `config` declares neither.
pub fn of_result(config: &Value) -> Option<Value> {
    let returns = config.get("returns").filter(|returns| returns.is_object());
    let outputs = list_at(config, "outputs");
    if outputs.is_empty() || !outputs.iter().all(Value::is_string) {
        return returns.cloned();
    }
    let no_returns = Value::Null;
    let returns = returns.unwrap_or(&no_returns);
    let mut properties = properties_of(returns).cloned().unwrap_or_default();
    let mut required = list_at(returns, "required").to_vec();
    for name in outputs.iter().filter_map(Value::as_str) {
        if !required.iter().any(|entry| entry == name) {
            required.push(name.into());
        }
        let property = properties.entry(name).or_insert(Value::Null);
        if property.is_null() {
            // The empty schema allows any value.
            *property = Value::Object(Map::new());
        }
    }
    let mut schema = returns.as_object().cloned().unwrap_or_default();
    schema.insert("properties".into(), properties.into());
    schema.insert("type".into(), "object".into());
    schema.insert("required".into(), required.into());
    Some(schema.into())
}
