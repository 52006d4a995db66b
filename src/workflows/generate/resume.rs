//! Keeps an agent's paid work when its run does not end well: the finished calls, from which the
//! same request goes on, and the files written so far, which wait for review.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Options;
use super::agent_session::AgentSession;
use super::answers::Answers;
use crate::base::config::Home;
use crate::base::disk;
use crate::base::event::Speaker;
use crate::base::failure::{Failure, Kind, Result};
use crate::base::stage::Proposal;
use crate::base::stage::store::Store;
use crate::base::text::short_hash;
use crate::eval::journal::Journal;
use crate::runtime::Job;

/// Whether going on could end otherwise. An agent that gave up would only give up again on the same
/// answers.
pub(super) fn is_resumable(failure: &Failure) -> bool {
    matches!(
        failure.kind,
        Kind::Provider | Kind::NoModel | Kind::Limit | Kind::Budget | Kind::Cancelled | Kind::Io
    )
}

/// The saved progress of one request. It lies in the user's data folder, since replaying it runs
/// tools and a repository must not be able to ship one. It does not depend on the model, so another
/// can take over.
pub struct Checkpoint {
    home: Home,
    root: PathBuf,
    /// Holds the journals.
    folder: PathBuf,
}

impl Checkpoint {
    /// `request` is all that the user asked for; its hash finds the checkpoint again. With
    /// `options.fresh`, the checkpoint starts empty.
    pub(super) fn open(job: &Job, root: &Path, request: &Value, options: &Options) -> Self {
        let name = short_hash(request.to_string().as_bytes());
        let checkpoint = Self {
            home: job.home.clone(),
            root: root.to_owned(),
            folder: job.home.project_data(root).join("generating").join(name),
        };
        if options.fresh {
            checkpoint.discard();
        }
        checkpoint
    }

    /// The journal of one conversation. It is found again only with the same `inputs`, which stand
    /// for the files that it works on.
    pub(super) fn journal(&self, inputs: &str) -> Journal {
        Journal::at(self.folder.join(short_hash(inputs.as_bytes())))
    }

    /// Has the job remember the user's answers, for as long as the calls are kept.
    pub(super) fn keep_answers(&self, job: &mut Job) -> Answers {
        Answers::keep(job, self.file("answers"))
    }

    /// A file that is kept with the calls.
    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.json"))
    }

    /// Tells the user if there is something to resume.
    pub(super) fn announce(&self, job: &Job) {
        if self.has_calls() {
            let notice = "resuming an interrupted run; its finished calls are not made again \
                          (--fresh starts over)";
            job.events.say(Speaker::Notice, notice);
        }
    }

    /// Forgets the finished calls.
    pub fn discard(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }

    /// The result takes the place of any unfinished one. The calls are forgotten only once it is
    /// safe on disk.
    pub(super) fn finish(&self, proposal: Proposal) -> Proposal {
        self.withdraw_unfinished();
        if proposal.changes.is_empty() || self.store().save_pending(&proposal).is_ok() {
            self.discard();
        }
        proposal
    }

    /// For a result with parts missing. It waits for review until a fuller one takes its place, and
    /// the calls are kept.
    pub(super) fn finish_in_part(&self, proposal: Proposal) -> Proposal {
        if !proposal.changes.is_empty() {
            let _ = self.hold_unfinished(&proposal);
        }
        proposal
    }

    /// Keeps what the agent wrote for review, and adds to the failure what is kept and how to go
    /// on.
    pub(super) fn interrupt(
        &self,
        session: &AgentSession,
        title: &str,
        mut failure: Failure,
    ) -> Failure {
        if failure.kind == Kind::Cancelled {
            return failure;
        }
        let mut advice = Vec::new();
        if let Some(proposal) = unfinished_proposal(session, title, &failure) {
            advice.push(match self.hold_unfinished(&proposal) {
                Ok(()) => "What was written so far waits for review: `skilldeck apply`, or \
                           `: review` in the workbench"
                    .to_owned(),
                Err(cause) => format!("What was written so far cannot be kept: {cause}"),
            });
        }
        if self.has_calls() {
            let how = "The same command, without --fresh, goes on from the calls that finished";
            advice.push(how.to_owned());
        }
        if !advice.is_empty() {
            let cause = failure.message.trim_end_matches('.');
            failure.message = format!("{cause}. {}.", advice.join(". "));
        }
        failure
    }

    fn has_calls(&self) -> bool {
        disk::plain_files(&self.folder).next().is_some()
    }

    fn store(&self) -> Store<'_> {
        Store {
            home: &self.home,
            root: &self.root,
        }
    }

    /// A file that holds the path of the unfinished proposal, if one waits. It outlives `discard`.
    fn pointer_file(&self) -> PathBuf {
        self.folder.with_extension("unfinished")
    }

    fn hold_unfinished(&self, proposal: &Proposal) -> Result<()> {
        self.withdraw_unfinished();
        let held = self.store().save_pending(proposal)?;
        disk::write_atomic(&self.pointer_file(), held.to_string_lossy().as_bytes())
    }

    fn withdraw_unfinished(&self) {
        if let Ok(held) = fs::read_to_string(self.pointer_file()) {
            // The user may have applied or discarded it already.
            let _ = fs::remove_file(held);
            let _ = fs::remove_file(self.pointer_file());
        }
    }
}

/// `None` if the agent has written nothing.
fn unfinished_proposal(session: &AgentSession, title: &str, failure: &Failure) -> Option<Proposal> {
    let mut changes = session.stage.changes();
    changes.retain(|change| session.written.contains(&change.path));
    if changes.is_empty() {
        return None;
    }
    let note = format!("The agent was stopped, so this may be incomplete and untested: {failure}");
    Some(Proposal {
        title: format!("unfinished {title}"),
        notes: vec![note],
        changes,
        ..Proposal::default()
    })
}
