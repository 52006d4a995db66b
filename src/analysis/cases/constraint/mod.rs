//! What a case demands of a run, in ways that code can check without a model.

mod read;

use std::fmt;

use serde_json::Value;

pub use read::valid_regex;

use crate::base::text::excerpt;

/// The part of a run that an [`Expectation`] is about.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    /// A JSON pointer into the result; empty for all of it.
    Result(String),
    /// The files that have this path, or fit it as a glob.
    File(String),
    /// The same, among only those that were not there before the run.
    NewFile(String),
    /// The list of the files in this folder.
    Folder(String),
    /// The paths of the files that were not there before the run, one a line.
    NewFileNames,
    /// The tool calls, one a line.
    Calls,
    /// The calls that a mock answered, with the answers.
    MockCalls,
    /// The whole session, in the JSON lines of Claude Code.
    Trace,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Expectation {
    Equals(Value),
    Contains(Value, bool),
    /// The text is there in upper or lower case, or is not.
    Mentions(String, bool),
    Matches(String, bool),
    /// The pattern is found exactly this often.
    MatchCount(String, u64),
    Length(Unit, Bounds),
    Schema(Value),
    Exists(bool),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// Characters of a text, or items of a list.
    Length,
    Words,
    Lines,
}

/// Both ends are included.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    pub min: u64,
    pub max: Option<u64>,
}

impl Bounds {
    pub fn at_least(min: u64) -> Self {
        Self { min, max: None }
    }

    pub fn at_most(max: u64) -> Self {
        Self {
            min: 0,
            max: Some(max),
        }
    }

    pub fn include(self, number: u64) -> bool {
        number >= self.min && self.max.is_none_or(|max| number <= max)
    }
}

/// Some of the calls to one tool.
#[derive(Clone, Debug, PartialEq)]
pub struct CallFilter {
    pub tool: String,
    /// Only the calls count whose arguments, as JSON, match this regular expression.
    pub with: Option<String>,
}

impl CallFilter {
    pub fn any_to(tool: impl Into<String>) -> Self {
        Self {
            tool: tool.into(),
            with: None,
        }
    }
}

/// What a run can use up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Resource {
    Turns,
    Tokens,
    ToolCalls,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Constraint {
    Holds(Subject, Expectation),
    /// How many calls there are.
    Called(CallFilter, Bounds),
    /// The first of each of these calls come in this order.
    Order(Vec<CallFilter>),
    /// The arguments of every call to the tool fit the schema.
    CallsFit {
        tool: String,
        schema: Value,
    },
    /// The model loads one of these skills.
    Loads(Vec<String>),
    DoesNotLoad(String),
    /// The run uses no more than this.
    Within(Resource, u64),
    /// The shell command succeeds in the folder that the run left.
    Command(String),
    /// The run must fail, with this kind or with this in its message.
    Throws(String),
    /// With its author's words for it.
    Described(String, Box<Constraint>),
    /// Why a constraint could not be read. It is reported as failed, never passed over.
    Unreadable(String),
}

impl Constraint {
    /// Without a `min`, one call is demanded, unless `max` forbids any.
    pub(super) fn called(filter: CallFilter, min: Option<u64>, max: Option<u64>) -> Self {
        let default_min = if max == Some(0) { 0 } else { 1 };
        let min = min.unwrap_or(default_min);
        Self::Called(filter, Bounds { min, max })
    }

    pub(super) fn of_result(expectation: Expectation) -> Self {
        Self::Holds(Subject::Result(String::new()), expectation)
    }

    /// Without its description.
    pub fn bare(&self) -> &Self {
        match self {
            Self::Described(_, constraint) => constraint.bare(),
            other => other,
        }
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Result(pointer) if pointer.is_empty() => f.write_str("the result"),
            Self::Result(name) | Self::File(name) => f.write_str(name),
            Self::NewFile(name) => write!(f, "a new {name}"),
            Self::Folder(name) => write!(f, "the folder {name}"),
            Self::NewFileNames => f.write_str("the list of new files"),
            Self::Calls => f.write_str("the list of calls"),
            Self::MockCalls => f.write_str("the list of mocked calls"),
            Self::Trace => f.write_str("the trace"),
        }
    }
}

impl Bounds {
    /// Such as "at most 1 line", or "2 to 5 lines".
    fn of(&self, unit: &str) -> String {
        match self.max.unwrap_or(self.min) {
            1 => format!("{self} {unit}"),
            _ => format!("{self} {unit}s"),
        }
    }
}

impl fmt::Display for Bounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.min, self.max) {
            (min, None) => write!(f, "at least {min}"),
            (0, Some(max)) => write!(f, "at most {max}"),
            (min, Some(max)) => write!(f, "{min} to {max}"),
        }
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = |value: &Value| excerpt(&value.to_string(), 120);
        let verb = |wanted: &bool| {
            if *wanted {
                "contains"
            } else {
                "does not contain"
            }
        };
        match self {
            Self::Equals(value) => write!(f, "equals {}", brief(value)),
            Self::Contains(value, wanted) => write!(f, "{} {}", verb(wanted), brief(value)),
            Self::Mentions(text, wanted) => {
                write!(f, "{} {:?}, in any case", verb(wanted), excerpt(text, 120))
            }
            Self::Matches(regex, true) => write!(f, "matches /{}/", excerpt(regex, 80)),
            Self::Matches(regex, false) => write!(f, "does not match /{}/", excerpt(regex, 80)),
            Self::MatchCount(regex, times) => {
                write!(f, "matches /{}/ exactly {times} times", excerpt(regex, 80))
            }
            Self::Length(Unit::Length, bounds) => write!(f, "has a length of {bounds}"),
            Self::Length(Unit::Words, bounds) => write!(f, "has {}", bounds.of("word")),
            Self::Length(Unit::Lines, bounds) => write!(f, "has {}", bounds.of("line")),
            Self::Schema(schema) => write!(f, "fits {}", brief(schema)),
            Self::Exists(true) => f.write_str("exists"),
            Self::Exists(false) => f.write_str("does not exist"),
        }
    }
}

impl fmt::Display for CallFilter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.with {
            Some(with) => write!(f, "{} with /{with}/", self.tool),
            None => f.write_str(&self.tool),
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Turns => "turns",
            Self::Tokens => "tokens",
            Self::ToolCalls => "tool calls",
        })
    }
}

/// The sentence that stands for it in a report.
impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Holds(subject, expectation) => write!(f, "{subject} {expectation}"),
            Self::Called(CallFilter { tool, with }, Bounds { min, max }) => {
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
            Self::Order(calls) => {
                let calls: Vec<_> = calls.iter().map(ToString::to_string).collect();
                write!(f, "calls come in the order {}", calls.join(", "))
            }
            Self::CallsFit { tool, .. } => write!(f, "every call to {tool} is as its mock expects"),
            Self::Loads(skills) => write!(f, "{} is loaded", skills.join(" or ")),
            Self::DoesNotLoad(skill) => write!(f, "{skill} is not loaded"),
            Self::Within(resource, max) => write!(f, "the run takes at most {max} {resource}"),
            Self::Command(command) => write!(f, "`{}` succeeds", excerpt(command, 120)),
            Self::Throws(what) => write!(f, "the run fails with {what}"),
            Self::Described(words, constraint) => {
                write!(f, "{} ({constraint})", words.trim_end_matches('.'))
            }
            Self::Unreadable(_) => f.write_str("a constraint cannot be read"),
        }
    }
}
