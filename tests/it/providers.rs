//! The three wire protocols and their failures, against a server on loopback.

use serde_json::{Value, json};

use crate::support::Scratch;
use crate::support::model::{Server, call, http_error, say, stream};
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

/// A server that answers with one document.
fn whole(body: Value) -> Value {
    json!({"status": 200, "headers": "content-type: application/json\r\n", "body": body})
}

fn refusal(message: &str) -> Value {
    json!({"status": 400, "body": {"error": {"message": message}}})
}

#[test]
fn servers_that_think_get_back_what_they_sent_and_no_more() {
    let function = json!({"name": "file-list", "arguments": "{}"});
    let signature = json!({"google": {"thought_signature": "G"}});
    let piece = |text: &str, signature: Value| json!([{"type": "reasoning.text", "index": 0, "text": text, "signature": signature}]);
    let chunk = |delta: Value| json!({"choices": [{"delta": delta}]});
    let first = stream(&[
        chunk(json!({"reasoning_content": "We", "reasoning_details": piece("We", Value::Null)})),
        chunk(json!({"reasoning_content": "igh", "reasoning_details": piece("igh", json!("S"))})),
        chunk(
            json!({"tool_calls": [{"id": "c", "function": function, "extra_content": signature}]}),
        ),
        json!({"choices": [{"finish_reason": "tool_calls"}]}),
    ]);
    let turns = vec![
        first,
        call("file-list", json!({})),
        say("<think>Pear?</think>Plum."),
    ];
    let Run { output, server, .. } = run("compat/m", turns);
    assert_eq!(output["result"], "Plum.");
    let messages = &server.requests()[2]["messages"];
    assert_eq!(messages[2]["reasoning_content"], "Weigh");
    assert_eq!(messages[2]["reasoning_details"], piece("Weigh", json!("S")));
    assert_eq!(messages[2]["tool_calls"][0]["extra_content"], signature);
    assert_lacks(&messages[4], "reasoning");
}

