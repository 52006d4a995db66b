//! Frontmatter as a tree that remembers where each part stood and how it was spelt.

use serde_json::Value;

use crate::base::diagnostic::Pos;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub shape: Shape,
    pub at: Pos,
    pub end: Pos,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// Unquoted, so it may stand for a number, a boolean or null.
    Plain(String),
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub key: String,
    pub at: Pos,
    pub node: Node,
}

impl Node {
    pub fn empty_map() -> Self {
        Self {
            shape: Shape::Map(Vec::new()),
            at: Pos::START,
            end: Pos::START,
        }
    }

    pub fn entries(&self) -> &[Entry] {
        match &self.shape {
            Shape::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries().iter().find(|entry| entry.key == key)
    }

    pub fn is_map(&self) -> bool {
        matches!(self.shape, Shape::Map(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.shape, Shape::Plain(text) if resolve(text).is_null())
    }

    /// A scalar as it was written: `1.10` stays "1.10".
    pub fn text(&self) -> Option<&str> {
        match &self.shape {
            Shape::Plain(text) | Shape::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A list's items; anything else counts as a list of one, and null as none.
    pub fn items(&self) -> &[Self] {
        match &self.shape {
            Shape::List(items) => items,
            _ if self.is_null() => &[],
            _ => std::slice::from_ref(self),
        }
    }

    /// The items as written, if all are scalars.
    pub fn texts(&self) -> Option<Vec<&str>> {
        self.items().iter().map(Self::text).collect()
    }

    pub fn to_json(&self) -> Value {
        match &self.shape {
            Shape::Plain(text) => resolve(text),
            Shape::Text(text) => text.as_str().into(),
            Shape::List(items) => items.iter().map(Self::to_json).collect(),
            Shape::Map(entries) => entries
                .iter()
                .map(|entry| (entry.key.clone(), entry.node.to_json()))
                .collect(),
        }
    }

    /// A module's frontmatter has no positions of its own, so each key is looked for in the source.
    pub fn from_module(value: &Value, source: &str, from: usize) -> Self {
        let at = Pos::of_offset(source, from);
        let shape = match value {
            Value::String(text) => Shape::Text(text.clone()),
            Value::Array(items) => Shape::List(
                items
                    .iter()
                    .map(|item| Self {
                        shape: Self::from_module(item, "", 0).shape.moved_to(at),
                        at,
                        end: at,
                    })
                    .collect(),
            ),
            Value::Object(map) => {
                let mut after = from;
                let entries = map.iter().map(|(key, value)| {
                    let found = find_key(source, after, key)
                        .or_else(|| find_key(source, 0, key))
                        .unwrap_or(from);
                    after = found;
                    Entry {
                        key: key.clone(),
                        at: Pos::of_offset(source, found),
                        node: Self::from_module(value, source, found),
                    }
                });
                Shape::Map(entries.collect())
            }
            other => Shape::Plain(other.to_string()),
        };
        Self { shape, at, end: at }
    }
}

impl Shape {
    fn moved_to(mut self, at: Pos) -> Self {
        if let Self::Map(entries) = &mut self {
            for entry in entries {
                (entry.at, entry.node.at, entry.node.end) = (at, at, at);
            }
        }
        self
    }
}

fn find_key(source: &str, from: usize, key: &str) -> Option<usize> {
    source[from..]
        .match_indices(key)
        .map(|(i, _)| from + i)
        .find(|&i| {
            let inside_a_word = source[..i]
                .ends_with(|c: char| c.is_alphanumeric() || matches!(c, '_' | '-' | '$'));
            !inside_a_word
                && source[i + key.len()..]
                    .trim_start_matches(['"', '\'', ' '])
                    .starts_with(':')
        })
}

/// YAML 1.2's core schema, except that a number which JSON would mangle (`007`, 30 digits) stays text.
fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Value::Null,
        "true" | "True" | "TRUE" => return true.into(),
        "false" | "False" | "FALSE" => return false.into(),
        _ => {}
    }
    let digits = text.strip_prefix(['-', '+']).unwrap_or(text);
    let number = match digits.as_bytes() {
        [b'0', b'x', ..] => i64::from_str_radix(&text[2..], 16).ok().map(Value::from),
        [b'0', b'o', ..] => i64::from_str_radix(&text[2..], 8).ok().map(Value::from),
        [b'0', b'0'..=b'9', ..] => None,
        bytes if bytes.iter().all(u8::is_ascii_digit) => text.parse::<i64>().ok().map(Value::from),
        [b'0'..=b'9' | b'.', ..] => text
            .parse()
            .ok()
            .and_then(serde_json::Number::from_f64)
            .map(Value::from),
        _ => None,
    };
    number.unwrap_or_else(|| text.into())
}
