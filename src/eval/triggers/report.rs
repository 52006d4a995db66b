//! How often each query triggered the skill, and the precision and recall that follow from that.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::analysis::cases::queries::Query;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::failure::Result;
use crate::base::text::{count, excerpt};
use crate::eval::journal::Journal;
use crate::eval::runs::{Runs, USUAL_RUNS};
use crate::eval::state::{CaseCounts, TestState};

/// A query triggers the skill if at least this share of its runs load it.
const TRIGGER_THRESHOLD: f64 = 0.5;

/// The names of the skills that one run loaded, or why it failed.
pub type Loaded = Result<Vec<String>>;

/// Of three runs, the last cannot change the majority if the first two agree.
pub fn needs_another_run(runs: Runs, skill: &str, so_far: &[Loaded]) -> bool {
    let is_hit = |names: &Vec<String>| names.iter().any(|name| name == skill);
    match (runs, so_far) {
        (Runs::UntilSettled, [Ok(first), Ok(second)]) => is_hit(first) != is_hit(second),
        (Runs::UntilSettled, _) => so_far.len() < USUAL_RUNS,
        (Runs::Exactly(runs), _) => so_far.len() < runs,
    }
}

#[derive(Clone, Serialize)]
pub struct Report {
    pub skill: String,
    /// Of the queries that triggered the skill, the share that should have.
    pub precision: Option<f64>,
    /// Of the queries that should trigger the skill, the share that did.
    pub recall: Option<f64>,
    pub queries: Vec<QueryOutcome>,
    /// What has changed since the queries were recorded, if that made them stale.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<String>,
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
    pub is_replayed: bool,
    /// It has no current recording, and there was no model to ask.
    pub is_stale: bool,
    /// If it is stale, its rate when it was recorded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_trigger_rate: Option<f64>,
    /// The skills that each run without an error loaded.
    #[serde(skip)]
    pub runs: Vec<Vec<String>>,
}

impl QueryOutcome {
    pub(super) fn new(skill: &str, query: &Query, runs: Vec<Loaded>) -> Self {
        let mut outcome = Self {
            query: query.clone(),
            trigger_rate: None,
            taken_by: BTreeMap::new(),
            errors: Vec::new(),
            is_replayed: false,
            is_stale: false,
            last_trigger_rate: None,
            runs: Vec::new(),
        };
        for run in runs {
            match run {
                Ok(names) => outcome.runs.push(names),
                Err(failure) => outcome.errors.push(failure.to_string()),
            }
        }
        let mut hits = 0;
        for name in outcome.runs.iter().flat_map(BTreeSet::from_iter) {
            if name == skill {
                hits += 1;
            } else if !name.is_empty() {
                *outcome.taken_by.entry(name.clone()).or_default() += 1;
            }
        }
        outcome.trigger_rate = share(hits, outcome.runs.len());
        outcome
    }

    pub(super) fn make_stale(&mut self) {
        self.is_stale = true;
        self.last_trigger_rate = self.trigger_rate.take();
    }

    pub fn state(&self) -> TestState {
        match self.is_right() {
            Some(true) => TestState::Passing,
            Some(false) => TestState::Failing,
            None if self.last_trigger_rate.is_some() => TestState::Stale,
            None => TestState::Untested,
        }
    }

    /// The same as [`Self::is_right`], for a stale query as it was recorded.
    pub fn was_right(&self) -> Option<bool> {
        Some((self.last_trigger_rate? >= TRIGGER_THRESHOLD) == self.query.should_trigger)
    }

    /// "chosen in 1 of 3 runs; other was chosen in 2"
    pub fn choices_in_words(&self) -> String {
        let rate = self.trigger_rate.or(self.last_trigger_rate).unwrap_or(0.0);
        let hits = (rate * self.runs.len() as f64).round();
        let mut words = format!("chosen in {hits} of {}", count(self.runs.len(), "run"));
        for (other, times) in &self.taken_by {
            words += &format!("; {other} was chosen in {times}");
        }
        words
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
    /// `runs` is in the order of the queries.
    pub(super) fn of_runs(skill: &str, queries: &[Query], runs: Vec<Vec<Loaded>>) -> Self {
        let pairs = queries.iter().zip(runs);
        let outcomes = pairs.map(|(query, runs)| QueryOutcome::new(skill, query, runs));
        Self::new(skill, outcomes.collect())
    }

    /// The same, with its stale queries replaced by the outcomes of `measured`, in order.
    pub fn completed_by(self, measured: Self) -> Self {
        let mut outcomes = self.queries;
        let stale = outcomes.iter_mut().filter(|outcome| outcome.is_stale);
        for (old, new) in stale.zip(measured.queries) {
            *old = new;
        }
        Self {
            finished: measured.finished,
            ..Self::new(&self.skill, outcomes)
        }
    }

    pub(super) fn new(skill: &str, outcomes: Vec<QueryOutcome>) -> Self {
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
            changed: None,
            finished: None,
        }
    }

    pub fn errors(&self) -> impl Iterator<Item = &String> {
        self.queries.iter().flat_map(|outcome| &outcome.errors)
    }

    pub fn stale_queries(&self) -> Vec<Query> {
        let stale = self.queries.iter().filter(|outcome| outcome.is_stale);
        stale.map(|outcome| outcome.query.clone()).collect()
    }

    pub fn counts(&self) -> CaseCounts {
        let mut counts = CaseCounts::default();
        for outcome in &self.queries {
            counts.add(outcome.state());
        }
        counts
    }

    /// `None` if every query has a current answer.
    pub fn staleness_in_words(&self) -> Option<String> {
        let counts = self.counts();
        if let Some(changed) = &self.changed {
            let right = self
                .queries
                .iter()
                .filter(|it| it.was_right() == Some(true));
            let before = format!(
                "{} of {} were right before that",
                right.count(),
                counts.stale
            );
            return Some(format!(
                "stale: {changed} changed since they were recorded; {before}"
            ));
        }
        match self.stale_queries().len() {
            0 => None,
            stale => Some(format!("{stale} of {} not recorded yet", counts.total())),
        }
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
        if let Some(staleness) = self.staleness_in_words() {
            doc.text(Tone::Warning, staleness);
        }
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
