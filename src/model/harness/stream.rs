//! Each harness's event stream, in one form.

use serde_json::Value;

use super::HarnessKind;
use crate::base::event::Usage;
use crate::base::text::plain;
use crate::model::http::{number, text};

#[derive(Clone, Debug, PartialEq)]
pub enum HarnessEvent {
    /// Part of a message.
    Text(String),
    Thinking(String),
    Call {
        id: String,
        name: String,
        args: Value,
    },
    Result {
        id: String,
        text: String,
        is_error: bool,
    },
    Used(Usage),
    Remark(String),
    Failed(String),
    /// It says that it has finished.
    Done,
}

impl HarnessEvent {
    /// Roughly the bytes of output that it stands for. It is never 0, so that no endless stream is free.
    pub fn size(&self) -> usize {
        const ENVELOPE: usize = 32;
        let content = match self {
            Self::Text(text) | Self::Thinking(text) | Self::Remark(text) | Self::Failed(text) => {
                text.len()
            }
            Self::Result { text, .. } => text.len(),
            Self::Call { args, .. } => args.to_string().len(),
            Self::Used(_) | Self::Done => 0,
        };
        ENVELOPE + content
    }
}

pub struct Reader {
    make: HarnessKind,
    /// Claude Code reports usage with each part of a message, and then again in all.
    last_message: Value,
    counted: Usage,
}

fn usage(input: u64, output: &Value, cached: &Value) -> Usage {
    Usage {
        input_tokens: input,
        output_tokens: number(output),
        cache_read_tokens: number(cached),
        ..Usage::default()
    }
}

fn cause(error: &Value) -> String {
    [&error["data"]["message"], &error["message"], error]
        .into_iter()
        .find(|part| !part.is_null())
        .map(plain)
        .unwrap_or_else(|| "it gave no reason".into())
}

impl Reader {
    pub fn new(make: HarnessKind) -> Self {
        Self {
            make,
            last_message: Value::Null,
            counted: Usage::default(),
        }
    }

    pub fn line(&mut self, line: &str) -> Vec<HarnessEvent> {
        match (
            self.make,
            serde_json::from_str::<Value>(line)
                .ok()
                .filter(Value::is_object),
        ) {
            (HarnessKind::Other, _) | (HarnessKind::Antigravity, None) => {
                vec![HarnessEvent::Text(format!("{line}\n"))]
            }
            (_, None) => Vec::new(),
            (HarnessKind::Claude, Some(event)) => self.claude(&event),
            (HarnessKind::Codex, Some(event)) => codex(&event),
            (HarnessKind::Opencode, Some(event)) => opencode(&event),
            (HarnessKind::Gemini, Some(event)) => gemini(&event),
            // Its format is not documented, so what is not understood is shown as it is.
            (HarnessKind::Antigravity, Some(event)) => Some(gemini(&event))
                .filter(|said| !said.is_empty())
                .unwrap_or_else(|| vec![HarnessEvent::Text(format!("{line}\n"))]),
        }
    }

