//! Collects what the checks find in one file, without repeats.

use std::path::Path;
use std::sync::Arc;

use super::{Audit, Capability};
use crate::base::diagnostic::{Findings, Pos, Rule, Severity};
use crate::base::disk;
use crate::base::text::excerpt;

const MAX_QUOTE_CHARS: usize = 140;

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

    /// Adds the finding `what: quote`, unless the file already has one of this rule that is at
    /// least as severe.
    pub fn add(
        &mut self,
        rule: &'static Rule,
        severity: Severity,
        line: usize,
        what: &str,
        quote: &str,
    ) {
        let mut known = self.findings.all.iter();
        if known.any(|finding| finding.rule == rule && finding.severity >= severity) {
            return;
        }
        let message = format!("{what}: {}", excerpt(quote, MAX_QUOTE_CHARS));
        let finding = self.findings.add(rule, Pos::line(line), message);
        finding.severity = severity;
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
