//! Changes that await review. An agent works in a [`Stage`], a copy of the project. What it changed
//! becomes a [`Proposal`], which is shown as a diff. The `store` applies it, whole or in part, and
//! can undo it.
//!
//! Nothing is applied outside the project, in `.git`, or over a file that has changed since the
//! proposal was made, and text is never applied over a file that is not valid text.

mod change;
mod hunks;
pub mod preview;
mod proposal;
mod stamp;
pub mod store;
#[cfg(all(test, unix))]
mod tests;
mod workspace;
mod writer;

pub use change::{Change, ChangeKind, Operation};
pub use proposal::{Proposal, ProposalReport, ProposalState};
pub use stamp::Stamp;
pub use workspace::Stage;
