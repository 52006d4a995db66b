//! The Chat Completions protocol, as Ollama, llama.cpp and most gateways speak it.

use serde_json::{Value, json};

use super::http::{Decoder, Protocol, ProviderError, number, stream, text};
use super::{Call, Message, Request, Stop, Turn};
use crate::base::event::{Events, Speaker, Usage};

pub static PROTOCOL: Protocol = Protocol {
    path: "/chat/completions",
    body,
    decoder: || Box::<Reader>::default(),
};

/// Small models seldom keep to a format unless the server holds them to it. Some gateways refuse the
/// field that asks for that, so only Ollama gets it.
pub static OLLAMA: Protocol = Protocol {
    body: shaped_body,
    ..PROTOCOL
};

fn shaped_body(model: &str, request: &Request, max_output: Option<u64>) -> Value {
    let mut body = body(model, request, max_output);
    if let Some(schema) = &request.shape {
        body["response_format"] =
            json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}});
    }
    body
}

fn body(model: &str, request: &Request, max_output: Option<u64>) -> Value {
    let history = request.messages.iter().flat_map(|message| match message {
        Message::User(text) => vec![json!({"role": "user", "content": text})],
        Message::Assistant(turn) if turn.calls.is_empty() => vec![json!({"role": "assistant", "content": turn.text})],
        Message::Assistant(turn) => {
            // Some servers parse past arguments, and refuse the whole request over broken ones.
            let arguments = |call: &Call| call.args().map_or_else(|_| "{}".into(), |args| args.to_string());
            let calls = turn.calls.iter().map(|call| json!({"id": call.id, "type": "function", "function": {"name": call.name, "arguments": arguments(call)}}));
            vec![json!({"role": "assistant", "content": turn.text, "tool_calls": calls.collect::<Value>()})]
        }
        Message::Results(results) => results.iter().map(|result| json!({"role": "tool", "tool_call_id": result.id, "content": result.text})).collect(),
    });
    let messages: Value = [json!({"role": "system", "content": request.system})]
        .into_iter()
        .chain(history)
        .collect();
    let mut body = json!({"model": model, "messages": messages, "stream": true, "stream_options": {"include_usage": true}});
    if !request.tools.is_empty() {
        body["tools"] = request.tools.iter().map(|tool| json!({"type": "function", "function": {"name": tool.name, "description": tool.description, "parameters": tool.schema}})).collect();
    }
    if let Some(max_output) = max_output {
        body["max_tokens"] = max_output.into();
    }
    body
}

#[derive(Default)]
struct Reader {
    turn: Turn,
    /// The stream's index for each call.
    indexes: Vec<u64>,
    is_complete: bool,
}

impl Reader {
    fn join(&mut self, fragment: &Value) {
        let (index, id, function) = (
            number(&fragment["index"]),
            text(&fragment["id"]),
            &fragment["function"],
        );
        // Some servers number every call 0, and then only a new id tells them apart.
        let known = self
            .indexes
            .iter()
            .rposition(|known| *known == index)
            .filter(|&n| {
                id.is_empty() || self.turn.calls[n].id == id || function["name"].is_null()
            });
        let call = match known {
            Some(n) => &mut self.turn.calls[n],
            None => {
                self.indexes.push(index);
                self.turn.calls.push_mut(Call {
                    id: if id.is_empty() {
                        format!("call_{:08x}", fastrand::u32(..))
                    } else {
                        id
                    },
                    ..Call::default()
                })
            }
        };
        if call.name != text(&function["name"]) {
            call.name += &text(&function["name"]);
        }
        call.arguments += &if function["arguments"].is_object() {
            function["arguments"].to_string()
        } else {
            text(&function["arguments"])
        };
    }
}

impl Decoder for Reader {
    fn take(&mut self, event: &Value, events: &Events) -> Result<(), ProviderError> {
        if !event["error"].is_null() {
            return Err(ProviderError::reported(&event["error"]));
        }
        let (choice, usage) = (&event["choices"][0], &event["usage"]);
        let delta = &choice["delta"];
        stream(
            events,
            Speaker::Thinking,
            if delta["reasoning"].is_string() {
                &delta["reasoning"]
            } else {
                &delta["reasoning_content"]
            },
        );
        self.turn.text += stream(events, Speaker::Model, &delta["content"]);
        delta["tool_calls"]
            .as_array()
            .into_iter()
            .flatten()
            .for_each(|fragment| self.join(fragment));
        if let Some(reason) = choice["finish_reason"]
            .as_str()
            .filter(|reason| !reason.is_empty())
        {
            self.is_complete = reason != "error";
            self.turn.stop = match reason {
                "length" => Stop::Length,
                "content_filter" => Stop::Refused,
                _ => Stop::Done,
            };
        }
        if usage.is_object() {
            let (input_tokens, output_tokens) = (
                number(&usage["prompt_tokens"]),
                number(&usage["completion_tokens"]),
            );
            self.turn.usage = Usage {
                input_tokens,
                output_tokens,
                cache_read_tokens: number(&usage["prompt_tokens_details"]["cached_tokens"]),
                ..Usage::default()
            };
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Option<Turn> {
        self.is_complete.then_some(self.turn)
    }
}
