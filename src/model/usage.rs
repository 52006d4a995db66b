//! Token counts for calls whose provider gives none. Every limit counts tokens, so without these
//! none would bind.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Message, Request, Turn};
use crate::base::event::{Events, Speaker};
use crate::base::text;

pub fn estimate_text(text: &str) -> u64 {
    text::estimate_tokens(text) as u64
}

pub fn estimate_input(request: &Request) -> u64 {
    let mut total = estimate_text(&request.system);
    for tool in &request.tools {
        total += estimate_text(&tool.name);
        total += estimate_text(&tool.description);
        total += estimate_text(&tool.schema.to_string());
    }
    for message in &request.messages {
        total += match message {
            Message::User(text) => estimate_text(text),
            Message::UserWithImages { text, images } => {
                estimate_text(text) + images.len() as u64 * TOKENS_PER_IMAGE
            }
            Message::Assistant(turn) => estimate_output(turn),
            Message::Results(results) => results
                .iter()
                .map(|result| estimate_text(&result.text))
                .sum(),
        };
    }
    total
}

pub fn estimate_output(turn: &Turn) -> u64 {
    let mut total = estimate_text(&turn.text);
    for call in &turn.calls {
        total += estimate_text(&call.name) + estimate_text(&call.arguments);
    }
    total
}

/// Tells the user, once, that the figures are estimates. Clones share their state.
#[derive(Clone, Default)]
pub struct EstimateNotice(Arc<AtomicBool>);

impl EstimateNotice {
    pub fn show_once(&self, model: &str, events: &Events) {
        let was_shown = self.0.swap(true, Ordering::Relaxed);
        if !was_shown {
            let text = format!(
                "{model} reported no usage, so its tokens are estimated from the length of the text"
            );
            events.say(Speaker::Notice, &text);
        }
    }
}

/// Providers scale a large image down to about this.
const TOKENS_PER_IMAGE: u64 = 1500;
