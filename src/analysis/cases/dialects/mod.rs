//! The eval dialects: the file formats in which test cases are written.
//!
//! To add one, write a module here with a [`Reader`], and list it in [`READERS`]. Nothing else
//! needs to know, since checking, running and reporting see only a [`Case`]. Repeated ids and
//! misspelt mocks are found afterwards, for all dialects alike.

mod claude_plugin;
pub mod evals;

use super::Case;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;

/// Finds a skill's files in one dialect, and gives their cases. It reads only through the snapshot,
/// and gives a [`Case::faulty`] for whatever it cannot understand.
type Reader = fn(&Snapshot, &Skill) -> Vec<Case>;

/// In the order in which their cases are listed.
const READERS: [Reader; 2] = [evals::cases, claude_plugin::cases];

pub fn read_all(snapshot: &Snapshot, skill: &Skill) -> Vec<Case> {
    READERS
        .iter()
        .flat_map(|read| read(snapshot, skill))
        .collect()
}
