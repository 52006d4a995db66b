//! All that code derives from a plan: edges, contracts, lanes, budget and risks.

use std::collections::HashMap;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use super::graph::Graph;
use super::plan::{OnFailure, Plan, Remarks, StepKind};
use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Skill, strings};
use crate::base::failure::{Kind, Result};
use crate::base::text::{did_you_mean, flow, grouped};
use crate::runtime::pool::Needs;
use crate::runtime::pool::roster::Roster;

/// Calls and tokens for a skill that states no budget.
const USUAL_BUDGET: [u64; 2] = [50, 100_000];

/// What passes along one edge.
#[derive(Clone, Serialize)]
pub struct Contract {
    pub source: String,
    pub target: String,
    pub argument: String,
    /// The key of the source's result; empty for all of it.
    pub field: String,
    pub shape: Value,
    pub required_fields: Vec<String>,
    #[serde(skip)]
    pub steps: (usize, usize),
}

impl Contract {
    pub fn pick<'a>(&self, result: &'a Value) -> Option<&'a Value> {
        if self.field.is_empty() {
            Some(result)
        } else {
            result
                .get(&self.field)
                .or_else(|| result.pointer(&format!("/{}", self.field.replace('.', "/"))))
        }
    }
}

#[derive(Default)]
pub struct PlanAnalysis {
    pub plan: Plan,
    /// For each step, unless its skill is unknown.
    pub cascades: Vec<Option<Arc<Cascade>>>,
    pub graph: Graph,
    pub contracts: Vec<Contract>,
    pub sequence: Vec<usize>,
    pub lanes: Vec<Vec<usize>>,
    pub budgets: Vec<[u64; 2]>,
    pub remarks: Remarks,
}

impl PlanAnalysis {
    pub fn new(snapshot: &Snapshot, written: &crate::workflows::plan_file::PlanDocument) -> Self {
        let mut analysis = Self::default();
        analysis.plan = Plan::read(written, &mut analysis.remarks);
        analysis.resolve_skills(snapshot);
        analysis.link();
        analysis
            .graph
            .apply_rules(&analysis.plan.steps, &mut analysis.remarks);
        let depths = analysis.graph.depths();
        analysis.sequence = (0..depths.len()).collect();
        analysis.sequence.sort_by_key(|&step| {
            (
                depths[step],
                std::cmp::Reverse(analysis.plan.steps[step].priority),
            )
        });
        let critical = analysis.graph.critical_path(
            &analysis.sequence,
            &analysis
                .budgets
                .iter()
                .map(|budget| budget[0])
                .collect::<Vec<_>>(),
        );
        analysis.lanes = analysis.graph.lanes(&analysis.sequence, &critical);
        (0..depths.len()).for_each(|step| analysis.weigh_risks(snapshot, step));
        analysis
            .overrun()
            .into_iter()
            .for_each(|why| analysis.remarks.error(None, why));
        match Roster::load(snapshot.root()).map(|roster| roster.pool(snapshot.root(), 1)) {
            Ok(pool) => (0..depths.len()).for_each(|step| {
                pool.refusal(&analysis.needs(step))
                    .into_iter()
                    .for_each(|why| analysis.remarks.error(step, why))
            }),
            Err(failure) => analysis.remarks.error(None, failure.message),
        }
        analysis
    }

