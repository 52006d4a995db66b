//! Has an agent turn a markdown skill into a module.

use std::path::Path;
use std::sync::Arc;

use super::Options;
use super::agent_session::{AgentSession, not_written};
use super::assignment::{Assignment, Deliverable};
use super::briefing::{self, Focus, Topic};
use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools::{self, Status};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{self, Skill, generated_from};
use crate::base::disk::slashed;
use crate::base::encoding::decode;
use crate::base::failure::{Kind, Result};
use crate::base::js;
use crate::base::stage::Proposal;
use crate::base::text::short_hash;
use crate::runtime::Job;

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    options: &Options,
) -> Result<Proposal> {
    let module = skill.form.module_path(&skill.path);
    let title = format!("compiled form of {}", skill.name);
    refuse_uncompilable(snapshot, skill, &module)?;
    let is_current = skill.compiled.as_ref().is_some_and(|module| module.fresh);
    if is_current && !options.force {
        return Ok(Proposal {
            title,
            notes: vec![format!("{} is up to date.", slashed(&module))],
            changes: Vec::new(),
            ..Proposal::default()
        });
    }

    let mut assignment = Assignment::open(job, snapshot, "compile-agent", skill, options).await?;
    assignment.session.focus = Focus::on(&[Topic::Compiled, Topic::Code, Topic::Tools]).without(&[
        "skill-list",
        "skill-analyze",
        "skill-test",
    ]);
    let stage = &mut assignment.session.stage;
    stage.track(&module);
    let source_hash = short_hash(&stage.read(&skill.path).unwrap_or_default());
    // An old module, stamped afresh, would pass for the agent's work.
    stage.put(&module, None)?;

    let profile = briefing::skill_profile(snapshot, skill).await;
    let message = format!(
        "Compile {} to a module at {}. It may call `agent`, and {}. {}\n\n{profile}",
        slashed(&skill.path),
        slashed(&module),
        granted_tools(job, snapshot, skill),
        options.instructions_text(),
    );
    let deliverable = Deliverable {
        title,
        message,
        file: &module,
        folder: None,
        skill: &skill.path,
    };
    let inspect = |session: &AgentSession| stamp_and_load(session, &module, &source_hash);
    let produced = assignment.produce(deliverable, &inspect).await?;
    Ok(assignment.checkpoint.finish(produced.proposal))
}

fn granted_tools(job: &Job, snapshot: &Snapshot, skill: &Arc<Skill>) -> String {
    let mut grants = tools::grants(snapshot, &Cascade::resolve(snapshot, skill));
    grants.retain(|grant| grant.callee.is_some() && grant.status != Status::Denied);
    let mut names: Vec<_> = grants.into_iter().map(|grant| grant.name).collect();
    names.extend(job.allowed.iter().map(|selector| selector.written.clone()));
    names.dedup();
    names.join(", ")
}

fn refuse_uncompilable(snapshot: &Snapshot, skill: &Skill, module: &Path) -> Result<()> {
    if skill.kind() == skill::Kind::Code {
        return Err(Kind::Denied.because(format!(
            "`{}` is code already; `decompile` goes the other way",
            skill.name
        )));
    }
    if skill.compiled.is_none() && snapshot.root().join(module).symlink_metadata().is_ok() {
        return Err(Kind::Denied.because(format!(
            "{} has no `@generated` line, so a person wrote it; it is never overwritten",
            slashed(module)
        )));
    }
    Ok(())
}

/// Puts the source's hash on the module's first line, and says why the module cannot run, if it
/// cannot.
fn stamp_and_load(session: &AgentSession, module: &Path, source_hash: &str) -> Result<Vec<String>> {
    let name = slashed(module);
    let Some(bytes) = session.stage.read(module) else {
        return Ok(vec![not_written(module)]);
    };
    let written = match decode(&bytes) {
        Ok(decoded) => decoded.text,
        Err(invalid) => return Ok(vec![invalid.in_file(&name)]),
    };
    let code = if generated_from(&written).is_some() {
        let (_old_stamp, code) = written.split_once('\n').unwrap_or_default();
        code
    } else {
        &written
    };
    let stamped = format!("// @generated source-hash:{source_hash}\n{code}");
    session.stage.put(module, Some(stamped.as_bytes()))?;

    let modules = js::Modules::new(session.stage.root(), []).with(&name, stamped.into());
    let fault = match js::load_module(modules, &name).exports {
        Ok(exports) if exports.runnable => return Ok(Vec::new()),
        Ok(_) => format!("{name} has no default export that is a function"),
        Err(thrown) => {
            let mut fault = format!("{name} does not load: {}", thrown.message);
            if let Some(innermost) = thrown.stack.first() {
                fault += &format!(" (line {})", innermost.at.line);
            }
            fault
        }
    };
    Ok(vec![fault])
}
