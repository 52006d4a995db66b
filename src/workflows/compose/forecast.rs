//! What running a plan may cost, before it starts.

use super::PlanAnalysis;
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::Case;
use crate::analysis::profile::tools;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Kind, Skill};
use crate::base::text::{count, grouped};
use crate::eval::estimate::Estimate;
use crate::runtime::Job;

pub struct Forecast {
    /// How many of the steps can call the model.
    steps: usize,
    /// For the markdown steps, if each takes a few turns.
    short_run: Estimate,
    /// The plan's limit on tokens.
    limit: Option<u64>,
}

impl Forecast {
    /// For the steps whose ids are not in `done`. `None` if they cannot spend anything.
    pub fn of(
        job: &Job,
        snapshot: &Snapshot,
        analysis: &PlanAnalysis,
        done: &[&str],
    ) -> Option<Self> {
        job.model.as_ref()?;
        let mut paid = Vec::new();
        for (step, cascade) in analysis.plan.steps.iter().zip(&analysis.cascades) {
            let Some(cascade) = cascade else { continue };
            if !done.contains(&step.id.as_str()) && can_call_model(snapshot, cascade) {
                let skill = cascade.skill();
                let mut case = Case::new(format!("step {}", step.id), &skill.path);
                case.prompt = Some(step.intent.clone());
                paid.push((skill.clone(), vec![case]));
            }
        }
        if paid.is_empty() {
            return None;
        }
        let short_run = Estimate::of_cases(job, snapshot, &paid, 1);
        Some(Self {
            steps: paid.len(),
            short_run,
            limit: analysis.plan.budget.max_tokens,
        })
    }
}

/// It is markdown, or code that may call an agent or another skill.
fn can_call_model(snapshot: &Snapshot, cascade: &Cascade) -> bool {
    let may_spend = |callee: &Skill| {
        let tags = callee.own_list("tags");
        !library::is_tool(callee)
            || callee.name == "agent"
            || tags.contains(&"run")
            || tags.contains(&"generate")
    };
    cascade.skill().kind() == Kind::Markdown
        || tools::grants(snapshot, cascade)
            .iter()
            .any(|grant| grant.callee.as_deref().is_some_and(may_spend))
}

impl std::fmt::Display for Forecast {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} can call the model.", count(self.steps, "step"))?;
        if self.short_run.conversations > 0 {
            write!(
                f,
                " This may take {}, and more if the steps use many tools.",
                self.short_run
            )?;
        }
        match self.limit {
            Some(limit) => write!(
                f,
                " The plan's budget stops it at {} tokens.",
                grouped(limit as usize)
            ),
            None => write!(
                f,
                " The plan has no limit on tokens; limits.plan_tokens in your config sets one."
            ),
        }
    }
}
