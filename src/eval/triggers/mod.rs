//! Trigger evals: is the skill chosen when it should be, and only then?
//!
//! An agent sees the name and description of every listed skill, and is given each query several
//! times. What counts is which skill it loads; the work that it would then do is not waited for.

mod by_words;
mod choosing;
mod in_harness;
mod queries;
pub mod recorded;
mod report;

pub use super::plain_agent::ListedSkill;
pub use crate::analysis::cases::queries::Query;
pub use by_words::WordMatcher;
pub use queries::{add, draft, listed_skills, listed_with_name, read};
pub use report::{QueryOutcome, Report};

use super::journal::{Journal, JournalOptions};
use super::runs::Runs;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::failure::{Kind, Result};
use crate::model::harness::Harness;
use crate::runtime::Job;
use choosing::Chooser;
use in_harness::HarnessTriggers;
use recorded::{ListingHash, Recorded};

pub struct TriggerOptions<'a> {
    /// Run in this real agent, instead of with the job's model.
    pub harness: Option<&'a Harness>,
    pub runs: Runs,
    /// Forget an interrupted run instead of resuming it.
    pub fresh: bool,
}

/// What the skill's recording says of these queries. It runs nothing.
pub fn replay(snapshot: &Snapshot, skill: &Skill, queries: &[Query]) -> Result<Report> {
    let recorded = recorded::load(snapshot, skill)?;
    let change = recorded.as_ref().and_then(|recorded| {
        ListingHash::of(&listed_skills(snapshot, skill), &skill.name)
            .change_since(&recorded.listing)
    });
    let mut outcomes = Vec::new();
    for query in queries {
        let runs = recorded.as_ref().and_then(|it| it.runs.get(&query.query));
        let runs: Vec<_> = runs.into_iter().flatten().cloned().map(Ok).collect();
        let mut outcome = QueryOutcome::new(&skill.name, query, runs);
        if change.is_some() || outcome.trigger_rate.is_none() {
            outcome.make_stale();
        } else {
            outcome.is_replayed = true;
        }
        outcomes.push(outcome);
    }
    let mut report = Report::new(&skill.name, outcomes);
    report.changed = change.map(str::to_owned);
    Ok(report)
}

/// Measures a skill among all that the project lists. An interrupted run is resumed.
pub async fn measure(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Skill,
    queries: &[Query],
    options: &TriggerOptions<'_>,
) -> Result<Report> {
    let journal_options = JournalOptions {
        purpose: format!("triggers {:?}", skill.path),
        harness: options.harness,
        fresh: options.fresh,
    };
    let journal = Journal::start(job, snapshot.root(), &journal_options);
    let mut report = measure_in(job, snapshot, skill, queries, options, journal.as_ref()).await?;
    if report.errors().next().is_none() {
        report.finished = journal;
    }
    Ok(report)
}

/// The same for one request, with no journal. It fails if every run does.
pub async fn measure_one(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Skill,
    request: &str,
    options: &TriggerOptions<'_>,
) -> Result<QueryOutcome> {
    let queries = [Query::new(request, true)];
    let mut report = measure_in(job, snapshot, skill, &queries, options, None).await?;
    let outcome = report.queries.remove(0);
    match outcome.errors.first() {
        Some(why) if outcome.runs.is_empty() => Err(Kind::Provider.because(why)),
        _ => Ok(outcome),
    }
}

async fn measure_in(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Skill,
    queries: &[Query],
    options: &TriggerOptions<'_>,
    journal: Option<&Journal>,
) -> Result<Report> {
    if let Some(harness) = options.harness {
        let triggers = HarnessTriggers::new(harness, snapshot, skill);
        return triggers.measure(job, queries, options.runs, journal).await;
    }
    let listed = listed_skills(snapshot, skill);
    measure_among(job, &listed, &skill.name, queries, options.runs, journal).await
}

/// Measures the skill with this name among the `listed` ones, with the job's model.
pub async fn measure_among(
    job: &Job,
    listed: &[ListedSkill],
    skill: &str,
    queries: &[Query],
    runs: Runs,
    journal: Option<&Journal>,
) -> Result<Report> {
    job.model("a trigger eval")?;
    if !listed.iter().any(|listed| listed.name == skill) {
        return Err(Kind::InvalidSkill.because(format!(
            "no agent would list `{skill}`: \
             it is broken, hidden from models, has a role or has no description"
        )));
    }
    let chooser = Chooser {
        listed,
        skill,
        runs,
        journal,
    };
    Ok(Report::of_runs(
        skill,
        queries,
        chooser.ask_all(job, queries).await?,
    ))
}

/// Records the queries that have an answer. The others keep theirs, if that is current.
pub fn record(snapshot: &Snapshot, skill: &Skill, model: &str, report: &Report) -> Result<()> {
    let mut recorded = Recorded {
        model: model.to_owned(),
        listing: ListingHash::of(&listed_skills(snapshot, skill), &skill.name),
        ..Recorded::default()
    };
    for outcome in &report.queries {
        if outcome.errors.is_empty() && !outcome.is_stale {
            recorded
                .runs
                .insert(outcome.query.query.clone(), outcome.runs.clone());
        }
    }
    if recorded.runs.is_empty() {
        return Ok(());
    }
    recorded::save(snapshot, skill, &recorded)
}
