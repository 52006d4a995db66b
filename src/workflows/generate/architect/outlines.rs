//! Readies a blueprint for building: the order of its files, their outlines, and their cases.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, Case, queries};
use crate::analysis::profile::tools::ToolList;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Pos;
use crate::base::failure::Result;
use crate::base::text::plain;
use crate::workflows::generate::agent_session::AgentSession;
use crate::workflows::generate::blueprint::Item;

/// A file that has no place in the order yet.
struct Waiting {
    item: Item,
    outline: Option<Skill>,
}

/// The order of building, from first to last.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    PlainFile,
    SkillWithRole,
    OrdinarySkill,
}

/// What others import, run under or call comes first, so that their tests can pass.
pub fn in_build_order(items: Vec<Item>, root: &Path) -> Vec<Item> {
    let mut waiting = Vec::new();
    for item in items {
        let outline = item.outline(root);
        waiting.push(Waiting { item, outline });
    }
    waiting.sort_by_key(|file| match &file.outline {
        None => Precedence::PlainFile,
        Some(skill) if skill.role.is_some() => Precedence::SkillWithRole,
        Some(_) => Precedence::OrdinarySkill,
    });

    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        // Follow the calls from the first file. They may form a cycle, hence the bound.
        let mut next = 0;
        for _ in 1..waiting.len() {
            match first_callee(&waiting, next) {
                Some(callee) => next = callee,
                None => break,
            }
        }
        ordered.push(waiting.remove(next).item);
    }
    ordered
}

/// The index of the first waiting skill that the one at `caller` lists among its tools.
fn first_callee(waiting: &[Waiting], caller: usize) -> Option<usize> {
    let caller = waiting[caller].outline.as_ref()?;
    let mut outlines = waiting.iter().map(|file| file.outline.as_ref());
    outlines.position(|outline| outline.is_some_and(|skill| calls(caller, skill)))
}

fn calls(caller: &Skill, callee: &Skill) -> bool {
    let mut tools = caller.allowed_tools.clone();
    tools.extend(ToolList::Required.own_entries(caller));
    tools.extend(ToolList::Optional.own_entries(caller));
    callee.name != caller.name && tools.contains(&callee.name)
}

/// Whether the skill could not work without this other item: one of its own files, a skill that it
/// calls, or a part of its cascade.
pub fn depends_on(copy: &Snapshot, skill: &Arc<Skill>, other: &Item) -> bool {
    let Some(other_skill) = copy.at(&other.path) else {
        return other.belongs_to(skill);
    };
    let cascade = Cascade::resolve(copy, skill);
    calls(skill, other_skill)
        || cascade
            .involved()
            .any(|level| level.path == other_skill.path)
}

/// Puts an outline in the place of each new skill, so that every skill resolves as it will in the
/// end.
pub fn stage_outlines(session: &mut AgentSession, items: &[Item]) -> Result<()> {
    let stage = &mut session.stage;
    for item in items {
        stage.track(&item.path);
        if let Some(skill) = item.outline(stage.root())
            && !session.project.has(&item.path)
        {
            stage.put(&item.path, Some(skill.text.as_bytes()))?;
        }
    }
    Ok(())
}

/// Puts a skill's planned cases and queries in the copy, and gives the files that hold them. A skill
/// that is rewritten keeps those that it has.
pub fn stage_tests(session: &mut AgentSession, item: &Item, skill: &Skill) -> Result<[PathBuf; 2]> {
    let cases_file = cases::file(skill, cases::EVALS_FILE);
    for case in &item.tests {
        session.edit_json(&cases_file, |old| {
            with_case(old, &cases_file, &skill.name, case.clone())
        })?;
    }
    let queries_file = queries::file(&session.project, skill)
        .unwrap_or_else(|| cases::file(skill, cases::TRIGGERS_FILE));
    for query in &item.queries {
        session.edit_json(&queries_file, |old| {
            let Some(old) = old else {
                return Ok(format!("{:#}\n", json!([query])));
            };
            if queries::parse(old, &queries_file)?
                .iter()
                .any(|known| known.query == query.query)
            {
                return Ok(old.to_owned());
            }
            cases::edit::with_item(old, &json!(query))
        })?;
    }
    Ok([cases_file, queries_file])
}

/// A case that the file has is not added again, and a new one never takes an old one's id.
fn with_case(
    old: Option<&str>,
    file: &Path,
    skill_name: &str,
    mut case: Value,
) -> Result<String, String> {
    let known = comparable_cases(old.unwrap_or("[]"), file);
    let planned = comparable_cases(&json!([case]).to_string(), file);
    if let Some(old) = old
        && planned.iter().all(|case| known.contains(case))
    {
        return Ok(old.to_owned());
    }
    if let Some(id) = case.get_mut("id") {
        while known.iter().any(|old| old.id == plain(id)) {
            *id = format!("{}-new", plain(id)).into();
        }
    }
    cases::edit::with_case(old, skill_name, &case)
}

/// The cases in a text, without their positions in it or their authors.
fn comparable_cases(text: &str, file: &Path) -> Vec<Case> {
    let mut cases = cases::parse(text, &file.into());
    for case in &mut cases {
        case.at = Pos::START;
        case.source = None;
    }
    cases
}
