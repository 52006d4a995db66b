//! From a description to a plan, and from an approved plan to files.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::Options;
use super::agent_session::{AgentSession, briefing, passages};
use super::blueprint::{self, Item};
use super::resume::{Checkpoint, is_resumable};
use super::standard::Standard;
use super::verify::attempts;
use crate::analysis::cascade::Cascade;
use crate::analysis::cases::{self, Case};
use crate::base::diagnostic::Pos;
use crate::base::disk::slashed;
use crate::eval::{Status, TestResult, suite};

use crate::analysis::profile::tools;
use crate::analysis::project::{Snapshot, library};
use crate::analysis::skill::{Role, Skill};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::base::text::{abridged, plain, short_hash};
use crate::runtime::Job;
use crate::workflows::plan_file::{PlanDocument, Revision};

/// A new plan, and the calls that made it. Discard those once the plan is in the user's hands: until then, the same
/// request gives the same plan again for nothing.
#[deprecated(note = "use PlanDraft")]
pub struct Draft {
    pub plan: Value,
    pub progress: Checkpoint,
}

impl Draft {
    /// For a caller that hands the plan over at once.
    pub fn into_plan(self) -> Value {
        self.progress.discard();
        self.plan
    }
}

/// `revision` is the plan so far and the user's comment on it.
#[deprecated(note = "use architect::draft")]
pub async fn plan(
    job: &Job,
    snapshot: &Snapshot,
    description: &str,
    revision: Option<(&Value, &str)>,
    options: &Options,
) -> Result<Draft> {
    let mut shop = AgentSession::open(job, snapshot, "architect-agent").await?;
    let progress = open_progress(
        job,
        snapshot,
        &json!(["plan", description, revision]),
        options,
    );
    shop.start_over(progress.journal("plan"));
    match ask_for_plan(&mut shop, snapshot, description, revision).await {
        Ok(plan) => Ok(Draft { plan, progress }),
        Err(failure) => {
            if !is_resumable(&failure) {
                progress.discard();
            }
            Err(progress.interrupt(&shop, "plan", failure))
        }
    }
}

fn open_progress(job: &Job, snapshot: &Snapshot, request: &Value, options: &Options) -> Checkpoint {
    let progress = Checkpoint::open(job, snapshot.root(), &request.to_string());
    if options.fresh {
        progress.discard();
    }
    progress.announce(job);
    progress
}

async fn ask_for_plan(
    shop: &mut AgentSession,
    snapshot: &Snapshot,
    description: &str,
    revision: Option<(&Value, &str)>,
) -> Result<Value> {
    let all = || {
        snapshot
            .skills()
            .chain(library::all().map(|skill| -> &_ { skill }))
    };
    let middleware: Value = all()
        .filter(|skill| skill.role == Some(Role::Middleware))
        .map(|skill| json!({"name": skill.name, "description": skill.description, "params": skill.schema("params")}))
        .collect();
    let skills: Value = snapshot.skills().map(|skill| json!({"name": skill.name, "path": slashed(&skill.path), "role": skill.role, "description": skill.description})).collect();
    let earlier = revision.map(|(plan, comment)| format!("\n\n## The plan so far, with the user's own edits\n{plan}\n\n## The user's comment\n{comment}\nChange what the comment asks for, and keep the rest."));
    let message = format!(
        "Plan this, and write no file yet: {description}{}\n\n## Middleware at hand\n{}\n\n## Passages of the docs\n{}\n## The project's skills\n{}\n\n## Its other files\n{}",
        earlier.unwrap_or_default(),
        abridged(&middleware),
        passages(snapshot, description.to_owned()).await,
        abridged(&skills),
        abridged(&snapshot.project_files().map(|path| slashed(path)).collect()),
    );
    let schema = blueprint::schema();
    let mut plan = shop.say(message, Some(&schema)).await?;
    // A plan that still has faults goes to the user, who can see and mend them.
    for attempt in 1..super::agent_session::ATTEMPTS {
        match blueprint::preview(snapshot, &plan).errors {
            errors if errors.is_empty() => break,
            errors => plan = shop.send_back(attempt, &errors, Some(&schema)).await?,
        }
    }
    let plan = json!({
        "version": crate::base::config::FORMAT_VERSION,
        "request": description,
        "summary": plan["summary"],
        "files": plan["files"],
    });
    Ok(match revision {
        Some((earlier, _)) => {
            let mut plan = PlanDocument::from(plan);
            plan.keep_user_keys(&earlier.clone().into());
            json!(plan)
        }
        None => plan,
    })
}

