//! The three wire protocols and their failures, against a server on loopback.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::model::{Server, call, say, stream};
use crate::{assert_contains, assert_lacks};

const KEY: &str = "sk-made-up-0123456789";

/// A finished run of the skill `a`.
struct Run {
    output: Value,
    server: Server,
    scratch: Scratch,
}

fn run(model: &str, turns: Vec<Value>) -> Run {
    let mut scratch = Scratch::new();
    let server = Server::scripted(turns);
    scratch.skill_in("a");
    scratch.write("note.txt", "plums");
    scratch.configure("[limits]\nmodel_timeout_seconds = 20\n");
    for prefix in ["ANTHROPIC", "OPENAI", "SKILLDECK"] {
        scratch.set_env(&format!("{prefix}_BASE_URL"), &server.url);
        scratch.set_env(&format!("{prefix}_API_KEY"), KEY);
    }
    let output = scratch.json(&["run", "a", "--model", model]);
    Run {
        output,
        server,
        scratch,
    }
}

/// A turn in Anthropic's protocol, from its content blocks, each with its deltas.
fn anthropic(blocks: &[(Value, Vec<Value>)]) -> Value {
    let usage = json!({"input_tokens": 1000, "cache_read_input_tokens": 10000});
    let mut all = vec![json!({"type": "message_start", "message": {"usage": usage}})];
    for (index, (block, deltas)) in blocks.iter().enumerate() {
        all.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        all.extend(
            deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
    }
    all.extend([
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": "end_turn"},
            "usage": {"output_tokens": 100, "input_tokens": null},
        }),
        json!({"type": "message_stop"}),
    ]);
    stream(&all)
}

#[test]
fn anthropic_gets_its_turn_back_whole_and_all_results_in_one_message() {
    let input = |part: &str| json!({"type": "input_json_delta", "partial_json": part});
    let first = anthropic(&[
        (
            json!({"type": "thinking", "thinking": ""}),
            vec![
                json!({"type": "thinking_delta", "thinking": "Hm."}),
                json!({"type": "signature_delta", "signature": "sig"}),
            ],
        ),
        (
            json!({"type": "tool_use", "id": "t1", "name": "file-read", "input": {}}),
            vec![input("{\"path\": \"no"), input("te.txt\"}")],
        ),
        (
            json!({"type": "tool_use", "id": "t2", "name": "file-read", "input": {}}),
            vec![input("{\"path")],
        ),
    ]);
    let overloaded = stream(&[
        json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}),
    ]);
    let last = anthropic(&[(
        json!({"type": "text", "text": ""}),
        vec![json!({"type": "text_delta", "text": "Plums."})],
    )]);
    let Run { output, server, .. } =
        run("anthropic/claude-haiku-4-5", vec![first, overloaded, last]);
    assert_eq!(output["result"], "Plums.");
    assert_eq!(output["usage"]["input_tokens"], 22000);
    assert!((output["usage"]["cost"].as_f64().unwrap() - 0.005).abs() < 1e-9);
    let requests = server.requests();
    let head = server.head(0);
    assert!(head.starts_with("post /v1/messages"));
    assert_contains(&head, &format!("x-api-key: {KEY}"));
    assert_contains(&head, "anthropic-version");
    let assistant = &requests[2]["messages"][1]["content"];
    let results = &requests[2]["messages"][2]["content"];
    assert_eq!(
        assistant[0],
        json!({"type": "thinking", "thinking": "Hm.", "signature": "sig"})
    );
    assert_eq!(assistant[1]["input"], json!({"path": "note.txt"}));
    assert_eq!(results[0]["content"], "plums");
    assert_eq!(results[1]["tool_use_id"], "t2");
    assert_eq!(results[1]["is_error"], true);
    assert_eq!(requests[0]["system"], requests[2]["system"]);
    assert_eq!(requests[0]["tools"], requests[2]["tools"]);
    assert!(requests[0]["max_tokens"].is_u64());
    assert!(requests[0].get("temperature").is_none());
    assert!(requests[0].get("tool_choice").is_none());
}

