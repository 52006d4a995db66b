//! Tools whose schema has `oneOf`, `anyOf` or `allOf` at its top, which providers refuse.
//!
//! Such a schema goes one level down, under [`PROPERTY`]. Only the provider ever sees that.

use serde_json::{Value, json};

use crate::model::{Message, Request, ToolSpec, Turn};

const PROPERTY: &str = "input";
const COMBINATORS: [&str; 3] = ["oneOf", "anyOf", "allOf"];
/// References to these start at the top, so they must stay there.
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

pub fn is_needed(tool: &ToolSpec) -> bool {
    COMBINATORS.iter().any(|key| tool.schema.get(key).is_some())
}

fn is_wrapped(tools: &[ToolSpec], name: &str) -> bool {
    tools
        .iter()
        .any(|tool| tool.name == name && is_needed(tool))
}

/// Wraps the schemas, and the arguments of the calls that were made by them.
pub fn wrap(request: &mut Request) {
    for message in &mut request.messages {
        let Message::Assistant(turn) = message else {
            continue;
        };
        for call in &mut turn.calls {
            if is_wrapped(&request.tools, &call.name) {
                call.arguments = json!({PROPERTY: call.args_or_empty()}).to_string();
            }
        }
    }
    for tool in request.tools.iter_mut().filter(|tool| is_needed(tool)) {
        let mut outer = json!({"type": "object", "required": [PROPERTY]});
        for key in DEFINITIONS {
            if let Some(found) = tool
                .schema
                .as_object_mut()
                .and_then(|it| it.shift_remove(key))
            {
                outer[key] = found;
            }
        }
        outer["properties"] = json!({PROPERTY: tool.schema});
        tool.schema = outer;
    }
}

/// `tools` are as they were before wrapping.
pub fn unwrap(turn: &mut Turn, tools: &[ToolSpec]) {
    for call in &mut turn.calls {
        if is_wrapped(tools, &call.name)
            && let Some(inner @ Value::Object(_)) = call.args_or_empty().get(PROPERTY)
        {
            call.arguments = inner.to_string();
        }
    }
}
