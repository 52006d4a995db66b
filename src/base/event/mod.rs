//! What long work reports, and what it asks.
//!
//! The transcript pane, the command line's progress and the saved run log all read one stream of
//! events. The user's keys are hidden before an event is sent, so no reader has to.

mod question;
mod secrets;
mod stream;
mod types;
mod usage;

pub use question::{Choice, Question, Subject, User};
pub use secrets::Secrets;
pub use stream::{Events, Span, reserve_spans};
pub use types::{AgentState, Event, ROOT_SPAN, SpanId, SpanKind, Speaker};
pub use usage::Usage;
