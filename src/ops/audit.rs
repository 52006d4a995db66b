//! Read skills for danger, running nothing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{check, select};
use crate::analysis::check::suppress::Baseline;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::Diagnostic;
use crate::base::doc::Doc;
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::audit::{self, Audit, Verdict};
use crate::supply::bundle::Bundle;

pub struct Outcome {
    pub audits: Vec<Audit>,
    /// The skill of each audit.
    skills: Vec<Arc<Skill>>,
}

/// Audits skills, files or folders. With none, it audits the whole project.
pub fn run(snapshot: &Snapshot, paths: &[PathBuf]) -> Result<Outcome> {
    let skills = select::skills(snapshot, paths)?;
    if skills.is_empty() && !paths.is_empty() {
        return Err(Kind::NotFound.because("there is no skill there to audit"));
    }
    Ok(Outcome {
        audits: of_skills(snapshot, &skills),
        skills: skills.into_iter().cloned().collect(),
    })
}

/// With every finding, since it is for an agent that may be vetting the project.
pub fn of_skill(snapshot: &Snapshot, skill: &Skill) -> Audit {
    audit::of_skill(snapshot, skill)
}

/// Without the findings that the project ignores.
pub fn of_skills(snapshot: &Snapshot, skills: &[&Arc<Skill>]) -> Vec<Audit> {
    let mut audits = audit::of_skills(snapshot, skills);
    for audit in &mut audits {
        audit.apply(&snapshot.settings);
    }
    audits
}

/// For a skill that lies outside the project, as in a source's checkout.
pub fn of_file(name: &str, file: &Path) -> Audit {
    audit::of_bundle(name, &Bundle::of_skill(file))
}

impl Outcome {
    /// Adds the model's reading, which can only worsen a verdict. After a failure, what was added
    /// so far stays.
    pub async fn review(&mut self, job: &Job, snapshot: &Snapshot) -> Result<()> {
        for (done, skill) in self.skills.iter().enumerate() {
            job.events.progress(done, self.skills.len());
            audit::review::add_to(&mut self.audits[done], job, snapshot, skill).await?;
            self.audits[done].apply(&snapshot.settings);
        }
        Ok(())
    }

    pub fn ignore(&mut self, rules: &[String], reason: &str) -> Result<()> {
        for name in rules {
            let rule = check::find_rule(name)?;
            for audit in &mut self.audits {
                audit.hide("--ignore", |found| {
                    (found.rule == rule).then(|| reason.to_owned())
                });
            }
        }
        Ok(())
    }

    /// Returns how many findings it holds.
    pub fn write_baseline(&self, snapshot: &Snapshot, file: &Path, reason: &str) -> Result<usize> {
        let findings: Vec<_> = self.findings().cloned().collect();
        let mut baseline = Baseline::of(&findings);
        baseline.reason = reason.to_owned();
        check::write_baseline(snapshot, file, &baseline)?;
        Ok(findings.len())
    }

    pub fn subtract_baseline(&mut self, snapshot: &Snapshot, file: &Path) -> Result<()> {
        let mut baseline = check::read_baseline(snapshot, file)?;
        for audit in &mut self.audits {
            audit.hide("the baseline", |found| {
                baseline.take(found).then(|| baseline.reason.clone())
            });
        }
        Ok(())
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        for audit in &self.audits {
            doc.append(audit.doc());
        }
        doc
    }

    pub fn count(&self, verdict: Verdict) -> usize {
        let audits = self.audits.iter();
        audits.filter(|audit| audit.verdict == verdict).count()
    }

    pub fn findings(&self) -> impl Iterator<Item = &Diagnostic> {
        self.audits.iter().flat_map(|audit| &audit.findings)
    }
}
