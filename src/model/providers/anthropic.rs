//! The Anthropic Messages protocol.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::history;
use super::protocol::{Decoder, Protocol, to_json};
use crate::base::event::{Events, Speaker, Usage};
use crate::model::http::ProviderError;
use crate::model::{Call, Message, Request, Stop, ToolResult, ToolSpec, Turn, lenient};

pub static PROTOCOL: Protocol = Protocol {
    path: "/v1/messages",
    body,
    decoder: || Box::<StreamDecoder>::default(),
};

/// `max_tokens` is required. A model that skilldeck does not know is asked for this many.
const DEFAULT_MAX_TOKENS: u64 = 16_000;

const OWN_BLOCK_TYPES: [&str; 4] = ["text", "tool_use", "thinking", "redacted_thinking"];

// The request.

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    max_tokens: u64,
    stream: bool,
    /// Caches the conversation as it grows.
    cache_control: CacheControl,
    system: [SystemBlock<'a>; 1],
    messages: Vec<RequestMessage<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum CacheControl {
    Ephemeral,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "text")]
struct SystemBlock<'a> {
    text: &'a str,
    /// Lets all runs of one skill share the cached system prompt.
    cache_control: CacheControl,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum RequestMessage<'a> {
    User {
        content: &'a str,
    },
    Assistant {
        content: Vec<RequestBlock<'a>>,
    },
    #[serde(rename = "user")]
    UserBlocks {
        content: Vec<RequestBlock<'a>>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum RequestBlock<'a> {
    Text {
        text: &'a str,
    },
    Image {
        source: ImageSource<'a>,
    },
    ToolUse {
        id: &'a str,
        name: &'a str,
        input: Value,
    },
    ToolResult {
        tool_use_id: &'a str,
        content: &'a str,
        is_error: bool,
    },
    /// A block exactly as the server sent it.
    #[serde(untagged)]
    Native(&'a Value),
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "base64")]
struct ImageSource<'a> {
    media_type: &'a str,
    data: &'a str,
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

fn body(model: &str, request: &Request, max_output_tokens: Option<u64>) -> Value {
    let history = history::adapt(&request.messages, &OWN_BLOCK_TYPES);
    to_json(Body {
        model,
        max_tokens: max_output_tokens.unwrap_or(DEFAULT_MAX_TOKENS),
        stream: true,
        cache_control: CacheControl::Ephemeral,
        system: [SystemBlock {
            text: &request.system,
            cache_control: CacheControl::Ephemeral,
        }],
        messages: history.iter().filter_map(request_message).collect(),
        tools: request.tools.iter().map(tool).collect(),
    })
}

fn request_message(message: &Message) -> Option<RequestMessage<'_>> {
    match message {
        Message::User(text) => Some(RequestMessage::User { content: text }),
        Message::UserWithImages { text, images } => {
            let mut content = vec![RequestBlock::Text { text }];
            for image in images {
                let source = ImageSource {
                    media_type: &image.media_type,
                    data: &image.data,
                };
                content.push(RequestBlock::Image { source });
            }
            Some(RequestMessage::UserBlocks { content })
        }
        Message::Assistant(turn) => {
            let content = turn_blocks(turn);
            // An empty turn is refused; without it, the user's two messages are read as one.
            if content.is_empty() {
                return None;
            }
            Some(RequestMessage::Assistant { content })
        }
        Message::Results(results) => {
            let content = results.iter().map(result_block).collect();
            Some(RequestMessage::UserBlocks { content })
        }
    }
}

/// A turn's own blocks, or else ones made from its text and calls.
fn turn_blocks(turn: &Turn) -> Vec<RequestBlock<'_>> {
    if !turn.native.is_empty() {
        return turn.native.iter().map(RequestBlock::Native).collect();
    }
    let mut blocks = Vec::new();
    if !turn.text.trim().is_empty() {
        blocks.push(RequestBlock::Text { text: &turn.text });
    }
    for call in &turn.calls {
        blocks.push(RequestBlock::ToolUse {
            id: &call.id,
            name: &call.name,
            input: call.args_or_empty(),
        });
    }
    blocks
}

