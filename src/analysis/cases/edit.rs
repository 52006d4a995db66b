//! Adds an item to a JSON file of cases or queries, or changes one, and leaves all other bytes.

use std::ops::Range;

use serde_json::Value;

use super::document::JsonList;
use crate::base::diagnostic::Pos;

const USUAL_INDENT: usize = 4;
const MAX_INDENT: usize = 8;

/// The file's text with one more case. With no text, a new file.
pub fn with_case(text: Option<&str>, skill: &str, case: &Value) -> Result<String, String> {
    match text {
        Some(text) => with_item(text, case),
        None => {
            let file = serde_json::json!({"skill_name": skill, "evals": [case]});
            Ok(format!("{file:#}\n"))
        }
    }
}

pub fn with_item(text: &str, item: &Value) -> Result<String, String> {
    let list = find_list(text)?;
    let line_break = line_break(text, list.items.first());
    let added = format!("\n{item:#}").replace('\n', &line_break);
    let mut text_after = text.to_owned();
    match list.items.last() {
        Some(last) => text_after.insert_str(last.end, &format!(",{added}")),
        None => text_after.insert_str(list.start + "[".len(), &added),
    }
    Ok(text_after)
}

/// The item that starts at this place.
pub fn item_at(text: &str, at: Pos) -> Result<Value, String> {
    serde_json::from_str(&text[span_at(text, at)?]).map_err(|error| error.to_string())
}

pub fn with_item_replaced(text: &str, at: Pos, item: &Value) -> Result<String, String> {
    let span = span_at(text, at)?;
    let written = format!("{item:#}").replace('\n', &line_break(text, Some(&span)));
    let mut text_after = text.to_owned();
    text_after.replace_range(span, &written);
    Ok(text_after)
}

fn span_at(text: &str, at: Pos) -> Result<Range<usize>, String> {
    let start = at.offset(text);
    if let Ok(list) = JsonList::find(text) {
        let found = list.items.into_iter().find(|span| span.start == start);
        return found.ok_or_else(|| format!("line {}: the file has changed", at.line));
    }
    // The file is one case.
    Ok(0..text.trim_end().len())
}

fn find_list(text: &str) -> Result<JsonList, String> {
    JsonList::find(text).map_err(|error| format!("line {}: {}", error.at.line, error.message))
}

/// A line end, and the indentation of an item like this one.
fn line_break(text: &str, neighbour: Option<&Range<usize>>) -> String {
    let indent = neighbour.map_or(USUAL_INDENT, |span| {
        (Pos::of_offset(text, span.start).column - 1).min(MAX_INDENT)
    });
    format!("\n{}", " ".repeat(indent))
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use serde_json::json;

    use super::*;
    use crate::analysis::cases::parse;

    #[test]
    fn a_case_is_added_without_touching_the_rest() {
        for before in [
            "{\"evals\": [ ], \"x\": 1.0}",
            "[{\"id\": 1}]\n",
            "{\n \"evals\": [\n  {\"id\":\"]\"}\n ]\n}",
        ] {
            let after = with_case(Some(before), "s", &json!({"id": "new"})).unwrap();
            let cases = parse(&after, &Path::new("e").into());
            assert_eq!(cases.last().unwrap().id, "new");

            let pairs = before.bytes().zip(after.bytes());
            let common_start = pairs.take_while(|(a, b)| a == b).count();
            assert!(after.ends_with(&before[common_start..]), "{after}");
        }
    }

    #[test]
    fn a_case_is_replaced_without_touching_its_neighbours() {
        let before = "[{\"id\":\"é\"}, {\"id\":2},{\"id\":  3}]";
        let at = parse(before, &Path::new("e").into())[1].at;
        assert_eq!(item_at(before, at).unwrap(), json!({"id": 2}));
        let after = with_item_replaced(before, at, &json!({})).unwrap();
        assert_eq!(after, "[{\"id\":\"é\"}, {},{\"id\":  3}]");
    }
}
