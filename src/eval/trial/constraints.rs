//! Checks a case's constraints against what its run did.

use serde_json::{Map, Value, json};

use super::execute::{Execution, canonical_tool_name};
use super::outcome::Grade;
use super::workspace::Workspace;
use crate::analysis::cases::{Case, Constraint, Expectation, Subject};
use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::base::encoding::decode_lossy;
use crate::base::schema;
use crate::base::text::{count, did_you_mean, excerpt, json_in, plain};
use crate::eval::Status;

/// Folders that tools keep for themselves. A wildcard looks inside one only if it names it.
const TOOL_FOLDERS: [&str; 3] = [".git", "node_modules", ".venv"];

/// All that a constraint can look at.
pub struct Evidence<'a> {
    pub snapshot: &'a Snapshot,
    pub case: &'a Case,
    pub execution: &'a Execution,
    pub workspace: &'a Workspace,
}

struct Observation {
    holds: bool,
    /// What was found, in words.
    found: String,
}

impl Evidence<'_> {
    /// A constraint that cannot be checked fails.
    pub fn check(&self, constraint: &Constraint) -> Grade {
        let observation = match constraint {
            Constraint::Unreadable(why) => Err(why.clone()),
            Constraint::Throws(expected) => Ok(self.throws(expected)),
            Constraint::Called {
                tool,
                with,
                min,
                max,
            } => self.called(tool, with.as_deref(), *min, *max),
            Constraint::Order(tools) => self.called_in_order(tools),
            Constraint::Holds(subject, expectation) => self.meets(subject, expectation),
        };
        match observation {
            Ok(Observation { holds: true, found }) => Grade::new(Status::Pass, found),
            Ok(Observation { found, .. }) => Grade::new(Status::Fail, found),
            Err(why) => Grade::new(Status::Fail, why),
        }
    }

    /// `expected` is a kind of failure, or a part of its message.
    fn throws(&self, expected: &str) -> Observation {
        match &self.execution.outcome {
            Ok(_) => Observation {
                holds: false,
                found: "it succeeded".into(),
            },
            Err(failure) => Observation {
                holds: json!(failure.kind) == *expected || failure.message.contains(expected),
                found: failure.message.clone(),
            },
        }
    }

    /// A refused call counts against `max`, and does not count towards `min`.
    fn called(
        &self,
        tool: &str,
        args_pattern: Option<&str>,
        min: u64,
        max: Option<u64>,
    ) -> Result<Observation, String> {
        let tool = self.known_tool(tool)?;
        let mut tried = 0;
        let mut refused = 0;
        for call in self.execution.calls.iter().filter(|call| call.name == tool) {
            if let Some(pattern) = args_pattern
                && !matches(pattern, &call.args.to_string())?
            {
                continue;
            }
            tried += 1;
            if call.was_refused {
                refused += 1;
            }
        }
        let mut found = count(tried as usize, "call");
        if refused > 0 {
            found += &format!(", {refused} of them refused");
        }
        Ok(Observation {
            holds: tried - refused >= min && max.is_none_or(|max| tried <= max),
            found,
        })
    }

    /// Each tool was called, and their first calls came in this order.
    fn called_in_order(&self, tools: &[String]) -> Result<Observation, String> {
        let called: Vec<_> = self
            .execution
            .calls
            .iter()
            .map(|call| call.name.as_str())
            .collect();
        let mut first_calls = Vec::new();
        for tool in tools {
            let tool = self.known_tool(tool)?;
            first_calls.push(called.iter().position(|name| *name == tool));
        }
        Ok(Observation {
            holds: first_calls.iter().all(Option::is_some) && first_calls.is_sorted(),
            found: format!("the calls were [{}]", excerpt(&called.join(", "), 200)),
        })
    }

    /// Refuses a misspelt name, which would make `not_called` a check that cannot fail.
    fn known_tool<'n>(&self, name: &'n str) -> Result<&'n str, String> {
        let near_builtin: Option<&str> = tools::suggest_builtin(name);
        // An MCP server's tool, or one of another agent's own.
        let is_foreign = name.contains("__")
            || (name.starts_with(char::is_uppercase)
                && !name.contains('(')
                && near_builtin.is_none());
        if tools::callee(self.snapshot, name).is_some()
            || self.case.mocks.contains_key(name)
            || is_foreign
        {
            return Ok(canonical_tool_name(name));
        }
        let hint = did_you_mean(name, self.snapshot.names().chain(near_builtin));
        Err(format!("`{name}` is no tool or skill here{hint}"))
    }

    fn meets(&self, subject: &Subject, expectation: &Expectation) -> Result<Observation, String> {
        let Some(value) = self.look_up(subject) else {
            return Ok(Observation {
                holds: *expectation == Expectation::Exists(false),
                found: "it is absent".into(),
            });
        };
        let holds = match expectation {
            Expectation::Exists(wanted) => *wanted,
            Expectation::Equals(wanted) => json_equals(&value, wanted),
            // A list stands for each of its items, unless that very list is there.
            Expectation::Contains(list @ Value::Array(items), wanted)
                if !items.is_empty() && !contains(&value, list) =>
            {
                items.iter().all(|item| contains(&value, item) == *wanted)
            }
            Expectation::Contains(part, wanted) => contains(&value, part) == *wanted,
            Expectation::Matches(pattern, wanted) => matches(pattern, &plain(&value))? == *wanted,
            Expectation::Schema(schema) => match schema_violation(schema, &value) {
                Some(found) => {
                    return Ok(Observation {
                        holds: false,
                        found,
                    });
                }
                None => true,
            },
        };
        Ok(Observation {
            holds,
            found: format!("got {}", excerpt(&value.to_string(), 200)),
        })
    }

    fn look_up(&self, subject: &Subject) -> Option<Value> {
        match subject {
            Subject::Result(pointer) => self.result_at(pointer),
            Subject::File(pattern) => self.file_text(pattern).map(Value::String),
            Subject::FileNames => {
                let files = self.workspace.produced_files();
                Some(Value::String(
                    files.into_iter().map(|file| file.name + "\n").collect(),
                ))
            }
            Subject::Calls => {
                let calls = self.execution.calls.iter();
                let lines = calls.map(|call| format!("{} {}\n", call.name, call.args));
                Some(Value::String(lines.collect()))
            }
        }
    }

    fn result_at(&self, pointer: &str) -> Option<Value> {
        let result = self.execution.outcome.as_ref().ok()?;
        if let Some(value) = result.pointer(pointer) {
            return Some(value.clone());
        }
        // A markdown skill with no `returns` gives its JSON as text.
        json_in(result.as_str()?)?.pointer(pointer).cloned()
    }

    /// The text of the first file that has this path, or that fits it as a glob.
    fn file_text(&self, pattern: &str) -> Option<String> {
        let pattern = pattern.trim_start_matches("./");
        let glob = globset::Glob::new(pattern).map(|glob| glob.compile_matcher());
        let is_tool_folder = |part: &str| TOOL_FOLDERS.contains(&part) && !pattern.contains(part);
        let bytes = self.workspace.read_first(|path| {
            let fits_glob = glob.as_ref().is_ok_and(|glob| glob.is_match(path));
            path == pattern || (fits_glob && !path.split('/').any(is_tool_folder))
        })?;
        Some(decode_lossy(&bytes))
    }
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

fn matches(pattern: &str, text: &str) -> Result<bool, String> {
    fancy_regex::Regex::new(pattern)
        .and_then(|pattern| pattern.is_match(text))
        .map_err(|error| format!("the pattern gave up: {error}"))
}
