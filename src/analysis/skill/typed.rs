//! Reads a YAML file that people write into a type, with errors that name the line and the key.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::node::Node;
use super::repair;
use crate::base::diagnostic::Pos;
use crate::base::failure::{Kind, Result};

/// Serde's words in an error, each with the plain words that replace them.
const PLAIN_WORDS: [(&str, &str); 9] = [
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

/// `name` is what an error calls the file.
pub fn parse_yaml<T: DeserializeOwned>(name: &str, text: &str) -> Result<T> {
    let failure_at = |at: Pos, why: &str| {
        Kind::Config.because(format!("{name}:{}:{}: {why}", at.line, at.column))
    };
    let document =
        repair::parse_lenient(text).map_err(|fault| failure_at(fault.at, &fault.message))?;
    let mut pairs = match document.root.to_json() {
        Value::Object(pairs) => pairs,
        Value::Null => Map::new(),
        _ => return Err(failure_at(Pos::START, "this must be `key: value` pairs")),
    };
    // A key with nothing after it keeps its default.
    pairs.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::Object(pairs)).map_err(|error| {
        let at = position_of(&document.root, error.path());
        let why = in_plain_words(error.inner().to_string());
        failure_at(at, &format!("{}: {why}", error.path()))
    })
}

/// Where the deepest value stands that the path leads to.
fn position_of(root: &Node, path: &serde_path_to_error::Path) -> Pos {
    let mut node = root;
    let mut at = Pos::START;
    for segment in path {
        let child = match segment {
            Segment::Map { key } => node.entry(key).map(|entry| &entry.node),
            Segment::Seq { index } => node.items().get(*index),
            _ => None,
        };
        let Some(child) = child else { break };
        node = child;
        at = child.at;
    }
    at
}

fn in_plain_words(mut message: String) -> String {
    for (serde_words, plain_words) in PLAIN_WORDS {
        message = message.replace(serde_words, plain_words);
    }
    message
}
