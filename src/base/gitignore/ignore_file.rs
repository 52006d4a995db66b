//! The patterns of one ignore file.

use std::fs::FileType;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob};

use crate::base::{disk, encoding};

const MAX_IGNORE_FILE: u64 = 4 << 20;

/// A pattern that ends in `/` matches only folders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// Git takes a link for a file, wherever it leads.
    File,
    Folder,
}

impl EntryKind {
    pub fn of(file_type: FileType) -> Self {
        if file_type.is_dir() {
            Self::Folder
        } else {
            Self::File
        }
    }
}

/// One `.gitignore`, or a file of excludes.
#[derive(Debug)]
pub struct IgnoreFile {
    /// The folder that its patterns start from.
    base: PathBuf,
    lines: Vec<String>,
    matcher: Gitignore,
}

impl IgnoreFile {
    pub fn read(base: &Path, file: &Path) -> Option<Arc<Self>> {
        let text = read_text(file)?;
        Some(Self::new(base, text.lines().map(str::to_owned).collect()))
    }

    fn new(base: &Path, lines: Vec<String>) -> Arc<Self> {
        let mut builder = GitignoreBuilder::new(base);
        for line in &lines {
            // Git, too, passes over a line that is no pattern.
            let _ = builder.add_line(None, line);
        }
        let matcher = builder.build().unwrap_or_else(|_| Gitignore::empty());
        Arc::new(Self {
            base: base.to_owned(),
            lines,
            matcher,
        })
    }

    pub fn matched(&self, entry: &Path, kind: EntryKind) -> Match<&Glob> {
        self.matcher.matched(entry, kind == EntryKind::Folder)
    }

    /// The file without the lines that would ignore this entry.
    pub fn without_patterns_for(self: &Arc<Self>, entry: &Path, kind: EntryKind) -> Arc<Self> {
        let mut file = Arc::clone(self);
        while let Match::Ignore(pattern) = file.matched(entry, kind) {
            let culprit = pattern.original().trim_end();
            let others: Vec<_> = file
                .lines
                .iter()
                .filter(|line| line.trim_end() != culprit)
                .cloned()
                .collect();
            if others.len() == file.lines.len() {
                break;
            }
            file = Self::new(&self.base, others);
        }
        file
    }
}

/// One of git's own small files. Like git, it puts up with bytes that are not UTF-8.
pub fn read_text(file: &Path) -> Option<String> {
    let bytes = disk::read_limited(file, MAX_IGNORE_FILE).ok()?;
    Some(encoding::decode_lossy(&bytes))
}
