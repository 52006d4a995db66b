//! Saves a finished run as a test case.

use serde_json::{Value, json};

use crate::analysis::cases;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;
use crate::base::{config, disk};
use crate::runtime::Input;

pub struct NewCase {
    pub id: String,
    pub change: Change,
}

/// The skill's `evals.json` with a finished run as one more case. Gives its id too.
pub fn from_run(
    snapshot: &Snapshot,
    skill: &Skill,
    input: &Input,
    answers: &[String],
    result: &Value,
) -> Result<NewCase> {
    if input.reply.is_some() {
        return Err(Kind::Usage
            .because("a case is one request, and this run had replies; run it again with all that it needs to know"));
    }
    let (path, known) = (cases::file(skill, "evals.json"), cases::of(snapshot, skill));
    let id = (1..)
        .map(|n| format!("run-{n}"))
        .find(|id| known.iter().all(|case| case.id != *id))
        .unwrap_or_default();
    let mut case = json!({"id": id});
    input
        .request
        .iter()
        .for_each(|request| case["prompt"] = request.as_str().into());
    if input.args.as_object().is_some_and(|args| !args.is_empty()) {
        case["args"] = input.args.clone();
    }
    if !answers.is_empty() {
        case["mocks"] = json!({"gateway-receive": {"$sequence": answers}});
    }
    // Prose will not come out the same twice, so it is left to the judge.
    match result.is_string() && skill.kind() == crate::analysis::skill::Kind::Markdown {
        true => case["expected_output"] = result.clone(),
        false => case["constraints"] = json!([{"equals": result}]),
    }
    let old = config::read_text(&snapshot.root().join(&path))?;
    let text = cases::evals::with_case(
        old.as_ref().map(|old| old.text.as_str()),
        &skill.name,
        &case,
    )
    .map_err(|why| Kind::Config.because(format!("{}, {why}", disk::slashed(&path))))?;
    Ok(NewCase {
        id,
        change: Change::to(
            snapshot.root(),
            path,
            old.map_or_else(|| text.clone().into_bytes(), |old| old.encode(&text)),
        ),
    })
}
