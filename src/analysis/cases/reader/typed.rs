//! Checks that are written `{"type": …}`, as several runners have them.

use serde_json::{Map, Value};

use super::{items, keys};
use crate::analysis::cases::constraint::valid_regex;
use crate::analysis::cases::{Bounds, CallFilter, Constraint, Expectation, Subject, Unit};
use crate::analysis::profile::tools;
use crate::base::text::plain;

const PHRASE_KEYS: &[&str] = &[
    "phrase",
    "value",
    "values",
    "substring",
    "needle",
    "expected",
];
const PATTERN_KEYS: &[&str] = &["pattern", "regex", "content_pattern"];
const PATH_KEYS: &[&str] = &["path", "glob", "file", "value"];
const NUMBER_KEYS: &[&str] = &["value", "max", "min", "count"];
const PROSE_KEYS: &[&str] = &[
    "text",
    "assertion",
    "description",
    "criteria",
    "value",
    "prompt",
];

pub enum Typed {
    /// The item has no `type`.
    No,
    Constraints(Vec<Constraint>),
    /// Its type asks for a model's judgement.
    Sentence(String),
    /// With the name of the type.
    Unknown(String),
}

pub fn read(item: &Value) -> Typed {
    let (Some(settings), Some(name)) = (item.as_object(), item["type"].as_str()) else {
        return Typed::No;
    };
    let check = Check { settings };
    let kind = keys::normalised(name);
    if matches!(
        kind.as_str(),
        "llm" | "llm_judge" | "llm_rubric" | "judge" | "rubric" | "semantic" | "prompt"
    ) && let Some(text) = check.get(PROSE_KEYS)
    {
        return Typed::Sentence(plain(text));
    }
    match check.constraints(&kind) {
        Ok(constraints) => Typed::Constraints(constraints),
        Err(Unread::Unknown) => Typed::Unknown(name.to_owned()),
        Err(Unread::Invalid(why)) => {
            Typed::Constraints(vec![Constraint::Unreadable(format!("`{name}`: {why}"))])
        }
    }
}

enum Unread {
    /// The type is not known, or lacks what it would need here.
    Unknown,
    Invalid(String),
}

struct Check<'a> {
    settings: &'a Map<String, Value>,
}

