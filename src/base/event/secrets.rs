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

    /// The text with `[key]` in place of each key.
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

    /// The offset from which the end of `text` could grow into a key. It is the length if it
    /// cannot.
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
