//! Checks a constraint against what a run did.

use serde_json::Value;

use super::perform::{Performance, canonical};
use super::scratch::Folder;
use crate::analysis::cases::{Case, Constraint, Expectation, Subject};
use crate::analysis::project::Snapshot;
use crate::base::encoding::Decoded;
use crate::base::text::{did_you_mean, excerpt, plain};

const TOOLS_OWN: [&str; 3] = [".git", "node_modules", ".venv"];

pub struct Evidence<'a> {
    pub snapshot: &'a Snapshot,
    pub case: &'a Case,
    pub run: &'a Performance,
    pub folder: &'a Folder,
}

/// JSON has one kind of number: 3 is 3.0.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() || b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len()
                && a.iter()
                    .all(|(key, a)| b.get(key).is_some_and(|b| same(a, b)))
        }
        _ => a == b,
    }
}

fn contains(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::String(text), _) => text.contains(&plain(part)),
        (Value::Array(items), _) => {
            same(whole, part) || items.iter().any(|item| contains(item, part))
        }
        (Value::Object(map), Value::Object(pairs))
            if pairs
                .iter()
                .all(|(key, value)| map.get(key).is_some_and(|own| same(own, value))) =>
        {
            true
        }
        (Value::Object(map), _) => map.iter().any(|(key, value)| {
            part.as_str().is_some_and(|part| key.contains(part)) || contains(value, part)
        }),
        (_, Value::String(text)) => whole.to_string().contains(text),
        _ => same(whole, part),
    }
}

fn matches(pattern: &str, text: &str) -> Result<bool, String> {
    fancy_regex::Regex::new(pattern)
        .and_then(|pattern| pattern.is_match(text))
        .map_err(|error| format!("the pattern gave up: {error}"))
}

impl Evidence<'_> {
    fn look_up(&self, subject: &Subject) -> Option<Value> {
        match subject {
            Subject::Result(pointer) => {
                let result = self.run.outcome.as_ref().ok()?;
                // A markdown skill with no `returns` gives its JSON as text.
                result.pointer(pointer).cloned().or_else(|| {
                    crate::base::text::json_in(result.as_str()?)?
                        .pointer(pointer)
                        .cloned()
                })
            }
            Subject::File(name) => {
                let glob = globset::Glob::new(name.trim_start_matches("./"))
                    .ok()
                    .map(|glob| glob.compile_matcher());
                // A wildcard is after what the skill made, and not what its tools keep.
                let fits = |path: &str| {
                    path == name.trim_start_matches("./")
                        || (glob.as_ref().is_some_and(|glob| glob.is_match(path))
                            && path
                                .split('/')
                                .all(|part| name.contains(part) || !TOOLS_OWN.contains(&part)))
                };
                let bytes = self.folder.find(fits)?;
                Some(Decoded::new(bytes).text.into())
            }
            Subject::FileNames => Some(
                self.folder
                    .produced()
                    .into_iter()
                    .map(|(name, _)| name + "\n")
                    .collect::<String>()
                    .into(),
            ),
            Subject::Calls => Some(
                self.run
                    .calls
                    .iter()
                    .map(|call| format!("{} {}\n", call.name, call.args))
                    .collect::<String>()
                    .into(),
            ),
        }
    }

    /// A slip in a name would make `not_called` a check that cannot fail.
    fn known<'n>(&self, tool: &'n str) -> Result<&'n str, String> {
        let slip = crate::analysis::profile::tools::slip(tool);
        let is_foreign = tool.contains("__")
            || (tool.starts_with(char::is_uppercase) && !tool.contains('(') && slip.is_none());
        match crate::analysis::profile::tools::callee(self.snapshot, tool).is_some()
            || self.case.mocks.contains_key(tool)
            || is_foreign
        {
            true => Ok(canonical(tool)),
            false => Err(format!(
                "`{tool}` is no tool or skill here{}",
                did_you_mean(
                    tool,
                    self.snapshot
                        .names()
                        .chain(slip.map(|name| -> &str { name }))
                )
            )),
        }
    }

    /// What was found: `Ok` if the constraint holds.
    pub fn check(&self, constraint: &Constraint) -> Result<String, String> {
        let (holds, found) = match constraint {
            Constraint::Unreadable(why) => (false, why.clone()),
            Constraint::Throws(what) => match &self.run.outcome {
                Ok(_) => (false, "it succeeded".into()),
                Err(failure) => (
                    serde_json::json!(failure.kind) == **what || failure.message.contains(what),
                    failure.message.clone(),
                ),
            },
            Constraint::Called {
                tool,
                with,
                min,
                max,
            } => {
                let (tool, mut tried, mut made) = (self.known(tool)?, 0, 0);
                for call in self.run.calls.iter().filter(|call| call.name == tool) {
                    if with
                        .as_ref()
                        .map_or(Ok(true), |with| matches(with, &call.args.to_string()))?
                    {
                        (tried, made) = (tried + 1, made + u64::from(!call.was_refused));
                    }
                }
                let refused = if tried > made {
                    format!(", {} of them refused", tried - made)
                } else {
                    String::new()
                };
                (
                    made >= *min && max.is_none_or(|max| tried <= max),
                    crate::base::text::count(tried as usize, "call") + &refused,
                )
            }
            Constraint::Order(tools) => {
                let wanted = tools
                    .iter()
                    .map(|tool| self.known(tool))
                    .collect::<Result<Vec<_>, _>>()?;
                let firsts: Option<Vec<_>> = wanted
                    .iter()
                    .map(|tool| self.run.calls.iter().position(|call| call.name == *tool))
                    .collect();
                let names: Vec<_> = self
                    .run
                    .calls
                    .iter()
                    .map(|call| call.name.as_str())
                    .collect();
                (
                    firsts.is_some_and(|firsts| firsts.is_sorted()),
                    format!("the calls were [{}]", excerpt(&names.join(", "), 200)),
                )
            }
            Constraint::Holds(subject, expectation) => {
                let Some(value) = self.look_up(subject) else {
                    return if *expectation == Expectation::Exists(false) {
                        Ok("it is absent".into())
                    } else {
                        Err("it is absent".into())
                    };
                };
                let parsed = || value.as_str().and_then(crate::base::text::json_in);
                let holds = match expectation {
                    Expectation::Exists(wanted) => *wanted,
                    Expectation::Equals(wanted) => same(&value, wanted),
                    // A list stands for each of its items, unless that very list is there.
                    Expectation::Contains(part @ Value::Array(parts), wanted)
                        if !parts.is_empty() && !contains(&value, part) =>
                    {
                        parts.iter().all(|part| contains(&value, part) == *wanted)
                    }
                    Expectation::Contains(part, wanted) => contains(&value, part) == *wanted,
                    Expectation::Matches(pattern, wanted) => {
                        matches(pattern, &plain(&value))? == *wanted
                    }
                    Expectation::Schema(schema) => {
                        match crate::base::schema::violations(schema, &value).first() {
                            Some(_)
                                if parsed().is_some_and(|json| {
                                    crate::base::schema::violations(schema, &json).is_empty()
                                }) =>
                            {
                                true
                            }
                            Some(fault) => return Err(fault.clone()),
                            None => true,
                        }
                    }
                };
                (holds, format!("got {}", excerpt(&value.to_string(), 200)))
            }
        };
        if holds { Ok(found) } else { Err(found) }
    }
}
