//! The eval dialects: the file formats in which test cases are written.
//!
//! To add one, write a module here with an [`Adapter`], and list it in [`ADAPTERS`]. It finds the
//! format's files, and hands each case to the one reader. Nothing else needs to know, since
//! checking, running and reporting see only a [`Case`].

mod claude_plugin;
pub mod evals;
mod scenarios;
mod tessl;
mod waza;

use std::path::Path;

use super::Case;
use super::document::{Document, FileError};
use super::places::Search;
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::Pos;

/// Gives a skill's cases in one dialect. It reads only through the snapshot, and gives a
/// [`Case::faulty`] for whatever it cannot understand.
type Adapter = fn(&Search) -> Vec<Case>;

/// In the order in which their cases are listed.
const ADAPTERS: [Adapter; 6] = [
    evals::cases,
    claude_plugin::cases,
    evals::of_plugin,
    evals::under_any_name,
    scenarios::cases,
    tessl::cases,
];

/// The files by which a case that is a folder is known.
pub const FOLDER_CASE_FILES: [&str; 2] = [claude_plugin::CASE_FILE, tessl::CRITERIA_FILE];

pub fn read_all(search: &Search) -> Vec<Case> {
    ADAPTERS.iter().flat_map(|read| read(search)).collect()
}

pub fn read_document(snapshot: &Snapshot, path: &Path) -> Result<Document, FileError> {
    let text = snapshot.read(path).map_err(|message| FileError {
        at: Pos::START,
        message,
    })?;
    Document::parse(&text, path)
}
