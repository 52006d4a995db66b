//! The generation agents and `introspect`, as tools.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{current, text};
use crate::compose::plan::Budget;
use crate::failure::{Kind, Result};
use crate::generate::{self, architect};
use crate::runtime::Frame;
use crate::search::introspect;
use crate::search::vectors::Vectors;
use crate::stage::Proposal;
use crate::stage::store::Store;

fn options<T: serde::de::DeserializeOwned>(args: &Value) -> Result<T> {
    serde_json::from_value(args.clone()).map_err(|error| Kind::InvalidArgs.because(error.to_string()))
}

pub async fn introspect(caller: Frame, args: Value) -> Result<Value> {
    let (job, asker) = (caller.job(), caller.clone());
    let vectors = Vectors::open(None, &job.home, &job.config, &job.events)?;
    introspect::answer(
        &current(&caller).await?,
        &options(&args)?,
        vectors.as_ref(),
        Arc::new(move |real| !asker.is_hidden(real)),
    )
    .await
}

/// With `yes` the files go through the caller's own `file-write`, so that it gains no right by this tool.
async fn settle(caller: &Frame, proposal: Proposal, args: &Value) -> Result<Value> {
    let root = caller.snapshot().root();
    if args["yes"] == true {
        for (change, bytes) in proposal.changes.iter().filter_map(|change| Some((change, change.new.as_ref()?))) {
            caller
                .invoke(
                    "file-write",
                    json!({"path": root.join(&change.path), "content": String::from_utf8_lossy(bytes)}),
                )
                .await?;
        }
    } else if !proposal.changes.is_empty() {
        Store { home: &caller.run.job.home, root }.hold(&proposal)?;
    }
    Ok(proposal.json(args["yes"] == true))
}

pub async fn generate(kind: generate::Kind, caller: Frame, args: Value) -> Result<Value> {
    let snapshot = current(&caller).await?;
    let proposal = kind.run(&caller.job(), &snapshot, snapshot.find(text(&args, "ref"))?, &options(&args)?).await?;
    settle(&caller, proposal, &args).await
}

pub async fn architect(caller: Frame, args: Value) -> Result<Value> {
    let (snapshot, job) = (current(&caller).await?, caller.job());
    match args.get("plan") {
        Some(plan) => settle(&caller, architect::build(&job, &snapshot, plan).await?, &args).await,
        None => {
            let plan = architect::plan(&job, &snapshot, text(&args, "description"), None).await?;
            Ok(json!({"problems": generate::blueprint::preview(&snapshot, &plan).errors, "plan": plan}))
        }
    }
}

pub async fn compose(caller: Frame, args: Value) -> Result<Value> {
    let (snapshot, job) = (current(&caller).await?, caller.job());
    Ok(crate::compose::planner::plan(&job, &snapshot, text(&args, "request"), Budget::of_user(&job.config), None)
        .await?
        .report(&snapshot)
        .0)
}
