//! The language server, driven as an editor would.

use std::io::BufReader;
use std::process::Stdio;

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::skill;
use crate::support::{BINARY, Scratch};

#[test]
fn diagnostics_fixes_completion_hover_and_definition() {
    let scratch = Scratch::new();
    scratch.write("base/SKILL.md", skill("base", &["tone: formal"]));
    let text = "---\nname: a\ndescription: 😀 Use when: asked\nmetadata:\n  $inherit: base\n  tone: plain\n  auto-retry:\n    attempts: 2\n---\nHi\n";
    let mut server = scratch
        .command(BINARY, &["lsp"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut input, mut output) = (
        server.stdin.take().unwrap(),
        BufReader::new(server.stdout.take().unwrap()),
    );
    let document =
        json!({"uri": format!("file://{}/a/SKILL.md", scratch.project.display()), "text": text});
    let mut published = Value::Null;
    let mut send = |method: &str, line: u32, character: u32| {
        let at = json!({"line": line, "character": character});
        let params = json!({"textDocument": document, "position": at, "range": {"start": at, "end": at}, "capabilities": {}});
        if ["initialized", "textDocument/didOpen", "exit"].contains(&method) {
            return Message::from(Notification::new(method.into(), params))
                .write(&mut input)
                .map(|()| Value::Null)
                .unwrap();
        }
        Message::from(Request::new(1.into(), method.into(), params))
            .write(&mut input)
            .unwrap();
        loop {
            match Message::read(&mut output).unwrap().unwrap() {
                Message::Notification(notification) => published = notification.params,
                response => return json!(response)["result"].clone(),
            }
        }
    };
    ["initialize", "initialized", "textDocument/didOpen"]
        .into_iter()
        .for_each(|method| _ = send(method, 0, 0));
    assert_eq!(
        send("textDocument/completion", 7, 6)["items"][0]["label"],
        "attempts"
    );
    assert_eq!(
        send("textDocument/completion", 4, 14)["items"][0]["label"],
        "base"
    );
    assert!(
        send("textDocument/hover", 5, 3)
            .to_string()
            .contains("replaces formal from base (base/SKILL.md:5)")
    );
    assert!(
        send("textDocument/definition", 4, 14)["uri"]
            .to_string()
            .contains("base/SKILL.md")
    );
    assert!(
        send("textDocument/codeAction", 2, 0)[0]
            .to_string()
            .contains(r#"\"😀 Use when: asked\""#)
    );
    ["shutdown", "exit"]
        .into_iter()
        .for_each(|method| _ = send(method, 0, 0));
    assert!(published.to_string().contains("repaired-yaml") && server.wait().unwrap().success());
}
