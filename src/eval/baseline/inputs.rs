//! Arguments made from a schema alone.

use serde_json::{Map, Value, json};

const MAX_INPUTS: usize = 12;

/// Values worth trying, the most ordinary first.
fn values(schema: &Value, root: &Value, depth: usize) -> Vec<Value> {
    if depth > 6 {
        return vec![Value::Null];
    }
    if let Some(target) = schema["$ref"]
        .as_str()
        .and_then(|name| root.pointer(name.strip_prefix('#')?))
    {
        return values(target, root, depth + 1);
    }
    let listed = |key: &str| schema[key].as_array().into_iter().flatten();
    let mut all: Vec<_> = listed("examples")
        .chain(schema.get("default"))
        .chain(schema.get("const"))
        .chain(listed("enum"))
        .cloned()
        .collect();
    all.extend(
        listed("anyOf")
            .chain(listed("oneOf"))
            .flat_map(|choice| values(choice, root, depth + 1).into_iter().take(1)),
    );
    let kind = crate::analysis::skill::strings(&schema["type"])
        .first()
        .copied()
        .or(schema.get("properties").map(|_| "object"));
    let size = |key: &str| schema[key].as_u64().map(|size| size.min(200) as usize);
    match kind {
        _ if schema.get("enum").or(schema.get("const")).is_some() => {}
        Some("boolean") => all.extend([json!(true), json!(false)]),
        Some("number" | "integer") => {
            let bound = |key: &str, open: &str, step: i64| {
                schema
                    .get(key)
                    .cloned()
                    .or_else(|| Some(json!(schema[open].as_f64()? as i64 + step)))
            };
            all.extend(
                bound("minimum", "exclusiveMinimum", 1)
                    .into_iter()
                    .chain(bound("maximum", "exclusiveMaximum", -1)),
            );
            all.extend(
                all.is_empty()
                    .then_some([json!(2), json!(7)])
                    .into_iter()
                    .flatten(),
            );
        }
        Some("array") => {
            let items = values(&schema["items"], root, depth + 1);
            let least = size("minItems").unwrap_or(0);
            all.extend(
                [least.max(2).min(size("maxItems").unwrap_or(200)), least]
                    .map(|length| items.iter().cycle().take(length).cloned().collect()),
            );
        }
        Some("object") => all.extend(objects(schema, root, depth)),
        _ => {
            let sample = match schema["format"].as_str() {
                Some("date") => "2024-02-29",
                Some("date-time") => "2024-02-29T12:00:00Z",
                Some("email") => "someone@example.com",
                Some("uri" | "url") => "https://example.com/",
                _ => "sample",
            };
            all.extend(all.is_empty().then(|| sample.into()));
            all.extend(
                [size("minLength"), size("maxLength")]
                    .into_iter()
                    .flatten()
                    .map(|length| "x".repeat(length).into()),
            );
        }
    }
    // Inside a `$ref` schema a part cannot be checked alone; the whole is checked at the end.
    if !schema.to_string().contains("$ref") && schema.is_object() {
        all.retain(|value| crate::base::schema::violations(schema, value).is_empty());
    }
    all
}

/// One ordinary object, then one for each other value of each property, then one with only what is required.
fn objects(schema: &Value, root: &Value, depth: usize) -> Vec<Value> {
    let properties: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, inner)| (name, values(inner, root, depth + 1)))
        .collect();
    let ordinary: Map<_, _> = properties
        .iter()
        .filter_map(|(name, values)| Some((name.to_string(), values.first()?.clone())))
        .collect();
    let required = crate::analysis::skill::strings(&schema["required"]);
    let mut all = vec![ordinary.clone()];
    for round in 1..MAX_INPUTS {
        for (name, value) in properties
            .iter()
            .filter_map(|(name, values)| Some((name, values.get(round)?)))
        {
            all.push_mut(ordinary.clone())
                .insert(name.to_string(), value.clone());
        }
    }
    all.push(
        ordinary
            .into_iter()
            .filter(|(name, _)| required.contains(&name.as_str()))
            .collect(),
    );
    all.into_iter().map(Value::Object).collect()
}

pub fn of(params: &Value) -> Vec<Value> {
    let mut inputs = Vec::new();
    let examples = params["examples"].as_array().cloned().unwrap_or_default();
    for args in examples.into_iter().chain(objects(params, params, 0)) {
        if !inputs.contains(&args) && crate::base::schema::violations(params, &args).is_empty() {
            inputs.push(args);
        }
    }
    inputs.truncate(MAX_INPUTS);
    inputs
}

#[test]
fn examples_defaults_enums_and_bounds_are_all_tried() {
    let params = json!({"type": "object", "required": ["n"], "properties": {
        "n": {"type": "integer", "minimum": 1, "exclusiveMaximum": 10, "examples": [4]}, "mode": {"enum": ["a", "b"], "default": "b"}}});
    assert_eq!(
        json!(of(&params)),
        json!([{"n": 4, "mode": "b"}, {"n": 1, "mode": "b"}, {"n": 4, "mode": "a"}, {"n": 9, "mode": "b"}, {"n": 4}])
    );
}
