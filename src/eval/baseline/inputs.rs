//! Makes arguments for a skill from the JSON Schema of its `params` alone.

use serde_json::{Map, Value, json};

use crate::analysis::skill::strings;
use crate::base::schema::violations;

const MAX_INPUTS: usize = 12;
/// A schema may refer to itself, so it is followed only this deep.
const MAX_DEPTH: usize = 6;
/// The longest string or array that is made.
const MAX_LENGTH: usize = 200;

/// Different arguments that all fit the schema, the most ordinary first.
pub fn of(params: &Value) -> Vec<Value> {
    let schema = Schema {
        value: params,
        root: params,
        depth: 0,
    };
    let mut candidates = schema.list("examples").to_vec();
    candidates.extend(schema.objects());
    let mut inputs = Vec::new();
    for args in candidates {
        if !inputs.contains(&args) && violations(params, &args).is_empty() {
            inputs.push(args);
        }
    }
    inputs.truncate(MAX_INPUTS);
    inputs
}

/// A part of the user's schema.
#[derive(Clone, Copy)]
struct Schema<'a> {
    value: &'a Value,
    /// The whole schema, in which a `$ref` is looked up.
    root: &'a Value,
    depth: usize,
}

impl<'a> Schema<'a> {
    /// Values worth trying, the most ordinary first.
    fn values(self) -> Vec<Value> {
        if self.depth > MAX_DEPTH {
            return vec![Value::Null];
        }
        if let Some(target) = self.referenced() {
            return self.nested(target).values();
        }
        let mut values = self.list("examples").to_vec();
        values.extend(self.get("default").cloned());
        values.extend(self.get("const").cloned());
        values.extend_from_slice(self.list("enum"));
        for choice in self.list("anyOf").iter().chain(self.list("oneOf")) {
            values.extend(self.nested(choice).values().into_iter().next());
        }
        if self.get("enum").is_none() && self.get("const").is_none() {
            self.add_values_of_type(&mut values);
        }
        // A part that holds a `$ref` cannot be checked alone. The whole is checked at the end.
        if self.value.is_object() && !self.value.to_string().contains("$ref") {
            values.retain(|value| violations(self.value, value).is_empty());
        }
        values
    }

    fn add_values_of_type(self, values: &mut Vec<Value>) {
        let types = self.get("type").map(strings).unwrap_or_default();
        match types.first().copied() {
            Some("boolean") => values.extend([json!(true), json!(false)]),
            Some("number" | "integer") => {
                values.extend(self.bound("minimum", "exclusiveMinimum", 1));
                values.extend(self.bound("maximum", "exclusiveMaximum", -1));
                if values.is_empty() {
                    values.extend([json!(2), json!(7)]);
                }
            }
            Some("array") => values.extend(self.arrays()),
            Some("object") => values.extend(self.objects()),
            None if self.get("properties").is_some() => values.extend(self.objects()),
            _ => {
                if values.is_empty() {
                    values.push(self.sample_string().into());
                }
                for key in ["minLength", "maxLength"] {
                    if let Some(length) = self.length(key) {
                        values.push("x".repeat(length).into());
                    }
                }
            }
        }
    }

    /// The inclusive bound, or else the whole number one `step` inside the exclusive one.
    fn bound(self, inclusive_key: &str, exclusive_key: &str, step: i64) -> Option<Value> {
        if let Some(bound) = self.get(inclusive_key) {
            return Some(bound.clone());
        }
        let exclusive = self.get(exclusive_key)?.as_f64()? as i64;
        Some((exclusive + step).into())
    }

    fn sample_string(self) -> &'static str {
        match self.get("format").and_then(Value::as_str) {
            Some("date") => "2024-02-29",
            Some("date-time") => "2024-02-29T12:00:00Z",
            Some("email") => "someone@example.com",
            Some("uri" | "url") => "https://example.com/",
            _ => "sample",
        }
    }

    /// An array of two items, or as near to that as is allowed, and then the shortest.
    fn arrays(self) -> [Value; 2] {
        let items = self
            .nested(self.get("items").unwrap_or(&Value::Null))
            .values();
        let shortest = self.length("minItems").unwrap_or(0);
        let longest = self.length("maxItems").unwrap_or(MAX_LENGTH);
        let ordinary = shortest.max(2).min(longest);
        [ordinary, shortest].map(|length| items.iter().cycle().take(length).cloned().collect())
    }

    /// One ordinary object, then a variant for each other value of each property, then one with
    /// only what is required.
    fn objects(self) -> Vec<Value> {
        let mut properties = Vec::new();
        if let Some(Value::Object(schemas)) = self.get("properties") {
            for (name, schema) in schemas {
                properties.push((name.clone(), self.nested(schema).values()));
            }
        }
        let mut ordinary = Map::new();
        for (name, values) in &properties {
            if let Some(value) = values.first() {
                ordinary.insert(name.clone(), value.clone());
            }
        }

        let mut objects = vec![Value::Object(ordinary.clone())];
        for position in 1..MAX_INPUTS {
            for (name, values) in &properties {
                if let Some(value) = values.get(position) {
                    let mut variant = ordinary.clone();
                    variant.insert(name.clone(), value.clone());
                    objects.push(Value::Object(variant));
                }
            }
        }
        let required = self.get("required").map(strings).unwrap_or_default();
        ordinary.retain(|name, _| required.contains(&name.as_str()));
        objects.push(Value::Object(ordinary));
        objects
    }

    fn nested(self, value: &'a Value) -> Self {
        Self {
            value,
            root: self.root,
            depth: self.depth + 1,
        }
    }

    fn referenced(self) -> Option<&'a Value> {
        let pointer = self.get("$ref")?.as_str()?.strip_prefix('#')?;
        self.root.pointer(pointer)
    }

    fn get(self, key: &str) -> Option<&'a Value> {
        self.value.get(key)
    }

    fn list(self, key: &str) -> &'a [Value] {
        match self.get(key) {
            Some(Value::Array(items)) => items,
            _ => &[],
        }
    }

    fn length(self, key: &str) -> Option<usize> {
        let length = self.get(key)?.as_u64()?;
        Some(length.min(MAX_LENGTH as u64) as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn examples_defaults_enums_and_bounds_are_all_tried() {
        let params = json!({
            "type": "object",
            "required": ["n"],
            "properties": {
                "n": {"type": "integer", "minimum": 1, "exclusiveMaximum": 10, "examples": [4]},
                "mode": {"enum": ["a", "b"], "default": "b"},
            },
        });
        let expected = [
            json!({"n": 4, "mode": "b"}),
            json!({"n": 1, "mode": "b"}),
            json!({"n": 4, "mode": "a"}),
            json!({"n": 9, "mode": "b"}),
            json!({"n": 4}),
        ];
        assert_eq!(of(&params), expected);
    }
}
