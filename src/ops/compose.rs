//! Plan a task across several skills, check a plan, and run one.
//!
//! Every plan is held to the user's limits, whatever budget it states itself.

use std::path::Path;

use crate::analysis::project::Snapshot;
use crate::base::config::Config;
use crate::base::failure::{Kind, Result};
use crate::base::stage::preview::Preview;
use crate::eval::estimate::Estimate;
use crate::eval::spending::Approval;
use crate::runtime::Job;
use crate::workflows::compose::forecast::Forecast;
use crate::workflows::compose::plan::Budget;
pub use crate::workflows::compose::run::Options as RunOptions;
use crate::workflows::compose::run::{self, RunReport, StepOutcome, StepStatus};
use crate::workflows::compose::{PlanAnalysis, PlannerOutcome, planner, workflow_plan};
use crate::workflows::plan_file::{self, PlanDocument, Revision};

/// Makes, checks and runs plans in one project.
#[derive(Clone)]
pub struct Composer {
    snapshot: Snapshot,
    limit: Budget,
}

impl Composer {
    /// With the limits of the user's config.
    pub fn new(snapshot: &Snapshot, config: &Config) -> Self {
        Self {
            snapshot: snapshot.clone(),
            limit: Budget::of_user(config),
        }
    }

    /// Each part of `limit` that is set takes the place of the config's.
    pub fn with_limit(mut self, limit: Budget) -> Self {
        self.limit = Budget {
            max_tool_calls: limit.max_tool_calls.or(self.limit.max_tool_calls),
            max_tokens: limit.max_tokens.or(self.limit.max_tokens),
        };
        self
    }

    /// Asks the model for a plan.
    pub async fn plan(&self, job: &Job, request: &str) -> Result<PlannerOutcome> {
        planner::propose(job, &self.snapshot, request, self.limit, None).await
    }

    /// Sends a plan back with the user's comment, for a new one.
    pub async fn revise(&self, job: &Job, revision: Revision<'_>) -> Result<PlannerOutcome> {
        let request = revision.plan.request_or_summary();
        planner::propose(job, &self.snapshot, &request, self.limit, Some(revision)).await
    }

    /// Plans by a named workflow, with no model. The plan may be over the limits.
    pub fn plan_by_workflow(&self, name: &str, request: &str) -> Result<PlanDocument> {
        workflow_plan(&self.snapshot, name, request, self.limit)
    }

    /// Refuses a plan whose steps may come to more than the limits.
    pub fn check_limits(&self, plan: &PlanDocument) -> Result<PlanAnalysis> {
        let analysis = self.analyze(plan);
        match analysis.overrun() {
            Some(why) => Err(Kind::Budget.because(why)),
            None => Ok(analysis),
        }
    }

    /// Reads a plan, and refuses one with any error. Each error names its line in the file.
    pub fn load(&self, file: &Path) -> Result<PlanAnalysis> {
        let absolute = self.snapshot.root().join(file);
        let analysis = self.analyze(&PlanDocument::read(&absolute)?);
        analysis.refuse_errors(|step| {
            let line = step.and_then(|step| plan_file::step_line(&absolute, step));
            format!("{}:{}: ", file.display(), line.unwrap_or(1))
        })?;
        Ok(analysis)
    }

    /// The plan as it is written, laid out for review.
    pub fn preview(&self, plan: &PlanDocument) -> Preview {
        PlanAnalysis::new(&self.snapshot, plan).preview()
    }

    fn analyze(&self, plan: &PlanDocument) -> PlanAnalysis {
        let mut plan = plan.clone();
        self.limit.impose_on(&mut plan);
        PlanAnalysis::new(&self.snapshot, &plan)
    }

    /// What the plan may cost, without the steps that an `earlier` run finished. `None` if it
    /// cannot spend anything.
    pub fn forecast(
        &self,
        job: &Job,
        analysis: &PlanAnalysis,
        earlier: &[StepOutcome],
    ) -> Option<Forecast> {
        let done: Vec<_> = earlier
            .iter()
            .filter(|step| step.status == StepStatus::Done)
            .map(|step| step.id.as_str())
            .collect();
        Forecast::of(job, &self.snapshot, analysis, &done)
    }

    pub async fn run(
        &self,
        job: &Job,
        analysis: &PlanAnalysis,
        options: RunOptions,
        approval: &Approval,
    ) -> Result<RunReport> {
        let estimate = Estimate::of_runs(job, analysis.skills());
        approval.confirm(job, estimate).await?;
        run::execute(job, &self.snapshot, analysis, options).await
    }
}
