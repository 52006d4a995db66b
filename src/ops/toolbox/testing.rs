//! `skill-test`, `skill-baseline` and `skill-load`.

use serde_json::{Value, json};

use super::{current, text};
use crate::base::failure::Result;
use crate::eval::spending::Approval;
use crate::eval::{baseline, suite};
use crate::runtime::{Frame, Job};

pub async fn test(caller: Frame, args: Value) -> Result<Value> {
    let (snapshot, job) = (current(&caller).await?, caller.job());
    let job = Job {
        model: job.model.clone().filter(|_| args["live"] == true),
        ..job
    };
    let options = suite::Options {
        only_stale: true,
        case: args["case"].as_str().map(str::to_owned),
        project: Some(caller.project().to_owned()),
        ..Default::default()
    };
    let skill = snapshot.find(text(&args, "ref"))?;
    let chosen = suite::chosen_cases(
        &snapshot,
        std::slice::from_ref(skill),
        options.case.as_deref(),
    )?;
    suite::approve(&job, &Approval::of(&job), &snapshot, &chosen, &options).await?;
    let tested = suite::test_cases(&job, &snapshot, chosen, &options).await?;
    Ok(json!({"results": tested.iter().flat_map(suite::Tested::results).collect::<Vec<_>>()}))
}

pub async fn baseline(caller: Frame, args: Value) -> Result<Value> {
    let snapshot = current(&caller).await?;
    let taken = baseline::take(
        &caller.job(),
        &snapshot,
        snapshot.find(text(&args, "ref"))?,
        args["runs"].as_u64().unwrap_or(3) as usize,
    )
    .await?;
    let file = &taken.changes[0];
    Ok(
        json!({"path": crate::base::disk::slashed(&file.path), "content": String::from_utf8_lossy(file.new.as_deref().unwrap_or_default())}),
    )
}

pub fn load(caller: &Frame, args: &Value) -> Result<Value> {
    // Plugins name their skills `plugin:skill`.
    let (snapshot, name) = (caller.snapshot(), text(args, "skill"));
    let skill = snapshot
        .find(name)
        .or_else(|_| snapshot.find(name.rsplit(':').next().unwrap_or_default()))?;
    caller.instructions_of(skill).map(Value::from)
}
