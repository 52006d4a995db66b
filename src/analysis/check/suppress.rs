//! Findings that the user has chosen not to see.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::analysis::cascade::Cascade;
use crate::base::diagnostic::{Diagnostic, Findings, rules};
use crate::base::text::did_you_mean;

/// In a main skill it covers all below; in any skill, that skill and those based on it.
const KEY: &str = "lint-ignore";

pub fn ignored(cascade: &Cascade) -> Vec<String> {
    cascade
        .chain
        .iter()
        .filter_map(|level| level.own(KEY))
        .flat_map(crate::analysis::profile::tools::entries)
        .collect()
}

pub fn check(cascade: &Cascade, findings: &mut Findings) {
    for (field, name) in cascade.skill().field(KEY).into_iter().flat_map(|field| {
        crate::analysis::profile::tools::entries(&field.value)
            .into_iter()
            .map(move |name| (field, name))
    }) {
        if rules::all().all(|rule| rule.name != name) {
            findings.add(
                &rules::WRONG_SHAPE,
                field.at,
                format!(
                    "there is no rule `{name}`{}",
                    did_you_mean(&name, rules::all().map(|rule| rule.name))
                ),
            );
        }
    }
}

/// Known findings, counted by file, rule and message. Lines are left out, since they move.
#[derive(Default, Serialize, Deserialize)]
pub struct Baseline {
    findings: BTreeMap<String, BTreeMap<String, usize>>,
}

impl Baseline {
    fn count(&mut self, found: &Diagnostic) -> &mut usize {
        let without_numbers = found.message.replace(|c: char| c.is_ascii_digit(), "");
        self.findings
            .entry(crate::base::disk::slashed(&found.path))
            .or_default()
            .entry(format!("{}: {without_numbers}", found.rule.name))
            .or_default()
    }

    pub fn of(diagnostics: &[Diagnostic]) -> Self {
        let mut baseline = Self::default();
        diagnostics
            .iter()
            .for_each(|found| *baseline.count(found) += 1);
        baseline
    }

    pub fn remove_known(mut self, diagnostics: &mut Vec<Diagnostic>) {
        diagnostics.retain(|found| {
            let left = self.count(found);
            std::mem::replace(left, left.saturating_sub(1)) == 0
        });
    }
}
