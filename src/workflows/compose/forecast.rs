//! What running a plan may cost, before it starts.

use std::fmt;

use super::PlanAnalysis;
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::Case;
use crate::analysis::profile::tools;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Kind, Skill};
use crate::base::text::{count, with_commas};
use crate::eval::estimate::Estimate;
use crate::eval::suite::SkillCases;
use crate::runtime::Job;

pub struct Forecast {
    /// How many of the steps can call the model.
    paid_steps: usize,
    /// For the markdown steps, if each takes as many turns as a test case does.
    estimate: Estimate,
    token_limit: Option<u64>,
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
            if done.contains(&step.id.as_str()) || !can_call_model(snapshot, cascade) {
                continue;
            }
            let skill = cascade.skill().clone();
            let mut case = Case::new(format!("step {}", step.id), &skill.path);
            case.prompt = Some(step.intent.clone());
            let cases = vec![case];
            paid.push(SkillCases { skill, cases });
        }
        if paid.is_empty() {
            return None;
        }
        Some(Self {
            paid_steps: paid.len(),
            estimate: Estimate::of_cases(job, snapshot, &paid, 1),
            token_limit: analysis.plan.budget.max_tokens,
        })
    }
}

/// It is markdown, or code that may call an agent or another skill.
fn can_call_model(snapshot: &Snapshot, cascade: &Cascade) -> bool {
    if cascade.skill().kind() == Kind::Markdown {
        return true;
    }
    let grants = tools::grants(snapshot, cascade);
    let mut callees = grants.iter().filter_map(|grant| grant.callee.as_deref());
    callees.any(may_spend)
}

fn may_spend(callee: &Skill) -> bool {
    let tags = callee.own_list("tags");
    !library::is_tool(callee)
        || callee.name == "agent"
        || tags.contains(&"run")
        || tags.contains(&"generate")
}

impl fmt::Display for Forecast {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} can call the model.", count(self.paid_steps, "step"))?;
        if self.estimate.conversations > 0 {
            write!(
                f,
                " This may take {}, and more if the steps use many tools.",
                self.estimate
            )?;
        }
        match self.token_limit {
            Some(limit) => {
                let limit = with_commas(limit as usize);
                write!(f, " The plan's budget stops it at {limit} tokens.")
            }
            None => f.write_str(
                " The plan has no limit on tokens; limits.plan_tokens in your config sets one.",
            ),
        }
    }
}
