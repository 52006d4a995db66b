//! Gemini CLI, in a folder that the user has trusted. In any other it loads no project's skills.

mod reading;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::folders::{Place, Search};
use super::listing::State;
use super::settings::{SettingsReader, Target, subfolders};
use super::{Agent, AgentModel, ManualSwitch, Namesakes, built_in, no_limit};
use crate::base::disk;

const HOME: Place = Place::Movable {
    variable: "GEMINI_CLI_HOME",
    default: "",
};

const SKILLS: Search = Search {
    max_depth: 1,
    enters_hidden: false,
    enters_node_modules: false,
    ..Search::EVERYWHERE
};

pub static MODEL: AgentModel = AgentModel {
    agent: Agent::Gemini,
    title: "Gemini CLI",
    checked_against: Some("0.72.0"),
    program: "gemini",
    project_home: ".gemini",
    user_home: ".gemini",
    folders: &[
        SKILLS.in_folder(Place::Project, ".agents/skills"),
        SKILLS.in_folder(Place::Project, ".gemini/skills"),
        SKILLS.in_folder(HOME, ".agents/skills"),
        SKILLS.in_folder(HOME, ".gemini/skills"),
    ],
    namesakes: Namesakes::FirstWins,
    searches_upwards: false,
    has_plugins: false,
    names_by_nearest_manifest: false,
    prefix: Some('/'),
    manual_switch: ManualSwitch::None,
    built_ins: &[
        built_in("skill-creator", 230),
        built_in("antigravity-support", 273),
    ],
    read: reading::read,
    read_settings,
    entry: super::xml_entry,
    fit: no_limit,
};

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct SettingsJson {
    skills: Skills,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Skills {
    disabled: Vec<String>,
}

fn read_settings(reader: &mut SettingsReader) {
    let mut files = Vec::from_iter(reader.user_file(HOME, ".gemini/settings.json"));
    files.push(PathBuf::from(".gemini/settings.json"));
    let mut merged = SettingsJson::default();
    for file in files {
        let layer: SettingsJson = reader.json(&file).unwrap_or_default();
        for name in layer.skills.disabled {
            let target = Target::NameInAnyCase(name.clone());
            reader.add_override(target, State::Dropped, "skills.disabled", &file);
            merged.skills.disabled.push(name);
        }
    }
    reader.add_portable_json(".gemini/settings.json", &merged);

    if let Some(extensions) = reader.user_file(HOME, ".gemini/extensions") {
        for folder in subfolders(&extensions) {
            let name = disk::file_name(&folder);
            reader.add_plugin(&name, &folder, &["gemini-extension.json"]);
        }
    }
}
