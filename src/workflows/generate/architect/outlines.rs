//! Readies a blueprint for building: the order of its files, their outlines, and their cases.

use std::path::Path;

use serde_json::{Value, json};

use crate::analysis::cases::{self, Case};
use crate::analysis::profile::tools::ToolList;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Pos;
use crate::base::disk::slashed;
use crate::base::encoding::decode;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Stage;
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
    let mut tools = caller.allowed_tools.clone();
    tools.extend(ToolList::Required.own_entries(caller));
    tools.extend(ToolList::Optional.own_entries(caller));
    let is_callee = |skill: &Skill| skill.name != caller.name && tools.contains(&skill.name);
    let mut outlines = waiting.iter().map(|file| file.outline.as_ref());
    outlines.position(|outline| outline.is_some_and(is_callee))
}

/// Puts the planned cases in the copy, and an outline in the place of each new skill, so that every
/// skill resolves as it will in the end.
pub fn stage_outlines(session: &mut AgentSession, items: &[Item]) -> Result<()> {
    let stage = &mut session.stage;
    for item in items {
        stage.track(&item.path);
        let Some(skill) = item.outline(stage.root()) else {
            continue;
        };
        if !session.project.has(&item.path) {
            stage.put(&item.path, Some(skill.text.as_bytes()))?;
        }
        let evals_file = cases::file(&skill, "evals.json");
        stage.track(&evals_file);
        for case in &item.tests {
            add_case(stage, &evals_file, &skill.name, case.clone())?;
        }
    }
    Ok(())
}

/// A skill that is rewritten keeps its cases: one that it has already is not added again, and a new
/// one never takes an old one's id.
fn add_case(stage: &Stage, file: &Path, skill_name: &str, mut case: Value) -> Result<()> {
    let old_text = match stage.read(file).as_deref().map(decode) {
        Some(Ok(decoded)) => Some(decoded.text),
        Some(Err(invalid)) => return Err(Kind::Config.because(invalid.in_file(&slashed(file)))),
        None => None,
    };
    let known = comparable_cases(old_text.as_deref().unwrap_or("[]"), file);
    let planned = comparable_cases(&json!([case]).to_string(), file);
    if planned.iter().all(|case| known.contains(case)) {
        return Ok(());
    }
    if let Some(id) = case.get_mut("id") {
        while known.iter().any(|old| old.id == plain(id)) {
            *id = format!("{}-new", plain(id)).into();
        }
    }
    let text = cases::edit::with_case(old_text.as_deref(), skill_name, &case)
        .map_err(|why| Kind::Config.because(format!("{}, {why}", slashed(file))))?;
    stage.put(file, Some(text.as_bytes()))
}

/// The cases in a text, without their positions in it.
fn comparable_cases(text: &str, file: &Path) -> Vec<Case> {
    let mut cases = cases::parse(text, &file.into());
    for case in &mut cases {
        case.at = Pos::START;
    }
    cases
}
