//! An analysed plan as JSON, in the shape that `compose --json` prints.

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::PlanAnalysis;
use super::contract::Contract;
use super::needs::Need;
use super::plan::{Allowance, OnFailure, Remark, Step};

#[derive(Serialize)]
struct Report<'a> {
    /// Pairs of ids: the first step must finish before the second.
    edges: Vec<Vec<&'a str>>,
    contracts: &'a [Contract],
    compose_analysis: Breakdown<'a>,
    skill_sequence: Vec<&'a Step>,
    lanes: &'a [Vec<&'a str>],
    sync_points: &'a [SyncPoint<'a>],
    critical_path: &'a [&'a str],
    budget: Allowance,
    risks: &'a [Remark],
    needs: &'a [Need],
    compose_plan: Summary<'a>,
}

#[derive(Serialize)]
struct Breakdown<'a> {
    summary: &'a str,
    subtasks: Vec<Subtask<'a>>,
}

#[derive(Serialize)]
struct Subtask<'a> {
    id: &'a str,
    intent: &'a str,
    skill: &'a str,
}

#[derive(Serialize)]
struct SyncPoint<'a> {
    step: &'a str,
    waits_for: Vec<&'a str>,
}

#[derive(Serialize)]
struct Summary<'a> {
    steps: usize,
    lanes: &'a [Vec<&'a str>],
    sync_points: &'a [SyncPoint<'a>],
    budget: Allowance,
    critical_path: &'a [&'a str],
    risks: &'a [Remark],
    failure_strategy: IndexMap<&'a str, OnFailure>,
}

impl Serialize for PlanAnalysis {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let steps = &self.plan.steps;
        let lanes: Vec<_> = self.lanes.iter().map(|lane| self.ids(lane)).collect();
        let critical_path = self.ids(self.critical_path());
        let mut sync_points = Vec::new();
        for point in self.sync_points() {
            sync_points.push(SyncPoint {
                step: &steps[point.step].id,
                waits_for: self.ids(&point.waits_for),
            });
        }
        let subtasks = steps.iter().map(|step| Subtask {
            id: &step.id,
            intent: &step.intent,
            skill: &step.skill,
        });
        let failure_strategy = steps.iter().map(|step| (&*step.id, step.on_failure));
        let edges = self.graph.edges();

        let report = Report {
            edges: edges.iter().map(|edge| self.ids(edge)).collect(),
            contracts: &self.contracts,
            compose_analysis: Breakdown {
                summary: &self.plan.summary,
                subtasks: subtasks.collect(),
            },
            skill_sequence: self.sequence.iter().map(|&step| &steps[step]).collect(),
            lanes: &lanes,
            sync_points: &sync_points,
            critical_path: &critical_path,
            budget: self.total(),
            risks: &self.remarks.risks,
            needs: &self.needs,
            compose_plan: Summary {
                steps: steps.len(),
                lanes: &lanes,
                sync_points: &sync_points,
                budget: self.total(),
                critical_path: &critical_path,
                risks: &self.remarks.risks,
                failure_strategy: failure_strategy.collect(),
            },
        };
        report.serialize(serializer)
    }
}
