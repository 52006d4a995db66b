//! What a case demands of a run, in ways that code can check without a model.

use std::fmt;

use serde_json::{Map, Value};

use crate::analysis::skill::strings;
use crate::base::schema;
use crate::base::text::{did_you_mean, excerpt};

/// All that a written constraint may hold.
const KEYS: [&str; 17] = [
    "equals",
    "contains",
    "not_contains",
    "matches",
    "not_matches",
    "schema",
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

/// The part of a run that an [`Expectation`] is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// A JSON pointer into the result; empty for all of it.
    Result(String),
    File(String),
    /// The paths of the files produced, one a line.
    FileNames,
    /// The tool calls, one a line.
    Calls,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    Equals(Value),
    Contains(Value, bool),
    Matches(String, bool),
    Schema(Value),
    Exists(bool),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constraint {
    Holds(Subject, Expectation),
    /// The number of calls to a tool lies between `min` and `max`.
    Called {
        tool: String,
        /// Only the calls count whose arguments, as JSON, match this regular expression.
        with: Option<String>,
        min: u64,
        max: Option<u64>,
    },
    /// The first calls to these tools come in this order.
    Order(Vec<String>),
    /// The run must fail, with this kind or with this in its message.
    Throws(String),
    /// Why a constraint could not be read. It is reported as failed, never passed over.
    Unreadable(String),
}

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

    /// Without a `min`, one call is demanded, unless `max` forbids any.
    pub(super) fn called(
        tool: String,
        with: Option<String>,
        min: Option<u64>,
        max: Option<u64>,
    ) -> Self {
        let default_min = if max == Some(0) { 0 } else { 1 };
        Self::Called {
            tool,
            with,
            min: min.unwrap_or(default_min),
            max,
        }
    }

    /// Whether this key of a case is a constraint, or a list of them, outside `constraints`.
    pub(super) fn is_misplaced(key: &str, value: &Value) -> bool {
        if UNMISTAKABLE_KEYS.contains(&key) {
            return true;
        }
        if !matches!(key, "checks" | "asserts" | "expect" | "expected") {
            return false;
        }
        // `{"file": …}` may well be another tool's.
        let is_constraint = |item: &Value| read(item).is_ok() && item.get("file").is_none();
        value
            .as_array()
            .is_some_and(|items| !items.is_empty() && items.iter().all(is_constraint))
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
                    constraints.push(Constraint::called(tool, with.clone(), min, max));
                }
            }
            "not_called" => {
                // It has no effect here, but must still be well formed.
                optional_number(object, "max")?;
                for tool in tool_names(key, value)? {
                    constraints.push(Constraint::called(tool, with.clone(), None, Some(0)));
                }
            }
            "order" => constraints.push(Constraint::Order(tool_names(key, value)?)),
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
    Ok(Some(match key {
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

fn optional_number(object: &Map<String, Value>, key: &str) -> Result<Option<u64>, String> {
    match object.get(key).map(Value::as_u64) {
        None => Ok(None),
        Some(None) => Err(format!("`{key}` must be a whole number")),
        Some(number) => Ok(number),
    }
}

fn tool_names(key: &str, value: &Value) -> Result<Vec<String>, String> {
    let names = strings(value);
    if names.is_empty() {
        return Err(format!("`{key}` must name a tool"));
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Result(pointer) if pointer.is_empty() => "the result",
            Self::Result(pointer) => pointer,
            Self::File(name) => name,
            Self::FileNames => "the list of files",
            Self::Calls => "the list of calls",
        })
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = |value: &Value| excerpt(&value.to_string(), 120);
        match self {
            Self::Equals(value) => write!(f, "equals {}", brief(value)),
            Self::Contains(value, true) => write!(f, "contains {}", brief(value)),
            Self::Contains(value, false) => write!(f, "does not contain {}", brief(value)),
            Self::Matches(regex, true) => write!(f, "matches /{}/", excerpt(regex, 80)),
            Self::Matches(regex, false) => write!(f, "does not match /{}/", excerpt(regex, 80)),
            Self::Schema(schema) => write!(f, "fits {}", brief(schema)),
            Self::Exists(true) => f.write_str("exists"),
            Self::Exists(false) => f.write_str("does not exist"),
        }
    }
}

/// The sentence that stands for it in a report.
impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Holds(subject, expectation) => write!(f, "{subject} {expectation}"),
            Self::Called {
                tool,
                with,
                min,
                max,
            } => {
                match (min, max) {
                    (_, Some(0)) => write!(f, "{tool} is not called")?,
                    (1, None) => write!(f, "{tool} is called")?,
                    (_, None) => write!(f, "{tool} is called at least {min} times")?,
                    (_, Some(max)) => write!(f, "{tool} is called {min} to {max} times")?,
                }
                if let Some(with) = with {
                    write!(f, " with /{with}/")?;
                }
                Ok(())
            }
            Self::Order(tools) => write!(f, "calls come in the order {}", tools.join(", ")),
            Self::Throws(what) => write!(f, "the run fails with {what}"),
            Self::Unreadable(_) => f.write_str("a constraint cannot be read"),
        }
    }
}
