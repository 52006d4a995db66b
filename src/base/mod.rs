//! What knows nothing of skills.

pub mod config;
pub mod diagnostic;
pub mod disk;
pub mod doc;
pub mod encoding;
pub mod event;
pub mod failure;
pub mod git;
pub mod gitignore;
pub mod globs;
pub mod js;
pub mod rpc;
pub mod sandbox;
pub mod schema;
pub mod stage;
pub mod sync;
#[cfg(test)]
pub mod testing;
pub mod text;
