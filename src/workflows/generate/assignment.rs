//! What compile, decompile and revise share: one agent, set to work on one skill.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::Options;
use super::acceptance::AcceptanceTests;
use super::agent_session::AgentSession;
use super::attempts::{self, Goal, Inspect};
use super::resume::Checkpoint;
use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::slashed;
use crate::base::failure::Result;
use crate::base::stage::Proposal;
use crate::eval::recording;
use crate::runtime::Job;

pub struct Assignment {
    pub session: AgentSession,
    pub tests: AcceptanceTests,
    pub checkpoint: Checkpoint,
}

/// What the agent is asked to write.
pub struct Deliverable<'a> {
    /// Of the proposal.
    pub title: String,
    /// The first message to the agent.
    pub message: String,
    /// The only file that may change.
    pub file: &'a Path,
    /// The skill that is tested afterwards.
    pub skill: &'a Path,
}

impl Assignment {
    /// Goes on from an interrupted run with the same options, unless the skill or its cascade has
    /// changed since.
    pub async fn open(
        job: &Job,
        snapshot: &Snapshot,
        agent: &str,
        skill: &Arc<Skill>,
        options: &Options,
    ) -> Result<Self> {
        let mut session = AgentSession::open(job, snapshot, agent).await?;
        let request = json!([
            agent,
            slashed(&skill.path),
            options.live,
            options.frontmatter_only,
            options.instructions
        ]);
        let checkpoint = Checkpoint::open(job, snapshot.root(), &request, options);
        let cascade = Cascade::resolve(snapshot, skill);
        let involved: Vec<_> = cascade.involved().cloned().collect();
        let journal = checkpoint.journal(&recording::fingerprint(snapshot, &involved));
        if journal.is_resuming() {
            checkpoint.announce(job);
        }
        let tests = if options.live {
            AcceptanceTests::with_baseline(job, snapshot, skill, &journal).await?
        } else {
            AcceptanceTests::of_cases(job, snapshot, skill).await?
        };
        session.begin_conversation(journal);
        Ok(Self {
            session,
            tests,
            checkpoint,
        })
    }

    /// Has the agent work until its file passes, and proposes the changes. The caller may amend the
    /// proposal, and then hands it to `Checkpoint::finish`.
    pub async fn produce(
        &mut self,
        deliverable: Deliverable<'_>,
        inspect: Inspect<'_>,
    ) -> Result<Proposal> {
        let goal = Goal {
            file: deliverable.file,
            skill: deliverable.skill,
            tests: &self.tests,
            inspect,
        };
        let title = deliverable.title;
        match attempts::until_accepted(&mut self.session, deliverable.message, &goal).await {
            Ok(notes) => Ok(Proposal {
                title,
                notes,
                changes: self.session.stage.changes(),
            }),
            Err(failure) => Err(self.checkpoint.interrupt(&self.session, &title, failure)),
        }
    }
}
