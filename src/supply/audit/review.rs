//! A model's reading of a skill. It can add findings, and can take none away.

use std::path::Path;

use super::{Audit, rules};
use crate::base::diagnostic::{Diagnostic, Pos, Severity};
use crate::base::encoding::Decoded;
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, fenced, json_in};
use crate::runtime::{self, Job};
use crate::supply::bundle::Bundle;

/// A longer skill is read in several calls.
const BATCH: usize = 80_000;

pub async fn review(job: &Job, audit: &mut Audit, shown: &Path, bundle: &Bundle) -> Result<()> {
    job.model("--review")?;
    let mut batches = vec![String::new()];
    for (name, text) in bundle
        .files
        .iter()
        .map(|(name, file)| (name, Decoded::new(file.bytes.clone()).text))
        .filter(|(_, text)| !text.contains('\0'))
    {
        for (line, number) in text.lines().zip(1..) {
            let is_full = batches.last().is_some_and(|batch| batch.len() > BATCH);
            batches.extend(is_full.then(String::new));
            let heading = if number == 1 || is_full {
                format!("\n[file] {name}\n")
            } else {
                String::new()
            };
            batches
                .last_mut()
                .into_iter()
                .for_each(|batch| *batch += &format!("{heading}{number}: {line}\n"));
        }
    }
    for batch in batches {
        let answer = runtime::consult(job, "audit-reviewer", fenced("skill", &batch)).await?;
        let findings = json_in(&answer).and_then(|json| json["findings"].as_array().cloned());
        for finding in findings.ok_or_else(|| {
            Kind::Provider.because(format!(
                "the reviewer's answer is unreadable: {}",
                excerpt(&answer, 200)
            ))
        })? {
            let (path, line) = (
                shown.join(finding["path"].as_str().unwrap_or_default()),
                finding["line"].as_u64().unwrap_or(1).max(1),
            );
            let found = audit.findings.push_mut(Diagnostic::new(
                &rules::REVIEW,
                &path.into(),
                Pos::line(line as usize),
                excerpt(&crate::base::text::plain(&finding["message"]), 400),
            ));
            found.severity = if finding["severity"] == "fail" {
                Severity::Error
            } else {
                Severity::Warning
            };
        }
    }
    audit.settle();
    Ok(())
}

pub async fn add_to(
    audit: &mut Audit,
    job: &Job,
    snapshot: &crate::analysis::project::Snapshot,
    skill: &crate::analysis::skill::Skill,
) -> Result<()> {
    review(
        job,
        audit,
        skill.folder(),
        &super::read_and_audit(&Default::default(), snapshot, skill).1,
    )
    .await
}
