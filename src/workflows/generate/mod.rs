//! The agents that write skills: compile, decompile, revise and architect.
//!
//! An agent works in a copy of the project (`agent_session`), and its own word that it is done
//! counts for nothing: skilldeck tests the result (`verify`) and sends back what is wrong
//! (`attempts`). The run ends in a proposal for the user to review. If it is interrupted, the same
//! request goes on from the calls that were paid for (`resume`).

mod acceptance;
pub mod agent_session;
mod answers;
pub mod architect;
mod assignment;
mod attempts;
pub mod blueprint;
pub mod briefing;
mod compile;
mod decompile;
mod module_checks;
mod portability;
mod preserve;
pub mod resume;
mod revise;
mod size;
mod verify;

use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

pub use self::size::SizeChange;
use crate::analysis::cascade::Cascade;
use crate::analysis::check::structure;
use crate::analysis::project::{Snapshot, is_within};
use crate::analysis::skill::{Scope, Skill};
use crate::base::failure::{self, Result};
use crate::base::stage::Proposal;
use crate::runtime::Job;

/// What an agent can do to one existing skill. Titles show the variant's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transform {
    /// Write a module that does what a markdown skill says.
    Compile,
    /// Write a markdown skill that does what a code skill does.
    Decompile,
    /// Improve the description and the prose.
    Revise,
}

/// The tools take these as arguments, under the same names in camel case.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    /// Take a baseline first, and hold the result to it.
    pub live: bool,
    /// Run the skill's own cases on the result, with the model.
    pub test: bool,
    /// Compile even if the module is current.
    pub force: bool,
    /// After decompiling, remove the module.
    pub replace: bool,
    /// When revising, leave the body byte for byte.
    pub frontmatter_only: bool,
    /// What the user wants to achieve, or anything more that the agent should know.
    pub instructions: Option<String>,
    /// Forget an interrupted run.
    pub fresh: bool,
}

/// What a transform came to.
pub struct Outcome {
    pub proposal: Proposal,
    /// Of a revision.
    pub tokens: Option<SizeChange>,
    /// A person must see the diff, so `--yes` does not apply it. A note says why.
    pub needs_a_look: bool,
}

impl From<Proposal> for Outcome {
    fn from(proposal: Proposal) -> Self {
        Self {
            proposal,
            tokens: None,
            needs_a_look: false,
        }
    }
}

impl Options {
    fn instructions_text(&self) -> &str {
        self.instructions.as_deref().unwrap_or_default()
    }
}

impl Transform {
    pub async fn run(
        self,
        job: &Job,
        snapshot: &Snapshot,
        skill: &Arc<Skill>,
        options: &Options,
    ) -> Result<Outcome> {
        refuse_foreign(skill)?;
        refuse_broken(snapshot, skill)?;
        match self {
            Self::Compile => Ok(compile::run(job, snapshot, skill, options).await?.into()),
            Self::Decompile => Ok(decompile::run(job, snapshot, skill, options).await?.into()),
            Self::Revise => revise::run(job, snapshot, skill, options).await,
        }
    }
}

fn refuse_foreign(skill: &Skill) -> Result<()> {
    if is_within(&skill.path, Path::new("")) && skill.scope != Scope::Library {
        return Ok(());
    }
    Err(failure::Kind::Denied.because(format!(
        "`{}` lies outside the project; open its own folder with -C",
        skill.name
    )))
}

fn refuse_broken(snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<()> {
    let fault = skill.broken.clone().or_else(|| {
        let cascade = Cascade::resolve(snapshot, skill);
        structure::faults(&cascade).into_iter().next()
    });
    let Some(fault) = fault else {
        return Ok(());
    };
    Err(failure::Kind::InvalidSkill.because(format!("mend `{}` first: {fault}", skill.name)))
}