fn result_block(result: &ToolResult) -> RequestBlock<'_> {
    RequestBlock::ToolResult {
        tool_use_id: &result.id,
        content: &result.text,
        is_error: result.is_error,
    }
}

fn tool(spec: &ToolSpec) -> Tool<'_> {
    Tool {
        name: &spec.name,
        description: &spec.description,
        input_schema: &spec.schema,
    }
}

// The stream, as `lenient::read` reads it.

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StreamEvent {
    MessageStart {
        message: StartedMessage,
    },
    ContentBlockStart {
        index: u64,
        #[serde(deserialize_with = "lenient::if_object")]
        content_block: Option<Map<String, Value>>,
    },
    ContentBlockDelta {
        index: u64,
        delta: BlockDelta,
    },
    MessageDelta {
        delta: MessageDelta,
        usage: Counts,
    },
    MessageStop,
    Error {
        error: Value,
    },
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
struct StartedMessage {
    usage: Counts,
}

#[derive(Deserialize)]
struct BlockDelta {
    #[serde(rename = "type")]
    kind: DeltaKind,
    text: String,
    thinking: String,
    signature: String,
    partial_json: String,
}

#[derive(Deserialize)]
enum DeltaKind {
    #[serde(rename = "text_delta")]
    Text,
    #[serde(rename = "thinking_delta")]
    Thinking,
    #[serde(rename = "signature_delta")]
    Signature,
    #[serde(other)]
    InputJson,
}

#[derive(Deserialize)]
struct MessageDelta {
    stop_reason: StopReason,
}

/// A message that was not streamed.
#[derive(Default, Deserialize)]
struct WholeMessage {
    content: Vec<Value>,
    stop_reason: StopReason,
    usage: Counts,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StopReason {
    MaxTokens,
    ModelContextWindowExceeded,
    PauseTurn,
    Refusal,
    #[default]
    #[serde(other)]
    Other,
}

impl StopReason {
    fn stop(self) -> Result<Stop, ProviderError> {
        match self {
            Self::MaxTokens => Ok(Stop::Length),
            // As an error, it has the request shortened and sent again.
            Self::ModelContextWindowExceeded => {
                Err(ProviderError::no_retry("the context window is full".into()))
            }
            Self::PauseTurn => Ok(Stop::Paused),
            Self::Refusal => Ok(Stop::Refused),
            Self::Other => Ok(Stop::Done),
        }
    }
}

/// Running totals, of which an event may leave some out.
#[derive(Default, Deserialize)]
struct Counts {
    /// Only those that had nothing to do with the cache.
    #[serde(deserialize_with = "lenient::if_count")]
    input_tokens: Option<u64>,
    #[serde(deserialize_with = "lenient::if_count")]
    output_tokens: Option<u64>,
    #[serde(deserialize_with = "lenient::if_count")]
    cache_read_input_tokens: Option<u64>,
    #[serde(deserialize_with = "lenient::if_count")]
    cache_creation_input_tokens: Option<u64>,
}

impl Counts {
    fn update(&mut self, newer: Self) {
        self.input_tokens = newer.input_tokens.or(self.input_tokens);
        self.output_tokens = newer.output_tokens.or(self.output_tokens);
        self.cache_read_input_tokens = newer
            .cache_read_input_tokens
            .or(self.cache_read_input_tokens);
        self.cache_creation_input_tokens = newer
            .cache_creation_input_tokens
            .or(self.cache_creation_input_tokens);
    }

    fn usage(&self) -> Usage {
        let cache_read_tokens = self.cache_read_input_tokens.unwrap_or(0);
        let cache_write_tokens = self.cache_creation_input_tokens.unwrap_or(0);
        Usage {
            input_tokens: self.input_tokens.unwrap_or(0) + cache_read_tokens + cache_write_tokens,
            output_tokens: self.output_tokens.unwrap_or(0),
            cache_read_tokens,
            cache_write_tokens,
            cost: None,
        }
    }
}

/// What skilldeck itself needs of a finished block.
#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum ContentBlock {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    #[default]
    #[serde(other)]
    Other,
}

/// A block that is still arriving. It stays JSON, since it must go back with all its fields.
struct PartialBlock {
    fields: Map<String, Value>,
    /// A tool call's arguments so far.
    input_json: String,
}

impl PartialBlock {
    fn apply(&mut self, delta: &BlockDelta, events: &Events) {
        match delta.kind {
            DeltaKind::Text => {
                events.say(Speaker::Model, &delta.text);
                self.append("text", &delta.text);
            }
            DeltaKind::Thinking => {
                events.say(Speaker::Thinking, &delta.thinking);
                self.append("thinking", &delta.thinking);
            }
            DeltaKind::Signature => self.append("signature", &delta.signature),
            DeltaKind::InputJson => self.input_json += &delta.partial_json,
        }
    }

    fn append(&mut self, field: &str, piece: &str) {
        match self.fields.entry(field).or_insert(Value::Null) {
            Value::String(text) => text.push_str(piece),
            other => *other = piece.into(),
        }
    }

    fn add_to(self, turn: &mut Turn) {
        let mut block = Value::Object(self.fields);
        match lenient::read(&block) {
            // The API refuses to be sent an empty text block.
            ContentBlock::Text { text } if text.is_empty() => return,
            ContentBlock::Text { text } => turn.text += &text,
            ContentBlock::ToolUse { id, name, input } => {
                let came_whole = self.input_json.is_empty() && input.is_object();
                let arguments = if came_whole {
                    input.to_string()
                } else {
                    self.input_json
                };
                let call = Call {
                    id,
                    name,
                    arguments,
                };
                block["input"] = call.args_or_empty();
                turn.calls.push(call);
            }
            ContentBlock::Other => {}
        }
        turn.native.push(block);
    }
}

#[derive(Default)]
struct StreamDecoder {
    /// By their index.
    blocks: BTreeMap<u64, PartialBlock>,
    counts: Counts,
    stop: Stop,
    is_complete: bool,
}

impl Decoder for StreamDecoder {
    fn feed(&mut self, event: &Value, events: &Events) -> Result<(), ProviderError> {
        match lenient::read(event) {
            StreamEvent::MessageStart { message } => self.counts.update(message.usage),
            StreamEvent::ContentBlockStart {
                index,
                content_block,
            } => {
                if let Some(fields) = content_block {
                    let input_json = String::new();
                    self.blocks
                        .insert(index, PartialBlock { fields, input_json });
                }
            }
            StreamEvent::ContentBlockDelta { index, delta } => {
                if let Some(block) = self.blocks.get_mut(&index) {
                    block.apply(&delta, events);
                }
            }
            StreamEvent::MessageDelta { delta, usage } => {
                self.counts.update(usage);
                self.stop = delta.stop_reason.stop()?;
            }
            StreamEvent::MessageStop => self.is_complete = true,
            StreamEvent::Error { error } => return Err(ProviderError::reported(&error)),
            StreamEvent::Unknown => {}
        }
        Ok(())
    }

    fn feed_whole(&mut self, answer: &Value, events: &Events) -> Result<(), ProviderError> {
        let message: WholeMessage = lenient::read(answer);
        for (index, block) in (0..).zip(message.content) {
            events.say(
                Speaker::Thinking,
                block["thinking"].as_str().unwrap_or_default(),
            );
            events.say(Speaker::Model, block["text"].as_str().unwrap_or_default());
            if let Value::Object(fields) = block {
                let input_json = String::new();
                self.blocks
                    .insert(index, PartialBlock { fields, input_json });
            }
        }
        self.counts.update(message.usage);
        self.stop = message.stop_reason.stop()?;
        self.is_complete = answer["content"].is_array();
        Ok(())
    }

    fn finish(self: Box<Self>, _: &Events) -> Option<Turn> {
        if !self.is_complete {
            return None;
        }
        let mut turn = Turn {
            stop: self.stop,
            usage: self.counts.usage(),
            ..Turn::default()
        };
        for block in self.blocks.into_values() {
            block.add_to(&mut turn);
        }
        Some(turn)
    }
}
