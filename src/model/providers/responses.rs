//! The OpenAI Responses protocol, with nothing stored on the server.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::history;
use super::protocol::{Decoder, Protocol, to_json};
use crate::base::event::{Events, Speaker, Usage};
use crate::base::text::short_hash;
use crate::model::http::ProviderError;
use crate::model::{Call, Message, Request, Stop, ToolSpec, Turn, lenient};

pub static PROTOCOL: Protocol = Protocol {
    path: "/responses",
    body,
    decoder: || Box::<StreamDecoder>::default(),
};

const OWN_ITEM_TYPES: [&str; 3] = ["message", "function_call", "reasoning"];

/// Models whose ids start like this do not reason, and refuse to be asked for their reasoning.
const NON_REASONING_FAMILIES: [&str; 3] = ["gpt-4", "gpt-3", "chatgpt"];

// The request.

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    instructions: &'a str,
    input: Vec<InputItem<'a>>,
    tools: Vec<Tool<'a>>,
    stream: bool,
    store: bool,
    prompt_cache_key: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    include: Vec<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u64>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum InputItem<'a> {
    FunctionCall {
        call_id: &'a str,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: &'a str,
        output: &'a str,
    },
    #[serde(untagged)]
    Message {
        role: Role,
        content: &'a str,
    },
    #[serde(untagged)]
    Parts {
        role: Role,
        content: Vec<InputPart<'a>>,
    },
    /// An item exactly as the server sent it.
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum InputPart<'a> {
    InputText { text: &'a str },
    InputImage { image_url: String },
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    User,
    Assistant,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    strict: bool,
}

fn body(model: &str, request: &Request, max_output_tokens: Option<u64>) -> Value {
    let history = history::adapt(&request.messages, &OWN_ITEM_TYPES);
    let mut include = Vec::new();
    if !NON_REASONING_FAMILIES
        .iter()
        .any(|family| model.starts_with(family))
    {
        include.push("reasoning.encrypted_content");
    }
    to_json(Body {
        model,
        instructions: &request.system,
        input: history.iter().flat_map(input_items).collect(),
        tools: request.tools.iter().map(tool).collect(),
        stream: true,
        store: false,
        prompt_cache_key: short_hash(request.system.as_bytes()),
        include,
        max_output_tokens,
    })
}

fn input_items(message: &Message) -> Vec<InputItem<'_>> {
    match message {
        Message::User(text) => vec![InputItem::Message {
            role: Role::User,
            content: text,
        }],
        Message::UserWithImages { text, images } => {
            let mut content = vec![InputPart::InputText { text }];
            for image in images {
                let image_url = image.data_url();
                content.push(InputPart::InputImage { image_url });
            }
            let role = Role::User;
            vec![InputItem::Parts { role, content }]
        }
        Message::Assistant(turn) => turn_items(turn),
        Message::Results(results) => results
            .iter()
            .map(|result| InputItem::FunctionCallOutput {
                call_id: &result.id,
                output: &result.text,
            })
            .collect(),
    }
}

/// A turn's own items, or else ones made from its text and calls.
fn turn_items(turn: &Turn) -> Vec<InputItem<'_>> {
    if !turn.native.is_empty() {
        return turn.native.iter().map(InputItem::Native).collect();
    }
    let mut items = Vec::new();
    if !turn.text.is_empty() {
        items.push(InputItem::Message {
            role: Role::Assistant,
            content: &turn.text,
        });
    }
    for call in &turn.calls {
        items.push(InputItem::FunctionCall {
            call_id: &call.id,
            name: &call.name,
            arguments: &call.arguments,
        });
    }
    items
}

fn tool(spec: &ToolSpec) -> Tool<'_> {
    Tool {
        name: &spec.name,
        description: &spec.description,
        parameters: &spec.schema,
        // Strict mode would demand that every property be required.
        strict: false,
    }
}

// The stream, as `lenient::read` reads it.

