//! The plugins of a project, from their `plugin.json` and from the marketplaces that list them.
//!
//! A manifest that cannot be read makes no plugin here. `check` says what is wrong with it.
//! Which skills a plugin loads follows installs of Claude Code 2.1.358 from a local marketplace.

use std::collections::{BTreeMap, BTreeSet};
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
    /// The manifest or the marketplace that has the last word on `skill_paths`.
    pub listed_in: Arc<Path>,
    /// Those of `skill_paths` that hold a `SKILL.md`, and so are not searched any further.
    pub skill_folders: Vec<PathBuf>,
    /// The manifest's `hooks`: a path, a list of them, or the hooks themselves.
    pub hooks: Value,
}

/// A `plugin.json`, or an entry of a marketplace.
#[derive(Clone, Deserialize)]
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
    plugin_root: Option<String>,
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
        let paths = written.map(|path| disk::normalize(&folder.join(path)));
        paths.filter(|path| is_within(path, folder)).collect()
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
            listed_in: file.clone(),
            skill_folders: Vec::new(),
            hooks: manifest.hooks,
        }
    }

    /// Whether installing the plugin brings the skill in this folder along.
    pub fn loads(&self, skill_folder: &Path) -> bool {
        let is_searched = |folder: &Path| self.skill_paths.iter().any(|path| path == folder);
        let parent = disk::parent(skill_folder);
        is_searched(skill_folder)
            || (is_searched(parent) && !self.skill_folders.iter().any(|path| path == parent))
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Plugins {
    /// A marketplace may make several plugins of one folder.
    by_folder: BTreeMap<PathBuf, Vec<Arc<Plugin>>>,
    /// The text of each manifest, or why it has none.
    manifests: BTreeMap<Arc<Path>, Result<String, String>>,
    /// The other files and folders whose presence decided what a plugin loads, and whether each
    /// was there.
    probed: BTreeMap<PathBuf, bool>,
}

/// Builds the [`Plugins`] of a snapshot.
struct Reader<'a> {
    snapshot: &'a Snapshot,
    plugins: Plugins,
}

impl Reader<'_> {
    /// The manifests of this name that can be understood.
    fn parse_all<T: DeserializeOwned>(&self, name: &str) -> BTreeMap<Arc<Path>, T> {
        let mut parsed = BTreeMap::new();
        for (file, text) in &self.plugins.manifests {
            if file.ends_with(name)
                && let Ok(text) = text
                && let Ok(manifest) = serde_json::from_str(text)
            {
                parsed.insert(file.clone(), manifest);
            }
        }
        parsed
    }

    fn add_all(&mut self) {
        let own_manifests = self.parse_all::<Manifest>(CLAUDE_MANIFEST);
        for (file, marketplace) in self.parse_all::<Marketplace>(MARKETPLACE) {
            let plugin_root = marketplace.metadata.plugin_root.as_deref();
            for entry in marketplace.plugins {
                if let Ok(entry) = serde_json::from_value::<Manifest>(entry)
                    && let Some(source) = entry.source.as_str()
                    && let Ok(folder) =
                        source_folder(source, folder_of_manifest(&file), plugin_root)
                {
                    let own = own_manifests.get_key_value(&*folder.join(CLAUDE_MANIFEST));
                    self.add_entry(entry, &file, &folder, own);
                }
            }
        }
        for (file, manifest) in own_manifests {
            let folder = folder_of_manifest(&file);
            if !self.plugins.by_folder.contains_key(folder) {
                let plugin = self.plugin(manifest, &file, folder);
                self.add(plugin);
            }
        }
        // A plugin that is also Codex's is listed again only if it has other skills there.
        for (file, manifest) in self.parse_all::<Manifest>(CODEX_MANIFEST) {
            let plugin = self.plugin(manifest, &file, folder_of_manifest(&file));
            let others = self.plugins.by_folder.get(&plugin.folder);
            let is_known = |path| {
                others
                    .into_iter()
                    .flatten()
                    .any(|it| it.skill_paths.contains(path))
            };
            if !plugin.skill_paths.iter().all(is_known) {
                self.add(plugin);
            }
        }
    }

    /// The plugin's `own` manifest, if it has one, gives the name, and the entry adds skills.
    fn add_entry(
        &mut self,
        entry: Manifest,
        marketplace: &Arc<Path>,
        folder: &Path,
        own: Option<(&Arc<Path>, &Manifest)>,
    ) {
        let listed = entry.skill_paths(folder);
        let mut plugin = match own {
            Some((file, manifest)) if listed.is_empty() => {
                self.plugin(manifest.clone(), file, folder)
            }
            Some((file, manifest)) => {
                let mut plugin = Plugin::new(manifest.clone(), file, folder);
                plugin.skill_paths.extend(listed.iter().cloned());
                plugin.listed_in = marketplace.clone();
                plugin
            }
            None => self.plugin(entry, marketplace, folder),
        };
        // Entries that share the marketplace's own folder each have only what they list.
        if folder == folder_of_manifest(marketplace)
            && !listed.iter().any(|path| path == folder)
            && listed.iter().any(|path| self.has(path))
        {
            plugin.skill_paths = listed;
        }
        self.add(plugin);
    }

    /// The plugin's own folder is its one skill, unless it has skills anywhere else.
    fn plugin(&mut self, manifest: Manifest, file: &Arc<Path>, folder: &Path) -> Plugin {
        let lists_skills = !manifest.skills.is_null();
        let mut plugin = Plugin::new(manifest, file, folder);
        if !lists_skills && self.has(&folder.join("SKILL.md")) && !self.has(&folder.join("skills"))
        {
            plugin.skill_paths.push(folder.to_owned());
        }
        plugin
    }

    fn add(&mut self, mut plugin: Plugin) {
        for path in &plugin.skill_paths {
            if self.has(&path.join("SKILL.md")) {
                plugin.skill_folders.push(path.clone());
            }
        }
        let in_folder = self
            .plugins
            .by_folder
            .entry(plugin.folder.clone())
            .or_default();
        if !in_folder.iter().any(|other| **other == plugin) {
            in_folder.push(Arc::new(plugin));
        }
    }

    fn has(&mut self, path: &Path) -> bool {
        let exists = self.snapshot.has(path);
        self.plugins.probed.insert(path.to_owned(), exists);
        exists
    }
}

