//! Claude Code.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Adapter, HarnessKind, LineReader, McpConfig, McpServers, Support, TOOL_TIMEOUT_MS,
    error_message, json_lines, json_text,
};
use crate::base::disk::slashed;
use crate::base::event::Usage;
use crate::base::text::plain;
use crate::model::harness::launch::LaunchBuilder;
use crate::model::harness::task::ToolTable;
use crate::model::harness::{Ability, HarnessEvent, HarnessTask};
use crate::model::lenient;

pub static ADAPTER: Adapter = Adapter {
    kind: HarnessKind::Claude,
    name: "claude",
    aliases: &["claude-code"],
    program: "claude",
    support: Support::Full,
    configure,
    last_args: &[],
    sandboxes_shell: false,
    // `--setting-sources` isolates it, so it keeps the user's home.
    login_files: &[],
    reports_each_call: true,
    reader,
};

const TOOLS: ToolTable = [
    (Ability::Read, &["Read", "Glob", "Grep"]),
    (Ability::Write, &["Edit", "Write"]),
    (Ability::Shell, &["Bash"]),
    (Ability::Web, &["WebFetch", "WebSearch"]),
];

fn configure(builder: &mut LaunchBuilder, task: &HarnessTask) {
    builder.args(&["-p", "--output-format", "stream-json", "--verbose"]);
    builder.args(&["--no-session-persistence"]);
    add_tools(builder, task);

    let mcp_file = builder.temp_file("mcp.json", &mcp_config(task));
    builder.args(&["--mcp-config", &mcp_file, "--strict-mcp-config"]);

    if !task.instructions.is_empty() {
        let file = builder.temp_file("instructions.md", &task.instructions);
        if task.abilities.is_empty() {
            builder.args(&["--system-prompt-file", &file]);
        } else {
            builder.args(&["--append-system-prompt-file", &file]);
        }
    }
    for folder in &task.readable {
        builder.args(&["--add-dir", &slashed(folder)]);
    }
    if task.is_isolated {
        builder.args(&["--setting-sources", "project"]);
        builder.env("MCP_TOOL_TIMEOUT", &TOOL_TIMEOUT_MS.to_string());
    }
    if task.skips_permissions {
        builder.args(&["--dangerously-skip-permissions"]);
    }
    if task.shell_needs_approval() {
        builder.caveat(
            "Claude Code refuses commands that your settings do not approve; \
             --allow shell approves all",
        );
    }
}

/// `--tools` says which tools exist, and `--allowedTools` which need no approval.
fn add_tools(builder: &mut LaunchBuilder, task: &HarnessTask) {
    let mut tools = task.granted_tools(&TOOLS);
    if task.is_isolated && !tools.is_empty() {
        tools.push("Skill");
    }
    builder.args(&["--tools", &tools.join(",")]);

    if task.can(Ability::Write) {
        builder.args(&["--allowedTools", "Edit(./**)"]);
    }
    if task.can(Ability::Shell) && task.approves_shell {
        builder.args(&["--allowedTools", "Bash"]);
    }
    if task.is_isolated {
        builder.args(&["--allowedTools", "Skill"]);
    }
    if task.bridge.is_some() {
        builder.args(&["--allowedTools", "mcp__skilldeck"]);
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct McpServer<'a> {
    command: &'a str,
    args: &'a [String],
    always_load: bool,
}

fn mcp_config(task: &HarnessTask) -> String {
    let skilldeck = task.bridge.as_ref().map(|command| McpServer {
        command: &command[0],
        args: &command[1..],
        always_load: true,
    });
    json_text(McpConfig {
        mcp_servers: McpServers { skilldeck },
    })
}

// Its output.

#[derive(Default, Deserialize)]
struct Event {
    #[serde(rename = "type")]
    kind: EventKind,
    subtype: Option<String>,
    message: Message,
    error: Value,
    // Only the final event has the rest.
    result: Option<Value>,
    is_error: bool,
    usage: Counts,
    permission_denials: Vec<Denial>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum EventKind {
    Assistant,
    Result,
    #[default]
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
struct Message {
    id: Option<String>,
    content: Vec<Block>,
    usage: Counts,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Block {
    Text {
        text: String,
    },
    Thinking {
        thinking: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: Value,
        is_error: bool,
    },
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
struct Counts {
    input_tokens: u64,
    output_tokens: u64,
    cache_read_input_tokens: u64,
    cache_creation_input_tokens: u64,
}

#[derive(Deserialize)]
struct Denial {
    tool_name: String,
}

impl Counts {
    fn usage(&self) -> Usage {
        let cached = self.cache_read_input_tokens + self.cache_creation_input_tokens;
        Usage {
            input_tokens: self.input_tokens + cached,
            output_tokens: self.output_tokens,
            cache_read_tokens: self.cache_read_input_tokens,
            ..Usage::default()
        }
    }
}

/// A message's usage is repeated with each of its parts, and the final event has the total. This
/// counts each token once.
#[derive(Default)]
struct Reader {
    last_message_id: Option<String>,
    counted: Usage,
}

fn reader() -> LineReader {
    let mut reader = Reader::default();
    json_lines(move |event| reader.read(lenient::read(event)))
}

impl Reader {
    fn read(&mut self, mut event: Event) -> Vec<HarnessEvent> {
        let mut events = Vec::new();
        let message = std::mem::take(&mut event.message);
        if event.kind == EventKind::Assistant && message.id != self.last_message_id {
            let usage = message.usage.usage();
            self.last_message_id = message.id;
            self.counted += usage;
            events.push(HarnessEvent::Used(usage));
        }
        for block in message.content {
            events.extend(read_block(block, &event));
        }
        if event.subtype.as_deref() == Some("api_retry") {
            let why = error_message(&event.error);
            events.push(HarnessEvent::Notice(format!("trying again after: {why}")));
        }
        if event.kind == EventKind::Result {
            events.extend(self.read_result(event));
        }
        events
    }

    fn read_result(&self, event: Event) -> Vec<HarnessEvent> {
        let total = event.usage.usage();
        let mut events = vec![HarnessEvent::Used(Usage {
            input_tokens: total.input_tokens.saturating_sub(self.counted.input_tokens),
            output_tokens: total
                .output_tokens
                .saturating_sub(self.counted.output_tokens),
            ..Usage::default()
        })];
        for Denial { tool_name } in event.permission_denials {
            events.push(HarnessEvent::Notice(format!("it was refused {tool_name}")));
        }
        // An API failure also comes with the subtype "success".
        if event.subtype.as_deref() == Some("success") && !event.is_error {
            events.push(HarnessEvent::Done);
        } else {
            let error = event.result.unwrap_or_else(|| event.subtype.into());
            events.push(HarnessEvent::Failed(error_message(&error)));
        }
        events
    }
}

fn read_block(block: Block, event: &Event) -> Option<HarnessEvent> {
    // Other text is an error's message, or something that its model was sent.
    let is_from_model = event.kind == EventKind::Assistant && event.error.is_null();
    match block {
        Block::Text { text } if is_from_model => Some(HarnessEvent::Text(text)),
        Block::Thinking { thinking } => Some(HarnessEvent::Thinking(thinking)),
        Block::ToolUse { id, name, input } => Some(HarnessEvent::Call {
            id,
            name,
            args: input,
        }),
        Block::ToolResult {
            tool_use_id,
            content,
            is_error,
        } => Some(HarnessEvent::Result {
            id: tool_use_id,
            text: plain(&content),
            is_error,
        }),
        Block::Text { .. } | Block::Other => None,
    }
}
