//! One finding, and the collection of a file's findings.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::effect::{AgentEffect, effects_in_words};
use super::fix::Fix;
use super::position::Pos;
use super::rule::{Rule, Severity};
use crate::base::{disk, text};

/// A rule that is broken at a place in a file. It serializes as `--json` prints it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Diagnostic {
    pub rule: &'static Rule,
    pub severity: Severity,
    #[serde(serialize_with = "disk::serialize_slashed")]
    pub path: Arc<Path>,
    #[serde(flatten)]
    pub at: Pos,
    pub message: String,
    #[serde(serialize_with = "fix_title", skip_serializing_if = "Option::is_none")]
    pub fix: Option<Fix>,
    /// The measured agents that drop or misread the skill because of this.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub agents: Vec<AgentEffect>,
    /// For a dead link, or a path in the text that leads nowhere.
    #[serde(skip)]
    pub missing: Option<Arc<MissingFile>>,
}

/// What a dead link leads to. Both paths are as the project names them.
#[derive(Debug, PartialEq)]
pub struct MissingFile {
    pub path: PathBuf,
    /// The one file that was evidently meant.
    pub found_at: Option<PathBuf>,
}

fn fix_title<S: Serializer>(fix: &Option<Fix>, serializer: S) -> Result<S::Ok, S::Error> {
    fix.as_ref().map(|fix| &fix.title).serialize(serializer)
}

impl Diagnostic {
    pub fn new(rule: &'static Rule, path: &Arc<Path>, at: Pos, message: impl Into<String>) -> Self {
        Self {
            rule,
            severity: rule.severity,
            path: path.clone(),
            at,
            message: message.into(),
            fix: None,
            agents: Vec::new(),
            missing: None,
        }
    }

    pub fn set_missing(&mut self, path: PathBuf, found_at: Option<PathBuf>) {
        self.missing = Some(Arc::new(MissingFile { path, found_at }));
    }

    /// Where the file that a dead link was meant for really lies.
    pub fn found_at(&self) -> Option<&Path> {
        self.missing.as_ref()?.found_at.as_deref()
    }

    /// The message, and what agents do about it. For people; programs get the two apart.
    pub fn full_message(&self) -> String {
        if self.agents.is_empty() {
            return self.message.clone();
        }
        format!("{} ({})", self.message, effects_in_words(&self.agents, 1))
    }

    /// `path:line:column`, which is safe at the start of a line of output.
    pub fn place(&self) -> String {
        let mut path = text::printable_name(&disk::slashed(&self.path));
        // A CI runner takes a line that starts with `::` as a command, and the rest of the line
        // could complete one.
        if text::ci::may_start_command(&path) {
            path.insert_str(0, "./");
        }
        format!("{path}:{}:{}", self.at.line, self.at.column)
    }

    /// Sorts by place and drops repeats: skills that share a faulty base all report its fault.
    pub fn sort_and_dedup(all: &mut Vec<Self>) {
        all.sort_by(|a, b| a.sort_key().cmp(&b.sort_key()));
        all.dedup();
    }

    fn sort_key(&self) -> impl Ord + '_ {
        (&self.path, self.at, self.rule.name, &self.message)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place(), self.message)
    }
}

/// Collects the findings for one file.
pub struct Findings {
    path: Arc<Path>,
    pub all: Vec<Diagnostic>,
}

impl Findings {
    pub fn new(path: &Arc<Path>) -> Self {
        Self {
            path: path.clone(),
            all: Vec::new(),
        }
    }

    /// Returns the new finding, so that the caller can give it a fix or another severity.
    pub fn add(
        &mut self,
        rule: &'static Rule,
        at: Pos,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        let finding = Diagnostic::new(rule, &self.path, at, message);
        self.all.push_mut(finding)
    }
}

/// A finding that ends the reading of a file. Whoever reads the file adds the path.
#[derive(Debug)]
pub struct Fault {
    pub rule: &'static Rule,
    pub at: Pos,
    pub message: String,
}

impl Fault {
    pub fn new(rule: &'static Rule, at: Pos, message: impl Into<String>) -> Self {
        Self {
            rule,
            at,
            message: message.into(),
        }
    }
}
