//! Claude Code.

mod budget;
pub mod lifecycle;
mod reading;
mod settings;

use super::folders::{Place, Search};
use super::{Agent, AgentModel, ManualSwitch, Namesakes, built_in};
use crate::analysis::skill::Skill;

const HOME: Place = Place::Movable {
    variable: "CLAUDE_CONFIG_DIR",
    default: ".claude",
};

const SKILLS: Search = Search {
    min_depth: 1,
    max_depth: 1,
    ..Search::EVERYWHERE
};

pub(super) const COMMANDS: Search = Search {
    is_for_commands: true,
    ..Search::EVERYWHERE
};

pub static MODEL: AgentModel = AgentModel {
    agent: Agent::ClaudeCode,
    title: "Claude Code",
    checked_against: Some("2.1.358"),
    program: "claude",
    project_home: ".claude",
    user_home: ".claude",
    folders: &[
        SKILLS.in_folder(HOME, "skills"),
        SKILLS.in_folder(Place::Project, ".claude/skills"),
        COMMANDS.in_folder(HOME, "commands"),
        COMMANDS.in_folder(Place::Project, ".claude/commands"),
    ],
    namesakes: Namesakes::FirstWins,
    searches_upwards: true,
    has_plugins: true,
    names_by_nearest_manifest: false,
    prefix: Some('/'),
    manual_switch: ManualSwitch::Frontmatter,
    built_ins: &[
        built_in("dataviz", 1436),
        built_in("update-config", 690),
        built_in("keybindings-help", 228),
        built_in("code-review", 1060),
        built_in("simplify", 176),
        built_in("fewer-permission-prompts", 163),
        built_in("loop", 336),
        // Without its two line ends, which have no width.
        built_in("claude-api", 1170),
        built_in("workflow-authoring", 230),
        built_in("run", 361),
        built_in("plugin-authoring", 255),
        built_in("init", 59),
        built_in("security-review", 71),
    ],
    read: reading::read,
    read_settings: settings::read,
    entry: super::line_entry,
    fit: budget::fit,
};

/// What a model is told of a skill when it chooses: the description and `when_to_use`, as Claude
/// Code joins and cuts them.
pub fn offered_description(skill: &Skill) -> String {
    let mut text = skill.description.clone();
    if let Some(entry) = skill.frontmatter.entry("when_to_use")
        && !entry.node.is_null()
    {
        text = reading::with_occasion(&text, &entry.node);
    }
    budget::cut(&text, budget::MAX_DESCRIPTION).unwrap_or(text)
}
