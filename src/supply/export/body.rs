//! The instructions of an exported skill, with its directives, middleware and schemas written out.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::analysis::cascade::{Cascade, Step};
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::{Scope, Skill};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::{disk, schema};
use crate::runtime::{self, Input, Job, RunEnv};

/// The text that a middleware puts around a prompt.
struct Wrapping {
    before: String,
    after: String,
}

/// Middleware that cannot be turned into text is added to `lost`.
pub async fn render(
    job: &Job,
    snapshot: &Snapshot,
    cascade: &Cascade,
    lost: &mut Vec<String>,
) -> Result<String> {
    let skill = cascade.skill();
    let metadata = Value::from(cascade.metadata());
    let mut text = directives::expand(skill.body().trim(), |directive| {
        Ok::<_, Failure>(match directive {
            Directive::Arg(name) => Some(format!("`<{name}>`")),
            Directive::Config(key) => Some(directives::look_up(&metadata, key)),
            Directive::Inline(file) => Some(inlined_text(snapshot, skill, Path::new(file))?),
            _ => None,
        })
    })?;

    for step in &cascade.middleware {
        if step.origin.path == library::default().path {
            continue;
        }
        match wrapping_of(job, snapshot, skill, step).await {
            Some(Wrapping { before, after }) => text = format!("{before}{text}{after}"),
            None => lost.push(format!(
                "the middleware `{}`: {}",
                step.skill.name, step.skill.description
            )),
        }
    }

    Ok(text + &schema_sections(cascade, &metadata))
}

/// Other agents do not check inputs and results, so the schemas become instructions.
fn schema_sections(cascade: &Cascade, metadata: &Value) -> String {
    let mut text = String::new();
    let inputs = cascade
        .get("params")
        .map(schema::outline)
        .unwrap_or_default();
    if !inputs.is_empty() {
        text += "\n\n## Inputs\n\n\
                 Take these from the request, and ask for a required one that is missing.\n";
    }
    for input in inputs {
        text += &format!("\n- {input}");
    }
    if let Some(schema) = schema::of_result(metadata) {
        text += "\n\n## Result\n\nAnswer with JSON that fits this schema:\n\n";
        text += &format!("```json\n{schema:#}\n```");
    }
    text
}

/// The file is looked for beside the skill, and then from the project's root.
fn inlined_text(snapshot: &Snapshot, skill: &Skill, file: &Path) -> Result<String> {
    let root = snapshot.root();
    let beside_skill = skill.folder().join(file);
    let path = if root.join(&beside_skill).exists() {
        &beside_skill
    } else {
        file
    };
    disk::refuse_outside(root, &root.join(path))?;
    let text = snapshot
        .read(path)
        .map_err(|why| Kind::InvalidSkill.because(why))?;
    Ok(text.trim_end().to_owned())
}

/// Finds what a built-in middleware adds, by previewing a skill whose body is only a marker. A
/// project's own middleware is never run for an export.
async fn wrapping_of(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Skill,
    step: &Step,
) -> Option<Wrapping> {
    const MARKER: &str = "\u{1}body\u{1}";
    if step.skill.scope != Scope::Library {
        return None;
    }
    let metadata = json!({
        "$inherit": false,
        step.skill.name.as_str(): step.args,
        "tools": {"denied": ["#files", "shell"]},
    });
    let text = format!("---\nmetadata: {metadata}\n---\n{MARKER}");
    let probe = Arc::new(Skill::from_bytes(
        &skill.location(snapshot.root()),
        text.into_bytes(),
    ));
    let preview = runtime::preview(job, RunEnv::project(snapshot), &probe, Input::default()).await;
    let prompt = preview.ok()?.system;
    if prompt == MARKER {
        return None;
    }
    let (before, after) = prompt.split_once(MARKER)?;
    Some(Wrapping {
        before: before.to_owned(),
        after: after.to_owned(),
    })
}
