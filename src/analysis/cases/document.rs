//! A file of cases or queries, in JSON or YAML, as a list of items that know where they stand.

use std::collections::HashMap;
use std::ops::Range;
use std::path::Path;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::reader;
use crate::analysis::skill::yaml;
use crate::base::diagnostic::Pos;

/// The names under which an object holds its list, the preferred first.
const LIST_KEYS: [&str; 10] = [
    "evals",
    "cases",
    "tests",
    "test_cases",
    "scenarios",
    "evaluations",
    "queries",
    "examples",
    "prompts",
    "items",
];

pub struct Document {
    /// What stands beside the list.
    pub settings: Map<String, Value>,
    /// `None` if the file has no list, and is no single case either.
    pub items: Option<Vec<Item>>,
}

pub struct Item {
    pub value: Value,
    pub at: Pos,
}

pub struct FileError {
    pub at: Pos,
    pub message: String,
}

pub fn is_yaml(path: &Path) -> bool {
    path.extension()
        .is_some_and(|it| it == "yaml" || it == "yml")
}

impl Document {
    /// The file is the list itself, an object that holds it, or one case.
    pub fn parse(text: &str, path: &Path) -> Result<Self, FileError> {
        if is_yaml(path) {
            return Self::parse_yaml(text);
        }
        let top: Value = serde_json::from_str(text).map_err(|error| not_json(&error))?;
        let spans = JsonList::find(text).map(|it| it.items).unwrap_or_default();
        let starts = spans.iter().map(|span| Pos::of_offset(text, span.start));
        Ok(Self::new(top, starts.collect()))
    }

    fn parse_yaml(text: &str) -> Result<Self, FileError> {
        let parsed = yaml::parse(text, 1).map_err(|fault| FileError {
            at: fault.at,
            message: format!("not YAML: {}", fault.message),
        })?;
        let root = &parsed.root;
        let held = LIST_KEYS.iter().find_map(|key| root.entry(key));
        let list = held.map_or(root, |entry| &entry.node);
        let starts = list.items().iter().map(|item| item.at).collect();
        Ok(Self::new(root.to_json(), starts))
    }

    fn new(top: Value, starts: Vec<Pos>) -> Self {
        let mut settings = Map::new();
        let list = match top {
            Value::Object(mut object) if LIST_KEYS.iter().any(|it| object.contains_key(*it)) => {
                let list = LIST_KEYS.iter().find_map(|key| object.shift_remove(*key));
                settings = object;
                list
            }
            one if reader::has_request(&one) => Some(Value::Array(vec![one])),
            Value::Object(object) => {
                settings = object;
                None
            }
            other => Some(other),
        };
        let Some(Value::Array(values)) = list else {
            return Self {
                settings,
                items: None,
            };
        };
        let mut items = Vec::new();
        for (index, value) in values.into_iter().enumerate() {
            let at = starts.get(index).copied().unwrap_or(Pos::START);
            items.push(Item { value, at });
        }
        Self {
            settings,
            items: Some(items),
        }
    }
}

/// Where a JSON file's list and its items lie, in bytes.
pub struct JsonList {
    pub start: usize,
    pub items: Vec<Range<usize>>,
}

impl JsonList {
    pub fn find(text: &str) -> Result<Self, FileError> {
        let top: &RawValue = serde_json::from_str(text).map_err(|error| not_json(&error))?;
        let keys: HashMap<String, &RawValue> = serde_json::from_str(top.get()).unwrap_or_default();
        let held = LIST_KEYS.iter().find_map(|key| keys.get(*key));
        let whole = held.unwrap_or(&top).get();
        let items: Vec<&RawValue> = serde_json::from_str(whole).map_err(|_| no_list())?;
        Ok(Self {
            start: span_in(text, whole).start,
            items: items.iter().map(|item| span_in(text, item.get())).collect(),
        })
    }
}

pub fn no_list() -> FileError {
    FileError {
        at: Pos::START,
        message: "there is no `evals` list".into(),
    }
}

fn not_json(error: &serde_json::Error) -> FileError {
    let described = error.to_string();
    let cause = described.split(" at line").next().unwrap_or_default();
    FileError {
        at: Pos {
            line: error.line().max(1),
            column: error.column().max(1),
        },
        message: format!("not JSON: {cause}"),
    }
}

/// `slice` must be borrowed from `text`.
fn span_in(text: &str, slice: &str) -> Range<usize> {
    let start = slice.as_ptr() as usize - text.as_ptr() as usize;
    start..start + slice.len()
}
