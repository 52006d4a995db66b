//! The Chat Completions protocol, as Ollama, llama.cpp and most gateways speak it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::protocol::{Decoder, Protocol, to_json};
use super::reasoning::{ReasoningState, ThinkTags};
use crate::base::event::{Events, Speaker, Usage};
use crate::model::http::ProviderError;
use crate::model::{Call, Message, Request, Stop, ToolSpec, Turn, lenient};

pub static PROTOCOL: Protocol = Protocol {
    path: "/chat/completions",
    body: |model, request, max_tokens| to_json(body(model, request, max_tokens)),
    decoder: || Box::<StreamDecoder>::default(),
};

/// Also sends the answer's schema. Small models seldom keep to a format unless the server holds
/// them to it, but some gateways refuse the field that asks for that.
pub static PROTOCOL_WITH_SCHEMA: Protocol = Protocol {
    body: body_with_schema,
    ..PROTOCOL
};

// The request.

#[derive(Serialize)]
struct Body<'a> {
    model: &'a str,
    messages: Vec<RequestMessage<'a>>,
    stream: bool,
    stream_options: StreamOptions,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<ResponseFormat<'a>>,
}

#[derive(Serialize)]
struct StreamOptions {
    include_usage: bool,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum RequestMessage<'a> {
    System {
        content: &'a str,
    },
    User {
        content: &'a str,
    },
    #[serde(rename = "user")]
    UserParts {
        content: Vec<Part<'a>>,
    },
    Assistant {
        content: &'a str,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        tool_calls: Vec<PastCall<'a>>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reasoning_content: Option<String>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        reasoning_details: Vec<Value>,
    },
    Tool {
        tool_call_id: &'a str,
        content: &'a str,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Part<'a> {
    Text { text: &'a str },
    ImageUrl { image_url: ImageUrl },
}

#[derive(Serialize)]
struct ImageUrl {
    url: String,
}

#[derive(Serialize)]
struct PastCall<'a> {
    id: &'a str,
    #[serde(rename = "type")]
    kind: &'static str,
    function: CalledFunction<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<Value>,
}

#[derive(Serialize)]
struct CalledFunction<'a> {
    name: &'a str,
    arguments: String,
}

#[derive(Serialize)]
#[serde(tag = "type", content = "function", rename_all = "snake_case")]
enum Tool<'a> {
    Function {
        name: &'a str,
        description: &'a str,
        parameters: &'a Value,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", content = "json_schema", rename_all = "snake_case")]
enum ResponseFormat<'a> {
    JsonSchema { name: &'a str, schema: &'a Value },
}

fn body<'a>(model: &'a str, request: &'a Request, max_tokens: Option<u64>) -> Body<'a> {
    Body {
        model,
        messages: request_messages(model, request),
        stream: true,
        stream_options: StreamOptions {
            include_usage: true,
        },
        tools: request.tools.iter().map(tool).collect(),
        max_tokens,
        response_format: None,
    }
}

fn body_with_schema(model: &str, request: &Request, max_tokens: Option<u64>) -> Value {
    let mut body = body(model, request, max_tokens);
    if let Some(schema) = &request.answer_schema {
        body.response_format = Some(ResponseFormat::JsonSchema {
            name: "answer",
            schema,
        });
    }
    to_json(body)
}

fn request_messages<'a>(model: &str, request: &'a Request) -> Vec<RequestMessage<'a>> {
    let mut messages = vec![RequestMessage::System {
        content: &request.system,
    }];
    for message in &request.messages {
        match message {
            Message::User(text) => messages.push(RequestMessage::User { content: text }),
            Message::UserWithImages { text, images } => {
                let mut content = vec![Part::Text { text }];
                for image in images {
                    let url = image.data_url();
                    let image_url = ImageUrl { url };
                    content.push(Part::ImageUrl { image_url });
                }
                messages.push(RequestMessage::UserParts { content });
            }
            // Some servers refuse an empty turn.
            Message::Assistant(turn) if turn.text.is_empty() && turn.calls.is_empty() => {}
            Message::Assistant(turn) => messages.push(past_turn(model, turn)),
            Message::Results(results) => {
                messages.extend(results.iter().map(|result| RequestMessage::Tool {
                    tool_call_id: &result.id,
                    content: &result.text,
                }));
            }
        }
    }
    messages
}

