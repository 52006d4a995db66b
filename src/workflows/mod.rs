//! Agents that write, improve and combine skills.
//!
//! - `generate` has an agent compile, decompile or revise a skill, or design new ones.
//! - `factory` builds or improves a skill against gold cases, and measures the gain.
//! - `compose` plans a task across several skills, and runs the plan.
//! - `dispatch` hands a task, with the skills that fit it, to a coding harness.
//! - `plan_file` is the plan that `generate` and `compose` give the user to review.
//!
//! Imports run one way: `factory` uses `generate`, and `plan_file` uses none of the others.
//! `generate` and `factory` never change the project's files; they end in a proposal for review.

pub mod compose;
pub mod dispatch;
pub mod factory;
pub mod generate;
pub mod plan_file;
