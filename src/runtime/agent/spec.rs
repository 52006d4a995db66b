//! Describes one skill or tool to a model: its name, its description and its arguments.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Scope, Skill};
use crate::model::ToolSpec;

/// Providers allow 64 characters. The rest is room for a number that tells two tools apart.
const MAX_NAME_CHARS: usize = 60;

/// A skill or a tool that a model can call.
pub struct OfferedTool {
    pub spec: ToolSpec,
    /// Its real name, which the spec may spell differently.
    pub callee: String,
    /// The arguments that the spec leaves out, and that a model may not set.
    internal_args: Vec<String>,
}

impl OfferedTool {
    /// `patterns` are those that its calls are held to, if any.
    pub fn new(callee: &Skill, params: Option<&Value>, patterns: &[String]) -> Self {
        let mut schema = object_schema(callee, params);
        let internal_args = remove_internal_properties(&mut schema);
        Self {
            spec: ToolSpec {
                name: provider_safe_name(&callee.name),
                description: description(callee, patterns),
                schema,
            },
            callee: callee.name.clone(),
            internal_args,
        }
    }

    /// A test's mock of a tool that is unknown here. It takes any arguments.
    pub fn mock(name: &str) -> Self {
        Self {
            spec: ToolSpec {
                name: provider_safe_name(name),
                description: format!("The {name} tool."),
                schema: json!({"type": "object", "properties": {}, "additionalProperties": true}),
            },
            callee: name.to_owned(),
            internal_args: Vec::new(),
        }
    }

    pub fn remove_internal_args(&self, args: &mut Value) {
        if let Value::Object(args) = args {
            args.retain(|name, _| !self.internal_args.contains(name));
        }
    }
}

/// A skill or a tool as a caller's model sees it.
pub fn tool_spec(snapshot: &Snapshot, callee: &Arc<Skill>) -> ToolSpec {
    let params = params_of(snapshot, callee);
    OfferedTool::new(callee, params.as_ref(), &[]).spec
}

/// The schema of a callee's arguments, which it may inherit from a base through `$public`.
pub fn params_of(snapshot: &Snapshot, callee: &Arc<Skill>) -> Option<Value> {
    if callee.scope == Scope::Library {
        return callee.schema("params").cloned();
    }
    let cascade = Cascade::resolve(snapshot, callee);
    let params = cascade.get("params");
    params.filter(|params| params.is_object()).cloned()
}

fn provider_safe_name(name: &str) -> String {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || c == '-';
    name.chars()
        .map(|c| if is_safe(c) { c } else { '_' })
        .take(MAX_NAME_CHARS)
        .collect()
}

fn description(callee: &Skill, patterns: &[String]) -> String {
    let mut description = callee.description.clone();
    if callee.scope != Scope::Library
        && let Some(result) = callee.schema("returns").and_then(description_in)
    {
        description += &format!(" Gives: {result}");
    }
    if !patterns.is_empty() {
        description += &format!(" Allowed for: {}.", patterns.join(", "));
    }
    description
}

fn description_in(schema: &Value) -> Option<&str> {
    schema["description"].as_str()
}

/// Providers take only a schema that has the type `object`, and has `properties`.
fn object_schema(callee: &Skill, params: Option<&Value>) -> Value {
    let mut schema = match params {
        Some(params) => params.clone(),
        // A markdown skill that declares no arguments takes a request in words.
        None if callee.kind() == Kind::Markdown => json!({"properties": {"prompt": {
            "type": "string",
            "description": "The task for it, with all that it needs to know.",
        }}}),
        None => json!({}),
    };
    schema["type"] = "object".into();
    if schema.get("properties").is_none() {
        schema["properties"] = json!({});
    }
    schema
}

/// Takes the internal properties out of a schema, at any depth. Gives those of the top level.
fn remove_internal_properties(schema: &mut Value) -> Vec<String> {
    let mut removed = Vec::new();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (name, property) in properties.iter_mut() {
            if is_internal(property) {
                removed.push(name.clone());
            } else {
                remove_internal_properties(property);
            }
        }
        properties.retain(|name, _| !removed.contains(name));
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|entry| !removed.iter().any(|name| entry == name));
    }
    if let Some(items) = schema.get_mut("items") {
        remove_internal_properties(items);
    }
    removed
}

/// Whether the author marked a property as not for a model, by a flag or in its description.
fn is_internal(property: &Value) -> bool {
    const FLAGS: [&str; 2] = ["internal", "x-internal"];
    const PHRASES: [&str; 4] = ["(internal", "[internal", "for internal use", ". internal."];

    let description = description_in(property).unwrap_or_default();
    let description = description.trim().to_lowercase();
    FLAGS.iter().any(|flag| property[flag] == true)
        || PHRASES.iter().any(|phrase| description.contains(phrase))
        || opens_with_internal_label(&description)
}

/// True of "internal: …" and "internal use only", but not of "internal host to query".
fn opens_with_internal_label(description: &str) -> bool {
    let Some(rest) = description.trim_start_matches('@').strip_prefix("internal") else {
        return false;
    };
    let mut words = rest.trim_start().split(|c: char| !c.is_alphanumeric());
    matches!(
        words.next(),
        Some("" | "use" | "only" | "field" | "parameter" | "argument" | "property")
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn internal_properties_are_told_from_ordinary_ones() {
        let cases = [
            ("Internal: set by middleware.", true),
            ("The tenant (internal).", true),
            ("Internal use only", true),
            ("INTERNAL", true),
            ("Internal host to query.", false),
            ("Internal users.", false),
        ];
        for (description, expected) in cases {
            let property = json!({"description": description});
            assert_eq!(is_internal(&property), expected, "{description}");
        }
    }
}
