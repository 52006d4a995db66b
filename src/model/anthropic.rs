//! The Anthropic Messages protocol.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::http::{Decoder, Protocol, ProviderError, number, stream, text};
use super::replay::foreign;
use super::{Call, Message, Request, Stop, Turn};
use crate::base::event::{Events, Speaker, Usage};

pub static PROTOCOL: Protocol = Protocol {
    path: "/v1/messages",
    body,
    decoder: || Box::<Reader>::default(),
};

/// `max_tokens` is required, and every current model allows this many.
const MAX_OUTPUT: u64 = 16_000;

const BLOCK_TYPES: [&str; 4] = ["text", "tool_use", "thinking", "redacted_thinking"];

/// A turn's own blocks, or else ones made from its text and calls.
fn blocks(turn: &Turn) -> Vec<Value> {
    if !turn.native.is_empty() {
        return turn.native.clone();
    }
    let mut blocks = Vec::new();
    if !turn.text.trim().is_empty() {
        blocks.push(json!({"type": "text", "text": turn.text}));
    }
    for call in &turn.calls {
        let input = call.args().unwrap_or_else(|_| json!({}));
        blocks.push(json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input}));
    }
    blocks
}

fn body(model: &str, request: &Request, max_output: Option<u64>) -> Value {
    let history = foreign::adapt(&request.messages, &BLOCK_TYPES);
    let messages = history.iter().filter_map(|message| match message {
        Message::User(text) => Some(json!({"role": "user", "content": text})),
        // An empty turn is refused; without it, the user's two messages are read as one.
        Message::Assistant(turn) => {
            let content = blocks(turn);
            if content.is_empty() { None } else { Some(json!({"role": "assistant", "content": content})) }
        }
        Message::Results(results) => {
            let blocks = results.iter().map(|result| json!({"type": "tool_result", "tool_use_id": result.id, "content": result.text, "is_error": result.is_error}));
            Some(json!({"role": "user", "content": blocks.collect::<Value>()}))
        }
    });
    // The mark on the system prompt lets runs of one skill share it; the top-level one follows the conversation.
    let mut body = json!({
        "model": model, "max_tokens": max_output.unwrap_or(MAX_OUTPUT), "stream": true, "cache_control": {"type": "ephemeral"},
        "system": [{"type": "text", "text": request.system, "cache_control": {"type": "ephemeral"}}],
        "messages": messages.collect::<Value>(),
    });
    if !request.tools.is_empty() {
        body["tools"] = request
            .tools
            .iter()
            .map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}))
            .collect();
    }
    body
}

#[derive(Default)]
struct Reader {
    /// Each block by its index, with the JSON of its input so far.
    blocks: BTreeMap<u64, (Value, String)>,
    usage: serde_json::Map<String, Value>,
    stop: Stop,
    is_complete: bool,
}

impl Reader {
    /// The counts are running totals, and an event may leave some out.
    fn count(&mut self, usage: &Value) {
        self.usage.extend(
            usage
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, count)| count.is_u64())
                .map(|(key, count)| (key.clone(), count.clone())),
        );
    }
}

impl Decoder for Reader {
    fn take(&mut self, event: &Value, events: &Events) -> Result<(), ProviderError> {
        let (index, delta) = (number(&event["index"]), &event["delta"]);
        match event["type"].as_str().unwrap_or_default() {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" if event["content_block"].is_object() => {
                _ = self
                    .blocks
                    .insert(index, (event["content_block"].clone(), String::new()))
            }
            "content_block_delta" if let Some((block, input)) = self.blocks.get_mut(&index) => {
                let (key, piece) = match delta["type"].as_str().unwrap_or_default() {
                    "text_delta" => ("text", stream(events, Speaker::Model, &delta["text"])),
                    "thinking_delta" => (
                        "thinking",
                        stream(events, Speaker::Thinking, &delta["thinking"]),
                    ),
                    "signature_delta" => {
                        ("signature", delta["signature"].as_str().unwrap_or_default())
                    }
                    _ => {
                        input.push_str(delta["partial_json"].as_str().unwrap_or_default());
                        return Ok(());
                    }
                };
                match &mut block[key] {
                    Value::String(so_far) => so_far.push_str(piece),
                    absent => *absent = piece.into(),
                }
            }
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop = match delta["stop_reason"].as_str() {
                    Some("max_tokens" | "model_context_window_exceeded") => Stop::Length,
                    Some("pause_turn") => Stop::Paused,
                    Some("refusal") => Stop::Refused,
                    _ => Stop::Done,
                };
            }
            "message_stop" => self.is_complete = true,
            "error" => return Err(ProviderError::reported(&event["error"])),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Option<Turn> {
        let count = |key: &str| self.usage.get(key).map_or(0, number);
        let (cache_read_tokens, cache_write_tokens) = (
            count("cache_read_input_tokens"),
            count("cache_creation_input_tokens"),
        );
        let input_tokens = count("input_tokens") + cache_read_tokens + cache_write_tokens;
        let usage = Usage {
            input_tokens,
            output_tokens: count("output_tokens"),
            cache_read_tokens,
            cache_write_tokens,
            cost: None,
        };
        let mut turn = Turn {
            stop: self.stop,
            usage,
            ..Turn::default()
        };
        for (mut block, input) in self.blocks.into_values() {
            match block["type"].as_str() {
                // The API refuses to be sent an empty text block.
                Some("text") if text(&block["text"]).is_empty() => continue,
                Some("text") => turn.text += &text(&block["text"]),
                Some("tool_use") => {
                    let arguments = if input.is_empty() && block["input"].is_object() {
                        block["input"].to_string()
                    } else {
                        input
                    };
                    let call = Call {
                        id: text(&block["id"]),
                        name: text(&block["name"]),
                        arguments,
                    };
                    block["input"] = call.args().unwrap_or_else(|_| json!({}));
                    turn.calls.push(call);
                }
                _ => {}
            }
            turn.native.push(block);
        }
        self.is_complete.then_some(turn)
    }
}
