//! Writes test cases, and turns a finished run of a skill into one.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::cases::{self, EVALS_FILE};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;
use crate::base::{config, disk};
use crate::runtime::Input;

pub struct NewCase {
    pub id: String,
    /// Adds the case to the skill's `evals.json`.
    pub change: Change,
}

/// The case as it stands in `evals.json`.
#[derive(Default, Serialize)]
struct WrittenCase<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mocks: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected_output: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    constraints: Option<Value>,
}

/// A case that expects this result for this input. `answers` are what the user said to the run's
/// questions, which the case says again.
pub fn from_run(
    snapshot: &Snapshot,
    skill: &Skill,
    input: &Input,
    answers: &[String],
    result: &Value,
) -> Result<NewCase> {
    if input.reply.is_some() {
        return Err(Kind::Usage.because(
            "a case is one request, and this run had replies; \
             run it again with all that it needs to know",
        ));
    }
    let taken: Vec<_> = cases::of(snapshot, skill)
        .into_iter()
        .map(|it| it.id)
        .collect();
    let id = numbered_id("run", &taken);
    let mut case = WrittenCase {
        id: &id,
        prompt: input.request.as_deref(),
        ..WrittenCase::default()
    };
    if input.args.as_object().is_some_and(|args| !args.is_empty()) {
        case.args = Some(&input.args);
    }
    if !answers.is_empty() {
        case.mocks = Some(json!({"gateway-receive": {"$sequence": answers}}));
    }
    // Prose will not come out the same twice, so it is left to the judge.
    if result.is_string() && skill.kind() == skill::Kind::Markdown {
        case.expected_output = Some(result);
    } else {
        case.constraints = Some(json!([{"equals": result}]));
    }

    let change = add(snapshot, skill, &[json!(case)])?;
    Ok(NewCase { id, change })
}

/// A change that adds cases to the skill's `evals.json`, which it creates if need be.
pub fn add(snapshot: &Snapshot, skill: &Skill, added: &[Value]) -> Result<Change> {
    edit_file(snapshot, cases::file(skill, EVALS_FILE), |old| {
        let mut text = old.map(str::to_owned);
        for case in added {
            text = Some(cases::edit::with_case(text.as_deref(), &skill.name, case)?);
        }
        Ok(text.unwrap_or_default())
    })
}

/// A change to a JSON file of cases or queries that keeps its encoding and its line ends.
pub fn edit_file(
    snapshot: &Snapshot,
    path: PathBuf,
    edit: impl FnOnce(Option<&str>) -> Result<String, String>,
) -> Result<Change> {
    let name = disk::slashed(&path);
    if path.extension().is_none_or(|it| it != "json") {
        return Err(Kind::Usage.because(format!("{name} is not JSON, so edit it as text")));
    }
    let old = config::read_text(&snapshot.root().join(&path))?;
    let text = edit(old.as_ref().map(|old| old.text.as_str()))
        .map_err(|why| Kind::Config.because(format!("{name}, {why}")))?;
    let bytes = match old {
        Some(old) => old.encode(&text),
        None => text.into_bytes(),
    };
    Ok(Change::to(snapshot.root(), path, bytes))
}

/// `wanted` itself, if it is free.
pub fn unused_id(wanted: &str, taken: &[String]) -> String {
    match wanted {
        "" => numbered_id("case", taken),
        _ if taken.iter().any(|id| id == wanted) => numbered_id(wanted, taken),
        _ => wanted.to_owned(),
    }
}

fn numbered_id(stem: &str, taken: &[String]) -> String {
    let mut ids = (1..).map(|number| format!("{stem}-{number}"));
    ids.find(|id| !taken.contains(id)).unwrap_or_default()
}
