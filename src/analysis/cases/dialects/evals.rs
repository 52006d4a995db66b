//! The `evals.json` dialect, which is also that of `baseline.json`, and the one skilldeck writes.
//!
//! Many tools write such a file, each with its own names for the same things. So a case is looked
//! through as plain JSON, under every known name, instead of being deserialized.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use crate::analysis::cases::{BASELINE_FILE, Case, Constraint, EVALS_FILE, InlineFile, file};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Pos;
use crate::base::disk;
use crate::base::text::{near_miss, plain};

/// The keys of a case for which a typo is reported.
const CASE_KEYS: [&str; 11] = [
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

// The names that different tools have for one thing, the preferred first.
const LIST_KEYS: &[&str] = &["evals", "cases", "tests", "test_cases"];
const ID_KEYS: &[&str] = &["id", "name"];
const PROMPT_KEYS: &[&str] = &["prompt", "query"];
const ASSERTION_KEYS: &[&str] = &["assertions", "expectations", "expected_behavior"];
const RUBRIC_KEYS: &[&str] = &["expected_output", "rubric"];
const SENTENCE_KEYS: &[&str] = &[
    "text",
    "assertion",
    "description",
    "criterion",
    "check",
    "expectation",
];

/// The skill's own cases, and then its baseline's.
pub(super) fn cases(snapshot: &Snapshot, skill: &Skill) -> Vec<Case> {
    let mut cases = Vec::new();
    for name in [EVALS_FILE, BASELINE_FILE] {
        let path = file(skill, name);
        if !snapshot.has(&path) {
            continue;
        }
        let path = Arc::from(path);
        match snapshot.read(&path) {
            Ok(text) => cases.extend(parse(&text, &path)),
            Err(why) => cases.push(unreadable_file(&path, Pos::START, why)),
        }
    }
    cases
}

/// The cases in the text of a file.
pub fn parse(text: &str, path: &Arc<Path>) -> Vec<Case> {
    let list = match CaseList::find(text) {
        Ok(list) => list,
        Err(error) => return vec![unreadable_file(path, error.at, error.message)],
    };
    let mut cases = Vec::new();
    for (item, number) in list.items.iter().zip(1..) {
        let written: Value = serde_json::from_str(item.get()).unwrap_or_default();
        let id = first_of(&written, ID_KEYS).map_or_else(|| format!("{number}"), plain);
        let at = Pos::of_offset(text, offset_in(text, item.get()));
        cases.push(match read_case(&written, Case::new(&id, path)) {
            Ok(case) => Case { at, ..case },
            Err(why) => Case::faulty(id, path, at, why),
        });
    }
    cases
}

/// One case that stands for a whole file, so that the fault is reported.
fn unreadable_file(path: &Arc<Path>, at: Pos, why: String) -> Case {
    Case::faulty(disk::file_name(path), path, at, why)
}

/// The list of cases, as slices of the file's text.
struct CaseList<'a> {
    whole: &'a str,
    items: Vec<&'a RawValue>,
}

struct FileError {
    at: Pos,
    message: String,
}

