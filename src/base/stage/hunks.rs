//! A change as a diff, and the part of it that a reviewer accepts.

use std::path::PathBuf;

use similar::{ChangeTag, TextDiff};

use super::change::{Change, ChangeKind};
use crate::base::doc::{DIFF_CONTEXT, Doc, Tone};
use crate::base::{disk, encoding};

/// How many of a folder's files a diff lists.
const MAX_LISTED_FILES: usize = 200;

impl Change {
    /// The whole diff, under the file's name.
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.heading(format!("{} ({})", disk::slashed(&self.path), self.verb()));
        for hunk in self.hunks() {
            doc.append(hunk);
        }
        doc
    }

    /// The parts that can be accepted one by one. There is always at least one.
    pub fn hunks(&self) -> Vec<Doc> {
        if let Some(transfer) = self.transfer() {
            return vec![self.list_of_files(transfer.files)];
        }
        let (Some(old), Some(new)) = (utf8_text(&self.old), utf8_text(&self.new)) else {
            return vec![self.as_one_hunk()];
        };
        if old == new {
            return vec![self.as_one_hunk()];
        }
        let diff = TextDiff::from_lines(old, new);
        let mut hunks = Vec::new();
        for ops in diff.grouped_ops(DIFF_CONTEXT) {
            let mut hunk = Doc::default();
            hunk.hunk(&diff, &ops);
            hunks.push(hunk);
        }
        hunks
    }

    fn list_of_files(&self, files: &[PathBuf]) -> Doc {
        let (sign, tone) = match self.kind() {
            ChangeKind::New => ('+', Tone::Good),
            ChangeKind::Deleted => ('-', Tone::Bad),
            _ => (' ', Tone::Dim),
        };
        let mut doc = Doc::default();
        doc.text(Tone::Accent, self.summary());
        for file in files.iter().take(MAX_LISTED_FILES) {
            doc.text(tone, format!("{sign} {}", disk::slashed(file)));
        }
        if files.len() > MAX_LISTED_FILES {
            let unlisted = files.len() - MAX_LISTED_FILES;
            doc.text(Tone::Dim, format!("  and {unlisted} more"));
        }
        doc
    }

    /// For a change that cannot be split by lines, such as one to a UTF-16 or a binary file.
    fn as_one_hunk(&self) -> Doc {
        let old = encoding::decode_lossy(self.old.as_deref().unwrap_or_default());
        let new = encoding::decode_lossy(self.new.as_deref().unwrap_or_default());
        let mut hunk = Doc::default();
        if old.contains('\0') || new.contains('\0') || old == new {
            let remark = "(no text differs: the file is binary, empty or recoded)";
            hunk.text(Tone::Dim, remark);
        } else {
            hunk.diff(&old, &new);
        }
        hunk
    }

    /// The change with only the accepted hunks, or `None` if none is. `accepted` has an entry for
    /// each of [`Self::hunks`].
    pub fn only(&self, accepted: &[bool]) -> Option<Self> {
        if !accepted.contains(&true) {
            return None;
        }
        if accepted.contains(&false)
            && let Some(old) = utf8_text(&self.old)
            && let Some(new) = utf8_text(&self.new)
        {
            let partial = apply_hunks(old, new, accepted).into_bytes();
            return Some(Self {
                new: Some(partial),
                ..self.clone()
            });
        }
        Some(self.clone())
    }
}

/// One side of a change, if it is UTF-8 text. An absent file is empty.
fn utf8_text(side: &Option<Vec<u8>>) -> Option<&str> {
    let text = str::from_utf8(side.as_deref().unwrap_or_default()).ok()?;
    if text.contains('\0') {
        None
    } else {
        Some(text)
    }
}

/// `old` with the accepted hunks of its diff to `new`.
fn apply_hunks(old: &str, new: &str, accepted: &[bool]) -> String {
    let diff = TextDiff::from_lines(old, new);
    let mut refused_ops = Vec::new();
    for (ops, is_accepted) in diff.grouped_ops(DIFF_CONTEXT).into_iter().zip(accepted) {
        if !is_accepted {
            refused_ops.extend(ops);
        }
    }
    let mut text = String::new();
    for op in diff.ops() {
        let left_out = if refused_ops.contains(op) {
            ChangeTag::Insert
        } else {
            ChangeTag::Delete
        };
        for line in diff.iter_changes(op) {
            if line.tag() != left_out {
                text.push_str(line.value());
            }
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_are_accepted_one_by_one() {
        let change = Change::write(
            "a",
            Some("a\r\n1\n2\n3\n4\n5\n6\nz".into()),
            Some("A\r\n1\n2\n3\n4\n5\n6\nZ\n".into()),
        );
        let text = |accepted: [bool; 2]| {
            let partial = change.only(&accepted)?;
            Some(String::from_utf8(partial.new.unwrap()).unwrap())
        };
        assert_eq!(change.hunks().len(), 2);
        assert_eq!(text([true, false]).unwrap(), "A\r\n1\n2\n3\n4\n5\n6\nz");
        assert_eq!(text([false, true]).unwrap(), "a\r\n1\n2\n3\n4\n5\n6\nZ\n");
        assert_eq!(text([false, false]), None);
    }
}
