//! The language server, over standard input and output.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use lsp_server::{Connection, ErrorCode, Message, Notification, Response};
use serde_json::{Value, json};
use url::Url;

use crate::analysis::cascade::Cascade;
use crate::analysis::check::{self, agents::Agent};
use crate::analysis::project::{Project, Roots, Snapshot};
use crate::analysis::skill::{Form, Location, Scope, Skill};
use crate::base::diagnostic::{Diagnostic, Pos, Severity};
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;
use crate::ops::live::Live;
use crate::ops::live::assist::Cursor;

struct Document {
    skill: Arc<Skill>,
    /// The last version that could be read.
    readable: Arc<Skill>,
}

struct Server {
    saved: Snapshot,
    open: HashMap<String, Document>,
    targets: Vec<Agent>,
    send: Box<dyn Fn(Message) + Send>,
}

/// The protocol counts lines from 0, and columns in UTF-16 units.
fn position(text: &str, at: Pos) -> Value {
    let before = &text[..at.offset(text)];
    json!({"line": before.matches('\n').count(), "character": before.rsplit('\n').next().unwrap_or_default().encode_utf16().count()})
}

fn pos(text: &str, position: &Value) -> Pos {
    let [line, mut left] =
        ["line", "character"].map(|key| position[key].as_u64().unwrap_or(0) as usize);
    let chars = text.split('\n').nth(line).unwrap_or_default().chars();
    Pos {
        line: line + 1,
        column: 1 + chars
            .take_while(|c| {
                left.checked_sub(c.len_utf16())
                    .map(|rest| left = rest)
                    .is_some()
            })
            .count(),
    }
}

fn range(text: &str, start: Pos, end: Pos) -> Value {
    json!({"start": position(text, start), "end": position(text, end)})
}

impl Server {
    fn snapshot(&self) -> Snapshot {
        self.open
            .values()
            .fold(self.saved.clone(), |snapshot, document| {
                snapshot.with(document.skill.clone())
            })
    }

    fn diagnostics(&self, snapshot: &Snapshot, skill: &Arc<Skill>) -> Vec<Diagnostic> {
        let mut found = check::skill(snapshot, &Cascade::resolve(snapshot, skill)).diagnostics;
        check::agents::aim(&mut found, &self.targets);
        found
    }

    /// A fault that lies in another file is shown on the first line, with its place.
    fn shown(skill: &Skill, found: &Diagnostic) -> Value {
        let (at, message) = if found.path == skill.path {
            (found.at, found.message.clone())
        } else {
            (Pos::START, found.to_string())
        };
        let severity = match found.severity {
            Severity::Error => 1,
            Severity::Warning => 2,
            Severity::Info => 4,
        };
        json!({"range": range(&skill.text, at, Pos { column: usize::MAX, ..at }), "severity": severity, "code": found.rule.name, "source": "skilldeck", "message": message})
    }

    fn notify(&self, uri: &str, diagnostics: Value) {
        (self.send)(
            Notification::new(
                "textDocument/publishDiagnostics".into(),
                json!({"uri": uri, "diagnostics": diagnostics}),
            )
            .into(),
        );
    }

    /// For every open document, since an edit to a base changes its heirs.
    fn publish(&self) {
        let snapshot = self.snapshot();
        for (uri, Document { skill, .. }) in &self.open {
            self.notify(
                uri,
                self.diagnostics(&snapshot, skill)
                    .iter()
                    .map(|found| Self::shown(skill, found))
                    .collect(),
            );
        }
    }

    fn edited(&mut self, uri: &str, text: &str) -> Option<()> {
        let path = self
            .saved
            .locate(&Url::parse(uri).ok()?.to_file_path().ok()?);
        let (form, saved) = (Form::of(&path)?, self.saved.at(&path));
        (saved.is_some() || crate::analysis::skill::generated_from(text).is_none()).then_some(())?;
        let location = Location {
            root: self.saved.root(),
            form,
            scope: saved.map_or(Scope::Project, |saved| saved.scope),
            path: path.as_path().into(),
        };
        let mut skill = Skill::from_bytes(&location, text.into());
        skill.compiled = saved
            .filter(|saved| saved.text == skill.text)
            .and_then(|saved| saved.compiled.clone());
        let skill = Arc::new(skill);
        let earlier = self
            .open
            .remove(uri)
            .map(|old| old.readable)
            .or(saved.cloned())
            .filter(|_| skill.broken.is_some());
        self.open.insert(
            uri.to_owned(),
            Document {
                readable: earlier.unwrap_or_else(|| skill.clone()),
                skill,
            },
        );
        self.publish();
        Some(())
    }

    fn notified(&mut self, method: &str, params: &Value) {
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let changed = params["contentChanges"]
            .as_array()
            .and_then(|changes| changes.last())
            .unwrap_or(&params["textDocument"]);
        match (method, changed["text"].as_str()) {
            ("textDocument/didOpen" | "textDocument/didChange", Some(text)) => {
                _ = self.edited(uri, text)
            }
            ("textDocument/didClose", _) if self.open.remove(uri).is_some() => {
                self.notify(uri, json!([]));
                self.publish();
            }
            _ => {}
        }
    }

