//! Asks an agent for a plan. It only proposes steps; the analysis sends back what is wrong.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::PlanAnalysis;
use super::outcome::{PlannerOutcome, UnmatchedSubtask};
use super::plan::{Allowance, Budget};
use crate::analysis::check::catalogue;
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Skill;
use crate::base::event::{Event, SpanKind, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::text::{abridged, excerpt};
use crate::runtime::{self, Input, Job, RunEnv};
use crate::workflows::plan_file::{PlanDocument, PlanKind, Revision};

const AGENT: &str = "compose-agent";
const ATTEMPTS: usize = 3;
/// For a project's own planning agent that states no budget.
const DEFAULT_ALLOWANCE: Allowance = Allowance {
    max_tool_calls: 40,
    max_tokens: 100_000,
};

/// The agent's answer. A project may replace the agent, so no field's shape is certain.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answer {
    summary: Value,
    steps: Value,
    unmatched: Value,
}

impl Answer {
    fn read(answer: Value) -> Self {
        if !answer.is_object() {
            return Self::default();
        }
        serde_json::from_value(answer).unwrap_or_default()
    }
}

/// What the agent has spent so far. One budget covers all of its attempts.
#[derive(Default)]
struct Spent {
    tool_calls: AtomicU64,
    tokens: AtomicU64,
}

impl Spent {
    fn count(&self, event: &Event) {
        match event {
            Event::Begin {
                kind: SpanKind::Tool,
                ..
            } => {
                self.tool_calls.fetch_add(1, Relaxed);
            }
            Event::Usage { usage, .. } => {
                self.tokens.fetch_add(usage.tokens(), Relaxed);
            }
            _ => {}
        }
    }

    /// The agent, with what is left of its budget.
    fn deduct_from(&self, agent: &Skill) -> Arc<Skill> {
        let whole = DEFAULT_ALLOWANCE.overridden_by(agent.own("budget"));
        let tool_calls = self.tool_calls.load(Relaxed);
        let left = Allowance {
            max_tool_calls: whole.max_tool_calls.saturating_sub(tool_calls),
            max_tokens: whole.max_tokens.saturating_sub(self.tokens.load(Relaxed)),
        };
        Arc::new(agent.with_field("budget", json!(left)))
    }
}

/// Plans a request within `limit`, or revises an earlier plan for it.
pub async fn propose(
    job: &Job,
    snapshot: &Snapshot,
    request: &str,
    limit: Budget,
    revision: Option<Revision<'_>>,
) -> Result<PlannerOutcome> {
    job.model("planning")?;
    let agent = snapshot.named(AGENT).unwrap_or(library::required(AGENT));
    let spent = Arc::new(Spent::default());
    let job = read_only_job(job, spent.clone());
    let mut input = Input {
        request: Some(opening_message(snapshot, request, revision)),
        history: Some(Arc::default()),
        ..Input::default()
    };

    let mut retries = Retries::default();
    loop {
        let agent = spent.deduct_from(agent);
        let answer = runtime::run(&job, RunEnv::project(snapshot), &agent, input.clone()).await?;
        let answer = Answer::read(answer);
        if let Value::Array(subtasks) = &answer.unmatched
            && !subtasks.is_empty()
        {
            let subtasks = subtasks.iter().map(|subtask| unmatched(snapshot, subtask));
            return Ok(PlannerOutcome::Unmatched(subtasks.collect()));
        }

        let mut plan =
            PlanDocument::new(PlanKind::Steps, Some(request), answer.summary, answer.steps);
        if !limit.is_unlimited() {
            plan.set("budget", json!(limit));
        }
        let analysis = PlanAnalysis::new(snapshot, &plan);
        let faults = faults(&plan, &analysis);
        if faults.is_empty() {
            return Ok(accept(plan, limit, revision));
        }
        retries.allow_another(&faults, analysis.overrun())?;
        let notice = format!("the plan goes back: {}", faults.join("; "));
        job.events.say(Speaker::Notice, &notice);
        input.reply = Some(format!(
            "The plan has faults. Mend them, pruning steps if it is over budget, and give it \
             again:\n- {}",
            faults.join("\n- ")
        ));
    }
}