fn past_turn<'a>(model: &str, turn: &'a Turn) -> RequestMessage<'a> {
    let mut state = ReasoningState::of(turn);
    // Gemini wants a signature on every turn's first call, and has this one for other models' calls.
    if model.starts_with("gemini-")
        && let Some(first) = turn.calls.first()
    {
        let stand_in = json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
        state
            .call_extras
            .entry(first.id.clone())
            .or_insert(stand_in);
    }
    let mut tool_calls = Vec::new();
    for call in &turn.calls {
        tool_calls.push(past_call(call, state.call_extras.remove(&call.id)));
    }
    RequestMessage::Assistant {
        content: &turn.text,
        tool_calls,
        reasoning_content: state.content,
        reasoning_details: state.details,
    }
}

fn past_call(call: &Call, extra_content: Option<Value>) -> PastCall<'_> {
    PastCall {
        extra_content,
        id: &call.id,
        kind: "function",
        function: CalledFunction {
            name: &call.name,
            arguments: call.args_or_empty().to_string(),
        },
    }
}

fn tool(spec: &ToolSpec) -> Tool<'_> {
    Tool::Function {
        name: &spec.name,
        description: &spec.description,
        parameters: &spec.schema,
    }
}

// The stream, as `lenient::read` reads it.

#[derive(Default, Deserialize)]
struct Chunk {
    error: Option<Value>,
    choices: Vec<Choice>,
    #[serde(deserialize_with = "lenient::if_object")]
    usage: Option<Counts>,
}

#[derive(Deserialize)]
struct Choice {
    delta: Delta,
    /// In the place of `delta`, from a server that does not stream.
    #[serde(deserialize_with = "lenient::if_object")]
    message: Option<Delta>,
    finish_reason: FinishReason,
}

#[derive(Default, Deserialize)]
struct Delta {
    content: String,
    /// Servers use either this name or the next.
    #[serde(deserialize_with = "lenient::if_string")]
    reasoning: Option<String>,
    #[serde(deserialize_with = "lenient::if_string")]
    reasoning_content: Option<String>,
    reasoning_details: Vec<Value>,
    tool_calls: Vec<CallFragment>,
}

#[derive(Deserialize)]
struct CallFragment {
    index: u64,
    id: String,
    function: FunctionFragment,
    extra_content: Option<Value>,
}

