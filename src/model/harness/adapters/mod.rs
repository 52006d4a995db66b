//! All that differs between harnesses: how each is started, and how its output is read.
//!
//! To add a harness, write a file like `gemini.rs` with an [`Adapter`], give it a [`HarnessKind`],
//! and list it in [`ADAPTERS`].
//!
//! Invariants: a restriction that a harness cannot enforce becomes a caveat of its launch. Output
//! is read by [`lenient::read`], so nothing that a harness prints is an error in itself.

mod antigravity;
mod claude;
mod codex;
mod gemini;
mod generic;
mod opencode;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::launch::LaunchBuilder;
use super::{HarnessEvent, HarnessTask};
use crate::base::text::plain;
use crate::model::lenient;
pub use generic::ADAPTER as GENERIC;

/// A tool behind the bridge may wait for a person.
const TOOL_TIMEOUT_SECONDS: u64 = 86_400;
const TOOL_TIMEOUT_MS: u64 = TOOL_TIMEOUT_SECONDS * 1000;

pub static ADAPTERS: &[&Adapter] = &[
    &claude::ADAPTER,
    &codex::ADAPTER,
    &opencode::ADAPTER,
    &gemini::ADAPTER,
    &antigravity::ADAPTER,
];

/// The variants' names go into the names of journals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HarnessKind {
    Claude,
    Codex,
    Opencode,
    Gemini,
    Antigravity,
    /// One that the config adds, and that is like none of these.
    Other,
}

pub struct Adapter {
    pub kind: HarnessKind,
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub program: &'static str,
    pub support: Support,
    /// Adds the arguments, variables and files for a task.
    pub configure: fn(&mut LaunchBuilder, &HarnessTask),
    /// These go after the choice of model.
    pub last_args: &'static [&'static str],
    /// Its own sandbox can keep its shell from writing.
    pub sandboxes_shell: bool,
    /// The files that hold its login, relative to the home folder. An isolated run gets a home
    /// with only these. With none, it keeps the user's home.
    pub login_files: &'static [&'static str],
    /// It reports usage after each call to its model, and not only at the end or never.
    pub reports_each_call: bool,
    pub reader: fn() -> LineReader,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Support {
    /// Its tools can be restricted, and its output shows its calls and its end.
    Full,
    /// It can only be given a prompt, and any output counts as a result.
    PromptOnly,
}

/// Turns each line of one run's output into events.
pub type LineReader = Box<dyn FnMut(&str) -> Vec<HarnessEvent> + Send + Sync>;

impl Adapter {
    pub fn named(name: &str) -> Option<&'static Self> {
        ADAPTERS
            .iter()
            .copied()
            .find(|adapter| adapter.name == name)
    }
}

pub fn resolve_alias(name: &str) -> &str {
    let adapter = ADAPTERS
        .iter()
        .find(|adapter| adapter.aliases.contains(&name));
    adapter.map_or(name, |adapter| adapter.name)
}

/// A reader for JSON Lines. It skips any line that is not an object.
fn json_lines(
    mut read_event: impl FnMut(&Value) -> Vec<HarnessEvent> + Send + Sync + 'static,
) -> LineReader {
    Box::new(move |line| match serde_json::from_str(line) {
        Ok(event @ Value::Object(_)) => read_event(&event),
        _ => Vec::new(),
    })
}

fn json_text(value: impl Serialize) -> String {
    serde_json::to_string(&value).expect("a harness's settings have only strings for keys")
}

/// The `mcpServers` file that several harnesses read, with the bridge as its one server.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct McpConfig<Server> {
    mcp_servers: McpServers<Server>,
}

#[derive(Serialize)]
struct McpServers<Server> {
    #[serde(skip_serializing_if = "Option::is_none")]
    skilldeck: Option<Server>,
}

#[derive(Default, Deserialize)]
struct ErrorObject {
    message: Option<Value>,
    data: ErrorData,
}

#[derive(Default, Deserialize)]
struct ErrorData {
    message: Option<Value>,
}

/// The most specific message in an error, which may be an object or a bare string.
fn error_message(error: &Value) -> String {
    let object: ErrorObject = lenient::read(error);
    match object.data.message.or(object.message) {
        Some(message) => plain(&message),
        None if error.is_null() => "it gave no reason".into(),
        None => plain(error),
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::base::testing;

    const KEYS: [&str; 12] = [
        "type",
        "message",
        "content",
        "item",
        "part",
        "usage",
        "error",
        "result",
        "status",
        "subtype",
        "stats",
        "input_tokens",
    ];
    const WORDS: [&str; 9] = [
        "assistant",
        "result",
        "text",
        "tool_use",
        "error",
        "item.completed",
        "turn.completed",
        "step_finish",
        "message",
    ];

    /// JSON of any shape, made of the keys and words that the readers look for.
    fn random_value(random: &mut Rng, depth: u8) -> Value {
        let shapes = if depth > 2 { 3 } else { 6 };
        match random.u8(..shapes) {
            0 => u64::MAX.into(),
            1 | 2 => WORDS[random.usize(..WORDS.len())].into(),
            3 => vec![random_value(random, depth + 1)].into(),
            _ => {
                let mut fields = serde_json::Map::new();
                for _ in 0..6 {
                    let key = KEYS[random.usize(..KEYS.len())];
                    fields.insert(key.into(), random_value(random, depth + 1));
                }
                fields.into()
            }
        }
    }

    #[test]
    fn any_event_is_survived() {
        let mut random = Rng::with_seed(3);
        for adapter in ADAPTERS {
            let mut read_line = (adapter.reader)();
            let mut events = 0;
            for _ in 0..testing::runs(1000) {
                events += read_line(&random_value(&mut random, 0).to_string()).len();
            }
            assert!(events > 0, "{}", adapter.name);
        }
    }
}