/// The agent has `ATTEMPTS` in all, but only one chance to prune a plan that is over budget.
#[derive(Default)]
struct Retries {
    failed: usize,
    was_over_budget: bool,
}

impl Retries {
    fn allow_another(&mut self, faults: &[String], overrun: Option<String>) -> Result<()> {
        if let Some(why) = overrun {
            if self.was_over_budget {
                return Err(Kind::Budget.because(format!("even after pruning, {why}")));
            }
            self.was_over_budget = true;
        }
        self.failed += 1;
        if self.failed == ATTEMPTS {
            return Err(Kind::InvalidResult.because(format!(
                "no sound plan in {ATTEMPTS} attempts: {}",
                faults.join("; ")
            )));
        }
        Ok(())
    }
}

fn read_only_job(job: &Job, spent: Arc<Spent>) -> Job {
    let mut job = job.clone();
    job.events = job.events.with_listener(move |event| spent.count(event));
    job.denied
        .extend(["#write", "#generate", "shell"].map(Selector::parse));
    job
}

fn opening_message(snapshot: &Snapshot, request: &str, revision: Option<Revision>) -> String {
    #[derive(Serialize)]
    struct ListedSkill<'a> {
        name: &'a str,
        description: String,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        consumes: Vec<&'a str>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        outputs: Vec<&'a str>,
    }

    let mut skills = Vec::new();
    for skill in catalogue::listed(snapshot) {
        skills.push(ListedSkill {
            name: &skill.name,
            description: excerpt(&skill.description, 300),
            consumes: skill.own_list("consumes"),
            outputs: skill.own_list("outputs"),
        });
    }
    let mut message = format!("The request: {request}");
    if let Some(revision) = revision {
        let plan = revision.plan;
        let comment = revision.wish();
        message += &format!("\n\nThe plan so far: {plan}\nThe user's comment on it: {comment}");
    }
    if !snapshot.root().join(".git").exists() {
        message += "\nThis project is no git repository, so plan no commit.";
    }
    message + "\n\nSkills at hand:\n" + &abridged(&json!(skills))
}

/// A subtask escalates as its nearest skill would, or else to the architect.
fn unmatched(snapshot: &Snapshot, written: &Value) -> UnmatchedSubtask {
    let nearest = written.get("nearest").and_then(Value::as_str);
    let target = nearest
        .and_then(|name| snapshot.named(name))
        .and_then(|skill| skill.own("escalation_path")?.as_object()?.values().next());
    UnmatchedSubtask {
        subtask: written.get("subtask").cloned().unwrap_or_default(),
        escalate_to: target.cloned().unwrap_or("architect".into()),
    }
}

/// The plan's errors, and two things that a user may plan but an agent may not: a step that repeats
/// another, and one whose skill only serves other skills.
fn faults(plan: &PlanDocument, analysis: &PlanAnalysis) -> Vec<String> {
    let mut faults = analysis.remarks.error_messages();
    let steps = plan.items(PlanKind::Steps);
    for (index, step) in steps.iter().enumerate() {
        let mut earlier = steps[..index].iter();
        if let Some(original) = earlier.find(|earlier| does_the_same(earlier, step)) {
            faults.push(format!("{} only repeats {}", step["id"], original["id"]));
        }
    }
    faults.extend((0..steps.len()).filter_map(|step| analysis.role_misuse(step)));
    faults
}

/// Compares two steps as written, since either may be unreadable.
fn does_the_same(one: &Value, other: &Value) -> bool {
    let keys = ["skill", "intent", "args", "inputs"];
    keys.iter().all(|key| one[key] == other[key])
}

fn accept(mut plan: PlanDocument, limit: Budget, revision: Option<Revision>) -> PlannerOutcome {
    if let Some(revision) = revision {
        plan.keep_user_keys(revision.plan);
        limit.impose_on(&mut plan);
    } else if let [step] = plan.items(PlanKind::Steps) {
        return PlannerOutcome::SingleSkill(step.clone());
    }
    PlannerOutcome::Plan(plan)
}