#[derive(Deserialize)]
struct FunctionFragment {
    name: Option<String>,
    /// A piece of JSON text, or from some servers the whole object.
    arguments: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum FinishReason {
    /// Missing, null or empty.
    #[serde(rename = "")]
    Unfinished,
    Length,
    ContentFilter,
    Error,
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
struct Counts {
    prompt_tokens: u64,
    completion_tokens: u64,
    prompt_tokens_details: PromptDetails,
}

#[derive(Default, Deserialize)]
struct PromptDetails {
    cached_tokens: u64,
}

#[derive(Default)]
struct StreamDecoder {
    turn: Turn,
    /// The stream's index for each of the turn's calls.
    call_indexes: Vec<u64>,
    content: ThinkTags,
    reasoning: ReasoningState,
    is_complete: bool,
}

impl StreamDecoder {
    fn add_choice(&mut self, choice: Choice, events: &Events) {
        let delta = choice.delta;
        let thought = delta
            .reasoning
            .as_ref()
            .or(delta.reasoning_content.as_ref());
        events.say(Speaker::Thinking, thought.map_or("", String::as_str));
        if let Some(piece) = &delta.reasoning_content {
            *self.reasoning.content.get_or_insert_default() += piece;
        }
        for piece in delta.reasoning_details {
            self.reasoning.add_detail(piece);
        }
        self.content.feed(&delta.content, events);
        for fragment in delta.tool_calls {
            self.add_fragment(fragment);
        }
        self.turn.stop = match choice.finish_reason {
            FinishReason::Unfinished => return,
            FinishReason::Length => Stop::Length,
            FinishReason::ContentFilter => Stop::Refused,
            FinishReason::Error | FinishReason::Other => Stop::Done,
        };
        self.is_complete = !matches!(choice.finish_reason, FinishReason::Error);
    }

    fn add_fragment(&mut self, fragment: CallFragment) {
        let call = match self.call_continued_by(&fragment) {
            Some(position) => &mut self.turn.calls[position],
            None => self.begin_call(&fragment),
        };
        // Some servers send the name in pieces, and some repeat it whole.
        if let Some(name) = fragment.function.name
            && name != call.name
        {
            call.name += &name;
        }
        match fragment.function.arguments {
            Value::String(piece) => call.arguments += &piece,
            whole @ Value::Object(_) => call.arguments += &whole.to_string(),
            _ => {}
        }
        if let Some(extra) = fragment.extra_content {
            let id = call.id.clone();
            self.reasoning.call_extras.insert(id, extra);
        }
    }

    fn add_counts(&mut self, counts: Option<Counts>) {
        if let Some(counts) = counts {
            self.turn.usage = Usage {
                input_tokens: counts.prompt_tokens,
                output_tokens: counts.completion_tokens,
                cache_read_tokens: counts.prompt_tokens_details.cached_tokens,
                ..Usage::default()
            };
        }
    }

    fn call_continued_by(&self, fragment: &CallFragment) -> Option<usize> {
        let position = self
            .call_indexes
            .iter()
            .rposition(|index| *index == fragment.index)?;
        // Some servers number every call 0, and then only a new id tells them apart.
        let has_new_id = !fragment.id.is_empty() && fragment.id != self.turn.calls[position].id;
        if has_new_id && fragment.function.name.is_some() {
            return None;
        }
        Some(position)
    }

    fn begin_call(&mut self, fragment: &CallFragment) -> &mut Call {
        let id = if fragment.id.is_empty() {
            format!("call_{:08x}", fastrand::u32(..))
        } else {
            fragment.id.clone()
        };
        self.call_indexes.push(fragment.index);
        self.turn.calls.push_mut(Call {
            id,
            ..Call::default()
        })
    }
}

impl Decoder for StreamDecoder {
    fn feed(&mut self, event: &Value, events: &Events) -> Result<(), ProviderError> {
        let chunk: Chunk = lenient::read(event);
        if let Some(error) = chunk.error {
            return Err(ProviderError::reported(&error));
        }
        if let Some(choice) = chunk.choices.into_iter().next() {
            self.add_choice(choice, events);
        }
        self.add_counts(chunk.usage);
        Ok(())
    }

    fn feed_whole(&mut self, answer: &Value, events: &Events) -> Result<(), ProviderError> {
        let chunk: Chunk = lenient::read(answer);
        if let Some(mut choice) = chunk.choices.into_iter().next()
            && let Some(message) = choice.message.take()
        {
            choice.delta = message;
            for (index, call) in (0..).zip(&mut choice.delta.tool_calls) {
                call.index = index;
            }
            // A whole message needs no reason for its end.
            self.is_complete = true;
            self.add_choice(choice, events);
        }
        self.add_counts(chunk.usage);
        Ok(())
    }

    fn finish(self: Box<Self>, events: &Events) -> Option<Turn> {
        if !self.is_complete {
            return None;
        }
        let mut turn = self.turn;
        turn.text = self.content.into_answer(events);
        self.reasoning.keep_in(&mut turn);
        Some(turn)
    }
}
