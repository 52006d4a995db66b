//! Talking to a model, whoever provides it: an HTTP provider, a coding harness or a recording.
//!
//! Callers see only [`Model`] and [`Conversation`], and get a model from [`catalog::connect`].
//! A new provider goes in [`providers`], and a new harness in [`harness`].
//!
//! Invariants: endpoints and keys come from the user's environment and config, never from a
//! project. This folder knows nothing of skills, and imports only from `base`.

mod breaker;
pub mod catalog;
pub mod choice;
pub mod harness;
pub mod http;
mod known;
mod lenient;
mod message;
mod price;
mod providers;
pub mod renaming;
pub mod replay;
pub mod spend_limit;
mod usage;

use futures::future::BoxFuture;

use crate::base::event::Events;
use crate::base::failure::Result;
pub use message::{Call, Image, Message, Request, Stop, ToolResult, ToolSpec, Turn};

/// The most that is read of one response, or of one run of a harness. A stream spends some 250
/// bytes on each token, so this leaves room for the longest answers that models give.
pub const MAX_RESPONSE_BYTES: usize = 64 << 20;

pub trait Model: Send + Sync {
    /// As in `provider/id`.
    fn name(&self) -> &str;

    fn start(&self) -> Box<dyn Conversation>;
}

pub trait Conversation: Send {
    /// The model's next turn, whose text goes to `events` as it arrives. Each call's `request`
    /// must be the previous one with messages added.
    fn next<'a>(
        &'a mut self,
        request: &'a Request,
        events: &'a Events,
    ) -> BoxFuture<'a, Result<Turn>>;
}

/// An environment variable, trimmed. A blank one counts as unset.
fn env_variable(name: &str) -> Option<String> {
    let value = std::env::var(name).ok()?;
    match value.trim() {
        "" => None,
        trimmed => Some(trimmed.to_owned()),
    }
}
