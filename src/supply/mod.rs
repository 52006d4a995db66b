//! Getting skills from other people, and giving skills to other agents.
//!
//! An outside skill is indexed (`sources`), fetched and audited (`quarantine`, `audit`), and then
//! stored under its hash (`vault`). `export` turns a skill into a plain `SKILL.md` folder, and
//! `install` puts that where an agent will find it, and records it in the project's `lock` file.
//!
//! Nothing in an outside skill runs before it is approved. Its files are read once into a
//! [`bundle::Bundle`], so that the bytes that were audited are the bytes that are stored.

pub mod address;
pub mod audit;
pub mod bundle;
pub mod discovery;
pub mod export;
pub mod install;
pub mod json_file;
pub mod lock;
pub mod quarantine;
pub mod reader;
pub mod refresh;
mod selection;
pub mod sources;
pub mod switches;
pub mod vault;
