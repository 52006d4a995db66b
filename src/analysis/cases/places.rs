//! Where a skill's suites may lie: in its own folder, in a folder named after it elsewhere in the
//! project, and in the `evals` folder of a plugin above it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::document::Document;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk;

/// These hold a folder for each skill, perhaps under one for its plugin: `tests/PLUGIN/SKILL/`.
const SUITE_HOMES: [&str; 2] = ["evals", "tests"];
const FILE_ENDING: &str = "-evals.json";
const PLUGINS_FILES: [&str; 2] = ["evals.json", "evals/evals.json"];
/// These are looked for only at the top of the project.
const RARER_HOMES: [&str; 2] = ["testing", "skill-evals"];
/// Its `paths.evals` may name another such folder.
const WAZA_SETTINGS: &str = ".waza.yaml";

/// The folders in which to look for one skill's cases. Each has files in it.
pub struct Search<'a> {
    pub snapshot: &'a Snapshot,
    pub skill: &'a Skill,
    /// Its own folder, and the `evals` and `tests` in it.
    pub own_folders: Vec<PathBuf>,
    /// The folders elsewhere that are named after it.
    pub suite_folders: Vec<PathBuf>,
    /// The files elsewhere that are: `evals/SKILL-evals.json`.
    pub suite_files: Vec<PathBuf>,
    /// The folders whose `evals/` may hold cases for all the skills in them. Those go to the first
    /// skill alone, so that they run once.
    pub plugin_roots: Vec<&'a Path>,
    /// The files `evals.json` and `evals/evals.json` of its plugin.
    pub plugins_files: Vec<Arc<Path>>,
}

impl<'a> Search<'a> {
    pub fn new(snapshot: &'a Snapshot, skill: &'a Skill) -> Self {
        let mut search = Self {
            snapshot,
            skill,
            own_folders: Vec::new(),
            suite_folders: Vec::new(),
            suite_files: Vec::new(),
            plugin_roots: Vec::new(),
            plugins_files: Vec::new(),
        };
        if !can_have_suites(skill) {
            return search;
        }
        let own_folder = skill.folder();
        if snapshot.has_entry_starting_with(own_folder, "eval") {
            search.own_folders.push(own_folder.to_owned());
        }
        for root in own_folder.ancestors() {
            for name in SUITE_HOMES {
                let home = root.join(name);
                if !snapshot.has(&home) {
                    continue;
                }
                if name == "evals" && (root == own_folder || search.is_first_skill_in(root)) {
                    search.plugin_roots.push(root);
                }
                if root == own_folder {
                    search.own_folders.push(home);
                } else {
                    search.add_suite_folders(root, &home);
                }
            }
        }
        if let Some(plugin) = snapshot.plugins().of(skill)
            && plugin.folder != own_folder
            && snapshot.has_entry_starting_with(&plugin.folder, "evals")
        {
            let files = PLUGINS_FILES.map(|name| Arc::from(plugin.folder.join(name)));
            search.plugins_files = files.into();
            search.plugins_files.retain(|file| snapshot.has_file(file));
        }
        let rarer_homes = RARER_HOMES
            .iter()
            .map(PathBuf::from)
            .filter(|it| snapshot.has(it));
        for home in rarer_homes.chain(waza_home(snapshot)) {
            search.add_suite_folders(Path::new(""), &home);
        }
        search
    }

    fn is_first_skill_in(&self, root: &Path) -> bool {
        first_skill(self.snapshot, root).is_some_and(|first| first.path == self.skill.path)
    }

    fn add_suite_folders(&mut self, root: &Path, home: &Path) {
        let Self {
            snapshot, skill, ..
        } = *self;
        let within = skill.folder().strip_prefix(root).unwrap_or(skill.folder());
        let name = within.file_name().unwrap_or_default();
        let mut folders = Vec::new();
        // Of several skills with one name, the bare name means just one.
        if snapshot.shadowed_by(skill).is_none() {
            folders.push(home.join(name));
            let file = home.join(format!("{}{FILE_ENDING}", name.to_string_lossy()));
            if snapshot.has_file(&file) {
                self.suite_files.push(file);
            }
        }
        for group in disk::parent(within) {
            folders.push(home.join(group).join(name));
        }
        for folder in folders {
            let is_new = !self.suite_folders.contains(&folder);
            if is_new && snapshot.has(&folder) && !skill.path.starts_with(&folder) {
                let inner = folder.join("evals");
                self.suite_folders.push(folder);
                if snapshot.has(&inner) {
                    self.suite_folders.push(inner);
                }
            }
        }
    }
}

fn can_have_suites(skill: &Skill) -> bool {
    skill.form.owns_folder && skill.role.is_none()
}

fn first_skill<'a>(snapshot: &'a Snapshot, root: &Path) -> Option<&'a Arc<Skill>> {
    let evals = root.join("evals");
    let mut skills = snapshot.skills_within(root);
    skills.find(|skill| can_have_suites(skill) && !skill.path.starts_with(&evals))
}

fn waza_home(snapshot: &Snapshot) -> Option<PathBuf> {
    let path = Path::new(WAZA_SETTINGS);
    if !snapshot.has_file(path) {
        return None;
    }
    let document = Document::parse(&snapshot.read(path).ok()?, path).ok()?;
    let home = document.settings.get("paths")?.get("evals")?.as_str()?;
    Some(disk::normalize(Path::new(home)))
}

/// The skills whose cases a file outside their own folder may belong to. It need not exist.
pub fn skills_tested_by<'a>(snapshot: &'a Snapshot, file: &Path) -> Vec<&'a Arc<Skill>> {
    let waza_home = waza_home(snapshot);
    let mut skills = Vec::new();
    for plugin in snapshot.plugins().holding(disk::parent(file)) {
        if PLUGINS_FILES
            .iter()
            .any(|name| plugin.folder.join(name) == file)
        {
            skills.extend(snapshot.skills_within(&plugin.folder));
        }
    }
    for home in file.ancestors() {
        let is_home = SUITE_HOMES
            .iter()
            .chain(&RARER_HOMES)
            .any(|name| home.ends_with(name));
        if !is_home && waza_home.as_deref() != Some(home) {
            continue;
        }
        if home.ends_with("evals") {
            skills.extend(first_skill(snapshot, disk::parent(home)));
        }
        for name in file.strip_prefix(home).unwrap_or(file).iter().take(2) {
            skills.extend(snapshot.namesakes(name.to_string_lossy().trim_end_matches(FILE_ENDING)));
        }
    }
    skills
}
