//! Findings that the user has chosen not to see: by `lint-ignore`, or by a baseline file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::analysis::cascade::Cascade;
use crate::analysis::profile::tools;
use crate::base::diagnostic::{Diagnostic, Rule, rules};
use crate::base::disk;

/// The metadata key that lists rules to leave out. It covers its own skill and those that inherit
/// from it, so in a main skill it covers all below.
pub(super) const LINT_IGNORE: &str = "lint-ignore";

/// The rules that `lint-ignore` names anywhere in a skill's chain.
pub(super) struct IgnoredRules(Vec<String>);

impl IgnoredRules {
    pub fn of(cascade: &Cascade) -> Self {
        let lists = cascade
            .chain
            .iter()
            .filter_map(|level| level.own(LINT_IGNORE));
        Self(lists.flat_map(tools::entries).collect())
    }

    pub fn contains(&self, rule: &Rule) -> bool {
        self.0.iter().any(|name| name == rule.name)
    }
}

/// Known findings, counted by file and then by rule and message. Line numbers, and any numbers in
/// the message, are left out, since they change with every edit.
#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    /// Why they are accepted.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub reason: String,
    findings: BTreeMap<String, BTreeMap<String, usize>>,
}

/// The messages of these rules have been reworded since baselines were first written, so their
/// findings are counted by the rule alone.
const REWORDED_RULES: &[&Rule] = &[
    &rules::REPAIRED_YAML,
    &rules::NESTED_SKILL,
    &rules::DEEP_SKILL,
    &rules::POSITIONAL,
    &rules::FOREIGN_TOOL,
    &rules::CLAUDE_VALUE,
    &rules::UPLOAD_REFUSED,
    &rules::FENCE,
    &rules::LOST_TEXT,
    &rules::MISSPELT_KEY,
];

impl Baseline {
    pub fn of(diagnostics: &[Diagnostic]) -> Self {
        let mut baseline = Self::default();
        for diagnostic in diagnostics {
            *baseline.count_mut(diagnostic) += 1;
        }
        baseline
    }

    /// Removes each kind of finding as many times as the baseline counts it.
    pub fn remove_known(mut self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.retain(|diagnostic| !self.take(diagnostic));
    }

    /// Whether it knows this finding, which it then knows once less.
    pub fn take(&mut self, diagnostic: &Diagnostic) -> bool {
        let remaining = self.remaining_mut(diagnostic);
        let is_known = *remaining > 0;
        *remaining = remaining.saturating_sub(1);
        is_known
    }

    fn remaining_mut(&mut self, diagnostic: &Diagnostic) -> &mut usize {
        let path = disk::slashed(&diagnostic.path);
        if *self.count_mut(diagnostic) > 0 || !REWORDED_RULES.contains(&diagnostic.rule) {
            return self.count_mut(diagnostic);
        }
        let start = format!("{}: ", diagnostic.rule.name);
        let in_file = self.findings.entry(path).or_default();
        let mut of_rule = in_file.iter().filter(|(key, _)| key.starts_with(&start));
        let unused = of_rule.find(|(_, count)| **count > 0);
        let key = unused.map_or(start.clone(), |(key, _)| key.clone());
        in_file.entry(key).or_default()
    }

    fn count_mut(&mut self, diagnostic: &Diagnostic) -> &mut usize {
        let message = diagnostic.message.replace(|c: char| c.is_ascii_digit(), "");
        let in_file = self
            .findings
            .entry(disk::slashed(&diagnostic.path))
            .or_default();
        in_file
            .entry(format!("{}: {message}", diagnostic.rule.name))
            .or_default()
    }
}
