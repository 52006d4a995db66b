//! Talking to a model, whoever provides it.

mod anthropic;
mod body;
mod breaker;
pub mod catalog;
mod chat;
pub mod choice;
pub mod harness;
pub mod http;
pub mod replay;
mod responses;
pub mod spend_limit;
#[cfg(test)]
mod tests;
mod usage;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::event::{Events, Usage};
use crate::base::failure::Result;

/// The most that is read of one response, or of one run of a harness. A stream spends some 250 bytes on each token,
/// so this leaves room for the longest answers that models give.
pub const MAX_RESPONSE_BYTES: usize = 64 << 20;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Request {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    /// A schema for the text of the answer. The prompt says the same, so a provider is free to ignore it.
    #[serde(skip)]
    pub shape: Option<Value>,
    /// The part of the opening that the skill's author controls. Recordings are matched by it, so that
    /// a change to skilldeck's own wording makes none stale.
    #[serde(skip)]
    pub identity: String,
}

impl Request {
    /// The opening, for a person to read: titles and their texts.
    #[allow(non_snake_case)]
    pub fn sections__new(&self) -> Vec<Section> {
        self.sections()
            .into_iter()
            .map(|(title, text)| Section { title, text })
            .collect()
    }

    #[deprecated(note = "use sections__new")]
    pub fn sections(&self) -> Vec<(String, String)> {
        let said = self.messages.iter().filter_map(|message| {
            if let Message::User(text) = message {
                Some(("User".to_owned(), text.clone()))
            } else {
                None
            }
        });
        let tools = self.tools.iter().map(|tool| {
            (
                format!("Tool {}", tool.name),
                format!("{}\n{}", tool.description, tool.schema),
            )
        });
        [("System".to_owned(), self.system.clone())]
            .into_iter()
            .chain(said)
            .chain(tools)
            .collect()
    }
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(String),
    Assistant(Turn),
    /// One for each call of the turn before.
    Results(Vec<ToolResult>),
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    pub schema: Value,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolResult {
    pub id: String,
    pub text: String,
    pub is_error: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Turn {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<Call>,
    pub stop: Stop,
    pub usage: Usage,
    /// The turn in the provider's own form, which it wants back unchanged: signatures and all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub native: Vec<Value>,
    /// How long the call took. Only a journal keeps it, so that a resumed run reports its whole time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<u64>,
    /// It came from a recording, and cost nothing now.
    #[serde(skip)]
    pub is_replayed: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
}

impl Call {
    pub fn args(&self) -> Result<Value, String> {
        match serde_json::from_str(if self.arguments.trim().is_empty() {
            "{}"
        } else {
            &self.arguments
        }) {
            Ok(args @ Value::Object(_)) => Ok(args),
            Ok(_) => Err("the arguments must be a JSON object".into()),
            Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    #[default]
    Done,
    /// Out of output tokens, or of context.
    Length,
    /// The provider wants to be called again to go on.
    Paused,
    Refused,
}

pub trait Model: Send + Sync {
    /// As in `provider/id`.
    fn name(&self) -> &str;
    fn start(&self) -> Box<dyn Conversation>;
}

pub trait Conversation: Send {
    /// The next turn, whose text goes to `events` as it arrives. `request` only ever grows.
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>>;
}

pub struct Section {
    pub title: String,
    pub text: String,
}
