//! Copilot CLI's event logs: one JSON record a line, those of subagents among them.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{element, is_injected, set_time};
use crate::eval::usage::event::{Call, Event, Id, Loader, Offer, Sender, Sink, Text};

/// The families of record, such as `session` in `session.info`, whose other members say nothing
/// about skills.
const BOOKKEEPING: &[&str] = &[
    "assistant",
    "hook",
    "permission",
    "session",
    "subagent",
    "system",
    "tool",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    id: Option<&'a str>,
    timestamp: Option<&'a str>,
    agent_id: Option<&'a str>,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    context: Option<Context>,
    source: Option<String>,
    name: Option<String>,
    trigger: Option<&'a str>,
    tool_call_id: Option<&'a str>,
    tool_name: Option<&'a str>,
    #[serde(borrow)]
    arguments: Option<&'a RawValue>,
    success: Option<bool>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    usage: Option<Usage>,
}

#[derive(Deserialize)]
struct Context {
    cwd: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Usage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
}

pub fn read_line(line: &str, sink: &mut dyn Sink) -> Option<()> {
    let record: Record = serde_json::from_str(line).ok()?;
    set_time(sink, record.timestamp);
    let data = || serde_json::from_str::<Data>(record.data?.get()).ok();
    let id = Id::Unique(
        record.id.unwrap_or_default(),
        record.timestamp.unwrap_or_default(),
    );
    // A subagent's work counts as part of the request that it serves.
    let is_main = record.agent_id.is_none();
    match record.kind {
        "session.start" | "session.resume" => {
            if let Some(cwd) = data()?.context.and_then(|context| context.cwd) {
                sink.take(Event::Folder(&cwd));
            }
        }
        "system.message" if is_main => {
            let prompt = Text::of(data()?.content).decode();
            if prompt.contains("</available_skills>") {
                sink.take(Event::Listing(offers_in(&prompt)));
            }
        }
        "user.message" => {
            let data = data()?;
            let text = &Text::Json(data.content?).decode();
            let is_skill = data.source.is_some_and(|it| it.starts_with("skill-"));
            if is_main && !is_skill && !is_injected(text) {
                let from = Sender::Person;
                sink.take(Event::Request { id, text, from });
            }
        }
        "assistant.message" => sink.take(Event::Reply(Text::of(data()?.content))),
        "skill.invoked" | "skill.invoked_ref" => read_load(id, &data()?, sink)?,
        "skill.context_delivered" | "skill.context_delivered_ref" => {}
        "tool.execution_start" => {
            let data = data()?;
            sink.take(Event::Call(Call {
                id,
                call_id: data.tool_call_id?,
                tool: data.tool_name?,
                args: data.arguments.map_or("", RawValue::get),
            }));
        }
        "tool.execution_complete" => {
            let data = data()?;
            sink.take(Event::Result {
                call: data.tool_call_id?,
                is_error: data.success == Some(false),
                text: Text::of(data.error.or(data.result)),
            });
        }
        "session.usage_record" => {
            let usage = data()?.usage?;
            let parts = [usage.input_tokens, usage.output_tokens];
            sink.take(Event::Tokens {
                reply: record.id?,
                count: parts.into_iter().flatten().map(u64::from).sum(),
            });
        }
        "session.error" => sink.take(Event::Error(Text::of(data()?.message))),
        "abort" => sink.take(Event::Interrupted),
        kind if BOOKKEEPING.contains(&kind.split('.').next()?) => {}
        _ => return None,
    }
    Some(())
}

fn read_load(id: Id, data: &Data, sink: &mut dyn Sink) -> Option<()> {
    let by = match data.trigger {
        Some("agent-invoked") => Loader::Model,
        Some("user-invoked") => Loader::User,
        // A custom agent's own skill, which nobody chose.
        Some("context-load") => return Some(()),
        Some(_) => return None,
        None => Loader::Unstated,
    };
    sink.take(Event::Loaded {
        id,
        skill: data.name.as_deref()?,
        by,
        text: &Text::of(data.content).decode(),
    });
    Some(())
}

fn offers_in(prompt: &str) -> Vec<Offer> {
    let mut offers = Vec::new();
    for entry in prompt.split("<skill>").skip(1) {
        if let Some(name) = element(entry, "name") {
            offers.push(Offer::new(
                name,
                element(entry, "description").unwrap_or_default(),
            ));
        }
    }
    offers
}
