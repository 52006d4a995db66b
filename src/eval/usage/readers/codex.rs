//! Codex's rollouts: one JSON record a line. A fork or a subagent may open with a copy of its
//! parent, with new times and the old turn ids.

use std::collections::HashMap;
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{element, is_injected, set_time};
use crate::eval::usage::event::{Call, Event, Id, Loader, Offer, Sender, Sink, Text};

const BOOKKEEPING: &[&str] = &[
    "compacted",
    "inter_agent_communication_metadata",
    "token_usage_record",
    "world_state",
];
/// The kinds of response item that say nothing about skills.
const OTHER_ITEMS: &[&str] = &[
    "additional_tools",
    "compaction",
    "ghost_snapshot",
    "image_generation_call",
    "reasoning",
    "tool_search_call",
    "tool_search_output",
    "web_search_call",
];

/// A command's status, in each of the ways that Codex tells its model.
static EXIT_CODE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?:exited with code |Exit code: |exit_code\\*": ?)(-?\d+)"#)
        .expect("a valid pattern")
});

#[derive(Deserialize)]
struct Record<'a> {
    #[serde(rename = "type")]
    kind: Option<&'a str>,
    timestamp: Option<&'a str>,
    #[serde(borrow)]
    payload: Option<&'a RawValue>,
    /// Only the oldest rollouts have these. Their items are not wrapped in a payload.
    record_type: Option<&'a str>,
    id: Option<&'a str>,
}

#[derive(Deserialize)]
struct Setting<'a> {
    cwd: Option<String>,
    turn_id: Option<&'a str>,
}

#[derive(Deserialize)]
struct Notice<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    turn_id: Option<&'a str>,
    reason: Option<&'a str>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    #[serde(borrow)]
    error: Option<&'a RawValue>,
    info: Option<TokenInfo>,
}

#[derive(Deserialize)]
struct TokenInfo {
    last_token_usage: Option<Tokens>,
    total_token_usage: Option<Tokens>,
}

#[derive(Deserialize)]
struct Tokens {
    total_tokens: u64,
}

#[derive(Deserialize)]
struct Item<'a> {
    #[serde(rename = "type")]
    kind: &'a str,
    role: Option<&'a str>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    name: Option<&'a str>,
    call_id: Option<&'a str>,
    /// A function's, as JSON in a string; a custom tool's `input`; or a shell's `action`.
    #[serde(borrow, alias = "input", alias = "action")]
    arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    output: Option<&'a RawValue>,
    #[serde(borrow, rename = "internal_chat_message_metadata_passthrough")]
    setting: Option<Setting<'a>>,
}

pub fn read_line(line: &str, sink: &mut dyn Sink) -> Option<()> {
    let record: Record = serde_json::from_str(line).ok()?;
    set_time(sink, record.timestamp);
    let Some(kind) = record.kind else {
        let is_header =
            record.id.is_some() && record.timestamp.is_some() && line.contains("\"instructions\"");
        return if is_header {
            Some(())
        } else {
            record.record_type.map(drop)
        };
    };
    let Some(payload) = record.payload.map(RawValue::get) else {
        return read_item(line, sink);
    };
    match kind {
        "session_meta" | "turn_context" => read_setting(&serde_json::from_str(payload).ok()?, sink),
        "event_msg" => read_notice(&serde_json::from_str(payload).ok()?, sink),
        "response_item" => read_item(payload, sink)?,
        _ if BOOKKEEPING.contains(&kind) => {}
        _ => return None,
    }
    Some(())
}

fn read_setting(setting: &Setting, sink: &mut dyn Sink) {
    if let Some(cwd) = &setting.cwd {
        sink.take(Event::Folder(cwd));
    }
    if let Some(turn_id) = setting.turn_id {
        sink.take(Event::TurnId(turn_id));
    }
}

/// Messages are logged here again, and those are left to the response items.
fn read_notice(notice: &Notice, sink: &mut dyn Sink) {
    match notice.kind {
        "task_started" if let Some(turn_id) = notice.turn_id => sink.take(Event::TurnId(turn_id)),
        "turn_aborted" if notice.reason == Some("interrupted") => sink.take(Event::Interrupted),
        "error" => sink.take(Event::Error(Text::of(notice.message))),
        "task_complete" if let Some(error) = notice.error => {
            sink.take(Event::Error(Text::Json(error)));
        }
        "token_count"
            if let Some(info) = &notice.info
                && let Some(last) = &info.last_token_usage =>
        {
            // The notice is repeated, and only the running total tells one reply from the next.
            let total = info.total_token_usage.as_ref().unwrap_or(last);
            sink.take(Event::Tokens {
                reply: &total.total_tokens.to_string(),
                count: last.total_tokens,
            });
        }
        _ => {}
    }
}

