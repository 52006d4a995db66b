//! Fills in a skill's missing metadata, and rewrites its prose.

use std::sync::Arc;

use super::agent_session::{AgentSession, briefing};
use super::verify::attempts;
use super::{Assignment, Options, preserve};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Kind, Skill};
use crate::base::encoding::Decoded;
use crate::base::failure::Result;
use crate::base::stage::Proposal;
use crate::runtime::Job;

fn missing(skill: &Skill) -> Vec<String> {
    let mut gaps: Vec<_> = ["params", "returns", "tags"]
        .into_iter()
        .filter(|key| skill.own(key).is_none())
        .map(str::to_owned)
        .collect();
    gaps.extend(
        (skill.allowed_tools.is_empty() && skill.own("tools").is_none())
            .then(|| "allowed-tools".into()),
    );
    for key in ["params", "returns"] {
        let properties = skill
            .schema(key)
            .and_then(|schema| schema["properties"].as_object())
            .into_iter()
            .flatten();
        gaps.extend(
            properties
                .filter(|(_, property)| property["description"].is_null())
                .map(|(name, _)| format!("a description of {key}.{name}")),
        );
    }
    gaps
}

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    options: &Options,
) -> Result<Proposal> {
    let Assignment {
        mut shop,
        standard,
        progress,
    } = Assignment::open(job, snapshot, "revise-agent", skill, options).await?;
    shop.stage.track(&skill.path);
    let original = Decoded::new(shop.stage.read(&skill.path).unwrap_or_default());
    let advice: String = crate::analysis::check::skills(snapshot, &[skill])
        .iter()
        .map(|diagnostic| format!("\n- line {}: {}", diagnostic.at.line, diagnostic.message))
        .collect();
    let message = format!(
        "Revise {} in place. {} {}\nMissing: [{}]. What `check` says:{}\n\n{}",
        crate::base::disk::slashed(&skill.path),
        if options.frontmatter_only {
            "Change only the frontmatter."
        } else {
            "Improve its frontmatter and its prose."
        },
        options.instructions.as_deref().unwrap_or_default(),
        missing(skill).join(", "),
        if advice.is_empty() {
            " nothing."
        } else {
            &advice
        },
        briefing(snapshot, skill).await
    );
    let mend = |shop: &AgentSession| {
        let read = |bytes: Vec<u8>| Skill::from_bytes(&skill.location(shop.stage.root()), bytes);
        let written = read(shop.stage.read(&skill.path).unwrap_or_default());
        if let Some(cause) = &written.broken {
            return Ok(vec![cause.to_string()]);
        }
        let bytes = original.encode(&preserve::restored(
            skill,
            &written,
            options.frontmatter_only,
        ));
        if skill.kind() == Kind::Code
            && read(bytes.clone()).frontmatter.to_json() != written.frontmatter.to_json()
        {
            return Ok(vec![
                "only the statement that declares `frontmatter` may change, so write the new values inside it".into(),
            ]);
        }
        shop.stage.put(&skill.path, Some(&bytes))?;
        Ok(preserve::losses(
            skill,
            &read(bytes),
            options.instructions.is_some(),
            &advice,
        ))
    };
    let title = format!("revision of {}", skill.name);
    let outcome = attempts(
        &mut shop,
        message,
        [&skill.path, &skill.path],
        &standard,
        mend,
    )
    .await;
    let mut notes = outcome.map_err(|failure| progress.interrupt(&shop, &title, failure))?;
    let changes = shop.stage.changes();
    if changes.is_empty() {
        notes = vec!["The agent changed nothing.".into()];
    }
    Ok(progress.finish(Proposal {
        title,
        notes,
        changes,
    }))
}
