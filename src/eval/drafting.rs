//! Has a model draft a skill's first cases, for its author to review.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::new_case;
use crate::analysis::cases;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Change;
use crate::base::text::{excerpt, json_in, slug};
use crate::runtime::{self, Job};

const MAX_INSTRUCTIONS_BYTES: usize = 24_000;
const MAX_KNOWN_REQUESTS: usize = 20;

/// What the drafting model is told.
#[derive(Serialize)]
struct DraftRequest<'a> {
    name: &'a str,
    description: &'a str,
    instructions: &'a str,
    params: Option<&'a Value>,
    existing_requests: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct DraftedCase {
    #[serde(default)]
    id: String,
    prompt: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    args: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    files: Map<String, Value>,
    assertions: Vec<String>,
    #[serde(skip_deserializing)]
    source: String,
}

/// A change that adds the cases to the skill's `evals.json`, each marked as model-written.
pub async fn draft(job: &Job, snapshot: &Snapshot, skill: &Skill) -> Result<Change> {
    let model = job.model("drafting cases")?;
    // A file that cannot be added to should show before the call is paid for.
    new_case::add(snapshot, skill, &[Value::Null])?;
    let existing = cases::of(snapshot, skill);
    let requests = existing.iter().filter_map(|case| case.prompt.as_ref());
    let body = skill.body().trim();
    let request = DraftRequest {
        name: &skill.name,
        description: &skill.description,
        instructions: &body[..body.floor_char_boundary(MAX_INSTRUCTIONS_BYTES)],
        params: skill.schema("params"),
        existing_requests: requests
            .take(MAX_KNOWN_REQUESTS)
            .map(|it| excerpt(it, 200))
            .collect(),
    };
    let answer = runtime::consult(job, "eval-cases", json!(request).to_string()).await?;

    let mut ids: Vec<_> = existing.into_iter().map(|case| case.id).collect();
    let mut written = Vec::new();
    for mut case in cases_in(&answer) {
        case.id = new_case::unused_id(&slug(&case.id), &ids);
        case.source = format!("model-written by {}", model.name());
        ids.push(case.id.clone());
        written.push(json!(case));
    }
    if written.is_empty() {
        let answer = excerpt(&answer, 200);
        return Err(Kind::Provider.because(format!("the model's answer holds no cases: {answer}")));
    }
    new_case::add(snapshot, skill, &written)
}

/// Models answer with `{"cases": [...]}`, or with the bare list.
fn cases_in(answer: &str) -> Vec<DraftedCase> {
    let json = json_in(answer).unwrap_or_default();
    let items = json.get("cases").unwrap_or(&json).as_array();
    let read = items.into_iter().flatten().map(DraftedCase::deserialize);
    read.flatten()
        .filter(|case| !case.assertions.is_empty())
        .collect()
}
