//! Has an agent turn a code skill into a markdown skill that behaves the same.

use std::path::Path;
use std::sync::Arc;

use super::Options;
use super::agent_session::AgentSession;
use super::assignment::{Assignment, Deliverable};
use super::briefing::{self, Focus, Topic};
use super::preserve::{self, Mandate};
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
    let markdown = if skill.form.owns_folder {
        skill.path.with_file_name("SKILL.md")
    } else {
        skill.path.with_extension("md")
    };
    let mut assignment = Assignment::open(job, snapshot, "decompile-agent", skill, options).await?;
    assignment.session.focus = Focus::on(&[Topic::Contracts, Topic::Tools, Topic::Writing])
        .without(&["skill-list", "skill-analyze"]);
    let stage = &mut assignment.session.stage;
    stage.track(&markdown);
    stage.track(&skill.path);
    // A file that is there already must not pass for the agent's work.
    stage.put(&markdown, None)?;
    // Markdown cannot run without the model, so its cases always get it.
    assignment.tests.is_live = true;

    let module = slashed(&skill.path);
    let profile = briefing::skill_profile(snapshot, skill).await;
    let deliverable = Deliverable {
        title: format!("markdown form of {}", skill.name),
        message: format!(
            "Write the markdown form of {module} at {}. {}\n\n{profile}",
            slashed(&markdown),
            options.instructions_text(),
        ),
        file: &markdown,
        folder: None,
        skill: &markdown,
    };
    let inspect = |session: &AgentSession| Ok(contract_faults(session, skill, &markdown, options));
    let mut proposal = assignment.produce(deliverable, &inspect).await?.proposal;

    if options.replace {
        assignment.session.stage.put(&skill.path, None)?;
        proposal.changes = assignment.session.stage.changes();
    } else {
        proposal.notes.push(format!(
            "{module} stays, under the same name; delete it, or use --replace, to leave only the \
             markdown."
        ));
    }
    Ok(assignment.checkpoint.finish(proposal))
}

/// Where the markdown's frontmatter breaks with the module's. `params` and `returns` may only gain
/// detail, unless the user's instructions ask for more.
fn contract_faults(
    session: &AgentSession,
    old: &Skill,
    markdown: &Path,
    options: &Options,
) -> Vec<String> {
    let copy = session.snapshot();
    // The tests report a skill that is missing or broken.
    let Some(new) = copy.at(markdown).filter(|new| new.broken.is_none()) else {
        return Vec::new();
    };
    let mandate = Mandate::new("", options.instructions_text());
    let mut faults = preserve::frontmatter_losses(old, new, &mandate);
    if options.instructions.is_some() {
        return faults;
    }
    for key in ["params", "returns"] {
        if let Some(old) = old.own(key)
            && new.own(key).is_some_and(|new| !schema::extends(new, old))
        {
            faults.push(format!("`{key}` must stay {old}"));
        }
    }
    faults
}
