//! `skill-check`, `skill-discover` and `skill-audit`.

use serde_json::{Value, json};

use super::{current, text};
use crate::analysis::project::Snapshot;
use crate::analysis::search::vectors::Vectors;
use crate::base::failure::Result;
use crate::runtime::Frame;
use crate::supply;

pub async fn check(caller: Frame, args: Value) -> Result<Value> {
    let snapshot: Snapshot = current(&caller).await?;
    let skills = args["ref"].as_str().map_or_else(
        || Ok(snapshot.skills().collect()),
        |reference| snapshot.find(reference).map(|skill| vec![skill]),
    )?;
    Ok(json!({"diagnostics": crate::analysis::check::project(&snapshot, &skills)}))
}

pub async fn discover(caller: Frame, args: Value) -> Result<Value> {
    let (job, finder) = (
        caller.job(),
        supply::finder(
            caller.snapshot(),
            &caller.run.job.home,
            &caller.run.job.config,
        )
        .0,
    );
    let vectors = Vectors::open(None, &job.home, &job.config, &job.events)?;
    let mut candidates = json!(
        finder
            .search(
                text(&args, "task"),
                args["limit"].as_u64().unwrap_or(5) as usize,
                vectors.as_ref()
            )
            .await?
    );
    for candidate in candidates.as_array_mut().into_iter().flatten() {
        match caller
            .snapshot()
            .named(text(candidate, "name"))
            .filter(|_| candidate["source"] == "local")
        {
            Some(skill) => ["consumes", "outputs"]
                .into_iter()
                .for_each(|key| candidate[key] = json!(skill.own_list(key))),
            // A description is an instruction too, and nobody has vetted this one.
            None if candidate["approved"] == false => {
                candidate["description"] =
                    "(not approved; the user can vet it with `skilldeck vault add`)".into()
            }
            None => {}
        }
    }
    Ok(json!({"candidates": candidates}))
}

pub fn audit(caller: &Frame, args: &Value) -> Result<Value> {
    Ok(json!(
        supply::audit::of_skill(
            caller.snapshot(),
            caller.snapshot().find(text(args, "ref"))?
        )
        .0
    ))
}
