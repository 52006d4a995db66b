//! Where a repository stands, and what to deal with first.
//!
//! A [`Status`] has parts that take very different times to work out. `skilldeck status` waits for
//! all of them. The workbench shows each as it comes, and keeps each current by itself.

mod audits;
mod full_listings;
mod overview;
mod suites;
mod survey;

use std::sync::Arc;

pub use audits::{AuditSummary, Audits};
pub use full_listings::FullListing;
pub use overview::{Concern, Fact, Overview, Topic};
pub use suites::{KnownTriggers, Suites};
pub use survey::{Part, Survey};

use super::changes::{ChangeSet, HEAD};
use super::live::{Analysis, replay};
use super::usage;
use crate::analysis::cascade::Cascade;
use crate::analysis::check::causes::{self, Cause};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::Permissions;
use crate::base::failure::Result;
use crate::base::gitignore::repository_root;
use crate::runtime::Job;
use crate::supply::install::{self, Outdated};

/// A part that is `None` is not known yet. A clone is cheap.
#[derive(Clone, Default)]
pub struct Status {
    /// Of the errors and warnings, the most urgent first.
    pub causes: Option<Vec<Arc<Cause>>>,
    pub suites: Option<Suites>,
    pub audits: Option<Arc<AuditSummary>>,
    /// The error says why there is nothing to compare with.
    pub changes: Option<Result<ChangeSet, String>>,
    pub outdated: Vec<Arc<Outdated>>,
    pub full_listings: Arc<[FullListing]>,
    /// Only the workbench fills it in, and only once the user has allowed their logs to be read.
    pub usage: Option<Arc<usage::Report>>,
}

impl Status {
    pub fn change_set(&self) -> Option<&ChangeSet> {
        self.changes.as_ref()?.as_ref().ok()
    }
}

/// It replays the cases only if the user trusts the folder. Otherwise it runs none of the project's
/// code, and goes by the last verdicts.
pub async fn run(job: &Job, analysis: &Analysis) -> Result<Status> {
    let snapshot = &analysis.snapshot;
    let mut suites = Suites::as_last_run(snapshot);
    let replayed = replay::run(job.clone(), snapshot.clone(), None).await?;
    for tested in replayed.iter().flatten() {
        suites.take_run(tested);
    }
    let mut audits = Audits::default();
    audits.audit(snapshot, &own_skills(snapshot).collect::<Vec<_>>());
    Ok(Status {
        causes: Some(causes_of(analysis)),
        suites: Some(suites),
        audits: Some(Arc::new(audits.summary(snapshot))),
        changes: Some(changes_since(snapshot, HEAD)),
        outdated: outdated(job, snapshot, |_| true).await,
        full_listings: full_listings::find(snapshot, job.home.environment).into(),
        usage: None,
    })
}

/// Without those of the user's own folders, which are the same in every project.
pub fn own_skills(snapshot: &Snapshot) -> impl Iterator<Item = &Arc<Skill>> {
    snapshot.skills().filter(|skill| skill.scope != Scope::User)
}

fn causes_of(analysis: &Analysis) -> Vec<Arc<Cause>> {
    let causes = causes::group(&analysis.snapshot, &analysis.diagnostics());
    causes.into_iter().map(Arc::new).collect()
}

fn changes_since(snapshot: &Snapshot, revision: &str) -> Result<ChangeSet, String> {
    if repository_root(snapshot.root()).is_none() {
        return Err("this is not a git repository".into());
    }
    ChangeSet::read(snapshot, revision).map_err(|failure| {
        if revision == HEAD && failure.message.contains("single revision") {
            "there is no commit yet".into()
        } else {
            failure.message
        }
    })
}

/// The outdated copies of the skills that `is_wanted` picks.
async fn outdated(
    job: &Job,
    snapshot: &Snapshot,
    is_wanted: impl Fn(&Skill) -> bool,
) -> Vec<Arc<Outdated>> {
    let permissions = Permissions::load(&job.home, snapshot.root());
    let is_trusted = permissions.is_ok_and(|it| it.trusted);
    // An export runs the skill's middleware, to see what that adds to the prompt.
    let runs_own_code = |skill: &Arc<Skill>| {
        let steps = Cascade::resolve(snapshot, skill).middleware;
        steps.iter().any(|step| step.skill.scope != Scope::Library)
    };
    let may_compare =
        |skill: &Arc<Skill>| is_wanted(skill) && (is_trusted || !runs_own_code(skill));
    let copies = install::outdated(job, snapshot, may_compare).await;
    copies.into_iter().map(Arc::new).collect()
}
