//! Walks all of the project, and brings the snapshot into line with what is there.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use super::filter::Filter;
use super::names::Installed;
use super::path_settings::{PathSettings, glob_set};
use super::plugins::Plugins;
use super::settings::ProjectSettings;
use super::walk::{Found, FoundFile, Walk};
use super::{Changes, Ignored, Project};
use crate::analysis::skill::Scope;
use crate::base::disk;
use crate::base::gitignore::IgnoreRules;

impl Project {
    /// Lists all folders again, and reads the skills whose files look different.
    pub fn rescan(&mut self) -> Changes {
        let started = Instant::now();
        let mut changes = Changes::default();
        self.scan(&mut changes);
        self.include_missing_bases(&mut changes);
        changes.log("rescan", started);
        changes
    }

    /// The top main skill usually lies at the root. Reading it before the first scan saves walking
    /// what it ignores.
    pub(super) fn read_top_folder(&mut self, changes: &mut Changes) {
        let Ok(entries) = fs::read_dir(self.snapshot.root()) else {
            return;
        };
        let files: Vec<_> = entries
            .filter_map(Result::ok)
            .map(|entry| FoundFile::new(entry.file_name().into(), Scope::Project))
            .collect();
        self.snapshot.files = files.iter().map(|file| file.path.clone()).collect();
        self.read_skills(files, changes);
        self.refresh_path_settings();
    }

    pub(super) fn scan(&mut self, changes: &mut Changes) {
        self.scan_once(changes);
        // The scan may have found a top main skill that adds or ignores folders.
        if self.refresh_path_settings() {
            self.scan_once(changes);
        }
    }

    /// Takes `skilldeck.toml` and the top main skill's `paths`. Returns whether what they add or
    /// leave out has changed.
    pub(super) fn refresh_path_settings(&mut self) -> bool {
        let settings = match self.snapshot.top_main() {
            Some(main) => PathSettings::of(main, self.snapshot.root()),
            None => PathSettings::default(),
        };
        let changed = settings != self.path_settings;
        self.path_settings = settings;
        self.refresh_project_settings() || changed
    }

    fn refresh_project_settings(&mut self) -> bool {
        if self.roots().only_named {
            return false;
        }
        let settings = ProjectSettings::read(self.snapshot.root());
        let old = &mut self.snapshot.settings;
        let excludes_others = settings.excluded != old.excluded;
        if settings != **old {
            *old = Arc::new(settings);
        }
        excludes_others
    }

    fn scan_once(&mut self, changes: &mut Changes) {
        self.refresh_filter();
        let mut found = self.walk_roots();
        found
            .problems
            .extend_from_slice(&self.path_settings.problems);
        self.snapshot.set_problems(found.problems);

        let old_files = self.snapshot.files.iter().cloned().collect();
        let came_or_went = self.replace_files(old_files, found.files, changes);
        let is_first_scan = self.folders.is_empty();
        if !is_first_scan {
            changes.files.extend(came_or_went);
        }
        changes.folders_listed += found.folders.len();
        changes.is_full_scan = true;
        self.folders = found.folders;
        self.snapshot.links = Arc::new(found.links);
        self.has_ignored = found.has_ignored;
        self.refresh_installed(changes);
        self.refresh_plugins(changes);
    }

    fn refresh_filter(&mut self) {
        let roots = &self.snapshot.roots;
        let root = &roots.project;
        self.snapshot.ignore_rules = match roots.ignored {
            Ignored::LeftOut => IgnoreRules::at(root),
            Ignored::Included | Ignored::NotApplicable => IgnoreRules::none(),
        };
        // A named file that is gone for now must count again when it returns.
        let real = |path: &PathBuf| disk::resolve(&root.join(path)).ok();
        let excluded = self.snapshot.settings.excluded.iter();
        self.filter = Filter {
            excluded: glob_set(excluded.chain(&self.path_settings.ignored)),
            named: roots.named.iter().filter_map(real).collect(),
        };
    }

    /// A folder that two roots share takes its name and scope from the first.
    fn walk_roots(&self) -> Found {
        let roots = self.roots();
        let mut walk = self.new_walk();
        if !roots.only_named {
            walk.add_project();
        }
        for path in &self.path_settings.added {
            walk.add_root(path, Scope::Added);
        }
        for path in roots.named_folders() {
            walk.add_root(path, Scope::Added);
        }
        for path in &roots.user {
            walk.add_root(path, Scope::User);
        }
        walk.found
    }

    pub(super) fn new_walk(&self) -> Walk<'_> {
        let snapshot = &self.snapshot;
        Walk::new(&self.filter, snapshot.root(), &snapshot.ignore_rules)
    }

    /// Puts `new` in the place of `old`, and reads the skills among them. Gives the paths that came
    /// or went.
    pub(super) fn replace_files(
        &mut self,
        old: Vec<Arc<Path>>,
        mut new: Vec<FoundFile>,
        changes: &mut Changes,
    ) -> Vec<Arc<Path>> {
        // Hashing as bytes is much faster than hashing as paths.
        let old_paths: HashSet<_> = old.iter().map(|path| path.as_os_str()).collect();
        let new_paths: HashSet<_> = new.iter().map(|file| file.path.as_os_str()).collect();
        let gone: Vec<_> = old
            .iter()
            .filter(|path| !new_paths.contains(path.as_os_str()))
            .cloned()
            .collect();
        let came: Vec<_> = new
            .iter()
            .map(|file| &file.path)
            .filter(|path| !old_paths.contains(path.as_os_str()))
            .cloned()
            .collect();

        for path in &gone {
            self.snapshot.files.remove(path);
            // Reading it finds that it is gone, and drops its skill. The scope plays no part.
            new.push(FoundFile {
                path: path.clone(),
                scope: Scope::Project,
            });
        }
        for path in &came {
            self.snapshot.files.insert(path.clone());
        }
        self.read_skills(new, changes);
        [gone, came].concat()
    }

    /// A plugin bears on the names and the links of the skills in it.
    pub(super) fn refresh_plugins(&mut self, changes: &mut Changes) {
        let plugins = Plugins::read(&self.snapshot);
        let old = &self.snapshot.plugins;
        for (file, text) in plugins.manifests() {
            if old.manifests().get(file) != Some(text) {
                changes.files.insert(file.clone());
            }
        }
        for folder in plugins.folders_that_differ(old) {
            for skill in self.snapshot.skills_within(folder) {
                changes.skills.insert(skill.path.clone());
                // Its plugin decides whether it shadows them.
                let namesakes = self.snapshot.namesakes(&skill.name).iter();
                changes.skills.extend(namesakes.map(|it| it.path.clone()));
            }
        }
        self.snapshot.plugins = Arc::new(plugins);
    }

    /// Finds out again which skills are installed copies, which decides who has each name.
    pub(super) fn refresh_installed(&mut self, changes: &mut Changes) {
        let installed = Installed::read(self.snapshot.root());
        let reordered = self.snapshot.set_installed(installed);
        changes.skills.extend(reordered);
    }
}