    fn resolve_skills(&mut self, snapshot: &Snapshot) {
        let mut known = HashMap::<String, Result<Arc<Cascade>, String>>::new();
        for (index, step) in self.plan.steps.iter_mut().enumerate() {
            let resolve = || {
                let skill = snapshot.find(&step.skill).map_err(|_| {
                    format!(
                        "there is no skill `{}`{}",
                        step.skill,
                        did_you_mean(&step.skill, snapshot.names())
                    )
                })?;
                let cascade = Cascade::resolve(snapshot, skill);
                skill
                    .broken
                    .clone()
                    .or_else(|| {
                        crate::analysis::check::structure::faults(&cascade)
                            .into_iter()
                            .next()
                    })
                    .map_or(Ok(Arc::new(cascade)), |fault| {
                        Err(format!("`{}` cannot run: {fault}", skill.name))
                    })
            };
            let cascade = known
                .entry(step.skill.clone())
                .or_insert_with(resolve)
                .clone();
            let cascade = cascade
                .map_err(|why| {
                    (!step.skill.is_empty())
                        .then(|| self.remarks.error(index, format!("{}: {why}", step.id)))
                })
                .ok();
            let get = |key| {
                cascade
                    .as_ref()
                    .and_then(|cascade| cascade.get(key))
                    .unwrap_or(&Value::Null)
            };
            let tagged = [
                ("git", StepKind::Git),
                ("verification", StepKind::Verification),
            ]
            .into_iter()
            .find(|(tag, _)| strings(get("tags")).contains(tag));
            step.kind = step.kind.or(tagged.map(|(_, kind)| kind));
            self.budgets.push([0, 1].map(|n| {
                get("budget")[["max_tool_calls", "max_tokens"][n]]
                    .as_u64()
                    .unwrap_or(USUAL_BUDGET[n])
            }));
            self.cascades.push(cascade);
            for glob in step.writes.iter().filter(|glob| {
                glob.starts_with(['/', '~']) || glob.split('/').any(|part| part == "..")
            }) {
                self.remarks.error(
                    index,
                    format!("{}: `{glob}` lies outside the working folder", step.id),
                );
            }
        }
    }

    pub(super) fn declared(&self, step: usize, key: &str) -> &Value {
        self.cascades[step]
            .as_ref()
            .and_then(|cascade| cascade.get(key))
            .unwrap_or(&Value::Null)
    }

    /// The plan's own edges, and a contract for each input.
    fn link(&mut self) {
        let (steps, mut ids) = (self.plan.steps.clone(), HashMap::new());
        self.graph = Graph::new(steps.len());
        for (index, step) in steps.iter().enumerate() {
            ids.insert(step.id.as_str(), index)
                .into_iter()
                .for_each(|_| {
                    self.remarks
                        .error(index, format!("two steps have the id {}", step.id))
                });
        }
        for (index, step) in steps.iter().enumerate() {
            let inputs = step.inputs.iter().map(|(argument, written)| {
                let cut = written
                    .match_indices('.')
                    .map(|(at, _)| at)
                    .rfind(|&at| ids.contains_key(&written[..at]))
                    .or(written.find('.'))
                    .filter(|_| !ids.contains_key(written.as_str()));
                cut.map_or((written.as_str(), Some((argument, ""))), |at| {
                    (&written[..at], Some((argument, &written[at + 1..])))
                })
            });
            for (id, input) in inputs.chain(step.after.iter().map(|id| (id.as_str(), None))) {
                let Some(&source) = ids.get(id) else {
                    self.remarks.error(
                        index,
                        format!(
                            "{}: there is no step `{id}`{}",
                            step.id,
                            did_you_mean(id, ids.keys().copied())
                        ),
                    );
                    continue;
                };
                if !self.graph.add(source, index) {
                    let names: Vec<_> = self
                        .graph
                        .way(index, source)
                        .into_iter()
                        .chain([index])
                        .map(|step| steps[step].id.as_str())
                        .collect();
                    self.remarks.error(
                        index,
                        format!(
                            "these steps wait for each other in a cycle: {}",
                            names.join(" → ")
                        ),
                    );
                }
                input.into_iter().for_each(|(argument, field)| {
                    self.add_contract((source, index), argument, field)
                });
            }
        }
    }

