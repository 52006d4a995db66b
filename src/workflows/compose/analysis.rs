//! All that code derives from a plan: its skills, edges, lanes, budget, errors and risks.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value;

use super::contract::Contract;
use super::graph::Graph;
use super::needs::{Need, Signs};
use super::ordering;
use super::plan::{Allowance, Plan, Remarks, StepKind};
use crate::analysis::cascade::Cascade;
use crate::analysis::check::structure;
use crate::analysis::profile::tools::ToolList;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Skill, strings};
use crate::base::failure::{Kind, Result};
use crate::base::text::did_you_mean;
use crate::runtime::pool::Requirements;
use crate::runtime::pool::config::PoolConfig;
use crate::workflows::plan_file::PlanDocument;

/// For a skill that states no budget.
const DEFAULT_ALLOWANCE: Allowance = Allowance {
    max_tool_calls: 50,
    max_tokens: 100_000,
};
const MOST_ERRORS_SHOWN: usize = 20;

/// A plan, checked against a project. Steps are named by their index in `plan.steps`.
#[derive(Default)]
pub struct PlanAnalysis {
    pub plan: Plan,
    /// For each step, unless its skill is unknown or cannot run.
    pub(super) cascades: Vec<Option<Arc<Cascade>>>,
    /// For each step, what its skill may spend.
    pub(super) allowances: Vec<Allowance>,
    pub(super) graph: Graph,
    pub(super) contracts: Vec<Contract>,
    /// The steps in the order in which they would start.
    pub sequence: Vec<usize>,
    /// Chains of steps that can run side by side. The critical path is the first.
    pub(super) lanes: Vec<Vec<usize>>,
    pub(super) needs: Vec<Need>,
    pub(super) remarks: Remarks,
}

/// A step that waits for steps of other lanes.
pub(super) struct SyncPoint {
    pub step: usize,
    pub waits_for: Vec<usize>,
}

impl PlanAnalysis {
    /// Never fails: what is wrong with the plan becomes its errors and risks.
    pub fn new(snapshot: &Snapshot, document: &PlanDocument) -> Self {
        let mut analysis = Self::default();
        analysis.plan = Plan::read(document, &mut analysis.remarks);
        analysis.resolve_skills(snapshot);
        analysis.link_steps();
        analysis.schedule();
        for step in 0..analysis.plan.steps.len() {
            for risk in analysis.step_risks(snapshot, step) {
                analysis.remarks.risk(step, risk);
            }
        }
        analysis.find_needs(snapshot);
        if let Some(why) = analysis.overrun() {
            analysis.remarks.error(None, why);
        }
        analysis.check_agents(snapshot);
        analysis
    }

    /// Finds each step's skill, and takes from it the step's allowance and its default kind.
    fn resolve_skills(&mut self, snapshot: &Snapshot) {
        let mut by_name = HashMap::new();
        for (index, step) in self.plan.steps.iter_mut().enumerate() {
            let resolved = by_name
                .entry(step.skill.clone())
                .or_insert_with(|| runnable_cascade(snapshot, &step.skill));
            // A step with no skill could not be read, and has its error already.
            if let Err(why) = resolved
                && !step.skill.is_empty()
            {
                self.remarks.error(index, format!("{}: {why}", step.id));
            }
            for glob in step.writes.iter().filter(|glob| leaves_the_folder(glob)) {
                let error = format!("{}: `{glob}` lies outside the working folder", step.id);
                self.remarks.error(index, error);
            }

            let cascade = resolved.as_ref().ok();
            if step.kind.is_none() && step.glob_in(".git").is_some() {
                step.kind = Some(StepKind::Git);
            }
            step.kind = step.kind.or_else(|| kind_by_tags(cascade?));
            let budget = cascade.and_then(|cascade| cascade.get("budget"));
            self.allowances
                .push(DEFAULT_ALLOWANCE.overridden_by(budget));
            self.cascades.push(cascade.cloned());
        }
    }

    /// Adds the plan's own edges, and a contract for each input.
    fn link_steps(&mut self) {
        let steps = self.plan.steps.clone();
        self.graph = Graph::new(steps.len());
        let mut ids = StepIds::new();
        for (index, step) in steps.iter().enumerate() {
            if ids.insert(&step.id, index).is_some() {
                let error = format!("two steps have the id {}", step.id);
                self.remarks.error(index, error);
            }
        }
        for (index, step) in steps.iter().enumerate() {
            for (argument, written) in &step.inputs {
                let input = InputSource::parse(written, &ids);
                let Some(source) = self.add_dependency(index, input.step_id, &ids) else {
                    continue;
                };
                let contract = Contract::new(self, source, input.field, index, argument);
                for risk in contract.risks(self) {
                    self.remarks.risk(index, risk);
                }
                self.contracts.push(contract);
            }
            for id in &step.after {
                self.add_dependency(index, id, &ids);
            }
        }
    }