/// How the file falls short of the plan.
fn departures(shop: &AgentSession, item: &Item) -> Vec<String> {
    let (path, snapshot) = (slashed(&item.path), shop.snapshot());
    let (Some(planned), Some(written)) = (item.outline(shop.stage.root()), snapshot.at(&item.path))
    else {
        return Vec::new();
    };
    if written.text == planned.text && planned.role != Some(Role::Main) {
        return vec![format!(
            "{path} is still only the outline; write it with file-write"
        )];
    }
    let differing = planned
        .metadata
        .iter()
        .filter(|field| written.broken.is_none() && written.own(&field.key) != Some(&field.value));
    let mut faults: Vec<_> = differing
        .map(|field| {
            format!(
                "{path}: `{}` must be {}, as the user approved",
                field.key, field.value
            )
        })
        .collect();
    let is_checked_apart = |key: &str| {
        ["name", "description", "metadata", "allowed-tools"].contains(&key)
            || planned.field(key).is_some()
    };
    for entry in planned
        .frontmatter
        .entries()
        .iter()
        .filter(|entry| written.broken.is_none() && !is_checked_apart(&entry.key))
    {
        let value = entry.node.to_json();
        if written
            .frontmatter
            .entry(&entry.key)
            .is_none_or(|own| own.node.to_json() != value)
        {
            faults.push(format!(
                "{path}: `{}` must be {value}, as the user approved",
                entry.key
            ));
        }
    }
    // These would give it another cascade, middleware or tools than the review showed.
    let has_effect = |key: &str| {
        key.starts_with('$')
            || ["role", "tools"].contains(&key)
            || snapshot
                .named(key)
                .is_some_and(|named| named.role == Some(Role::Middleware))
    };
    let added = written
        .metadata
        .iter()
        .filter(|field| planned.field(&field.key).is_none() && has_effect(&field.key));
    faults.extend(added.map(|field| {
        format!(
            "{path}: `{}` is not in the plan that the user approved",
            field.key
        )
    }));
    faults.extend(
        (written.name != planned.name)
            .then(|| format!("{path}: the name must be `{}`", planned.name)),
    );
    faults.extend(
        (written.allowed_tools != planned.allowed_tools)
            .then(|| format!("{path}: allowed-tools must be {:?}", planned.allowed_tools)),
    );
    faults
}

/// Outlines stand in for the skills that are not written yet, so that each resolves as it will in the end.
fn lay_outlines(shop: &mut AgentSession, items: &[Item]) -> Result<()> {
    for item in items {
        shop.stage.track(&item.path);
        let Some(skill) = item.outline(shop.stage.root()) else {
            continue;
        };
        if !shop.project.has(&item.path) {
            shop.stage.put(&item.path, Some(skill.text.as_bytes()))?;
        }
        let path = cases::file(&skill, "evals.json");
        shop.stage.track(&path);
        for case in &item.tests {
            let old = shop
                .stage
                .read(&path)
                .map(|bytes| crate::base::encoding::Decoded::new(bytes).text);
            let read = |text: &str| {
                cases::evals::parse(text, &path.as_path().into())
                    .into_iter()
                    .map(|case| Case {
                        at: Pos::START,
                        ..case
                    })
                    .collect::<Vec<_>>()
            };
            let (known, mut case) = (read(old.as_deref().unwrap_or("[]")), case.clone());
            // A skill that is rewritten keeps its cases.
            if read(&json!([case]).to_string())
                .iter()
                .all(|new| known.contains(new))
            {
                continue;
            }
            while case
                .get("id")
                .is_some_and(|id| known.iter().any(|old| old.id == plain(id)))
            {
                case["id"] = format!("{}-new", plain(&case["id"])).into();
            }
            let text = cases::evals::with_case(old.as_deref(), &skill.name, &case)
                .map_err(|why| Kind::Config.because(format!("{}, {why}", slashed(&path))))?;
            shop.stage.put(&path, Some(text.as_bytes()))?;
        }
    }
    Ok(())
}

