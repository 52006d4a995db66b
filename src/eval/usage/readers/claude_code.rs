//! Claude Code's transcripts: one JSON record a line.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::{element, is_injected, set_time};
use crate::eval::usage::event::{Call, Event, Id, Offer, Sender, Sink, Text};

/// The kinds of record that say nothing about skills.
const BOOKKEEPING: &[&str] = &[
    "agent-color",
    "agent-name",
    "agent-setting",
    "ai-title",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "call-started",
    "cost-state",
    "custom-title",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "pr-link",
    "progress",
    "queue-operation",
    "summary",
    "system",
    "tag",
    "tools-used",
    "worktree-state",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    uuid: Option<&'a str>,
    parent_uuid: Option<&'a str>,
    timestamp: Option<&'a str>,
    #[serde(borrow, default)]
    cwd: Cow<'a, str>,
    #[serde(default)]
    is_sidechain: bool,
    #[serde(default)]
    is_meta: bool,
    #[serde(default)]
    is_compact_summary: bool,
    #[serde(default)]
    is_api_error_message: bool,
    #[serde(rename = "sourceToolUseID")]
    source_tool_use_id: Option<&'a str>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(borrow)]
    attachment: Option<Attachment<'a>>,
}

#[derive(Deserialize)]
struct Message<'a> {
    id: Option<&'a str>,
    #[serde(borrow)]
    content: Content<'a>,
    usage: Option<Usage>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
}

#[derive(Deserialize)]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    names: Option<&'a RawValue>,
    #[serde(rename = "isInitial")]
    is_initial: Option<bool>,
}

enum Content<'a> {
    Text(String),
    Blocks(Vec<Block<'a>>),
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    id: Option<&'a str>,
    name: Option<&'a str>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    tool_use_id: Option<&'a str>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    is_error: Option<bool>,
}

pub fn read_line(line: &str, sink: &mut dyn Sink) -> Option<()> {
    let record: Record = serde_json::from_str(line).ok()?;
    if BOOKKEEPING.contains(&record.kind) {
        return Some(());
    }
    set_time(sink, record.timestamp);
    if !record.cwd.is_empty() {
        sink.take(Event::Folder(&record.cwd));
    }
    match record.kind {
        "user" => read_user(&record, sink),
        "assistant" => read_assistant(&record, sink),
        "attachment" => read_attachment(&record.attachment?, sink),
        _ => None,
    }
}

fn read_user(record: &Record, sink: &mut dyn Sink) -> Option<()> {
    let uuid = record.uuid.or(record.timestamp)?;
    let blocks = match &record.message.as_ref()?.content {
        Content::Text(text) => {
            read_user_text(record, uuid, text, sink);
            return Some(());
        }
        Content::Blocks(blocks) => blocks,
    };
    let mut texts = Vec::new();
    for block in blocks {
        match block.kind {
            "tool_result" => sink.take(Event::Result {
                call: block.tool_use_id?,
                is_error: block.is_error == Some(true),
                text: Text::of(block.content),
            }),
            "text" => texts.push(Text::of(block.text).decode()),
            _ => {}
        }
    }
    // An editor puts what is open or selected beside the request.
    if texts.iter().any(|text| !is_injected(text)) {
        texts.retain(|text| !is_injected(text) || text.contains("<command-name>"));
    }
    if !texts.is_empty() {
        read_user_text(record, uuid, &texts.join("\n"), sink);
    }
    Some(())
}

