//! Codex.

mod budget;
pub mod policy;
mod reading;
mod settings;

use super::folders::{Place, Search};
use super::{Agent, AgentModel, ManualSwitch, Namesakes, built_in};

/// Codex drops a skill whose name has more characters.
pub const MAX_NAME: usize = 64;

const HOME: Place = Place::Movable {
    variable: "CODEX_HOME",
    default: ".codex",
};

const SKILLS: Search = Search {
    max_depth: 6,
    enters_hidden: false,
    follows_linked_files: false,
    ..Search::EVERYWHERE
};

pub static MODEL: AgentModel = AgentModel {
    agent: Agent::Codex,
    title: "Codex",
    checked_against: Some("0.177.3"),
    program: "codex",
    project_home: ".agents",
    user_home: ".agents",
    folders: &[
        SKILLS.in_folder(Place::Project, ".agents/skills"),
        SKILLS.in_folder(Place::Project, ".codex/skills"),
        SKILLS.in_folder(Place::Home, ".agents/skills"),
        SKILLS.in_folder(HOME, "skills"),
    ],
    namesakes: Namesakes::AllListed,
    searches_upwards: true,
    has_plugins: true,
    names_by_nearest_manifest: true,
    prefix: Some('$'),
    manual_switch: ManualSwitch::PolicyFile,
    built_ins: &[
        built_in("imagegen", 570),
        built_in("openai-docs", 624),
        built_in("skill-creator", 106),
        built_in("skill-installer", 225),
    ],
    read: reading::read,
    read_settings: settings::read,
    entry: budget::entry,
    fit: budget::fit,
};
