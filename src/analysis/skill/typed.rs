//! A YAML file that people write, read into a type, with errors that name the line and the key.

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_path_to_error::Segment;

use super::{node::Node, repair};
use crate::base::diagnostic::Pos;
use crate::base::failure::{Kind, Result};

/// What serde calls a type, and what people do.
const WORDS: [(&str, &str); 9] = [
    ("a nonzero usize", "a whole number above 0"),
    ("a nonzero u64", "a whole number above 0"),
    ("usize", "a whole number"),
    ("u64", "a whole number"),
    ("u32", "a whole number"),
    ("f64", "a number"),
    ("a sequence", "a list"),
    ("unknown field", "unknown key"),
    ("missing field", "missing key"),
];

pub fn parse_yaml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    let wrong = |at: Pos, why: &str| {
        Kind::Config.because(format!("{name}:{}:{}: {why}", at.line, at.column))
    };
    let root = repair::parse_lenient(text)
        .map_err(|fault| wrong(fault.at, &fault.message))?
        .root;
    let mut pairs = match root.to_json() {
        Value::Object(pairs) => pairs,
        Value::Null => serde_json::Map::new(),
        _ => return Err(wrong(Pos::START, "this must be `key: value` pairs")),
    };
    // A key with nothing after it keeps its default.
    pairs.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::Object(pairs)).map_err(|error| {
        let step = |node: &mut &Node, segment: &Segment| {
            *node = match segment {
                Segment::Map { key } => &node.entry(key)?.node,
                Segment::Seq { index } => node.items().get(*index)?,
                _ => return None,
            };
            Some(node.at)
        };
        let at = error.path().iter().scan(&root, step).last();
        let why = WORDS
            .iter()
            .fold(error.inner().to_string(), |why, (theirs, ours)| {
                why.replace(theirs, ours)
            });
        wrong(
            at.unwrap_or(Pos::START),
            &format!("{}: {why}", error.path()),
        )
    })
}
