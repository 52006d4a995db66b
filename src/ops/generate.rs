//! Compile, decompile or revise one skill.

use std::sync::Arc;

use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::Result;
use crate::runtime::Job;
pub use crate::workflows::generate::{Options, Outcome, Transform};

#[derive(Clone)]
pub struct Request {
    pub transform: Transform,
    pub skill: Arc<Skill>,
    pub options: Options,
}

impl Request {
    /// Such as `Compile release-notes`.
    pub fn title(&self) -> String {
        format!("{:?} {}", self.transform, self.skill.name)
    }
}

/// The agent works in a copy of the project, so nothing changes until the proposal is accepted.
/// After an interruption, the same request goes on from the calls that finished.
pub async fn run(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<Outcome> {
    let Request {
        transform,
        skill,
        options,
    } = request;
    transform.run(job, snapshot, skill, options).await
}
