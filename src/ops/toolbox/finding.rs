//! `skill-introspect`, `skill-discover` and `skill-audit`.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{SkillArgs, fresh_snapshot};
use crate::analysis::project::Snapshot;
use crate::analysis::search::discover::Candidate;
use crate::analysis::search::introspect::Answer;
use crate::base::failure::Result;
use crate::ops::discover::Catalog;
use crate::ops::{audit, introspect};
use crate::runtime::Frame;
use crate::supply::audit::Audit;

pub async fn introspect(caller: Frame, request: introspect::Request) -> Result<Answer> {
    let snapshot = fresh_snapshot(&caller).await?;
    let job = caller.job();
    let may_see = Arc::new(move |file: &std::path::Path| !caller.is_hidden(file));
    introspect::run_filtered(&job, &snapshot, &request, may_see).await
}

#[derive(Deserialize)]
pub struct DiscoverArgs {
    task: String,
    limit: usize,
}

#[derive(Serialize)]
pub struct Discovered {
    candidates: Vec<ShownCandidate>,
}

#[derive(Serialize)]
struct ShownCandidate {
    #[serde(flatten)]
    candidate: Candidate,
    /// Of a local skill, so that a planner can chain it with others.
    #[serde(flatten)]
    contract: Option<Contract>,
}

#[derive(Serialize)]
struct Contract {
    consumes: Vec<String>,
    outputs: Vec<String>,
}

pub async fn discover(caller: Frame, args: DiscoverArgs) -> Result<Discovered> {
    let job = caller.job();
    let catalog = Catalog::read(caller.snapshot(), &job.home, &job.config);
    let searcher = catalog.searcher(&job, None)?;
    let mut candidates = Vec::new();
    for mut candidate in searcher.search(&args.task, args.limit).await? {
        // A description is an instruction too, and nobody has vetted this one.
        if !candidate.place.approved {
            candidate.description =
                "(not approved; the user can vet it with `skilldeck vault add`)".into();
        }
        candidates.push(ShownCandidate {
            contract: local_contract(caller.snapshot(), &candidate),
            candidate,
        });
    }
    Ok(Discovered { candidates })
}

fn local_contract(snapshot: &Snapshot, candidate: &Candidate) -> Option<Contract> {
    if candidate.place.source != "local" {
        return None;
    }
    let skill = snapshot.named(&candidate.name)?;
    let list = |key| skill.own_list(key).into_iter().map(str::to_owned).collect();
    Some(Contract {
        consumes: list("consumes"),
        outputs: list("outputs"),
    })
}

pub fn audit(caller: &Frame, args: SkillArgs) -> Result<Audit> {
    let snapshot = caller.snapshot();
    Ok(audit::of_skill(snapshot, snapshot.find(&args.reference)?))
}
