//! The six types of grader, as code.claude.com/docs/en/plugin-evals defines them.

use serde_json::Value;

use crate::analysis::cases::constraint::valid_regex;
use crate::analysis::cases::reader::keys;
use crate::analysis::cases::{CallFilter, Case, Constraint, Expectation, Subject};
use crate::analysis::project::Snapshot;
use crate::base::disk;
use crate::base::text::{did_you_mean, excerpt, fenced};

const MAX_BASELINE_CHARS: usize = 30_000;
const TEXT_SETTINGS: [&str; 10] = [
    "type",
    "arm",
    "pattern",
    "flags",
    "match",
    "tool",
    "input_match",
    "path",
    "criteria",
    "baseline_file",
];

/// One check of a case. Its `type` decides which other settings it has.
pub struct Grader<'a> {
    pub settings: &'a Value,
    /// Empty for a grader in `case.yaml`.
    pub body: &'a str,
}

impl Grader<'_> {
    pub fn add_to(&self, case: &mut Case, snapshot: &Snapshot) -> Result<(), String> {
        self.refuse_bad_settings()?;
        let mut add = |constraint: Constraint| {
            let text = constraint.to_string();
            case.constraints.push(constraint);
            text
        };
        let text = match self.required("type")? {
            "regex" => add(self.regex()?),
            "tool_used" => add(self.tool_used()?),
            "tool_order" => add(self.tool_order()?),
            "file_exists" => add(self.file_exists()?),
            "llm" => {
                let criteria = self.criteria()?;
                case.graded_files
                    .extend(self.path_under("focus").map(str::to_owned));
                case.assertions.push(criteria.clone());
                criteria
            }
            "baseline" => {
                let criteria = self.against_baseline(case, snapshot)?;
                case.rubric.push(criteria.clone());
                criteria
            }
            other => return Err(format!("`{other}` is no type of grader")),
        };
        if self.text("arm") == Some("with-only") {
            case.weights.insert(text, 0.0);
        } else if let Some(weight) = self.settings["weight"].as_f64() {
            case.weights.insert(text, weight.max(0.0));
        }
        Ok(())
    }

    /// A setting that is passed over could make a check that cannot fail.
    fn refuse_bad_settings(&self) -> Result<(), String> {
        for (key, value) in self.settings.as_object().into_iter().flatten() {
            let is_source = value.is_string() || value["path"].is_string();
            let (fits, wanted) = match key.as_str() {
                "min" | "max" => (value.is_u64(), "a whole number"),
                "weight" => (value.is_number(), "a number"),
                "exists" => (value.is_boolean(), "true or false"),
                "target" | "focus" => (is_source, "a name, or {source: file, path: PATH}"),
                "before" | "after" => (is_tool(value), "a tool, or {tool, input_match}"),
                key if TEXT_SETTINGS.contains(&key) => (value.is_string(), "text"),
                key if keys::is_label(key) => continue,
                key => {
                    let hint = did_you_mean(key, TEXT_SETTINGS);
                    return Err(format!("`{key}` is no setting of a grader{hint}"));
                }
            };
            if !fits && !value.is_null() {
                return Err(format!("`{key}` must be {wanted}"));
            }
        }
        Ok(())
    }

    fn regex(&self) -> Result<Constraint, String> {
        let subject = match (self.path_under("target"), self.text("target")) {
            (Some(path), _) => Subject::File(path.to_owned()),
            (None, None | Some("last_message")) => Subject::Result(String::new()),
            (None, Some("files")) => Subject::NewFileNames,
            (None, Some("trace")) => Subject::Trace,
            (None, Some("mock_calls")) => Subject::MockCalls,
            (None, Some(other)) => return Err(format!("`{other}` is no target")),
        };
        let pattern = self.pattern()?;
        let expectation = match self.text("match") {
            None | Some("contains") => Expectation::Matches(pattern, true),
            Some("not_contains") => Expectation::Matches(pattern, false),
            Some(other) => match other.strip_prefix("count:").map(|it| it.trim().parse()) {
                Some(Ok(times)) => Expectation::MatchCount(pattern, times),
                _ => {
                    return Err(format!(
                        "`match: {other}` is not contains, not_contains or count:N"
                    ));
                }
            },
        };
        Ok(Constraint::Holds(subject, expectation))
    }

    /// The pattern, with those of its JavaScript flags that affect whether it matches. Beside a
    /// `pattern`, the body is a remark.
    fn pattern(&self) -> Result<String, String> {
        let pattern = match self.text("pattern") {
            Some(pattern) => pattern,
            None => self.body_or("pattern")?,
        };
        let mut flags = self.text("flags").unwrap_or_default().to_owned();
        flags.retain(|flag| "ims".contains(flag));
        if flags.is_empty() {
            valid_regex(pattern)
        } else {
            valid_regex(&format!("(?{flags}){pattern}"))
        }
    }

    fn tool_used(&self) -> Result<Constraint, String> {
        let min = self.settings["min"].as_u64();
        let max = self.settings["max"].as_u64();
        Ok(Constraint::called(call_filter(self.settings)?, min, max))
    }

    fn tool_order(&self) -> Result<Constraint, String> {
        let before = call_filter(&self.settings["before"])?;
        let after = call_filter(&self.settings["after"])?;
        Ok(Constraint::Order(vec![before, after]))
    }

    fn file_exists(&self) -> Result<Constraint, String> {
        let file = Subject::NewFile(self.required("path")?.to_owned());
        let is_wanted = self.settings["exists"] != false;
        Ok(Constraint::Holds(file, Expectation::Exists(is_wanted)))
    }

    /// What a model is to judge.
    fn criteria(&self) -> Result<String, String> {
        let criteria = self.body_or("criteria")?;
        Ok(match self.path_under("focus") {
            Some(path) => format!("In the file {path}: {criteria}"),
            None => criteria.to_owned(),
        })
    }

    fn against_baseline(&self, case: &mut Case, snapshot: &Snapshot) -> Result<String, String> {
        let criteria = self.criteria()?;
        let Some(name) = self.text("baseline_file") else {
            return Ok(criteria);
        };
        let path = disk::normalize(&case.path.with_file_name(name));
        if !snapshot.has_file(&path) {
            return Err(format!("its `baseline_file` {name} does not exist"));
        }
        let reference = excerpt(&snapshot.read(&path)?, MAX_BASELINE_CHARS);
        case.other_sources.push(path);
        Ok(format!(
            "{criteria}\nIt does that at least as well as this reference run:\n{}",
            fenced("reference", &reference)
        ))
    }

    /// The path of a setting that is written `{path: PATH}`.
    fn path_under(&self, key: &str) -> Option<&str> {
        self.settings.get(key)?.get("path")?.as_str()
    }

    /// A grader's main text is its body if it has one, and otherwise this setting.
    fn body_or(&self, key: &str) -> Result<&str, String> {
        if self.body.is_empty() {
            self.required(key)
        } else {
            Ok(self.body)
        }
    }

    fn required(&self, key: &str) -> Result<&str, String> {
        self.text(key)
            .ok_or_else(|| format!("the grader has no `{key}`"))
    }

    fn text(&self, key: &str) -> Option<&str> {
        self.settings.get(key)?.as_str()
    }
}

fn is_tool(written: &Value) -> bool {
    match written {
        Value::Object(keys) => keys.keys().all(|key| key == "tool" || key == "input_match"),
        other => other.is_string(),
    }
}

/// From a tool's name, or from `{tool, input_match}`.
fn call_filter(written: &Value) -> Result<CallFilter, String> {
    let tool = match written.get("tool").unwrap_or(written).as_str() {
        Some("Skill") => "skill-load",
        Some(name) => name,
        None => return Err("the grader names no tool".into()),
    };
    Ok(CallFilter {
        tool: tool.to_owned(),
        with: written["input_match"]
            .as_str()
            .map(valid_regex)
            .transpose()?,
    })
}
