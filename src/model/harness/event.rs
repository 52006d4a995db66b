//! What a harness reports as it works, in a form that is the same for all of them.

use serde_json::Value;

use crate::base::event::{Events, Speaker, Usage};
use crate::base::text::excerpt;

const MAX_NOTICE_LENGTH: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub enum HarnessEvent {
    /// Part of a message.
    Text(String),
    Thinking(String),
    /// It calls one of its tools.
    Call {
        id: String,
        name: String,
        args: Value,
    },
    /// The result of the call with this id.
    Result {
        id: String,
        text: String,
        is_error: bool,
    },
    /// Tokens that no earlier event has reported.
    Used(Usage),
    /// A warning, after which it goes on.
    Notice(String),
    Failed(String),
    /// It says that it has finished.
    Done,
}

impl HarnessEvent {
    /// Roughly the bytes of output that it stands for. It is never 0, so that every endless stream
    /// reaches the limit on size.
    pub(super) fn size(&self) -> usize {
        const ENVELOPE_BYTES: usize = 32;
        let content = match self {
            Self::Text(text)
            | Self::Thinking(text)
            | Self::Notice(text)
            | Self::Failed(text)
            | Self::Result { text, .. } => text.len(),
            Self::Call { args, .. } => args.to_string().len(),
            Self::Used(_) | Self::Done => 0,
        };
        ENVELOPE_BYTES + content
    }

    /// Passes text, thinking and notices on to the transcript.
    pub(super) fn show(&self, events: &Events) {
        match self {
            Self::Text(text) => events.say(Speaker::Model, text),
            Self::Thinking(text) => events.say(Speaker::Thinking, text),
            Self::Notice(text) => {
                // Keys are hidden first, since one that is cut short would not be recognised.
                let text = events.secrets().hide(text);
                events.say(Speaker::Notice, &excerpt(&text, MAX_NOTICE_LENGTH));
            }
            _ => {}
        }
    }

    /// Keeps `answer` equal to the text since the last tool call.
    pub(super) fn update_answer(&self, answer: &mut String) {
        match self {
            Self::Text(text) => answer.push_str(text),
            Self::Call { .. } => answer.clear(),
            _ => {}
        }
    }
}
