//! The skill under test, and how a case is put to it.

use std::path::PathBuf;
use std::sync::Arc;

use crate::analysis::cases::{self, Case};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;

#[derive(Clone)]
pub struct TestSubject {
    pub snapshot: Snapshot,
    pub skill: Arc<Skill>,
    /// False to have a plain agent do the skill's cases without it, for comparison.
    pub is_present: bool,
}

impl TestSubject {
    pub fn new(snapshot: &Snapshot, skill: &Arc<Skill>) -> Self {
        Self {
            snapshot: snapshot.clone(),
            skill: skill.clone(),
            is_present: true,
        }
    }

    /// The skills that the model gets for this case. A plugin's case offers all of the plugin's.
    pub fn offered_skills(&self, case: &Case) -> Vec<Arc<Skill>> {
        if !self.is_present {
            return Vec::new();
        }
        let Some(plugin) = &case.plugin else {
            return vec![self.skill.clone()];
        };
        let fixtures = plugin.root.join("evals");
        self.snapshot
            .skills_within(&plugin.root)
            .filter(|skill| skill.is_listed() && !skill.path.starts_with(&fixtures))
            .cloned()
            .collect()
    }

    /// The case as a request in words, for an agent that takes no arguments.
    pub(super) fn request(&self, case: &Case) -> String {
        // Without a prompt, only the skill's description says what the task is.
        let mut request = case
            .prompt
            .as_ref()
            .unwrap_or(&self.skill.description)
            .clone();
        if !case.args.is_null() {
            request += &format!("\n\nArguments: {}", case.args);
        }
        request + &files_paragraph(case)
    }

    /// The files that would tell a run how it is judged. Only a run with the skill could reach
    /// them, and reading them would pass for a gain from the skill.
    pub(super) fn withheld_files(&self, case: &Case) -> Vec<PathBuf> {
        let mut paths = Vec::from(cases::TEST_FILES.map(|name| cases::file(&self.skill, name)));
        if case.plugin.is_some() {
            paths.push(case.path.with_file_name("graders"));
            paths.push(case.path.with_file_name("case.yaml"));
        }
        paths.push(".skilldeck".into());
        let root = self.snapshot.root();
        paths
            .iter()
            .filter_map(|path| root.join(path).canonicalize().ok())
            .collect()
    }
}

/// A paragraph to append to a request, which names the case's files. It is empty if there are none.
pub fn files_paragraph(case: &Case) -> String {
    let inline_names = case.inline_files.iter().map(|file| &file.path);
    let names: Vec<_> = case
        .files
        .iter()
        .chain(inline_names)
        .map(|name| name.trim_start_matches("../"))
        .collect();
    if names.is_empty() {
        return String::new();
    }
    format!("\n\nFiles in the working folder: {}", names.join(", "))
}
