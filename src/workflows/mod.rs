//! Agents that write, improve and combine skills.

pub mod compose;
pub mod dispatch;
pub mod factory;
pub mod generate;
pub mod plan_file;
