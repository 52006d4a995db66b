//! The answers to completion, hover, definition, rename and code action requests.

use std::collections::BTreeMap;

use lsp_server::{ErrorCode, Request, Response};
use lsp_types::request::{
    CodeActionRequest, Completion, GotoDefinition, HoverRequest, PrepareRenameRequest, Rename,
    Request as _,
};
use lsp_types::{
    CodeActionKind, CompletionItem, CompletionList, Hover, HoverContents, MarkupContent,
    MarkupKind, TextEdit,
};
use serde_json::Value;

use super::protocol::{self, CodeAction, DocumentParams, Location, Uri, WorkspaceEdit};
use super::rename::{self, NameAt, RenameEdit};
use super::server::{Document, Server};
use crate::analysis::check::fix;
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::Pos;
use crate::base::failure::{Kind, Result};
use crate::ops::live::assist::{Cursor, Definition};

/// A request about a document that is not an open skill gets null.
pub fn respond(server: &Server, request: Request) -> Response {
    let answer: fn(&Query) -> Result<Value> = match request.method.as_str() {
        Completion::METHOD => |query| Ok(protocol::to_json(query.completions())),
        HoverRequest::METHOD => |query| Ok(protocol::to_json(query.hover())),
        GotoDefinition::METHOD => |query| Ok(protocol::to_json(query.definition())),
        CodeActionRequest::METHOD => |query| Ok(protocol::to_json(query.code_actions())),
        PrepareRenameRequest::METHOD => {
            |query| Ok(protocol::to_json(query.name().map(|it| it.range)))
        }
        Rename::METHOD => |query| query.rename().map(protocol::to_json),
        _ => {
            return Response::new_err(request.id, ErrorCode::MethodNotFound as i32, request.method);
        }
    };
    let params: DocumentParams = protocol::from_json(request.params);
    let Some(document) = server.document(&params.text_document.uri) else {
        return Response::new_ok(request.id, Value::Null);
    };
    let query = Query {
        server,
        snapshot: server.snapshot(),
        document,
        params,
    };
    match answer(&query) {
        Ok(result) => Response::new_ok(request.id, result),
        Err(why) => Response::new_err(request.id, ErrorCode::RequestFailed as i32, why.message),
    }
}

/// A request about an open document.
struct Query<'a> {
    server: &'a Server,
    snapshot: Snapshot,
    document: &'a Document,
    params: DocumentParams,
}

impl Query<'_> {
    fn text(&self) -> &str {
        &self.document.skill.text
    }

    fn cursor(&self) -> Cursor<'_> {
        Cursor {
            snapshot: &self.snapshot,
            skill: &self.document.last_readable,
            text: self.text(),
            at: protocol::from_position(self.text(), self.params.position),
        }
    }

    fn completions(&self) -> CompletionList {
        let cursor = self.cursor();
        let word_start = Pos {
            line: cursor.at.line,
            column: cursor.at.column - cursor.prefix().chars().count(),
        };
        let typed = protocol::to_range(self.text(), word_start, cursor.at);
        let items = cursor
            .completions()
            .into_iter()
            .map(|completion| CompletionItem {
                text_edit: Some(TextEdit::new(typed, completion.label.clone()).into()),
                ..CompletionItem::new_simple(completion.label, completion.detail)
            });
        CompletionList {
            // The list depends on what is typed so far, so the editor must ask again.
            is_incomplete: true,
            items: items.collect(),
        }
    }

    fn hover(&self) -> Option<Hover> {
        let content = MarkupContent {
            kind: MarkupKind::PlainText,
            value: self.cursor().hover()?,
        };
        Some(Hover {
            contents: HoverContents::Markup(content),
            range: None,
        })
    }

    /// `None` for a built-in skill too, which has no file to open.
    fn definition(&self) -> Option<Location> {
        let Definition { path, at } = self.cursor().definition()?;
        let file = self.snapshot.root().join(&path);
        if !file.exists() {
            return None;
        }
        let text = self.snapshot.at(&path).map_or("", |skill| &skill.text);
        Some(Location {
            uri: Uri::of_file(&file)?,
            range: protocol::to_range(text, at, at),
        })
    }

    fn name(&self) -> Option<NameAt> {
        rename::name_at(&self.snapshot, &self.document.skill, self.cursor().at)
    }

    fn rename(&self) -> Result<RenameEdit> {
        let Some(name) = self.name() else {
            return Err(Kind::Usage.because("the cursor is on no skill's name"));
        };
        rename::edit(&self.snapshot, name.skill, &self.params.new_name)
    }

    /// The fix for each finding on the selected lines, and then one that makes all the fixes.
    fn code_actions(&self) -> Vec<CodeAction> {
        let skill = &self.document.skill;
        let first_line = protocol::from_position(self.text(), self.params.range.start).line;
        let last_line = protocol::from_position(self.text(), self.params.range.end).line;
        let mut actions = Vec::new();
        for diagnostic in self.server.diagnostics(&self.snapshot, skill) {
            if diagnostic.path == skill.path
                && (first_line..=last_line).contains(&diagnostic.at.line)
                && let Some(fix) = diagnostic.fix
                && fix.has_edits()
            {
                let fixed = fix.apply(self.text());
                actions.push(self.rewrite(&fix.title, CodeActionKind::QUICKFIX, fixed));
            }
        }
        let fixed = fix::apply(&self.snapshot, skill, self.text().into());
        if !fixed.made.is_empty() {
            let text = String::from_utf8_lossy(&fixed.bytes).into_owned();
            actions.push(self.rewrite("Make all safe fixes", CodeActionKind::SOURCE_FIX_ALL, text));
        }
        actions
    }

    /// An action that replaces the whole document.
    fn rewrite(&self, title: &str, kind: CodeActionKind, new_text: String) -> CodeAction {
        let text = self.text();
        let whole = protocol::to_range(text, Pos::START, Pos::of_offset(text, text.len()));
        let uri = self.params.text_document.uri.clone();
        let changes = BTreeMap::from([(uri, vec![TextEdit::new(whole, new_text)])]);
        CodeAction {
            title: title.to_owned(),
            kind,
            edit: WorkspaceEdit { changes },
        }
    }
}
