//! What a build or an evaluation comes to, in the shapes that `factory --json` prints.

use indexmap::IndexMap;
use serde::{Serialize, Serializer};

use super::claims::Claim;
use super::panel::Panel;
use super::state::{BuildState, ExperimentOutcome, Phase};
use crate::base::doc::{Doc, row};
use crate::base::event::Usage;

/// Where a build stands.
#[derive(Serialize)]
pub struct BuildStatus {
    phase: Phase,
    stopped: Option<String>,
    score: f64,
    experiments: Vec<ExperimentSummary>,
    panel: Option<Panel>,
    decisions: Vec<String>,
    claim: String,
    comparisons: Vec<Claim>,
    usage: Usage,
    /// The folder of the build's process files.
    records: String,
}

#[derive(Serialize)]
struct ExperimentSummary {
    hypothesis: String,
    score: Option<f64>,
    #[serde(rename = "fate")]
    outcome: ExperimentOutcome,
    finding: String,
}

impl BuildState {
    /// `usage` is what this run spent, as against the whole build.
    pub fn status(&self, usage: Usage) -> BuildStatus {
        let experiments = self.experiments.iter().map(|experiment| ExperimentSummary {
            hypothesis: experiment.hypothesis.clone(),
            score: experiment.score,
            outcome: experiment.outcome,
            finding: experiment.finding.clone(),
        });
        BuildStatus {
            phase: self.phase,
            stopped: self.stopped.clone(),
            score: self.best_scores.mean(),
            experiments: experiments.collect(),
            panel: self.panels.last().cloned(),
            decisions: self.ledger.clone(),
            claim: self.claim(),
            comparisons: self.claims(),
            usage,
            records: format!(".skilldeck/{}", super::folder(&self.brief.name)),
        }
    }
}

/// A skill's mean score on each dimension, and then overall.
#[derive(Serialize)]
pub struct Evaluation {
    #[serde(serialize_with = "scores_by_name")]
    pub(super) metrics: Vec<Metric>,
}

pub(super) struct Metric {
    pub name: String,
    pub score: f64,
}

fn scores_by_name<S: Serializer>(metrics: &[Metric], serializer: S) -> Result<S::Ok, S::Error> {
    let scores = metrics.iter().map(|metric| (&metric.name, metric.score));
    scores.collect::<IndexMap<_, _>>().serialize(serializer)
}

impl Evaluation {
    /// One `METRIC name=score` line for each, as an evaluation script would print them.
    pub fn metric_lines(&self) -> String {
        let mut lines = String::new();
        for Metric { name, score } in &self.metrics {
            let name = name.replace(char::is_whitespace, "_");
            lines += &format!("METRIC {name}={score:.4}\n");
        }
        lines
    }

    pub fn doc(&self) -> Doc {
        let rows = self
            .metrics
            .iter()
            .map(|Metric { name, score }| row![Plain: name, Strong: format!("{score:.2}")]);
        let mut doc = Doc::default();
        doc.table(rows);
        doc
    }
}
