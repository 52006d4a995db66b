//! Each protocol's request, byte for byte. Providers cache by a request's start, so the order of
//! keys matters too.

use serde_json::{Value, json};

use crate::base::text::short_hash;
use crate::model::providers::protocol::Protocol;
use crate::model::providers::{anthropic, chat, responses};
use crate::model::{Call, Image, Message, Request, ToolResult, ToolSpec, Turn};

/// A conversation with one tool call, whose arguments are broken. `native` is that turn in a
/// provider's own form.
fn request(native: Vec<Value>) -> Request {
    let turn = Turn {
        text: "Folding.".into(),
        calls: vec![Call {
            id: "a.1".into(),
            name: "fold".into(),
            arguments: "{oops".into(),
        }],
        native,
        ..Turn::default()
    };
    let result = ToolResult {
        id: "a.1".into(),
        text: "it tore".into(),
        is_error: true,
    };
    Request {
        system: "Be neat.".into(),
        messages: vec![
            Message::User("A crane.".into()),
            Message::Assistant(turn),
            Message::Results(vec![result]),
        ],
        tools: vec![ToolSpec {
            name: "fold".into(),
            description: "Folds paper.".into(),
            schema: json!({"type": "object"}),
        }],
        answer_schema: Some(json!({"type": "string"})),
        ..Request::default()
    }
}

fn body(protocol: &Protocol, request: &Request) -> Value {
    (protocol.body)("m", request, Some(50))
}

/// Compares the texts, since two `Value`s are equal whatever the order of their keys.
#[track_caller]
fn assert_same_bytes(actual: &Value, expected: &Value) {
    let actual = actual.to_string();
    let expected = expected.to_string();
    assert_eq!(actual, expected);
}

#[test]
fn an_anthropic_request() {
    let expected = json!({
        "model": "m",
        "max_tokens": 50,
        "stream": true,
        "cache_control": {"type": "ephemeral"},
        "system": [{"type": "text", "text": "Be neat.", "cache_control": {"type": "ephemeral"}}],
        "messages": [
            {"role": "user", "content": "A crane."},
            {"role": "assistant", "content": [
                {"type": "text", "text": "Folding."},
                {"type": "tool_use", "id": "call_1_0", "name": "fold", "input": {}},
            ]},
            {"role": "user", "content": [{
                "type": "tool_result",
                "tool_use_id": "call_1_0",
                "content": "it tore",
                "is_error": true,
            }]},
        ],
        "tools": [
            {"name": "fold", "description": "Folds paper.", "input_schema": {"type": "object"}},
        ],
    });
    assert_same_bytes(&body(&anthropic::PROTOCOL, &request(vec![])), &expected);
}

#[test]
fn a_responses_request() {
    let expected = json!({
        "model": "m",
        "instructions": "Be neat.",
        "input": [
            {"role": "user", "content": "A crane."},
            {"role": "assistant", "content": "Folding."},
            {"type": "function_call", "call_id": "call_1_0", "name": "fold", "arguments": "{}"},
            {"type": "function_call_output", "call_id": "call_1_0", "output": "it tore"},
        ],
        "tools": [{
            "type": "function",
            "name": "fold",
            "description": "Folds paper.",
            "parameters": {"type": "object"},
            "strict": false,
        }],
        "stream": true,
        "store": false,
        "prompt_cache_key": short_hash(b"Be neat."),
        "include": ["reasoning.encrypted_content"],
        "max_output_tokens": 50,
    });
    assert_same_bytes(&body(&responses::PROTOCOL, &request(vec![])), &expected);
}

#[test]
fn a_chat_request_with_and_without_the_answers_schema() {
    let mut expected = json!({
        "model": "m",
        "messages": [
            {"role": "system", "content": "Be neat."},
            {"role": "user", "content": "A crane."},
            {"role": "assistant", "content": "Folding.", "tool_calls": [
                {"id": "a.1", "type": "function", "function": {"name": "fold", "arguments": "{}"}},
            ]},
            {"role": "tool", "tool_call_id": "a.1", "content": "it tore"},
        ],
        "stream": true,
        "stream_options": {"include_usage": true},
        "tools": [{"type": "function", "function": {
            "name": "fold",
            "description": "Folds paper.",
            "parameters": {"type": "object"},
        }}],
        "max_tokens": 50,
    });
    let request = request(vec![]);
    assert_same_bytes(&body(&chat::PROTOCOL, &request), &expected);

    expected["response_format"] = json!({
        "type": "json_schema",
        "json_schema": {"name": "answer", "schema": {"type": "string"}},
    });
    assert_same_bytes(&body(&chat::PROTOCOL_WITH_SCHEMA, &request), &expected);
}

#[test]
fn a_providers_own_blocks_go_back_unchanged() {
    let block = json!({"signature": "s", "type": "thinking", "new_field": 1});
    let sent = body(&anthropic::PROTOCOL, &request(vec![block.clone()]));
    assert_same_bytes(&sent["messages"][1]["content"], &json!([block]));

    let item = json!({"encrypted_content": "e", "type": "reasoning", "new_field": 1});
    let sent = body(&responses::PROTOCOL, &request(vec![item.clone()]));
    assert_same_bytes(&sent["input"][1], &item);
}

#[test]
fn an_image_goes_in_each_protocols_own_form() {
    let request = Request {
        messages: vec![Message::UserWithImages {
            text: "Look.".into(),
            images: vec![Image::new("image/png", b"abc")],
        }],
        ..Request::default()
    };
    let url = "data:image/png;base64,YWJj";
    let source = json!({"type": "base64", "media_type": "image/png", "data": "YWJj"});
    for (protocol, pointer, image) in [
        (
            &anthropic::PROTOCOL,
            "/messages/0",
            json!({"type": "image", "source": source}),
        ),
        (
            &chat::PROTOCOL,
            "/messages/1",
            json!({"type": "image_url", "image_url": {"url": url}}),
        ),
        (
            &responses::PROTOCOL,
            "/input/0",
            json!({"type": "input_image", "image_url": url}),
        ),
    ] {
        let body = body(protocol, &request);
        let message = body.pointer(pointer).unwrap();
        assert_eq!(message["role"], "user");
        assert_eq!(message["content"][0]["text"], "Look.");
        assert_eq!(message["content"][1], image);
    }
}
