//! Measure whether skills are chosen for the right requests, and draft the queries for that.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::test::{ModelUse, confirm, priced_for};
use crate::analysis::cases::{self, queries};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::doc::{Doc, Tone};
use crate::base::event::Speaker;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::eval::estimate::Estimate;
use crate::eval::journal::Journal;
use crate::eval::runs::Runs;
use crate::eval::spending::Approval;
use crate::eval::store;
use crate::eval::triggers::{self, Query, Report, TriggerOptions, WordMatcher, recorded};
use crate::model::harness::Harness;
use crate::runtime::Job;

#[derive(Clone)]
pub struct Request {
    pub skills: Vec<Arc<Skill>>,
    /// In place of each skill's own `triggers.json`.
    pub queries_file: Option<PathBuf>,
    /// Of each query.
    pub runs: Runs,
    pub model_use: ModelUse,
    /// Run in this real agent, and not with the job's model.
    pub harness: Option<Harness>,
    /// Forget an interrupted run instead of resuming it.
    pub fresh: bool,
}

struct SkillQueries<'a> {
    skill: &'a Skill,
    /// What the recording says, unless all is to be measured anew.
    replayed: Option<Report>,
    /// Those that are left for the model or the harness.
    to_measure: Vec<Query>,
}

impl Request {
    /// The skills' own queries, with the job's model.
    pub fn new(skills: Vec<Arc<Skill>>) -> Self {
        Self {
            skills,
            queries_file: None,
            runs: Runs::UntilSettled,
            model_use: ModelUse::Always,
            harness: None,
            fresh: false,
        }
    }

    fn model_use(&self, job: &Job) -> ModelUse {
        match (&self.harness, &job.model) {
            (Some(_), _) => ModelUse::Always,
            (None, None) => ModelUse::Never,
            (None, Some(_)) => self.model_use,
        }
    }

    /// A harness's choices, and those for another file's queries, are not the skill's recording.
    fn records(&self) -> bool {
        self.harness.is_none() && self.queries_file.is_none()
    }

    /// Among several skills, one with no queries is passed over. Alone, it is an error.
    fn queries(&self, job: &Job, snapshot: &Snapshot) -> Result<Vec<SkillQueries<'_>>> {
        let mut selected = Vec::new();
        for skill in &self.skills {
            if self.skills.len() == 1 || has_queries(snapshot, skill) {
                let queries = triggers::read(snapshot, skill, self.queries_file.as_deref())?;
                let replayed = match self.model_use(job) {
                    ModelUse::Always => None,
                    _ => Some(triggers::replay(snapshot, skill, &queries)?),
                };
                let to_measure = replayed.as_ref().map_or(queries, Report::stale_queries);
                selected.push(SkillQueries {
                    skill,
                    replayed,
                    to_measure,
                });
            }
        }
        if selected.is_empty() {
            return Err(Kind::NotFound.because(
                "no skill here has trigger queries; `test REF --triggers --draft` drafts some",
            ));
        }
        Ok(selected)
    }
}

pub struct Outcome {
    pub reports: Vec<Report>,
}

impl Outcome {
    /// Whether a skill was chosen where it should not be, or missed where it should.
    pub fn has_wrong_choice(&self) -> bool {
        let mut queries = self.reports.iter().flat_map(|report| &report.queries);
        queries.any(|query| query.is_right() == Some(false))
    }

    pub fn stale_count(&self) -> usize {
        self.reports.iter().map(|it| it.stale_queries().len()).sum()
    }

    /// Whether no query has ever been recorded, so that there is nothing to show.
    pub fn is_blank(&self) -> bool {
        let mut queries = self.reports.iter().flat_map(|report| &report.queries);
        queries.all(|query| query.is_stale && query.last_trigger_rate.is_none())
    }

    /// Whether the model or the harness failed in any run.
    pub fn has_errors(&self) -> bool {
        let mut errors = self.reports.iter().flat_map(Report::errors);
        errors.next().is_some()
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        for report in &self.reports {
            doc.append(report.doc());
        }
        doc
    }
}

/// A file of them that cannot be read counts, so that its fault is reported.
pub fn has_queries(snapshot: &Snapshot, skill: &Skill) -> bool {
    let queries = queries::of(snapshot, skill, &cases::of(snapshot, skill));
    !queries.is_ok_and(|queries| queries.is_empty())
}