    fn add_contract(&mut self, (source, target): (usize, usize), argument: &str, field: &str) {
        let (key, returns) = (
            field.split('.').next().unwrap_or_default(),
            self.declared(source, "returns"),
        );
        let schema_at = |keys: &str| {
            keys.split_terminator('.')
                .fold(returns, |schema, key| &schema["properties"][key])
        };
        let given = schema_at(field).clone();
        let (taken, [from, to]) = (
            self.declared(target, "params")["properties"][argument].clone(),
            [source, target].map(|step| self.plan.steps[step].id.clone()),
        );
        // Below a key that lists its own properties, a name must be one of them.

        let is_stray = given.is_null()
            && field
                .rsplit_once('.')
                .is_some_and(|(keys, _)| schema_at(keys)["properties"].is_object());
        let is_declared = key.is_empty()
            || returns["properties"].get(key).is_some()
            || [self.declared(source, "outputs"), &returns["required"]]
                .iter()
                .any(|list| strings(list).contains(&key));
        let key = if is_stray { field } else { key };
        if (is_stray || !is_declared) && self.cascades[source].is_some() {
            self.remarks.risk(
                target,
                format!(
                    "{to} takes `{key}` from {from}, whose skill `{}` does not declare it",
                    self.plan.steps[source].skill
                ),
            );
        } else if !type_fits(&given, &taken) {
            self.remarks.risk(
                target,
                format!(
                    "{from} gives `{field}` as {}, and {to} takes `{argument}` as {}",
                    type_name(&given),
                    type_name(&taken)
                ),
            );
        }
        let required_fields: Vec<_> = strings(&taken["required"])
            .into_iter()
            .map(str::to_owned)
            .collect();
        for gap in required_fields.iter().filter(|name| {
            given["properties"].is_object() && given["properties"].get(name).is_none()
        }) {
            self.remarks.risk(
                target,
                format!("{to} needs `{argument}.{gap}`, which {from} does not declare"),
            );
        }
        let shape = if taken.is_null() { given } else { taken };
        self.contracts.push(Contract {
            source: from,
            target: to,
            argument: argument.to_owned(),
            field: field.to_owned(),
            shape,
            required_fields,
            steps: (source, target),
        });
    }

    fn weigh_risks(&mut self, snapshot: &Snapshot, index: usize) {
        let (step, params) = (&self.plan.steps[index], self.declared(index, "params"));
        let is_given = |name: &&str| {
            step.args.contains_key(*name)
                || step.inputs.contains_key(*name)
                || params["properties"][name].get("default").is_some()
        };
        let mut risks: Vec<_> = strings(&params["required"])
            .into_iter()
            .filter(|name| !is_given(name))
            .map(|name| {
                format!(
                    "{} is given no `{name}`, which `{}` requires",
                    step.id, step.skill
                )
            })
            .collect();
        let is_unknown = |name: &&String| {
            params["additionalProperties"] == false
                && params.get("patternProperties").is_none()
                && params["properties"].get(name).is_none()
        };
        risks.extend(
            step.args
                .keys()
                .chain(step.inputs.keys())
                .filter(is_unknown)
                .map(|name| {
                    format!(
                        "{} is given `{name}`, which `{}` does not take",
                        step.id, step.skill
                    )
                }),
        );
        for (name, value) in &step.args {
            let taken = params["properties"]
                .get(name)
                .filter(|taken| !taken.to_string().contains("$ref"));
            let fault = taken.and_then(|taken| {
                crate::base::schema::violations(taken, value)
                    .into_iter()
                    .next()
            });
            risks.extend(fault.map(|fault| {
                format!("{} is given a `{name}` that does not fit: {fault}", step.id)
            }));
        }
        let targets = self
            .declared(index, "escalation_path")
            .as_object()
            .into_iter()
            .flatten()
            .filter_map(|(_, target)| snapshot.named(target.as_str()?));
        risks.extend(
            (step.on_failure == OnFailure::Escalate && targets.count() == 0).then(|| {
                format!(
                    "{} should escalate, but `{}` has no usable escalation_path",
                    step.id, step.skill
                )
            }),
        );
        risks.extend(self.role_misuse(index));
        risks
            .into_iter()
            .for_each(|risk| self.remarks.risk(index, risk));
    }

    /// A main skill, a middleware or a context skill serves other skills, and does no task of its own.
    pub fn role_misuse(&self, index: usize) -> Option<String> {
        let skill = self.skill(index)?;
        Some(format!(
            "{} runs `{}`, whose role is {}",
            self.plan.steps[index].id,
            skill.name,
            crate::base::text::plain(&json!(skill.role?))
        ))
    }

