//! OpenCode's `opencode.json`: the skills that it may load, and more folders to search.

use std::path::{Path, PathBuf};

use globset::Glob;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ADDED_HOME, CONFIG_HOME};
use crate::analysis::agents::listing::State;
use crate::analysis::agents::settings::{SettingsReader, Target, real_path};

const FILE_NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];

/// By pattern: `allow`, `ask` or `deny`.
type Rules = IndexMap<String, String>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Config {
    /// One word for every tool, or a map by tool.
    permission: Value,
    skills: Skills,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Skills {
    paths: Vec<PathBuf>,
}

#[derive(Serialize)]
struct PortableConfig {
    permission: Permission,
}

#[derive(Serialize)]
struct Permission {
    skill: Rules,
}

impl Config {
    fn skill_rules(&self) -> Rules {
        match &self.permission["skill"] {
            Value::String(action) => Rules::from([("*".into(), action.clone())]),
            rules => Rules::deserialize(rules).unwrap_or_default(),
        }
    }
}

pub fn read(reader: &mut SettingsReader) {
    let mut folders = Vec::from_iter(reader.user_file(CONFIG_HOME, "opencode"));
    folders.extend(["", ".opencode"].map(PathBuf::from));
    folders.extend(ADDED_HOME.for_user(reader.environment));
    let mut skill = Rules::new();
    for file in folders
        .iter()
        .flat_map(|folder| FILE_NAMES.map(|name| folder.join(name)))
    {
        let Some(config) = reader.json::<Config>(&file) else {
            continue;
        };
        add_overrides(reader, &config.skill_rules(), &file);
        skill.extend(config.skill_rules());
        for path in &config.skills.paths {
            let folder = real_path(path, reader.snapshot.root());
            reader.settings.folders.push(folder);
        }
    }
    let permission = Permission { skill };
    reader.add_portable_json(
        ".config/opencode/opencode.json",
        &PortableConfig { permission },
    );
}

fn add_overrides(reader: &mut SettingsReader, rules: &Rules, file: &Path) {
    for (pattern, action) in rules {
        let target = match Glob::new(pattern) {
            Ok(glob) => Target::Pattern(glob.compile_matcher()),
            Err(_) => Target::Name(pattern.clone()),
        };
        let state = if action == "deny" {
            State::Dropped
        } else {
            State::Listed
        };
        reader.add_override(target, state, "permission.skill", file);
    }
}