impl<'a> CaseList<'a> {
    /// The file is the list itself, or an object that holds it.
    fn find(text: &'a str) -> Result<Self, FileError> {
        let top: &RawValue = serde_json::from_str(text).map_err(|error| not_json(&error))?;
        let keys: HashMap<String, &RawValue> = serde_json::from_str(top.get()).unwrap_or_default();
        let held = LIST_KEYS.iter().find_map(|key| keys.get(*key));
        let whole = held.unwrap_or(&top).get();
        let items = serde_json::from_str(whole).map_err(|_| FileError {
            at: Pos::START,
            message: "there is no `evals` list".into(),
        })?;
        Ok(Self { whole, items })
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

/// Where `slice` starts. It must be borrowed from `text`.
fn offset_in(text: &str, slice: &str) -> usize {
    slice.as_ptr() as usize - text.as_ptr() as usize
}

/// Fills a blank `case` from one item of the list.
pub fn read_case(written: &Value, mut case: Case) -> Result<Case, String> {
    let object = written.as_object().ok_or("a case is an object")?;
    refuse_stray_keys(object)?;
    case.prompt = first_of(written, PROMPT_KEYS).map(plain);
    case.args = object.get("args").cloned().unwrap_or_default();
    read_files(object.get("files"), &mut case)?;
    case.mocks = read_mocks(object.get("mocks"))?;
    let constraints = items(object.get("constraints"));
    case.constraints = constraints.iter().flat_map(Constraint::parse).collect();
    case.assertions = sentences(object, ASSERTION_KEYS);
    case.rubric = sentences(object, RUBRIC_KEYS);

    if case.checks_nothing()
        && let Some(key) = object.keys().find(|key| looks_like_a_check(key))
    {
        return Err(format!(
            "`{key}` is not read, so the case checks nothing; write `constraints`, `assertions` \
             or `expected_output`"
        ));
    }
    Ok(case)
}

/// Other tools keep keys of their own in a case, so only typos and plain constraints are refused.
fn refuse_stray_keys(case: &Map<String, Value>) -> Result<(), String> {
    for key in case.keys() {
        if let Some(near) = near_miss(key, CASE_KEYS)
            && !case.contains_key(near)
        {
            return Err(format!("`{key}` is not read; did you mean `{near}`?"));
        }
    }
    for (key, value) in case {
        if Constraint::is_misplaced(key, value) {
            return Err(format!(
                "`{key}` is not read here; constraints go in the `constraints` list"
            ));
        }
    }
    Ok(())
}

fn looks_like_a_check(key: &str) -> bool {
    !CASE_KEYS.contains(&key) && (key.starts_with("expect") || key == "assert")
}

/// `files` maps paths to their text, or lists paths and `{path, content}` objects.
fn read_files(files: Option<&Value>, case: &mut Case) -> Result<(), String> {
    if let Some(Value::Object(files)) = files {
        for (path, content) in files {
            add_inline_file(case, path, content);
        }
        return Ok(());
    }
    for file in items(files) {
        let Some(path) = file.get("path").unwrap_or(file).as_str() else {
            return Err(format!("`files` lists {file}, which is no path"));
        };
        match file.get("content") {
            Some(content) => add_inline_file(case, path, content),
            None => case.files.push(path.to_owned()),
        }
    }
    Ok(())
}

fn add_inline_file(case: &mut Case, path: &str, content: &Value) {
    case.inline_files.push(InlineFile {
        path: path.to_owned(),
        content: plain(content),
    });
}

fn read_mocks(mocks: Option<&Value>) -> Result<Map<String, Value>, String> {
    let mocks = match mocks {
        None | Some(Value::Null) => return Ok(Map::new()),
        Some(Value::Object(mocks)) => mocks,
        Some(_) => return Err("`mocks` maps each tool's name to its result".into()),
    };
    for mock in mocks.values() {
        for answer in items(mock.get("$sequence")) {
            refuse_misspelt_marker(answer)?;
        }
        refuse_misspelt_marker(mock)?;
    }
    Ok(mocks.clone())
}

/// `{"$eror": …}` would be handed to the skill as a successful result.
fn refuse_misspelt_marker(answer: &Value) -> Result<(), String> {
    let Value::Object(answer) = answer else {
        return Ok(());
    };
    for key in answer.keys().filter(|key| key.starts_with('$')) {
        if let Some(near) = near_miss(key, ["$error", "$sequence"]) {
            return Err(format!("a mock has `{key}`; did you mean `{near}`?"));
        }
    }
    Ok(())
}

/// The sentences under all of these keys.
fn sentences(case: &Map<String, Value>, keys: &[&str]) -> Vec<String> {
    keys.iter()
        .flat_map(|key| items(case.get(*key)))
        .map(sentence)
        .filter(|text| !text.trim().is_empty())
        .collect()
}

/// Some tools keep a sentence in an object.
fn sentence(item: &Value) -> String {
    match SENTENCE_KEYS.iter().find_map(|key| item.get(key)?.as_str()) {
        Some(text) => text.to_owned(),
        None => plain(item),
    }
}

/// The value of the first of these keys that has one other than null.
fn first_of<'a>(object: &'a Value, keys: &[&str]) -> Option<&'a Value> {
    keys.iter()
        .filter_map(|key| object.get(key))
        .find(|value| !value.is_null())
}

/// A list's items. Anything else counts as a list of one, and null as none.
fn items(value: Option<&Value>) -> &[Value] {
    match value {
        None | Some(Value::Null) => &[],
        Some(Value::Array(items)) => items,
        Some(one) => std::slice::from_ref(one),
    }
}

/// The file's text with one more case, and no other byte changed. With no text, a new file.
pub fn with_case(text: Option<&str>, skill: &str, case: &Value) -> Result<String, String> {
    const USUAL_INDENT: usize = 4;
    const MAX_INDENT: usize = 8;

    let Some(text) = text else {
        return new_file(skill, case);
    };
    let list = CaseList::find(text)
        .map_err(|error| format!("line {}: {}", error.at.line, error.message))?;
    let indent = list.items.first().map_or(USUAL_INDENT, |first| {
        let at = Pos::of_offset(text, offset_in(text, first.get()));
        (at.column - 1).min(MAX_INDENT)
    });
    let line_break = format!("\n{}", " ".repeat(indent));
    let added = format!("\n{case:#}").replace('\n', &line_break);

    let mut text_after = text.to_owned();
    match list.items.last() {
        Some(last) => {
            let end = offset_in(text, last.get()) + last.get().len();
            text_after.insert_str(end, &format!(",{added}"));
        }
        None => text_after.insert_str(offset_in(text, list.whole) + "[".len(), &added),
    }
    Ok(text_after)
}

fn new_file(skill_name: &str, case: &Value) -> Result<String, String> {
    #[derive(Serialize)]
    struct File<'a> {
        skill_name: &'a str,
        evals: [&'a Value; 1],
    }
    let file = File {
        skill_name,
        evals: [case],
    };
    let text = serde_json::to_string_pretty(&file).map_err(|error| error.to_string())?;
    Ok(text + "\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
}
