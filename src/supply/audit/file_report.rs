//! Collects what the checks find in one file, without repeats.

use std::path::Path;
use std::sync::Arc;

use super::{Audit, Capability};
use crate::base::diagnostic::{Diagnostic, Findings, Pos, Rule, Severity, audit_rules};
use crate::base::disk;
use crate::base::text::excerpt;

const MAX_QUOTE_CHARS: usize = 140;
/// Several checks may see one passage, from lines this far apart.
const SAME_PASSAGE_LINES: usize = 2;
const MAX_FINDINGS: usize = 50;
/// Their warnings tell what a file does throughout, so one is enough.
const ONCE_A_FILE: [&Rule; 3] = [
    &audit_rules::NETWORK,
    &audit_rules::CREDENTIALS,
    &audit_rules::LINK_OUT,
];

pub struct FileReport {
    path: Arc<Path>,
    pub findings: Findings,
    capabilities: Vec<Capability>,
}

impl FileReport {
    pub fn new(path: &Arc<Path>) -> Self {
        Self {
            path: path.clone(),
            findings: Findings::new(path),
            capabilities: Vec::new(),
        }
    }

    /// Adds the finding `what: quote`. Each passage is reported, so that a baseline does not hide a
    /// new one, and whoever overrules a failure sees them all.
    pub fn add(
        &mut self,
        rule: &'static Rule,
        severity: Severity,
        line: usize,
        what: &str,
        quote: &str,
    ) {
        let is_once_a_file = self.findings.all.len() >= MAX_FINDINGS
            || (severity < Severity::Error && ONCE_A_FILE.contains(&rule));
        let mut known = self
            .findings
            .all
            .iter()
            .filter(|it| it.rule == rule && it.severity >= severity);
        if known.any(|it| is_once_a_file || it.at.line.abs_diff(line) <= SAME_PASSAGE_LINES) {
            return;
        }
        let message = format!("{what}: {}", excerpt(quote, MAX_QUOTE_CHARS));
        let finding = self.findings.add(rule, Pos::line(line), message);
        finding.severity = severity;
    }

    /// Makes warnings of the failures so far that `is_softened` picks.
    pub fn soften(&mut self, is_softened: impl Fn(&Diagnostic) -> bool) {
        for finding in self.findings.all.iter_mut().filter(|it| is_softened(it)) {
            finding.severity = finding.severity.min(Severity::Warning);
        }
    }

    /// Only the first line that shows a capability is kept.
    pub fn add_capability(&mut self, name: &'static str, line: usize) {
        if !has_capability(&self.capabilities, name) {
            let path = disk::slashed(&self.path);
            self.capabilities.push(Capability { name, path, line });
        }
    }

    pub fn merge_into(self, audit: &mut Audit) {
        audit.findings.extend(self.findings.all);
        for capability in self.capabilities {
            if !has_capability(&audit.capabilities, capability.name) {
                audit.capabilities.push(capability);
            }
        }
    }
}

fn has_capability(capabilities: &[Capability], name: &str) -> bool {
    capabilities.iter().any(|known| known.name == name)
}
