//! One file before and after, and its hunks.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use similar::{ChangeTag, TextDiff};

use crate::base::doc::{DIFF_CONTEXT, Doc, Tone};
use crate::base::{disk, encoding};

/// One file's bytes before and after. `None` is a file that is absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// From the project's root.
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: PathBuf,
    #[serde(with = "stored_bytes")]
    pub old: Option<Vec<u8>>,
    #[serde(with = "stored_bytes")]
    pub new: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    New,
    Deleted,
    Changed,
}

impl Change {
    /// The change from what is on disk now to `new`.
    pub fn to(root: &Path, path: impl Into<PathBuf>, new: Vec<u8>) -> Self {
        let path = path.into();
        Self {
            old: std::fs::read(root.join(&path)).ok(),
            new: Some(new),
            path,
        }
    }

    /// The change that undoes this one.
    pub fn reversed(&self) -> Self {
        Self {
            path: self.path.clone(),
            old: self.new.clone(),
            new: self.old.clone(),
        }
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.old, &self.new) {
            (None, _) => ChangeKind::New,
            (_, None) => ChangeKind::Deleted,
            _ => ChangeKind::Changed,
        }
    }

    /// The kind of change, in a word.
    pub fn verb(&self) -> &'static str {
        match self.kind() {
            ChangeKind::New => "new",
            ChangeKind::Deleted => "deleted",
            ChangeKind::Changed => "changed",
        }
    }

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
            return Some(Self {
                path: self.path.clone(),
                old: self.old.clone(),
                new: Some(apply_hunks(old, new, accepted).into_bytes()),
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

/// In a stored proposal, text is a JSON string, and anything else a list of bytes.
mod stored_bytes {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(
        bytes: &Option<Vec<u8>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        match bytes.as_deref().map(str::from_utf8) {
            Some(Ok(text)) => serializer.serialize_some(text),
            _ => bytes.serialize(serializer),
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Vec<u8>>, D::Error> {
        Ok(match Option::deserialize(deserializer)? {
            Some(Stored::Text(text)) => Some(text.into_bytes()),
            Some(Stored::Bytes(bytes)) => Some(bytes),
            None => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_are_accepted_one_by_one() {
        let change = Change {
            path: "a".into(),
            old: Some("a\r\n1\n2\n3\n4\n5\n6\nz".into()),
            new: Some("A\r\n1\n2\n3\n4\n5\n6\nZ\n".into()),
        };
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
