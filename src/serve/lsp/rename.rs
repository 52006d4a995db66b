//! Renames a skill from the editor: its `name`, its folder, and what refers to it.
//!
//! It is the same operation as `skilldeck rename`, but the editor makes the changes.

use std::path::Path;
use std::sync::Arc;

use lsp_types::{Range, TextEdit};
use serde::Serialize;
use similar::{DiffTag, TextDiff};

use super::protocol::{self, Uri};
use crate::analysis::project::Snapshot;
use crate::analysis::references::names::own_name;
use crate::analysis::skill::{Scope, Skill};
use crate::base::diagnostic::Pos;
use crate::base::failure::{Kind, Result};
use crate::base::stage::{Change, Operation};
use crate::base::{disk, encoding};
use crate::ops::files::{self, Original, Subject};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct RenameEdit {
    document_changes: Vec<DocumentChange>,
}

#[derive(Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
enum DocumentChange {
    Edit {
        text_document: AnyVersion,
        edits: Vec<TextEdit>,
    },
    Move {
        kind: &'static str,
        old_uri: Uri,
        new_uri: Uri,
    },
}

#[derive(Serialize)]
struct AnyVersion {
    uri: Uri,
    version: Option<i32>,
}

/// A skill's name in a document.
pub struct NameAt {
    pub skill: Arc<Skill>,
    pub range: Range,
}

/// The document's own `name`, or another skill's name, under the cursor.
pub fn name_at(snapshot: &Snapshot, document: &Arc<Skill>, at: Pos) -> Option<NameAt> {
    let text = &document.text;
    let offset = at.offset(text);
    let is_in_name = |c: char| c.is_alphanumeric() || c == '-' || c == '_';
    let start = text[..offset].trim_end_matches(is_in_name).len();
    let end = text.len() - text[offset..].trim_start_matches(is_in_name).len();
    let own = own_name(document, text).filter(|it| Pos::of_offset(text, it.start).line == at.line);
    let (skill, range) = match own {
        Some(range) => (document, range),
        None => (snapshot.named(&text[start..end])?, start..end),
    };
    let place = |offset| Pos::of_offset(text, offset);
    (skill.scope != Scope::Library).then(|| NameAt {
        skill: skill.clone(),
        range: protocol::to_range(text, place(range.start), place(range.end)),
    })
}

/// The edits come first, at the files' present places, and then the moves.
pub fn edit(snapshot: &Snapshot, skill: Arc<Skill>, new_name: &str) -> Result<RenameEdit> {
    let command = format!("skilldeck rename {} {new_name}", skill.name);
    let proposal = files::relocate(snapshot, &Subject::Skill(skill), new_name, Original::Moved)?;
    let transfers: Vec<_> = proposal
        .changes
        .iter()
        .filter_map(Change::transfer)
        .collect();
    let uri_of = |path: &Path| {
        let uri = Uri::of_file(&snapshot.root().join(path));
        uri.ok_or_else(|| Kind::Io.because(format!("{} has no URI", path.display())))
    };
    let mut document_changes = Vec::new();
    for change in proposal.changes.iter().filter(|it| it.transfer().is_none()) {
        if change.operation == Operation::Link {
            let link = disk::slashed(&change.path);
            let message = format!("an editor cannot change the link {link}; run `{command}`");
            return Err(Kind::Usage.because(message));
        }
        let present = (transfers.iter()).find_map(|it| disk::moved(&change.path, it.to, it.from));
        let uri = uri_of(present.as_ref().unwrap_or(&change.path))?;
        document_changes.push(DocumentChange::Edit {
            text_document: AnyVersion { uri, version: None },
            edits: line_edits(change),
        });
    }
    for transfer in transfers {
        document_changes.push(DocumentChange::Move {
            kind: "rename",
            old_uri: uri_of(transfer.from)?,
            new_uri: uri_of(transfer.to)?,
        });
    }
    Ok(RenameEdit { document_changes })
}

fn line_edits(change: &Change) -> Vec<TextEdit> {
    let old = encoding::decode_lossy(change.old.as_deref().unwrap_or_default());
    let new = encoding::decode_lossy(change.new.as_deref().unwrap_or_default());
    let new_lines: Vec<_> = new.split_inclusive('\n').collect();
    let mut edits = Vec::new();
    for op in TextDiff::from_lines(&old, &new).ops() {
        if op.tag() != DiffTag::Equal {
            let lines = op.old_range();
            let range =
                protocol::to_range(&old, Pos::line(lines.start + 1), Pos::line(lines.end + 1));
            edits.push(TextEdit::new(range, new_lines[op.new_range()].concat()));
        }
    }
    edits
}
