//! Sorts the project's findings into groups: by cause, rule, folder or skill.

use std::cmp::Reverse;
use std::path::Path;
use std::sync::Arc;

use indexmap::IndexMap;

use crate::analysis::check::causes::Cause;
use crate::analysis::project::Snapshot;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::{config, disk};
use crate::ops::files::Subject;
use crate::ops::status::Overview;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Grouping {
    #[default]
    Cause,
    Rule,
    Folder,
    Skill,
}

impl Grouping {
    pub fn next(self) -> Self {
        match self {
            Self::Cause => Self::Rule,
            Self::Rule => Self::Folder,
            Self::Folder => Self::Skill,
            Self::Skill => Self::Cause,
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Cause => "cause",
            Self::Rule => "rule",
            Self::Folder => "folder",
            Self::Skill => "skill",
        }
    }
}

/// One of a cause's findings, without a copy of it.
#[derive(Clone)]
pub struct Finding {
    pub cause: Arc<Cause>,
    index: usize,
}

impl Finding {
    pub fn get(&self) -> &Diagnostic {
        &self.cause.findings[self.index]
    }
}

pub struct Group {
    /// Tells it from the others, also after the project has changed.
    pub key: String,
    pub title: String,
    pub severity: Severity,
    /// There is at least one.
    pub findings: Vec<Finding>,
}

pub fn key_of_cause(cause: &Cause) -> String {
    format!(
        "{} {} {} {}",
        cause.rule.name,
        cause.severity,
        cause.title,
        cause.place.display()
    )
}

/// Only the findings that have every word of `filter` in their rule, path or message.
pub fn build(snapshot: &Snapshot, overview: &Overview, by: Grouping, filter: &str) -> Vec<Group> {
    let filter = filter.to_lowercase();
    let mut groups = IndexMap::<String, Group>::new();
    for cause in overview.concerns.iter().filter_map(|it| it.cause.as_ref()) {
        let mut index = 0;
        for in_file in cause.findings.chunk_by(|a, b| a.path == b.path) {
            let place = label_of_place(snapshot, &in_file[0].path, by);
            for found in in_file {
                index += 1;
                if !matches(found, cause, &filter) {
                    continue;
                }
                let (key, title) = match by {
                    Grouping::Cause => (key_of_cause(cause), &*cause.title),
                    Grouping::Rule => (found.rule.name.to_owned(), found.rule.name),
                    Grouping::Folder | Grouping::Skill => (place.clone(), &*place),
                };
                let group = groups.entry(key).or_insert_with_key(|key| Group {
                    key: key.clone(),
                    title: title.to_owned(),
                    severity: found.severity,
                    findings: Vec::new(),
                });
                group.severity = group.severity.max(found.severity);
                group.findings.push(Finding {
                    cause: cause.clone(),
                    index: index - 1,
                });
            }
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    // The causes come in order of urgency already.
    if by != Grouping::Cause {
        groups.sort_by_key(|group| Reverse((group.severity, group.findings.len())));
        for group in &mut groups {
            (group.findings).sort_by_key(|it| (it.get().path.clone(), it.get().at));
        }
    }
    groups
}

fn matches(found: &Diagnostic, cause: &Cause, filter: &str) -> bool {
    if filter.is_empty() {
        return true;
    }
    let path = disk::slashed(&found.path);
    let text = format!(
        "{} {path} {} {}",
        found.rule.name, found.message, cause.title
    );
    let text = text.to_lowercase();
    filter.split_whitespace().all(|word| text.contains(word))
}

/// The file's skill, or the folder that its skill lies in. Empty for the other groupings.
fn label_of_place(snapshot: &Snapshot, file: &Path, by: Grouping) -> String {
    if matches!(by, Grouping::Cause | Grouping::Rule) {
        return String::new();
    }
    let place = match (snapshot.skill_of(file), by) {
        (Some(skill), Grouping::Skill) if skill.form.owns_folder => skill.folder().to_owned(),
        (Some(skill), Grouping::Skill) => skill.path.to_path_buf(),
        (Some(skill), _) => Subject::Skill(skill.clone()).folder().to_owned(),
        (None, Grouping::Skill) => file.to_owned(),
        (None, _) => disk::parent(file).to_owned(),
    };
    match config::abbreviate(&place) {
        top if top.is_empty() => ".".into(),
        label => label,
    }
}