    pub fn total(&self) -> super::plan::Allowance {
        let [max_tool_calls, max_tokens] = self.totals();
        super::plan::Allowance {
            max_tool_calls,
            max_tokens,
        }
    }
    pub fn critical_path(&self) -> &[usize] {
        &self.lanes[0]
    }
    /// The skills of the steps, in the order of the run.
    pub fn skills(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.sequence.iter().filter_map(|&step| self.skill(step))
    }
    fn totals(&self) -> [u64; 2] {
        [0, 1].map(|n| {
            self.budgets
                .iter()
                .fold(0u64, |sum, budget| sum.saturating_add(budget[n]))
        })
    }

    pub fn overrun(&self) -> Option<String> {
        let limits = [
            (self.plan.budget.max_tool_calls, "tool calls"),
            (self.plan.budget.max_tokens, "tokens"),
        ];
        let over = |(total, (limit, unit)): (u64, (Option<u64>, &str))| {
            limit.filter(|limit| total > *limit).map(|limit| {
                format!(
                    "the steps' budgets come to {total} {unit}, and the plan's budget is {limit}"
                )
            })
        };
        self.totals().into_iter().zip(limits).find_map(over)
    }

    pub fn skill(&self, step: usize) -> Option<&Arc<Skill>> {
        self.cascades[step].as_ref().map(|cascade| cascade.skill())
    }

    pub fn needs(&self, index: usize) -> Needs {
        let (step, tools) = (
            &self.plan.steps[index],
            crate::analysis::profile::tools::entries(&self.declared(index, "tools")["required"]),
        );
        Needs {
            name: step.id.clone(),
            skill: self.skill(index).map(|skill| skill.name.clone()),
            tools,
            agent: step.agent.clone(),
            priority: step.priority,
            after: self.graph.before[index].clone(),
        }
    }

    /// `place` gives the file and line of a step, or of the plan.
    pub fn refuse_errors(&self, place: impl Fn(Option<usize>) -> String) -> Result<()> {
        let errors: Vec<_> = self
            .remarks
            .errors
            .iter()
            .take(20)
            .map(|error| place(error.step) + &error.message)
            .collect();
        if errors.is_empty() {
            Ok(())
        } else {
            Err(if self.overrun().is_some() && errors.len() == 1 {
                Kind::Budget
            } else {
                Kind::InvalidArgs
            }
            .because(errors.join("\n")))
        }
    }

    pub fn ids(&self, steps: &[usize]) -> Vec<&str> {
        steps
            .iter()
            .map(|&step| self.plan.steps[step].id.as_str())
            .collect()
    }

    /// The steps that wait for another lane, and for which of its steps.
    pub fn sync_points(&self) -> Vec<SyncPoint> {
        let lane_of: HashMap<_, _> = self
            .lanes
            .iter()
            .enumerate()
            .flat_map(|(lane, steps)| steps.iter().map(move |&step| (step, lane)))
            .collect();
        let waits = |step: usize| {
            self.graph
                .nearest(step)
                .into_iter()
                .filter(|earlier| lane_of[earlier] != lane_of[&step])
                .collect::<Vec<_>>()
        };
        self.sequence
            .iter()
            .map(|&step| (step, waits(step)))
            .filter(|(_, waits)| !waits.is_empty())
            .map(|(step, waits_for)| SyncPoint { step, waits_for })
            .collect()
    }

    pub fn budget_text(&self) -> String {
        format!(
            "{} tool calls, {} tokens",
            grouped(self.totals()[0] as usize),
            grouped(self.totals()[1] as usize)
        )
    }
}

/// As far as both schemas say, and down through lists.
fn type_fits(given: &Value, taken: &Value) -> bool {
    let takes = strings(&taken["type"]);
    let is_taken =
        |kind: &&str| takes.contains(kind) || (*kind == "integer" && takes.contains(&"number"));
    takes.is_empty()
        || (strings(&given["type"]).iter().all(is_taken)
            && type_fits(&given["items"], &taken["items"]))
}

fn type_name(schema: &Value) -> String {
    let items = schema["items"]
        .get("type")
        .map(|_| format!(" of {}", type_name(&schema["items"])));
    flow(&schema["type"]) + &items.unwrap_or_default()
}

pub struct SyncPoint {
    pub step: usize,
    pub waits_for: Vec<usize>,
}
