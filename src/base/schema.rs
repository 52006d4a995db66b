//! JSON Schema checks, with messages that name the place.

use serde_json::Value;

use crate::base::text::excerpt;

const MOST_FAULTS: usize = 5;

fn located(error: &jsonschema::ValidationError) -> String {
    let message = error.to_string();
    // The message opens with the offending value, which may be huge; the reason is at its end.
    let message = match message.char_indices().rev().nth(160) {
        Some((tail, _)) if message.len() > 400 => {
            format!("{} {}", excerpt(&message, 80), &message[tail..])
        }
        _ => message,
    };
    match error.instance_path().to_string() {
        place if place.is_empty() => message,
        place => format!("at {place}: {message}"),
    }
}

fn compile(schema: &Value) -> Result<jsonschema::Validator, String> {
    jsonschema::validator_for(schema).map_err(|error| located(&error))
}

/// Why this is not a schema, if it is not.
pub fn fault(schema: &Value) -> Option<String> {
    compile(schema).err()
}

/// How the value breaks the schema; empty when it fits.
pub fn violations(schema: &Value, value: &Value) -> Vec<String> {
    match compile(schema) {
        Ok(validator) => validator
            .iter_errors(value)
            .take(MOST_FAULTS)
            .map(|error| located(&error))
            .collect(),
        Err(fault) => vec![format!("the schema is invalid: {fault}")],
    }
}

/// Some schemas, with those that their `allOf` and their local `$ref` bring in.
fn parts<'a>(root: &'a Value, mut parts: Vec<&'a Value>) -> Vec<&'a Value> {
    let mut next = 0;
    while let Some(&part) = parts.get(next) {
        let target = part["$ref"]
            .as_str()
            .and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        for more in target
            .into_iter()
            .chain(part["allOf"].as_array().into_iter().flatten())
        {
            if !parts.iter().any(|known| std::ptr::eq(*known, more)) {
                parts.push(more);
            }
        }
        next += 1;
    }
    parts
}

/// Fills in the `default` of each absent property, at any depth.
pub fn fill_defaults(schema: &Value, value: &mut Value) {
    fill(schema, vec![schema], value, false);
}

/// Within a default, only the schemas as written count: one that refers to itself would never end.
fn fill<'a>(root: &'a Value, schemas: Vec<&'a Value>, value: &mut Value, is_default: bool) {
    let schemas = if is_default {
        schemas
    } else {
        parts(root, schemas)
    };
    match value {
        Value::Object(map) => {
            let mut properties = indexmap::IndexMap::<_, Vec<_>>::new();
            for (name, property) in schemas
                .iter()
                .filter_map(|schema| schema["properties"].as_object())
                .flatten()
            {
                properties.entry(name).or_default().push(property);
            }
            for (name, schemas) in properties {
                let is_absent = !map.contains_key(name);
                if is_absent
                    && let Some(default) = parts(root, schemas.clone())
                        .iter()
                        .find_map(|part| part.get("default"))
                {
                    map.insert(name.clone(), default.clone());
                }
                if let Some(inner) = map.get_mut(name) {
                    fill(root, schemas, inner, is_default || is_absent);
                }
            }
        }
        Value::Array(items) => {
            let schemas: Vec<_> = schemas
                .iter()
                .filter_map(|schema| schema.get("items"))
                .collect();
            items
                .iter_mut()
                .for_each(|item| fill(root, schemas.clone(), item, is_default));
        }
        _ => {}
    }
}

/// Whether `new` says all that `old` does, descriptions aside.
pub fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => old.iter().all(|(key, old)| {
            (key == "description" && old.is_string())
                || new.get(key).is_some_and(|new| extends(new, old))
        }),
        (Value::Array(new), Value::Array(old)) => old
            .iter()
            .all(|old| new.iter().any(|new| extends(new, old))),
        _ => new == old,
    }
}

/// One line for each property: `name (type, required): description`.
pub fn outline(schema: &Value) -> Vec<String> {
    let required = |name: &str| {
        schema["required"]
            .as_array()
            .is_some_and(|all| all.iter().any(|n| n == name))
    };
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties
        .map(|(name, property)| {
            let mut facts: Vec<_> = ["enum", "type"]
                .iter()
                .find_map(|key| property.get(key))
                .map(crate::base::text::flow)
                .into_iter()
                .collect();
            facts.extend(required(name).then(|| "required".to_owned()));
            facts.extend(
                property
                    .get("default")
                    .map(|default| format!("default {}", crate::base::text::flow(default))),
            );
            let facts = if facts.is_empty() {
                String::new()
            } else {
                format!(" ({})", facts.join(", "))
            };
            let about = property["description"]
                .as_str()
                .map(|text| format!(": {}", text.trim()))
                .unwrap_or_default();
            format!("{name}{facts}{about}")
        })
        .collect()
}

/// What a result must fit, from a cascade's `returns` and `outputs`; `None` if it declares neither.
pub fn of_result(config: &Value) -> Option<Value> {
    let outputs = config["outputs"]
        .as_array()
        .filter(|outputs| !outputs.is_empty() && outputs.iter().all(Value::is_string));
    let returns = config.get("returns").filter(|returns| returns.is_object());
    let Some(outputs) = outputs else {
        return returns.cloned();
    };
    let mut schema = returns.cloned().unwrap_or_else(|| serde_json::json!({}));
    let mut required = schema["required"].as_array().cloned().unwrap_or_default();
    if !schema["properties"].is_object() {
        schema["properties"] = serde_json::json!({});
    }
    for output in outputs {
        required.extend((!required.contains(output)).then(|| output.clone()));
        let property = &mut schema["properties"][output.as_str().unwrap_or_default()];
        if property.is_null() {
            *property = serde_json::json!({});
        }
    }
    schema["type"] = "object".into();
    schema["required"] = required.into();
    Some(schema)
}
