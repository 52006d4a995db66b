//! What moves where, and which skill gets a new name.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::analysis::project::Snapshot;
use crate::analysis::project::names::LOCK_FILE;
use crate::analysis::skill::Skill;
use crate::base::disk;

/// What becomes of the original.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Original {
    Moved,
    Kept,
}

pub struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

pub struct NameChange<'a> {
    pub skill: &'a Arc<Skill>,
    pub old: &'a str,
    pub new: String,
}

pub struct Relocation<'a> {
    pub snapshot: &'a Snapshot,
    pub original: Original,
    pub moves: Vec<Move>,
    pub name: Option<NameChange<'a>>,
}

impl Relocation<'_> {
    /// Where a file or a folder will be.
    pub fn new_path(&self, path: &Path) -> PathBuf {
        let mut moves = self.moves.iter();
        let moved = moves.find_map(|it| disk::moved(path, &it.from, &it.to));
        moved.unwrap_or_else(|| path.to_owned())
    }

    pub fn is_moved(&self, path: &Path) -> bool {
        let mut moves = self.moves.iter();
        moves.any(|it| disk::is_at_or_under(path, &it.from))
    }

    /// A copy changes nothing but itself.
    pub fn may_edit(&self, file: &Path) -> bool {
        self.is_moved(file) || (self.original == Original::Moved && file != Path::new(LOCK_FILE))
    }

    pub fn is_own_file(&self, file: &Path) -> bool {
        self.name.as_ref().is_some_and(|it| *it.skill.path == *file)
    }

    pub fn is_mentioned_in(&self, text: &str) -> bool {
        let has_name = self.name.as_ref().is_some_and(|it| text.contains(it.old));
        has_name || self.names_moved_entry(text)
    }

    pub fn names_moved_entry(&self, text: &str) -> bool {
        self.moves.iter().any(|Move { from, .. }| {
            // The name may be percent-encoded from its first space or accent on.
            let name = disk::file_name(from);
            let plain_start = name.split(|c: char| !c.is_ascii_graphic()).next();
            text.contains(plain_start.unwrap_or_default())
        })
    }
}