    /// Makes a step wait for the one with this id, and gives that one's index if it exists.
    fn add_dependency(&mut self, step: usize, id: &str, ids: &StepIds) -> Option<usize> {
        let Some(&source) = ids.get(id) else {
            let owner = &self.plan.steps[step].id;
            let hint = did_you_mean(id, ids.keys().copied());
            let error = format!("{owner}: there is no step `{id}`{hint}");
            self.remarks.error(step, error);
            return None;
        };
        if !self.graph.try_add_edge(source, step) {
            let mut cycle = self.graph.path(step, source);
            cycle.push(step);
            let cycle = self.ids(&cycle).join(" → ");
            let error = format!("these steps wait for each other in a cycle: {cycle}");
            self.remarks.error(step, error);
        }
        Some(source)
    }

    /// Completes the order by the rules, and lays the steps out in a sequence and in lanes.
    fn schedule(&mut self) {
        let steps = &self.plan.steps;
        ordering::apply_rules(&mut self.graph, steps, &mut self.remarks);

        let depths = self.graph.depths();
        self.sequence = (0..steps.len()).collect();
        self.sequence
            .sort_by_key(|&step| (depths[step], Reverse(steps[step].priority)));

        let allowances = self.allowances.iter();
        let weights: Vec<_> = allowances.map(|one| one.max_tool_calls).collect();
        let critical = self.graph.critical_path(&self.sequence, &weights);
        self.lanes = self.graph.lanes(&self.sequence, &critical);
    }

    /// Each need is also a risk, since the step fails or falls short without a grant.
    fn find_needs(&mut self, snapshot: &Snapshot) {
        let has_repository = snapshot.root().join(".git").exists();
        let mut by_skill = HashMap::new();
        for (index, step) in self.plan.steps.iter().enumerate() {
            let Some(cascade) = &self.cascades[index] else {
                continue;
            };
            let signs = by_skill
                .entry(&step.skill)
                .or_insert_with(|| Signs::in_skill(snapshot, cascade));
            for need in signs.needs_of(index, step) {
                self.remarks.risk(index, need.to_string());
                self.needs.push(need);
            }
            if step.kind == Some(StepKind::Git) && signs.can_run_git() && !has_repository {
                let risk = format!(
                    "{} is a git step, and this project is not the top folder of a repository",
                    step.id
                );
                self.remarks.risk(index, risk);
            }
        }
    }

    /// Each step needs an agent type that may run it.
    fn check_agents(&mut self, snapshot: &Snapshot) {
        let pool = match PoolConfig::load(snapshot.root()) {
            Ok(config) => config.pool(snapshot.root(), 1),
            Err(failure) => return self.remarks.error(None, failure.message),
        };
        for step in 0..self.plan.steps.len() {
            if let Some(why) = pool.refusal(&self.requirements(step)) {
                self.remarks.error(step, why);
            }
        }
    }

    /// Fails with the plan's errors, if it has any. Each begins with what `place` gives for its
    /// step, or for the whole plan: usually a file and a line.
    pub fn refuse_errors(&self, place: impl Fn(Option<usize>) -> String) -> Result<()> {
        let errors = &self.remarks.errors;
        let kind = match errors.len() {
            0 => return Ok(()),
            1 if self.overrun().is_some() => Kind::Budget,
            _ => Kind::InvalidArgs,
        };
        let lines: Vec<_> = errors
            .iter()
            .take(MOST_ERRORS_SHOWN)
            .map(|error| place(error.step) + &error.message)
            .collect();
        Err(kind.because(lines.join("\n")))
    }

    /// Says so if the steps may spend more than the plan's budget allows.
    pub fn overrun(&self) -> Option<String> {
        let total = self.total();
        let budget = self.plan.budget;
        excess(total.max_tool_calls, budget.max_tool_calls, "tool calls")
            .or_else(|| excess(total.max_tokens, budget.max_tokens, "tokens"))
    }

    pub(super) fn total(&self) -> Allowance {
        let mut total = Allowance::default();
        for step in &self.allowances {
            total.max_tool_calls = total.max_tool_calls.saturating_add(step.max_tool_calls);
            total.max_tokens = total.max_tokens.saturating_add(step.max_tokens);
        }
        total
    }

