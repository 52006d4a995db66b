//! The OpenAI Responses protocol, with nothing stored on the server.

use serde_json::{Value, json};

use super::http::{Decoder, Protocol, ProviderError, number, stream, text};
use super::replay::foreign;
use super::{Call, Message, Request, Stop, Turn};
use crate::base::event::{Events, Speaker, Usage};

pub static PROTOCOL: Protocol = Protocol {
    path: "/responses",
    body,
    decoder: || Box::<Reader>::default(),
};

const ITEM_TYPES: [&str; 3] = ["message", "function_call", "reasoning"];

/// A turn's own items, or else ones made from its text and calls.
fn items(turn: &Turn) -> Vec<Value> {
    if !turn.native.is_empty() {
        return turn.native.clone();
    }
    let mut items = Vec::new();
    if !turn.text.is_empty() {
        items.push(json!({"role": "assistant", "content": turn.text}));
    }
    for Call {
        id,
        name,
        arguments,
    } in &turn.calls
    {
        items.push(
            json!({"type": "function_call", "call_id": id, "name": name, "arguments": arguments}),
        );
    }
    items
}

fn body(model: &str, request: &Request, max_output: Option<u64>) -> Value {
    let history = foreign::adapt(&request.messages, &ITEM_TYPES);
    let input = history.iter().flat_map(|message| match message {
        Message::User(text) => vec![json!({"role": "user", "content": text})],
        Message::Assistant(turn) => items(turn),
        Message::Results(results) => results
            .iter()
            .map(|result| json!({"type": "function_call_output", "call_id": result.id, "output": result.text}))
            .collect(),
    });
    // Strict mode would demand that every property be required.
    let tools = request.tools.iter().map(|tool| json!({"type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false}));
    let mut body = json!({
        "model": model, "instructions": request.system, "input": input.collect::<Value>(), "tools": tools.collect::<Value>(),
        "stream": true, "store": false, "prompt_cache_key": crate::base::text::short_hash(request.system.as_bytes()),
    });
    // Models that do not reason refuse to be asked for their reasoning.
    if !["gpt-4", "gpt-3", "chatgpt"]
        .iter()
        .any(|family| model.starts_with(family))
    {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(max_output) = max_output {
        body["max_output_tokens"] = max_output.into();
    }
    body
}

#[derive(Default)]
struct Reader {
    items: Vec<Value>,
    response: Option<Value>,
}

impl Decoder for Reader {
    fn take(&mut self, event: &Value, events: &Events) -> Result<(), ProviderError> {
        match event["type"].as_str().unwrap_or_default() {
            "response.output_text.delta" | "response.refusal.delta" => {
                _ = stream(events, Speaker::Model, &event["delta"])
            }
            "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" => {
                _ = stream(events, Speaker::Thinking, &event["delta"])
            }
            "response.output_item.done" => self.items.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => {
                self.response = Some(event["response"].clone())
            }
            "response.failed" => return Err(ProviderError::reported(&event["response"]["error"])),
            "error" => return Err(ProviderError::reported(event.get("error").unwrap_or(event))),
            _ => {}
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Option<Turn> {
        let response = self.response?;
        let (usage, native) = (
            &response["usage"],
            response["output"]
                .as_array()
                .filter(|output| !output.is_empty())
                .cloned()
                .unwrap_or(self.items),
        );
        let of_type = |kind: &'static str| native.iter().filter(move |item| item["type"] == kind);
        let parts = || {
            of_type("message")
                .filter_map(|message| message["content"].as_array())
                .flatten()
        };
        Some(Turn {
            is_replayed: false,
            ms: None,
            text: parts()
                .filter_map(|part| part["text"].as_str().or(part["refusal"].as_str()))
                .collect(),
            calls: of_type("function_call")
                .map(|item| Call {
                    id: text(&item["call_id"]),
                    name: text(&item["name"]),
                    arguments: text(&item["arguments"]),
                })
                .collect(),
            stop: match response["incomplete_details"]["reason"].as_str() {
                Some("content_filter") => Stop::Refused,
                Some(_) => Stop::Length,
                None if parts().any(|part| part["type"] == "refusal") => Stop::Refused,
                None => Stop::Done,
            },
            usage: Usage {
                input_tokens: number(&usage["input_tokens"]),
                output_tokens: number(&usage["output_tokens"]),
                cache_read_tokens: number(&usage["input_tokens_details"]["cached_tokens"]),
                cache_write_tokens: number(&usage["input_tokens_details"]["cache_write_tokens"]),
                cost: None,
            },
            native,
        })
    }
}
