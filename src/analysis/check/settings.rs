//! Applies `skilldeck.toml` to findings, and reports what is wrong with the file itself.

use clap::ValueEnum;

use super::agents::apply_targets;
use crate::analysis::agents::Agent;
use crate::analysis::project::{Snapshot, settings};
use crate::base::diagnostic::{Diagnostic, rules};
use crate::base::text::did_you_mean;

/// Raises the findings that matter to the project's agents, and drops those that it ignores.
pub fn apply(snapshot: &Snapshot, diagnostics: &mut Vec<Diagnostic>) {
    let settings = &snapshot.settings;
    apply_targets(diagnostics, &targets(snapshot));
    diagnostics.retain(|found| !settings.ignores(found));
}

/// The agents that the file names.
pub fn targets(snapshot: &Snapshot) -> Vec<Agent> {
    let targets = snapshot.settings.targets.iter();
    targets.filter_map(|it| agent_named(&it.name)).collect()
}

fn agent_named(name: &str) -> Option<Agent> {
    let ignore_case = false;
    Agent::from_str(name, ignore_case).ok()
}

pub fn faults(snapshot: &Snapshot) -> Vec<Diagnostic> {
    let mut faults = snapshot.settings.faults.clone();
    for target in &snapshot.settings.targets {
        if agent_named(&target.name).is_some() {
            continue;
        }
        let names = Agent::ALL.map(Agent::name);
        let mut hint = did_you_mean(&target.name, names.iter().map(String::as_str));
        if hint.is_empty() {
            hint = format!("; the agents are {}", names.join(", "));
        }
        let message = format!("there is no agent `{}`{hint}", target.name);
        let file = settings::file();
        faults.push(Diagnostic::new(
            &rules::BAD_SETTINGS,
            &file,
            target.at,
            message,
        ));
    }
    faults
}
