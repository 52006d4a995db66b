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
pub struct DraftRequest<'a> {
    name: &'a str,
    description: &'a str,
    instructions: &'a str,
    params: Option<&'a Value>,
    pub existing_requests: Vec<String>,
}

impl<'a> DraftRequest<'a> {
    /// `skill` is `None` if it is not written yet.
    pub fn about(name: &'a str, purpose: &'a str, skill: Option<&'a Skill>) -> Self {
        let body = skill.map_or("", |skill| skill.body().trim());
        Self {
            name,
            description: skill.map_or(purpose, |skill| &skill.description),
            instructions: &body[..body.floor_char_boundary(MAX_INSTRUCTIONS_BYTES)],
            params: skill.and_then(|skill| skill.schema("params")),
            existing_requests: Vec::new(),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct DraftedCase {
    #[serde(default)]
    id: String,
    pub prompt: String,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    args: Map<String, Value>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub files: Map<String, Value>,
    pub assertions: Vec<String>,
    #[serde(skip_deserializing)]
    pub source: String,
}

/// A change that adds the cases to the skill's `evals.json`, each marked as model-written.
pub async fn draft(job: &Job, snapshot: &Snapshot, skill: &Skill) -> Result<Change> {
    job.model("drafting cases")?;
    // A file that cannot be added to should show before the call is paid for.
    new_case::add(snapshot, skill, &[Value::Null])?;
    let existing = cases::of(snapshot, skill);
    let requests = existing.iter().filter_map(|case| case.prompt.as_ref());
    let mut request = DraftRequest::about(&skill.name, &skill.description, Some(skill));
    request.existing_requests = requests
        .take(MAX_KNOWN_REQUESTS)
        .map(|it| excerpt(it, 200))
        .collect();
    let drafted = ask(job, &request).await?;

    let mut ids: Vec<_> = existing.into_iter().map(|case| case.id).collect();
    let mut written = Vec::new();
    for mut case in drafted {
        case.id = new_case::unused_id(&slug(&case.id), &ids);
        ids.push(case.id.clone());
        written.push(json!(case));
    }
    new_case::add(snapshot, skill, &written)
}

/// At least one case, each marked as model-written.
pub async fn ask(job: &Job, request: &DraftRequest<'_>) -> Result<Vec<DraftedCase>> {
    let model = job.model("drafting cases")?;
    let answer = runtime::consult(job, "eval-cases", json!(request).to_string()).await?;
    let mut cases = cases_in(&answer);
    if cases.is_empty() {
        let answer = excerpt(&answer, 200);
        return Err(Kind::Provider.because(format!("the model's answer holds no cases: {answer}")));
    }
    for case in &mut cases {
        case.source = format!("model-written by {}", model.name());
    }
    Ok(cases)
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
