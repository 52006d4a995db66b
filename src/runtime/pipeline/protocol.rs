//! What `pipeline.js` and the host say to each other.
//!
//! The script names an operation and gives its data as JSON. A value that is `undefined` there is
//! absent from the JSON, so each field that a skill controls has a default.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::base::failure::{Failure, Kind, Result};
use crate::base::text;

/// A request from the script, which goes on running meanwhile.
pub struct Message {
    /// Matches the answer to the request. It is 0 if no answer is wanted.
    pub id: u32,
    /// The index of the middleware that sends it, or `None` for the skill itself.
    pub step: Option<usize>,
    pub request: Request,
}

#[derive(Deserialize)]
#[serde(tag = "op", content = "data", rename_all = "kebab-case")]
pub enum Request {
    /// A line from `console.log`.
    Log(String),
    /// The middleware begins.
    Enter,
    /// The middleware has ended.
    Leave(StepOutcome),
    /// The middleware stops the calls of the steps after it, and of the body.
    Abort,
    /// A timer, in milliseconds.
    Sleep(Option<f64>),
    /// Has a model run the skill's markdown body.
    Converse(MarkdownBody),
    /// Has a model run markdown middleware, on this description of the skill that it serves.
    Consult(Value),
    Invoke(Invocation),
    /// A call by middleware, with the grants of the skill that it serves.
    InvokeAsTarget(Invocation),
}

#[derive(Deserialize)]
pub struct Invocation {
    pub name: String,
    #[serde(default)]
    pub args: Value,
}

/// A markdown body, as the middleware before it has left it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct MarkdownBody {
    pub args: Value,
    pub config: Value,
    pub prompt: Value,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct StepOutcome {
    value: Value,
    error: Option<ScriptError>,
}

/// JavaScript can throw anything, so neither field need be a string.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ScriptError {
    kind: Value,
    message: Value,
}

impl StepOutcome {
    pub fn into_result(self) -> Result<Value> {
        let Some(error) = self.error else {
            return Ok(self.value);
        };
        let kind = Kind::deserialize(&error.kind).unwrap_or(Kind::Threw);
        Err(kind.because(text::plain(&error.message)))
    }
}

/// A question that is answered at once, on the script's own thread.
#[derive(Deserialize)]
#[serde(tag = "op", content = "data", rename_all = "kebab-case")]
pub enum Query {
    /// The skill's markdown body, with its directives filled in.
    Render {
        #[serde(default)]
        args: Value,
        #[serde(default)]
        config: Value,
    },
    /// The ways in which a value breaks a schema.
    Check {
        #[serde(default)]
        schema: Value,
        #[serde(default)]
        value: Value,
    },
    /// The ways in which a value breaks the `returns` and `outputs` of a config.
    CheckResult {
        #[serde(default)]
        config: Value,
        #[serde(default)]
        value: Value,
    },
}

/// The host's answer to the message with this id.
pub struct Answer {
    pub id: u32,
    pub outcome: Result<Value>,
}

/// Reads a [`Request`] or a [`Query`] from the name of its operation and the JSON of its data.
pub fn decode<T: DeserializeOwned>(op: &str, data: &str) -> Result<T> {
    let tagged = Value::from_iter([("op", op.into()), ("data", parse_json(data)?)]);
    serde_json::from_value(tagged).map_err(unusable)
}

/// An outcome as JSON, for `unwrap` in the script.
pub fn encode(outcome: Result<Value>) -> String {
    let envelope = match outcome {
        Ok(value) => json!({"value": value}),
        Err(failure) => json!({"error": failure}),
    };
    envelope.to_string()
}

/// This can fail: a JavaScript string may hold half a surrogate pair, which JSON readers refuse.
pub fn parse_json(json: &str) -> Result<Value> {
    serde_json::from_str(json).map_err(unusable)
}

fn unusable(error: serde_json::Error) -> Failure {
    Kind::InvalidResult.because(format!("the value is not usable JSON: {error}"))
}