    /// `None` for a method that it does not know.
    fn answer(&self, method: &str, params: &Value) -> Option<Value> {
        let method = method
            .strip_prefix("textDocument/")
            .filter(|name| ["completion", "hover", "definition", "codeAction"].contains(name))?;
        let uri = params["textDocument"]["uri"].as_str().unwrap_or_default();
        let (Some(Document { skill, readable }), snapshot) = (self.open.get(uri), self.snapshot())
        else {
            return Some(Value::Null);
        };
        let (text, at) = (&*skill.text, pos(&skill.text, &params["position"]));
        let cursor = Cursor {
            snapshot: &snapshot,
            skill: readable,
            text,
            at,
        };
        Some(match method {
            "completion" => {
                let typed = range(
                    text,
                    Pos {
                        column: at.column - cursor.prefix().chars().count(),
                        ..at
                    },
                    at,
                );
                let items = cursor.completions().into_iter().map(|(label, detail)| json!({"textEdit": {"range": typed, "newText": label}, "label": label, "detail": detail}));
                json!({"isIncomplete": true, "items": items.collect::<Value>()})
            }
            "hover" => json!(
                cursor
                    .hover()
                    .map(|value| json!({"contents": {"kind": "plaintext", "value": value}}))
            ),
            "definition" => json!(
                cursor
                    .definition()
                    .and_then(|(path, at)| self.location(&snapshot, &path, at))
            ),
            _ => {
                let action = |title: &str, kind: &str, new: String| {
                    let edit = json!({"range": range(text, Pos::START, Pos::of_offset(text, text.len())), "newText": new});
                    json!({"title": title, "kind": kind, "edit": {"changes": {uri: [edit]}}})
                };
                let lines = pos(text, &params["range"]["start"]).line
                    ..=pos(text, &params["range"]["end"]).line;
                let here = self
                    .diagnostics(&snapshot, skill)
                    .into_iter()
                    .filter(|found| found.path == skill.path && lines.contains(&found.at.line));
                let single = here
                    .filter_map(|found| found.fix)
                    .filter(|fix| !fix.edits.is_empty())
                    .map(|fix| action(&fix.title, "quickfix", fix.apply(text)));
                let all = Some(check::fix::apply(&snapshot, skill, text.into()))
                    .filter(|fixed| !fixed.made.is_empty());
                single
                    .chain(all.map(|fixed| {
                        action(
                            "Make all safe fixes",
                            "source.fixAll",
                            String::from_utf8_lossy(&fixed.bytes).into_owned(),
                        )
                    }))
                    .collect()
            }
        })
    }

    fn location(&self, snapshot: &Snapshot, path: &Path, at: Pos) -> Option<Value> {
        let file = Some(snapshot.root().join(path)).filter(|file| file.exists())?;
        Some(
            json!({"uri": Url::from_file_path(file).ok()?.as_str(), "range": range(snapshot.at(path).map_or("", |skill| &skill.text), at, at)}),
        )
    }
}

/// The editor's workspace is the project, unless `is_given` says that the user named one.
pub fn serve(mut roots: Roots, is_given: bool, targets: Vec<Agent>) -> Result<()> {
    let broken = |error: lsp_server::ProtocolError| {
        Kind::Io.because(format!("the editor broke the protocol: {error}"))
    };
    let (connection, _threads) = Connection::stdio();
    let capabilities = json!({
        "textDocumentSync": 1, "hoverProvider": true, "definitionProvider": true, "codeActionProvider": true,
        "completionProvider": {"triggerCharacters": ["$", "[", "("]},
    });
    let params = connection.initialize(capabilities).map_err(broken)?;
    let named = params["workspaceFolders"][0]["uri"]
        .as_str()
        .or(params["rootUri"].as_str())
        .filter(|_| !is_given);
    if let Some(folder) = named.and_then(|uri| {
        Url::parse(uri)
            .ok()?
            .to_file_path()
            .ok()?
            .canonicalize()
            .ok()
    }) {
        roots.project = folder;
    }
    let sender = connection.sender.clone();
    let server = Server {
        saved: Project::open(roots.clone()).into_snapshot(),
        open: HashMap::new(),
        targets,
        send: Box::new(move |message| _ = sender.send(message)),
    };
    let server = Arc::new(Mutex::new(server));
    let watched = server.clone();
    let _live = Live::start(roots, move |update| {
        let mut server = lock(&watched);
        server.saved = update.analysis.snapshot;
        server.publish();
    });
    for message in &connection.receiver {
        match message {
            Message::Request(request)
                if connection.handle_shutdown(&request).map_err(broken)? =>
            {
                break;
            }
            Message::Request(request) => {
                let response = match lock(&server).answer(&request.method, &request.params) {
                    Some(result) => Response::new_ok(request.id, result),
                    None => Response::new_err(
                        request.id,
                        ErrorCode::MethodNotFound as i32,
                        request.method,
                    ),
                };
                let _ = connection.sender.send(response.into());
            }
            Message::Notification(notification) => {
                lock(&server).notified(&notification.method, &notification.params)
            }
            Message::Response(_) => {}
        }
    }
    Ok(())
}
