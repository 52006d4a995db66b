//! Claude Code's settings, its record of use, and its installed plugins.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::HOME;
use crate::analysis::agents::Place;
use crate::analysis::agents::listing::State;
use crate::analysis::agents::settings::{SettingsReader, Target, subfolders};
use crate::analysis::project::plugins::CLAUDE_MANIFEST;
use crate::base::disk;

const MODEL_VARIABLE: &str = "ANTHROPIC_MODEL";
const BUDGET_VARIABLE: &str = "SLASH_COMMAND_TOOL_CHAR_BUDGET";

/// Where `.claude.json` lies.
const STATE_HOME: Place = Place::Movable {
    variable: "CLAUDE_CONFIG_DIR",
    default: "",
};

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct SettingsJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    skill_overrides: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skill_listing_budget_fraction: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skill_listing_max_desc_chars: Option<usize>,
    /// By `PLUGIN@MARKETPLACE`.
    #[serde(skip_serializing)]
    enabled_plugins: BTreeMap<String, bool>,
}

impl SettingsJson {
    fn merge(&mut self, later: Self) {
        self.model = later.model.or(self.model.take());
        self.skill_overrides.extend(later.skill_overrides);
        let share = &mut self.skill_listing_budget_fraction;
        *share = later.skill_listing_budget_fraction.or(*share);
        let longest = &mut self.skill_listing_max_desc_chars;
        *longest = later.skill_listing_max_desc_chars.or(*longest);
        self.enabled_plugins.extend(later.enabled_plugins);
    }
}

/// The one key of `.claude.json` that is read.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct StateJson {
    skill_usage: HashMap<String, Usage>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Usage {
    usage_count: u64,
    last_used_at: u64,
}

#[derive(Deserialize)]
struct InstalledPlugins {
    plugins: BTreeMap<String, Vec<Installation>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Installation {
    install_path: PathBuf,
    /// Set if it is installed for one project only.
    project_path: Option<PathBuf>,
}

pub fn read(reader: &mut SettingsReader) {
    let mut files = Vec::from_iter(reader.user_file(HOME, "settings.json"));
    files.extend([".claude/settings.json", ".claude/settings.local.json"].map(PathBuf::from));
    let mut merged = SettingsJson::default();
    for file in files {
        if let Some(layer) = reader.json::<SettingsJson>(&file) {
            add_overrides(reader, &layer, &file);
            merged.merge(layer);
        }
    }
    merged.model = reader.environment.variable(MODEL_VARIABLE).or(merged.model);
    reader.add_portable_json(".claude/settings.json", &merged);
    add_plugins(reader, &merged.enabled_plugins);
    read_usage(reader);

    let settings = &mut reader.settings;
    settings.model = merged.model;
    settings.share = merged.skill_listing_budget_fraction;
    settings.max_description = merged.skill_listing_max_desc_chars;
    if let Some(budget) = reader.environment.variable(BUDGET_VARIABLE) {
        settings.budget = budget.parse().ok();
        settings.portable_variables.push((BUDGET_VARIABLE, budget));
    }
}

fn add_overrides(reader: &mut SettingsReader, layer: &SettingsJson, file: &Path) {
    for (name, value) in &layer.skill_overrides {
        let state = match value.as_str() {
            "off" => State::Dropped,
            "user-invocable-only" => State::Manual,
            "name-only" => State::NameOnly,
            _ => State::Listed,
        };
        reader.add_override(Target::Name(name.clone()), state, "skillOverrides", file);
    }
}

fn read_usage(reader: &mut SettingsReader) {
    let file = reader.user_file(STATE_HOME, ".claude.json");
    let Some(state) = file.and_then(|file| reader.json::<StateJson>(&file)) else {
        return;
    };
    reader.add_portable_json(".claude.json", &state);
    for (name, usage) in state.skill_usage {
        reader.settings.uses.insert(name, usage.usage_count);
    }
}

fn add_plugins(reader: &mut SettingsReader, enabled: &BTreeMap<String, bool>) {
    let Some(home) = HOME.for_user(reader.environment) else {
        return;
    };
    // A plugin may also be dropped among the user's own skills.
    for folder in subfolders(&home.join("skills")) {
        if folder.join(CLAUDE_MANIFEST).is_file() {
            reader.add_plugin(&disk::file_name(&folder), &folder, &[CLAUDE_MANIFEST]);
        }
    }
    let file = home.join("plugins/installed_plugins.json");
    let Some(installed) = reader.json::<InstalledPlugins>(&file) else {
        return;
    };
    let root = reader.snapshot.root();
    for (id, installations) in installed.plugins {
        let applies = |it: &&Installation| it.project_path.as_ref().is_none_or(|path| path == root);
        if enabled.get(&id) == Some(&true)
            && let Some(installation) = installations.iter().find(applies)
        {
            let name = id.split('@').next().unwrap_or_default();
            reader.add_plugin(name, &installation.install_path, &[CLAUDE_MANIFEST]);
        }
    }
}
