//! Codex.

use serde::Deserialize;
use serde_json::Value;

use super::{
    Adapter, HarnessKind, Support, TOOL_TIMEOUT_SECONDS, error_message, json_lines, json_text,
};
use crate::base::event::Usage;
use crate::base::text::plain;
use crate::model::harness::launch::{LaunchBuilder, fits_an_argument};
use crate::model::harness::{Ability, HarnessEvent, HarnessTask};
use crate::model::lenient;

pub static ADAPTER: Adapter = Adapter {
    kind: HarnessKind::Codex,
    name: "codex",
    aliases: &[],
    program: "codex",
    support: Support::Full,
    configure,
    // The prompt is on standard input.
    last_args: &["-"],
    sandboxes_shell: true,
    login_files: &[".codex/auth.json", ".codex/config.toml"],
    reports_each_call: false,
    reader: || json_lines(read_event),
};

fn configure(builder: &mut LaunchBuilder, task: &HarnessTask) {
    builder.args(&["exec", "--json", "--ephemeral", "--skip-git-repo-check"]);
    for feature in ["multi_agent", "goals", "unbounded_connection_retries"] {
        builder.args(&["--disable", feature]);
    }
    restrict(builder, task);
    if let Some(command) = &task.bridge {
        builder.args(&["-c", &bridge_setting(command)]);
    }
    let instructions = toml::Value::from(task.instructions.as_str());
    let setting = format!("developer_instructions={instructions}");
    if fits_an_argument(&setting) {
        builder.args(&["-c", &setting]);
    } else {
        builder.launch.stdin = task.instructions_and_prompt();
    }
}

fn restrict(builder: &mut LaunchBuilder, task: &HarnessTask) {
    if task.skips_permissions {
        builder.args(&["--dangerously-bypass-approvals-and-sandbox"]);
        if !task.can(Ability::Write) {
            builder.caveat(
                "only its sandbox keeps Codex from writing, and --skip-permissions turns that off",
            );
        }
    } else if task.can(Ability::Write) {
        builder.args(&["-s", "workspace-write"]);
    } else {
        builder.args(&["-s", "read-only"]);
    }
    if !task.can(Ability::Shell) {
        builder.args(&["--disable", "shell_tool", "--disable", "view_image"]);
        if task.can(Ability::Read) {
            builder.caveat("Codex reads files through its shell, so without one it cannot read");
        }
    }
    if !task.can(Ability::Web) {
        builder.args(&["-c", "web_search=\"disabled\""]);
    }
}

/// The value is an inline table of TOML, in which JSON's strings and arrays are valid.
fn bridge_setting(command: &[String]) -> String {
    let program = json_text(&command[0]);
    let args = json_text(&command[1..]);
    format!(
        "mcp_servers.skilldeck={{command={program},args={args},\
         default_tools_approval_mode=\"approve\",tool_timeout_sec={TOOL_TIMEOUT_SECONDS},\
         required=true}}"
    )
}

// Its output.

#[derive(Default, Deserialize)]
enum Event {
    #[serde(rename = "item.completed")]
    ItemCompleted { item: Value },
    #[serde(rename = "turn.completed")]
    TurnCompleted { usage: Counts },
    #[serde(rename = "turn.failed")]
    TurnFailed { error: Value },
    /// It goes on after these. Only `turn.failed` is a failure.
    #[serde(rename = "error")]
    Error,
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Item {
    AgentMessage {
        text: String,
    },
    Reasoning {
        text: String,
    },
    CommandExecution {
        command: Value,
        aggregated_output: Value,
    },
    FileChange {
        changes: Value,
        status: Value,
    },
    McpToolCall {
        tool: String,
        arguments: Value,
        result: Value,
    },
    Error,
    #[default]
    #[serde(other)]
    Unknown,
}

/// What the items for all kinds of tool call have in common.
#[derive(Default, Deserialize)]
struct CallItem {
    id: String,
    status: String,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: u64,
    output_tokens: u64,
    cached_input_tokens: u64,
}

fn read_event(event: &Value) -> Vec<HarnessEvent> {
    match lenient::read(event) {
        Event::ItemCompleted { item } => read_item(&item),
        Event::TurnCompleted { usage } => {
            let usage = Usage {
                input_tokens: usage.input_tokens,
                output_tokens: usage.output_tokens,
                cache_read_tokens: usage.cached_input_tokens,
                ..Usage::default()
            };
            vec![HarnessEvent::Used(usage), HarnessEvent::Done]
        }
        Event::TurnFailed { error } => vec![HarnessEvent::Failed(error_message(&error))],
        Event::Error => vec![HarnessEvent::Notice(error_message(event))],
        Event::Unknown => Vec::new(),
    }
}

fn read_item(item: &Value) -> Vec<HarnessEvent> {
    match lenient::read(item) {
        Item::AgentMessage { text } => vec![HarnessEvent::Text(text)],
        Item::Reasoning { text } => vec![HarnessEvent::Thinking(text)],
        Item::CommandExecution {
            command,
            aggregated_output,
        } => {
            let args = Value::from_iter([("command", command)]);
            call_and_result(item, "Bash", args, &aggregated_output)
        }
        Item::FileChange { changes, status } => {
            let args = Value::from_iter([("changes", changes)]);
            call_and_result(item, "Edit", args, &status)
        }
        Item::McpToolCall {
            tool,
            arguments,
            result,
        } => call_and_result(item, &tool, arguments, &result),
        Item::Error => vec![HarnessEvent::Notice(error_message(item))],
        Item::Unknown => Vec::new(),
    }
}

fn call_and_result(item: &Value, name: &str, args: Value, output: &Value) -> Vec<HarnessEvent> {
    let CallItem { id, status } = lenient::read(item);
    vec![
        HarnessEvent::Call {
            id: id.clone(),
            name: name.to_owned(),
            args,
        },
        HarnessEvent::Result {
            id,
            text: plain(output),
            is_error: status == "failed",
        },
    ]
}
