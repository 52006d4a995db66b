//! The generation agents and `introspect`, as tools.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{current, text};
use crate::analysis::search::introspect;
use crate::analysis::search::vectors::Vectors;
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::base::stage::store::Store;
use crate::runtime::Frame;
use crate::workflows::compose::plan::Budget;
use crate::workflows::generate::{self, architect};

fn options<T: serde::de::DeserializeOwned>(args: &Value) -> Result<T> {
    serde_json::from_value(args.clone())
        .map_err(|error| Kind::InvalidArgs.because(error.to_string()))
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

/// With `yes` the caller must be allowed to write each file itself, so that it gains no right by this tool. If it is not, the change waits.
async fn settle(caller: &Frame, proposal: Proposal, args: &Value) -> Result<Value> {
    let store = Store {
        home: &caller.run.job.home,
        root: caller.snapshot().root(),
    };
    let held = (!proposal.changes.is_empty())
        .then(|| store.hold(&proposal))
        .transpose()?;
    if let Some(held) = held.filter(|_| args["yes"] == true) {
        for change in &proposal.changes {
            caller
                .admit_writing(&crate::base::disk::slashed(&store.root.join(&change.path)))
                .await?;
        }
        store.apply(&proposal)?;
        let _ = std::fs::remove_file(held);
    }
    Ok(proposal.json(args["yes"] == true))
}

pub async fn generate(kind: generate::Kind, caller: Frame, args: Value) -> Result<Value> {
    let snapshot = current(&caller).await?;
    let proposal = kind
        .run(
            &caller.job(),
            &snapshot,
            snapshot.find(text(&args, "ref"))?,
            &options(&args)?,
        )
        .await?;
    settle(&caller, proposal, &args).await
}

pub async fn architect(caller: Frame, args: Value) -> Result<Value> {
    let (snapshot, job) = (current(&caller).await?, caller.job());
    let options = generate::Options::default();
    match args.get("plan") {
        Some(plan) => {
            settle(
                &caller,
                architect::build(&job, &snapshot, plan, &options).await?,
                &args,
            )
            .await
        }
        None => {
            let plan = architect::plan(&job, &snapshot, text(&args, "description"), None, &options)
                .await?
                .into_plan();
            Ok(
                json!({"problems": generate::blueprint::preview(&snapshot, &plan).errors, "plan": plan}),
            )
        }
    }
}

pub async fn compose(caller: Frame, args: Value) -> Result<Value> {
    let (snapshot, job) = (current(&caller).await?, caller.job());
    Ok(crate::workflows::compose::planner::plan(
        &job,
        &snapshot,
        text(&args, "request"),
        Budget::of_user(&job.config),
        None,
    )
    .await?
    .report(&snapshot)
    .0)
}
