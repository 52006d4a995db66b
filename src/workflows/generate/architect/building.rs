//! Has the architect write an approved plan's files, each in a conversation of its own.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{AGENT, conformance, outlines};
use crate::analysis::cascade::Cascade;
use crate::analysis::cases;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::Skill;
use crate::base::disk::slashed;
use crate::base::event::SpanKind;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::base::text::short_hash;
use crate::eval::{Status, TestResult, suite};
use crate::runtime::Job;
use crate::workflows::generate::acceptance::AcceptanceTests;
use crate::workflows::generate::agent_session::{AgentSession, not_written};
use crate::workflows::generate::attempts::{self, Goal};
use crate::workflows::generate::blueprint::{self, Item};
use crate::workflows::generate::resume::Checkpoint;
use crate::workflows::generate::{Options, briefing};
use crate::workflows::plan_file::PlanDocument;

const TITLE: &str = "architect's files";

/// With `options.live` the planned cases may call the model.
pub async fn build(
    job: &Job,
    snapshot: &Snapshot,
    plan: &PlanDocument,
    options: &Options,
) -> Result<Proposal> {
    if let Some(error) = blueprint::preview(snapshot, plan).errors.first() {
        return Err(Kind::InvalidSkill.because(format!("the plan cannot be built: {error}")));
    }
    let items = outlines::in_build_order(blueprint::read_items(plan)?, snapshot.root());
    let mut session = AgentSession::open(job, snapshot, AGENT).await?;
    let checkpoint = Checkpoint::open(job, snapshot.root(), &json!(["build", plan]), options);
    checkpoint.announce(job);
    outlines::stage_outlines(&mut session, &items)?;

    let mut notes = Vec::new();
    for (done, item) in items.iter().enumerate() {
        job.events.progress(done, items.len());
        let path = slashed(&item.path);
        let mut span = job.events.begin(SpanKind::Task, &path, &Value::Null);
        session.job.events = span.events.clone();
        // Calls that were made for another version of the file would undo the user's edit of it.
        let version = short_hash(&session.stage.read(&item.path).unwrap_or_default());
        session.begin_conversation(checkpoint.journal(&format!("{path} {version}")));
        match write_item(&mut session, plan, item, options).await {
            Ok(note) => notes.extend(note),
            Err(failure) => return Err(checkpoint.interrupt(&session, TITLE, failure)),
        }
        span.end(&Ok(Value::Null));
    }

    let changes = session.stage.changes();
    for item in &items {
        if changes.iter().all(|change| change.path != item.path) {
            notes.push(format!("The agent left {} as it was.", slashed(&item.path)));
        }
    }
    match regressions(&session, &items).await {
        Ok(regressions) => notes.extend(regressions),
        Err(failure) => return Err(checkpoint.interrupt(&session, TITLE, failure)),
    }
    Ok(checkpoint.finish(Proposal {
        title: TITLE.into(),
        notes,
        changes,
    }))
}

/// Has the agent write one file of the plan. For a skill with cases, gives a note on how they went.
async fn write_item(
    session: &mut AgentSession,
    plan: &PlanDocument,
    item: &Item,
    options: &Options,
) -> Result<Option<String>> {
    let message = format!(
        "The user approved this plan:\n{plan}\n\n\
         Now write one file of it, with file-write: {}\nIts purpose: {}",
        slashed(&item.path),
        item.purpose
    );
    let copy = session.snapshot();
    let Some(skill) = copy.at(&item.path) else {
        write_plain_file(session, message, &item.path).await?;
        return Ok(None);
    };

    let tests = AcceptanceTests {
        cases: cases::of(&copy, skill),
        cost_before: None,
        is_live: options.live,
    };
    let goal = Goal {
        file: &item.path,
        skill: &item.path,
        tests: &tests,
        inspect: &|session| Ok(conformance::departures(session, item)),
    };
    let profile = briefing::skill_profile(&copy, skill).await;
    let outcome = attempts::until_accepted(session, format!("{message}\n\n{profile}"), &goal).await;
    // A skill's planned cases go with it, also when the build is not finished.
    if session.written.contains(&item.path) {
        session.written.insert(cases::file(skill, "evals.json"));
    }
    let notes = outcome?;
    if tests.cases.is_empty() {
        return Ok(None);
    }
    Ok(notes.into_iter().next())
}

/// A file that is no skill only has to exist.
async fn write_plain_file(session: &mut AgentSession, message: String, path: &Path) -> Result<()> {
    let goal = Goal {
        file: path,
        // There is nothing to test, so the goal names a skill that always passes.
        skill: &library::default().path,
        tests: &AcceptanceTests::default(),
        inspect: &|session| match session.stage.read(path) {
            Some(_) => Ok(Vec::new()),
            None => Ok(vec![not_written(path)]),
        },
    };
    attempts::until_accepted(session, message, &goal).await?;
    Ok(())
}

/// A note for each test of another skill that fails only under the new bases and middleware. No
/// model is asked.
async fn regressions(session: &AgentSession, items: &[Item]) -> Result<Vec<String>> {
    let copy = session.snapshot();
    let is_planned = |skill: &Skill| items.iter().any(|item| *item.path == *skill.path);
    let mut affected = Vec::new();
    for skill in copy.skills().filter(|skill| !is_planned(skill)) {
        let cascade = Cascade::resolve(&copy, skill);
        if cascade.involved().any(|level| is_planned(level)) {
            affected.push(skill.path.clone());
        }
    }

    let before = failing_tests(session, &session.project, &affected).await?;
    let mut notes = Vec::new();
    for failure in failing_tests(session, &copy, &affected).await? {
        let mut old_failures = before.iter();
        if !old_failures.any(|old| old.skill == failure.skill && old.case == failure.case) {
            notes.push(format!(
                "This breaks a test of {}: {}",
                failure.skill, failure.message
            ));
        }
    }
    Ok(notes)
}

async fn failing_tests(
    session: &AgentSession,
    snapshot: &Snapshot,
    paths: &[Arc<Path>],
) -> Result<Vec<TestResult>> {
    let skills = paths.iter().filter_map(|path| snapshot.at(path));
    let skills: Vec<_> = skills.cloned().collect();
    let job = session.job.silent_without_model();
    let tested = suite::test(&job, snapshot, &skills, &session.suite_options()).await?;
    let results = tested.iter().flat_map(|skill| skill.results());
    Ok(results.filter(|one| one.status == Status::Fail).collect())
}
