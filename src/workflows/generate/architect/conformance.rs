//! Holds a skill that the architect wrote to the frontmatter that the user approved.

use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Role, Skill};
use crate::base::disk::slashed;
use crate::workflows::generate::agent_session::AgentSession;
use crate::workflows::generate::blueprint::Item;

/// The top-level keys that are compared in another way, or that the agent may word anew.
const KEYS_NOT_COMPARED: [&str; 4] = ["name", "description", "metadata", "allowed-tools"];

/// How the written file falls short of the plan.
pub fn departures(session: &AgentSession, item: &Item) -> Vec<String> {
    let copy = session.snapshot();
    let Some(planned) = item.outline(session.stage.root()) else {
        return Vec::new();
    };
    let Some(written) = copy.at(&item.path) else {
        return Vec::new();
    };
    let path = slashed(&item.path);
    if written.text == planned.text && planned.role != Some(Role::Main) {
        let fault = format!("{path} is still only the outline; write it with file-write");
        return vec![fault];
    }

    let mut faults = Vec::new();
    // A broken skill has no values, and the tests say why it is broken.
    if written.broken.is_none() {
        faults = changed_values(&planned, written);
    }
    for field in &written.metadata {
        let key = &field.key;
        if planned.field(key).is_none() && changes_behaviour(&copy, key) {
            faults.push(format!("`{key}` is not in the plan that the user approved"));
        }
    }
    if written.name != planned.name {
        faults.push(format!("the name must be `{}`", planned.name));
    }
    if written.allowed_tools != planned.allowed_tools {
        faults.push(format!("allowed-tools must be {:?}", planned.allowed_tools));
    }
    let located = faults.iter().map(|fault| format!("{path}: {fault}"));
    located.collect()
}

fn changed_values(planned: &Skill, written: &Skill) -> Vec<String> {
    let mut faults = Vec::new();
    for field in &planned.metadata {
        let key = &field.key;
        let value = &field.value;
        if written.own(key) != Some(value) {
            faults.push(format!("`{key}` must be {value}, as the user approved"));
        }
    }
    for entry in planned.frontmatter.entries() {
        let key = &entry.key;
        if KEYS_NOT_COMPARED.contains(&key.as_str()) || planned.field(key).is_some() {
            continue;
        }
        let value = entry.node.to_json();
        let own = written.frontmatter.entry(key);
        if own.is_none_or(|own| own.node.to_json() != value) {
            faults.push(format!("`{key}` must be {value}, as the user approved"));
        }
    }
    faults
}

/// Whether a key would give a skill another cascade, middleware or tools than the review showed.
fn changes_behaviour(snapshot: &Snapshot, key: &str) -> bool {
    let namesake = snapshot.named(key);
    let names_a_middleware = namesake.is_some_and(|skill| skill.role == Some(Role::Middleware));
    key.starts_with('$') || matches!(key, "role" | "tools") || names_a_middleware
}
