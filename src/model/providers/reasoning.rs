//! The reasoning of Chat Completions servers: what must go back to them, and what must stay out of
//! an answer.

use std::collections::BTreeMap;
use std::mem;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::protocol::to_json;
use crate::base::event::{Events, Speaker};
use crate::model::Turn;

const BLOCK_TYPE: &str = "chat_reasoning";
const OPENING_TAG: &str = "<think>";
const CLOSING_TAG: &str = "</think>";

/// What a server sent beside a turn, and refuses the next request without. Each gets back only the
/// fields that it sent.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, tag = "type", rename = "chat_reasoning")]
pub struct ReasoningState {
    /// DeepSeek's.
    pub content: Option<String>,
    /// OpenRouter's.
    pub details: Vec<Value>,
    /// Gemini's, by the id of the call.
    pub call_extras: BTreeMap<String, Value>,
}

impl ReasoningState {
    pub fn of(turn: &Turn) -> Self {
        let block = turn.native.iter().find(|block| block["type"] == BLOCK_TYPE);
        let state = block.and_then(|block| Self::deserialize(block).ok());
        state.unwrap_or_default()
    }

    pub fn keep_in(self, turn: &mut Turn) {
        if self != Self::default() {
            turn.native.push(to_json(self));
        }
    }

    /// A text or a summary streams in pieces, and its signature holds only for the whole.
    pub fn add_detail(&mut self, piece: Value) {
        let is_continued = |last: &&mut Value| {
            matches!(
                piece["type"].as_str(),
                Some("reasoning.text" | "reasoning.summary")
            ) && last["type"] == piece["type"]
                && last["index"] == piece["index"]
        };
        let Some(last) = self.details.last_mut().filter(is_continued) else {
            return self.details.push(piece);
        };
        for (name, value) in piece.as_object().into_iter().flatten() {
            match (name.as_str(), &mut last[name], value) {
                ("text" | "summary", Value::String(whole), Value::String(more)) => *whole += more,
                (_, _, Value::Null) => {}
                (_, _, Value::String(text)) if text.is_empty() => {}
                (_, field, _) => *field = value.clone(),
            }
        }
    }
}

/// Divides streamed content into the reasoning in `<think>` tags that opens it, and the answer.
/// Tags further on are the answer's own text.
#[derive(Default)]
pub struct ThinkTags {
    place: Place,
    /// Text that may turn out to be part of a tag.
    held: String,
    answer: String,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Start,
    Inside,
    /// Past the closing tag, before any word of the answer.
    After,
    Answer,
}

impl ThinkTags {
    pub fn feed(&mut self, piece: &str, events: &Events) {
        self.held += piece;
        if self.place == Place::Start {
            let start = self.held.trim_start();
            if let Some(rest) = start.strip_prefix(OPENING_TAG) {
                self.held = rest.to_owned();
                self.place = Place::Inside;
            } else if !OPENING_TAG.starts_with(start) {
                self.place = Place::Answer;
            }
        }
        if self.place == Place::Inside {
            self.take_reasoning(events);
        }
        if self.place == Place::After && !self.held.trim_start().is_empty() {
            self.held = self.held.trim_start().to_owned();
            self.place = Place::Answer;
        }
        if self.place == Place::Answer {
            self.release(events);
        }
    }

    fn take_reasoning(&mut self, events: &Events) {
        if let Some((reasoning, rest)) = self.held.split_once(CLOSING_TAG) {
            events.say(Speaker::Thinking, reasoning);
            self.held = rest.to_owned();
            self.place = Place::After;
            return;
        }
        let last_bracket = self.held.rfind('<');
        let tag_start = last_bracket.filter(|at| CLOSING_TAG.starts_with(&self.held[*at..]));
        let unfinished = self.held.split_off(tag_start.unwrap_or(self.held.len()));
        events.say(Speaker::Thinking, &mem::replace(&mut self.held, unfinished));
    }

    fn release(&mut self, events: &Events) {
        events.say(Speaker::Model, &self.held);
        self.answer += &mem::take(&mut self.held);
    }

    pub fn into_answer(mut self, events: &Events) -> String {
        if self.place == Place::Start {
            self.release(events);
        }
        // Some chat templates put the opening tag in the prompt, so that only the closing one comes.
        match self.answer.split_once("\n</think>\n") {
            Some((before, after)) if !before.contains(OPENING_TAG) && !before.contains("```") => {
                after.trim_start().to_owned()
            }
            _ => self.answer,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leading_reasoning_is_taken_out_wherever_the_stream_is_cut() {
        let cases = [
            ("<think>a < b é</think>\n\nplum", "plum"),
            (
                "\n<think>\n</think> plum <think>x</think>",
                "plum <think>x</think>",
            ),
            ("<think>cut off", ""),
            ("Perhaps pear.\n</think>\n\nplum", "plum"),
            (
                "Write `<think>` and `</think>`.",
                "Write `<think>` and `</think>`.",
            ),
            ("```\n</think>\n```", "```\n</think>\n```"),
            ("  <thin", "  <thin"),
            (" <thing>", " <thing>"),
        ];
        let events = Events::new(Default::default(), drop);
        for (content, answer) in cases {
            for (cut, _) in content.char_indices() {
                let mut tags = ThinkTags::default();
                tags.feed(&content[..cut], &events);
                for character in content[cut..].chars() {
                    tags.feed(&character.to_string(), &events);
                }
                assert_eq!(tags.into_answer(&events), answer, "{content:?} at {cut}");
            }
        }
    }
}
