//! OpenCode.

mod reading;
mod settings;

use super::folders::{Place, Search};
use super::{Agent, AgentModel, ManualSwitch, Namesakes, built_in, no_limit};

const CONFIG_HOME: Place = Place::Movable {
    variable: "XDG_CONFIG_HOME",
    default: ".config",
};
const ADDED_HOME: Place = Place::Variable("OPENCODE_CONFIG_DIR");

/// In other agents' folders it enters hidden ones too.
const OTHERS: Search = Search::EVERYWHERE;
const OWN: Search = Search {
    enters_hidden: false,
    ..Search::EVERYWHERE
};

pub static MODEL: AgentModel = AgentModel {
    agent: Agent::Opencode,
    title: "OpenCode",
    checked_against: Some("1.19.5"),
    program: "opencode",
    project_home: ".opencode",
    user_home: ".config/opencode",
    // It reads them all at once, so a slow read can turn this order round.
    folders: &[
        OWN.in_folder(ADDED_HOME, "skills"),
        OWN.in_folder(ADDED_HOME, "skill"),
        OWN.in_folder(Place::Home, ".opencode/skills"),
        OWN.in_folder(Place::Home, ".opencode/skill"),
        OWN.in_folder(Place::Project, ".opencode/skills"),
        OWN.in_folder(Place::Project, ".opencode/skill"),
        OWN.in_folder(CONFIG_HOME, "opencode/skills"),
        OWN.in_folder(CONFIG_HOME, "opencode/skill"),
        OTHERS.in_folder(Place::Project, ".agents/skills"),
        OTHERS.in_folder(Place::Project, ".claude/skills"),
        OTHERS.in_folder(Place::Home, ".agents/skills"),
        OTHERS.in_folder(Place::Home, ".claude/skills"),
    ],
    namesakes: Namesakes::LastWins,
    searches_upwards: true,
    has_plugins: false,
    names_by_nearest_manifest: false,
    prefix: Some('/'),
    manual_switch: ManualSwitch::None,
    built_ins: &[built_in("customize-opencode", 386)],
    read: reading::read,
    read_settings: settings::read,
    entry: super::xml_entry,
    fit: no_limit,
};
