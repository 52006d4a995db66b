//! The plugins of a project, from their `plugin.json` and from the marketplaces that list them.
//!
//! A manifest that cannot be read makes no plugin here. `check` says what is wrong with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Snapshot, is_within};
use crate::analysis::skill::{Skill, strings};
use crate::base::disk;

pub const CLAUDE_MANIFEST: &str = ".claude-plugin/plugin.json";
pub const CODEX_MANIFEST: &str = ".codex-plugin/plugin.json";
pub const MARKETPLACE: &str = ".claude-plugin/marketplace.json";

pub fn is_manifest(path: &Path) -> bool {
    // Every file of the project comes by, and comparing bytes is much faster than comparing paths.
    path.as_os_str().as_encoded_bytes().ends_with(b".json")
        && [CLAUDE_MANIFEST, CODEX_MANIFEST, MARKETPLACE]
            .iter()
            .any(|name| path.ends_with(name))
}

/// Skills that are installed together, and whose names start with the plugin's.
#[derive(Clone, Debug, PartialEq)]
pub struct Plugin {
    pub name: String,
    pub folder: PathBuf,
    /// Its own `plugin.json`, or else the marketplace that lists it.
    pub manifest: Arc<Path>,
    /// Each is a skill's folder, or a folder of them.
    pub skill_paths: Vec<PathBuf>,
    /// The manifest's `hooks`: a path, a list of them, or the hooks themselves.
    pub hooks: Value,
}

/// A `plugin.json`, or an entry of a marketplace.
#[derive(Deserialize)]
pub struct Manifest {
    name: String,
    /// In a marketplace: a path, or an object that names another repository.
    #[serde(default)]
    source: Value,
    /// A path, or a list of them.
    #[serde(default)]
    skills: Value,
    #[serde(default)]
    hooks: Value,
}

#[derive(Deserialize)]
struct Marketplace {
    plugins: Vec<Value>,
    #[serde(default)]
    metadata: MarketplaceMetadata,
}

#[derive(Default, Deserialize)]
struct MarketplaceMetadata {
    /// The folder in which a source that is a bare name lies.
    #[serde(default, rename = "pluginRoot")]
    plugin_root: PathBuf,
}

impl Manifest {
    /// For a plugin that has no manifest.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            source: Value::Null,
            skills: Value::Null,
            hooks: Value::Null,
        }
    }

    fn skill_paths(&self, folder: &Path) -> Vec<PathBuf> {
        let written = strings(&self.skills).into_iter();
        written
            .map(|path| disk::normalize(&folder.join(path)))
            .collect()
    }
}

impl Plugin {
    /// The manifest's paths are searched as well as `skills`.
    pub fn new(manifest: Manifest, file: &Arc<Path>, folder: &Path) -> Self {
        let mut skill_paths = vec![folder.join("skills")];
        skill_paths.extend(manifest.skill_paths(folder));
        Self {
            name: manifest.name,
            folder: folder.to_owned(),
            manifest: file.clone(),
            skill_paths,
            hooks: manifest.hooks,
        }
    }

    /// Whether installing the plugin brings the skill in this folder along.
    pub fn loads(&self, skill_folder: &Path) -> bool {
        let is_searched =
            |path: &PathBuf| path == skill_folder || path == disk::parent(skill_folder);
        skill_folder == self.folder || self.skill_paths.iter().any(is_searched)
    }
}

/// By their folder. A marketplace may make several plugins of one folder.
#[derive(Debug, Default, PartialEq)]
pub struct Plugins(BTreeMap<PathBuf, Vec<Arc<Plugin>>>);

impl Plugins {
    pub(super) fn read(snapshot: &Snapshot) -> Self {
        let files = snapshot.files.iter();
        let manifests: Vec<_> = files.filter(|path| is_manifest(path)).collect();
        let mut plugins = Self::default();
        for name in [CLAUDE_MANIFEST, CODEX_MANIFEST] {
            for file in manifests.iter().filter(|file| file.ends_with(name)) {
                let folder = folder_of_manifest(file);
                if !plugins.0.contains_key(folder)
                    && let Some(manifest) = read_json(snapshot, file)
                {
                    plugins.add(Plugin::new(manifest, file, folder));
                }
            }
        }
        for file in manifests.iter().filter(|file| file.ends_with(MARKETPLACE)) {
            if let Some(marketplace) = read_json(snapshot, file) {
                plugins.add_marketplace(marketplace, file);
            }
        }
        plugins
    }

    fn add(&mut self, plugin: Plugin) {
        let in_folder = self.0.entry(plugin.folder.clone()).or_default();
        in_folder.push(Arc::new(plugin));
    }

    fn add_marketplace(&mut self, marketplace: Marketplace, file: &Arc<Path>) {
        let top = folder_of_manifest(file);
        for entry in marketplace.plugins {
            let Ok(entry) = serde_json::from_value::<Manifest>(entry) else {
                continue;
            };
            let folder = match entry.source.as_str() {
                Some(source) if source.starts_with('.') => top.join(source),
                Some(source) => top.join(&marketplace.metadata.plugin_root).join(source),
                None => continue,
            };
            let folder = disk::normalize(&folder);
            let listed_paths = entry.skill_paths(&folder);
            if let Some(plugin) = self.with_own_manifest(&folder) {
                plugin.skill_paths.extend(listed_paths);
                continue;
            }
            let mut plugin = Plugin::new(entry, file, &folder);
            // Entries that share the marketplace's own folder each have only what they list.
            if folder == top && !listed_paths.is_empty() {
                plugin.skill_paths = listed_paths;
            }
            self.add(plugin);
        }
    }

    fn with_own_manifest(&mut self, folder: &Path) -> Option<&mut Plugin> {
        let plugin = self.0.get_mut(folder)?.first_mut()?;
        if plugin.manifest.ends_with(MARKETPLACE) {
            return None;
        }
        Some(Arc::make_mut(plugin))
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.0.values().flatten()
    }

    /// The plugin that brings the skill along. One that merely lies in a plugin's folder has none.
    pub fn of(&self, skill: &Skill) -> Option<&Arc<Plugin>> {
        self.around(skill)
            .find(|plugin| plugin.loads(skill.folder()))
    }

    /// The plugins in whose folders the skill lies, the nearest first.
    pub fn around(&self, skill: &Skill) -> impl Iterator<Item = &Arc<Plugin>> {
        let mut found = Vec::new();
        if !self.0.is_empty() {
            let folder = skill.folder();
            for above in folder.ancestors().filter(|above| is_within(folder, above)) {
                found.extend(self.0.get(above).into_iter().flatten());
            }
        }
        found.into_iter()
    }
}

/// The folder of a plugin or a marketplace, which holds the folder that holds its manifest.
pub fn folder_of_manifest(file: &Path) -> &Path {
    disk::parent(disk::parent(file))
}

fn read_json<T: DeserializeOwned>(snapshot: &Snapshot, file: &Path) -> Option<T> {
    serde_json::from_str(&snapshot.read(file).ok()?).ok()
}
