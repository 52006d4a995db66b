//! One open file: its text, its undo history, and how it differs from the file on disk.

use std::path::Path;
use std::sync::Arc;
use std::{io, mem};

use tui_textarea::TextArea;

use super::recovery::Unsaved;
use super::view::{Scroll, View};
use crate::analysis::project::library;
use crate::analysis::skill::{self, MAX_FILE};
use crate::base::diagnostic::Pos;
use crate::base::disk;
use crate::base::encoding::{self, Decoded, InvalidText};
use crate::base::failure::{self, Failure, Kind, Result};
use crate::base::text::short_hash;

const MAX_UNDO_STEPS: usize = 1000;

/// Something that happened to the file on disk, which the buffer could not simply follow.
pub enum ExternalChange {
    /// It has this text, while the buffer has unsaved edits.
    Changed(Decoded),
    Deleted,
    /// It is there, but cannot be read as text, for this cause.
    Unreadable(String),
}

enum ReadError {
    Io(io::Error),
    Invalid(InvalidText),
}

impl ReadError {
    fn cause(&self, path: &Path) -> String {
        match self {
            Self::Io(error) => failure::cause(error),
            Self::Invalid(invalid) if invalid.is_binary() => "it is not a text file".into(),
            Self::Invalid(invalid) => invalid.in_file(&disk::slashed(path)),
        }
    }

    /// What can be shown of the file, to help in finding its invalid bytes.
    fn into_readable_text(self) -> String {
        match self {
            Self::Invalid(invalid) if !invalid.is_binary() => invalid.lossy_text,
            _ => String::new(),
        }
    }
}

fn read(root: &Path, path: &Path) -> Result<Decoded, ReadError> {
    if skill::is_stray_link(root, path) {
        return Err(ReadError::Io(io::Error::other(skill::STRAY_LINK)));
    }
    let bytes = disk::read_limited(&root.join(path), MAX_FILE).map_err(ReadError::Io)?;
    encoding::decode(&bytes).map_err(ReadError::Invalid)
}

pub struct Buffer {
    pub path: Arc<Path>,
    /// The file as it was when the edits began.
    pub base: Decoded,
    /// Holds the text, cursor, selection and history. It wraps nothing: it would wrap the whole
    /// file on every key, so [`View`] wraps just the lines on screen.
    pub area: TextArea<'static>,
    /// The lines of `area`, joined, to share with workers.
    pub text: Arc<str>,
    /// How many edits there have been.
    pub revision: u64,
    /// The encoding and line ends to save with, when a fix has changed them from those of `base`.
    new_encoding: Option<Decoded>,
    /// A replacement is two steps of the history: a deletion and an insertion. These are hashes of
    /// the texts between the two, at which undo and redo must not stop.
    mid_replacement_hashes: Vec<String>,
    pub outside: Option<ExternalChange>,
    /// Why the file cannot be edited.
    pub locked: Option<String>,
    pub view: View,
}

impl Buffer {
    /// A file that is built in, or cannot be read as text, opens read-only.
    pub fn open(root: &Path, path: Arc<Path>) -> Self {
        if let Some(built_in) = library::at(&path) {
            return Self::read_only(path, &built_in.text, "it is built in".into());
        }
        match read(root, &path) {
            Ok(decoded) => Self::new(path, decoded),
            Err(error) => {
                let cause = error.cause(&path);
                Self::read_only(path, &error.into_readable_text(), cause)
            }
        }
    }

    fn new(path: Arc<Path>, base: Decoded) -> Self {
        let mut area = TextArea::from(base.text.split('\n'));
        area.set_max_histories(MAX_UNDO_STEPS);
        area.set_undo_coalescing(true);
        area.set_tab_length(2);
        Self {
            path,
            text: base.text.as_str().into(),
            base,
            area,
            revision: 0,
            new_encoding: None,
            mid_replacement_hashes: Vec::new(),
            outside: None,
            locked: None,
            view: View::default(),
        }
    }

    fn read_only(path: Arc<Path>, text: &str, reason: String) -> Self {
        Self {
            locked: Some(reason),
            ..Self::new(path, Decoded::from_text(text))
        }
    }

    /// Opens a file with the edits that an earlier workbench left, and the cursor at the first.
    pub(super) fn from_unsaved(root: &Path, unsaved: &Unsaved) -> Self {
        let mut buffer = Self::open(root, unsaved.path.as_path().into());
        // The edits are shown whatever has become of the file. `save` looks at it again.
        buffer.locked = None;
        buffer.replace(&unsaved.text);
        if buffer.base.text != unsaved.base {
            let line_end = if unsaved.is_crlf { "\r\n" } else { "\n" };
            buffer.base = Decoded::from_text(unsaved.base.replace('\n', line_end));
            buffer.reconcile(root);
        }
        let first_edit = shared_bytes(unsaved.base.chars(), unsaved.text.chars());
        buffer.go_to(Pos::of_offset(&unsaved.text, first_edit));
        buffer
    }

    pub(super) fn to_unsaved(&self) -> Unsaved {
        Unsaved {
            path: self.path.to_path_buf(),
            base: self.base.text.clone(),
            is_crlf: self.base.is_crlf(),
            text: self.text.clone(),
        }
    }

    pub fn is_dirty(&self) -> bool {
        *self.text != self.base.text
    }

    /// Whether saving would change the file, if only its encoding.
    pub fn needs_saving(&self) -> bool {
        self.is_dirty() || self.new_encoding.is_some()
    }

    /// What saving would write.
    pub fn bytes(&self) -> Vec<u8> {
        let encoding = self.new_encoding.as_ref().unwrap_or(&self.base);
        encoding.encode(&self.text)
    }

