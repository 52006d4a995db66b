//! The three wire protocols and their failures, against a server on loopback.

use serde_json::{Value, json};

use crate::skill;
use crate::support::Scratch;
use crate::support::model::{Server, events};

const KEY: &str = "sk-made-up-0123456789";

fn run(model: &str, turns: Vec<Value>) -> (Value, Server, Scratch) {
    let (mut scratch, server) = (Scratch::new(), Server::scripted(turns));
    scratch.write("a/SKILL.md", skill("a", &[]));
    scratch.write("note.txt", "plums");
    scratch.write(
        "../home/config.toml",
        "[limits]\nmodel_timeout_seconds = 20\n",
    );
    for prefix in ["ANTHROPIC", "OPENAI", "SKILLDECK"] {
        scratch.env.extend([
            (format!("{prefix}_BASE_URL"), server.url.clone()),
            (format!("{prefix}_API_KEY"), KEY.into()),
        ]);
    }
    (
        scratch.json(&["run", "a", "--model", model]).1,
        server,
        scratch,
    )
}

fn anthropic(blocks: &[(Value, Vec<Value>)]) -> Value {
    let mut all = vec![
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 1000, "cache_read_input_tokens": 10000}}}),
    ];
    for (index, (block, deltas)) in blocks.iter().enumerate() {
        all.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        all.extend(
            deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ),
        );
    }
    all.extend([json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 100, "input_tokens": null}}), json!({"type": "message_stop"})]);
    json!({"stream": events(&all)})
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
    let overloaded = json!({"stream": events(&[json!({"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}})])});
    let last = anthropic(&[(
        json!({"type": "text", "text": ""}),
        vec![json!({"type": "text_delta", "text": "Plums."})],
    )]);
    let (output, server, _) = run("anthropic/claude-haiku-4-5", vec![first, overloaded, last]);
    assert_eq!(
        (&output["result"], &output["usage"]["input_tokens"]),
        (&json!("Plums."), &json!(22000))
    );
    assert!((output["usage"]["cost"].as_f64().unwrap() - 0.005).abs() < 1e-9);
    let (requests, head) = (server.requests(), server.head(0));
    assert!(
        head.starts_with("post /v1/messages")
            && head.contains(&format!("x-api-key: {KEY}"))
            && head.contains("anthropic-version")
    );
    let [assistant, results] = [1, 2].map(|n| &requests[2]["messages"][n]["content"]);
    assert_eq!(
        assistant[0],
        json!({"type": "thinking", "thinking": "Hm.", "signature": "sig"})
    );
    assert_eq!(assistant[1]["input"], json!({"path": "note.txt"}));
    assert_eq!(
        json!([
            results[0]["content"],
            results[1]["tool_use_id"],
            results[1]["is_error"]
        ]),
        json!(["plums", "t2", true])
    );
    assert_eq!(
        (&requests[0]["system"], &requests[0]["tools"]),
        (&requests[2]["system"], &requests[2]["tools"])
    );
    assert!(
        requests[0]["max_tokens"].is_u64()
            && requests[0].get("temperature").is_none()
            && requests[0].get("tool_choice").is_none()
    );
}

#[test]
fn openai_gets_its_reasoning_back() {
    let completed = |output: Value| json!({"stream": events(&[json!({"type": "response.completed", "response": {"output": output}})])});
    let reasoning =
        json!({"type": "reasoning", "id": "r", "summary": [], "encrypted_content": "abc"});
    let call = json!({"type": "function_call", "call_id": "c", "name": "file-read", "arguments": "{\"path\": \"note.txt\"}"});
    let answer =
        json!([{"type": "message", "content": [{"type": "output_text", "text": "Plums."}]}]);
    let (output, server, _) = run(
        "openai/m",
        vec![completed(json!([reasoning, call])), completed(answer)],
    );
    let second = &server.requests()[1];
    assert_eq!(
        json!([
            output["result"],
            second["store"],
            second["input"][1],
            second["input"][3]
        ]),
        json!(["Plums.", false, reasoning, {"type": "function_call_output", "call_id": "c", "output": "plums"}])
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
        (
            json!({"stream": events(std::slice::from_ref(&partial))}),
            true,
        ),
        (
            json!({"stream": events(&[partial, json!({"error": {"type": "server_error", "message": "Oops"}})])}),
            true,
        ),
        (
            json!({"stream": events(&[json!({"error": {"type": "invalid_request_error", "message": "Too long"}})])}),
            false,
        ),
        (
            json!({"status": 429, "body": {"error": {"code": "insufficient_quota", "message": "No funds"}}}),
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
    for (trouble, is_retried) in cases {
        let (output, server, _) = run("compat/m", vec![trouble.clone(), json!({"text": "Fine."})]);
        let want = if is_retried {
            json!(["Fine.", null, 2])
        } else {
            json!([null, "provider", 1])
        };
        assert_eq!(
            json!([
                output["result"],
                output["error"]["kind"],
                server.requests().len()
            ]),
            want,
            "{trouble}"
        );
    }
    assert_eq!(
        run("compat/m", vec![json!({"status": 500, "headers": soon})])
            .1
            .requests()
            .len(),
        5
    );
}

#[test]
fn a_key_reaches_neither_the_output_nor_the_log() {
    let turns = vec![
        json!({"call": "file-read", "args": {"path": KEY}}),
        json!({"status": 401, "body": {"error": {"message": format!("Bad key {KEY}")}}}),
    ];
    let (output, _, scratch) = run("compat/m", turns);
    let saved = scratch.json(&["runs", "1"]).1.to_string();
    assert!(
        output.to_string().contains("Bad key [key]")
            && saved.contains("file-read")
            && !saved.contains(KEY),
        "{output} {saved}"
    );
}

#[test]
fn only_ollama_is_told_the_shape_of_a_graders_answer() {
    for (model, shape) in [("ollama/m", json!(["grades"])), ("compat/m", Value::Null)] {
        let (mut scratch, server) = (
            Scratch::new(),
            Server::scripted(vec![json!({"text": "Plums."})]),
        );
        scratch.write("a/SKILL.md", skill("a", &[]));
        scratch.write(
            "a/evals/evals.json",
            r#"[{"prompt": "Fruit?", "assertions": ["It names one"]}]"#,
        );
        scratch.env.extend(
            ["OLLAMA_HOST", "SKILLDECK_BASE_URL"].map(|name| (name.into(), server.url.clone())),
        );
        scratch.json(&["test", "--model", model]);
        let required = |request: &Value| {
            request["response_format"]["json_schema"]["schema"]["required"].clone()
        };
        assert_eq!(
            server.requests().iter().map(required).collect::<Vec<_>>(),
            [Value::Null, shape]
        );
    }
}
