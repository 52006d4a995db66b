//! The files of a plan that have passed, kept until the whole plan is built.
//!
//! Each is found again by its own item. So after a failure the user can edit or drop other items,
//! and pays for no file twice.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::analysis::project::Snapshot;
use crate::base::config;
use crate::base::stage::Change;
use crate::base::text::short_hash;
use crate::runtime::Job;
use crate::workflows::generate::Options;
use crate::workflows::generate::blueprint::{self, Item};
use crate::workflows::generate::resume::Checkpoint;
use crate::workflows::plan_file::PlanDocument;

/// What building one item came to.
#[derive(Serialize, Deserialize)]
pub(super) struct Finished {
    /// To its own file, and to a skill's cases, queries and recordings.
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
    /// Its cases had the model.
    pub was_live: bool,
    /// What [`wishes`] was when it was written.
    pub wishes: String,
}

/// All versions of a plan share one.
pub(super) fn checkpoint(
    job: &Job,
    snapshot: &Snapshot,
    plan: &PlanDocument,
    options: &Options,
) -> Checkpoint {
    Checkpoint::open(
        job,
        snapshot.root(),
        &json!(["build", plan.request_or_summary()]),
        options,
    )
}

/// Changes with all that the item is built from. A skill is tested with the other files that are
/// planned in its folder.
pub(super) fn key(snapshot: &Snapshot, item: &Item, items: &[Item]) -> String {
    let mut inputs = vec![item];
    if let Some(skill) = item.outline(snapshot.root()) {
        inputs.extend(items.iter().filter(|other| other.belongs_to(&skill)));
    }
    short_hash(json!(inputs).to_string().as_bytes())
}

/// Changes with the user's comments and answers. They are no part of the [`key`], since a comment on
/// one file would then pay for every file again.
pub(super) fn wishes(plan: &PlanDocument) -> String {
    let said = json!([plan.get("answers"), plan.get("comments")]);
    short_hash(said.to_string().as_bytes())
}

impl Finished {
    /// A file that cannot be read counts as none, and the item is built again.
    pub fn load(checkpoint: &Checkpoint, key: &str) -> Option<Self> {
        config::read_json(&checkpoint.file(key)).ok()?
    }

    pub fn save(&self, checkpoint: &Checkpoint, key: &str) {
        // The conversation's journal still has the calls.
        let _ = config::write_json(&checkpoint.file(key), self);
    }
}

/// The plan's files that a build would not write again.
pub fn already_built(job: &Job, snapshot: &Snapshot, plan: &PlanDocument) -> Vec<PathBuf> {
    let checkpoint = checkpoint(job, snapshot, plan, &Options::default());
    let items = blueprint::read_items(plan).unwrap_or_default();
    let is_built = |item: &&Item| checkpoint.file(&key(snapshot, item, &items)).exists();
    items
        .iter()
        .filter(is_built)
        .map(|item| item.path.clone())
        .collect()
}
