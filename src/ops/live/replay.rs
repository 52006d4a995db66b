//! Runs the cases that a change affects, from their recordings. It never calls a model.

use std::path::PathBuf;
use std::sync::Arc;

use crate::analysis::cases;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::Permissions;
use crate::base::failure::Result;
use crate::base::sync::blocking;
use crate::eval::affected;
use crate::eval::suite::{self, Options, TestedSkill};
use crate::runtime::Job;

/// Replays the cases that the `changed` files affect, or all cases for `None`.
///
/// This runs the project's code, so until the user trusts the folder it returns `None`.
pub async fn run(
    job: Job,
    snapshot: Snapshot,
    changed: Option<Vec<PathBuf>>,
) -> Result<Option<Vec<TestedSkill>>> {
    if !Permissions::load(&job.home, snapshot.root())?.trusted {
        return Ok(None);
    }
    let project = snapshot.clone();
    let skills = blocking(move || Ok(skills_to_replay(&project, changed.as_deref()))).await?;
    let offline = Job {
        model: None,
        answerer: None,
        approver: None,
        ..job
    };
    let tested = suite::test(&offline, &snapshot, &skills, &Options::default()).await?;
    Ok(Some(tested))
}

fn skills_to_replay(snapshot: &Snapshot, changed: Option<&[PathBuf]>) -> Vec<Arc<Skill>> {
    let with_cases = snapshot
        .skills()
        .filter(|skill| skill.scope == Scope::Project && !cases::of(snapshot, skill).is_empty());
    match changed {
        Some(changed) => affected::among(snapshot, with_cases, changed),
        None => with_cases.cloned().collect(),
    }
}
