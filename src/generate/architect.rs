//! From a description to a plan, and from an approved plan to files.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::blueprint::{self, Item};
use super::verify::{Standard, attempts};
use super::workshop::{Workshop, briefing, passages};
use crate::cascade::Cascade;
use crate::cases::{self, Case};
use crate::diagnostic::Pos;
use crate::disk::slashed;
use crate::eval::{Status, TestResult, suite};

use crate::failure::{Kind, Result};
use crate::profile::tools;
use crate::project::{Snapshot, library};
use crate::runtime::Job;
use crate::skill::{Role, Skill};
use crate::stage::Proposal;
use crate::text::{abridged, plain};

/// `revision` is the plan so far and the user's comment on it.
pub async fn plan(
    job: &Job,
    snapshot: &Snapshot,
    description: &str,
    revision: Option<(&Value, &str)>,
) -> Result<Value> {
    let mut shop = Workshop::open(job, snapshot, "architect-agent").await?;
    let all = || snapshot.skills().chain(library::all().map(|skill| -> &_ { skill }));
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
    for attempt in 1..super::workshop::ATTEMPTS {
        match blueprint::preview(snapshot, &plan).errors {
            errors if errors.is_empty() => break,
            errors => plan = shop.send_back(attempt, &errors, Some(&schema)).await?,
        }
    }
    Ok(
        json!({"version": crate::config::FORMAT_VERSION, "request": description, "summary": plan["summary"], "files": plan["files"]}),
    )
}

/// How the file falls short of the plan.
fn departures(shop: &Workshop, item: &Item) -> Vec<String> {
    let (path, snapshot) = (slashed(&item.path), shop.snapshot());
    let (Some(planned), Some(written)) = (item.outline(shop.stage.root()), snapshot.at(&item.path)) else {
        return Vec::new();
    };
    if written.text == planned.text && planned.role != Some(Role::Main) {
        return vec![format!("{path} is still only the outline; write it with file-write")];
    }
    let differing = planned
        .metadata
        .iter()
        .filter(|field| written.broken.is_none() && written.own(&field.key) != Some(&field.value));
    let mut faults: Vec<_> = differing
        .map(|field| format!("{path}: `{}` must be {}, as the user approved", field.key, field.value))
        .collect();
    let is_checked_apart =
        |key: &str| ["name", "description", "metadata", "allowed-tools"].contains(&key) || planned.field(key).is_some();
    for entry in
        planned.frontmatter.entries().iter().filter(|entry| written.broken.is_none() && !is_checked_apart(&entry.key))
    {
        let value = entry.node.to_json();
        if written.frontmatter.entry(&entry.key).is_none_or(|own| own.node.to_json() != value) {
            faults.push(format!("{path}: `{}` must be {value}, as the user approved", entry.key));
        }
    }
    // These would give it another cascade, middleware or tools than the review showed.
    let has_effect = |key: &str| {
        key.starts_with('$')
            || ["role", "tools"].contains(&key)
            || snapshot.named(key).is_some_and(|named| named.role == Some(Role::Middleware))
    };
    let added = written.metadata.iter().filter(|field| planned.field(&field.key).is_none() && has_effect(&field.key));
    faults.extend(added.map(|field| format!("{path}: `{}` is not in the plan that the user approved", field.key)));
    faults.extend((written.name != planned.name).then(|| format!("{path}: the name must be `{}`", planned.name)));
    faults.extend(
        (written.allowed_tools != planned.allowed_tools)
            .then(|| format!("{path}: allowed-tools must be {:?}", planned.allowed_tools)),
    );
    faults
}

