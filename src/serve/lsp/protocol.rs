//! Positions as the protocol counts them, and the messages that hold a URI.
//!
//! Those messages are declared here, and all else comes from `lsp-types`. Its `Uri` refuses a
//! space, a bracket or an accented letter that is not escaped, and some editors send them so.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use lsp_types::{CodeActionKind, Diagnostic, Position, Range, TextEdit};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use url::Url;

use crate::base::diagnostic::Pos;

/// Exactly as the editor wrote it, since it may not recognise another spelling in a reply.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Uri(String);

impl Uri {
    pub fn of_file(path: &Path) -> Option<Self> {
        Some(Self(Url::from_file_path(path).ok()?.into()))
    }

    pub fn to_path(&self) -> Option<PathBuf> {
        Url::parse(&self.0).ok()?.to_file_path().ok()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct InitializeParams {
    #[serde(deserialize_with = "or_default")]
    pub workspace_folders: Vec<WorkspaceFolder>,
    #[serde(deserialize_with = "or_default")]
    pub root_uri: Option<Uri>,
}

#[derive(Deserialize)]
pub struct WorkspaceFolder {
    pub uri: Option<Uri>,
}

/// The parameters of any `textDocument/` message. Each method uses only some of them.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DocumentParams {
    pub text_document: TextDocument,
    #[serde(deserialize_with = "or_default")]
    pub content_changes: Vec<ContentChange>,
    #[serde(deserialize_with = "or_default")]
    pub position: Position,
    #[serde(deserialize_with = "or_default")]
    pub range: Range,
    #[serde(deserialize_with = "or_default")]
    pub new_name: String,
}

#[derive(Deserialize, Default)]
pub struct TextDocument {
    pub uri: Uri,
    pub text: Option<String>,
}

/// The server asks for full synchronisation, so each change holds the whole text.
#[derive(Deserialize)]
pub struct ContentChange {
    pub text: Option<String>,
}

impl DocumentParams {
    /// The document's text after `didOpen` or `didChange`.
    pub fn new_text(&self) -> Option<&str> {
        match self.content_changes.last() {
            Some(change) => change.text.as_deref(),
            None => self.text_document.text.as_deref(),
        }
    }
}

#[derive(Serialize)]
pub struct PublishDiagnosticsParams<'a> {
    pub uri: &'a Uri,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Serialize)]
pub struct Location {
    pub uri: Uri,
    pub range: Range,
}

#[derive(Serialize)]
pub struct CodeAction {
    pub title: String,
    pub kind: CodeActionKind,
    pub edit: WorkspaceEdit,
}

#[derive(Serialize)]
pub struct WorkspaceEdit {
    pub changes: BTreeMap<Uri, Vec<TextEdit>>,
}

pub fn to_json(message: impl Serialize) -> Value {
    serde_json::to_value(message).expect("a message is plain data")
}

/// What cannot be read counts as absent: a malformed message gets an empty answer, not an error.
pub fn from_json<T: DeserializeOwned + Default>(json: Value) -> T {
    serde_json::from_value(json).unwrap_or_default()
}

/// Keeps one null or malformed field from spoiling the others.
fn or_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: DeserializeOwned + Default,
{
    Value::deserialize(deserializer).map(from_json)
}

/// The protocol counts lines from 0, and columns from 0 in UTF-16 units.
fn to_position(text: &str, at: Pos) -> Position {
    let before = &text[..at.offset(text)];
    let line_before = before.rsplit('\n').next().unwrap_or_default();
    Position {
        line: before.matches('\n').count() as u32,
        character: line_before.encode_utf16().count() as u32,
    }
}

pub fn to_range(text: &str, start: Pos, end: Pos) -> Range {
    Range::new(to_position(text, start), to_position(text, end))
}

/// A position past the end of its line is at the end, and one inside a character is before it.
pub fn from_position(text: &str, position: Position) -> Pos {
    let line = position.line as usize;
    let mut units = 0;
    let mut column = 1;
    for c in text.split('\n').nth(line).unwrap_or_default().chars() {
        units += c.len_utf16();
        if units > position.character as usize {
            break;
        }
        column += 1;
    }
    Pos {
        line: line + 1,
        column,
    }
}