impl Check<'_> {
    fn constraints(&self, kind: &str) -> Result<Vec<Constraint>, Unread> {
        let (kind, wanted) = without_negation(kind);
        let subject = match self.get(&["path", "file", "glob"]) {
            Some(path) => Subject::File(plain(path)),
            None => Subject::Result(String::new()),
        };
        let each = |expectations: Vec<Expectation>| {
            let holds = |expectation| Constraint::Holds(subject.clone(), expectation);
            Ok(expectations.into_iter().map(holds).collect())
        };
        let one = |constraint| Ok(vec![constraint]);
        let length = |unit, bounds| each(vec![Expectation::Length(unit, bounds)]);
        match kind
            .trim_start_matches("output_")
            .trim_start_matches("response_")
        {
            "contains" | "icontains" | "contains_phrase" | "contains_text" | "contains_all"
            | "includes" | "file_contains" => each(self.searches(wanted)?),
            "contains_any" | "icontains_any" => each(vec![self.any_phrase(wanted)?]),
            "matches" | "match" | "regex" | "regex_match" | "contains_pattern" | "file_matches" => {
                let pattern = self.get(PATTERN_KEYS).or(self.get(&["value"]));
                each(vec![self.regex(pattern.ok_or(Unread::Unknown)?, wanted)?])
            }
            "file_matches_glob" if self.get(PATTERN_KEYS).is_some() => each(self.searches(wanted)?),
            "file_exists" | "file_created" | "file_matches_glob" => {
                let file = Subject::File(self.text(PATH_KEYS)?);
                one(Constraint::Holds(file, Expectation::Exists(wanted)))
            }
            "dir_exists" | "directory_exists" => {
                let folder = Subject::Folder(self.text(PATH_KEYS)?);
                one(Constraint::Holds(folder, Expectation::Exists(wanted)))
            }
            "tool_used" | "tool_called" => {
                let name = self.text(&["tool", "value", "name"])?;
                let filter = CallFilter::any_to(tools::own_name(&name));
                let max = if wanted { None } else { Some(0) };
                one(Constraint::called(filter, None, max))
            }
            _ if !wanted => Err(Unread::Unknown),
            "equals" | "exact_match" => {
                let value = self.get(PHRASE_KEYS).ok_or(Unread::Unknown)?;
                each(vec![Expectation::Equals(value.clone())])
            }
            "max_file_count" => {
                let few = Expectation::Length(Unit::Length, Bounds::at_most(self.number()?));
                one(Constraint::Holds(
                    Subject::Folder(self.text(PATH_KEYS)?),
                    few,
                ))
            }
            "min_length" => length(Unit::Length, Bounds::at_least(self.number()?)),
            "max_length" => length(Unit::Length, Bounds::at_most(self.number()?)),
            "min_words" => length(Unit::Words, Bounds::at_least(self.number()?)),
            "max_words" => length(Unit::Words, Bounds::at_most(self.number()?)),
            "exit_success" | "task_completed" => length(Unit::Length, Bounds::at_least(1)),
            "command_succeeds" | "command" => {
                one(Constraint::Command(self.text(&["command", "value"])?))
            }
            _ => Err(Unread::Unknown),
        }
    }

    /// A `pattern` is a regular expression even where the type says "contains". The runners that
    /// write it so take one that does not compile as plain text.
    fn searches(&self, wanted: bool) -> Result<Vec<Expectation>, Unread> {
        if let Some(pattern) = self.get(PATTERN_KEYS) {
            let as_text = Expectation::Contains(pattern.clone(), wanted);
            return Ok(vec![self.regex(pattern, wanted).unwrap_or(as_text)]);
        }
        let ignores_case = self.ignores_case();
        let search = |phrase: &Value| {
            if ignores_case {
                Expectation::Mentions(plain(phrase), wanted)
            } else {
                Expectation::Contains(plain(phrase).into(), wanted)
            }
        };
        Ok(self.phrases()?.iter().map(search).collect())
    }

    fn any_phrase(&self, wanted: bool) -> Result<Expectation, Unread> {
        let phrases = self.phrases()?.iter();
        let escaped: Vec<_> = phrases.map(|it| regex::escape(&plain(it))).collect();
        self.regex(&escaped.join("|").into(), wanted)
    }

    fn phrases(&self) -> Result<&[Value], Unread> {
        match self.get(PHRASE_KEYS).map(items) {
            None | Some([]) => Err(Unread::Unknown),
            Some(phrases) => Ok(phrases),
        }
    }

    fn regex(&self, pattern: &Value, wanted: bool) -> Result<Expectation, Unread> {
        let pattern = plain(pattern);
        let mut flags = String::new();
        if self.ignores_case() {
            flags.push('i');
        }
        if pattern.contains(['^', '$']) {
            flags.push('m');
        }
        let whole = match flags.as_str() {
            "" => pattern,
            flags => format!("(?{flags}){pattern}"),
        };
        let regex = valid_regex(&whole).map_err(Unread::Invalid)?;
        Ok(Expectation::Matches(regex, wanted))
    }

    fn ignores_case(&self) -> bool {
        let is = |key, wanted: bool| self.settings.get(key).is_some_and(|it| *it == wanted);
        let is_by_type = self
            .text(&["type"])
            .is_ok_and(|it| it.contains("icontains"));
        is_by_type || is("ignore_case", true) || is("case_sensitive", false)
    }

    fn get(&self, keys: &[&str]) -> Option<&Value> {
        let mut values = keys.iter().filter_map(|key| self.settings.get(*key));
        values.find(|value| !value.is_null())
    }

    fn text(&self, keys: &[&str]) -> Result<String, Unread> {
        let text = self.get(keys).and_then(Value::as_str);
        text.map(str::to_owned).ok_or(Unread::Unknown)
    }

    fn number(&self) -> Result<u64, Unread> {
        let number = self.get(NUMBER_KEYS).and_then(Value::as_u64);
        number.ok_or(Unread::Unknown)
    }
}

/// `file_not_exists` is `file_exists`, and not wanted.
fn without_negation(kind: &str) -> (String, bool) {
    let words: Vec<_> = kind.split('_').collect();
    let rest: Vec<_> = words.iter().copied().filter(|it| *it != "not").collect();
    (rest.join("_"), rest.len() == words.len())
}