    pub fn skill(&self, step: usize) -> Option<&Arc<Skill>> {
        self.cascades[step].as_ref().map(|cascade| cascade.skill())
    }

    /// The skill of each step, in the order of the run.
    pub fn skills(&self) -> impl Iterator<Item = &Arc<Skill>> {
        self.sequence.iter().filter_map(|&step| self.skill(step))
    }

    /// A key of the metadata of a step's skill, after inheritance; or null.
    pub(super) fn declared(&self, step: usize, key: &str) -> &Value {
        let cascade = self.cascades[step].as_ref();
        cascade
            .and_then(|cascade| cascade.get(key))
            .unwrap_or(&Value::Null)
    }

    /// What the pool needs to know to place a step.
    pub(super) fn requirements(&self, index: usize) -> Requirements {
        let step = &self.plan.steps[index];
        Requirements {
            name: step.id.clone(),
            skill: self.skill(index).map(|skill| skill.name.clone()),
            tools: ToolList::Required.entries_in(Some(self.declared(index, "tools"))),
            agent: step.agent.clone(),
            priority: step.priority,
            after: self.graph.predecessors(index).to_vec(),
        }
    }

    pub(super) fn ids(&self, steps: &[usize]) -> Vec<&str> {
        let steps = steps.iter().map(|&step| &self.plan.steps[step]);
        steps.map(|step| step.id.as_str()).collect()
    }

    /// The steps that this one waits for, directly or not, in the order of the run.
    pub(super) fn steps_before(&self, step: usize) -> Vec<usize> {
        let mut before = self.sequence.clone();
        before.retain(|&earlier| self.graph.has_path(earlier, step));
        before
    }

    pub(super) fn critical_path(&self) -> &[usize] {
        &self.lanes[0]
    }

    pub(super) fn sync_points(&self) -> Vec<SyncPoint> {
        let mut lane_of = vec![0; self.plan.steps.len()];
        for (lane, steps) in self.lanes.iter().enumerate() {
            for &step in steps {
                lane_of[step] = lane;
            }
        }
        let mut points = Vec::new();
        for &step in &self.sequence {
            let mut waits_for = self.graph.nearest_predecessors(step);
            waits_for.retain(|&earlier| lane_of[earlier] != lane_of[step]);
            if !waits_for.is_empty() {
                points.push(SyncPoint { step, waits_for });
            }
        }
        points
    }
}

/// From a step's id to its index.
type StepIds<'a> = HashMap<&'a str, usize>;

/// Where an input comes from: `STEP.field`, or `STEP` for its whole result.
struct InputSource<'a> {
    step_id: &'a str,
    field: &'a str,
}

impl<'a> InputSource<'a> {
    /// An id may have dots of its own, so the longest known id wins.
    fn parse(written: &'a str, ids: &StepIds) -> Self {
        let whole = Self {
            step_id: written,
            field: "",
        };
        if ids.contains_key(written) {
            return whole;
        }
        let mut dots = written.match_indices('.').map(|(at, _)| at);
        let after_an_id = dots.rfind(|&at| ids.contains_key(&written[..at]));
        match after_an_id.or(written.find('.')) {
            Some(at) => Self {
                step_id: &written[..at],
                field: &written[at + 1..],
            },
            None => whole,
        }
    }
}

fn runnable_cascade(snapshot: &Snapshot, name: &str) -> Result<Arc<Cascade>, String> {
    let Ok(skill) = snapshot.find(name) else {
        let hint = did_you_mean(name, snapshot.names());
        return Err(format!("there is no skill `{name}`{hint}"));
    };
    let cascade = Cascade::resolve(snapshot, skill);
    let fault = match &skill.broken {
        Some(fault) => Some(fault.clone()),
        None => structure::faults(&cascade).into_iter().next(),
    };
    match fault {
        Some(fault) => Err(format!("`{}` cannot run: {fault}", skill.name)),
        None => Ok(Arc::new(cascade)),
    }
}

fn kind_by_tags(cascade: &Cascade) -> Option<StepKind> {
    let tags = strings(cascade.get("tags")?);
    if tags.contains(&"git") {
        Some(StepKind::Git)
    } else if tags.contains(&"verification") {
        Some(StepKind::Verification)
    } else {
        None
    }
}

fn leaves_the_folder(glob: &str) -> bool {
    glob.starts_with(['/', '~']) || glob.split('/').any(|part| part == "..")
}

fn excess(total: u64, limit: Option<u64>, unit: &str) -> Option<String> {
    let limit = limit.filter(|limit| total > *limit)?;
    Some(format!(
        "the steps' budgets come to {total} {unit}, and the plan's budget is {limit}"
    ))
}
