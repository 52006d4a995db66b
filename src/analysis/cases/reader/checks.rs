//! What a case demands. Whatever code can check becomes a constraint, and the rest goes to a grader.

use std::path::Path;

use serde_json::Value;

use super::typed::{self, Typed};
use super::{is_blank, items, keys, names};
use crate::analysis::cases::{CallFilter, Case, Constraint, Expectation, Subject};
use crate::analysis::profile::tools;
use crate::base::disk;
use crate::base::text::plain;

/// Where an object keeps its sentence.
const SENTENCE_KEYS: [&str; 6] = [
    "text",
    "assertion",
    "description",
    "criterion",
    "check",
    "expectation",
];
const WEIGHT_KEYS: [&str; 3] = ["weight", "max_score", "points"];

pub fn read_constraints(written: &Value, case: &mut Case) {
    for item in items(written) {
        if item.get("type").is_some() {
            read_check(item, case);
        } else {
            case.constraints.extend(Constraint::parse(item));
        }
    }
}

pub fn read_checks(written: &Value, case: &mut Case) {
    for item in items(written) {
        read_check(item, case);
    }
}

fn read_check(item: &Value, case: &mut Case) {
    let typed = match Constraint::recognise(item) {
        Some(constraints) => return case.constraints.extend(constraints),
        None => typed::read(item),
    };
    match typed {
        Typed::Constraints(constraints) => {
            for constraint in constraints {
                let constraint = described(constraint, item);
                note_weight(item, constraint.to_string(), case);
                case.constraints.push(constraint);
            }
        }
        Typed::Sentence(text) => add_assertion(text, item, case),
        Typed::Unknown(what) => match sentence_in(item) {
            Some(text) => {
                if stray_key(item).is_some() {
                    case.caveats
                        .push(format!("{what} is not known, so a model grades its text"));
                }
                add_assertion(text.to_owned(), item, case);
            }
            None => case.caveats.push(format!("{what} is not run")),
        },
        Typed::No => {
            if let (Some(_), Some(key)) = (sentence_in(item), stray_key(item)) {
                case.caveats.push(format!("a check's `{key}` is not read"));
            }
            add_assertion(sentence(item), item, case);
        }
    }
}

/// The first key that is no sentence, weight or label.
fn stray_key(item: &Value) -> Option<&String> {
    let mut entries = item.as_object()?.iter();
    Some(
        entries
            .find(|(key, value)| !is_about_check(key) && !is_blank(value))?
            .0,
    )
}

/// Whether the key describes a check, whatever its type.
pub(super) fn is_about_check(key: &str) -> bool {
    SENTENCE_KEYS.contains(&key) || WEIGHT_KEYS.contains(&key) || keys::is_label(key)
}

fn described(constraint: Constraint, item: &Value) -> Constraint {
    match sentence_in(item) {
        Some(words) if !matches!(constraint, Constraint::Unreadable(_)) => {
            Constraint::Described(words.to_owned(), Box::new(constraint))
        }
        _ => constraint,
    }
}

fn add_assertion(text: String, item: &Value, case: &mut Case) {
    if !text.trim().is_empty() {
        note_weight(item, text.clone(), case);
        case.assertions.push(text);
    }
}

fn note_weight(item: &Value, check: String, case: &mut Case) {
    let weight = WEIGHT_KEYS.iter().find_map(|key| item.get(key)?.as_f64());
    if let Some(weight) = weight.filter(|weight| *weight >= 0.0) {
        case.weights.insert(check, weight);
    }
}

/// `expected` may hold checks, where the other keys hold only what the answer should be.
pub fn read_rubric(key: &str, written: &Value, case: &mut Case) {
    for item in items(written) {
        let is_check = Constraint::recognise(item).is_some()
            || matches!(typed::read(item), Typed::Constraints(_));
        let text = sentence(item);
        if key == "expected" && is_check {
            read_check(item, case);
        } else if key == "expected" && !item.is_string() && sentence_in(item).is_none() {
            // It may be the very result, or another tool's settings.
            case.note_unread(key);
        } else if !text.trim().is_empty() {
            note_weight(item, text.clone(), case);
            case.rubric.push(text);
        }
    }
}

pub fn add_sentences(start: &str, written: &Value, case: &mut Case) {
    for item in items(written).iter().filter(|item| !is_blank(item)) {
        add_assertion(format!("{start}{}", sentence(item)), item, case);
    }
}

pub fn add_phrases(written: &Value, case: &mut Case) {
    for phrase in items(written) {
        let expectation = Expectation::Mentions(plain(phrase), true);
        case.constraints.push(Constraint::of_result(expectation));
    }
}

pub fn add_forbidden_phrases(written: &Value, case: &mut Case) {
    for phrase in items(written) {
        let expectation = Expectation::Mentions(plain(phrase), false);
        case.constraints.push(Constraint::of_result(expectation));
    }
}

/// Each tool is called, or with a `max` of 0 is not.
pub fn add_tools(written: &Value, max: Option<u64>, case: &mut Case) {
    for item in items(written) {
        let Some(name) = item.as_str() else {
            case.caveats.push(format!("{item} is no tool's name"));
            continue;
        };
        let filter = CallFilter::any_to(tools::own_name(name));
        case.constraints.push(Constraint::called(filter, None, max));
    }
}

/// Some suites name a model answer here, which lies among the tests and is not to be run.
pub fn add_scripts(written: &Value, case: &mut Case) {
    for script in names(written) {
        let path = Path::new(&script);
        if path.starts_with("evals") || path.starts_with("targets") {
            case.caveats
                .push(format!("the work is not compared with {script}"));
            continue;
        }
        let filter = CallFilter {
            tool: "shell".into(),
            with: Some(regex::escape(&disk::file_name(path))),
        };
        case.constraints
            .push(Constraint::called(filter, None, None));
    }
}

/// Each is read, by whichever tool.
pub fn add_references(written: &Value, case: &mut Case) {
    for reference in names(written) {
        let is_named = Expectation::Contains(reference.into(), true);
        case.constraints
            .push(Constraint::Holds(Subject::Calls, is_named));
    }
}

fn sentence_in(item: &Value) -> Option<&str> {
    SENTENCE_KEYS.iter().find_map(|key| item.get(key)?.as_str())
}

/// An object with no sentence goes to the grader whole.
fn sentence(item: &Value) -> String {
    sentence_in(item).map_or_else(|| plain(item), str::to_owned)
}