    pub fn cursor(&self) -> Pos {
        let (row, column) = self.area.cursor();
        Pos {
            line: row + 1,
            column: column + 1,
        }
    }

    /// Runs an edit or a movement, unless the file is read-only. Like `edit` itself, it returns
    /// whether the text changed.
    pub fn edit(&mut self, edit: impl FnOnce(&mut TextArea<'static>) -> bool) -> bool {
        self.view.follow_cursor();
        if self.locked.is_some() {
            return false;
        }
        let changed = edit(&mut self.area);
        if changed {
            self.text = self.area.lines().join("\n").into();
            self.revision += 1;
        }
        changed
    }

    /// Returns whether there was anything to undo.
    pub fn undo(&mut self) -> bool {
        self.step_history(TextArea::undo)
    }

    /// Returns whether there was anything to redo.
    pub fn redo(&mut self) -> bool {
        self.step_history(TextArea::redo)
    }

    fn step_history(&mut self, step: fn(&mut TextArea<'static>) -> bool) -> bool {
        if !self.edit(step) {
            return false;
        }
        let hash = short_hash(self.text.as_bytes());
        if self.mid_replacement_hashes.contains(&hash) {
            self.edit(step);
        }
        true
    }

    /// Replaces the whole text, as one edit that can be undone. Only what differs is touched.
    pub fn replace(&mut self, new: &str) {
        let cursor = self.cursor();
        let old = self.text.clone();
        // The edit begins at the start of a line, which the cursor can always jump to.
        let first_difference = shared_bytes(old.chars(), new.chars());
        let start = old[..first_difference].rfind('\n').map_or(0, |at| at + 1);
        let same_at_end = shared_bytes(old[start..].chars().rev(), new[start..].chars().rev());
        let removed = &old[start..old.len() - same_at_end];
        let inserted = &new[start..new.len() - same_at_end];

        self.go_to(Pos::of_offset(&old, start));
        let did_remove = self.edit(|area| area.delete_str(removed.chars().count()));
        let hash_between = short_hash(self.text.as_bytes());
        let did_insert = self.edit(|area| area.insert_str(inserted));
        if did_remove && did_insert {
            self.mid_replacement_hashes.push(hash_between);
        }
        self.go_to(cursor);
    }

    /// Takes the text and the encoding of the file as a fix has rewritten it.
    pub fn adopt(&mut self, fixed: Decoded) {
        self.replace(&fixed.text);
        let is_same_encoding = self.base.encode(&fixed.text) == fixed.encode(&fixed.text);
        self.new_encoding = if is_same_encoding { None } else { Some(fixed) };
        self.revision += 1;
    }

    /// Looks at the disk. A buffer without edits follows it; one with edits keeps both versions.
    pub fn reconcile(&mut self, root: &Path) {
        if self.locked.is_some() {
            let view = mem::take(&mut self.view);
            *self = Self::open(root, self.path.clone());
            self.view = view;
            return;
        }
        self.outside = match read(root, &self.path) {
            Ok(on_disk) if self.conflicts_with(&on_disk) => Some(ExternalChange::Changed(on_disk)),
            Ok(on_disk) => {
                self.follow(on_disk);
                None
            }
            Err(_) if !root.join(&self.path).exists() => Some(ExternalChange::Deleted),
            Err(error) => Some(ExternalChange::Unreadable(error.cause(&self.path))),
        };
    }

    /// Whether both sides have changed the text, and not in the same way.
    fn conflicts_with(&self, on_disk: &Decoded) -> bool {
        self.is_dirty() && on_disk.text != self.base.text && on_disk.text != *self.text
    }

    fn follow(&mut self, on_disk: Decoded) {
        if on_disk == self.base {
            return;
        }
        if !self.is_dirty() {
            // Replacing would scroll to the cursor.
            let view = self.view.clone();
            self.replace(&on_disk.text);
            self.view = view;
        }
        self.base = on_disk;
    }

    /// Writes the file, unless that would replace something that the user has not seen.
    pub fn save(&mut self, root: &Path) -> Result<()> {
        self.reconcile(root);
        let path = disk::slashed(&self.path);
        if let Some(refusal) = self.reason_not_to_save() {
            return Err(Kind::Denied.because(format!("{path} {refusal}")));
        }
        let bytes = self.bytes();
        // A pasted NUL would make a file that the editor could not open again.
        let saved = encoding::decode(&bytes).map_err(|invalid| {
            let Pos { line, column } = invalid.at;
            Kind::Denied.because(format!(
                "{path}:{line}:{column}: delete this NUL byte to save"
            ))
        })?;
        disk::write_atomic(&root.join(&self.path), &bytes).map_err(|failure| Failure {
            message: format!("{failure}; your edits are still here"),
            ..failure
        })?;
        self.base = saved;
        self.new_encoding = None;
        self.outside = None;
        Ok(())
    }

    fn reason_not_to_save(&self) -> Option<String> {
        if let Some(reason) = &self.locked {
            return Some(format!("cannot be edited: {reason}"));
        }
        match self.outside.as_ref()? {
            ExternalChange::Changed(_) => Some("changed on disk".into()),
            ExternalChange::Unreadable(cause) => Some(format!(
                "cannot be read, so it is not written over: {cause}"
            )),
            ExternalChange::Deleted => None,
        }
    }

    /// Scrolls without moving the cursor.
    pub fn scroll(&mut self, scroll: Scroll) {
        self.view.scroll_lines(self.area.lines(), scroll);
    }
}

/// The length in bytes of what two sequences of characters start with alike.
fn shared_bytes(a: impl Iterator<Item = char>, b: impl Iterator<Item = char>) -> usize {
    a.zip(b)
        .take_while(|(a, b)| a == b)
        .map(|(a, _)| a.len_utf8())
        .sum()
}
