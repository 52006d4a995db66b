//! What planning comes to, and how that is reported.

use serde::Serialize;
use serde_json::Value;

use super::PlanAnalysis;
use crate::analysis::project::Snapshot;
use crate::base::doc::{Doc, Tone};
use crate::base::text::plain;
use crate::workflows::plan_file::PlanDocument;

pub enum PlannerOutcome {
    Plan(PlanDocument),
    /// One skill is enough. This is its step, as the agent wrote it.
    SingleSkill(Value),
    /// No skill fits these parts of the request.
    Unmatched(Vec<UnmatchedSubtask>),
}

/// Both fields are text, unless the agent or a skill's `escalation_path` gave something else.
#[derive(Clone, Serialize)]
pub struct UnmatchedSubtask {
    pub(super) subtask: Value,
    pub(super) escalate_to: Value,
}

/// An outcome as `compose --json` and the `compose` tool give it.
#[derive(Serialize)]
#[serde(transparent)]
pub struct PlannerReport(Body);

#[derive(Serialize)]
#[serde(untagged)]
enum Body {
    Plan {
        #[serde(flatten)]
        analysis: Box<PlanAnalysis>,
        plan: PlanDocument,
    },
    /// It has the main keys of a plan's report, as an empty list and a null.
    NoPlan {
        skill_sequence: [(); 0],
        compose_plan: (),
        compose_analysis: WhyNoPlan,
    },
}

#[derive(Serialize)]
#[serde(untagged)]
enum WhyNoPlan {
    SingleSkill {
        single_skill: Value,
        subtasks: [Value; 1],
    },
    Unmatched {
        unmatched: Vec<UnmatchedSubtask>,
    },
}

impl PlannerOutcome {
    pub fn report(&self, snapshot: &Snapshot) -> PlannerReport {
        let why = match self {
            Self::Plan(plan) => {
                return PlannerReport(Body::Plan {
                    analysis: Box::new(PlanAnalysis::new(snapshot, plan)),
                    plan: plan.clone(),
                });
            }
            Self::SingleSkill(step) => WhyNoPlan::SingleSkill {
                single_skill: step.get("skill").cloned().unwrap_or_default(),
                subtasks: [step.clone()],
            },
            Self::Unmatched(subtasks) => WhyNoPlan::Unmatched {
                unmatched: subtasks.clone(),
            },
        };
        PlannerReport(Body::NoPlan {
            skill_sequence: [],
            compose_plan: (),
            compose_analysis: why,
        })
    }
}

impl PlannerReport {
    pub fn doc(&self) -> Doc {
        match &self.0 {
            Body::Plan { analysis, .. } => analysis.doc(),
            Body::NoPlan {
                compose_analysis, ..
            } => compose_analysis.doc(),
        }
    }
}

impl WhyNoPlan {
    fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        match self {
            Self::SingleSkill { single_skill, .. } => {
                let skill = plain(single_skill);
                let advice = format!("One skill is enough, so there is no plan: run `{skill}`.");
                doc.text(Tone::Plain, advice);
            }
            Self::Unmatched { unmatched } => {
                for one in unmatched {
                    let warning = format!("No skill fits: {}", plain(&one.subtask));
                    doc.text(Tone::Warning, warning);
                    doc.text(Tone::Plain, one.advice());
                }
            }
        }
        doc
    }
}

impl UnmatchedSubtask {
    fn advice(&self) -> String {
        match plain(&self.escalate_to).as_str() {
            "architect" => "`skilldeck architect` can design a skill for it.".into(),
            target => format!(
                "Escalate it to `{target}`, or have `skilldeck architect` design a skill for it."
            ),
        }
    }
}
