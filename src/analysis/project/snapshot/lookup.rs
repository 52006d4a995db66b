//! Finds a skill by its name, or by what a person typed.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Snapshot;
use crate::analysis::project::library;
use crate::analysis::skill::{Scope, Skill};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::{disk, text};

impl Snapshot {
    /// What a name means to a skill that uses it: a built-in skill that cannot be replaced, or else
    /// the project's, or else any built-in one.
    pub fn named(&self, name: &str) -> Option<&Arc<Skill>> {
        library::sealed(name)
            .or_else(|| self.namesakes(name).first())
            .or_else(|| library::named(name))
    }

    /// What a person means by a name, by `PLUGIN:NAME`, or by the path of a skill's file or folder.
    pub fn find(&self, reference: &str) -> Result<&Arc<Skill>> {
        self.by_qualified_name(reference)
            .or_else(|| self.by_typed_path(Path::new(reference)))
            .or_else(|| library::named(reference))
            .ok_or_else(|| self.not_found(reference))
    }

    /// The skill outside the library that `NAME` or `PLUGIN:NAME` means.
    pub fn by_qualified_name(&self, reference: &str) -> Option<&Arc<Skill>> {
        if let Some(winner) = self.namesakes(reference).first() {
            return Some(winner);
        }
        let (plugin, name) = reference.split_once(':')?;
        self.namesakes(name).iter().find(|skill| {
            self.plugins
                .around(skill)
                .any(|around| around.name == plugin)
        })
    }

    fn by_typed_path(&self, typed: &Path) -> Option<&Arc<Skill>> {
        let path = self.locate(typed);
        if let Some(skill) = self.at(&path) {
            return Some(skill);
        }
        let mut within = self.skills_within(&path);
        within.find(|skill| skill.form.owns_folder && skill.folder() == path)
    }

    fn not_found(&self, reference: &str) -> Failure {
        let mut hint = text::did_you_mean(reference, self.names());
        if hint.is_empty() {
            hint = "; `skilldeck list` shows them all".into();
        }
        Kind::NotFound.because(format!(
            "no skill has the name or path `{reference}` in {}{hint}",
            self.root().display()
        ))
    }

    /// A path that a person typed, in the form that the snapshot uses.
    pub fn locate(&self, typed: &Path) -> PathBuf {
        let path = disk::normalize(typed);
        if self.has(&path) {
            return path;
        }
        let real = disk::resolve(&self.root().join(typed)).unwrap_or(path);
        real.strip_prefix(self.root()).unwrap_or(&real).to_owned()
    }

    /// The names of all skills, the library's included.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        // The closure shortens `'static`, so that the two can be chained.
        let built_in = library::names().map(|name| -> &str { name });
        self.names.keys().map(|name| &**name).chain(built_in)
    }

    /// Without the library's.
    pub fn middleware_names(&self) -> impl Iterator<Item = &str> {
        self.middleware.values().map(|skill| skill.name.as_str())
    }

    /// The skills outside the library that have this name, the winner first.
    pub fn namesakes(&self, name: &str) -> &[Arc<Skill>] {
        self.names.get(name).map_or(&[], Vec::as_slice)
    }

    /// The other skill that takes this one's place. A plugin's skill is also `PLUGIN:NAME`, so only
    /// one of the same plugin can, or one that it is a mirror of.
    pub fn shadowed_by(&self, skill: &Skill) -> Option<&Arc<Skill>> {
        let winner = self.name_taken_by(skill)?;
        let Some(plugin) = self.plugins.of(skill) else {
            return Some(winner);
        };
        let namesakes = self.namesakes(&skill.name).iter();
        let mut earlier = namesakes.take_while(|other| other.path != skill.path);
        earlier.find(|other| {
            let is_in_same_plugin = self
                .plugins
                .of(other)
                .is_some_and(|it| it.name == plugin.name);
            is_in_same_plugin || other.text == skill.text
        })
    }

    /// The other skill that this one's bare name leads to.
    pub fn name_taken_by(&self, skill: &Skill) -> Option<&Arc<Skill>> {
        let winner = self.namesakes(&skill.name).first()?;
        let is_this = |other: &Arc<Skill>| other.path == skill.path;
        if is_this(winner) || library::sealed(&skill.name).is_some_and(is_this) {
            return None;
        }
        Some(winner)
    }

    /// Whether `install` or `export` made this copy, of a skill whose source is here too.
    pub fn is_installed_copy(&self, skill: &Skill) -> bool {
        let is_source =
            |other: &Arc<Skill>| other.scope == Scope::Project && !self.installed.is_copy(other);
        self.installed.is_copy(skill) && self.namesakes(&skill.name).iter().any(is_source)
    }
}
