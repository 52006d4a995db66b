//! The result of an audit, and how it is shown.

use std::cmp::Reverse;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::analysis::project::settings::ProjectSettings;
use crate::base::diagnostic::{Diagnostic, Severity};
use crate::base::disk;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::text::count;
use crate::supply::bundle::LeftOut;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Warn,
    Fail,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Warn => "warn",
            Self::Fail => "fail",
        })
    }
}

/// Something that the skill can do, and the first place that shows it.
#[derive(Clone, Serialize)]
pub struct Capability {
    pub name: &'static str,
    pub path: String,
    pub line: usize,
}

#[derive(Clone, Serialize)]
pub struct Audit {
    pub name: String,
    pub verdict: Verdict,
    pub capabilities: Vec<Capability>,
    /// The tools that its frontmatter lists.
    pub declared: Vec<String>,
    /// The most severe come first.
    pub findings: Vec<Diagnostic>,
    /// How many files were read.
    pub files: usize,
    /// What is no part of the skill, and was not read.
    pub left_out: Vec<LeftOut>,
    /// How many findings the project has chosen not to see.
    pub ignored: usize,
    /// What hides them, and why, each once.
    pub reasons: Vec<String>,
}

impl Audit {
    /// For a repository's view of its own skills, and never for a stranger's skill.
    pub fn apply(&mut self, settings: &ProjectSettings) {
        self.hide("skilldeck.toml", |found| {
            settings.reason_to_ignore(found).map(str::to_owned)
        });
    }

    /// `reason_to_hide` gives an empty text for a finding that is hidden with no reason.
    pub fn hide(
        &mut self,
        by: &str,
        mut reason_to_hide: impl FnMut(&Diagnostic) -> Option<String>,
    ) {
        for finding in std::mem::take(&mut self.findings) {
            let Some(reason) = reason_to_hide(&finding) else {
                self.findings.push(finding);
                continue;
            };
            self.ignored += 1;
            let reason = if reason.is_empty() {
                "no reason is given"
            } else {
                &reason
            };
            let said = format!("{by} hides {}: {reason}", finding.rule.name);
            if !self.reasons.contains(&said) {
                self.reasons.push(said);
            }
        }
        self.update_verdict();
    }

    /// Sorts the findings, and takes the verdict from the worst.
    pub(super) fn update_verdict(&mut self) {
        self.findings
            .sort_by_key(|finding| Reverse(finding.severity));
        self.verdict = match self.findings.first().map(|finding| finding.severity) {
            Some(Severity::Error) => Verdict::Fail,
            Some(Severity::Warning) => Verdict::Warn,
            _ => Verdict::Pass,
        };
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.row(self.summary_row());
        for finding in &self.findings {
            doc.row(finding_row(finding));
        }
        for reason in &self.reasons {
            doc.text(Tone::Dim, format!("  {reason}"));
        }
        for left_out in &self.left_out {
            doc.text(Tone::Dim, format!("  not read: {left_out}"));
        }
        doc.table(self.capabilities.iter().map(capability_row));
        if !self.declared.is_empty() {
            doc.text(
                Tone::Dim,
                format!("  declares {}", self.declared.join(", ")),
            );
        } else if !self.capabilities.is_empty() {
            doc.text(Tone::Dim, "  declares no tools");
        }
        doc
    }

    fn summary_row(&self) -> Row {
        let tone = match self.verdict {
            Verdict::Pass => Tone::Good,
            Verdict::Warn => Tone::Warning,
            Verdict::Fail => Tone::Bad,
        };
        let mut extent = format!("  {} read", count(self.files, "file"));
        if self.ignored > 0 {
            extent += &format!("; {} hidden", count(self.ignored, "finding"));
        } else if self.findings.is_empty() {
            extent += "; nothing found, which is no proof of safety";
        }
        row![[tone]: self.verdict, Strong: format!("  {}", self.name), Dim: extent]
    }
}

fn finding_row(finding: &Diagnostic) -> Row {
    let mark = match finding.severity {
        Severity::Error => '✗',
        _ => '!',
    };
    row![
        [finding.severity.into()]: format!("  {mark} {} ", finding.rule.name),
        Dim: format!("{}:{} ", disk::slashed(&finding.path), finding.at.line),
        Plain: finding.message,
    ]
}

fn capability_row(capability: &Capability) -> Row {
    let Capability { name, path, line } = capability;
    row![Plain: format!("  {name}"), Dim: format!("{path}:{line}")]
}
