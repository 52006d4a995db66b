//! Skills that are asked for, and lie where a walk of the project does not go.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Changes, Ignored, Project, Roots, Snapshot};
use crate::analysis::skill::{self, Skill};
use crate::base::disk;

impl Project {
    /// Makes sure that these names or paths are in the snapshot, if they are anywhere in the project's folder.
    pub fn include<R: AsRef<Path>>(&mut self, references: &[R]) {
        let mut paths = Vec::new();
        let mut names = Vec::new();
        for reference in references.iter().map(AsRef::as_ref) {
            let name = reference.to_string_lossy();
            let path = self.snapshot.locate(reference);
            if self.snapshot.find(&name).is_ok()
                || self.snapshot.skills_within(&path).next().is_some()
            {
                continue;
            }
            if !self.snapshot.root().join(&path).exists() {
                names.push(name.into_owned());
            } else if super::is_within(&path, Path::new("")) && !self.is_plain_file_or_folder(&path)
            {
                paths.push(path);
            }
        }
        paths.extend(self.find_ignored(&names));
        self.add_named(paths, &mut Changes::default());
    }

    /// Something that the walk has seen whole, and that is no skill.
    fn is_plain_file_or_folder(&self, path: &Path) -> bool {
        let is_whole = !self.has_ignored && !path.iter().any(disk::is_skipped_folder);
        is_whole || self.snapshot.files.contains(path) || path.as_os_str().is_empty()
    }

    /// Looks for what the changed skills need. A missing base is an error, so only a project with an error pays
    /// for this search, and only once for each name.
    pub(super) fn include_missing_bases(&mut self, changes: &mut Changes) {
        while self.has_ignored {
            let changed = changes
                .skills
                .iter()
                .filter_map(|path| self.snapshot.at(path));
            let needed = changed.flat_map(|skill| needed_names(skill));
            let mut missing: Vec<_> = needed
                .filter(|name| self.snapshot.named(name).is_none())
                .map(str::to_owned)
                .collect();
            missing.retain(|name| self.searched.insert(name.clone()));
            let found = self.find_ignored(&missing);
            if !self.add_named(found, changes) {
                return;
            }
        }
    }

    /// The files of the skills of these names among what git ignores.
    fn find_ignored(&self, names: &[String]) -> Vec<PathBuf> {
        if names.is_empty() || !self.has_ignored {
            return Vec::new();
        }
        let roots = Roots {
            project: self.snapshot.root().to_owned(),
            ignored: Ignored::Included,
            ..Roots::default()
        };
        let everything: Snapshot = Project::open(roots).into_snapshot();
        names
            .iter()
            .filter_map(|name| everything.by_name(name))
            .map(|skill| skill.path.to_path_buf())
            .collect()
    }

    /// Returns whether any of them is new.
    fn add_named(&mut self, mut paths: Vec<PathBuf>, changes: &mut Changes) -> bool {
        paths.retain(|path| !self.roots().named.contains(path));
        if paths.is_empty() {
            return false;
        }
        Arc::make_mut(&mut self.snapshot.roots).named.extend(paths);
        self.walk_all(changes);
        true
    }
}

/// The skills without which this one cannot run.
fn needed_names(skill: &Skill) -> Vec<&str> {
    let mut names = skill.own_list("$inherit");
    let required = skill.own("tools").and_then(|tools| tools.get("required"));
    // Agents' tool names, groups and patterns are no names of skills.
    let is_name = |written: &&str| {
        written
            .chars()
            .all(|c| c.is_lowercase() || c.is_numeric() || c == '-')
    };
    names.extend(
        required
            .map(skill::strings)
            .unwrap_or_default()
            .into_iter()
            .filter(is_name),
    );
    names
}
