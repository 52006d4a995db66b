//! Test results, for people and for other tools.
//!
//! Whatever a skill or a model wrote is escaped before it goes into XML or HTML.

mod benchmark;
mod files;
mod html;
mod junit;
mod markup;
mod summary;
mod trial_doc;

pub use benchmark::write_comparison;
pub use files::{write_tests, write_trial};
pub use html::{LabelledTrial, html_page};
pub use junit::junit;
pub use summary::{Totals, Verbosity, summary, table};