impl Plugins {
    pub(super) fn read(snapshot: &Snapshot) -> Self {
        let mut plugins = Self::default();
        for file in snapshot.files.iter().filter(|path| is_manifest(path)) {
            plugins.manifests.insert(file.clone(), snapshot.read(file));
        }
        let mut reader = Reader { snapshot, plugins };
        reader.add_all();
        reader.plugins
    }

    /// Whether they must be read again, now that this file has come, gone or changed.
    pub(super) fn are_outdated_by(&self, file: &Path, snapshot: &Snapshot) -> bool {
        let came_or_went = |place: &Path| {
            let existed = self.probed.get(place);
            existed.is_some_and(|existed| *existed != snapshot.has(place))
        };
        is_manifest(file) || file.ancestors().any(came_or_went)
    }

    /// The folders whose plugins are not the same in both.
    pub(super) fn folders_that_differ<'a>(&'a self, other: &'a Self) -> BTreeSet<&'a Path> {
        let folders = self.by_folder.keys().chain(other.by_folder.keys());
        folders
            .filter(|folder| self.by_folder.get(*folder) != other.by_folder.get(*folder))
            .map(PathBuf::as_path)
            .collect()
    }

    pub fn manifests(&self) -> &BTreeMap<Arc<Path>, Result<String, String>> {
        &self.manifests
    }

    pub fn all(&self) -> impl Iterator<Item = &Arc<Plugin>> {
        self.by_folder.values().flatten()
    }

    /// The plugin that brings the skill along. One that merely lies in a plugin's folder has none.
    pub fn of(&self, skill: &Skill) -> Option<&Arc<Plugin>> {
        self.around(skill)
            .find(|plugin| plugin.loads(skill.folder()))
    }

    /// The plugins in whose folders the skill lies, the nearest first.
    pub fn around(&self, skill: &Skill) -> impl Iterator<Item = &Arc<Plugin>> + use<'_> {
        self.holding(skill.folder())
    }

    /// The same for any folder.
    pub fn holding(&self, folder: &Path) -> impl Iterator<Item = &Arc<Plugin>> + use<'_> {
        let mut found = Vec::new();
        if !self.by_folder.is_empty() {
            for above in folder.ancestors().filter(|above| is_within(folder, above)) {
                found.extend(self.by_folder.get(above).into_iter().flatten());
            }
        }
        found.into_iter()
    }
}

/// The folder of a plugin or a marketplace, which holds the folder that holds its manifest.
pub fn folder_of_manifest(file: &Path) -> &Path {
    disk::parent(disk::parent(file))
}

/// The folder that an entry's `source` names, or else words that complete "the source …".
pub fn source_folder(
    source: &str,
    top: &Path,
    plugin_root: Option<&str>,
) -> Result<PathBuf, &'static str> {
    let folder = match plugin_root {
        _ if source == "." || source.starts_with("./") => top.join(source),
        Some(root) if !source.contains('/') => top.join(root).join(source),
        _ => return Err("does not start with `./`"),
    };
    let folder = disk::normalize(&folder);
    if !is_within(&folder, top) {
        return Err("leads out of the marketplace's folder");
    }
    Ok(folder)
}
