//! Codex's `config.toml` and its installed plugins. A project's own config hides no skill.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::HOME;
use crate::analysis::agents::listing::State;
use crate::analysis::agents::settings::{
    SettingsFile, SettingsReader, Target, real_path, subfolders,
};
use crate::analysis::project::plugins::{CLAUDE_MANIFEST, CODEX_MANIFEST};

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Config {
    model: Option<String>,
    model_context_window: Option<usize>,
    features: Features,
    skills: Skills,
    /// By `PLUGIN@MARKETPLACE`.
    #[serde(skip_serializing)]
    plugins: BTreeMap<String, Switch>,
}

#[derive(Default, Deserialize, Serialize)]
struct Features {
    omit_skill_descriptions: Option<bool>,
}

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
struct Skills {
    max_context_tokens: Option<usize>,
    bundled: Switch,
    config: Vec<Rule>,
}

#[derive(Default, Deserialize, Serialize)]
struct Switch {
    enabled: Option<bool>,
}

#[derive(Deserialize, Serialize)]
struct Rule {
    name: Option<String>,
    path: Option<PathBuf>,
    enabled: bool,
}

pub fn read(reader: &mut SettingsReader) {
    let Some(home) = HOME.for_user(reader.environment) else {
        return;
    };
    let file = home.join("config.toml");
    let Some(config) = reader.toml::<Config>(&file) else {
        return;
    };
    for rule in &config.skills.config {
        let target = match (&rule.path, &rule.name) {
            (Some(path), _) => Target::File(real_path(path, &home)),
            (None, Some(name)) => Target::Name(name.clone()),
            (None, None) => continue,
        };
        let state = if rule.enabled {
            State::Listed
        } else {
            State::Dropped
        };
        reader.add_override(target, state, "skills.config", &file);
    }
    add_plugins(reader, &config.plugins, &home);

    let settings = &mut reader.settings;
    settings.portable_files.push(SettingsFile {
        path: ".codex/config.toml",
        text: toml::to_string(&config).unwrap_or_default(),
    });
    settings.model = config.model;
    settings.context = config.model_context_window;
    settings.budget = config.skills.max_context_tokens;
    settings.hides_built_ins = config.skills.bundled.enabled == Some(false);
    settings.sends_descriptions = config.features.omit_skill_descriptions == Some(false);
}

fn add_plugins(reader: &mut SettingsReader, plugins: &BTreeMap<String, Switch>, home: &Path) {
    for (id, switch) in plugins {
        let Some((name, marketplace)) = id.split_once('@') else {
            continue;
        };
        let versions = subfolders(&home.join("plugins/cache").join(marketplace).join(name));
        if switch.enabled != Some(false)
            && let Some(newest) = versions.last()
        {
            reader.add_plugin(name, newest, &[CODEX_MANIFEST, CLAUDE_MANIFEST]);
        }
    }
}
