//! Adds skills that are asked for, and that lie where a walk of the project does not go.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Changes, Ignored, Project, Roots, is_in_project};
use crate::analysis::skill::{Skill, strings};
use crate::base::disk;

impl Project {
    /// Makes sure that the skills with these names or paths are in the snapshot, if they are
    /// anywhere in the project's folder.
    pub fn include<R: AsRef<Path>>(&mut self, references: &[R]) {
        let snapshot = &self.snapshot;
        let mut paths = Vec::new();
        let mut names = Vec::new();
        for reference in references.iter().map(AsRef::as_ref) {
            let name = reference.to_string_lossy();
            let path = snapshot.locate(reference);
            if snapshot.find(&name).is_ok() || snapshot.skills_within(&path).next().is_some() {
                continue;
            }
            if !snapshot.root().join(&path).exists() {
                names.push(name.into_owned());
            } else if is_in_project(&path) && !self.was_walked(&path) {
                paths.push(path);
            }
        }
        paths.extend(self.find_ignored(&names));
        self.add_named(paths, &mut Changes::default());
    }

    /// Whether naming this file or folder would show nothing that the walk has not seen.
    fn was_walked(&self, path: &Path) -> bool {
        let nothing_was_left_out = !self.has_ignored && !path.iter().any(disk::is_skipped_folder);
        nothing_was_left_out || self.snapshot.files.contains(path) || path.as_os_str().is_empty()
    }

    /// Looks among the ignored files for what the skills need. A missing base is an error,
    /// so only a project with an error pays for this search, and only once for each name.
    pub(super) fn include_missing_bases(&mut self, changes: &mut Changes) {
        // What is found may itself need more.
        loop {
            let snapshot = &self.snapshot;
            let changed = changes.skills.iter().filter_map(|path| snapshot.at(path));
            let needed = changed.flat_map(|skill| needed_names(skill));
            self.needed_names.extend(needed.map(str::to_owned));
            if !self.has_ignored {
                return;
            }
            let mut missing = Vec::new();
            for name in &self.needed_names {
                if snapshot.named(name).is_none() && self.searched_names.insert(name.clone()) {
                    missing.push(name.clone());
                }
            }
            let found = self.find_ignored(&missing);
            if !self.add_named(found, changes) {
                return;
            }
        }
    }

    /// The files of the skills of these names, in a walk that ignores nothing.
    fn find_ignored(&self, names: &[String]) -> Vec<PathBuf> {
        if names.is_empty() || !self.has_ignored {
            return Vec::new();
        }
        tracing::debug!(names = names.len(), "looking for skills in ignored files");
        let roots = Roots {
            project: self.snapshot.root().to_owned(),
            ignored: Ignored::Included,
            ..Roots::default()
        };
        let everything = Project::open(roots).into_snapshot();
        names
            .iter()
            .filter_map(|name| everything.by_qualified_name(name))
            .map(|skill| skill.path.to_path_buf())
            .collect()
    }

    /// Adds the paths to the roots. Returns whether any of them is new.
    fn add_named(&mut self, mut paths: Vec<PathBuf>, changes: &mut Changes) -> bool {
        paths.retain(|path| !self.roots().named.contains(path));
        if paths.is_empty() {
            return false;
        }
        Arc::make_mut(&mut self.snapshot.roots).named.extend(paths);
        self.scan(changes);
        true
    }
}

/// The skills without which this one cannot run.
fn needed_names(skill: &Skill) -> Vec<&str> {
    let mut names = skill.own_list("$inherit");
    if let Some(required) = skill.own("tools").and_then(|tools| tools.get("required")) {
        let entries = strings(required).into_iter();
        names.extend(entries.filter(|entry| could_name_a_skill(entry)));
    }
    names
}

/// As opposed to another agent's tool, a tag or a pattern: `Read`, `#net`, `file-*`.
fn could_name_a_skill(entry: &str) -> bool {
    entry
        .chars()
        .all(|c| c.is_lowercase() || c.is_numeric() || c == '-')
}
