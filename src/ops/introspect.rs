//! Search skilldeck's docs, skills and source, and the project's files.

use crate::analysis::project::Snapshot;
pub use crate::analysis::search::introspect::Request;
use crate::analysis::search::introspect::{self, Answer, Filter, Indexed};
use crate::analysis::search::vectors::Vectors;
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;

/// The vectors of the named embedder, or else of the config's. `None` if search is by words only.
pub(super) fn open_vectors(job: &Job, embedder: Option<&str>) -> Result<Option<Vectors>> {
    Vectors::open(embedder, &job.home, &job.config, &job.events)
}

/// For the user, who may see every file. `embedder` takes the place of the config's.
pub async fn run(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request,
    embedder: Option<&str>,
) -> Result<Answer> {
    let vectors = open_vectors(job, embedder)?;
    let may_see = introspect::unfiltered();
    introspect::answer(snapshot, request, vectors.as_ref(), may_see).await
}

/// For a skill, from which some files are hidden.
pub async fn run_filtered(
    job: &Job,
    snapshot: &Snapshot,
    request: &Request,
    may_see: Filter,
) -> Result<Answer> {
    let vectors = open_vectors(job, None)?;
    introspect::answer(snapshot, request, vectors.as_ref(), may_see).await
}

/// Builds the vectors ahead of any search. Only what changed is embedded again.
pub async fn index(job: &Job, snapshot: &Snapshot, embedder: Option<&str>) -> Result<Indexed> {
    let Some(vectors) = open_vectors(job, embedder)? else {
        return Err(Kind::Usage.because(
            "search by words needs no index; for one by meaning give --embedder local, or set \
             `embedder` in your config",
        ));
    };
    introspect::index(snapshot, &vectors).await
}
