//! The types and helpers that every other folder shares: errors, reports, files, settings, git,
//! the sandbox and the JavaScript engine.
//!
//! Nothing here imports from another top-level folder, and the modules here form no cycle. From the
//! bottom up, each row uses only those before it:
//!
//! 1. `failure`, `text`, `globs`
//! 2. `sync`, `schema`, `log`
//! 3. `disk`, `event`
//! 4. `diagnostic`, `rpc`
//! 5. `doc`, `encoding`
//! 6. `config`, `js`
//! 7. `sandbox`, `stage`
//! 8. `git`
//! 9. `gitignore`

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
pub mod stage;
pub mod sync;
#[cfg(test)]
pub mod testing;
pub mod text;