fn read_user_text(record: &Record, uuid: &str, text: &str, sink: &mut dyn Sink) {
    let id = Id::Unique(uuid, "");
    let from = if record.is_sidechain {
        Sender::Agent
    } else {
        Sender::Person
    };
    if record.is_meta {
        if let Some(of) = record.source_tool_use_id.or(record.parent_uuid)
            && !is_injected(text)
        {
            let text = Text::Plain(text);
            sink.take(Event::SkillText { of, text });
        }
    } else if text.starts_with("[Request interrupted by user") {
        sink.take(Event::Interrupted);
    } else if text.trim_start().starts_with("<command-")
        && let Some(name) = element(text, "command-name")
    {
        let name = name.trim().trim_start_matches('/');
        let typed = format!(
            "/{name} {}",
            element(text, "command-args").unwrap_or_default()
        );
        let text = typed.trim_end();
        sink.take(Event::Request { id, text, from });
        sink.take(Event::Command { id: uuid, name });
    } else if !record.is_compact_summary && !is_injected(text) {
        sink.take(Event::Request { id, text, from });
    }
}

fn read_assistant(record: &Record, sink: &mut dyn Sink) -> Option<()> {
    let uuid = record.uuid.or(record.timestamp)?;
    let message = record.message.as_ref()?;
    let blocks = match &message.content {
        Content::Text(text) => {
            sink.take(Event::Reply(Text::Plain(text)));
            &[][..]
        }
        Content::Blocks(blocks) => blocks,
    };
    for block in blocks {
        match block.kind {
            "text" if record.is_api_error_message => sink.take(Event::Error(Text::of(block.text))),
            "text" => sink.take(Event::Reply(Text::of(block.text))),
            "tool_use" => sink.take(Event::Call(Call {
                id: Id::Unique(uuid, block.id?),
                call_id: block.id?,
                tool: block.name?,
                args: block.input.map_or("", RawValue::get),
            })),
            _ => {}
        }
    }
    if let Some(usage) = &message.usage {
        let parts = [
            usage.input_tokens,
            usage.output_tokens,
            usage.cache_creation_input_tokens,
            usage.cache_read_input_tokens,
        ];
        sink.take(Event::Tokens {
            reply: message.id.unwrap_or(uuid),
            count: parts.into_iter().flatten().map(u64::from).sum(),
        });
    }
    Some(())
}

fn read_attachment(attachment: &Attachment, sink: &mut dyn Sink) -> Option<()> {
    if attachment.kind != "skill_listing" {
        return Some(());
    }
    let names: Option<Vec<String>> = match attachment.names {
        Some(names) => serde_json::from_str(names.get()).ok()?,
        None => None,
    };
    let offers = offers_in(&Text::Json(attachment.content?).decode(), names.as_deref());
    if attachment.is_initial == Some(false) {
        sink.take(Event::MoreListed(offers));
    } else {
        sink.take(Event::Listing(offers));
    }
    Some(())
}

/// Entries are `- name: description`, `- name (alias): description` or `- name`. A description may
/// hold a list of its own, which `names` tells apart where the log has them.
fn offers_in(listing: &str, names: Option<&[String]>) -> Vec<Offer> {
    let mut entries: Vec<(&str, String)> = Vec::new();
    for line in listing.lines() {
        let entry = line.strip_prefix("- ").unwrap_or_default();
        let (head, description) = entry.split_once(": ").unwrap_or((entry, ""));
        let name = head.split(" (").next().unwrap_or(head);
        let is_entry = match names {
            Some(names) => names.iter().any(|it| it == name),
            None => !name.is_empty() && !name.contains(' '),
        };
        if is_entry {
            entries.push((name, description.to_owned()));
        } else if let Some((_, description)) = entries.last_mut() {
            description.push('\n');
            description.push_str(line);
        }
    }
    let offers = entries.iter().map(|(name, text)| Offer::new(name, text));
    offers.collect()
}

/// By hand, because an untagged enum would copy every tool's result before looking at it.
impl<'de: 'a, 'a> Deserialize<'de> for Content<'a> {
    fn deserialize<D: de::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content<'de>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a text or a list of blocks")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Content::Text(text.to_owned()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, blocks: A) -> Result<Self::Value, A::Error> {
        Deserialize::deserialize(de::value::SeqAccessDeserializer::new(blocks)).map(Content::Blocks)
    }
}
