//! Markdown to a module.

use std::path::Path;
use std::sync::Arc;

use super::agent_session::{AgentSession, briefing};
use super::verify::attempts;
use super::{Assignment, Options};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill, generated_from};
use crate::base::encoding::Decoded;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::base::{disk, js, text};
use crate::runtime::Job;

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    options: &Options,
) -> Result<Proposal> {
    let (module, title) = (
        skill.form.module_path(&skill.path),
        format!("compiled form of {}", skill.name),
    );
    if skill.kind() == skill::Kind::Code {
        return Err(Kind::Denied.because(format!(
            "`{}` is code already; `decompile` goes the other way",
            skill.name
        )));
    }
    if skill.compiled.is_none() && snapshot.root().join(&module).symlink_metadata().is_ok() {
        return Err(Kind::Denied.because(format!(
            "{} has no `@generated` line, so a person wrote it; it is never overwritten",
            disk::slashed(&module)
        )));
    }
    if skill
        .compiled
        .as_ref()
        .is_some_and(|compiled| compiled.fresh)
        && !options.force
    {
        return Ok(Proposal {
            title,
            notes: vec![format!("{} is up to date.", disk::slashed(&module))],
            changes: Vec::new(),
        });
    }
    let Assignment {
        mut shop,
        standard,
        progress,
    } = Assignment::open(job, snapshot, "compile-agent", skill, options).await?;
    shop.stage.track(&module);
    let hash = text::short_hash(&shop.stage.read(&skill.path).unwrap_or_default());
    // An old module, stamped afresh, would pass for the agent's work.
    shop.stage.put(&module, None)?;
    let wishes = options.instructions.as_deref().unwrap_or_default();
    let message = format!(
        "Compile {} to a module at {}. {wishes}\n\n{}",
        disk::slashed(&skill.path),
        disk::slashed(&module),
        briefing(snapshot, skill).await
    );
    let outcome = attempts(
        &mut shop,
        message,
        [&module, &skill.path],
        &standard,
        |shop| stamp(shop, &module, &hash),
    )
    .await;
    let notes = outcome.map_err(|failure| progress.interrupt(&shop, &title, failure))?;
    Ok(progress.finish(Proposal {
        title,
        notes,
        changes: shop.stage.changes(),
    }))
}

/// Puts the hash on the first line, and says why the module cannot run, if it cannot.
fn stamp(shop: &AgentSession, module: &Path, hash: &str) -> Result<Vec<String>> {
    let name = disk::slashed(module);
    let Some(written) = shop
        .stage
        .read(module)
        .map(|bytes| Decoded::new(bytes).text)
    else {
        return Ok(vec![format!("{name} was not written; use file-write")]);
    };
    let code = if generated_from(&written).is_some() {
        written.split_once('\n').unwrap_or_default().1
    } else {
        &written
    };
    let stamped = format!("// @generated source-hash:{hash}\n{code}");
    shop.stage.put(module, Some(stamped.as_bytes()))?;
    Ok(
        match js::read_exports(
            js::Modules::new(shop.stage.root(), []).with(&name, stamped.into()),
            &name,
        )
        .0
        {
            Ok(exports) if exports.runnable => Vec::new(),
            Ok(_) => vec![format!("{name} has no default export that is a function")],
            Err(thrown) => vec![format!(
                "{name} does not load: {}{}",
                thrown.message,
                thrown
                    .places
                    .first()
                    .map(|(_, at)| format!(" (line {})", at.line))
                    .unwrap_or_default()
            )],
        },
    )
}