#[test]
fn openai_gets_its_reasoning_back() {
    let completed = |output: Value| {
        stream(&[json!({"type": "response.completed", "response": {"output": output}})])
    };
    let reasoning =
        json!({"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "abc"});
    let call = json!({
        "type": "function_call",
        "call_id": "c",
        "name": "file-read",
        "arguments": "{\"path\": \"note.txt\"}",
    });
    let answer =
        json!([{"type": "message", "content": [{"type": "output_text", "text": "Plums."}]}]);
    let Run { output, server, .. } = run(
        "openai/m",
        vec![completed(json!([reasoning, call])), completed(answer)],
    );
    let second = &server.requests()[1];
    assert_eq!(output["result"], "Plums.");
    assert_eq!(second["store"], false);
    assert_eq!(second["input"][1], reasoning);
    assert_eq!(
        second["input"][3],
        json!({"type": "function_call_output", "call_id": "c", "output": "plums"})
    );
    assert!(server.head(0).starts_with("post /v1/responses"));
}

#[test]
fn what_is_retried() {
    let soon = "retry-after: 0\r\n";
    let partial = json!({"choices": [{"delta": {"content": "Par"}}]});
    let cases = [
        (json!({"status": 429, "headers": soon}), true),
        (json!({"status": 500, "headers": soon}), true),
        (
            json!({"status": 400, "headers": "x-should-retry: true\r\nretry-after-ms: 1\r\n"}),
            true,
        ),
        (stream(std::slice::from_ref(&partial)), true),
        (
            stream(&[
                partial,
                json!({"error": {"type": "server_error", "message": "Oops"}}),
            ]),
            true,
        ),
        (
            stream(&[json!({"error": {"type": "invalid_request_error", "message": "Too long"}})]),
            false,
        ),
        (
            json!({
                "status": 429,
                "body": {"error": {"code": "insufficient_quota", "message": "No funds"}},
            }),
            false,
        ),
        (
            json!({"status": 429, "headers": "retry-after: 3600\r\n"}),
            false,
        ),
        (
            json!({"status": 503, "headers": "x-should-retry: false\r\n"}),
            false,
        ),
    ];
    for (failure, is_retried) in cases {
        let Run { output, server, .. } = run("compat/m", vec![failure.clone(), say("Fine.")]);
        if is_retried {
            assert_eq!(output["result"], "Fine.", "{failure}");
            assert_eq!(output["error"]["kind"], Value::Null, "{failure}");
            assert_eq!(server.request_count(), 2, "{failure}");
        } else {
            assert_eq!(output["result"], Value::Null, "{failure}");
            assert_eq!(output["error"]["kind"], "provider", "{failure}");
            assert_eq!(server.request_count(), 1, "{failure}");
        }
    }
    let never_recovers = run("compat/m", vec![json!({"status": 500, "headers": soon})]);
    assert_eq!(never_recovers.server.request_count(), 5);
}

#[test]
fn a_key_reaches_neither_the_output_nor_the_log() {
    let turns = vec![
        call("file-read", json!({"path": KEY})),
        json!({"status": 401, "body": {"error": {"message": format!("Bad key {KEY}")}}}),
    ];
    let Run {
        output, scratch, ..
    } = run("compat/m", turns);
    let saved = scratch.json(&["runs", "1"]).to_string();
    assert_contains(&output, "Bad key [key]");
    assert_contains(&saved, "file-read");
    assert_lacks(&saved, KEY);
}

#[test]
fn only_ollama_is_told_the_shape_of_a_graders_answer() {
    for (model, shape) in [("ollama/m", json!(["grades"])), ("compat/m", Value::Null)] {
        let mut scratch = Scratch::new();
        let server = Server::scripted(vec![say("Plums.")]);
        scratch.skill_in("a");
        scratch.write(
            "a/evals/evals.json",
            r#"[{"prompt": "Fruit?", "assertions": ["It names one"]}]"#,
        );
        scratch.set_env("OLLAMA_HOST", &server.url);
        scratch.set_env("SKILLDECK_BASE_URL", &server.url);
        scratch.json(&["test", "--model", model]);
        let required = |request: &Value| {
            request["response_format"]["json_schema"]["schema"]["required"].clone()
        };
        assert_eq!(
            server.requests().iter().map(required).collect::<Vec<_>>(),
            [Value::Null, shape.clone(), shape]
        );
    }
}
