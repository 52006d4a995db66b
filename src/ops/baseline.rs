//! Pin what a skill does today as test cases.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::base::stage::Proposal;
use crate::base::text::count;
use crate::eval::baseline;
use crate::runtime::Job;

pub struct Request {
    pub skill: Arc<Skill>,
    /// Of each input. Only what holds in every run becomes a constraint.
    pub runs: usize,
}

pub struct Outcome {
    /// The file of cases, in the project.
    pub path: PathBuf,
    /// What that file would hold.
    pub content: String,
    /// The file does not exist yet, so writing it takes nothing from the user.
    pub is_new_file: bool,
    /// The new cases, as they are written there.
    pub cases: Vec<Value>,
    /// The file and the cases' recordings, without those that would not change.
    pub proposal: Proposal,
}

/// Before large work, it asks the job's approver.
pub async fn run(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<Outcome> {
    let Request { skill, runs } = request;
    let taken = baseline::take(job, snapshot, skill, *runs).await?;
    let cases_file = taken.changes[0].clone();
    let mut changes = taken.changes;
    changes.retain(|change| change.old != change.new);
    let held = count(taken.cases.len(), "case");
    Ok(Outcome {
        content: String::from_utf8_lossy(&cases_file.new.unwrap_or_default()).into_owned(),
        is_new_file: cases_file.old.is_none(),
        path: cases_file.path,
        cases: taken.written,
        proposal: Proposal {
            title: format!("baseline of {}", skill.name),
            notes: vec![format!("{held} that held in {runs} runs each")],
            changes,
            ..Proposal::default()
        },
    })
}
