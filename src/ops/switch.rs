//! Switch skills off or on for agents, without removing them.

use std::path::Path;

use crate::analysis::agents::{self, Agent};
use crate::analysis::project::Snapshot;
use crate::base::config::Home;
use crate::base::disk;
use crate::base::failure::Result;
use crate::base::stage::Proposal;
use crate::supply::switches::Switch;
pub use crate::supply::switches::{AGENTS, Position};

pub struct Request {
    pub reference: String,
    /// With none, those of the project that have a switch.
    pub agents: Vec<Agent>,
    pub position: Position,
    pub is_global: bool,
}

pub fn propose(home: &Home, snapshot: &Snapshot, request: &Request) -> Result<Proposal> {
    // A skill that is gone can still be switched on again, and the user's own need not be here.
    let name = match snapshot.find(&request.reference) {
        Ok(skill) => &skill.name,
        Err(_) if request.position == Position::On || request.is_global => &request.reference,
        Err(failure) => return Err(failure),
    };
    let mut agents = request.agents.clone();
    if agents.is_empty() {
        agents = agents::of_project(snapshot.root());
        agents.retain(|agent| AGENTS.contains(agent));
    }
    let switch = Switch {
        root: snapshot.root(),
        environment: home.environment,
        name,
        position: request.position,
        is_global: request.is_global,
    };
    let word = match request.position {
        Position::On => "on",
        Position::Off => "off",
    };
    let mut proposal = Proposal {
        title: format!("switching {word} of {name}"),
        ..Proposal::default()
    };
    for agent in agents {
        let Some(change) = switch.change_for(agent)? else {
            proposal.notes.push(format!(
                "{name} is {word} in these settings of {} already.",
                agent.name()
            ));
            continue;
        };
        if change.path.is_absolute() {
            // A config file is often a link into the user's dotfiles.
            let real = disk::resolve(&change.path).unwrap_or(change.path.clone());
            let folders = [&change.path, &real]
                .map(|it| disk::parent(it))
                .map(Path::to_owned);
            proposal.user_folders.extend(folders);
        }
        proposal.changes.push(change);
    }
    Ok(proposal)
}
