//! A code skill to a markdown skill that behaves the same.

use std::sync::Arc;

use super::agent_session::{AgentSession, briefing};
use super::verify::attempts;
use super::{Assignment, Options, preserve};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill};
use crate::base::disk::slashed;
use crate::base::failure::{Kind, Result};
use crate::base::schema;
use crate::base::stage::Proposal;
use crate::runtime::Job;

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    options: &Options,
) -> Result<Proposal> {
    if skill.kind() == skill::Kind::Markdown {
        return Err(Kind::Denied.because(format!(
            "`{}` is markdown already; `compile` goes the other way",
            skill.name
        )));
    }
    let target = if skill.form.owns_folder {
        skill.path.with_file_name("SKILL.md")
    } else {
        skill.path.with_extension("md")
    };
    let Assignment {
        mut shop,
        mut standard,
        progress,
    } = Assignment::open(job, snapshot, "decompile-agent", skill, options).await?;
    shop.stage.track(&target);
    shop.stage.track(&skill.path);
    // A file that is there already must not pass for the agent's work.
    shop.stage.put(&target, None)?;
    // Markdown cannot run without the model, so its cases always get it.
    standard.is_live = true;
    let wishes = options.instructions.as_deref().unwrap_or_default();
    let message = format!(
        "Write the markdown form of {} at {}. {wishes}\n\n{}",
        slashed(&skill.path),
        slashed(&target),
        briefing(snapshot, skill).await
    );
    let same_contract = |shop: &AgentSession| {
        let Some(new) = shop
            .snapshot()
            .at(&target)
            .cloned()
            .filter(|new| new.broken.is_none())
        else {
            return Ok(Vec::new());
        };
        let is_kept = |key: &str| {
            skill
                .own(key)
                .zip(new.own(key))
                .is_some_and(|(old, new)| schema::extends(new, old))
        };
        Ok(preserve::departures(skill, &new, |key| match key {
            _ if options.instructions.is_some() => true,
            "params" | "returns" => is_kept(key),
            _ => preserve::REVISED.contains(&key),
        }))
    };
    let title = format!("markdown form of {}", skill.name);
    let outcome = attempts(
        &mut shop,
        message,
        [&target, &target],
        &standard,
        same_contract,
    )
    .await;
    let mut notes = outcome.map_err(|failure| progress.interrupt(&shop, &title, failure))?;
    match options.replace {
        true => shop.stage.put(&skill.path, None)?,
        false => notes.push(format!(
            "{} stays, under the same name; delete it, or use --replace, to leave only the markdown.",
            slashed(&skill.path)
        )),
    }
    Ok(progress.finish(Proposal {
        title,
        notes,
        changes: shop.stage.changes(),
    }))
}
