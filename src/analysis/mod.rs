//! Everything that is known about skills without running them.
//!
//! Nothing here calls a model or a tool. Each module imports only those listed before it:
//!
//! 1. [`skill`] reads one file into values with positions.
//! 2. [`project`] finds the skills on disk, and keeps a snapshot of them current.
//! 3. [`cascade`] resolves inheritance and orders middleware; [`search`] ranks skills and text;
//!    [`agents`] knows what each coding agent does with a skill.
//! 4. [`profile`] says which tools a skill may call, and describes it to commands and agents.
//! 5. [`cases`] reads a skill's test cases.
//! 6. [`check`] holds the lint rules and their fixes.
//! 7. [`references`] finds where a file names a skill or a path, for a rename to mend.

pub mod agents;
pub mod cascade;
pub mod cases;
pub mod check;
pub mod profile;
pub mod project;
pub mod references;
pub mod search;
pub mod skill;
