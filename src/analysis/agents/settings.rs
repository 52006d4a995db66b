//! The settings of an agent that bear on its list of skills, in a form that all agents share.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobMatcher;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Place;
use super::listing::State;
use crate::analysis::project::Snapshot;
use crate::analysis::project::plugins::{Manifest, Plugin};
use crate::base::config::{self, Environment};
use crate::base::disk::{self, RealPath};

#[derive(Default)]
pub struct Settings {
    /// The last one that matches a skill decides.
    pub(super) overrides: Vec<Override>,
    /// More folders to search.
    pub(super) folders: Vec<PathBuf>,
    /// The plugins that the user has installed and switched on.
    pub(super) plugins: Vec<Arc<Plugin>>,
    pub(super) hides_built_ins: bool,
    pub model: Option<String>,
    /// The model's context, in tokens.
    pub(super) context: Option<usize>,
    /// The share of the context that the listing may take.
    pub(super) share: Option<f64>,
    /// The listing's size in the agent's own unit, in place of that share.
    pub(super) budget: Option<usize>,
    pub(super) max_description: Option<usize>,
    pub(super) sends_descriptions: bool,
    /// How often each skill has been used.
    pub(super) uses: HashMap<String, u64>,
    /// Files that give a scratch home the same settings, and nothing else of the user's.
    pub portable_files: Vec<SettingsFile>,
    pub portable_variables: Vec<(&'static str, String)>,
    /// Settings files that could not be read.
    pub problems: Vec<String>,
}

pub struct SettingsFile {
    /// From the home folder.
    pub path: &'static str,
    pub text: String,
}

/// A setting that hides a skill, or shows it again.
pub(super) struct Override {
    pub target: Target,
    /// `Listed` undoes an earlier override.
    pub state: State,
    pub why: String,
}

pub(super) enum Target {
    Name(String),
    NameInAnyCase(String),
    Pattern(GlobMatcher),
    /// The real path of a `SKILL.md`.
    File(PathBuf),
}

impl Target {
    pub fn matches(&self, name: &str, real: Option<&Path>) -> bool {
        match self {
            Self::Name(own) => own == name,
            Self::NameInAnyCase(own) => own.to_lowercase() == name.to_lowercase(),
            Self::Pattern(pattern) => pattern.is_match(name),
            Self::File(file) => real == Some(file),
        }
    }
}

/// What an agent's model fills in its [`Settings`] with.
pub(super) struct SettingsReader<'a> {
    pub settings: Settings,
    pub snapshot: &'a Snapshot,
    pub environment: Environment,
}

impl SettingsReader<'_> {
    pub fn user_file(&self, place: Place, name: &str) -> Option<PathBuf> {
        Some(place.for_user(self.environment)?.join(name))
    }

    /// A file of JSON, with or without comments. A relative path is in the project.
    pub fn json<T: DeserializeOwned>(&mut self, file: &Path) -> Option<T> {
        let text = self.text(file)?;
        let parsed = jsonc_parser::parse_to_serde_value(&text, &Default::default());
        self.or_note(file, parsed.map_err(|error| error.to_string()))
    }

    pub fn toml<T: DeserializeOwned>(&mut self, file: &Path) -> Option<T> {
        let text = self.text(file)?;
        let parsed = toml::from_str(&text);
        self.or_note(file, parsed.map_err(|error| error.message().to_owned()))
    }

    fn text(&mut self, file: &Path) -> Option<String> {
        if !self.snapshot.root().join(file).is_file() {
            return None;
        }
        let text = self.snapshot.read(file);
        self.or_note(file, text)
            .filter(|text| !text.trim().is_empty())
    }

    fn or_note<T>(&mut self, file: &Path, result: Result<T, String>) -> Option<T> {
        if let Err(why) = &result {
            let file = config::abbreviate(file);
            let problem = format!("the settings in {file} are left out: {why}");
            self.settings.problems.push(problem);
        }
        result.ok()
    }

    /// `key` is the setting, as its file has it.
    pub fn add_override(&mut self, target: Target, state: State, key: &str, file: &Path) {
        let why = format!("`{key}` in {} says so", config::abbreviate(file));
        self.settings
            .overrides
            .push(Override { target, state, why });
    }

    /// Adds the plugin in a folder. `name` is for one that has none of the `manifests`.
    pub fn add_plugin(&mut self, name: &str, folder: &Path, manifests: &[&str]) {
        let mut files = manifests.iter().map(|manifest| folder.join(manifest));
        let file = files.find(|file| file.is_file()).unwrap_or_default();
        let manifest = self.json(&file).unwrap_or_else(|| Manifest::named(name));
        let plugin = Plugin::new(manifest, &file.into(), folder);
        self.settings.plugins.push(Arc::new(plugin));
    }

    pub fn add_portable_json(&mut self, path: &'static str, settings: &impl Serialize) {
        let text = serde_json::to_string(settings).unwrap_or_default();
        self.settings
            .portable_files
            .push(SettingsFile { path, text });
    }
}

/// The folders in a folder, by name.
pub(super) fn subfolders(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut folders: Vec<_> = entries.map(|entry| entry.path()).collect();
    folders.retain(|path| path.is_dir());
    folders.sort();
    folders
}

/// Where a path in a settings file leads.
pub(super) fn real_path(written: &Path, root: &Path) -> PathBuf {
    let path = root.join(config::expand_home(written));
    path.real_path().unwrap_or_else(|_| disk::normalize(&path))
}
