//! One file before and after, and its hunks.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use similar::{DiffOp, TextDiff};

use crate::base::disk;
use crate::base::doc::{Doc, Tone};

/// `None` is a file that is absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: PathBuf,
    #[serde(with = "content")]
    pub old: Option<Vec<u8>>,
    #[serde(with = "content")]
    pub new: Option<Vec<u8>>,
}

/// Changes that belong together, and what a reviewer should know about them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Proposal {
    pub title: String,
    pub notes: Vec<String>,
    pub changes: Vec<Change>,
}

impl Proposal {
    pub fn json(&self, is_applied: bool) -> serde_json::Value {
        let rows = self.changes.iter().map(|change| serde_json::json!({"path": disk::slashed(&change.path), "change": change.verb(), "diff": change.doc().to_string()}));
        serde_json::json!({"changes": rows.collect::<Vec<_>>(), "applied": is_applied && !self.changes.is_empty(), "notes": self.notes})
    }
}

/// Text is stored as text, and anything else as a list of bytes.
mod content {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Serialize, Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(Vec<u8>),
    }

    pub fn serialize<S: Serializer>(
        bytes: &Option<Vec<u8>>,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        bytes
            .clone()
            .map(|bytes| {
                String::from_utf8(bytes)
                    .map_or_else(|error| Stored::Bytes(error.into_bytes()), Stored::Text)
            })
            .serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<Option<Vec<u8>>, D::Error> {
        Ok(
            Option::deserialize(deserializer)?.map(|stored| match stored {
                Stored::Text(text) => text.into_bytes(),
                Stored::Bytes(bytes) => bytes,
            }),
        )
    }
}

impl Change {
    /// From what is on disk now.
    pub fn to(root: &Path, path: impl Into<PathBuf>, new: Vec<u8>) -> Self {
        let path = path.into();
        Self {
            old: std::fs::read(root.join(&path)).ok(),
            new: Some(new),
            path,
        }
    }

    pub fn verb(&self) -> &'static str {
        match (&self.old, &self.new) {
            (None, _) => "new",
            (_, None) => "deleted",
            _ => "changed",
        }
    }

    /// Both sides, if both are UTF-8 text.
    fn texts(&self) -> Option<[&str; 2]> {
        let [old, new] = [&self.old, &self.new].map(|side| {
            str::from_utf8(side.as_deref().unwrap_or_default())
                .ok()
                .filter(|text| !text.contains('\0'))
        });
        Some([old?, new?])
    }

    /// The parts that can be accepted one by one. There is always at least one.
    pub fn hunks(&self) -> Vec<Doc> {
        let Some([old, new]) = self.texts().filter(|[old, new]| old != new) else {
            let [old, new] = [&self.old, &self.new].map(|side| {
                crate::base::encoding::Decoded::new(side.clone().unwrap_or_default()).text
            });
            let mut whole = Doc::default();
            match old.contains('\0') || new.contains('\0') || old == new {
                true => whole.text(
                    Tone::Dim,
                    "(no text differs: the file is binary, empty or recoded)",
                ),
                false => whole.diff(&old, &new),
            };
            return vec![whole];
        };
        let diff = TextDiff::from_lines(old, new);
        let show = |ops: Vec<DiffOp>| {
            let mut doc = Doc::default();
            doc.text(
                Tone::Accent,
                format!("line {}", ops[0].new_range().start + 1),
            );
            ops.iter()
                .flat_map(|op| diff.iter_changes(op))
                .for_each(|change| _ = doc.change(change.tag(), change.value()));
            doc
        };
        diff.grouped_ops(2).into_iter().map(show).collect()
    }

    /// The change with only the accepted hunks; `None` if there are none.
    pub fn only(&self, accepted: &[bool]) -> Option<Self> {
        let Some([old, new]) = self
            .texts()
            .filter(|_| accepted.contains(&true) && accepted.contains(&false))
        else {
            return accepted.contains(&true).then(|| self.clone());
        };
        let diff = TextDiff::from_lines(old, new);
        let refused: Vec<_> = diff
            .grouped_ops(2)
            .into_iter()
            .zip(accepted)
            .filter(|(_, accepted)| !**accepted)
            .flat_map(|(ops, _)| ops)
            .collect();
        let kept = diff.ops().iter().flat_map(|op| {
            let side = if refused.contains(op) {
                similar::ChangeTag::Insert
            } else {
                similar::ChangeTag::Delete
            };
            diff.iter_changes(op)
                .filter(move |change| change.tag() != side)
                .map(|change| change.value())
        });
        Some(Self {
            new: Some(kept.collect::<String>().into_bytes()),
            ..self.clone()
        })
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.heading(format!("{} ({})", disk::slashed(&self.path), self.verb()));
        self.hunks()
            .into_iter()
            .for_each(|hunk| _ = doc.append(hunk));
        doc
    }
}

#[test]
fn hunks_are_accepted_one_by_one() {
    let change = Change {
        path: "a".into(),
        old: Some("a\r\n1\n2\n3\n4\n5\n6\nz".into()),
        new: Some("A\r\n1\n2\n3\n4\n5\n6\nZ\n".into()),
    };
    let text = |accepted: [bool; 2]| {
        change
            .only(&accepted)
            .map(|change| String::from_utf8(change.new.unwrap()).unwrap())
    };
    assert_eq!(change.hunks().len(), 2);
    assert_eq!(text([true, false]).unwrap(), "A\r\n1\n2\n3\n4\n5\n6\nz");
    assert_eq!(text([false, true]).unwrap(), "a\r\n1\n2\n3\n4\n5\n6\nZ\n");
    assert_eq!(text([false, false]), None);
}
