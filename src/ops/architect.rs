//! Plan a set of skills from a description, and write them once the user approves the plan.

use crate::analysis::project::Snapshot;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::preview::Preview;
use crate::runtime::Job;
pub use crate::workflows::generate::architect::{Built, Unbuilt};
use crate::workflows::generate::resume::Checkpoint;
use crate::workflows::generate::{Options, architect, blueprint};
use crate::workflows::plan_file::{PlanDocument, Revision};

/// The architect's work for one request: any number of plans, and then a build.
///
/// An interrupted build can go on only if the same request comes to the same plan again. So the
/// calls that made each plan are kept until [`Architect::finish`].
#[derive(Default)]
pub struct Architect {
    options: Options,
    checkpoints: Vec<Checkpoint>,
}

impl Architect {
    /// Of the options, `live` and `fresh` apply.
    pub fn new(options: Options) -> Self {
        Self {
            options,
            checkpoints: Vec::new(),
        }
    }

    pub async fn plan(
        &mut self,
        job: &Job,
        snapshot: &Snapshot,
        description: &str,
    ) -> Result<PlanDocument> {
        self.draft(job, snapshot, description, None).await
    }

    /// Sends the plan back with the user's comment, for a new one.
    pub async fn revise(
        &mut self,
        job: &Job,
        snapshot: &Snapshot,
        revision: Revision<'_>,
    ) -> Result<PlanDocument> {
        let description = revision.plan.request();
        self.draft(job, snapshot, description, Some(revision)).await
    }

    async fn draft(
        &mut self,
        job: &Job,
        snapshot: &Snapshot,
        description: &str,
        revision: Option<Revision<'_>>,
    ) -> Result<PlanDocument> {
        let draft = architect::draft(job, snapshot, description, revision, &self.options).await?;
        self.checkpoints.push(draft.checkpoint);
        Ok(draft.plan)
    }

    /// Writes the planned files in a copy of the project. Those that passed in an earlier build of
    /// the plan, which did not finish, are not written again.
    pub async fn build(
        &self,
        job: &Job,
        snapshot: &Snapshot,
        plan: &PlanDocument,
    ) -> Result<Built> {
        architect::build(job, snapshot, plan, &self.options).await
    }

    /// Forgets the planning calls, unless the work ended in a failure that it can go on from.
    pub fn finish(self, failure: Option<&Failure>) {
        // A plan that cannot be built is not worth coming to again.
        let can_go_on = failure.is_some_and(|failure| failure.kind != Kind::InvalidSkill);
        if !can_go_on {
            for checkpoint in self.checkpoints {
                checkpoint.discard();
            }
        }
    }
}

/// What the plan's files would come to, what is wrong with them, and what the job's model would
/// charge for them. It reads the disk, and may take a while in a large project.
pub fn preview(job: &Job, snapshot: &Snapshot, plan: &PlanDocument) -> Preview {
    let built = architect::already_built(job, snapshot, plan);
    blueprint::preview(job, snapshot, plan, &built)
}

/// What keeps the plan from being built.
pub fn errors(snapshot: &Snapshot, plan: &PlanDocument) -> Vec<String> {
    blueprint::errors(snapshot, plan)
}
