//! A skill's trigger queries: reading them, and having a model draft more.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::analysis::cases::queries::{self, Query};
use crate::analysis::cases::{self, TRIGGERS_FILE};
use crate::analysis::check::catalogue;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::Change;
use crate::base::text::{excerpt, json_in};
use crate::base::{config, disk};
use crate::eval::new_case;
use crate::eval::plain_agent::ListedSkill;
use crate::runtime::{self, Job};

/// The most other skills that the drafting model is told about.
const MAX_NEIGHBOURS: usize = 40;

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

/// The queries in `given`, or else the skill's own. Having none is an error.
pub fn read(snapshot: &Snapshot, skill: &Skill, given: Option<&Path>) -> Result<Vec<Query>> {
    let queries = match given {
        None => queries::of(snapshot, skill, &cases::of(snapshot, skill)),
        Some(path) => match config::read_text(&snapshot.root().join(path))? {
            Some(content) => queries::parse(&content.text, path),
            None => {
                return Err(Kind::NotFound.because(format!("there is no file {}", path.display())));
            }
        },
    };
    match queries {
        Ok(queries) if queries.is_empty() => Err(no_queries(skill)),
        Ok(queries) => Ok(queries),
        Err(why) => Err(Kind::Config.because(why)),
    }
}

/// A change that adds queries to the skill's file, which it creates if need be.
pub fn add(snapshot: &Snapshot, skill: &Skill, added: &[Query]) -> Result<Change> {
    let path = queries::file(snapshot, skill).unwrap_or_else(|| cases::file(skill, TRIGGERS_FILE));
    new_case::edit_file(snapshot, path, |old| {
        let Some(old) = old else {
            return Ok(format!("{:#}\n", json!(added)));
        };
        let mut text = old.to_owned();
        for query in added {
            text = cases::edit::with_item(&text, &json!(query))?;
        }
        Ok(text)
    })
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

/// A change that adds model-written queries.
pub async fn draft(job: &Job, snapshot: &Snapshot, skill: &Skill) -> Result<Change> {
    let model = job.model("drafting queries")?;
    // A file that cannot be added to should show before the call is paid for.
    add(snapshot, skill, &[Query::new("", true)])?;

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
    let mut drafted = queries_in(&answer);
    if drafted.is_empty() {
        let answer = excerpt(&answer, 200);
        return Err(
            Kind::Provider.because(format!("the model's answer holds no queries: {answer}"))
        );
    }
    for query in &mut drafted {
        query.source = Some(format!("model-written by {}", model.name()));
    }
    add(snapshot, skill, &drafted)
}

/// Models answer with `{"queries": [...]}`, or with the bare list.
fn queries_in(answer: &str) -> Vec<Query> {
    let json = json_in(answer).unwrap_or_default();
    Vec::deserialize(json.get("queries").unwrap_or(&json)).unwrap_or_default()
}
