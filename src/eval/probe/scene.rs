//! The scratch project and home in which an agent is probed.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use serde_json::json;

use super::sent::Entry;
use crate::analysis::agents::listing::{Row, State};
use crate::analysis::agents::{Agent, Candidate, POLICY_FILE, Setup};
use crate::analysis::project::plugins::CLAUDE_MANIFEST;
use crate::base::disk::{self, Scratch};
use crate::base::failure::Result;
use crate::base::text::slug;

pub struct Scene {
    scratch: Scratch,
    /// The folders to name to Claude Code as plugins.
    pub plugins: BTreeSet<PathBuf>,
    /// Where each row's file was put, by the row's index.
    files: HashMap<usize, PathBuf>,
}

impl Scene {
    pub fn lay(setup: &Setup, rows: &[Row]) -> Result<Self> {
        let mut scene = Self {
            scratch: Scratch::new()?,
            plugins: BTreeSet::new(),
            files: HashMap::new(),
        };
        // A repository's top ends the agents' search upwards.
        disk::write_atomic(
            &scene.project().join(".git/HEAD"),
            b"ref: refs/heads/main\n",
        )?;
        disk::write_atomic(&scene.home().join(".profile"), b"")?;
        for file in &setup.settings.portable_files {
            disk::write_atomic(&scene.home().join(file.path), file.text.as_bytes())?;
        }
        // Of two skills that would be installed in one place, the winner is.
        let mut order: Vec<_> = (0..rows.len()).collect();
        order.sort_by_key(|&index| rows[index].state);
        for index in order {
            if can_be_laid(&rows[index]) {
                scene.add(setup, index, &rows[index].candidate)?;
            }
        }
        Ok(scene)
    }

    pub fn project(&self) -> PathBuf {
        self.scratch.path().join("project")
    }

    pub fn home(&self) -> PathBuf {
        self.scratch.path().join("home")
    }

    fn add(&mut self, setup: &Setup, index: usize, candidate: &Candidate) -> Result<()> {
        let Some(skill) = &candidate.skill else {
            return Ok(());
        };
        let folder = match setup.model.usual_folder(candidate) {
            Some(folder) if folder.is_in_project => self.project().join(folder.path),
            Some(folder) => self.home().join(folder.path),
            None => self.add_plugin(setup, candidate)?,
        };
        let file = folder.join(&candidate.within);
        if file.exists() {
            return Ok(());
        }
        if let Some(plugin) = &candidate.plugin
            && let Ok(inside) = candidate
                .real
                .as_deref()
                .unwrap_or(&file)
                .strip_prefix(&plugin.folder)
            && let Some(top) = file.ancestors().nth(inside.iter().count())
            && top.starts_with(&folder)
        {
            write_manifest(&top.join(CLAUDE_MANIFEST), &plugin.name)?;
        }
        let bytes = skill.raw_bytes().unwrap_or(skill.text.as_bytes());
        disk::write_atomic(&file, bytes)?;
        if candidate.is_link {
            self.turn_into_link(&file, index)?;
        }
        if let Some(policy) = &candidate.policy {
            disk::write_atomic(&file.with_file_name(POLICY_FILE), policy.as_bytes())?;
        }
        self.files.insert(index, file);
        Ok(())
    }

    /// Makes a plugin that has a name and nothing else. Gives the folder for the candidate.
    fn add_plugin(&mut self, setup: &Setup, candidate: &Candidate) -> Result<PathBuf> {
        let name = candidate.plugin.as_ref().map_or("", |plugin| &plugin.name);
        let (above, manifest) = match setup.model.agent {
            Agent::Gemini => (".gemini/extensions", "gemini-extension.json"),
            // Codex takes a plugin's name from a manifest among its skills.
            Agent::Codex => (".agents/skills", CLAUDE_MANIFEST),
            _ => ("plugins", CLAUDE_MANIFEST),
        };
        let folder = self.home().join(above).join(slug(name));
        if self.plugins.insert(folder.clone()) {
            write_manifest(&folder.join(manifest), name)?;
        }
        let kind = if candidate.is_command {
            "commands"
        } else {
            "skills"
        };
        Ok(folder.join(kind))
    }

    #[cfg(unix)]
    fn turn_into_link(&self, file: &Path, index: usize) -> Result<()> {
        let target = self.scratch.path().join(format!("{index}.md"));
        std::fs::rename(file, &target)
            .and_then(|()| std::os::unix::fs::symlink(&target, file))
            .map_err(|error| crate::base::failure::Failure::io("link", file, &error))
    }

    #[cfg(not(unix))]
    fn turn_into_link(&self, _: &Path, _: usize) -> Result<()> {
        Ok(())
    }

    pub fn is_entry_of(&self, entry: &Entry, index: usize, row: &Row) -> bool {
        let file = self.files.get(&index);
        match &entry.path {
            Some(path) if row.is_built_in() => {
                entry.name == row.name() && !self.files.values().any(|file| file == path)
            }
            Some(path) => file == Some(path),
            None => entry.name == row.name() && (file.is_some() || row.is_built_in()),
        }
    }
}

/// What depends on a real path cannot be tried in a scratch one, and keeps the model's verdict.
fn can_be_laid(row: &Row) -> bool {
    let candidate = &row.candidate;
    let stays_inside = candidate
        .within
        .components()
        .all(|it| matches!(it, Component::Normal(_)));
    let has_text = candidate
        .skill
        .as_ref()
        .is_some_and(|skill| !skill.is_unreadable());
    let is_for_a_subfolder = row.state == State::Conditional && candidate.lies_in_subproject;
    stays_inside && has_text && !is_for_a_subfolder && !row.is_hidden_by_path
}

fn write_manifest(file: &Path, name: &str) -> Result<()> {
    let manifest = json!({"name": name, "version": "1.0.0"});
    disk::write_atomic(file, manifest.to_string().as_bytes())
}
