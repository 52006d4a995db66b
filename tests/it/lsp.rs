//! The language server, driven as an editor would.

use std::io::BufReader;
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use lsp_server::{Message, Notification, Request};
use serde_json::{Value, json};

use crate::support::{BINARY, Scratch};
use crate::{assert_contains, skill};

const DOCUMENT: &str = "\
---
name: a
description: 😀 Use when: asked
metadata:
  $inherit: base
  tone: plain
  auto-retry:
    attempts: 2
---
Hi
";

/// An editor with [`DOCUMENT`] open, and not saved.
struct Editor {
    server: Child,
    to_server: ChildStdin,
    from_server: BufReader<ChildStdout>,
    document: Value,
    /// The server's last notification.
    published: Value,
}

impl Editor {
    fn open(scratch: &Scratch) -> Self {
        let mut server = scratch
            .command(BINARY, &["lsp"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let uri = format!("file://{}/a/SKILL.md", scratch.project.display());
        let mut editor = Self {
            to_server: server.stdin.take().unwrap(),
            from_server: BufReader::new(server.stdout.take().unwrap()),
            server,
            document: json!({"uri": uri, "text": DOCUMENT}),
            published: Value::Null,
        };
        editor.request("initialize", json!({"capabilities": {}}));
        editor.notify("initialized");
        editor.notify("textDocument/didOpen");
        editor
    }

    fn notify(&mut self, method: &str) {
        let notification = Notification::new(method.into(), json!({"textDocument": self.document}));
        Message::from(notification)
            .write(&mut self.to_server)
            .unwrap();
    }

    fn request(&mut self, method: &str, params: Value) -> Value {
        let request = Request::new(1.into(), method.into(), params);
        Message::from(request).write(&mut self.to_server).unwrap();
        loop {
            match Message::read(&mut self.from_server).unwrap().unwrap() {
                Message::Notification(notification) => self.published = notification.params,
                response => return json!(response)["result"].take(),
            }
        }
    }

    /// Asks about a place in the document. Lines and characters count from 0.
    fn ask_at(&mut self, question: &str, line: u32, character: u32) -> Value {
        let at = json!({"line": line, "character": character});
        let range = json!({"start": at, "end": at});
        let params = json!({"textDocument": self.document, "position": at, "range": range});
        self.request(&format!("textDocument/{question}"), params)
    }
}

#[test]
fn diagnostics_fixes_completion_hover_and_definition() {
    let scratch = Scratch::new();
    scratch.write("base/SKILL.md", skill("base", &["tone: formal"]));
    let mut editor = Editor::open(&scratch);

    let settings = editor.ask_at("completion", 7, 6);
    assert_eq!(settings["items"][0]["label"], "attempts");
    let parents = editor.ask_at("completion", 4, 14);
    assert_eq!(parents["items"][0]["label"], "base");
    let hover = editor.ask_at("hover", 5, 3);
    assert_contains(hover, "replaces formal from base (base/SKILL.md:5)");
    let definition = editor.ask_at("definition", 4, 14);
    assert_contains(&definition["uri"], "base/SKILL.md");
    let fixes = editor.ask_at("codeAction", 2, 0);
    assert_contains(&fixes[0], r#"\"😀 Use when: asked\""#);

    editor.request("shutdown", Value::Null);
    editor.notify("exit");
    assert_contains(&editor.published, "repaired-yaml");
    assert_eq!(editor.server.wait().unwrap().code(), Some(0));
}