pub fn estimate(job: &Job, snapshot: &Snapshot, request: &Request) -> Result<Estimate> {
    let mut estimate = Estimate::default();
    for one in &request.queries(job, snapshot)? {
        let listed = triggers::listed_skills(snapshot, one.skill);
        let runs = one.to_measure.len() * request.runs.planned();
        let own = Estimate::of_trigger_runs(job, &listed, runs);
        estimate.conversations += own.conversations;
        estimate.usage += own.usage;
    }
    Ok(priced_for(request.harness.as_ref(), job, estimate))
}

pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request,
    approval: &Approval,
) -> Result<Outcome> {
    let selected = request.queries(job, snapshot)?;
    if request.model_use(job) == ModelUse::Never {
        let reports = selected.into_iter().filter_map(|it| it.replayed).collect();
        return Ok(Outcome { reports });
    }
    for one in selected.iter().filter(|it| !it.to_measure.is_empty()) {
        if request.records() {
            recorded::writable_file(snapshot, one.skill)?;
        }
    }
    let harness = request.harness.as_ref();
    confirm(approval, harness, job, estimate(job, snapshot, request)?).await?;
    let options = TriggerOptions {
        harness,
        runs: request.runs,
        fresh: request.fresh,
    };
    let mut reports = Vec::new();
    for one in selected {
        let measured =
            triggers::measure(job, snapshot, one.skill, &one.to_measure, &options).await?;
        let report = match one.replayed {
            Some(replayed) => replayed.completed_by(measured),
            None => measured,
        };
        if request.records() && !one.to_measure.is_empty() {
            keep(job, snapshot, one.skill, &report)?;
        }
        reports.push(report);
    }
    Journal::discard_if_all_finished(reports.iter().map(|report| &report.finished));
    Ok(Outcome { reports })
}

/// Adds the run to the skill's history, and records it.
fn keep(job: &Job, snapshot: &Snapshot, skill: &Skill, report: &Report) -> Result<()> {
    let counts = report.counts();
    if counts.passed + counts.failed == counts.total() {
        let rate = counts.passed as f64 / counts.total() as f64;
        if let Err(failure) = store::save_trigger_rate(snapshot.root(), skill, rate) {
            job.events.say(
                Speaker::Notice,
                &format!("the history is not kept: {failure}"),
            );
        }
    }
    triggers::record(snapshot, skill, job.model("")?.name(), report)
}

/// Whether one request would trigger a skill.
#[derive(Serialize)]
pub struct Answer {
    pub skill: String,
    pub query: String,
    /// The skill whose name and description share the most telling words with it.
    pub by_words: Option<String>,
    /// The share of the model's runs that chose the skill. `None` if there was no model.
    pub trigger_rate: Option<f64>,
    /// The other skills that the model chose, and in how many runs.
    pub taken_by: BTreeMap<String, usize>,
    #[serde(skip)]
    models_choices: Option<String>,
}

impl Answer {
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        if let Some(choices) = &self.models_choices {
            doc.text(Tone::Strong, format!("{} was {choices}.", self.skill));
            return doc;
        }
        let guess = match &self.by_words {
            Some(best) if *best == self.skill => format!("Likely: its words fit {best} best."),
            Some(best) => format!("Unlikely: its words fit {best} best."),
            None => "Unlikely: it shares no telling word with any description.".to_owned(),
        };
        doc.text(Tone::Strong, guess).text(
            Tone::Dim,
            "This is an estimate, by words. With a model, it is measured.",
        );
        doc
    }
}

/// Asks the harness or the job's model if there is one, and otherwise estimates. Nothing is kept.
pub async fn ask(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Skill,
    query: &str,
    options: &TriggerOptions<'_>,
) -> Result<Answer> {
    let listed = triggers::listed_skills(snapshot, skill);
    let mut answer = Answer {
        skill: skill.name.clone(),
        query: query.to_owned(),
        by_words: WordMatcher::new(&listed).best_for(query).map(str::to_owned),
        trigger_rate: None,
        taken_by: BTreeMap::new(),
        models_choices: None,
    };
    if job.model.is_none() && options.harness.is_none() {
        return Ok(answer);
    }
    let outcome = triggers::measure_one(job, snapshot, skill, query, options).await?;
    answer.models_choices = Some(outcome.choices_in_words());
    answer.trigger_rate = outcome.trigger_rate;
    answer.taken_by = outcome.taken_by;
    Ok(answer)
}

/// Has the model write queries for the skill.
pub async fn draft(job: &Job, snapshot: &Snapshot, skill: &Skill) -> Result<Proposal> {
    Ok(Proposal {
        title: format!("queries for {}", skill.name),
        notes: Vec::new(),
        changes: vec![triggers::draft(job, snapshot, skill).await?],
        ..Proposal::default()
    })
}
