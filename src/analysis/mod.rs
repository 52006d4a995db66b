//! Everything that is known about skills without running them.

pub mod cascade;
pub mod cases;
pub mod check;
pub mod profile;
pub mod project;
pub mod search;
pub mod skill;
