//! The audit of every skill of the project, kept so that a change needs only its own skill's again.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use crate::analysis::check::causes::{self, Cause};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Diagnostic;
use crate::ops::audit;
use crate::supply::audit::Verdict;

#[derive(Default)]
pub struct Audits {
    /// Only the skills that do not pass.
    flagged: BTreeMap<Arc<Path>, Flagged>,
}

#[derive(PartialEq)]
struct Flagged {
    verdict: Verdict,
    findings: Vec<Diagnostic>,
}

#[derive(Default)]
pub struct AuditSummary {
    /// A skill that is not here passes.
    pub verdicts: BTreeMap<Arc<Path>, Verdict>,
    pub causes: Vec<Arc<Cause>>,
}

impl AuditSummary {
    pub fn count(&self, verdict: Verdict) -> usize {
        self.verdicts.values().filter(|it| **it == verdict).count()
    }
}

impl Audits {
    /// Returns whether any finding came or went.
    pub fn audit(&mut self, snapshot: &Snapshot, skills: &[&Arc<Skill>]) -> bool {
        let mut skills = skills.to_vec();
        // A dead link has nothing to read, and `check` reports it.
        skills.retain(|skill| !skill.is_unreadable());
        let mut has_changed = false;
        for (skill, audit) in skills.iter().zip(audit::of_skills(snapshot, &skills)) {
            let new = match audit.verdict {
                Verdict::Pass => None,
                verdict => Some(Flagged {
                    verdict,
                    findings: audit.findings,
                }),
            };
            has_changed |= self.flagged.remove(&skill.path) != new;
            self.flagged.extend(new.map(|it| (skill.path.clone(), it)));
        }
        has_changed
    }

    /// Returns whether the skill had findings.
    pub fn forget(&mut self, skill: &Path) -> bool {
        self.flagged.remove(skill).is_some()
    }

    pub fn summary(&self, snapshot: &Snapshot) -> AuditSummary {
        let findings = self.flagged.values().flat_map(|it| &it.findings);
        let mut findings: Vec<_> = findings.cloned().collect();
        Diagnostic::sort_and_dedup(&mut findings);
        let verdicts = self.flagged.iter();
        let causes = causes::group(snapshot, &findings);
        AuditSummary {
            verdicts: verdicts
                .map(|(it, found)| (it.clone(), found.verdict))
                .collect(),
            causes: causes.into_iter().map(Arc::new).collect(),
        }
    }
}
