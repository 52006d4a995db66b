//! From a description to a plan (`planning`), and from an approved plan to files (`building`).
//!
//! No file is written before the user has approved the plan, and each skill that is written must
//! have the frontmatter that was approved (`conformance`).

mod building;
mod conformance;
mod outlines;
mod planning;

pub use self::building::build__new;
pub use self::planning::{PlanDraft, draft};

const AGENT: &str = "architect-agent";

// SHIMS
use serde_json::Value;

use super::Options;
use crate::analysis::project::Snapshot;
use crate::base::failure::Result;
use crate::runtime::Job;
use crate::workflows::plan_file::{PlanDocument, Revision};

#[deprecated(note = "use PlanDraft")]
pub struct Draft {
    pub plan: Value,
    pub progress: super::resume::Checkpoint,
}

impl Draft {
    pub fn into_plan(self) -> Value {
        self.progress.discard();
        self.plan
    }
}

#[deprecated(note = "use architect::draft")]
pub async fn plan(
    job: &Job,
    snapshot: &Snapshot,
    description: &str,
    revision: Option<(&Value, &str)>,
    options: &Options,
) -> Result<Draft> {
    let earlier = revision.map(|(plan, comment)| (PlanDocument::from(plan.clone()), comment));
    let revision = earlier
        .as_ref()
        .map(|(plan, comment)| Revision { plan, comment });
    let PlanDraft { plan, checkpoint } =
        draft(job, snapshot, description, revision, options).await?;
    Ok(Draft {
        plan: plan.into_value(),
        progress: checkpoint,
    })
}

#[deprecated(note = "use build__new")]
pub async fn build(
    job: &Job,
    snapshot: &Snapshot,
    plan: &Value,
    options: &Options,
) -> Result<crate::base::stage::Proposal> {
    build__new(job, snapshot, &plan.clone().into(), options).await
}
