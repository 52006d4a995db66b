//! Ranked search: over skills for `discover`, and over passages of text for `introspect`.
//!
//! Both rank by words (`terms`, `bm25`), which needs no model, index or network. Only when the user
//! has chosen an embedder do they rank by meaning too (`embed`, `vectors`).

pub mod bm25;
pub mod discover;
mod east_asian;
pub mod embed;
pub mod introspect;
mod scores;
pub mod terms;
pub mod vectors;
