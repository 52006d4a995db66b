//! From a description to a plan (`planning`), and from an approved plan to files (`building`).
//!
//! No file is written before the user has approved the plan, and each skill that is written must
//! have the frontmatter that was approved (`conformance`).

mod building;
mod conformance;
mod outlines;
mod planning;

pub use self::building::build;
pub use self::planning::draft;

const AGENT: &str = "architect-agent";