/// What others import, run under or call comes first, so that their tests can pass.
fn in_order(mut items: Vec<Item>, root: &Path) -> Vec<Item> {
    items.sort_by_cached_key(|item| item.outline(root).map(|skill| skill.role.is_none()));
    let mut waiting: Vec<_> = items
        .into_iter()
        .map(|item| (item.outline(root), item))
        .collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let callee_of = |at: &usize| {
            let caller = waiting[*at].0.as_ref()?;
            let listed = ["required", "optional"]
                .into_iter()
                .flat_map(|list| tools::own_entries(caller, list));
            let names: Vec<_> = listed.chain(caller.allowed_tools.iter().cloned()).collect();
            waiting.iter().position(|(skill, _)| {
                skill
                    .as_ref()
                    .is_some_and(|skill| skill.name != caller.name && names.contains(&skill.name))
            })
        };
        let next = std::iter::successors(Some(0), callee_of)
            .take(waiting.len())
            .last();
        ordered.push(waiting.remove(next.unwrap_or(0)).1);
    }
    ordered
}

/// The cases of other skills that pass now, and would not under the new bases and middleware. No model is asked.
async fn broken_cases(shop: &AgentSession, items: &[Item]) -> Result<Vec<String>> {
    let (after, is_planned) = (shop.snapshot(), |skill: &Skill| {
        items.iter().any(|item| *item.path == *skill.path)
    });
    let is_reached = |skill: &&Arc<Skill>| {
        let cascade = Cascade::resolve(&after, skill);
        !is_planned(skill) && cascade.involved().any(|level| is_planned(level))
    };
    let paths: Vec<_> = after
        .skills()
        .filter(is_reached)
        .map(|skill| skill.path.clone())
        .collect();
    let job = shop.job.offstage();
    let options = suite::Options {
        project: Some(shop.project.root().to_owned()),
        ..Default::default()
    };
    let mut failures = Vec::new();
    for snapshot in [&shop.project, &after] {
        let skills: Vec<_> = paths
            .iter()
            .filter_map(|path| snapshot.at(path))
            .cloned()
            .collect();
        let results = suite::test(&job, snapshot, &skills, &options)
            .await?
            .into_iter()
            .flat_map(|tested| tested.results());
        failures.push(
            results
                .filter(|result| result.status == Status::Fail)
                .collect::<Vec<_>>(),
        );
    }
    let is_new = |new: &&TestResult| {
        failures[0]
            .iter()
            .all(|old| (&old.skill, &old.case) != (&new.skill, &new.case))
    };
    Ok(failures[1]
        .iter()
        .filter(is_new)
        .map(|new| format!("This breaks a test of {}: {}", new.skill, new.message))
        .collect())
}

