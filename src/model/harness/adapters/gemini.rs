//! Gemini CLI.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Adapter, HarnessKind, McpConfig, McpServers, Support, TOOL_TIMEOUT_MS, error_message,
    json_lines, json_text,
};
use crate::base::disk::slashed;
use crate::base::event::Usage;
use crate::model::harness::launch::LaunchBuilder;
use crate::model::harness::task::ToolTable;
use crate::model::harness::{Ability, HarnessEvent, HarnessTask};
use crate::model::lenient;

pub static ADAPTER: Adapter = Adapter {
    kind: HarnessKind::Gemini,
    name: "gemini",
    aliases: &["gemini-cli"],
    program: "gemini",
    support: Support::Full,
    configure,
    last_args: &[],
    sandboxes_shell: false,
    login_files: &[
        ".gemini/oauth_creds.json",
        ".gemini/google_accounts.json",
        ".gemini/settings.json",
        ".gemini/.env",
        ".config/gcloud",
    ],
    reports_each_call: false,
    reader: || json_lines(read_event),
};

const READ_TOOLS: &[&str] = &[
    "read_file",
    "read_many_files",
    "list_directory",
    "glob",
    "grep_search",
];
const WRITE_TOOLS: &[&str] = &["write_file", "replace"];
const SHELL_TOOL: &str = "run_shell_command";
const TOOLS: ToolTable = [
    (Ability::Read, READ_TOOLS),
    (Ability::Write, WRITE_TOOLS),
    (Ability::Shell, &[SHELL_TOOL]),
    (Ability::Web, &["web_fetch", "google_web_search"]),
];

// Of the rules that match a call, the one with the highest priority decides.
const APPROVAL_PRIORITY: u32 = 400;
const DENIAL_PRIORITY: u32 = 500;
const BRIDGE_PRIORITY: u32 = 600;

#[derive(Serialize)]
struct McpServer<'a> {
    command: &'a str,
    args: &'a [String],
    timeout: u64,
}

fn configure(builder: &mut LaunchBuilder, task: &HarnessTask) {
    if let Some(command) = &task.bridge {
        add_bridge(builder, command);
    }
    let policy_file = builder.temp_file("policy.toml", &policy(task));
    builder.args(&[
        "--skip-trust",
        "-o",
        "stream-json",
        "--policy",
        &policy_file,
    ]);
    for folder in &task.readable {
        builder.args(&["--include-directories", &slashed(folder)]);
    }
    if task.skips_permissions {
        builder.args(&["--yolo"]);
    }
    if task.shell_needs_approval() {
        builder.caveat(
            "Gemini CLI has nobody to ask, so it runs no commands; --allow shell approves all",
        );
    }
    // `-p` needs a value, although the prompt is on standard input.
    builder.args(&["-p", " "]);
    builder.launch.stdin = task.instructions_and_prompt();
}

/// The server is named in the settings of the working folder, which must then be trusted.
fn add_bridge(builder: &mut LaunchBuilder, command: &[String]) {
    let skilldeck = Some(McpServer {
        command: &command[0],
        args: &command[1..],
        timeout: TOOL_TIMEOUT_MS,
    });
    let settings = json_text(McpConfig {
        mcp_servers: McpServers { skilldeck },
    });
    let path = slashed(&builder.cwd.join(".gemini/settings.json"));
    builder.launch.files.push((path, settings));
    builder.env("GEMINI_CLI_TRUST_WORKSPACE", "true");
}

fn policy(task: &HarnessTask) -> String {
    let denied = if task.abilities.is_empty() {
        vec!["*"]
    } else {
        task.withheld_tools(&TOOLS)
    };
    let mut policy = String::new();
    for tool in denied {
        policy += &rule(&format!("toolName = \"{tool}\""), "deny", DENIAL_PRIORITY);
    }
    for tool in approved_tools(task) {
        policy += &rule(
            &format!("toolName = \"{tool}\""),
            "allow",
            APPROVAL_PRIORITY,
        );
    }
    if task.bridge.is_some() {
        let bridge_tools = "toolName = \"*\"\nmcpName = \"skilldeck\"";
        policy += &rule(bridge_tools, "allow", BRIDGE_PRIORITY);
    }
    policy
}

fn approved_tools(task: &HarnessTask) -> Vec<&'static str> {
    let mut tools = Vec::new();
    if task.can(Ability::Write) {
        tools.extend(WRITE_TOOLS);
    }
    if task.can(Ability::Shell) && task.approves_shell {
        tools.push(SHELL_TOOL);
    }
    if task.is_isolated && task.can(Ability::Read) {
        tools.push("activate_skill");
    }
    tools
}

fn rule(condition: &str, decision: &str, priority: u32) -> String {
    format!("[[rule]]\n{condition}\ndecision = \"{decision}\"\npriority = {priority}\n\n")
}

// Its output.

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Message {
        role: String,
        content: String,
    },
    ToolUse {
        tool_id: String,
        tool_name: String,
        parameters: Value,
    },
    ToolResult {
        tool_id: String,
        status: Status,
        output: String,
    },
    /// It goes on after these.
    Error,
    Result {
        status: Status,
        error: Value,
        stats: Counts,
    },
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Error,
    #[serde(other)]
    Success,
}

#[derive(Deserialize)]
struct Counts {
    input_tokens: u64,
    output_tokens: u64,
    cached: u64,
}

fn read_event(event: &Value) -> Vec<HarnessEvent> {
    match lenient::read(event) {
        Event::Message { role, content } if role == "assistant" => {
            vec![HarnessEvent::Text(content)]
        }
        Event::ToolUse {
            tool_id,
            tool_name,
            parameters,
        } => {
            vec![HarnessEvent::Call {
                id: tool_id,
                name: tool_name,
                args: parameters,
            }]
        }
        Event::ToolResult {
            tool_id,
            status,
            output,
        } => {
            vec![HarnessEvent::Result {
                id: tool_id,
                text: output,
                is_error: status == Status::Error,
            }]
        }
        Event::Error => vec![HarnessEvent::Notice(error_message(event))],
        Event::Result {
            status: Status::Error,
            error,
            ..
        } => {
            vec![HarnessEvent::Failed(error_message(&error))]
        }
        Event::Result { stats, .. } => {
            let usage = Usage {
                input_tokens: stats.input_tokens,
                output_tokens: stats.output_tokens,
                cache_read_tokens: stats.cached,
                ..Usage::default()
            };
            vec![HarnessEvent::Used(usage), HarnessEvent::Done]
        }
        Event::Message { .. } | Event::Unknown => Vec::new(),
    }
}
