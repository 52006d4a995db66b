//! Runs git so that nothing in a repository gets to run code.
//!
//! A repository's config and attributes can name programs for git to run. Every git that skilldeck
//! starts comes from [`command`], which turns them off.

mod access;
mod commit;
mod inert;
mod revision;
mod run;

pub use access::CommitAccess;
pub use commit::Commit;
pub use revision::{changed_since, check_out};
pub use run::{command, output};
