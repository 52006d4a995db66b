//! Compares a result, or a file's text, with what a constraint expects of it.

use serde_json::{Map, Value};

use crate::analysis::cases::{Expectation, Unit};
use crate::base::schema;
use crate::base::text::{excerpt, json_in, plain};

pub struct Observation {
    pub holds: bool,
    /// What was found, in words.
    pub found: String,
}

impl Observation {
    pub fn new(holds: bool, found: impl Into<String>) -> Self {
        Self {
            holds,
            found: found.into(),
        }
    }
}

/// Of several values, such as the files that fit a glob, one must meet a demand, and all must keep
/// a prohibition.
pub fn meet(values: &[Value], expectation: &Expectation) -> Result<Observation, String> {
    let mut first = None;
    for value in values {
        let observation = meets(value, expectation)?;
        if observation.holds != is_prohibition(expectation) {
            return Ok(observation);
        }
        first.get_or_insert(observation);
    }
    let is_wanted_absent = *expectation == Expectation::Exists(false);
    Ok(first.unwrap_or_else(|| Observation::new(is_wanted_absent, "it is absent")))
}

pub fn is_prohibition(expectation: &Expectation) -> bool {
    use Expectation::{Contains, Exists, Matches, Mentions};
    matches!(
        expectation,
        Contains(_, false) | Mentions(_, false) | Matches(_, false) | Exists(false)
    )
}

/// Whether it looks for something, and does not describe the whole value.
pub fn is_search(expectation: &Expectation) -> bool {
    use Expectation::{Contains, Matches, Mentions};
    matches!(expectation, Contains(..) | Mentions(..) | Matches(..))
}

fn meets(value: &Value, expectation: &Expectation) -> Result<Observation, String> {
    let holds = match expectation {
        Expectation::Exists(wanted) => *wanted,
        Expectation::Equals(wanted) => json_equals(value, wanted),
        // A list stands for each of its items, unless that very list is there.
        Expectation::Contains(list @ Value::Array(items), wanted)
            if !items.is_empty() && !contains(value, list) =>
        {
            items.iter().all(|item| contains(value, item) == *wanted)
        }
        Expectation::Contains(part, wanted) => contains(value, part) == *wanted,
        Expectation::Mentions(text, wanted) => {
            plain(value).to_lowercase().contains(&text.to_lowercase()) == *wanted
        }
        Expectation::Matches(pattern, wanted) => matches(pattern, &plain(value))? == *wanted,
        Expectation::MatchCount(pattern, wanted) => {
            let times = match_count(pattern, &plain(value)).map_err(gave_up)?;
            return Ok(Observation::new(times == *wanted, format!("got {times}")));
        }
        Expectation::Length(unit, bounds) => {
            let length = length_of(value, *unit) as u64;
            return Ok(Observation::new(
                bounds.include(length),
                format!("got {length}"),
            ));
        }
        Expectation::Schema(schema) => match schema_violation(schema, value) {
            Some(found) => return Ok(Observation::new(false, found)),
            None => true,
        },
    };
    Ok(Observation::new(
        holds,
        format!("got {}", excerpt(&value.to_string(), 200)),
    ))
}

fn length_of(value: &Value, unit: Unit) -> usize {
    let text = plain(value);
    match (unit, value) {
        (Unit::Length, Value::Array(items)) => items.len(),
        (Unit::Length, _) => text.trim().chars().count(),
        (Unit::Words, _) => text.split_whitespace().count(),
        (Unit::Lines, _) => text.trim().lines().count(),
    }
}

fn match_count(pattern: &str, text: &str) -> fancy_regex::Result<u64> {
    let mut times = 0;
    for found in fancy_regex::Regex::new(pattern)?.find_iter(text) {
        found?;
        times += 1;
    }
    Ok(times)
}

pub fn matches(pattern: &str, text: &str) -> Result<bool, String> {
    fancy_regex::Regex::new(pattern)
        .and_then(|pattern| pattern.is_match(text))
        .map_err(gave_up)
}

fn gave_up(error: fancy_regex::Error) -> String {
    format!("the pattern gave up: {error}")
}

/// The first way in which the value breaks the schema. Text passes if the JSON in it does.
fn schema_violation(schema: &Value, value: &Value) -> Option<String> {
    let violation = schema::violations(schema, value).into_iter().next()?;
    match value.as_str().and_then(json_in) {
        Some(json) if schema::violations(schema, &json).is_empty() => None,
        _ => Some(violation),
    }
}

/// Equality in which 3 is 3.0, since JSON has one kind of number.
fn json_equals(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| json_equals(a, b))
        }
        (Value::Object(a), Value::Object(b)) => a.len() == b.len() && has_entries(b, a),
        _ => a == b,
    }
}

fn has_entries(object: &Map<String, Value>, entries: &Map<String, Value>) -> bool {
    entries
        .iter()
        .all(|(key, value)| object.get(key).is_some_and(|own| json_equals(own, value)))
}

/// Whether `part` is somewhere in `whole`: as a substring, an item, some entries, or part of a key.
fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::String(text), _) => text.contains(&plain(part)),
        (Value::Array(items), _) => {
            json_equals(whole, part) || items.iter().any(|item| contains(item, part))
        }
        (Value::Object(object), Value::Object(entries)) if has_entries(object, entries) => true,
        (Value::Object(object), _) => object.iter().any(|(key, value)| {
            part.as_str().is_some_and(|part| key.contains(part)) || contains(value, part)
        }),
        (_, Value::String(text)) => whole.to_string().contains(text),
        _ => json_equals(whole, part),
    }
}