#[test]
fn a_server_that_does_not_stream_is_understood() {
    let read = json!({"name": "file-read", "arguments": r#"{"path": "note.txt"}"#});
    let chat = |message: Value| whole(json!({"choices": [{"message": message}]}));
    let messages = |block: Value| whole(json!({"content": [block], "stop_reason": "end_turn"}));
    let responses = |item: Value| whole(json!({"output": [item]}));
    let cases = [
        (
            "compat/m",
            [
                chat(json!({"tool_calls": [{"function": read}]})),
                chat(json!({"content": "Fine."})),
            ],
        ),
        (
            "anthropic/m",
            [
                messages(
                    json!({"type": "tool_use", "id": "c", "name": "file-read", "input": {"path": "note.txt"}}),
                ),
                messages(json!({"type": "text", "text": "Fine."})),
            ],
        ),
        (
            "openai/m",
            [
                responses(
                    json!({"type": "function_call", "call_id": "c", "name": "file-read", "arguments": read["arguments"]}),
                ),
                responses(
                    json!({"type": "message", "content": [{"type": "output_text", "text": "Fine."}]}),
                ),
            ],
        ),
    ];
    for (model, [first, second]) in cases {
        let turns = vec![refusal("stream=true is not supported"), first, second];
        let Run { output, server, .. } = run(model, turns);
        assert_eq!(output["result"], "Fine.", "{model}");
        assert_eq!(server.requests()[2]["stream"], Value::Null);
        assert_contains(&server.requests()[2], "plums");
    }
}

#[test]
fn a_full_context_cuts_the_oldest_results_first() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    let server = Server::answering(|request, number| match number {
        0 | 1 => call("file-read", json!({"path": format!("{number}.txt")})),
        _ if request.to_string().len() > 35_000 => {
            refusal("This model's maximum context length is 9000 tokens")
        }
        _ => say("Fine."),
    });
    for number in 0..2 {
        scratch.write(
            format!("{number}.txt"),
            format!("{} end {number}", "word ".repeat(4000)),
        );
    }
    scratch.use_model(&server);
    assert_contains(scratch.printed(&["run", "a"]), "the context is full");
    let last = server.requests().pop().unwrap();
    assert_lacks(&last, "end 0");
    assert_contains(&last, "end 1");

    let hopeless = run("compat/m", vec![refusal("prompt is too long")]);
    assert_eq!(hopeless.output["error"]["kind"], "provider");
    assert_eq!(hopeless.server.request_count(), 1);
}

#[test]
fn a_schema_with_alternatives_at_its_top_is_wrapped_for_the_provider_alone() {
    let mut scratch = Scratch::new();
    scratch.write(
        "a/SKILL.md",
        "---\nname: a\ndescription: Calls.\nallowed-tools: pick\n---\nCall it.\n",
    );
    scratch.write(
        "pick.skill.js",
        "export const frontmatter = {description: 'Picks.', metadata: {params: \
           {oneOf: [{required: ['id']}, {required: ['name']}]}}};
         export default (ctx, args) => `got ${args.id}`",
    );
    let server = Server::scripted(vec![
        call("pick", json!({"input": {"id": 7}})),
        say("Fine."),
    ]);
    scratch.use_model(&server);
    scratch.expect_exit(0, &["run", "a"]);
    let request = server.requests().pop().unwrap();
    let mut tools = request["tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["function"]);
    let schema = &tools.find(|it| it["name"] == "pick").unwrap()["parameters"];
    assert_eq!(schema["oneOf"], Value::Null);
    assert!(schema["properties"]["input"]["oneOf"].is_array());
    assert_contains(&request["messages"][2], "input");
    assert_eq!(request["messages"][3]["content"], "got 7");
}

#[test]
fn keys_and_headers_go_to_their_own_provider_and_loopback_to_no_proxy() {
    let mut scratch = Scratch::new();
    scratch.skill_in("a");
    let server = Server::scripted(vec![http_error(401)]);
    let proxy = Server::scripted(vec![http_error(502)]);
    let url = &server.url;
    scratch.configure(format!(
        "[providers.mine]\nbase_url = '{url}'\napi_key_env = 'MY_KEY'\nheaders = {{ X-Team = 'tea' }}\n\
         [providers.other]\nbase_url = '{url}'\n[providers.gemini]\nbase_url = '{url}'\n"
    ));
    for (name, value) in [
        ("MY_KEY", "my-key"),
        ("SKILLDECK_API_KEY", "compat-key"),
        ("GEMINI_API_KEY", "gemini-key"),
        ("ANTHROPIC_AUTH_TOKEN", "gateway-token"),
        ("ANTHROPIC_CUSTOM_HEADERS", "X-One: 1\nX-Two: 2"),
        ("ANTHROPIC_BASE_URL", url),
        ("HTTP_PROXY", proxy.url.trim_end_matches("/v1")),
    ] {
        scratch.set_env(name, value);
    }
    let cases: [(&str, &[&str], &str, &str); 4] = [
        (
            "mine/m",
            &["bearer my-key", "x-team: tea"],
            "compat-key",
            "MY_KEY",
        ),
        ("other/m", &[], "authorization", "providers.other.api_key"),
        (
            "gemini/m",
            &["bearer gemini-key"],
            "x-team",
            "GEMINI_API_KEY",
        ),
        (
            "anthropic/m",
            &["bearer gateway-token", "x-two: 2", "anthropic-version"],
            "x-api-key",
            "ANTHROPIC_AUTH_TOKEN",
        ),
    ];
    for (number, (model, sent, not_sent, to_check)) in cases.into_iter().enumerate() {
        assert_contains(scratch.printed(&["run", "a", "--model", model]), to_check);
        for header in sent {
            assert_contains(server.head(number), header);
        }
        assert_lacks(server.head(number), not_sent);
    }
    assert_eq!(proxy.request_count(), 0);
}

#[test]
fn reasoning_goes_only_to_the_model_that_made_it_and_outlives_another() {
    let function = json!({"name": "file-list", "arguments": "{}"});
    let delta = json!({"reasoning_content": "Weighing", "tool_calls": [{"function": function}]});
    let first = stream(&[json!({"choices": [{"delta": delta, "finish_reason": "tool_calls"}]})]);
    let Run {
        server, scratch, ..
    } = run(
        "compat/m",
        vec![first, say("One."), http_error(404), say("Two.")],
    );
    scratch.expect_exit(
        3,
        &["run", "--continue", "-p", "More", "-m", "compat/gemini-x"],
    );
    scratch.expect_exit(0, &["run", "--continue", "-m", "compat/m"]);
    let requests = server.requests();
    assert_lacks(&requests[2], "Weighing");
    assert_contains(&requests[2], "thought_signature");
    assert_contains(&requests[3], "Weighing");
}
