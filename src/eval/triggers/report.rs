//! How often each query triggered the skill, and the precision and recall that follow from that.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::queries::Query;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::failure::Result;
use crate::base::text::{count, excerpt};
use crate::eval::journal::Journal;

/// A query triggers the skill if at least this share of its runs load it.
const TRIGGER_THRESHOLD: f64 = 0.5;

#[derive(Clone, Serialize)]
pub struct Report {
    pub skill: String,
    /// Of the queries that triggered the skill, the share that should have.
    pub precision: Option<f64>,
    /// Of the queries that should trigger the skill, the share that did.
    pub recall: Option<f64>,
    pub queries: Vec<QueryOutcome>,
    /// Its journal, if every call was made. The caller discards it once the results are safe.
    #[serde(skip)]
    pub finished: Option<Journal>,
}

#[derive(Clone, Serialize)]
pub struct QueryOutcome {
    #[serde(flatten)]
    pub query: Query,
    /// The share of runs that loaded the skill, among those that had no error.
    pub trigger_rate: Option<f64>,
    /// The other skills that were loaded, and in how many runs.
    pub taken_by: BTreeMap<String, usize>,
    pub errors: Vec<String>,
}

impl QueryOutcome {
    fn new(skill: &str, query: &Query, runs: &[Result<Vec<String>>]) -> Self {
        let mut outcome = Self {
            query: query.clone(),
            trigger_rate: None,
            taken_by: BTreeMap::new(),
            errors: Vec::new(),
        };
        let mut hits = 0;
        for run in runs {
            let loaded: BTreeSet<_> = match run {
                Ok(names) => names.iter().collect(),
                Err(failure) => {
                    outcome.errors.push(failure.to_string());
                    continue;
                }
            };
            for name in loaded {
                if name == skill {
                    hits += 1;
                } else if !name.is_empty() {
                    *outcome.taken_by.entry(name.clone()).or_default() += 1;
                }
            }
        }
        outcome.trigger_rate = share(hits, runs.len() - outcome.errors.len());
        outcome
    }

    /// Whether the skill triggered just if it should. `None` if every run had an error.
    pub fn is_right(&self) -> Option<bool> {
        let triggered = self.trigger_rate? >= TRIGGER_THRESHOLD;
        Some(triggered == self.query.should_trigger)
    }

    fn mistake_row(&self) -> Row {
        let others: Vec<_> = self.taken_by.keys().map(String::as_str).collect();
        let mistake = if !self.query.should_trigger {
            "chosen wrongly".into()
        } else if others.is_empty() {
            "missed, no skill chosen".into()
        } else {
            format!("missed, taken by {}", others.join(", "))
        };
        row![Bad: mistake, Plain: excerpt(&self.query.query, 120)]
    }
}

impl Report {
    /// `runs` holds the skills that each run loaded: the same number of runs for each query, in
    /// the order of the queries.
    pub(super) fn new(skill: &str, queries: &[Query], runs: &[Result<Vec<String>>]) -> Self {
        let runs_per_query = (runs.len() / queries.len().max(1)).max(1);
        let outcomes: Vec<_> = queries
            .iter()
            .zip(runs.chunks(runs_per_query))
            .map(|(query, runs)| QueryOutcome::new(skill, query, runs))
            .collect();
        let mut true_positives = 0;
        let mut false_positives = 0;
        let mut false_negatives = 0;
        for outcome in &outcomes {
            match outcome.is_right() {
                Some(true) if outcome.query.should_trigger => true_positives += 1,
                Some(false) if outcome.query.should_trigger => false_negatives += 1,
                Some(false) => false_positives += 1,
                Some(true) | None => {}
            }
        }
        Self {
            skill: skill.to_owned(),
            precision: share(true_positives, true_positives + false_positives),
            recall: share(true_positives, true_positives + false_negatives),
            queries: outcomes,
            finished: None,
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &String> {
        self.queries.iter().flat_map(|outcome| &outcome.errors)
    }

    pub fn doc(&self) -> Doc {
        let show =
            |share: Option<f64>| share.map_or("unknown".into(), |share| format!("{share:.2}"));
        let mut doc = Doc::default();
        doc.heading(format!(
            "{}: precision {}, recall {}, over {} queries",
            self.skill,
            show(self.precision),
            show(self.recall),
            self.queries.len()
        ));
        let mistakes = self
            .queries
            .iter()
            .filter(|outcome| outcome.is_right() == Some(false));
        doc.table(mistakes.map(QueryOutcome::mistake_row));
        if let Some(first) = self.errors().next() {
            let runs = count(self.errors().count(), "run");
            doc.text(
                Tone::Warning,
                format!("{runs} had errors and are not counted, as in: {first}"),
            );
        }
        let mut sources = self
            .queries
            .iter()
            .filter_map(|outcome| outcome.query.source.as_ref());
        if sources.any(|source| source.contains("model")) {
            doc.text(
                Tone::Dim,
                "Some queries are model-written; read them before you trust the figures.",
            );
        }
        doc
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    if whole == 0 {
        None
    } else {
        Some(part as f64 / whole as f64)
    }
}
