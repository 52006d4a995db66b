//! A task across several skills: the plan, its checks, and its run on the pool.

mod analysis;
pub mod forecast;
mod graph;
pub mod plan;
pub mod planner;
pub mod run;
#[cfg(test)]
mod tests;
mod view;

pub use analysis::Analysis;
pub use view::preview;
