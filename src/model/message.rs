//! Requests to a model and its turns, in a form that is the same for every provider.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::event::Usage;

#[derive(Clone, Debug, Default, Serialize)]
pub struct Request {
    pub system: String,
    pub messages: Vec<Message>,
    pub tools: Vec<ToolSpec>,
    /// A schema for the text of the answer. The prompt says the same, so a provider is free to
    /// ignore it.
    #[serde(skip)]
    pub answer_schema: Option<Value>,
    /// The part of the first request that the skill's author controls. Recordings are matched by
    /// it, so that a change to skilldeck's own wording makes none stale.
    #[serde(skip)]
    pub identity: String,
}

/// One titled part of a request, for a person to read.
pub struct Section {
    pub title: String,
    pub text: String,
}

impl Request {
    /// The system prompt, the user's messages and the tools.
    pub fn sections(&self) -> Vec<Section> {
        let mut sections = vec![Section {
            title: "System".into(),
            text: self.system.clone(),
        }];
        for message in &self.messages {
            if let Message::User(text) | Message::UserWithImages { text, .. } = message {
                sections.push(Section {
                    title: "User".into(),
                    text: text.clone(),
                });
            }
        }
        for tool in &self.tools {
            sections.push(Section {
                title: format!("Tool {}", tool.name),
                text: format!("{}\n{}", tool.description, tool.schema),
            });
        }
        sections
    }

    pub fn has_images(&self) -> bool {
        let mut messages = self.messages.iter();
        messages.any(|message| matches!(message, Message::UserWithImages { .. }))
    }

    /// For a model that takes only text.
    pub fn without_images(&self) -> Self {
        let mut request = self.clone();
        for message in &mut request.messages {
            if let Message::UserWithImages { text, .. } = message {
                *message = Message::User(format!("{text}\n\n{IMAGES_LEFT_OUT}"));
            }
        }
        request
    }
}

pub const IMAGES_LEFT_OUT: &str = "[The images could not be shown to you.]";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: String,
    /// In base 64.
    pub data: String,
}

impl Image {
    pub fn new(media_type: &'static str, bytes: &[u8]) -> Self {
        Self {
            media_type: media_type.to_owned(),
            data: BASE64_STANDARD.encode(bytes),
        }
    }

    pub fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(String),
    UserWithImages {
        text: String,
        images: Vec<Image>,
    },
    Assistant(Turn),
    /// One for each call of the turn before.
    Results(Vec<ToolResult>),
}

/// A tool as a model is told of it.
#[derive(Clone, Debug, Serialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub schema: Value,
}

impl ToolSpec {
    /// The character itself if every provider allows it in a tool's name, and otherwise `_`.
    pub fn name_char(c: char) -> char {
        if c.is_ascii_alphanumeric() || c == '-' {
            c
        } else {
            '_'
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    /// That of the [`Call`] which it answers.
    pub id: String,
    pub text: String,
    pub is_error: bool,
}

/// One answer of a model. Recordings and journals store it as it is here.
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
    /// How long the call took. Only a journal keeps it, so that a resumed run reports its whole
    /// time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ms: Option<u64>,
    /// A hash of what the model was sent just before it. Only tests keep it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sent: Option<String>,
    /// It came from a recording, and cost nothing in this run.
    #[serde(skip)]
    pub is_replayed: bool,
}

impl Turn {
    /// Anthropic signs a model's thinking together with all that came before it, and refuses it once
    /// any of that has changed.
    pub fn forget_signed_thinking(&mut self) {
        self.native.retain(|block| {
            !matches!(
                block["type"].as_str(),
                Some("thinking" | "redacted_thinking")
            )
        });
    }
}

/// A model's call of a tool.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which may not be JSON.
    pub arguments: String,
}

impl Call {
    /// The arguments as a JSON object, or what to tell the model about them.
    pub fn args(&self) -> Result<Value, String> {
        if self.arguments.trim().is_empty() {
            return Ok(Value::Object(Map::new()));
        }
        match serde_json::from_str(&self.arguments) {
            Ok(args @ Value::Object(_)) => Ok(args),
            Ok(_) => Err("the arguments must be a JSON object".into()),
            Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
        }
    }

    /// For sending a past call back: servers refuse a whole request over broken arguments.
    pub(super) fn args_or_empty(&self) -> Value {
        self.args().unwrap_or_else(|_| Value::Object(Map::new()))
    }
}

/// Why a turn ended.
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
