//! A quick way to tell that every agent reads a skill as its author meant.
//!
//! That is so of nearly all skills, and asking each agent's reader would be a tenth of all that
//! `check` does. Whatever a reader might object to must make this false.

use super::POLICY_FILE;
use super::codex::MAX_NAME;
use super::reading::{Keys, has_quote_at_margin};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;

pub fn is_ordinary(snapshot: &Snapshot, skill: &Skill) -> bool {
    skill.diagnostics.is_empty()
        && skill.raw_bytes().is_none()
        && has_ordinary_place(skill)
        && has_ordinary_text(skill)
        && has_ordinary_keys(skill)
        && !snapshot.has(&skill.folder().join(POLICY_FILE))
}

/// Outside agents' folders, all of which are hidden, a skill is judged as if installed.
fn has_ordinary_place(skill: &Skill) -> bool {
    let folder = skill.folder().as_os_str().as_encoded_bytes();
    !skill.is_link
        && skill.path.ends_with("SKILL.md")
        && !folder.contains(&b'.')
        && !skill.implied_name.starts_with('.')
        && skill.implied_name != "node_modules"
}

fn has_ordinary_text(skill: &Skill) -> bool {
    let head = &skill.text[..skill.text.len() - skill.body().len()];
    let Some(yaml) = head
        .strip_prefix("---\n")
        .and_then(|it| it.strip_suffix("\n---\n"))
    else {
        return false;
    };
    !yaml
        .bytes()
        .any(|byte| byte.is_ascii_control() && byte != b'\n')
        && !yaml.contains("---")
        && !yaml.contains(" !")
        && !has_quote_at_margin(yaml)
}

fn has_ordinary_keys(skill: &Skill) -> bool {
    let keys = Keys::as_skilldeck_read_them(skill);
    let is_text = |key| {
        keys.js_string(key)
            .is_some_and(|text| !text.trim().is_empty())
    };
    let metadata = keys.value("metadata");
    is_text("name")
        && is_text("description")
        && skill.name.len() <= MAX_NAME
        && metadata.is_none_or(|it| it.is_map() && it.entry("short-description").is_none())
}