/// Outlines stand in for the skills that are not written yet, so that each resolves as it will in the end.
fn lay_outlines(shop: &Workshop, items: &[Item]) -> Result<()> {
    for (item, skill) in items.iter().filter_map(|item| Some((item, item.outline(shop.stage.root())?))) {
        if !shop.project.has(&item.path) {
            shop.stage.put(&item.path, Some(skill.text.as_bytes()))?;
        }
        let path = cases::file(&skill, "evals.json");
        for case in &item.tests {
            let old = shop.stage.read(&path).map(|bytes| crate::encoding::Decoded::new(bytes).text);
            let read = |text: &str| {
                cases::evals::parse(text, &path.as_path().into())
                    .into_iter()
                    .map(|case| Case { at: Pos::START, ..case })
                    .collect::<Vec<_>>()
            };
            let (known, mut case) = (read(old.as_deref().unwrap_or("[]")), case.clone());
            // A skill that is rewritten keeps its cases.
            if read(&json!([case]).to_string()).iter().all(|new| known.contains(new)) {
                continue;
            }
            while case.get("id").is_some_and(|id| known.iter().any(|old| old.id == plain(id))) {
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
    let mut waiting: Vec<_> = items.into_iter().map(|item| (item.outline(root), item)).collect();
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let callee_of = |at: &usize| {
            let caller = waiting[*at].0.as_ref()?;
            let listed = ["required", "optional"].into_iter().flat_map(|list| tools::own_entries(caller, list));
            let names: Vec<_> = listed.chain(caller.allowed_tools.iter().cloned()).collect();
            waiting.iter().position(|(skill, _)| {
                skill.as_ref().is_some_and(|skill| skill.name != caller.name && names.contains(&skill.name))
            })
        };
        let next = std::iter::successors(Some(0), callee_of).take(waiting.len()).last();
        ordered.push(waiting.remove(next.unwrap_or(0)).1);
    }
    ordered
}

/// The cases of other skills that pass now, and would not under the new bases and middleware. No model is asked.
async fn broken_cases(shop: &Workshop, items: &[Item]) -> Result<Vec<String>> {
    let (after, is_planned) = (shop.snapshot(), |skill: &Skill| items.iter().any(|item| *item.path == *skill.path));
    let is_reached = |skill: &&Arc<Skill>| {
        let cascade = Cascade::resolve(&after, skill);
        !is_planned(skill) && cascade.involved().any(|level| is_planned(level))
    };
    let paths: Vec<_> = after.skills().filter(is_reached).map(|skill| skill.path.clone()).collect();
    let job = shop.job.offstage();
    let options = suite::Options { project: Some(shop.project.root().to_owned()), ..Default::default() };
    let mut failures = Vec::new();
    for snapshot in [&shop.project, &after] {
        let skills: Vec<_> = paths.iter().filter_map(|path| snapshot.at(path)).cloned().collect();
        let results =
            suite::test(&job, snapshot, &skills, &options).await?.into_iter().flat_map(|tested| tested.results());
        failures.push(results.filter(|result| result.status == Status::Fail).collect::<Vec<_>>());
    }
    let is_new = |new: &&TestResult| failures[0].iter().all(|old| (&old.skill, &old.case) != (&new.skill, &new.case));
    Ok(failures[1]
        .iter()
        .filter(is_new)
        .map(|new| format!("This breaks a test of {}: {}", new.skill, new.message))
        .collect())
}

/// `is_live` lets the planned cases call the model.
pub async fn build(job: &Job, snapshot: &Snapshot, plan: &Value, is_live: bool) -> Result<Proposal> {
    if let Some(error) = blueprint::preview(snapshot, plan).errors.first() {
        return Err(Kind::InvalidSkill.because(format!("the plan cannot be built: {error}")));
    }
    let (items, mut shop, mut notes) = (
        in_order(blueprint::items(plan)?, snapshot.root()),
        Workshop::open(job, snapshot, "architect-agent").await?,
        Vec::new(),
    );
    lay_outlines(&shop, &items)?;

    for (done, item) in items.iter().enumerate() {
        job.events.progress(done, items.len());
        let (copy, path) = (shop.snapshot(), slashed(&item.path));
        let mut span = job.events.begin(crate::event::SpanKind::Task, &path, &Value::Null);
        shop.job.events = span.events.clone();
        shop.start_over();
        let message = format!(
            "The user approved this plan:\n{plan}\n\nNow write one file of it, with file-write: {path}\nIts purpose: {}",
            item.purpose
        );
        match copy.at(&item.path) {
            Some(skill) => {
                let (standard, message) = (
                    Standard { cases: cases::of(&copy, skill), is_live, ..Standard::default() },
                    format!("{message}\n\n{}", briefing(&copy, skill).await),
                );
                let found = attempts(&mut shop, message, [&item.path, &item.path], &standard, |shop| {
                    Ok(departures(shop, item))
                })
                .await?;
                notes.extend(found.into_iter().take(usize::from(!standard.cases.is_empty())));
            }
            None => {
                let is_written = |shop: &Workshop| {
                    Ok(shop
                        .stage
                        .read(&item.path)
                        .is_none()
                        .then(|| format!("{path} was not written; use file-write"))
                        .into_iter()
                        .collect())
                };
                attempts(&mut shop, message, [&item.path, &library::default().path], &Standard::default(), is_written)
                    .await?;
            }
        }
        span.end(&Ok(Value::Null));
    }
    let changes = shop.stage.changes();
    let untouched = items.iter().filter(|item| changes.iter().all(|change| change.path != item.path));
    notes.extend(untouched.map(|item| format!("The agent left {} as it was.", slashed(&item.path))));
    notes.extend(broken_cases(&shop, &items).await?);
    Ok(Proposal { title: "architect's files".into(), notes, changes })
}
