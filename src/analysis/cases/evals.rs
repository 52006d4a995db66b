//! `evals.json`.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::{Case, Constraint};
use crate::base::diagnostic::Pos;
use crate::base::text::{near_miss, plain};

const KEYS: [&str; 11] = [
    "id",
    "prompt",
    "args",
    "files",
    "mocks",
    "constraints",
    "assertions",
    "expectations",
    "expected_behavior",
    "expected_output",
    "rubric",
];

/// The list of cases as it stands in the text, and each of its items.
fn list(text: &str) -> Result<(&str, Vec<&RawValue>), (Pos, String)> {
    let whole: &RawValue = serde_json::from_str(text).map_err(|error| {
        let cause = error.to_string();
        (
            Pos {
                line: error.line().max(1),
                column: error.column().max(1),
            },
            format!(
                "not JSON: {}",
                cause.split(" at line").next().unwrap_or_default()
            ),
        )
    })?;
    let keys: HashMap<String, &RawValue> = serde_json::from_str(whole.get()).unwrap_or_default();
    let list = ["evals", "cases", "tests", "test_cases"]
        .iter()
        .find_map(|key| keys.get(*key))
        .unwrap_or(&whole)
        .get();
    Ok((
        list,
        serde_json::from_str(list)
            .map_err(|_| (Pos::START, "there is no `evals` list".to_owned()))?,
    ))
}

fn offset(part: &str, text: &str) -> usize {
    part.as_ptr() as usize - text.as_ptr() as usize
}

pub fn parse(text: &str, path: &Arc<Path>) -> Vec<Case> {
    let items = match list(text) {
        Ok((_, items)) => items,
        Err((at, why)) => {
            return vec![Case::faulty(
                crate::base::disk::file_name(path),
                path,
                at,
                why,
            )];
        }
    };
    let read = |(raw, number): (&RawValue, usize)| {
        let written: Value = serde_json::from_str(raw.get()).unwrap_or_default();
        let id = [&written["id"], &written["name"]]
            .into_iter()
            .find(|id| !id.is_null())
            .map_or_else(|| number.to_string(), plain);
        let at = Pos::of_offset(text, offset(raw.get(), text));
        case(
            &written,
            Case {
                at,
                ..Case::new(&id, path)
            },
        )
        .unwrap_or_else(|why| Case::faulty(id, path, at, why))
    };
    items.into_iter().zip(1..).map(read).collect()
}

fn items(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Null => &[],
        one => std::slice::from_ref(one),
    }
}

/// Some tools keep a sentence in an object, under one name or another.
fn sentence(item: &Value) -> String {
    [
        "text",
        "assertion",
        "description",
        "criterion",
        "check",
        "expectation",
    ]
    .iter()
    .find_map(|key| item[key].as_str())
    .map_or_else(|| plain(item), str::to_owned)
}

pub fn case(written: &Value, mut case: Case) -> Result<Case, String> {
    let map = written.as_object().ok_or("a case is an object")?;
    if let Some((key, near)) = map.keys().find_map(|key| {
        Some((
            key,
            near_miss(key, KEYS).filter(|near| !map.contains_key(*near))?,
        ))
    }) {
        return Err(format!("`{key}` is not read; did you mean `{near}`?"));
    }
    // Other tools keep keys of their own in a case, so only those that are plainly constraints are refused.
    if let Some(key) = map
        .iter()
        .find_map(|(key, value)| Constraint::is_misplaced(key, value).then_some(key))
    {
        return Err(format!(
            "`{key}` is not read here; constraints go in the `constraints` list"
        ));
    }
    case.prompt = [&written["prompt"], &written["query"]]
        .into_iter()
        .find(|prompt| !prompt.is_null())
        .map(plain);
    case.args = written["args"].clone();
    match &written["files"] {
        Value::Object(files) => {
            case.inline_files = files
                .iter()
                .map(|(path, text)| (path.clone(), plain(text)))
                .collect()
        }
        files => {
            for file in items(files) {
                match (file.as_str().or(file["path"].as_str()), file.get("content")) {
                    (Some(path), Some(text)) => {
                        case.inline_files.push((path.to_owned(), plain(text)))
                    }
                    (Some(path), None) => case.files.push(path.to_owned()),
                    (None, _) => return Err(format!("`files` lists {file}, which is no path")),
                }
            }
        }
    }
    if !written["mocks"].is_null() {
        case.mocks = written["mocks"]
            .as_object()
            .cloned()
            .ok_or("`mocks` maps each tool's name to its result")?;
    }
    let answers = case
        .mocks
        .values()
        .flat_map(|mock| items(&mock["$sequence"]).iter().chain([mock]));
    for key in answers
        .filter_map(Value::as_object)
        .flat_map(|answer| answer.keys())
    {
        if let Some(near) = near_miss(key, ["$error", "$sequence"]).filter(|_| key.starts_with('$'))
        {
            return Err(format!("a mock has `{key}`; did you mean `{near}`?"));
        }
    }
    case.constraints = items(&written["constraints"])
        .iter()
        .flat_map(Constraint::parse)
        .collect();
    let sentences = |keys: &[&str]| {
        keys.iter()
            .flat_map(|key| items(&written[key]))
            .map(sentence)
            .filter(|text| !text.trim().is_empty())
            .collect()
    };
    (case.assertions, case.rubric) = (
        sentences(&["assertions", "expectations", "expected_behavior"]),
        sentences(&["expected_output", "rubric"]),
    );
    // Such a case would pass whatever the skill answered.
    let checks_nothing =
        case.constraints.is_empty() && case.assertions.is_empty() && case.rubric.is_empty();
    if let Some(key) = map.keys().find(|key| {
        checks_nothing
            && !KEYS.contains(&key.as_str())
            && (key.starts_with("expect") || *key == "assert")
    }) {
        return Err(format!(
            "`{key}` is not read, so the case checks nothing; write `constraints`, `assertions` or `expected_output`"
        ));
    }
    Ok(case)
}

/// The file's text with one more case, and no other byte changed.
pub fn with_case(text: Option<&str>, skill: &str, case: &Value) -> Result<String, String> {
    let Some(text) = text else {
        return Ok(format!(
            "{:#}\n",
            json!({"skill_name": skill, "evals": [case]})
        ));
    };
    let (list, items) = list(text).map_err(|(at, why)| format!("line {}: {why}", at.line))?;
    let (end, comma) = items.last().map_or((offset(list, text) + 1, ""), |last| {
        (offset(last.get(), text) + last.get().len(), ",")
    });
    let indent = " ".repeat(items.first().map_or(4, |first| {
        (Pos::of_offset(text, offset(first.get(), text)).column - 1).min(8)
    }));
    Ok(format!(
        "{}{comma}{}{}",
        &text[..end],
        format!("\n{case:#}").replace('\n', &format!("\n{indent}")),
        &text[end..]
    ))
}

#[test]
fn a_case_is_added_without_touching_the_rest() {
    for before in [
        "{\"evals\": [ ], \"x\": 1.0}",
        "[{\"id\": 1}]\n",
        "{\n \"evals\": [\n  {\"id\":\"]\"}\n ]\n}",
    ] {
        let after = with_case(Some(before), "s", &json!({"id": "new"})).unwrap();
        assert_eq!(
            parse(&after, &Path::new("e").into()).last().unwrap().id,
            "new"
        );
        let same = before
            .bytes()
            .zip(after.bytes())
            .take_while(|(a, b)| a == b)
            .count();
        assert!(after.ends_with(&before[same..]), "{after}");
    }
}
