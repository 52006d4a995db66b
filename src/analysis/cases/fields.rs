//! The parts of a case that a form shows, and how an edit of them goes back into its JSON. What the
//! form does not show, or the user did not change, stays as it was written.

use serde_json::{Map, Value, json};

use super::reader::keys::{self, Field};
use super::{Case, reader};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct CaseFields {
    pub id: String,
    pub prompt: String,
    pub replies: Vec<String>,
    pub expected_output: String,
    pub assertions: Vec<String>,
    /// Text that the answer must contain.
    pub phrases: Vec<String>,
    pub files: Vec<String>,
}

impl CaseFields {
    /// `case` is what was read from `written`.
    pub fn of(written: &Value, case: &Case) -> Self {
        let lines = |field| {
            let items = reader::value_of(field, written).map_or(&[][..], reader::items);
            items
                .iter()
                .filter_map(as_line)
                .map(str::to_owned)
                .collect()
        };
        let expected = reader::value_of(Field::Rubric, written).and_then(Value::as_str);
        Self {
            id: case.id.clone(),
            prompt: case.prompt.clone().unwrap_or_default(),
            replies: case.replies.clone(),
            expected_output: expected.unwrap_or_default().to_owned(),
            assertions: lines(Field::Checks),
            phrases: lines(Field::Phrases),
            files: lines(Field::Files),
        }
    }

    /// Writes into the case whatever differs from `before`.
    pub fn write_to(&self, written: &mut Map<String, Value>, before: &Self) -> Result<(), String> {
        if self.id != before.id {
            written.insert("id".into(), json!(self.id));
        }
        // Without a `prompt`, the first of the turns is the request.
        let has_turns = key_in(written, Field::Turns).is_some();
        let has_prompt = key_in(written, Field::Prompt).is_some();
        let writes_turns = self.replies != before.replies
            || (self.prompt != before.prompt && has_turns && !has_prompt);
        if self.prompt != before.prompt || writes_turns {
            set(written, Field::Prompt, json!(self.prompt));
        }
        if writes_turns {
            set(written, Field::Turns, json!(self.replies));
        }
        if self.expected_output != before.expected_output {
            let key = key_in(written, Field::Rubric);
            if key.is_some_and(|key| !written[&key].is_string()) {
                return Err("its expected output is a list, so edit that in the file".into());
            }
            set(written, Field::Rubric, json!(self.expected_output));
        }
        for (field, now, was) in [
            (Field::Checks, &self.assertions, &before.assertions),
            (Field::Phrases, &self.phrases, &before.phrases),
            (Field::Files, &self.files, &before.files),
        ] {
            if now != was {
                set_lines(written, field, now)?;
            }
        }
        Ok(())
    }
}

fn as_line(item: &Value) -> Option<&str> {
    item.as_str().filter(|text| !text.contains('\n'))
}

/// The key under which the case has this field, as it spells it.
fn key_in(written: &Map<String, Value>, field: Field) -> Option<String> {
    keys::of(field).find_map(|key| {
        let mut entries = written.iter();
        let found = entries.find(|it| keys::normalised(it.0) == key && !it.1.is_null());
        found.map(|it| it.0.clone())
    })
}

fn set(written: &mut Map<String, Value>, field: Field, value: Value) {
    let usual_key = keys::of(field).next().unwrap_or_default();
    let key = key_in(written, field).unwrap_or_else(|| usual_key.to_owned());
    if reader::is_blank(&value) {
        written.shift_remove(&key);
    } else {
        written.insert(key, value);
    }
}

/// The items that the form does not show, such as typed checks, follow the lines.
fn set_lines(
    written: &mut Map<String, Value>,
    field: Field,
    lines: &[String],
) -> Result<(), String> {
    let mut items: Vec<_> = lines.iter().map(|line| json!(line)).collect();
    if let Some(key) = key_in(written, field) {
        if field == Field::Files && written[&key].is_object() {
            return Err("its `files` hold their own text, so edit them in the file".into());
        }
        let others = reader::items(&written[&key]).iter();
        items.extend(others.filter(|item| as_line(item).is_none()).cloned());
    }
    set(written, field, items.into());
    Ok(())
}

/// Changes a trigger query, under the keys that it has.
pub fn write_query(written: &mut Map<String, Value>, request: &str, should_trigger: bool) {
    set(written, Field::Prompt, json!(request));
    set(written, Field::ShouldTrigger, json!(should_trigger));
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn an_edit_keeps_the_cases_own_keys_and_what_the_form_hides() {
        let typed = json!({"type": "file_exists", "path": "a"});
        let mut written =
            json!({"id": 7, "question": "Q", "expectations": [typed, "A"], "owner": "x"});
        let case = reader::read_case(&written, Case::new("7", &Path::new("e").into())).unwrap();
        let before = CaseFields::of(&written, &case);
        let mut after = before.clone();
        after.prompt = "R".into();
        after.assertions.push("B".into());
        after.replies.push("And then?".into());
        after
            .write_to(written.as_object_mut().unwrap(), &before)
            .unwrap();
        let expected = json!({
            "id": 7, "question": "R", "expectations": ["A", "B", typed], "owner": "x",
            "turns": ["And then?"],
        });
        assert_eq!(written, expected);
    }
}
