//! Token counts for calls whose provider gives none. Every limit counts tokens, so without these none would bind.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Message, Request, Turn};
use crate::base::event::{Events, Speaker};
use crate::base::text::tokens;

pub fn estimate_input(request: &Request) -> u64 {
    let mut total = tokens(&request.system) as u64;
    for tool in &request.tools {
        total += (tokens(&tool.name) + tokens(&tool.description) + tokens(&tool.schema.to_string()))
            as u64;
    }
    for message in &request.messages {
        total += match message {
            Message::User(text) => tokens(text) as u64,
            Message::Assistant(turn) => estimate_output(turn),
            Message::Results(results) => results
                .iter()
                .map(|result| tokens(&result.text) as u64)
                .sum(),
        };
    }
    total
}

pub fn estimate_output(turn: &Turn) -> u64 {
    let calls: usize = turn
        .calls
        .iter()
        .map(|call| tokens(&call.name) + tokens(&call.arguments))
        .sum();
    (tokens(&turn.text) + calls) as u64
}

/// Tells the user, once, that the figures are estimates. Clones share their state.
#[derive(Clone, Default)]
pub struct EstimateNotice(Arc<AtomicBool>);

impl EstimateNotice {
    pub fn give(&self, name: &str, events: &Events) {
        if !self.0.swap(true, Ordering::Relaxed) {
            let text = format!(
                "{name} reported no usage, so its tokens are estimated from the length of the text"
            );
            events.say(Speaker::Notice, &text);
        }
    }
}
