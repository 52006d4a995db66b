//! Frontmatter as a tree that remembers where each part stood and how it was spelt.

use serde_json::{Number, Value};

use crate::base::diagnostic::Pos;

/// A value, with where it starts and ends in the file.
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
    /// Quoted, or a block scalar, so it is text whatever it looks like.
    Text(String),
    List(Vec<Node>),
    Map(Vec<Entry>),
}

/// A key of a map, where the key stands, and its value.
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

    /// A map's entries; anything else has none.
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

    pub fn is_list(&self) -> bool {
        matches!(self.shape, Shape::List(_))
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.shape, Shape::Plain(text) if resolve(text).is_null())
    }

    /// True as Claude Code reads a boolean, which may also be another word, and may be quoted.
    pub fn is_switched_on(&self) -> bool {
        let text = self.text().unwrap_or_default().trim();
        let mut words = ["true", "yes", "on", "1"].into_iter();
        words.any(|word| text.eq_ignore_ascii_case(word))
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
}

/// What an unquoted scalar stands for in YAML 1.2's core schema.
fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        _ => number(text).map_or_else(|| text.into(), Value::Number),
    }
}

/// `None` also for a number that JSON would mangle, such as `007` or one of 30 digits.
fn number(text: &str) -> Option<Number> {
    let integer = |digits: &str, radix| i64::from_str_radix(digits, radix).ok().map(Number::from);
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    match unsigned.as_bytes() {
        [b'0', b'x', ..] => integer(&text[2..], 16),
        [b'0', b'o', ..] => integer(&text[2..], 8),
        [b'0', b'0'..=b'9', ..] => None,
        digits if digits.iter().all(u8::is_ascii_digit) => integer(text, 10),
        [b'0'..=b'9' | b'.', ..] => Number::from_f64(text.parse().ok()?),
        _ => None,
    }
}
