//! A code skill to a markdown skill that behaves the same.

use std::sync::Arc;

use super::Options;
use super::verify::{Standard, attempts};
use super::workshop::{Workshop, briefing};
use crate::disk::slashed;
use crate::failure::{Kind, Result};
use crate::project::Snapshot;
use crate::runtime::Job;
use crate::skill::{self, Skill};
use crate::stage::Proposal;

pub async fn run(job: &Job, snapshot: &Snapshot, skill: &Arc<Skill>, options: &Options) -> Result<Proposal> {
    if skill.kind() == skill::Kind::Markdown {
        return Err(Kind::Denied.because(format!("`{}` is markdown already; `compile` goes the other way", skill.name)));
    }
    let target =
        if skill.form.owns_folder { skill.path.with_file_name("SKILL.md") } else { skill.path.with_extension("md") };
    let mut shop = Workshop::open(job, snapshot, "decompile-agent").await?;
    // Markdown cannot run without the model, so its cases always get it.
    let standard = Standard { is_live: true, ..Standard::of(job, snapshot, skill, options.live).await? };
    let wishes = options.instructions.as_deref().unwrap_or_default();
    let message = format!(
        "Write the markdown form of {} at {}. {wishes}\n\n{}",
        slashed(&skill.path),
        slashed(&target),
        briefing(snapshot, skill).await
    );
    let same_contract = |shop: &Workshop| {
        let Some(new) = shop.snapshot().at(&target).cloned().filter(|new| new.broken.is_none()) else {
            return Ok(Vec::new());
        };
        let lost = skill
            .metadata
            .iter()
            .filter(|field| new.own(&field.key).is_none())
            .map(|field| format!("the metadata key `{}` is missing", field.key));
        Ok(lost.chain((new.name != skill.name).then(|| format!("the name must stay `{}`", skill.name))).collect())
    };
    let mut notes = attempts(&mut shop, message, [&target, &target], &standard, same_contract).await?;
    match options.replace {
        true => shop.stage.put(&skill.path, None)?,
        false => notes.push(format!(
            "{} stays, under the same name; delete it, or use --replace, to leave only the markdown.",
            slashed(&skill.path)
        )),
    }
    Ok(Proposal { title: format!("markdown form of {}", skill.name), notes, changes: shop.stage.changes() })
}
