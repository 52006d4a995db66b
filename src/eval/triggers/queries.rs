//! A skill's trigger queries: reading them, and having a model draft more.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::analysis::cases::{self, TRIGGERS_FILE};
use crate::analysis::check::catalogue;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::Change;
use crate::base::text::{excerpt, json_in};
use crate::base::{config, disk};
use crate::eval::plain_agent::ListedSkill;
use crate::runtime::{self, Job};

/// Skilldeck's own name for the file, and then those that other tools use.
const FILE_NAMES: [&str; 5] = [
    TRIGGERS_FILE,
    "eval_queries.json",
    "trigger_queries.json",
    "trigger-eval.json",
    "trigger_eval.json",
];

/// The most other skills that the drafting model is told about.
const MAX_NEIGHBOURS: usize = 40;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Query {
    /// A request, as a user would type it.
    pub query: String,
    pub should_trigger: bool,
    /// Says so if a model wrote it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// The skills that an agent would be offered along with this one.
pub fn listed_skills(snapshot: &Snapshot, skill: &Skill) -> Vec<ListedSkill> {
    catalogue::listed_with(snapshot, skill)
        .into_iter()
        .map(|skill| ListedSkill::with_occasion(skill))
        .collect()
}

/// The same for the skill that a name means. With no such skill, there are none.
pub fn listed_with_name(snapshot: &Snapshot, name: &str) -> Vec<ListedSkill> {
    let skill = snapshot.by_qualified_name(name);
    skill.map_or(Vec::new(), |skill| listed_skills(snapshot, skill))
}

/// The skill's file of queries, if it has one.
pub fn file(snapshot: &Snapshot, skill: &Skill) -> Option<PathBuf> {
    FILE_NAMES
        .iter()
        .map(|name| cases::file(skill, name))
        .find(|path| snapshot.has(path))
}

/// The queries in `given`, or else in the skill's own file. Having none is an error.
pub fn read(snapshot: &Snapshot, skill: &Skill, given: Option<&Path>) -> Result<Vec<Query>> {
    let path = match given {
        Some(path) => path.to_owned(),
        None => file(snapshot, skill).ok_or_else(|| no_queries(skill))?,
    };
    let Some(content) = config::read_text(&snapshot.root().join(&path))? else {
        return Err(Kind::NotFound.because(format!("there is no file {}", path.display())));
    };
    let queries: Vec<Query> = serde_json::from_str(&content.text).map_err(|error| {
        Kind::Config.because(format!(
            "{}: {error}; it should be a list of {{query, should_trigger}}",
            disk::slashed(&path)
        ))
    })?;
    if queries.is_empty() {
        return Err(no_queries(skill));
    }
    Ok(queries)
}

fn no_queries(skill: &Skill) -> Failure {
    Kind::NotFound.because(format!(
        "`{}` has no trigger queries; write {}, or let `test --triggers --draft` draft them",
        skill.name,
        disk::slashed(&cases::file(skill, TRIGGERS_FILE))
    ))
}

/// What the drafting model is told.
#[derive(Serialize)]
struct DraftRequest<'a> {
    name: &'a str,
    description: &'a str,
    instructions: String,
    neighbours: Vec<ListedSkill>,
}

/// A change that adds model-written queries to the skill's file, which it creates if need be.
pub async fn draft(job: &Job, snapshot: &Snapshot, skill: &Skill) -> Result<Change> {
    let model = job.model("drafting queries")?;
    let existing_file = file(snapshot, skill);
    let mut queries = match existing_file {
        Some(_) => read(snapshot, skill, None)?,
        None => Vec::new(),
    };

    let mut neighbours = listed_skills(snapshot, skill);
    neighbours.retain(|other| other.name != skill.name);
    neighbours.truncate(MAX_NEIGHBOURS);
    let request = DraftRequest {
        name: &skill.name,
        description: &skill.description,
        instructions: excerpt(skill.body(), 4000),
        neighbours,
    };
    let answer = runtime::consult(job, "eval-queries", json!(request).to_string()).await?;
    let drafted = queries_in(&answer);
    if drafted.is_empty() {
        let answer = excerpt(&answer, 200);
        return Err(
            Kind::Provider.because(format!("the model's answer holds no queries: {answer}"))
        );
    }
    for mut query in drafted {
        query.source = Some(format!("model-written by {}", model.name()));
        queries.push(query);
    }

    let path = existing_file.unwrap_or_else(|| cases::file(skill, TRIGGERS_FILE));
    let text = format!("{:#}\n", json!(queries));
    Ok(Change::to(snapshot.root(), path, text.into_bytes()))
}

/// Models answer with `{"queries": [...]}`, or with the bare list.
fn queries_in(answer: &str) -> Vec<Query> {
    let json = json_in(answer).unwrap_or_default();
    Vec::deserialize(json.get("queries").unwrap_or(&json)).unwrap_or_default()
}
