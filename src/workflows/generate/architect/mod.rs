//! From a description to a plan (`planning`), and from an approved plan to files (`building`).
//!
//! No file is written before the user has approved the plan, and each skill that is written must
//! have the frontmatter that was approved (`conformance`). A file that has passed is kept
//! (`finished`), whatever becomes of the others.

mod building;
mod conformance;
mod finished;
mod neighbours;
mod outlines;
mod planning;
mod scripts;
mod writing;

pub use self::building::{Built, TITLE, Unbuilt, build};
pub use self::finished::already_built;
pub use self::planning::draft;

const AGENT: &str = "architect-agent";
