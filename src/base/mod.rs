//! The types and helpers that every other folder shares: errors, reports, files, settings, git,
//! the sandbox and the JavaScript engine.
//!
//! Nothing here imports from another top-level folder.

pub mod allocator;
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
pub mod log;
pub mod rpc;
pub mod sandbox;
pub mod schema;
pub mod shell_syntax;
pub mod stage;
pub mod sync;
#[cfg(test)]
pub mod testing;
pub mod text;
