//! Which skills' tests a change to some files can alter. In doubt, a skill counts as affected.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, Case};
use crate::analysis::profile::tools;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::directives::{self, Directive};
use crate::analysis::skill::{Form, Role, Scope, Skill};
use crate::base::disk;

/// Those of the skills that are affected. `changed` is relative to the project, and may hold files
/// that are gone.
pub fn among<'a>(
    snapshot: &Snapshot,
    skills: impl IntoIterator<Item = &'a Arc<Skill>>,
    changed: &[PathBuf],
) -> Vec<Arc<Skill>> {
    if changed
        .iter()
        .any(|path| affects_every_skill(snapshot, path))
    {
        return skills.into_iter().cloned().collect();
    }
    let changes = Changes::new(snapshot, changed);
    skills
        .into_iter()
        .filter(|skill| changes.affect(skill))
        .cloned()
        .collect()
}

/// A context skill can reach any skill, and what depended on a deleted skill cannot be told.
fn affects_every_skill(snapshot: &Snapshot, path: &Path) -> bool {
    if Form::of(path).is_none() {
        return false;
    }
    match snapshot.at(path) {
        Some(skill) => skill.role == Some(Role::Context),
        None => !snapshot.has(path),
    }
}

struct Changes<'a> {
    snapshot: &'a Snapshot,
    relative_paths: &'a [PathBuf],
    absolute_paths: BTreeSet<PathBuf>,
    /// The skills that a changed file belongs to, by the path of their own file.
    owners: BTreeSet<Arc<Path>>,
    /// Finds the names of the changed files that belong to no skill. `None` if there are too many.
    unowned_names: Option<AhoCorasick>,
}

impl<'a> Changes<'a> {
    fn new(snapshot: &'a Snapshot, changed: &'a [PathBuf]) -> Self {
        let mut owners = BTreeSet::new();
        let mut unowned_names = Vec::new();
        for path in changed {
            let skills = snapshot.owners(path);
            if skills.is_empty() {
                unowned_names.push(disk::file_name(path).into_owned());
            }
            owners.extend(skills.iter().map(|skill| skill.path.clone()));
        }
        let absolute = |path| disk::normalize(&snapshot.root().join(path));
        Self {
            snapshot,
            relative_paths: changed,
            absolute_paths: changed.iter().map(absolute).collect(),
            owners,
            unowned_names: AhoCorasick::new(unowned_names).ok(),
        }
    }

    fn affect(&self, skill: &Arc<Skill>) -> bool {
        if dependencies(self.snapshot, skill)
            .iter()
            .any(|dependency| self.touch(dependency))
        {
            return true;
        }
        cases::of(self.snapshot, skill)
            .iter()
            .any(|case| self.touch_files_of(skill, case))
    }

    /// Whether a changed file is the skill's own, or one that it names, imports or inlines.
    fn touch(&self, skill: &Skill) -> bool {
        // What a skill reads at run time cannot be known, but most likely its text names the file.
        let is_named = self
            .unowned_names
            .as_ref()
            .is_none_or(|names| names.is_match(&*skill.text));
        if is_named || self.owners.contains(&skill.path) {
            return true;
        }
        let outside = outside_files(self.snapshot, skill);
        outside.iter().any(|it| self.absolute_paths.contains(it))
    }

    fn touch_files_of(&self, skill: &Skill, case: &Case) -> bool {
        if let Some(plugin) = &case.plugin
            && self.any_under(&plugin.root)
        {
            return true;
        }
        let is_skill = |path: &PathBuf| Form::of(path).is_some();
        if case.offers_catalogue && self.relative_paths.iter().any(is_skill) {
            return true;
        }
        let bases = cases::file_bases(skill, &case.path);
        let is_touched = |file: &String| bases.iter().any(|base| self.any_under(&base.join(file)));
        self.any_under(&case.path)
            || case.other_sources.iter().any(|file| self.any_under(file))
            || case.fixtures().any(is_touched)
    }

    fn any_under(&self, file_or_folder: &Path) -> bool {
        let prefix = disk::normalize(file_or_folder);
        self.relative_paths
            .iter()
            .any(|path| path.starts_with(&prefix))
    }
}

/// The absolute paths of the files that a skill inlines, imports or is compiled to. They need not
/// be its own.
pub(super) fn outside_files(snapshot: &Snapshot, skill: &Skill) -> Vec<PathBuf> {
    let root = snapshot.root();
    let mut files = skill.imports.clone();
    files.extend(skill.compiled.iter().map(|module| root.join(&module.path)));
    for occurrence in directives::occurrences(skill.body()) {
        if let Directive::Inline(file) = occurrence.directive {
            files.push(disk::normalize(&root.join(skill.folder()).join(file)));
        }
    }
    files
}

/// The skill, its chain, its middleware and what it may call, and theirs in turn. Built-in skills
/// are left out.
pub fn dependencies(snapshot: &Snapshot, skill: &Arc<Skill>) -> Vec<Arc<Skill>> {
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    let mut pending = vec![skill.clone()];
    while let Some(next) = pending.pop() {
        if next.scope == Scope::Library || !seen.insert(next.path.clone()) {
            continue;
        }
        let cascade = Cascade::resolve(snapshot, &next);
        pending.extend(cascade.involved().cloned());
        let grants = tools::grants(snapshot, &cascade);
        pending.extend(grants.into_iter().filter_map(|grant| grant.callee));
        found.push(next);
    }
    found
}
