//! One file before and after, or the move, copy or removal of a file or a folder.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::base::doc::Tone;
use crate::base::{disk, text};

/// Where removed files are kept, in `.skilldeck`.
pub const TRASH: &str = "trash";

/// One file's bytes before and after. `None` is a file that is absent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Change {
    /// From the project's root.
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: PathBuf,
    #[serde(with = "stored_bytes")]
    pub old: Option<Vec<u8>>,
    #[serde(with = "stored_bytes")]
    pub new: Option<Vec<u8>>,
    #[serde(default, skip_serializing_if = "Operation::is_write")]
    pub operation: Operation,
}

/// What is done at a change's path. The last three are *transfers*. They take a file or a whole
/// folder, and hold no bytes, so modes, links and large files all survive them. Their `files` are
/// only for the reader, and start from the folder.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    #[default]
    Write,
    /// As `Write`, and the file is made executable.
    Program,
    /// The bytes are the target of a symbolic link.
    Link,
    Move {
        from: PathBuf,
        files: Vec<PathBuf>,
    },
    Copy {
        from: PathBuf,
        files: Vec<PathBuf>,
    },
    /// It goes to this place in the trash.
    Remove {
        to: PathBuf,
        files: Vec<PathBuf>,
    },
}

impl Operation {
    fn is_write(&self) -> bool {
        *self == Self::Write
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ChangeKind {
    New,
    Deleted,
    Changed,
    Moved,
}

impl ChangeKind {
    /// As git shows it.
    pub fn letter(self) -> char {
        match self {
            Self::New => 'A',
            Self::Deleted => 'D',
            Self::Changed => 'M',
            Self::Moved => 'R',
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::New => Tone::Good,
            Self::Deleted => Tone::Bad,
            Self::Changed | Self::Moved => Tone::Accent,
        }
    }
}

/// The two ends of a move, a copy or a removal.
#[derive(Clone, Copy)]
pub struct Transfer<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    /// Empty for a single file.
    pub files: &'a [PathBuf],
}

impl Change {
    pub fn write(path: impl Into<PathBuf>, old: Option<Vec<u8>>, new: Option<Vec<u8>>) -> Self {
        Self {
            path: path.into(),
            old,
            new,
            operation: Operation::Write,
        }
    }

    /// The change from what is on disk now to `new`.
    pub fn to(root: &Path, path: impl Into<PathBuf>, new: Vec<u8>) -> Self {
        let path = path.into();
        let old = std::fs::read(root.join(&path)).ok();
        Self::write(path, old, Some(new))
    }

    /// Points the symbolic link at `path` somewhere else.
    pub fn relink(path: impl Into<PathBuf>, old: &Path, new: &Path) -> Self {
        let bytes = |target: &Path| Some(disk::slashed(target).into_bytes());
        Self {
            operation: Operation::Link,
            ..Self::write(path, bytes(old), bytes(new))
        }
    }

    pub fn moving(root: &Path, from: &Path, to: &Path) -> Self {
        let operation = Operation::Move {
            from: from.to_owned(),
            files: files_in(&root.join(from)),
        };
        Self::without_bytes(to, operation)
    }

    pub fn copying(root: &Path, from: &Path, to: &Path) -> Self {
        let operation = Operation::Copy {
            from: from.to_owned(),
            files: files_in(&root.join(from)),
        };
        Self::without_bytes(to, operation)
    }

    pub fn removing(root: &Path, path: &Path) -> Self {
        Self::trashing(path, files_in(&root.join(path)))
    }

    fn trashing(path: &Path, files: Vec<PathBuf>) -> Self {
        let batch = text::timestamped_name(&disk::file_name(path));
        let to = Path::new(".skilldeck").join(TRASH).join(batch).join(path);
        Self::without_bytes(path, Operation::Remove { to, files })
    }

    fn without_bytes(path: &Path, operation: Operation) -> Self {
        Self {
            operation,
            ..Self::write(path, None, None)
        }
    }

    pub fn transfer(&self) -> Option<Transfer<'_>> {
        let path = &self.path;
        let (from, to, files) = match &self.operation {
            Operation::Write | Operation::Program | Operation::Link => return None,
            Operation::Move { from, files } | Operation::Copy { from, files } => {
                (from, path, files)
            }
            Operation::Remove { to, files } => (path, to, files),
        };
        Some(Transfer { from, to, files })
    }

    /// The change that undoes this one. A copy goes to the trash, since it may have been added to.
    pub fn reversed(&self) -> Self {
        let Some(Transfer { from, to, files }) = self.transfer() else {
            return Self {
                old: self.new.clone(),
                new: self.old.clone(),
                ..self.clone()
            };
        };
        let files = files.to_vec();
        if matches!(self.operation, Operation::Copy { .. }) {
            return Self::trashing(to, files);
        }
        let back = Operation::Move {
            from: to.to_owned(),
            files,
        };
        Self::without_bytes(from, back)
    }

    pub fn kind(&self) -> ChangeKind {
        match (&self.operation, &self.old, &self.new) {
            (Operation::Move { .. }, ..) => ChangeKind::Moved,
            (Operation::Remove { .. }, ..) => ChangeKind::Deleted,
            (_, None, _) => ChangeKind::New,
            (_, _, None) => ChangeKind::Deleted,
            _ => ChangeKind::Changed,
        }
    }

    /// The kind of change in a word, with where it came from if it is a move or a copy.
    pub fn verb(&self) -> String {
        match (&self.operation, self.kind()) {
            (Operation::Move { from, .. }, _) => format!("moved from {}", disk::slashed(from)),
            (Operation::Copy { from, .. }, _) => format!("copied from {}", disk::slashed(from)),
            (Operation::Link, _) => "relinked".into(),
            (_, ChangeKind::New) => "new".into(),
            (_, ChangeKind::Deleted) => "deleted".into(),
            _ => "changed".into(),
        }
    }

    /// "changed a/SKILL.md", "moved a to b".
    pub fn summary(&self) -> String {
        let path = disk::slashed(&self.path);
        match &self.operation {
            Operation::Move { from, .. } => format!("moved {} to {path}", disk::slashed(from)),
            Operation::Copy { from, .. } => format!("copied {} to {path}", disk::slashed(from)),
            _ => format!("{} {path}", self.verb()),
        }
    }
}

/// The files in a folder, as paths from it. A file or a link has none.
fn files_in(folder: &Path) -> Vec<PathBuf> {
    if folder.is_symlink() || !folder.is_dir() {
        return Vec::new();
    }
    let files = disk::work_files_and_links(folder);
    files.map(|file| disk::relative(folder, &file)).collect()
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
