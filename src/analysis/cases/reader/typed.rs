//! Checks that are written `{"type": …}`, as several runners have them.

use std::cell::RefCell;

use serde_json::{Map, Value};

use super::checks::is_about_check;
use super::{is_blank, items, keys};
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
    /// With words for what is not known: "a `code_valid` check".
    Unknown(String),
}

pub fn read(item: &Value) -> Typed {
    let (Some(settings), Some(name)) = (item.as_object(), item["type"].as_str()) else {
        return Typed::No;
    };
    let check = Check {
        settings,
        used: RefCell::default(),
    };
    let kind = keys::normalised(name);
    if matches!(
        kind.as_str(),
        "llm" | "llm_judge" | "llm_rubric" | "judge" | "rubric" | "semantic" | "prompt"
    ) && let Some(text) = check.get(PROSE_KEYS)
    {
        return Typed::Sentence(plain(text));
    }
    match check.constraints(&kind) {
        // A key such as `target` could make it another check altogether.
        Ok(constraints) => match check.unused_key() {
            Some(key) => Typed::Unknown(format!("a `{name}` check with `{key}`")),
            None => Typed::Constraints(constraints),
        },
        Err(Unread::Unknown) => Typed::Unknown(format!("a `{name}` check")),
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
    /// The keys whose values have been taken.
    used: RefCell<Vec<&'static str>>,
}

impl Check<'_> {
    fn constraints(&self, kind: &str) -> Result<Vec<Constraint>, Unread> {
        let (kind, mut wanted) = without_negation(kind);
        if self
            .get(&["negate", "invert", "not"])
            .is_some_and(|it| *it == true)
        {
            wanted = !wanted;
        }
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
            .trim_start_matches("content_")
        {
            "contains" | "icontains" | "contains_phrase" | "contains_text" | "contains_all"
            | "includes" | "file_contains" => each(self.searches(wanted)?),
            "contains_any" | "icontains_any" => each(vec![self.any_phrase(wanted)?]),
            "content" | "matches" | "match" | "regex" | "regex_match" | "contains_pattern"
            | "file_matches" => {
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
            "tool_use" | "tool_used" | "tool_called" => {
                let name = self.text(&["tool", "value", "name"])?;
                let with = self.get(PATTERN_KEYS).map(|it| valid_regex(&plain(it)));
                let filter = CallFilter {
                    tool: tools::own_name(&name).to_owned(),
                    with: with.transpose().map_err(Unread::Invalid)?,
                };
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
        let is = |key, wanted: bool| self.get(&[key]).is_some_and(|it| *it == wanted);
        let is_by_type = self
            .text(&["type"])
            .is_ok_and(|it| it.contains("icontains"));
        let settings = [
            is("ignore_case", true),
            is("case_insensitive", true),
            is("case_sensitive", false),
        ];
        is_by_type || settings.contains(&true)
    }

    fn get(&self, keys: &[&'static str]) -> Option<&Value> {
        let is_set = |key: &&&str| self.settings.get(**key).is_some_and(|it| !it.is_null());
        let key = *keys.iter().find(is_set)?;
        self.used.borrow_mut().push(key);
        self.settings.get(key)
    }

    fn unused_key(&self) -> Option<&String> {
        let used = self.used.borrow();
        let is_unused = |key: &str| !used.contains(&key) && !is_about_check(key);
        let mut settings = self.settings.iter();
        Some(settings.find(|it| is_unused(it.0) && !is_blank(it.1))?.0)
    }

    fn text(&self, keys: &[&'static str]) -> Result<String, Unread> {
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
