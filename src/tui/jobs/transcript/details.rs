//! A call in words: on its one line, and when it is opened.

use serde_json::Value;

use super::{Span, SpanEnd};
use crate::base::text::{duration, excerpt, plain, pretty, yaml_flow};

/// The most characters of one argument that a heading shows.
const MAX_ARGUMENT: usize = 120;
/// A diff under the heading shows these.
const SHOWN_BY_DIFF: [&str; 3] = ["content", "old_text", "new_text"];

impl Span {
    /// The arguments' values on one line, without their names.
    pub(super) fn summary(&self) -> String {
        let Value::Object(args) = &self.args else {
            return if self.args.is_null() {
                String::new()
            } else {
                brief(&self.args)
            };
        };
        if let Some(command) = args.get("command") {
            return brief(command);
        }
        let mut values = Vec::new();
        for (name, value) in args {
            if !(self.name.starts_with("file-") && SHOWN_BY_DIFF.contains(&name.as_str())) {
                values.push(brief(value));
            }
        }
        values.join("  ")
    }

    /// A step of middleware on one line.
    pub(super) fn as_step(&self) -> String {
        let status = match &self.end {
            None => "…".to_owned(),
            Some(SpanEnd { ms, outcome: Ok(_) }) => format!("✓ {}", duration(*ms)),
            Some(SpanEnd {
                outcome: Err(failure),
                ..
            }) => format!("✗ {}", excerpt(&failure.message, MAX_ARGUMENT)),
        };
        format!("{} {status}  {}", self.name, self.summary())
    }

    /// A command's exit status, unless that is 0.
    pub(super) fn failing_status(&self) -> Option<i64> {
        let result = self.end.as_ref()?.outcome.as_ref().ok()?;
        result["exit_code"]
            .as_i64()
            .filter(|code| *code != 0 && self.name == "shell")
    }

    /// The arguments, and the result if there is one.
    pub(super) fn details(&self) -> String {
        let result = self.end.as_ref().and_then(|end| end.outcome.as_ref().ok());
        let result = result.unwrap_or(&Value::Null);
        if self.name == "shell" && (result.is_object() || result.is_null()) {
            let mut parts = vec![format!("$ {}", plain(&self.args["command"]))];
            for stream in ["stdout", "stderr"] {
                parts.extend(
                    result[stream]
                        .as_str()
                        .map(|text| text.trim_end().to_owned()),
                );
            }
            parts.retain(|part| !part.is_empty());
            return parts.join("\n");
        }
        match result {
            Value::Null => fields(&self.args),
            result => format!("{}\n→ {}", fields(&self.args), fields(result)),
        }
    }
}

fn brief(value: &Value) -> String {
    match value {
        Value::String(text) => excerpt(text, MAX_ARGUMENT),
        other => excerpt(&yaml_flow(other), MAX_ARGUMENT),
    }
}

/// An object as lines of `name: value`, in which text keeps its line ends.
fn fields(value: &Value) -> String {
    let Value::Object(fields) = value else {
        return pretty(value);
    };
    let lines = fields
        .iter()
        .map(|(name, value)| format!("{name}: {}", pretty(value)));
    lines.collect::<Vec<_>>().join("\n")
}
