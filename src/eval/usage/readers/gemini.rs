//! Gemini CLI's chats. A later line may rewrite a message or take it back, so a chat is put
//! together before any of it is told.

use std::collections::HashSet;
use std::io::{self, BufRead};

use indexmap::IndexMap;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use super::{is_injected, set_time};
use crate::eval::usage::event::{Call, Event, Id, Loader, Sender, Sink, Text};

const SKILL_TOOL: &str = "activate_skill";

/// A header, a change, or the whole of an older chat. Any other line is a [`Message`].
#[derive(Deserialize)]
struct Record {
    #[serde(rename = "sessionId")]
    session: Option<String>,
    kind: Option<String>,
    #[serde(default)]
    messages: Vec<Box<RawValue>>,
    #[serde(rename = "$set")]
    set: Option<Box<Record>>,
    #[serde(rename = "$rewindTo")]
    rewind_to: Option<String>,
    #[serde(rename = "$patch")]
    patch: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: String,
    timestamp: Option<String>,
    #[serde(rename = "type")]
    kind: Kind,
    content: Option<Box<RawValue>>,
    display_content: Option<Box<RawValue>>,
    #[serde(default)]
    tool_calls: Vec<ToolCall>,
    tokens: Option<Tokens>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Kind {
    User,
    Gemini,
    Info,
    Warning,
    Error,
}

#[derive(Deserialize)]
struct ToolCall {
    id: String,
    name: String,
    args: Option<Box<RawValue>>,
    status: String,
    timestamp: Option<String>,
    result: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Tokens {
    #[serde(default)]
    total: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Part {
    function_call: Option<Function>,
    function_response: Option<Function>,
}

#[derive(Deserialize)]
struct Function {
    id: Option<String>,
    name: String,
    #[serde(default)]
    args: SkillName,
}

#[derive(Default, Deserialize)]
struct SkillName {
    name: Option<String>,
}

#[derive(Default)]
struct Chat {
    session: String,
    is_subagent: bool,
    messages: IndexMap<String, Message>,
}

pub fn read_lines(file: impl BufRead, sink: &mut dyn Sink) -> io::Result<()> {
    let mut chat = Chat::default();
    for line in file.split(b'\n') {
        let line = line?;
        if !line.trim_ascii().is_empty() && chat.apply(&line, sink).is_none() {
            sink.begin_record(0);
            sink.skip_record();
        }
    }
    chat.tell(sink);
    Ok(())
}

/// An older chat, which is one JSON document.
pub fn read_document(bytes: &[u8], sink: &mut dyn Sink) {
    let mut chat = Chat::default();
    if chat.apply(bytes, sink).is_none() {
        sink.begin_record(0);
        sink.skip_record();
    }
    chat.tell(sink);
}

impl Chat {
    fn apply(&mut self, json: &[u8], sink: &mut dyn Sink) -> Option<()> {
        if let Ok(message) = serde_json::from_slice::<Message>(json) {
            self.messages.insert(message.id.clone(), message);
            return Some(());
        }
        let record: Record = serde_json::from_slice(json).ok()?;
        if let Some(session) = record.session {
            if self.session.is_empty() {
                self.session = session;
            }
            self.is_subagent = record.kind.as_deref() == Some("subagent");
            self.add_unseen(&record.messages, sink);
        } else if let Some(set) = record.set {
            self.add_unseen(&set.messages, sink);
        } else if let Some(id) = record.rewind_to {
            let kept = self.messages.get_index_of(&id);
            self.messages.truncate(kept.unwrap_or(self.messages.len()));
        } else {
            record.patch?;
        }
        Some(())
    }

    /// A repeated message is as the model is sent it, which says less than its first form.
    fn add_unseen(&mut self, messages: &[Box<RawValue>], sink: &mut dyn Sink) {
        for json in messages {
            let Ok(message) = serde_json::from_str::<Message>(json.get()) else {
                sink.begin_record(0);
                sink.skip_record();
                continue;
            };
            let known = self.messages.get(&message.id);
            if known.is_none_or(|known| known.tool_calls.len() < message.tool_calls.len()) {
                self.messages.insert(message.id.clone(), message);
            }
        }
    }

    fn tell(&self, sink: &mut dyn Sink) {
        let typed = self.typed_skills();
        let typed_calls: HashSet<_> = typed.values().map(|it| &it.call_id).collect();
        for (position, message) in (0..).zip(self.messages.values()) {
            if !sink.begin_record(position) {
                return;
            }
            set_time(sink, message.timestamp.as_deref());
            let id = Id::Unique(&self.session, &message.id);
            let content = Text::of(message.content.as_deref());
            match message.kind {
                Kind::Gemini if let Some(typed) = typed.get(&message.id) => {
                    sink.take(Event::Loaded {
                        id: Id::Unique(&self.session, &typed.call_id),
                        skill: &typed.skill,
                        by: Loader::User,
                        text: &typed.text.decode(),
                    })
                }
                Kind::Gemini => self.tell_reply(message, &typed_calls, sink),
                Kind::User => self.tell_request(id, message, sink),
                Kind::Info if content.decode() == "Request cancelled." => {
                    sink.take(Event::Interrupted)
                }
                Kind::Error => sink.take(Event::Error(content)),
                Kind::Info | Kind::Warning => {}
            }
        }
    }

    fn tell_request(&self, id: Id, message: &Message, sink: &mut dyn Sink) {
        let shown = message
            .display_content
            .as_deref()
            .or(message.content.as_deref());
        let text = &Text::of(shown).decode();
        let is_result = message.parts().any(|part| part.function_response.is_some());
        if !is_result && !is_injected(text) {
            let from = if self.is_subagent {
                Sender::Agent
            } else {
                Sender::Person
            };
            sink.take(Event::Request { id, text, from });
        }
    }

    fn tell_reply(&self, message: &Message, typed_calls: &HashSet<&String>, sink: &mut dyn Sink) {
        let content = Text::of(message.content.as_deref());
        // Gemini CLI puts this between a typed skill and its request.
        if message.tokens.is_none() && content.decode().starts_with("[The previous response") {
            return;
        }
        sink.take(Event::Reply(content));
        if let Some(tokens) = &message.tokens {
            sink.take(Event::Tokens {
                reply: &message.id,
                count: tokens.total,
            });
        }
        for call in message
            .tool_calls
            .iter()
            .filter(|it| !typed_calls.contains(&it.id))
        {
            sink.take(Event::Call(Call {
                id: Id::Unique(&self.session, &call.id),
                call_id: &call.id,
                tool: &call.name,
                args: call.args.as_deref().map_or("", RawValue::get),
            }));
            if ["success", "error", "cancelled"].contains(&call.status.as_str()) {
                sink.take(Event::Result {
                    call: &call.id,
                    is_error: call.status != "success",
                    text: Text::of(call.result.as_deref()),
                });
            }
        }
    }

    /// For `/name`, Gemini CLI makes up a message in which the model calls the skill. It also adds
    /// the call to the model's last reply, where it would pass for the model's own choice.
    fn typed_skills(&self) -> IndexMap<&String, TypedSkill<'_>> {
        let messages = self.messages.values().enumerate();
        let typed = messages.filter_map(|(index, it)| Some((&it.id, self.typed_skill_at(index)?)));
        typed.collect()
    }

    fn typed_skill_at(&self, index: usize) -> Option<TypedSkill<'_>> {
        let message = &self.messages[index];
        if message.kind != Kind::Gemini || message.tokens.is_some() {
            return None;
        }
        let mut functions = message.parts().filter_map(|part| part.function_call);
        let function = functions.find(|it| it.name == SKILL_TOOL)?;
        let mut calls = self.messages.values().flat_map(|it| &it.tool_calls);
        // Then it only repeats a call of the model's.
        if calls
            .clone()
            .any(|call| Some(&call.id) == function.id.as_ref())
        {
            return None;
        }
        let skill = function.args.name?;
        if let Some(call) = calls.find(|call| {
            call.name == SKILL_TOOL && are_at_once(&call.timestamp, &message.timestamp)
        }) {
            let text = Text::of(call.result.as_deref());
            return Some(TypedSkill {
                skill,
                call_id: call.id.clone(),
                text,
            });
        }
        let (_, next) = self.messages.get_index(index + 1)?;
        let mut responses = next.parts().filter_map(|part| part.function_response);
        let response = responses.find(|it| it.name == SKILL_TOOL)?;
        Some(TypedSkill {
            skill,
            call_id: response.id.unwrap_or(message.id.clone()),
            text: Text::of(next.content.as_deref()),
        })
    }
}

fn are_at_once(one: &Option<String>, other: &Option<String>) -> bool {
    const MAX_MILLISECONDS: u64 = 100;
    let time = |text: &Option<String>| text.as_ref()?.parse::<jiff::Timestamp>().ok();
    time(one).zip(time(other)).is_some_and(|(one, other)| {
        one.as_millisecond().abs_diff(other.as_millisecond()) <= MAX_MILLISECONDS
    })
}

struct TypedSkill<'a> {
    skill: String,
    call_id: String,
    text: Text<'a>,
}

impl Message {
    /// None, if its content is plain text.
    fn parts(&self) -> impl Iterator<Item = Part> {
        let json = self.content.as_deref().map_or("", RawValue::get);
        serde_json::from_str::<Vec<Part>>(json)
            .unwrap_or_default()
            .into_iter()
    }
}