fn read_item(json: &str, sink: &mut dyn Sink) -> Option<()> {
    let item: Item = serde_json::from_str(json).ok()?;
    if let Some(setting) = &item.setting {
        read_setting(setting, sink);
    }
    match item.kind {
        "message" if item.role == Some("assistant") => {
            sink.take(Event::Reply(Text::of(item.content)));
        }
        "message" => read_input(&item, sink)?,
        "agent_message" => sink.take(Event::Request {
            id: Id::InTurn(item.content?.get()),
            text: &Text::of(item.content).decode(),
            from: Sender::Agent,
        }),
        "function_call" | "custom_tool_call" | "local_shell_call" => {
            let json = item.arguments?.get();
            let unquoted = serde_json::from_str::<String>(json);
            sink.take(Event::Call(Call {
                id: Id::InTurn(item.call_id?),
                call_id: item.call_id?,
                tool: item.name.unwrap_or("shell"),
                args: unquoted.as_deref().unwrap_or(json),
            }));
        }
        "function_call_output" | "custom_tool_call_output" => sink.take(Event::Result {
            call: item.call_id?,
            is_error: item.output.is_some_and(tells_of_failure),
            text: Text::of(item.output),
        }),
        _ if OTHER_ITEMS.contains(&item.kind) => {}
        _ => return None,
    }
    Some(())
}

fn tells_of_failure(output: &RawValue) -> bool {
    let status = EXIT_CODE.captures(output.get());
    status.is_some_and(|found| &found[1] != "0")
}

/// A message of the user's, or one that Codex sends in the user's or the developer's name.
fn read_input(item: &Item, sink: &mut dyn Sink) -> Option<()> {
    let parts: Vec<&RawValue> = serde_json::from_str(item.content?.get()).ok()?;
    let is_users = item.role == Some("user");
    let mut request = Vec::new();
    for part in parts {
        let text = Text::Json(part).decode();
        if text.trim_start().starts_with("<skills_instructions>") {
            sink.take(Event::Listing(offers_in(&text)));
        } else if !is_users {
            continue;
        } else if text.starts_with("<skill>") {
            let skill = element(&text, "name")?;
            let (_, body) = text.split_once("</path>").unwrap_or(("", &text));
            sink.take(Event::Loaded {
                id: Id::InTurn(skill),
                skill,
                by: Loader::User,
                text: body.trim_end().trim_end_matches("</skill>").trim(),
            });
        } else if text.starts_with("# AGENTS.md instructions") || is_injected(&text) {
            // The first Codex with skills listed them here.
            if text.contains("### Available skills") {
                sink.take(Event::Listing(offers_in(&text)));
            }
        } else if !text.is_empty() {
            request.push(text);
        }
    }
    if !request.is_empty() {
        let text = &request.join("\n");
        sink.take(Event::Request {
            id: Id::InTurn(text),
            text,
            from: Sender::Person,
        });
    }
    Some(())
}

/// Entries are `- name: description (file: PATH)`. A path may begin with an alias, which a line
/// ``- `r0` = `FOLDER` `` explains.
fn offers_in(listing: &str) -> Vec<Offer> {
    let mut roots = HashMap::new();
    let mut offers = Vec::new();
    for entry in listing.lines().filter_map(|line| line.strip_prefix("- ")) {
        if let Some((alias, folder)) = entry.split_once("` = `") {
            roots.insert(alias.trim_matches('`'), folder.trim_matches('`'));
        }
        let Some((text, file)) = entry.rsplit_once("(file: ") else {
            continue;
        };
        let (name, description) = text.split_once(": ").unwrap_or((text, ""));
        let file = file.replace('\\', "/");
        let folder = file.trim_end().trim_end_matches("/SKILL.md)");
        let (alias, rest) = folder.split_once('/').unwrap_or((folder, ""));
        let mut offer = Offer::new(name, description);
        offer.folder = Some(match roots.get(alias) {
            Some(root) => format!("{}/{rest}", root.replace('\\', "/")),
            None => folder.to_owned(),
        });
        offers.push(offer);
    }
    offers
}
