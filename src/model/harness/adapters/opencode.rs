//! OpenCode.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Adapter, HarnessKind, McpServers, Support, TOOL_TIMEOUT_MS, error_message, json_lines,
    json_text,
};
use crate::base::disk::slashed;
use crate::base::event::Usage;
use crate::base::text::plain;
use crate::model::harness::launch::LaunchBuilder;
use crate::model::harness::task::ToolTable;
use crate::model::harness::{Ability, HarnessEvent, HarnessTask};
use crate::model::lenient;

pub static ADAPTER: Adapter = Adapter {
    kind: HarnessKind::Opencode,
    name: "opencode",
    aliases: &[],
    program: "opencode",
    support: Support::Full,
    configure,
    last_args: &[],
    sandboxes_shell: false,
    login_files: &[
        ".local/share/opencode/auth.json",
        ".cache/opencode",
        ".config/opencode/opencode.json",
        ".config/opencode/opencode.jsonc",
    ],
    reports_each_call: true,
    reader: || json_lines(read_event),
};

const TOOLS: ToolTable = [
    (Ability::Read, &["read", "glob", "grep", "list"]),
    (Ability::Write, &["edit"]),
    (Ability::Shell, &["bash"]),
    (Ability::Web, &["webfetch", "websearch"]),
];

// OpenCode cuts an attached file at 50 kB or 2,000 lines, and a line at 2,000 characters.
const MAX_ATTACHMENT_BYTES: usize = 45_000;
const MAX_ATTACHMENT_LINES: usize = 1_900;
const MAX_LINE_BYTES: usize = 1_900;

#[derive(Serialize)]
struct Settings<'a> {
    permission: Permissions,
    #[serde(skip_serializing_if = "Option::is_none")]
    mcp: Option<McpServers<McpServer<'a>>>,
    /// Paths of files.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    instructions: Vec<String>,
}

#[derive(Serialize)]
struct Permissions {
    /// By a tool's name, or a glob of names.
    #[serde(flatten)]
    tools: IndexMap<&'static str, Decision>,
    /// By a glob of paths.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    external_directory: IndexMap<String, Decision>,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Decision {
    Allow,
    Ask,
    Deny,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "local")]
struct McpServer<'a> {
    command: &'a [String],
    timeout: u64,
}

fn configure(builder: &mut LaunchBuilder, task: &HarnessTask) {
    builder.args(&["run", "--format", "json", "--title", "skilldeck"]);
    if task.skips_permissions {
        builder.args(&["--auto"]);
    }
    if task.shell_needs_approval() {
        builder.caveat(
            "OpenCode has nobody to ask, so it refuses commands; --allow shell approves all",
        );
    }

    let mut settings = Settings {
        permission: permissions(task),
        mcp: None,
        instructions: Vec::new(),
    };
    if let Some(command) = &task.bridge {
        let server = McpServer {
            command,
            timeout: TOOL_TIMEOUT_MS,
        };
        settings.mcp = Some(McpServers {
            skilldeck: Some(server),
        });
    }
    let file = builder.temp_file("instructions.md", &task.instructions);
    if !task.is_isolated && fits_an_attachment(&task.instructions) {
        builder.args(&["-f", &file]);
    } else {
        settings.instructions.push(file);
    }

    let settings = json_text(settings);
    builder.temp_file("opencode.json", &settings);
    builder.env("OPENCODE_CONFIG_CONTENT", &settings);
}

fn permissions(task: &HarnessTask) -> Permissions {
    let mut tools = IndexMap::new();
    if task.abilities.is_empty() {
        tools.insert("*", Decision::Deny);
        tools.insert("skilldeck_*", Decision::Allow);
    } else {
        tools.insert("task", Decision::Deny);
    }
    for tool in task.withheld_tools(&TOOLS) {
        tools.insert(tool, Decision::Deny);
    }
    // Its own default is to run any command.
    if task.shell_needs_approval() {
        tools.insert("bash", Decision::Ask);
    } else if task.can(Ability::Shell) && !task.skips_permissions {
        tools.insert("bash", Decision::Allow);
    }
    let mut external_directory = IndexMap::new();
    for folder in &task.readable {
        external_directory.insert(format!("{}/*", slashed(folder)), Decision::Allow);
    }
    Permissions {
        tools,
        external_directory,
    }
}

fn fits_an_attachment(text: &str) -> bool {
    text.len() <= MAX_ATTACHMENT_BYTES
        && text.lines().count() <= MAX_ATTACHMENT_LINES
        && text.lines().all(|line| line.len() <= MAX_LINE_BYTES)
}

// Its output.

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Event {
    Text {
        part: TextPart,
    },
    Reasoning {
        part: TextPart,
    },
    ToolUse {
        part: Box<ToolPart>,
    },
    StepFinish {
        part: StepPart,
    },
    Error {
        error: Value,
    },
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Deserialize)]
struct TextPart {
    text: String,
}

#[derive(Deserialize)]
struct ToolPart {
    #[serde(rename = "callID")]
    call_id: String,
    tool: String,
    state: ToolState,
}

#[derive(Deserialize)]
struct ToolState {
    status: String,
    input: Value,
    output: Option<Value>,
    error: Value,
}

#[derive(Deserialize)]
struct StepPart {
    reason: String,
    tokens: Counts,
}

#[derive(Deserialize)]
struct Counts {
    /// Without those that came from the cache.
    input: u64,
    output: u64,
    cache: CacheCounts,
}

#[derive(Deserialize)]
struct CacheCounts {
    read: u64,
}

fn read_event(event: &Value) -> Vec<HarnessEvent> {
    match lenient::read(event) {
        Event::Text { part } => vec![HarnessEvent::Text(part.text)],
        Event::Reasoning { part } => vec![HarnessEvent::Thinking(part.text)],
        Event::ToolUse { part } => read_tool_use(*part),
        Event::StepFinish { part } => read_step(&part),
        Event::Error { error } => vec![HarnessEvent::Failed(error_message(&error))],
        Event::Unknown => Vec::new(),
    }
}

fn read_tool_use(part: ToolPart) -> Vec<HarnessEvent> {
    let state = part.state;
    vec![
        HarnessEvent::Call {
            id: part.call_id.clone(),
            name: part.tool,
            args: state.input,
        },
        HarnessEvent::Result {
            id: part.call_id,
            text: plain(&state.output.unwrap_or(state.error)),
            is_error: state.status == "error",
        },
    ]
}

fn read_step(step: &StepPart) -> Vec<HarnessEvent> {
    let tokens = &step.tokens;
    let mut events = vec![HarnessEvent::Used(Usage {
        input_tokens: tokens.input + tokens.cache.read,
        output_tokens: tokens.output,
        cache_read_tokens: tokens.cache.read,
        ..Usage::default()
    })];
    // It has no final event; a step that ends without a call is the last.
    if step.reason != "tool-calls" {
        events.push(HarnessEvent::Done);
    }
    events
}
