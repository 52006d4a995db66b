//! Runs the cases that a change affects, from their recordings. It never calls a model.

use std::path::PathBuf;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Scope;
use crate::base::config::Permissions;
use crate::base::failure::Result;
use crate::eval::affected;
use crate::eval::suite::{self, Options, Tested};
use crate::runtime::Job;

/// `changed` is `None` for everything. Gives `None` until the user trusts the folder, since this runs its code.
pub async fn run(
    job: Job,
    snapshot: Snapshot,
    changed: Option<Vec<PathBuf>>,
) -> Result<Option<Vec<Tested>>> {
    if !Permissions::load(&job.home, snapshot.root())?.trusted {
        return Ok(None);
    }
    let project = snapshot.clone();
    let skills = crate::base::sync::blocking(move || {
        let tested = project.skills().filter(|skill| {
            skill.scope == Scope::Project && !crate::analysis::cases::of(&project, skill).is_empty()
        });
        Ok(match changed {
            Some(changed) => affected::among(&project, tested, &changed),
            None => tested.cloned().collect(),
        })
    });
    let job = Job {
        model: None,
        answers: None,
        approves: None,
        ..job
    };
    suite::test(&job, &snapshot, &skills.await?, &Options::default())
        .await
        .map(Some)
}
