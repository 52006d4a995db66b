//! What git ignores. Every walk, watch, index, copy, hash and export of a project asks here.
//!
//! The `ignore` crate matches the patterns. Its walker is not used, because it knows nothing of
//! tracked files, which git never ignores, and cannot be asked about one path when the watcher
//! reports it.

mod ignore_file;
mod repository;
mod rules;
mod walk;

pub use ignore_file::EntryKind;
pub use repository::{git_folder, repository_root};
pub use rules::IgnoreRules;
pub use walk::walk;
