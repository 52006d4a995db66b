//! Takes what has been removed out of the lists in a plugin's manifest or a marketplace.

use std::ops::Range;

use jsonc_parser::ast::{Array, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, ParseOptions};

/// The text without each list item whose path `is_removed` picks. All else stays byte for byte.
pub fn without_entries(text: &str, is_removed: &dyn Fn(&str) -> bool) -> String {
    let mut text = text.to_owned();
    // This parser limits the depth, which the other does not.
    if serde_json::from_str::<serde_json::Value>(&text).is_err() {
        return text;
    }
    while let Some(range) = first_entry(&text, is_removed) {
        text.replace_range(range, "");
    }
    text
}

fn first_entry(text: &str, is_removed: &dyn Fn(&str) -> bool) -> Option<Range<usize>> {
    let parsed =
        jsonc_parser::parse_to_ast(text, &CollectOptions::default(), &ParseOptions::default());
    let top = parsed.ok()?.value?;
    let mut pending = vec![&top];
    while let Some(value) = pending.pop() {
        match value {
            Value::Object(object) => pending.extend(object.properties.iter().map(|it| &it.value)),
            Value::Array(list) => {
                let mut items = list.elements.iter();
                if let Some(index) = items.position(|item| path_of(item).is_some_and(is_removed)) {
                    return Some(with_comma(list, index));
                }
                pending.extend(&list.elements);
            }
            _ => {}
        }
    }
    None
}

/// A listed path, or the `source` of a marketplace's entry.
fn path_of<'a>(item: &'a Value) -> Option<&'a str> {
    let path = match item {
        Value::Object(entry) => &entry.get_string("source")?.value,
        other => &other.as_string_lit()?.value,
    };
    if !path.starts_with("./") {
        return None;
    }
    Some(path)
}

fn with_comma(list: &Array, index: usize) -> Range<usize> {
    let items = &list.elements;
    match (items[..index].last(), items.get(index + 1)) {
        (_, Some(next)) => items[index].start()..next.start(),
        (Some(previous), None) => previous.end()..items[index].end(),
        (None, None) => list.start() + 1..list.end() - 1,
    }
}
