//! One operation for each thing that a user can ask for.
//!
//! An operation takes a typed request and gives a typed outcome. One that spends also has an
//! estimate, and owns its budget, its journal and resuming. The command line, the workbench and
//! the tools only build requests and show outcomes, so they cannot differ in what they do.
//! Nothing here prints or reads the terminal: progress goes to the job's events, and questions to
//! a `User`.

pub mod architect;
pub mod audit;
pub mod baseline;
pub mod cases;
pub mod changes;
pub mod check;
pub mod compare;
pub mod compose;
pub mod consent;
pub mod conversation;
pub mod discover;
pub mod dispatch;
pub mod export;
pub mod factory;
pub mod files;
pub mod fix;
pub mod generate;
pub mod ignore;
pub mod install;
pub mod introspect;
pub mod job;
pub mod listing;
pub mod live;
pub mod live_tests;
pub mod manifests;
pub mod reports;
pub mod restore;
pub mod review;
pub mod run;
pub mod scaffold;
pub mod search;
pub mod select;
pub mod settings;
pub mod status;
pub mod switch;
pub mod test;
#[cfg(test)]
mod tests;
pub mod toolbox;
pub mod triggers;
pub mod update;
pub mod usage;
pub mod vault;
