//! Put skills into other agents' folders, or compare them with what is there.

use std::path::PathBuf;

use crate::analysis::agents::{self, Agent};
use crate::analysis::project::{Roots, Snapshot};
use crate::base::config::Home;
use crate::base::failure::Result;
use crate::runtime::Job;
pub use crate::supply::install::Options;
use crate::supply::install::{self, Installable, Placement};
use crate::supply::vault::Vault;

/// Where skills go, and how.
#[derive(Clone, Default)]
pub struct Destination {
    /// With none, those that have a folder in the project, or else the usual two.
    pub agents: Vec<Agent>,
    pub options: Options,
}

impl Destination {
    /// That agent's folder in the project.
    pub fn for_agent(agent: Agent) -> Self {
        Self {
            agents: vec![agent],
            ..Self::default()
        }
    }

    pub(super) fn agents(&self, snapshot: &Snapshot) -> Vec<Agent> {
        if self.agents.is_empty() {
            return agents::of_project(snapshot.root());
        }
        self.agents.clone()
    }
}

/// Installs local or vaulted skills, as the user named them.
pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    references: &[String],
    destination: &Destination,
) -> Result<Vec<Placement>> {
    let mut skills = Vec::new();
    for reference in references {
        skills.push(Installable::find(job, snapshot, reference)?);
    }
    let agents = destination.agents(snapshot);
    install::install_all(job, snapshot.root(), &skills, &agents, destination.options).await
}

/// A skill that the user picked from a list, where another may have the same name.
#[derive(Clone)]
pub struct Picked {
    pub name: String,
    /// Its file in the project. With none there, it is the vault's skill of that name.
    pub path: Option<PathBuf>,
}

pub async fn run_picked(
    job: &Job,
    snapshot: &Snapshot,
    picked: &Picked,
    destination: &Destination,
) -> Result<Vec<Placement>> {
    let skill = match picked.path.as_ref().and_then(|path| snapshot.at(path)) {
        Some(skill) => Installable::from_project(snapshot, skill)?,
        None => {
            let vault = Vault::of(&job.home);
            Installable::from_vault(&vault, vault.find(&picked.name)?)?
        }
    };
    let agents = destination.agents(snapshot);
    skill
        .install(job, snapshot.root(), &agents, destination.options)
        .await
}

/// Each skill by agent, as same, different or missing. With no references, it covers all skills.
pub async fn status(
    job: &Job,
    snapshot: &Snapshot,
    references: &[String],
    destination: &Destination,
) -> Result<Vec<Placement>> {
    let agents = destination.agents(snapshot);
    install::status(job, snapshot, references, &agents, destination.options).await
}

/// The references that may mean a skill in the project's folder, even one that git ignores. The
/// vault comes before what git ignores, so its names are not among them.
pub fn local_references<'a>(home: &Home, roots: &Roots, references: &'a [String]) -> Vec<&'a str> {
    let vault = Vault::of(home);
    let mut local = Vec::new();
    for reference in references {
        let is_outside = roots.outside(reference.as_ref()).is_some();
        if !is_outside && vault.find(reference.trim_start_matches("vault:")).is_err() {
            local.push(reference.as_str());
        }
    }
    local
}
