//! Writes test cases, and turns a conversation with a skill into one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Value, json};

use crate::analysis::cases::{self, EVALS_FILE};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::failure::{Kind, Result};
use crate::base::stage::{Change, Proposal};
use crate::base::{config, disk};
use crate::runtime::NO_REQUEST;

/// What passed between a user and a skill.
#[derive(Default)]
pub struct Exchange {
    pub args: Value,
    pub request: Option<String>,
    /// The user's further messages.
    pub replies: Vec<String>,
    /// What the user said to the skill's questions.
    pub answers: Vec<String>,
    /// The files that the user gave it, by their paths in the working folder.
    pub files: BTreeMap<String, Vec<u8>>,
    /// The last one.
    pub result: Value,
}

/// The case as it stands in `evals.json`.
#[derive(Default, Serialize)]
struct WrittenCase<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    turns: Vec<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<WrittenFile<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    mocks: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected_output: Option<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    constraints: Option<Value>,
}

#[derive(Serialize)]
struct WrittenFile<'a> {
    path: &'a str,
    source: String,
}

/// Adds a case that says all that the user said, and expects the same result.
pub fn from_exchange(snapshot: &Snapshot, skill: &Skill, exchange: &Exchange) -> Result<Proposal> {
    let taken = taken_ids(snapshot, skill);
    let id = numbered_id("run", &taken);
    let mut case = WrittenCase {
        id: &id,
        ..WrittenCase::default()
    };
    if exchange.replies.is_empty() {
        case.prompt = exchange.request.as_deref();
    } else {
        case.turns
            .push(exchange.request.as_deref().unwrap_or(NO_REQUEST));
        case.turns
            .extend(exchange.replies.iter().map(String::as_str));
    }
    if exchange
        .args
        .as_object()
        .is_some_and(|args| !args.is_empty())
    {
        case.args = Some(&exchange.args);
    }
    if !exchange.answers.is_empty() {
        case.mocks = Some(json!({"gateway-receive": {"$sequence": exchange.answers}}));
    }
    // Prose will not come out the same twice, so it is left to the judge.
    if exchange.result.is_string() && skill.kind() == skill::Kind::Markdown {
        case.expected_output = Some(&exchange.result);
    } else {
        case.constraints = Some(json!([{"equals": exchange.result}]));
    }

    let mut changes = Vec::new();
    for (path, bytes) in &exchange.files {
        let copy = cases::file(skill, "files").join(&id).join(path);
        let source = disk::slashed(&disk::relative(skill.folder(), &copy));
        case.files.push(WrittenFile { path, source });
        changes.push(Change::to(snapshot.root(), copy, bytes.clone()));
    }
    changes.insert(0, add(snapshot, skill, &[json!(case)])?);
    Ok(Proposal {
        title: format!("case {id}"),
        notes: Vec::new(),
        changes,
        ..Proposal::default()
    })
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

/// Those of the skill's cases.
pub fn taken_ids(snapshot: &Snapshot, skill: &Skill) -> Vec<String> {
    cases::of(snapshot, skill)
        .into_iter()
        .map(|it| it.id)
        .collect()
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
