//! Turns a finished run of a skill into a test case.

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
    let id = unused_id(snapshot, skill);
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

    let path = cases::file(skill, EVALS_FILE);
    let old = config::read_text(&snapshot.root().join(&path))?;
    let old_text = old.as_ref().map(|old| old.text.as_str());
    let text = cases::evals::with_case(old_text, &skill.name, &json!(case))
        .map_err(|why| Kind::Config.because(format!("{}, {why}", disk::slashed(&path))))?;
    let bytes = match old {
        Some(old) => old.encode(&text),
        None => text.into_bytes(),
    };
    Ok(NewCase {
        id,
        change: Change::to(snapshot.root(), path, bytes),
    })
}

fn unused_id(snapshot: &Snapshot, skill: &Skill) -> String {
    let existing = cases::of(snapshot, skill);
    (1..)
        .map(|number| format!("run-{number}"))
        .find(|id| existing.iter().all(|case| case.id != *id))
        .unwrap_or_default()
}
