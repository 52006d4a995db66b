//! `when_to_use`, which only Claude Code adds to a skill's description.

use super::edit::with_key;
use super::frontmatter::MAX_DESCRIPTION;
use super::{Exported, SKILL_FILE};
use crate::analysis::agents::{Agent, claude_code};
use crate::analysis::skill::{Skill, yaml};
use crate::base::failure::Result;

pub const KEY: &str = "when_to_use";

/// For any other target, a file that is rewritten anyway gets the text in its description. A file
/// that is copied stays as it is, and its author is told.
pub fn apply(skill: &Skill, exported: &mut Exported, target: Agent) -> Result<()> {
    let entry = skill.frontmatter.entry(KEY);
    if target == Agent::ClaudeCode || entry.is_none_or(|entry| entry.node.is_null()) {
        return Ok(());
    }
    let what = format!("`{KEY}`, which is Claude Code's own key");
    let advice = format!("{what}; put its text in the description for other agents to see it");
    exported.lost_in_link.push(advice.clone());
    if !exported.is_rewritten {
        exported.lost.push(advice);
        return Ok(());
    }
    let description = claude_code::offered_description(skill);
    if description.chars().count() > MAX_DESCRIPTION {
        let note = format!("{what}; with its text, the description would pass 1,024 characters");
        exported.lost.push(note);
        return Ok(());
    }
    let value = yaml::scalar(&description);
    let note = format!("{what}; its text now ends the description");
    exported.lost.push(note);
    exported.adapt(SKILL_FILE, |text| Ok(with_key(text, "description", &value)))
}
