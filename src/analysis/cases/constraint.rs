//! What a case demands, in ways that code can check.

use serde_json::Value;

use crate::base::text::{did_you_mean, excerpt};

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
    /// `with` is a pattern that the arguments, as JSON, must match.
    Called {
        tool: String,
        with: Option<String>,
        min: u64,
        max: Option<u64>,
    },
    Order(Vec<String>),
    /// The run must fail, with this kind or with this in its message.
    Throws(String),
    /// It is reported as failed, never passed over.
    Unreadable(String),
}

pub fn pattern(text: &str) -> Result<String, String> {
    fancy_regex::Regex::new(text)
        .map(|_| text.to_owned())
        .map_err(|error| format!("`{}` is no regular expression: {error}", excerpt(text, 80)))
}

impl Constraint {
    /// One written object may hold several.
    pub fn parse(written: &Value) -> Vec<Self> {
        Self::read(written).unwrap_or_else(|why| {
            vec![Self::Unreadable(format!(
                "{}: {why}",
                excerpt(&written.to_string(), 80)
            ))]
        })
    }

    /// Whether this key of a case is a constraint, or a list of them, outside `constraints`.
    pub fn is_misplaced(key: &str, value: &Value) -> bool {
        const TELLING: [&str; 8] = [
            "equals",
            "contains",
            "not_contains",
            "matches",
            "not_matches",
            "no_file",
            "called",
            "not_called",
        ];
        let is_list = || {
            value.as_array().is_some_and(|items| {
                !items.is_empty()
                    && items
                        .iter()
                        .all(|item| Self::read(item).is_ok() && item.get("file").is_none())
            })
        };
        TELLING.contains(&key)
            || (matches!(key, "checks" | "asserts" | "expect" | "expected") && is_list())
    }

    fn read(written: &Value) -> Result<Vec<Self>, String> {
        let map = written
            .as_object()
            .ok_or("a constraint is an object, such as {\"contains\": \"x\"}")?;
        if let Some(key) = map.keys().find(|key| !KEYS.contains(&key.as_str())) {
            return Err(format!(
                "`{key}` is no constraint{}",
                did_you_mean(key, KEYS)
            ));
        }
        let text = |key: &str| {
            map.get(key)
                .map(|value| {
                    value
                        .as_str()
                        .map(str::to_owned)
                        .ok_or(format!("`{key}` must be text"))
                })
                .transpose()
        };
        let number = |key: &str| {
            map.get(key)
                .map(|value| {
                    value
                        .as_u64()
                        .ok_or(format!("`{key}` must be a whole number"))
                })
                .transpose()
        };
        let subject = match (text("file")?, text("path")?) {
            (Some(_), Some(_)) => return Err("give `file` or `path`, not both".into()),
            (Some(file), _) => Subject::File(file),
            (_, Some(path)) if !path.is_empty() && !path.starts_with('/') => {
                return Err(format!(
                    "`path` is a JSON pointer, such as `/{}`",
                    path.replace('.', "/")
                ));
            }
            (_, path) => Subject::Result(path.unwrap_or_default()),
        };
        let (with, mut all) = (
            text("with")?.as_deref().map(pattern).transpose()?,
            Vec::new(),
        );
        for (key, value) in map {
            let holds = |expectation| Self::Holds(subject.clone(), expectation);
            let word = || text(key).map(Option::unwrap_or_default);
            let names = || match crate::analysis::skill::strings(value) {
                names if names.is_empty() => Err(format!("`{key}` must name a tool")),
                names => Ok(names.into_iter().map(str::to_owned).collect::<Vec<_>>()),
            };
            match key.as_str() {
                "equals" => all.push(holds(Expectation::Equals(value.clone()))),
                "contains" | "not_contains" => all.push(holds(Expectation::Contains(
                    value.clone(),
                    key == "contains",
                ))),
                "matches" | "not_matches" => all.push(holds(Expectation::Matches(
                    pattern(&word()?)?,
                    key == "matches",
                ))),
                "schema" => all.push(
                    crate::base::schema::fault(value)
                        .map_or(Ok(holds(Expectation::Schema(value.clone()))), Err)?,
                ),
                "file" => all.push(holds(Expectation::Exists(true))),
                "no_file" => all.push(Self::Holds(
                    Subject::File(word()?),
                    Expectation::Exists(false),
                )),
                "called" | "not_called" => {
                    let (min, max) = match (key.as_str(), number("max")?) {
                        ("called", max) => {
                            (number("min")?.unwrap_or(u64::from(max != Some(0))), max)
                        }
                        _ => (0, Some(0)),
                    };
                    all.extend(names()?.into_iter().map(|tool| Self::Called {
                        tool,
                        with: with.clone(),
                        min,
                        max,
                    }));
                }
                "order" => all.push(Self::Order(names()?)),
                "throws" => all.push(Self::Throws(word()?)),
                _ => {}
            }
        }
        if all.is_empty() {
            Err("it checks nothing".into())
        } else {
            Ok(all)
        }
    }
}

impl std::fmt::Display for Constraint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let brief = |value: &Value| excerpt(&value.to_string(), 120);
        match self {
            Self::Holds(subject, expectation) => {
                let subject = match subject {
                    Subject::Result(pointer) if pointer.is_empty() => "the result",
                    Subject::Result(name) | Subject::File(name) => name,
                    Subject::FileNames => "the list of files",
                    Subject::Calls => "the list of calls",
                };
                match expectation {
                    Expectation::Equals(value) => write!(f, "{subject} equals {}", brief(value)),
                    Expectation::Contains(value, wanted) => write!(
                        f,
                        "{subject} {} {}",
                        if *wanted {
                            "contains"
                        } else {
                            "does not contain"
                        },
                        brief(value)
                    ),
                    Expectation::Matches(pattern, wanted) => write!(
                        f,
                        "{subject} {} /{}/",
                        if *wanted { "matches" } else { "does not match" },
                        excerpt(pattern, 80)
                    ),
                    Expectation::Schema(schema) => write!(f, "{subject} fits {}", brief(schema)),
                    Expectation::Exists(wanted) => {
                        write!(
                            f,
                            "{subject} {}",
                            if *wanted { "exists" } else { "does not exist" }
                        )
                    }
                }
            }
            Self::Called {
                tool,
                with,
                min,
                max,
            } => {
                let how = match (min, max) {
                    (_, Some(0)) => "not called".into(),
                    (1, None) => "called".into(),
                    (_, None) => format!("called at least {min} times"),
                    (_, Some(max)) => format!("called {min} to {max} times"),
                };
                write!(
                    f,
                    "{tool} is {how}{}",
                    with.as_ref()
                        .map(|with| format!(" with /{with}/"))
                        .unwrap_or_default()
                )
            }
            Self::Order(tools) => write!(f, "calls come in the order {}", tools.join(", ")),
            Self::Throws(what) => write!(f, "the run fails with {what}"),
            Self::Unreadable(_) => f.write_str("a constraint cannot be read"),
        }
    }
}