/// Has the agent write one file of the plan. Gives the notes for the reviewer.
async fn write_item(
    shop: &mut AgentSession,
    plan: &Value,
    item: &Item,
    options: &Options,
) -> Result<Vec<String>> {
    let copy = shop.snapshot();
    let path = slashed(&item.path);
    let message = format!(
        "The user approved this plan:\n{plan}\n\nNow write one file of it, with file-write: {path}\nIts purpose: {}",
        item.purpose
    );
    let Some(skill) = copy.at(&item.path) else {
        let is_written = |shop: &AgentSession| match shop.stage.read(&item.path) {
            Some(_) => Ok(Vec::new()),
            None => Ok(vec![format!("{path} was not written; use file-write")]),
        };
        attempts(
            shop,
            message,
            [&item.path, &library::default().path],
            &Standard::default(),
            is_written,
        )
        .await?;
        return Ok(Vec::new());
    };
    let standard = Standard {
        cases: cases::of(&copy, skill),
        is_live: options.live,
        ..Standard::default()
    };
    let message = format!("{message}\n\n{}", briefing(&copy, skill).await);
    let outcome = attempts(shop, message, [&item.path, &item.path], &standard, |shop| {
        Ok(departures(shop, item))
    })
    .await;
    // A skill's planned cases go with it, also when the build is not finished.
    if shop.written.contains(&item.path) {
        shop.written.insert(cases::file(skill, "evals.json"));
    }
    let mut notes = outcome?;
    notes.truncate(if standard.cases.is_empty() { 0 } else { 1 });
    Ok(notes)
}

/// With `options.live` the planned cases may call the model.
#[deprecated(note = "use build__new")]
pub async fn build(
    job: &Job,
    snapshot: &Snapshot,
    plan: &Value,
    options: &Options,
) -> Result<Proposal> {
    const TITLE: &str = "architect's files";
    if let Some(error) = blueprint::preview(snapshot, plan).errors.first() {
        return Err(Kind::InvalidSkill.because(format!("the plan cannot be built: {error}")));
    }
    let items = in_order(blueprint::items(plan)?, snapshot.root());
    let mut shop = AgentSession::open(job, snapshot, "architect-agent").await?;
    let progress = open_progress(job, snapshot, &json!(["build", plan]), options);
    lay_outlines(&mut shop, &items)?;

    let mut notes = Vec::new();
    for (done, item) in items.iter().enumerate() {
        job.events.progress(done, items.len());
        let path = slashed(&item.path);
        let mut span = job
            .events
            .begin(crate::base::event::SpanKind::Task, &path, &Value::Null);
        shop.job.events = span.events.clone();
        // Calls that were made for another version of the file would undo the user's edit of it.
        let version = short_hash(&shop.stage.read(&item.path).unwrap_or_default());
        shop.start_over(progress.journal(&format!("{path} {version}")));
        let outcome = write_item(&mut shop, plan, item, options).await;
        notes.extend(outcome.map_err(|failure| progress.interrupt(&shop, TITLE, failure))?);
        span.end(&Ok(Value::Null));
    }
    let changes = shop.stage.changes();
    let untouched = items
        .iter()
        .filter(|item| changes.iter().all(|change| change.path != item.path));
    notes
        .extend(untouched.map(|item| format!("The agent left {} as it was.", slashed(&item.path))));
    let broken = broken_cases(&shop, &items).await;
    notes.extend(broken.map_err(|failure| progress.interrupt(&shop, TITLE, failure))?);
    Ok(progress.finish(Proposal {
        title: TITLE.into(),
        notes,
        changes,
    }))
}

pub struct PlanDraft {
    pub plan: PlanDocument,
    pub checkpoint: Checkpoint,
}

impl PlanDraft {
    pub fn into_plan(self) -> PlanDocument {
        self.checkpoint.discard();
        self.plan
    }
}

pub async fn draft(
    job: &Job,
    snapshot: &Snapshot,
    description: &str,
    revision: Option<Revision<'_>>,
    options: &Options,
) -> Result<PlanDraft> {
    let earlier = revision.map(|revision| (json!(revision.plan), revision.comment));
    let revision = earlier.as_ref().map(|(plan, comment)| (plan, *comment));
    let draft = plan(job, snapshot, description, revision, options).await?;
    Ok(PlanDraft {
        plan: draft.plan.into(),
        checkpoint: draft.progress,
    })
}

pub async fn build__new(
    job: &Job,
    snapshot: &Snapshot,
    plan: &PlanDocument,
    options: &Options,
) -> Result<Proposal> {
    build(job, snapshot, &json!(plan), options).await
}
