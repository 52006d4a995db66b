//! The MCP server, driven as a client would.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{BINARY, Scratch};
use crate::{assert_contains, assert_lacks, skill_saying};

#[test]
fn mcp_serves_reading_tools_and_passes_questions_on() {
    let scratch = Scratch::new();
    scratch.write(
        "origami/SKILL.md",
        skill_saying("origami", "Start from a square."),
    );
    scratch.write(
        "origami/evals/evals.json",
        r#"[{"prompt": "Fold", "constraints": [{"contains": "square"}]}]"#,
    );
    scratch.write(
        "ask.skill.js",
        "export const frontmatter = {description: 'Asks.'};\n\
         export default (ctx) => ctx.manager.invoke('gateway-receive', {message: 'Who?'});\n",
    );
    let mut server = scratch
        .command(BINARY, &["mcp", "--allow", "ask"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut exchange = |mut message: Value| {
        message["jsonrpc"] = "2.0".into();
        writeln!(input, "{message}").unwrap();
        // A notification gets no reply.
        if message.get("id").is_none() {
            return Value::Null;
        }
        serde_json::from_str(&lines.next().unwrap().unwrap()).unwrap()
    };
    let hello = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {"elicitation": {}},
        "clientInfo": {"name": "test", "version": "1"},
    });
    exchange(json!({"id": 1, "method": "initialize", "params": hello}));
    exchange(json!({"method": "notifications/initialized"}));
    let tools = exchange(json!({"id": 2, "method": "tools/list"})).to_string();
    assert_contains(&tools, "skill-audit");
    assert_lacks(&tools, "\"name\":\"shell\"");
    assert_lacks(&tools, "skill-compile");
    let prompt = exchange(json!({"id": 3, "method": "prompts/get", "params": {"name": "origami"}}));
    assert_contains(prompt, "from a square");
    let tool_call = |name: &str| {
        json!({
            "id": name,
            "method": "tools/call",
            "params": {"name": name, "arguments": {"ref": "origami"}},
        })
    };
    assert_eq!(exchange(tool_call("shell"))["result"]["isError"], true);
    assert_contains(exchange(tool_call("skill-test")), "No case was run");
    let question = exchange(tool_call("ask"));
    assert_eq!(question["params"]["message"], "ask: Who?");
    let answer = json!({"action": "accept", "content": {"answer": "Me"}});
    let outcome = exchange(json!({"id": question["id"], "result": answer}));
    assert_eq!(outcome["result"]["content"][0]["text"], "Me");
    drop(input);
    assert_eq!(server.wait().unwrap().code(), Some(0));
}
