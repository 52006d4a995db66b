//! The generation agents. Each works in a copy of the project and ends in a proposal.

pub mod agent_session;
pub mod architect;
pub mod blueprint;
pub mod compile;
pub mod decompile;
mod preserve;
pub mod resume;
pub mod revise;
mod standard;
#[cfg(test)]
mod tests;
mod verify;

use std::sync::Arc;

use agent_session::AgentSession;
use resume::Checkpoint;
use standard::Standard;

use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::stage::Proposal;
use crate::eval::record;
use crate::runtime::Job;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    Compile,
    Decompile,
    Revise,
}

#[derive(Clone, Default, serde::Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    /// Take a baseline first, and hold the result to it.
    pub live: bool,
    /// Compile even if the module is current.
    pub force: bool,
    /// Remove the decompiled module.
    pub replace: bool,
    pub frontmatter_only: bool,
    /// The user's own wishes.
    pub instructions: Option<String>,
    /// Forget an interrupted run.
    pub fresh: bool,
}

/// An agent that is ready to work on one skill.
struct Assignment {
    shop: AgentSession,
    standard: Standard,
    progress: Checkpoint,
}

impl Assignment {
    /// Goes on from an interrupted run with the same options, unless the skill or its cascade has changed since.
    async fn open(
        job: &Job,
        snapshot: &Snapshot,
        agent: &str,
        skill: &Arc<Skill>,
        options: &Options,
    ) -> Result<Self> {
        let mut shop = AgentSession::open(job, snapshot, agent).await?;
        let path = crate::base::disk::slashed(&skill.path);
        let request = serde_json::json!([
            agent,
            path,
            options.live,
            options.frontmatter_only,
            options.instructions
        ]);
        let progress = Checkpoint::open(job, snapshot.root(), &request.to_string());
        if options.fresh {
            progress.discard();
        }
        let involved: Vec<_> = Cascade::resolve(snapshot, skill)
            .involved()
            .cloned()
            .collect();
        let journal = progress.journal(&record::identity(snapshot, &involved));
        if journal.is_resuming() {
            progress.announce(job);
        }
        let standard = if options.live {
            Standard::with_baseline(job, snapshot, skill, &journal).await?
        } else {
            Standard::of_cases(job, snapshot, skill).await?
        };
        shop.start_over(journal);
        Ok(Self {
            shop,
            standard,
            progress,
        })
    }
}

impl Transform {
    pub async fn run(
        self,
        job: &Job,
        snapshot: &Snapshot,
        skill: &Arc<Skill>,
        options: &Options,
    ) -> Result<Proposal> {
        if !crate::analysis::project::is_within(&skill.path, "".as_ref())
            || skill.scope == crate::analysis::skill::Scope::Library
        {
            return Err(crate::base::failure::Kind::Denied.because(format!(
                "`{}` lies outside the project; open its own folder with -C",
                skill.name
            )));
        }
        if let Some(fault) = skill.broken.clone().or_else(|| {
            crate::analysis::check::structure::faults(&Cascade::resolve(snapshot, skill))
                .into_iter()
                .next()
        }) {
            return Err(crate::base::failure::Kind::InvalidSkill
                .because(format!("mend `{}` first: {fault}", skill.name)));
        }
        match self {
            Self::Compile => compile::run(job, snapshot, skill, options).await,
            Self::Decompile => decompile::run(job, snapshot, skill, options).await,
            Self::Revise => revise::run(job, snapshot, skill, options).await,
        }
    }
}

#[deprecated(note = "use Transform")]
pub type Kind = Transform;
