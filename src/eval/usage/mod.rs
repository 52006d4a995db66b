//! Real use: which skills the user's coding agents offered and loaded, as their logs tell.
//!
//! One of the `readers` turns a log into typed events, and `turns` sums those up for each request.
//! The [`Store`] keeps the sums under keys that a copy of a conversation shares, so nothing counts
//! twice. A log is only ever read, and only once there is a store, which is the user's yes.

mod event;
mod file_access;
mod history;
mod logs;
pub mod moment;
mod readers;
mod redact;
mod scan;
mod store;
mod turns;

pub use event::{Key, Millis};
pub use history::{History, LoggedRequest, LoggedTurn, LoggedUse};
pub use logs::{is_log_name, sources};
pub use redact::Redactor;
pub use scan::{Scanned, scan};
pub use store::{Coverage, Store};
pub use turns::{Ending, How, opening_of};

#[cfg(test)]
mod tests;
