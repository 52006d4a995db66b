//! Reads constraints as skilldeck's own `constraints` list has them.

use serde_json::{Map, Value};

use super::{Bounds, CallFilter, Constraint, Expectation, Subject, Unit};
use crate::analysis::skill::strings;
use crate::base::schema;
use crate::base::text::{did_you_mean, excerpt};

/// All that a written constraint may hold.
const KEYS: [&str; 24] = [
    "equals",
    "contains",
    "not_contains",
    "matches",
    "not_matches",
    "schema",
    "min_length",
    "max_length",
    "min_words",
    "max_words",
    "min_lines",
    "max_lines",
    "command",
    "path",
    "file",
    "no_file",
    "called",
    "not_called",
    "with",
    "min",
    "max",
    "order",
    "throws",
    "description",
];

/// Those of the keys that could mean nothing else in a case.
const UNMISTAKABLE_KEYS: [&str; 8] = [
    "equals",
    "contains",
    "not_contains",
    "matches",
    "not_matches",
    "no_file",
    "called",
    "not_called",
];

/// The text itself, if it is a regular expression.
pub fn valid_regex(text: &str) -> Result<String, String> {
    match fancy_regex::Regex::new(text) {
        Ok(_) => Ok(text.to_owned()),
        Err(error) => Err(format!(
            "`{}` is no regular expression: {error}",
            excerpt(text, 80)
        )),
    }
}

impl Constraint {
    /// The constraints in one item of a case's `constraints`, which may hold several.
    pub fn parse(written: &Value) -> Vec<Self> {
        read(written).unwrap_or_else(|why| {
            let shown = excerpt(&written.to_string(), 80);
            vec![Self::Unreadable(format!("{shown}: {why}"))]
        })
    }

    /// The constraints in an item, if it is one and could not be another tool's check.
    pub(in crate::analysis::cases) fn recognise(written: &Value) -> Option<Vec<Self>> {
        let mut keys = written.as_object()?.keys();
        if !keys.any(|key| Self::is_unmistakable_key(key)) {
            return None;
        }
        read(written).ok()
    }

    pub(in crate::analysis::cases) fn is_unmistakable_key(key: &str) -> bool {
        UNMISTAKABLE_KEYS.contains(&key)
    }
}

fn read(written: &Value) -> Result<Vec<Constraint>, String> {
    let Value::Object(object) = written else {
        return Err(r#"a constraint is an object, such as {"contains": "x"}"#.into());
    };
    if let Some(key) = object.keys().find(|key| !KEYS.contains(&key.as_str())) {
        let hint = did_you_mean(key, KEYS);
        return Err(format!("`{key}` is no constraint{hint}"));
    }
    let subject = read_subject(object)?;
    let with = optional_text(object, "with")?;
    let with = with.map(valid_regex).transpose()?;

    let calls_to = |tool| CallFilter {
        tool,
        with: with.clone(),
    };

    let mut constraints = Vec::new();
    for (key, value) in object {
        if let Some(expectation) = read_expectation(key, value)? {
            constraints.push(Constraint::Holds(subject.clone(), expectation));
            continue;
        }
        match key.as_str() {
            "no_file" => {
                let file = Subject::File(text(key, value)?.to_owned());
                constraints.push(Constraint::Holds(file, Expectation::Exists(false)));
            }
            "called" => {
                let max = optional_number(object, "max")?;
                let min = optional_number(object, "min")?;
                for tool in tool_names(key, value)? {
                    constraints.push(Constraint::called(calls_to(tool), min, max));
                }
            }
            "not_called" => {
                // It has no effect here, but must still be well formed.
                optional_number(object, "max")?;
                for tool in tool_names(key, value)? {
                    constraints.push(Constraint::called(calls_to(tool), None, Some(0)));
                }
            }
            "order" => {
                let calls = tool_names(key, value)?.into_iter().map(CallFilter::any_to);
                constraints.push(Constraint::Order(calls.collect()));
            }
            "command" => constraints.push(Constraint::Command(text(key, value)?.to_owned())),
            "throws" => constraints.push(Constraint::Throws(text(key, value)?.to_owned())),
            // The other keys only qualify these.
            _ => {}
        }
    }
    if constraints.is_empty() {
        return Err("it checks nothing".into());
    }
    Ok(constraints)
}

fn read_subject(object: &Map<String, Value>) -> Result<Subject, String> {
    let file = optional_text(object, "file")?;
    let pointer = optional_text(object, "path")?;
    match (file, pointer) {
        (Some(_), Some(_)) => Err("give `file` or `path`, not both".into()),
        (Some(file), None) => Ok(Subject::File(file.to_owned())),
        (None, Some(dotted)) if !dotted.is_empty() && !dotted.starts_with('/') => Err(format!(
            "`path` is a JSON pointer, such as `/{}`",
            dotted.replace('.', "/")
        )),
        (None, pointer) => Ok(Subject::Result(pointer.unwrap_or_default().to_owned())),
    }
}

/// `None` if the key says nothing about the subject.
fn read_expectation(key: &str, value: &Value) -> Result<Option<Expectation>, String> {
    let at_least = || whole_number(key, value).map(Bounds::at_least);
    let at_most = || whole_number(key, value).map(Bounds::at_most);
    Ok(Some(match key {
        "min_length" => Expectation::Length(Unit::Length, at_least()?),
        "max_length" => Expectation::Length(Unit::Length, at_most()?),
        "min_words" => Expectation::Length(Unit::Words, at_least()?),
        "max_words" => Expectation::Length(Unit::Words, at_most()?),
        "min_lines" => Expectation::Length(Unit::Lines, at_least()?),
        "max_lines" => Expectation::Length(Unit::Lines, at_most()?),
        "equals" => Expectation::Equals(value.clone()),
        "contains" => Expectation::Contains(value.clone(), true),
        "not_contains" => Expectation::Contains(value.clone(), false),
        "matches" => Expectation::Matches(valid_regex(text(key, value)?)?, true),
        "not_matches" => Expectation::Matches(valid_regex(text(key, value)?)?, false),
        "schema" => match schema::why_invalid(value) {
            Some(fault) => return Err(fault),
            None => Expectation::Schema(value.clone()),
        },
        "file" => Expectation::Exists(true),
        _ => return Ok(None),
    }))
}

fn text<'a>(key: &str, value: &'a Value) -> Result<&'a str, String> {
    value
        .as_str()
        .ok_or_else(|| format!("`{key}` must be text"))
}

fn optional_text<'a>(object: &'a Map<String, Value>, key: &str) -> Result<Option<&'a str>, String> {
    object.get(key).map(|value| text(key, value)).transpose()
}

fn whole_number(key: &str, value: &Value) -> Result<u64, String> {
    value
        .as_u64()
        .ok_or_else(|| format!("`{key}` must be a whole number"))
}

fn optional_number(object: &Map<String, Value>, key: &str) -> Result<Option<u64>, String> {
    object.get(key).map(|it| whole_number(key, it)).transpose()
}

fn tool_names(key: &str, value: &Value) -> Result<Vec<String>, String> {
    let names = strings(value);
    if names.is_empty() {
        return Err(format!("`{key}` must name a tool"));
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}
