//! Cursor, Copilot and Antigravity, as their docs describe them. None of this was measured.
//!
//! The docs do not say what becomes of a damaged file or of a namesake. These models drop only what
//! has no name and description to find, and list every namesake.

use super::folders::{Place, Search};
use super::reading::{Cause, Flaw, Reading};
use super::{Agent, AgentModel, ManualSwitch, Namesakes, SkillFile, no_limit};

const SKILLS: Search = Search {
    min_depth: 1,
    ..Search::EVERYWHERE
};

const CURSOR_MODEL: AgentModel = AgentModel {
    agent: Agent::Cursor,
    title: "Cursor",
    checked_against: None,
    program: "cursor",
    project_home: ".cursor",
    user_home: ".cursor",
    folders: &[
        SKILLS.in_folder(Place::Project, ".agents/skills"),
        SKILLS.in_folder(Place::Project, ".cursor/skills"),
        SKILLS.in_folder(Place::Project, ".claude/skills"),
        SKILLS.in_folder(Place::Project, ".codex/skills"),
        SKILLS.in_folder(Place::Home, ".agents/skills"),
        SKILLS.in_folder(Place::Home, ".cursor/skills"),
        SKILLS.in_folder(Place::Home, ".claude/skills"),
        SKILLS.in_folder(Place::Home, ".codex/skills"),
    ],
    namesakes: Namesakes::AllListed,
    searches_upwards: false,
    has_plugins: false,
    names_by_nearest_manifest: false,
    prefix: Some('/'),
    manual_switch: ManualSwitch::Frontmatter,
    built_ins: &[],
    read: read_with_switch,
    read_settings: |_| {},
    entry: super::line_entry,
    fit: no_limit,
};

pub static CURSOR: AgentModel = CURSOR_MODEL;

pub static COPILOT: AgentModel = AgentModel {
    agent: Agent::Copilot,
    title: "Copilot",
    program: "copilot",
    project_home: ".github",
    user_home: ".copilot",
    folders: &[
        SKILLS.in_folder(Place::Project, ".github/skills"),
        SKILLS.in_folder(Place::Project, ".claude/skills"),
        SKILLS.in_folder(Place::Project, ".agents/skills"),
        SKILLS.in_folder(Place::Home, ".copilot/skills"),
        SKILLS.in_folder(Place::Home, ".agents/skills"),
    ],
    read: read_as_copilot,
    ..CURSOR_MODEL
};

pub static ANTIGRAVITY: AgentModel = AgentModel {
    agent: Agent::Antigravity,
    title: "Antigravity",
    program: "agy",
    project_home: ".agent",
    user_home: ".gemini/antigravity",
    folders: &[
        SKILLS.in_folder(Place::Project, ".agents/skills"),
        SKILLS.in_folder(Place::Project, ".agent/skills"),
        SKILLS.in_folder(Place::Home, ".gemini/config/skills"),
        SKILLS.in_folder(Place::Home, ".gemini/antigravity/skills"),
        SKILLS.in_folder(Place::Home, ".gemini/antigravity-cli/skills"),
    ],
    prefix: None,
    manual_switch: ManualSwitch::None,
    read,
    ..CURSOR_MODEL
};

fn read(file: &SkillFile) -> Result<Reading, Flaw> {
    let skill = file.skill;
    if let Some(cause) = &skill.broken {
        return Err(Flaw::new(Cause::Other, &cause.message));
    }
    if skill.description.is_empty() {
        return Err(Flaw::missing("description"));
    }
    Ok(Reading {
        name: skill.name.clone(),
        description: skill.description.clone(),
        ..Reading::default()
    })
}

fn read_with_switch(file: &SkillFile) -> Result<Reading, Flaw> {
    let mut reading = read(file)?;
    let switch = file.skill.frontmatter.entry("disable-model-invocation");
    if switch.is_some_and(|entry| entry.node.to_json() == true) {
        reading.manual = Some("`disable-model-invocation` is set".into());
    }
    Ok(reading)
}

fn read_as_copilot(file: &SkillFile) -> Result<Reading, Flaw> {
    let reading = read_with_switch(file)?;
    if reading.name.contains(':') {
        return Err(Flaw::new(Cause::Name, "its name holds a `:`"));
    }
    Ok(reading)
}
