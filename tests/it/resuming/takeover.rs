//! Work that one provider began can be finished by another, in its own protocol.

use serde_json::{Value, json};

use super::{project, refusal};
use crate::items;
use crate::support::model::stream;

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    WithCall,
    WithWords,
}

/// A turn in the protocol of the model's provider: some words, and reasoning that only its maker
/// can read if the protocol has that.
fn turn_of(model: &str, ending: Ending) -> Value {
    if model.starts_with("anthropic") {
        anthropic_turn(ending)
    } else if model.starts_with("openai") {
        openai_turn(ending)
    } else {
        compat_turn(ending)
    }
}

fn anthropic_turn(ending: Ending) -> Value {
    let mut blocks = vec![
        json!({"type": "redacted_thinking", "data": "SEALED"}),
        json!({"type": "text", "text": "Hm."}),
    ];
    if ending == Ending::WithCall {
        blocks.push(json!({"type": "tool_use", "id": "toolu_1", "name": "file-list", "input": {}}));
    }
    let mut chunks = Vec::new();
    for (index, block) in blocks.into_iter().enumerate() {
        chunks.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
    }
    chunks.push(json!({"type": "message_stop"}));
    stream(&chunks)
}

fn openai_turn(ending: Ending) -> Value {
    let words = json!({"type": "output_text", "text": "Hm."});
    let mut output = vec![
        json!({"type": "reasoning", "encrypted_content": "SEALED"}),
        json!({"type": "message", "role": "assistant", "content": [words]}),
    ];
    if ending == Ending::WithCall {
        output.push(json!({
            "type": "function_call",
            "call_id": "call_1",
            "name": "file-list",
            "arguments": "{}",
        }));
    }
    stream(&[json!({"type": "response.completed", "response": {"output": output}})])
}

fn compat_turn(ending: Ending) -> Value {
    let mut calls = Vec::new();
    if ending == Ending::WithCall {
        // Other providers refuse an id with `.` or `:` in it.
        let function = json!({"name": "file-list", "arguments": ""});
        calls.push(json!({"index": 0, "id": "functions.file-list:0", "function": function}));
    }
    let delta = json!({"content": "Hm.", "tool_calls": calls});
    stream(&[json!({"choices": [{"delta": delta, "finish_reason": "stop"}]})])
}

/// The ids of the last call and of its result, from where the provider's protocol wants them.
fn call_and_result_ids<'a>(model: &str, request: &'a Value) -> [&'a Value; 2] {
    let history = if model.starts_with("openai") {
        "input"
    } else {
        "messages"
    };
    let [.., call, result] = items(&request[history]) else {
        panic!("the request holds no call: {request}");
    };
    if model.starts_with("anthropic") {
        let last_block = items(&call["content"]).last().unwrap();
        [&last_block["id"], &result["content"][0]["tool_use_id"]]
    } else if model.starts_with("openai") {
        [&call["call_id"], &result["call_id"]]
    } else {
        [&call["tool_calls"][0]["id"], &result["tool_call_id"]]
    }
}

#[test]
fn any_provider_can_take_over_from_any_other() {
    const MODELS: [&str; 4] = ["anthropic/m", "openai/m", "openai/other", "compat/m"];
    for first in MODELS {
        for second in MODELS {
            check_takeover(first, second);
        }
    }
}

/// The model `first` makes a call and then fails, and `second` gets the conversation.
fn check_takeover(first: &str, second: &str) {
    let (mut scratch, server) = project(vec![
        turn_of(first, Ending::WithCall),
        refusal(),
        turn_of(second, Ending::WithWords),
    ]);
    for provider in ["ANTHROPIC", "OPENAI"] {
        scratch.set_env(&format!("{provider}_BASE_URL"), &server.url);
        scratch.set_env(&format!("{provider}_API_KEY"), "sk-made-up-0123456789");
    }
    scratch.expect_exit(3, &["revise", "a", "--model", first]);
    scratch.expect_exit(0, &["revise", "a", "--model", second]);
    let request = &server.requests()[2];
    let [call, result] = call_and_result_ids(second, request);
    assert!(call.is_string(), "{first} to {second}: {call} and {result}");
    assert_eq!(call, result, "{first} to {second}: {call} and {result}");
    if second != "compat/m" {
        assert!(
            !call.to_string().contains(['.', ':']),
            "{first} to {second}: {call}"
        );
    }
    let is_own = first == second && first != "compat/m";
    assert_eq!(
        request.to_string().contains("SEALED"),
        is_own,
        "{first} to {second}"
    );
}
