//! Send a task to a coding harness, with the skills that fit it.

use crate::analysis::project::Snapshot;
use crate::base::failure::{Kind, Result};
use crate::model::harness::{Ability, Harness};
use crate::runtime::Job;
use crate::workflows::dispatch::{self, DispatchReport, Role, SkillLimits, TaskBrief};

#[derive(Default)]
pub struct Request {
    pub task: String,
    /// Those that the task concerns.
    pub files: Vec<String>,
    /// How to verify the change.
    pub verify: Option<String>,
    pub role: Role,
    pub denied: Vec<Ability>,
    /// Pass the harness's own flag that skips its permission checks.
    pub skips_permissions: bool,
    /// The skills to send. With none, the best matches for the task go.
    pub skills: Vec<String>,
    /// On the best matches.
    pub limits: SkillLimits,
}

/// Chooses the skills. The user may look at the brief, and change it, before it is sent.
pub async fn prepare(job: &Job, snapshot: &Snapshot, request: Request) -> Result<TaskBrief> {
    if request.denied.contains(&Ability::Read) {
        return Err(Kind::Usage
            .because("reading cannot be taken from a harness; --deny takes write, shell and web"));
    }
    let skills = if request.skills.is_empty() {
        dispatch::matching_skills(job, snapshot, &request.task, request.limits).await?
    } else {
        dispatch::named_skills(job, snapshot, &request.skills).await?
    };
    Ok(TaskBrief {
        task: request.task,
        files: request.files,
        verify: request.verify,
        role: request.role,
        denied: request.denied,
        skips_permissions: request.skips_permissions,
        skills,
    })
}

/// Adds a local or vaulted skill to the brief, by name.
pub async fn add_skill(
    job: &Job,
    snapshot: &Snapshot,
    brief: &mut TaskBrief,
    name: String,
) -> Result<()> {
    let found = dispatch::named_skills(job, snapshot, &[name]).await?;
    brief.skills.extend(found);
    Ok(())
}

pub async fn send(
    job: &Job,
    snapshot: &Snapshot,
    brief: &TaskBrief,
    harness: &Harness,
) -> Result<DispatchReport> {
    brief.send(job, snapshot, harness).await
}
