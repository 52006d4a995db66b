//! Tests of the JSON that goes over the wire. `tests/it/lsp.rs` drives the real process.

use std::sync::mpsc::{self, Receiver};

use lsp_server::{Notification, Request};
use lsp_types::Position;
use serde_json::json;

use super::*;
use crate::base::diagnostic::Pos;
use crate::base::testing::{skill, write};

const NAMELESS: &str =
    "---\ndescription: Use when testing.\nmetadata:\n  $inherit: base\n---\nHi\n";

/// A server on a project whose folder's name would need escaping in a URI.
struct Editor {
    server: Server,
    sent: Receiver<Message>,
    /// Of `a/SKILL.md`, with nothing escaped.
    uri: String,
    _folder: tempfile::TempDir,
}

impl Editor {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        write(folder.path(), "my [café]/base/SKILL.md", &skill("base", ""));
        write(folder.path(), "my [café]/user/SKILL.md", &skill("user", ""));
        let roots = Roots::project(&folder.path().join("my [café]")).unwrap();
        let uri = format!("file://{}/a/SKILL.md", roots.project.display());
        let (sender, sent) = mpsc::channel();
        let send = Box::new(move |message| sender.send(message).unwrap());
        Self {
            server: Server::new(Project::open(roots).into_snapshot(), Vec::new(), send),
            sent,
            uri,
            _folder: folder,
        }
    }

    /// Returns the parameters of what the server publishes in reply, or null.
    fn notify(&mut self, method: &str, params: Value) -> Value {
        self.server
            .handle(Notification::new(format!("textDocument/{method}"), params));
        match self.sent.try_recv() {
            Ok(Message::Notification(published)) => published.params,
            _ => Value::Null,
        }
    }

    fn open(&mut self, text: &str) -> Value {
        self.notify(
            "didOpen",
            json!({"textDocument": {"uri": self.uri, "text": text}}),
        )
    }

    /// Returns the whole response.
    fn request(&self, method: &str, position: Value) -> Value {
        let params = json!({"textDocument": {"uri": self.uri}, "position": position});
        let request = Request::new(1.into(), format!("textDocument/{method}"), params);
        json!(requests::respond(&self.server, request))
    }
}

#[test]
fn a_manifest_is_checked_as_it_is_typed() {
    let mut editor = Editor::new();
    editor.uri = editor
        .uri
        .replace("a/SKILL.md", ".claude-plugin/plugin.json");
    let published = editor.open("{\"name\": \"p\",\n \"skills\": [\"./base\", \"./gone\"]}");
    let found = &published["diagnostics"][0];
    assert_eq!(found["code"], "manifest-path");
    assert_eq!(found["range"]["start"], json!({"line": 1, "character": 22}));
    assert_eq!(editor.open(r#"{"name": "p"}"#)["diagnostics"], json!([]));
}

#[test]
fn a_uri_comes_back_as_the_editor_wrote_it() {
    let mut editor = Editor::new();
    let published = editor.open(NAMELESS);
    assert_eq!(published["uri"], editor.uri);
    let missing_name = json!({
        "range": {"start": {"line": 0, "character": 0}, "end": {"line": 0, "character": 3}},
        "severity": 1,
        "code": "missing-name",
        "source": "skilldeck",
        "message": "no name: add `name: a` (OpenCode and Gemini CLI drop the skill)",
    });
    assert_eq!(published["diagnostics"][0], missing_name);

    let actions = editor.request("codeAction", Value::Null);
    let edit = &actions["result"][0]["edit"]["changes"][&editor.uri][0];
    assert_eq!(
        edit["newText"],
        NAMELESS.replacen("---\n", "---\nname: a\n", 1)
    );

    let definition = editor.request("definition", json!({"line": 3, "character": 14}));
    let uri = definition["result"]["uri"].as_str().unwrap();
    assert!(uri.ends_with("/my%20[caf%C3%A9]/base/SKILL.md"), "{uri}");
}

#[test]
fn a_rename_edits_the_skill_and_its_users_and_then_moves_the_folder() {
    let mut editor = Editor::new();
    editor.uri = editor.uri.replace("/a/", "/user/");
    // The reference is not saved yet.
    editor.open(&skill("user", "$inherit: base"));
    let on_base = json!({"line": 3, "character": 22});
    let prepared = editor.request("prepareRename", on_base.clone());
    assert_eq!(
        prepared["result"]["start"],
        json!({"line": 3, "character": 21})
    );

    let rename = |new_name: &str| {
        let params =
            json!({"textDocument": {"uri": editor.uri}, "position": on_base, "newName": new_name});
        let request = Request::new(1.into(), "textDocument/rename".into(), params);
        json!(requests::respond(&editor.server, request))
    };
    let response = rename("root");
    let [own, user, folder] = &response["result"]["documentChanges"].as_array().unwrap()[..] else {
        panic!("{response}");
    };
    assert_eq!(user["edits"][0]["newText"], "metadata: {$inherit: root}\n");
    assert_eq!(own["edits"][0]["newText"], "name: root\n");
    assert!(folder["newUri"].as_str().unwrap().ends_with("/root"));
    assert!(rename("Not a name")["error"]["message"].is_string());
}

#[test]
fn the_last_change_counts_and_closing_clears_the_diagnostics() {
    let mut editor = Editor::new();
    editor.open(NAMELESS);
    let document = json!({"uri": editor.uri});
    let changes = json!([{"text": NAMELESS}, {"text": skill("a", "")}]);
    let params = json!({"textDocument": document, "contentChanges": changes});
    assert_eq!(editor.notify("didChange", params)["diagnostics"], json!([]));

    editor.open(NAMELESS);
    let closed = editor.notify("didClose", json!({"textDocument": document}));
    assert_eq!(closed, json!({"uri": editor.uri, "diagnostics": []}));
}

#[test]
fn only_an_unknown_method_is_an_error() {
    let mut editor = Editor::new();
    assert_eq!(editor.notify("didOpen", json!("nonsense")), Value::Null);
    assert_eq!(
        editor.request("hover", Value::Null),
        json!({"id": 1, "result": null})
    );
    assert_eq!(
        editor.request("formatting", Value::Null)["error"]["code"],
        -32601
    );
}

#[test]
fn columns_count_utf16_units() {
    let text = "x\na😀b";
    for (character, column) in [(0, 1), (1, 2), (2, 2), (3, 3), (99, 4)] {
        let at = protocol::from_position(text, Position::new(1, character));
        assert_eq!(at, Pos { line: 2, column });
    }
    let range = protocol::to_range(text, Pos::START, Pos { line: 2, column: 3 });
    assert_eq!(range.end, Position::new(1, 3));
}
