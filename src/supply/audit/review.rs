//! A model's reading of a skill. It can add findings, and can take none away.

use std::mem;
use std::path::Path;

use serde_json::Value;

use super::{Audit, rules, skill_files};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::diagnostic::{Diagnostic, Pos, Severity};
use crate::base::encoding;
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, fenced, json_in, plain};
use crate::runtime::{self, Job};
use crate::supply::bundle::Bundle;
use crate::supply::reader::BundleReader;

/// A longer skill is read in several calls.
const BATCH_BYTES: usize = 80_000;

/// Has the model read the skill, and adds its findings to the skill's audit.
pub async fn add_to(
    audit: &mut Audit,
    job: &Job,
    snapshot: &Snapshot,
    skill: &Skill,
) -> Result<()> {
    // With no model, fail with a message that names the option.
    job.model("--review")?;
    let bundle = skill_files::read(&BundleReader::default(), snapshot, skill);
    for batch in batches(&bundle) {
        let answer = runtime::consult(job, "audit-reviewer", fenced("skill", &batch)).await?;
        audit
            .findings
            .extend(parse_answer(&answer, skill.folder())?);
    }
    audit.update_verdict();
    Ok(())
}

/// The text files, with numbered lines. Each batch names the file that it starts in.
fn batches(bundle: &Bundle) -> Vec<String> {
    let mut batches = Vec::new();
    let mut batch = String::new();
    for (name, file) in &bundle.files {
        let text = encoding::decode_lossy(&file.bytes);
        if text.contains('\0') {
            continue;
        }
        for (line, number) in text.lines().zip(1..) {
            if batch.len() > BATCH_BYTES {
                batches.push(mem::take(&mut batch));
            }
            if number == 1 || batch.is_empty() {
                batch += &format!("\n[file] {name}\n");
            }
            batch += &format!("{number}: {line}\n");
        }
    }
    batches.push(batch);
    batches
}

fn parse_answer(answer: &str, skill_folder: &Path) -> Result<Vec<Diagnostic>> {
    let json = json_in(answer).unwrap_or_default();
    let Some(findings) = json["findings"].as_array() else {
        let start = excerpt(answer, 200);
        return Err(Kind::Provider.because(format!("the reviewer's answer is unreadable: {start}")));
    };
    let parsed = findings
        .iter()
        .map(|finding| parse_finding(finding, skill_folder));
    Ok(parsed.collect())
}

/// A field that is missing or of the wrong type gets a default, so that no finding is lost to it.
fn parse_finding(finding: &Value, skill_folder: &Path) -> Diagnostic {
    let path = skill_folder.join(finding["path"].as_str().unwrap_or_default());
    let line = finding["line"].as_u64().unwrap_or(1).max(1) as usize;
    let message = excerpt(&plain(&finding["message"]), 400);
    let mut diagnostic = Diagnostic::new(&rules::REVIEW, &path.into(), Pos::line(line), message);
    diagnostic.severity = match finding["severity"].as_str() {
        Some("fail") => Severity::Error,
        _ => Severity::Warning,
    };
    diagnostic
}
