//! The JavaScript engine: QuickJS with a time limit, a heap limit and confined imports.
//!
//! It has no host functions of its own, so a module reaches only what its caller adds.

mod engine;
mod exports;
mod modules;
mod thrown;

pub use engine::{Engine, GRACE, Limits, spawn};
pub use exports::{Exports, LoadedModule, load_module};
pub use modules::Modules;
pub use thrown::{StackFrame, Thrown};
