//! A plan from a spawn rule of the pool's config, made with no model.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::json;

use super::plan::Budget;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::text::did_you_mean;
use crate::runtime::pool::config::PoolConfig;
use crate::workflows::plan_file::{PlanDocument, PlanKind};

/// A step with only the keys that a workflow sets, so that the plan file stays short.
#[derive(Serialize)]
struct WorkflowStep<'a> {
    id: String,
    skill: &'a str,
    agent: &'a str,
    intent: &'a str,
    inputs: IndexMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    writes: Vec<&'a str>,
}

/// The rule's agents run in turn, and each is given the reports of all those before it.
pub fn workflow_plan(
    snapshot: &Snapshot,
    name: &str,
    request: &str,
    limit: Budget,
) -> Result<PlanDocument> {
    let config = PoolConfig::load(snapshot.root())?;
    let Some(rule) = config.workflows.get(name) else {
        return Err(unknown_workflow(&config, name));
    };

    let mut steps = Vec::<WorkflowStep>::new();
    for agent in rule.before.iter().chain(&rule.main).chain(&rule.after) {
        let Some(skill) = first_skill(snapshot, &config, agent) else {
            return Err(Kind::Config.because(format!(
                "the workflow `{name}` spawns `{agent}`, which is no agent type, or whose first \
                 skill does not exist"
            )));
        };
        let id = match steps.iter().filter(|step| step.agent == agent).count() {
            0 => agent.clone(),
            repeats => format!("{agent}{}", repeats + 1),
        };
        let inputs = steps.iter().map(|step| (step.id.clone(), step.id.clone()));
        let inputs = inputs.collect();
        let may_write = skill.own_list("tags").contains(&"write");
        steps.push(WorkflowStep {
            id,
            skill: &skill.name,
            agent,
            intent: request,
            inputs,
            writes: if may_write { vec!["**"] } else { Vec::new() },
        });
    }
    let summary = format!("{name}: {request}");
    let mut plan = PlanDocument::new(PlanKind::Steps, None, summary.into(), json!(steps));
    limit.impose_on(&mut plan);
    Ok(plan)
}

fn first_skill<'a>(snapshot: &'a Snapshot, config: &PoolConfig, agent: &str) -> Option<&'a Skill> {
    let name = config.agents.get(agent)?.skills.first()?;
    Some(snapshot.named(name)?)
}

fn unknown_workflow(config: &PoolConfig, name: &str) -> Failure {
    let names: Vec<_> = config.workflows.keys().map(String::as_str).collect();
    Kind::NotFound.because(format!(
        "there is no workflow `{name}`{}; there are {}",
        did_you_mean(name, names.iter().copied()),
        names.join(", ")
    ))
}
