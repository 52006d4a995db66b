//! Where plans come from: an agent that only proposes steps, or a spawn rule.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use serde_json::{Value, json};

use super::Analysis;
use super::plan::Budget;
use crate::analysis::profile::tools::Selector;
use crate::analysis::project::{Snapshot, library};
use crate::base::doc::{Doc, Tone};
use crate::base::event::{Event, SpanKind, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::text::{did_you_mean, excerpt, plain};
use crate::runtime::pool::roster::Roster;
use crate::runtime::{self, Input, Job, RunEnv};

const ATTEMPTS: usize = 3;

pub enum Planned {
    Plan(Value),
    /// This one skill is enough.
    Single(Value),
    /// The subtasks that no skill fits, each with where to escalate.
    Unmatched(Vec<Value>),
}

impl Planned {
    pub fn report(&self, snapshot: &Snapshot) -> (Value, Doc) {
        let (mut json, mut doc) = (
            json!({"skill_sequence": [], "compose_plan": null}),
            Doc::default(),
        );
        match self {
            Self::Plan(plan) => {
                let analysis = Analysis::of(snapshot, plan);
                (json, doc) = (analysis.json(), analysis.doc());
                json["plan"] = plan.clone();
            }
            Self::Single(step) => {
                json["compose_analysis"] =
                    json!({"single_skill": step["skill"], "subtasks": [step]});
                doc.text(
                    Tone::Plain,
                    format!(
                        "One skill is enough, so there is no plan: run `{}`.",
                        plain(&step["skill"])
                    ),
                );
            }
            Self::Unmatched(subtasks) => {
                json["compose_analysis"] = json!({"unmatched": subtasks});
                for subtask in subtasks {
                    doc.text(
                        Tone::Warning,
                        format!("No skill fits: {}", plain(&subtask["subtask"])),
                    );
                    doc.text(
                        Tone::Plain,
                        match plain(&subtask["escalate_to"]).as_str() {
                            "architect" => "`skilldeck architect` can design a skill for it.".into(),
                            target => format!(
                                "Escalate it to `{target}`, or have `skilldeck architect` design a skill for it."
                            ),
                        },
                    );
                }
            }
        }
        (json, doc)
    }
}

fn duplicates(steps: &[Value]) -> impl Iterator<Item = String> {
    let same = |a: &Value, b: &Value| {
        ["skill", "intent", "args", "inputs"]
            .iter()
            .all(|key| a[key] == b[key])
    };
    steps.iter().enumerate().filter_map(move |(index, step)| {
        Some(format!(
            "{} only repeats {}",
            step["id"],
            steps[..index].iter().find(|earlier| same(earlier, step))?["id"]
        ))
    })
}

/// `revision` is the plan so far and the user's comment on it.
pub async fn plan(
    job: &Job,
    snapshot: &Snapshot,
    request: &str,
    limit: Budget,
    revision: Option<(&Value, &str)>,
) -> Result<Planned> {
    job.model("planning")?;
    let (agent, spent) = (
        snapshot
            .named("compose-agent")
            .unwrap_or(library::role("compose-agent")),
        Arc::new([0, 0].map(AtomicU64::new)),
    );
    let counted = spent.clone();
    let events = job.events.tapped(move |event| match event {
        Event::Begin {
            kind: SpanKind::Tool,
            ..
        } => _ = counted[0].fetch_add(1, Relaxed),
        Event::Usage { usage, .. } => _ = counted[1].fetch_add(usage.tokens(), Relaxed),
        _ => {}
    });
    let mut job = Job {
        events,
        ..job.clone()
    };
    job.denied
        .extend(["#write", "#generate", "shell"].map(Selector::parse));
    let row = |skill: &Arc<crate::analysis::skill::Skill>| json!({"name": skill.name, "description": excerpt(&skill.description, 300), "consumes": skill.own_list("consumes"), "outputs": skill.own_list("outputs")});
    let skills: Value = crate::analysis::check::catalogue::listed(snapshot)
        .into_iter()
        .map(row)
        .collect();
    let earlier = revision
        .map(|(plan, comment)| {
            format!("\n\nThe plan so far: {plan}\nThe user's comment on it: {comment}")
        })
        .unwrap_or_default();
    let mut input = Input {
        request: Some(format!(
            "The request: {request}{earlier}\n\nSkills at hand:\n{}",
            crate::base::text::abridged(&skills)
        )),
        history: Some(Arc::default()),
        ..Input::default()
    };
    let (mut attempt, mut was_pruned) = (1, false);
    loop {
        // One budget covers every round.
        let left = |n: usize, key: &str| {
            agent
                .own("budget")
                .and_then(|budget| budget[key].as_u64())
                .unwrap_or([40, 100_000][n])
                .saturating_sub(spent[n].load(Relaxed))
        };
        let agent = Arc::new(agent.with_field(
            "budget",
            json!({"max_tool_calls": left(0, "max_tool_calls"), "max_tokens": left(1, "max_tokens")}),
        ));
        let answer = runtime::run(&job, RunEnv::project(snapshot), &agent, input.clone()).await?;
        if let Some(unmatched) = answer["unmatched"]
            .as_array()
            .filter(|unmatched| !unmatched.is_empty())
        {
            let target = |subtask: &Value| {
                snapshot
                    .named(subtask["nearest"].as_str()?)?
                    .own("escalation_path")?
                    .as_object()?
                    .values()
                    .next()
                    .cloned()
            };
            return Ok(Planned::Unmatched(unmatched.iter().map(|subtask| json!({"subtask": subtask["subtask"], "escalate_to": target(subtask).unwrap_or("architect".into())})).collect()));
        }
        let mut plan = json!({"version": crate::base::config::FORMAT_VERSION, "request": request, "summary": answer["summary"], "steps": answer["steps"]});
        if limit.max_tool_calls.or(limit.max_tokens).is_some() {
            plan["budget"] = json!(limit);
        }
        let (analysis, steps) = (
            Analysis::of(snapshot, &plan),
            answer["steps"].as_array().map_or(&[][..], Vec::as_slice),
        );
        let faults: Vec<_> = analysis
            .remarks
            .errors
            .iter()
            .map(|error| error.message.clone())
            .chain(duplicates(steps))
            .chain((0..steps.len()).filter_map(|step| analysis.misuse(step)))
            .collect();
        match (steps, analysis.overrun()) {
            ([step], _) if faults.is_empty() && revision.is_none() => {
                return Ok(Planned::Single(step.clone()));
            }
            _ if faults.is_empty() => {
                if let Some((earlier, _)) = revision {
                    plan = crate::workflows::plan_file::revised(earlier, &plan, "steps");
                    limit.bind(&mut plan);
                }
                return Ok(Planned::Plan(plan));
            }
            (_, Some(why)) if was_pruned => {
                return Err(Kind::Budget.because(format!("even after pruning, {why}")));
            }
            _ if attempt == ATTEMPTS => {
                return Err(Kind::InvalidResult.because(format!(
                    "no sound plan in {ATTEMPTS} attempts: {}",
                    faults.join("; ")
                )));
            }
            (_, overrun) => was_pruned |= overrun.is_some(),
        }
        job.events.say(
            Speaker::Notice,
            &format!("the plan goes back: {}", faults.join("; ")),
        );
        (input.reply, attempt) = (
            Some(format!(
                "The plan has faults. Mend them, pruning steps if it is over budget, and give it again:\n- {}",
                faults.join("\n- ")
            )),
            attempt + 1,
        );
    }
}

/// The plan of a spawn rule: its chains in turn, each agent given the reports of those before it.
pub fn workflow(snapshot: &Snapshot, name: &str, request: &str) -> Result<Value> {
    let roster = Roster::load(snapshot.root())?;
    let names = || roster.workflows.keys().map(String::as_str);
    let rule = roster.workflows.get(name).ok_or_else(|| {
        Kind::NotFound.because(format!(
            "there is no workflow `{name}`{}; there are {}",
            did_you_mean(name, names()),
            names().collect::<Vec<_>>().join(", ")
        ))
    })?;
    let mut steps = Vec::<Value>::new();
    for kind in [&rule.before, &rule.main, &rule.after]
        .into_iter()
        .flatten()
    {
        let skill = roster
            .agents
            .get(kind)
            .and_then(|kind| snapshot.named(kind.skills.first()?));
        let skill = skill.ok_or_else(|| {
            Kind::Config.because(format!(
                "the workflow `{name}` spawns `{kind}`, which is no agent type, or whose first skill does not exist"
            ))
        })?;
        let repeats = steps.iter().filter(|step| step["agent"] == **kind).count();
        let inputs: Value = steps
            .iter()
            .map(|step| (plain(&step["id"]), step["id"].clone()))
            .collect();
        let mut step = json!({"id": if repeats == 0 { kind.clone() } else { format!("{kind}{}", repeats + 1) }, "skill": skill.name, "agent": kind, "intent": request, "inputs": inputs});
        if skill.own_list("tags").contains(&"write") {
            step["writes"] = json!(["**"]);
        }
        steps.push(step);
    }
    Ok(
        json!({"version": crate::base::config::FORMAT_VERSION, "summary": format!("{name}: {request}"), "steps": steps}),
    )
}