#[derive(Default, Deserialize)]
enum StreamEvent {
    #[serde(
        rename = "response.output_text.delta",
        alias = "response.refusal.delta"
    )]
    TextDelta { delta: String },
    #[serde(
        rename = "response.reasoning_text.delta",
        alias = "response.reasoning_summary_text.delta"
    )]
    ReasoningDelta { delta: String },
    #[serde(rename = "response.output_item.done")]
    ItemDone { item: Value },
    #[serde(rename = "response.completed", alias = "response.incomplete")]
    Finished { response: Response },
    #[serde(rename = "response.failed")]
    Failed { response: Response },
    /// Its details are under `error`, or in the event itself.
    #[serde(rename = "error")]
    Error { error: Option<Value> },
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
struct Response {
    /// The items stay JSON, since they must go back with all their fields.
    output: Vec<Value>,
    incomplete_details: IncompleteDetails,
    usage: Counts,
    error: Value,
}

#[derive(Default, Deserialize)]
struct IncompleteDetails {
    #[serde(deserialize_with = "lenient::if_string")]
    reason: Option<String>,
}

#[derive(Default, Deserialize)]
struct Counts {
    input_tokens: u64,
    output_tokens: u64,
    input_tokens_details: InputDetails,
}

#[derive(Default, Deserialize)]
struct InputDetails {
    cached_tokens: u64,
    cache_write_tokens: u64,
}

impl Counts {
    fn usage(&self) -> Usage {
        Usage {
            input_tokens: self.input_tokens,
            output_tokens: self.output_tokens,
            cache_read_tokens: self.input_tokens_details.cached_tokens,
            cache_write_tokens: self.input_tokens_details.cache_write_tokens,
            cost: None,
        }
    }
}

/// What skilldeck itself needs of an output item.
#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum OutputItem {
    Message {
        content: Vec<Part>,
    },
    FunctionCall {
        call_id: String,
        name: String,
        arguments: String,
    },
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Part {
    #[serde(rename = "type")]
    kind: PartKind,
    #[serde(deserialize_with = "lenient::if_string")]
    text: Option<String>,
    refusal: String,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum PartKind {
    Refusal,
    #[serde(other)]
    Other,
}

#[derive(Default)]
struct StreamDecoder {
    /// For servers that do not repeat the items in the final response.
    streamed_items: Vec<Value>,
    response: Option<Response>,
}

impl Decoder for StreamDecoder {
    fn feed(&mut self, event: &Value, events: &Events) -> Result<(), ProviderError> {
        match lenient::read(event) {
            StreamEvent::TextDelta { delta } => events.say(Speaker::Model, &delta),
            StreamEvent::ReasoningDelta { delta } => events.say(Speaker::Thinking, &delta),
            StreamEvent::ItemDone { item } => self.streamed_items.push(item),
            StreamEvent::Finished { response } => self.response = Some(response),
            StreamEvent::Failed { response } => {
                return Err(ProviderError::reported(&response.error));
            }
            StreamEvent::Error { error } => {
                return Err(ProviderError::reported(error.as_ref().unwrap_or(event)));
            }
            StreamEvent::Unknown => {}
        }
        Ok(())
    }

    fn feed_whole(&mut self, answer: &Value, events: &Events) -> Result<(), ProviderError> {
        let Some(items) = answer["output"].as_array() else {
            return Ok(());
        };
        let mut shown = Turn::default();
        for item in items {
            add_item(&mut shown, item.clone());
        }
        events.say(Speaker::Model, &shown.text);
        self.response = Some(lenient::read(answer));
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Events) -> Option<Turn> {
        let response = self.response?;
        let mut turn = Turn {
            usage: response.usage.usage(),
            ..Turn::default()
        };
        let items = if response.output.is_empty() {
            self.streamed_items
        } else {
            response.output
        };
        for item in items {
            add_item(&mut turn, item);
        }
        match response.incomplete_details.reason.as_deref() {
            Some("content_filter") => turn.stop = Stop::Refused,
            Some(_) => turn.stop = Stop::Length,
            None => {}
        }
        Some(turn)
    }
}

fn add_item(turn: &mut Turn, item: Value) {
    match lenient::read(&item) {
        OutputItem::Message { content } => {
            for part in content {
                if part.kind == PartKind::Refusal {
                    turn.stop = Stop::Refused;
                }
                turn.text += &part.text.unwrap_or(part.refusal);
            }
        }
        OutputItem::FunctionCall {
            call_id,
            name,
            arguments,
        } => {
            turn.calls.push(Call {
                id: call_id,
                name,
                arguments,
            });
        }
        OutputItem::Other => {}
    }
    turn.native.push(item);
}
