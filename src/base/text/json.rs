//! Shows any JSON value as text, and finds JSON in a model's reply.

use serde_json::Value;

use super::words::excerpt;

/// A string as it is, and anything else as JSON.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// Like [`plain`], with the JSON indented.
pub fn pretty(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        other => format!("{other:#}"),
    }
}

/// A value on one line without quotes, like YAML's flow style: `{tags: [a, b]}`.
pub fn yaml_flow(value: &Value) -> String {
    match value {
        Value::String(text) if !text.is_empty() => text.clone(),
        Value::Array(items) => {
            let items: Vec<_> = items.iter().map(yaml_flow).collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(map) => {
            let pairs: Vec<_> = map
                .iter()
                .map(|(key, value)| format!("{key}: {}", yaml_flow(value)))
                .collect();
            format!("{{{}}}", pairs.join(", "))
        }
        other => other.to_string(),
    }
}

/// The start of a list for a prompt, an item a line. The agent has tools to look up the rest.
pub fn abridged(list: &Value) -> String {
    const MAX_ITEMS: usize = 60;
    const MAX_ITEM_LENGTH: usize = 1500;

    let Value::Array(items) = list else {
        return String::new();
    };
    let mut lines: Vec<_> = items
        .iter()
        .take(MAX_ITEMS)
        .map(|item| excerpt(&item.to_string(), MAX_ITEM_LENGTH))
        .collect();
    if items.len() > MAX_ITEMS {
        lines.push(format!("… and {} more", items.len() - MAX_ITEMS));
    }
    lines.join("\n")
}

/// The value with every string in it changed. Keys stay as they are.
pub fn map_strings(value: &Value, change: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items.iter().map(|item| map_strings(item, change)).collect(),
        Value::Object(map) => map
            .iter()
            .map(|(key, value)| (key.clone(), map_strings(value, change)))
            .collect(),
        other => other.clone(),
    }
}

/// Parses the whole text, or else its first fenced block, or else its outermost braces.
pub fn json_in(text: &str) -> Option<Value> {
    let parse = |candidate: &str| serde_json::from_str(candidate.trim()).ok();
    parse(text)
        .or_else(|| parse(first_fenced_block(text)?))
        .or_else(|| parse(outermost_braces(text)?))
}

fn first_fenced_block(text: &str) -> Option<&str> {
    let block = text.split("```").nth(1)?;
    Some(block.trim_start_matches("json"))
}

fn outermost_braces(text: &str) -> Option<&str> {
    let start = text.find('{')?;
    let end = text.rfind('}')?;
    text.get(start..=end)
}
