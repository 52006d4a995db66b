//! Has an agent fill in a skill's missing metadata, and rewrite its prose.

use std::sync::Arc;

use serde_json::Value;

use super::agent_session::AgentSession;
use super::assignment::{Assignment, Deliverable};
use super::preserve::{self, Body, Mandate};
use super::{Options, briefing};
use crate::analysis::check;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::disk::slashed;
use crate::base::encoding::{Decoded, decode};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::runtime::Job;

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    options: &Options,
) -> Result<Proposal> {
    let mut assignment = Assignment::open(job, snapshot, "revise-agent", skill, options).await?;
    let stage = &mut assignment.session.stage;
    stage.track(&skill.path);
    let original = decode(&stage.read(&skill.path).unwrap_or_default())
        .map_err(|invalid| Kind::InvalidSkill.because(invalid.in_file(&slashed(&skill.path))))?;

    let advice = lint_advice(snapshot, skill);
    let deliverable = Deliverable {
        title: format!("revision of {}", skill.name),
        message: opening_message(snapshot, skill, options, &advice).await,
        file: &skill.path,
        skill: &skill.path,
    };
    let body = if options.frontmatter_only {
        Body::Original
    } else {
        Body::Revised
    };
    let mandate = match options.instructions {
        Some(_) => Mandate::UserInstructions,
        None => Mandate::LintAdvice(&advice),
    };
    let inspect = |session: &AgentSession| restore_losses(session, skill, &original, body, mandate);
    let mut proposal = assignment.produce(deliverable, &inspect).await?;
    if proposal.changes.is_empty() {
        proposal.notes = vec!["The agent changed nothing.".into()];
    }
    Ok(assignment.checkpoint.finish(proposal))
}

fn lint_advice(snapshot: &Snapshot, skill: &Arc<Skill>) -> String {
    let mut advice = String::new();
    for diagnostic in check::skills(snapshot, &[skill]) {
        advice += &format!("\n- line {}: {}", diagnostic.at.line, diagnostic.message);
    }
    advice
}

async fn opening_message(
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    options: &Options,
    advice: &str,
) -> String {
    let path = slashed(&skill.path);
    let task = if options.frontmatter_only {
        "Change only the frontmatter."
    } else {
        "Improve its frontmatter and its prose."
    };
    let instructions = options.instructions_text();
    let missing = missing_metadata(skill).join(", ");
    let advice = if advice.is_empty() {
        " nothing."
    } else {
        advice
    };
    let profile = briefing::skill_profile(snapshot, skill).await;
    format!(
        "Revise {path} in place. {task} {instructions}\n\
         Missing: [{missing}]. What `check` says:{advice}\n\n{profile}"
    )
}

fn missing_metadata(skill: &Skill) -> Vec<String> {
    let mut missing = Vec::new();
    for key in ["params", "returns", "tags"] {
        if skill.own(key).is_none() {
            missing.push(key.to_owned());
        }
    }
    if skill.allowed_tools.is_empty() && skill.own("tools").is_none() {
        missing.push("allowed-tools".into());
    }
    for key in ["params", "returns"] {
        let properties = skill
            .schema(key)
            .and_then(|schema| schema.get("properties"));
        let Some(Value::Object(properties)) = properties else {
            continue;
        };
        for (name, property) in properties {
            if property.get("description").is_none_or(Value::is_null) {
                missing.push(format!("a description of {key}.{name}"));
            }
        }
    }
    missing
}

/// Puts back what the agent dropped, in the file's `original` encoding and line endings. Gives what
/// only the agent can mend.
fn restore_losses(
    session: &AgentSession,
    old: &Skill,
    original: &Decoded,
    body: Body,
    mandate: Mandate,
) -> Result<Vec<String>> {
    let location = old.location(session.stage.root());
    let written = session.stage.read(&old.path).unwrap_or_default();
    let written = Skill::from_bytes(&location, written);
    if let Some(cause) = &written.broken {
        return Ok(vec![cause.to_string()]);
    }

    let bytes = original.encode(&preserve::restore(old, &written, body));
    let restored = Skill::from_bytes(&location, bytes.clone());
    if old.kind() == skill::Kind::Code
        && restored.frontmatter.to_json() != written.frontmatter.to_json()
    {
        let fault = "only the statement that declares `frontmatter` may change, so write the new \
                     values inside it";
        return Ok(vec![fault.into()]);
    }
    session.stage.put(&old.path, Some(&bytes))?;
    Ok(preserve::losses(old, &restored, mandate))
}
