//! Findings: a rule that is broken at a place in a file, and the edit that would mend it.
//!
//! Each rule is declared once, with its explanation, in `rules` or `audit_rules`. Both
//! `check --explain` and `docs/rules.md` are made from that text.

pub mod audit_rules;
mod effect;
mod finding;
mod fingerprint;
mod fix;
pub mod formats;
mod position;
mod rule;
pub mod rules;

pub use effect::{AgentEffect, Effect, effects_in_words};
pub use finding::{Diagnostic, Fault, Findings};
pub use fix::{Edit, Fix};
pub use position::Pos;
pub use rule::{Rule, Severity};