    fn claude(&mut self, event: &Value) -> Vec<HarnessEvent> {
        let (message, blocks) = (
            &event["message"],
            event["message"]["content"].as_array().into_iter().flatten(),
        );
        let read = |used: &Value| {
            let input = [
                "input_tokens",
                "cache_read_input_tokens",
                "cache_creation_input_tokens",
            ]
            .iter()
            .map(|key| number(&used[key]))
            .sum();
            usage(
                input,
                &used["output_tokens"],
                &used["cache_read_input_tokens"],
            )
        };
        let mut said: Vec<_> = blocks
            .filter_map(|block| {
                Some(match block["type"].as_str()? {
                    "text" if event["type"] == "assistant" && event["error"].is_null() => {
                        HarnessEvent::Text(text(&block["text"]))
                    }
                    "thinking" => HarnessEvent::Thinking(text(&block["thinking"])),
                    "tool_use" => HarnessEvent::Call {
                        id: text(&block["id"]),
                        name: text(&block["name"]),
                        args: block["input"].clone(),
                    },
                    "tool_result" => HarnessEvent::Result {
                        id: text(&block["tool_use_id"]),
                        text: plain(&block["content"]),
                        is_error: block["is_error"] == true,
                    },
                    _ => return None,
                })
            })
            .collect();
        if event["type"] == "assistant"
            && std::mem::replace(&mut self.last_message, message["id"].clone()) != message["id"]
        {
            self.counted += read(&message["usage"]);
            said.insert(0, HarnessEvent::Used(read(&message["usage"])));
        }
        if event["subtype"] == "api_retry" {
            said.push(HarnessEvent::Remark(format!(
                "trying again after: {}",
                cause(&event["error"])
            )));
        }
        if event["type"] == "result" {
            let all = read(&event["usage"]);
            let [input_tokens, output_tokens] = [
                all.input_tokens.saturating_sub(self.counted.input_tokens),
                all.output_tokens.saturating_sub(self.counted.output_tokens),
            ];
            said.push(HarnessEvent::Used(Usage {
                input_tokens,
                output_tokens,
                ..Usage::default()
            }));
            said.extend(
                event["permission_denials"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .map(|denial| {
                        HarnessEvent::Remark(format!(
                            "it was refused {}",
                            text(&denial["tool_name"])
                        ))
                    }),
            );
            // An API failure comes with the subtype "success".
            said.push(
                if event["is_error"] == true || event["subtype"] != "success" {
                    HarnessEvent::Failed(cause(event.get("result").unwrap_or(&event["subtype"])))
                } else {
                    HarnessEvent::Done
                },
            );
        }
        said
    }
}

fn codex(event: &Value) -> Vec<HarnessEvent> {
    let (item, used) = (&event["item"], &event["usage"]);
    let call = |name: &str, args: Value, output: &Value| {
        let result = HarnessEvent::Result {
            id: text(&item["id"]),
            text: plain(output),
            is_error: item["status"] == "failed",
        };
        vec![
            HarnessEvent::Call {
                id: text(&item["id"]),
                name: name.to_owned(),
                args,
            },
            result,
        ]
    };
    match (
        event["type"].as_str().unwrap_or_default(),
        item["type"].as_str().unwrap_or_default(),
    ) {
        ("item.completed", "agent_message") => vec![HarnessEvent::Text(text(&item["text"]))],
        ("item.completed", "reasoning") => vec![HarnessEvent::Thinking(text(&item["text"]))],
        ("item.completed", "command_execution") => call(
            "Bash",
            serde_json::json!({"command": item["command"]}),
            &item["aggregated_output"],
        ),
        ("item.completed", "file_change") => call(
            "Edit",
            serde_json::json!({"changes": item["changes"]}),
            &item["status"],
        ),
        ("item.completed", "mcp_tool_call") => call(
            &text(&item["tool"]),
            item["arguments"].clone(),
            &item["result"],
        ),
        // Only `turn.failed` is a failure.
        ("item.completed", "error") => vec![HarnessEvent::Remark(cause(item))],
        ("error", _) => vec![HarnessEvent::Remark(cause(event))],
        ("turn.completed", _) => vec![
            HarnessEvent::Used(usage(
                number(&used["input_tokens"]),
                &used["output_tokens"],
                &used["cached_input_tokens"],
            )),
            HarnessEvent::Done,
        ],
        ("turn.failed", _) => vec![HarnessEvent::Failed(cause(&event["error"]))],
        _ => Vec::new(),
    }
}

fn opencode(event: &Value) -> Vec<HarnessEvent> {
    let (part, state, tokens) = (
        &event["part"],
        &event["part"]["state"],
        &event["part"]["tokens"],
    );
    match event["type"].as_str().unwrap_or_default() {
        "text" => vec![HarnessEvent::Text(text(&part["text"]))],
        "reasoning" => vec![HarnessEvent::Thinking(text(&part["text"]))],
        "tool_use" => vec![
            HarnessEvent::Call {
                id: text(&part["callID"]),
                name: text(&part["tool"]),
                args: state["input"].clone(),
            },
            HarnessEvent::Result {
                id: text(&part["callID"]),
                text: plain(state.get("output").unwrap_or(&state["error"])),
                is_error: state["status"] == "error",
            },
        ],
        // It has no final event; a step that ends without a call is the last.
        "step_finish" => {
            let used = HarnessEvent::Used(usage(
                number(&tokens["input"]) + number(&tokens["cache"]["read"]),
                &tokens["output"],
                &tokens["cache"]["read"],
            ));
            [used]
                .into_iter()
                .chain((part["reason"] != "tool-calls").then_some(HarnessEvent::Done))
                .collect()
        }
        "error" => vec![HarnessEvent::Failed(cause(&event["error"]))],
        _ => Vec::new(),
    }
}

fn gemini(event: &Value) -> Vec<HarnessEvent> {
    let stats = &event["stats"];
    match event["type"].as_str().unwrap_or_default() {
        "message" if event["role"] == "assistant" => {
            vec![HarnessEvent::Text(text(&event["content"]))]
        }
        "tool_use" => vec![HarnessEvent::Call {
            id: text(&event["tool_id"]),
            name: text(&event["tool_name"]),
            args: event["parameters"].clone(),
        }],
        "tool_result" => vec![HarnessEvent::Result {
            id: text(&event["tool_id"]),
            text: text(&event["output"]),
            is_error: event["status"] == "error",
        }],
        "error" => vec![HarnessEvent::Remark(cause(event))],
        "result" if event["status"] == "error" => {
            vec![HarnessEvent::Failed(cause(&event["error"]))]
        }
        "result" => vec![
            HarnessEvent::Used(usage(
                number(&stats["input_tokens"]),
                &stats["output_tokens"],
                &stats["cached"],
            )),
            HarnessEvent::Done,
        ],
        _ => Vec::new(),
    }
}

#[test]
fn any_event_is_survived() {
    let keys = [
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
    let words = [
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
    fn value(random: &mut fastrand::Rng, keys: &[&str], words: &[&str], depth: u8) -> Value {
        match random.u8(..if depth > 2 { 3 } else { 6 }) {
            0 => u64::MAX.into(),
            1 | 2 => words[random.usize(..words.len())].into(),
            3 => vec![value(random, keys, words, depth + 1)].into(),
            _ => (0..6)
                .map(|_| {
                    (
                        keys[random.usize(..keys.len())],
                        value(random, keys, words, depth + 1),
                    )
                })
                .collect(),
        }
    }
    let mut random = fastrand::Rng::with_seed(3);
    for make in [
        HarnessKind::Claude,
        HarnessKind::Codex,
        HarnessKind::Opencode,
        HarnessKind::Gemini,
        HarnessKind::Antigravity,
    ] {
        let mut reader = Reader::new(make);
        let said = (0..crate::base::testing::runs(1000))
            .flat_map(|_| reader.line(&value(&mut random, &keys, &words, 0).to_string()));
        assert!(said.count() > 0);
    }
}
