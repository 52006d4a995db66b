//! Keeps the user's keys out of logs, recordings and the screen.

use std::cmp::Reverse;
use std::sync::Arc;

use serde_json::Value;

/// Local servers take a placeholder such as "none", and hiding that would garble ordinary text.
const SHORTEST_KEY: usize = 8;

/// The user's keys, the longest first, since one may contain another.
#[derive(Clone, Default)]
pub struct Secrets(Arc<[String]>);

impl Secrets {
    pub fn new(keys: impl IntoIterator<Item = String>) -> Self {
        let mut keys: Vec<_> = keys
            .into_iter()
            .filter(|key| key.len() >= SHORTEST_KEY)
            .collect();
        keys.sort_by_key(|key| Reverse(key.len()));
        Self(keys.into())
    }

    pub fn hide(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for key in self.0.iter() {
            if text.contains(key) {
                text = text.replace(key, "[key]");
            }
        }
        text
    }

    /// Hides keys in every string, the names of members included.
    pub fn hide_in(&self, value: &Value) -> Value {
        match value {
            Value::String(text) => self.hide(text).into(),
            Value::Array(items) => items.iter().map(|item| self.hide_in(item)).collect(),
            Value::Object(members) => members
                .iter()
                .map(|(name, value)| (self.hide(name), self.hide_in(value)))
                .collect(),
            other => other.clone(),
        }
    }

    /// The offset from which the end of `text` could grow into a key. It is the length if it cannot.
    pub(super) fn unfinished_key_at(&self, text: &str) -> usize {
        let longest = self.0.first().map_or(0, String::len);
        for start in text.len().saturating_sub(longest)..text.len() {
            if let Some(tail) = text.get(start..)
                && self.0.iter().any(|key| key.starts_with(tail))
            {
                return start;
            }
        }
        text.len()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;
    use crate::base::event::{Event, Events, SpanKind, Speaker};

    /// It ends as it starts, so a whole key also looks like the start of another.
    const KEY: &str = "sk-é12345sk";

    fn heard(speak: impl FnOnce(Events)) -> String {
        let heard = Arc::new(Mutex::new(String::new()));
        let sink = heard.clone();
        speak(Events::new(
            Secrets::new([KEY.to_owned()]),
            move |event| match event {
                Event::Text { text, .. } => sink.lock().unwrap().push_str(&text),
                _ => sink.lock().unwrap().push('|'),
            },
        ));
        heard.lock().unwrap().clone()
    }

    #[test]
    fn a_key_is_hidden_wherever_the_stream_is_cut_and_no_text_is_lost() {
        let text = format!("ask {KEY}{KEY} sk-é1 s{KEY} sk-");
        let cuts: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
        for (index, &first) in cuts.iter().enumerate() {
            for &second in &cuts[index..] {
                let said = heard(|events| {
                    for piece in [&text[..first], &text[first..second], &text[second..]] {
                        events.say(Speaker::Model, piece);
                    }
                });
                assert_eq!(
                    said, "ask [key][key] sk-é1 s[key] sk-",
                    "cut at {first} and {second}"
                );
            }
        }
    }

    #[test]
    fn text_that_was_held_back_keeps_its_place() {
        let said = heard(|events| {
            events.say(Speaker::Thinking, "ask");
            events.say(Speaker::Model, " tasks");
            let span = events.begin(SpanKind::Tool, "tool", &Value::Null);
            span.events.say(Speaker::Model, "yes");
        });
        assert_eq!(said, "ask tasks|yes|");
    }
}
