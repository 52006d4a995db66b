//! Finds where a text refers to a file or to a skill, so that a rename can mend it.
//!
//! It works on any text, and gives byte ranges. Only what is surely a reference counts: a path must
//! lead to something that exists, and a name must stand under a key that takes a skill. Prose that
//! merely has the word is left to its author.

pub mod names;
pub mod paths;
mod values;
