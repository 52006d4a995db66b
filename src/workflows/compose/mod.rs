//! A task across several skills: the plan, its checks, and its run on the pool.
//!
//! A plan comes from the user, an agent (`planner`) or a spawn rule (`workflow`), and only lists
//! steps. Code derives their order, the data that passes between them and the budget (`analysis`),
//! so every plan is held to the same rules. `run` refuses a plan with an error.

mod analysis;
mod contract;
pub mod forecast;
mod graph;
mod needs;
mod ordering;
mod outcome;
pub mod plan;
pub mod planner;
mod report;
mod risks;
pub mod run;
#[cfg(test)]
mod tests;
mod view;
mod workflow;

pub use analysis::PlanAnalysis;
pub use outcome::{PlannerOutcome, PlannerReport};
pub use workflow::workflow_plan;
