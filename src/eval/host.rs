//! An ordinary agent, which has no skill or chooses from a catalogue as other agents do.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::analysis::project::library;
use crate::analysis::skill::Skill;

/// The host's arguments.
pub fn offering<'a>(skills: impl IntoIterator<Item = (&'a str, &'a str)>) -> Value {
    let lines: String = skills
        .into_iter()
        .map(|(name, about)| format!("\n- {name}: {}", crate::base::text::excerpt(about, 1536)))
        .collect();
    let lead = "These skills hold instructions for certain tasks. When one fits the request, load it first with skill-load.";
    json!({"catalogue": if lines.is_empty() { lines } else { format!("{lead}{lines}") }})
}

/// `returns` holds it to the same contract as the skill that it stands in for.
pub fn skill(returns: Option<Value>) -> Arc<Skill> {
    let host = library::role("eval-host");
    returns.map_or_else(
        || host.clone(),
        |returns| Arc::new(host.with_field("returns", returns)),
    )
}
