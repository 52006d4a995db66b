//! The tools that tell an agent about the project's skills.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{SkillArgs, fresh_snapshot, to_json};
use crate::analysis::cascade::Cascade;
use crate::analysis::check;
use crate::analysis::profile::{Description, Profile};
use crate::analysis::project::library;
use crate::analysis::skill::{Kind, Role, Skill};
use crate::base::diagnostic::Diagnostic;
use crate::base::disk;
use crate::base::failure::Result;
use crate::ops;
use crate::runtime::Frame;

/// What an agent is told of the project around a skill. It can ask for the rest.
const MAX_SIBLINGS: usize = 100;
const MAX_PROJECT_FILES: usize = 200;

#[derive(Deserialize)]
pub struct ListArgs {
    #[serde(default)]
    query: String,
    role: Option<String>,
    with_body: bool,
}

#[derive(Serialize)]
pub struct ListedSkill {
    name: String,
    description: String,
    path: String,
    kind: Kind,
    role: Option<Role>,
    tags: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    body: Option<String>,
}

/// The project's skills and the built-in ones, the most relevant first.
pub fn list(caller: &Frame, args: ListArgs) -> Result<Vec<ListedSkill>> {
    let snapshot = caller.snapshot();
    let query = args.query.to_lowercase();
    let mut skills: Vec<_> = snapshot.skills().collect();
    skills.retain(|skill| snapshot.name_taken_by(skill).is_none());
    for built_in in library::all() {
        skills.push(built_in);
    }
    if !query.trim().is_empty() {
        skills.retain(|skill| relevance(skill, &query) > 0);
    }
    if let Some(role) = &args.role {
        skills.retain(|skill| role_name(skill) == *role);
    }
    skills.sort_by_cached_key(|skill| Reverse(relevance(skill, &query)));

    let mut listed = Vec::new();
    for skill in skills {
        let tags = skill.own_list("tags");
        listed.push(ListedSkill {
            name: skill.name.clone(),
            description: skill.description.clone(),
            path: disk::slashed(&skill.path),
            kind: skill.kind(),
            role: skill.role,
            tags: tags.into_iter().map(str::to_owned).collect(),
            body: args.with_body.then(|| skill.body().trim().to_owned()),
        });
    }
    Ok(listed)
}

/// As JSON has it, or empty for a skill with no role.
fn role_name(skill: &Skill) -> String {
    let name = skill.role.map(|role| format!("{role:?}"));
    name.unwrap_or_default().to_lowercase()
}

/// How well the skill fits a query in lower case. Zero means not at all.
fn relevance(skill: &Skill, query: &str) -> usize {
    const EXACT_NAME: usize = 100;
    const WORD_IN_NAME: usize = 3;
    const WORD_ELSEWHERE: usize = 1;

    let tags = skill.own_list("tags").join(" ");
    let about = format!("{} {} {tags}", skill.description, role_name(skill)).to_lowercase();
    let mut score = if skill.name == query { EXACT_NAME } else { 0 };
    for word in query.split_whitespace() {
        if skill.name.contains(word) {
            score += WORD_IN_NAME;
        }
        if about.contains(word) {
            score += WORD_ELSEWHERE;
        }
    }
    score
}

#[derive(Deserialize)]
pub struct LoadArgs {
    skill: String,
    #[serde(default)]
    args: String,
}

pub async fn load(caller: Frame, args: LoadArgs) -> Result<String> {
    let snapshot = caller.snapshot();
    // Plugins name their skills `plugin:skill`.
    let bare_name = args.skill.rsplit(':').next().unwrap_or_default();
    let skill = snapshot
        .find(&args.skill)
        .or_else(|_| snapshot.find(bare_name))?;
    caller.instructions_of(skill, &args.args).await
}

pub fn describe(caller: &Frame, args: SkillArgs) -> Result<Value> {
    let snapshot = caller.snapshot();
    let cascade = Cascade::resolve(snapshot, snapshot.find(&args.reference)?);
    to_json(&Description::new(snapshot, &cascade))
}

#[derive(Serialize)]
struct ShortProfile<'a> {
    #[serde(flatten)]
    profile: Profile<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    siblings_omitted: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    project_files_omitted: Option<usize>,
    diagnostics: Vec<Diagnostic>,
}

pub fn analyze(caller: &Frame, args: SkillArgs) -> Result<Value> {
    let snapshot = caller.snapshot();
    let cascade = Cascade::resolve(snapshot, snapshot.find(&args.reference)?);
    let mut profile = Profile::new(snapshot, &cascade);
    to_json(&ShortProfile {
        siblings_omitted: shorten(&mut profile.siblings, MAX_SIBLINGS),
        project_files_omitted: shorten(&mut profile.project_files, MAX_PROJECT_FILES),
        profile,
        diagnostics: check::skill(snapshot, &cascade).diagnostics,
    })
}

/// Cuts the list. Gives how many items that removed, if any.
fn shorten<T>(list: &mut Vec<T>, most: usize) -> Option<usize> {
    if list.len() <= most {
        return None;
    }
    Some(list.split_off(most).len())
}

#[derive(Deserialize)]
pub struct CheckArgs {
    /// With none, the whole project is checked.
    #[serde(rename = "ref")]
    reference: Option<String>,
}

#[derive(Serialize)]
pub struct Findings {
    diagnostics: Vec<Diagnostic>,
}

pub async fn check(caller: Frame, args: CheckArgs) -> Result<Findings> {
    let snapshot = fresh_snapshot(&caller).await?;
    let mut request = ops::check::Request::default();
    if let Some(reference) = &args.reference {
        let skill = snapshot.find(reference)?;
        request.paths.push(skill.path.to_path_buf());
    }
    Ok(Findings {
        diagnostics: ops::check::run(&snapshot, &request)?.diagnostics,
    })
}
