//! The frontmatter of an exported skill: only the keys that its target knows.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::{manual, when_to_use};
use crate::analysis::agents::Agent;
use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools::{self, GrantSource, Selector};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::keys::{CLAUDE_KEYS, SPEC_KEYS};
use crate::analysis::skill::{Role, Skill, strings, yaml};
use crate::base::text::{excerpt, plain, yaml_flow};

/// The specification's limits, in characters.
pub const MAX_DESCRIPTION: usize = 1024;
const MAX_COMPATIBILITY: usize = 500;

/// Metadata that the export has put elsewhere, or has reported as lost.
const RESOLVED_KEYS: [&str; 5] = ["params", "returns", "tools", "budget", "role"];

/// The YAML between the two `---` lines. What cannot be expressed is added to `lost`.
pub fn render(
    snapshot: &Snapshot,
    cascade: &Cascade,
    name: &str,
    target: Agent,
    lost: &mut Vec<String>,
) -> String {
    let skill = cascade.skill();
    let mut text = yaml_line("name", name);
    text += &yaml_line("description", &description(skill, lost));

    let mut unknown_keys = Map::new();
    for entry in skill.frontmatter.entries() {
        let key = entry.key.as_str();
        // These are written below, from the cascade.
        if skill.field(key).is_some() || key == "allowedTools" {
            continue;
        }
        let value = entry.node.to_json();
        match key {
            "license" | "compatibility" => {
                text += &yaml_line(key, &excerpt(&yaml_flow(&value), MAX_COMPATIBILITY));
            }
            _ if SPEC_KEYS.contains(&key) => {}
            _ if !CLAUDE_KEYS.contains(&key) => {
                unknown_keys.insert(key.to_owned(), value);
            }
            _ if target == Agent::ClaudeCode => text += &format!("{key}: {value}\n"),
            // Their own modules carry these over, or report them.
            manual::KEY | when_to_use::KEY => {}
            _ => lost.push(format!("`{key}`, which is Claude Code's own")),
        }
    }

    let allowed = allowed_tools(snapshot, cascade, lost);
    if !allowed.is_empty() {
        text += &yaml_line("allowed-tools", &allowed.join(" "));
    }
    for denial in tools::denials(cascade) {
        lost.push(format!("the denial of `{}`", denial.written));
    }
    if cascade.get("budget").is_some() {
        lost.push("its budget".into());
    }

    text + &metadata_block(snapshot, cascade, unknown_keys)
}

/// `metadata` starts with the top-level keys that no agent knows, and gains the cascade's.
fn metadata_block(
    snapshot: &Snapshot,
    cascade: &Cascade,
    mut metadata: Map<String, Value>,
) -> String {
    for (key, value) in cascade.metadata() {
        let is_middleware = snapshot
            .named(&key)
            .is_some_and(|named| named.role == Some(Role::Middleware));
        if !is_middleware && !RESOLVED_KEYS.contains(&key.as_str()) {
            metadata.insert(key, value);
        }
    }
    if metadata.is_empty() {
        return String::new();
    }
    let mut text = String::from("metadata:\n");
    for (key, value) in &metadata {
        text += "  ";
        text += &yaml_line(&yaml::scalar(key), &metadata_text(value));
    }
    text
}

fn yaml_line(key: &str, value: &str) -> String {
    format!("{key}: {}\n", yaml::scalar(value))
}

fn description(skill: &Skill, lost: &mut Vec<String>) -> String {
    if skill.description.chars().count() <= MAX_DESCRIPTION {
        return skill.description.clone();
    }
    let shortened = excerpt(&skill.description, MAX_DESCRIPTION);
    if shortened != skill.description {
        lost.push("the description past 1,024 characters".into());
    }
    shortened
}

/// The specification allows only strings as metadata.
fn metadata_text(value: &Value) -> String {
    match value {
        Value::Array(items) if items.iter().all(Value::is_string) => strings(value).join(", "),
        _ => plain(value),
    }
}

fn allowed_tools(snapshot: &Snapshot, cascade: &Cascade, lost: &mut Vec<String>) -> Vec<String> {
    let mut allowed = Vec::new();
    for grant in tools::grants(snapshot, cascade) {
        if grant.source == GrantSource::Markdown || grant.status == tools::Status::Denied {
            continue;
        }
        match name_in_other_agents(&Selector::parse(&grant.written), grant.callee.as_ref()) {
            Some(name) if allowed.contains(&name) => {}
            Some(name) => allowed.push(name),
            None => lost.push(format!("calling `{}` as a tool", grant.name)),
        }
    }
    allowed
}

/// `None` for a tool or skill that other agents have no name for.
fn name_in_other_agents(selector: &Selector, callee: Option<&Arc<Skill>>) -> Option<String> {
    // A capital letter, as in `Bash`, marks a name that is already another agent's.
    let tool = match callee {
        Some(tool) if !selector.written.starts_with(char::is_uppercase) => tool,
        _ => return Some(selector.written.clone()),
    };
    let alias = *tools::aliases(tool).first()?;
    Some(match &selector.pattern {
        Some(pattern) => format!("{alias}({pattern})"),
        None => alias.to_owned(),
    })
}
