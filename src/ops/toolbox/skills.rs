//! The tools that tell an agent about skills.

use serde_json::{Value, json};

use super::text;
use crate::analysis::cascade::Cascade;
use crate::analysis::project::library;
use crate::analysis::skill::Skill;
use crate::analysis::{check, profile};
use crate::base::disk;
use crate::base::failure::Result;
use crate::runtime::Frame;

/// What an agent is told of the project around a skill. It can ask for the rest.
const MAX_SIBLINGS: usize = 100;
const MAX_PROJECT_FILES: usize = 200;

pub fn list(caller: &Frame, args: &Value) -> Result<Value> {
    let (snapshot, query) = (caller.snapshot(), text(args, "query").to_lowercase());
    let relevance = |skill: &Skill| {
        let about = format!(
            "{} {} {}",
            skill.description,
            json!(skill.role),
            skill.own_list("tags").join(" ")
        )
        .to_lowercase();
        let by_word = query.split_whitespace().map(|word| {
            3 * usize::from(skill.name.contains(word)) + usize::from(about.contains(word))
        });
        by_word.sum::<usize>() + if skill.name == query { 100 } else { 0 }
    };
    let all = snapshot
        .skills()
        .filter(|skill| snapshot.shadowed_by(skill).is_none())
        .chain(library::all().map(|skill| -> &_ { skill }));
    let mut found: Vec<_> = all
        .filter(|skill| {
            (query.trim().is_empty() || relevance(skill) > 0)
                && args
                    .get("role")
                    .is_none_or(|role| *role == json!(skill.role))
        })
        .collect();
    found.sort_by_cached_key(|skill| std::cmp::Reverse(relevance(skill)));
    let row = |skill: &Skill| {
        let mut row = json!({"name": skill.name, "description": skill.description, "path": disk::slashed(&skill.path), "kind": skill.kind(), "role": skill.role, "tags": skill.own_list("tags")});
        if args["with_body"] == true {
            row["body"] = skill.body().trim().into();
        }
        row
    };
    Ok(found.into_iter().map(|skill| row(skill)).collect())
}

fn cascade(caller: &Frame, args: &Value) -> Result<Cascade> {
    Ok(Cascade::resolve(
        caller.snapshot(),
        caller.snapshot().find(text(args, "ref"))?,
    ))
}

pub fn describe(caller: &Frame, args: &Value) -> Result<Value> {
    Ok(profile::describe(
        caller.snapshot(),
        &cascade(caller, args)?,
    ))
}

/// Cuts a list, and says under `KEY_omitted` how much is missing.
fn shorten(profile: &mut Value, key: &str, most: usize) {
    let Some(list) = profile[key].as_array_mut().filter(|list| list.len() > most) else {
        return;
    };
    let omitted = list.len() - most;
    list.truncate(most);
    profile[format!("{key}_omitted")] = omitted.into();
}

pub fn analyze(caller: &Frame, args: &Value) -> Result<Value> {
    let cascade = cascade(caller, args)?;
    let mut profile = profile::analyze(caller.snapshot(), &cascade);
    shorten(&mut profile, "siblings", MAX_SIBLINGS);
    shorten(&mut profile, "project_files", MAX_PROJECT_FILES);
    profile["diagnostics"] = json!(check::skill(caller.snapshot(), &cascade).diagnostics);
    Ok(profile)
}
