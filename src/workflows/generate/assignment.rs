//! What compile, decompile and revise share: one agent, set to work on one skill.

use std::path::Path;
use std::sync::Arc;

use serde_json::json;

use super::Options;
use super::acceptance::AcceptanceTests;
use super::agent_session::AgentSession;
use super::attempts::{self, Goal, Inspect};
use super::briefing::Focus;
use super::resume::Checkpoint;
use crate::analysis::cascade::Cascade;
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::slashed;
use crate::base::failure::Result;
use crate::base::stage::Proposal;
use crate::eval::estimate::Estimate;
use crate::eval::spending::Approval;
use crate::eval::{recording, suite};
use crate::runtime::Job;

pub const REVISE_AGENT: &str = "revise-agent";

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
    pub file: &'a Path,
    /// A folder whose files may change too.
    pub folder: Option<&'a Path>,
    /// The skill that is tested afterwards.
    pub skill: &'a Path,
}

pub struct Produced {
    pub proposal: Proposal,
    /// Whether the skill has cases, and each of them was run on the result.
    pub is_tested: bool,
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
        checkpoint.keep_answers(&mut session.job);
        let cascade = Cascade::resolve(snapshot, skill);
        let involved: Vec<_> = cascade.involved().cloned().collect();
        let journal = checkpoint.journal(&recording::fingerprint(snapshot, &involved));
        if journal.is_resuming() {
            checkpoint.announce(job);
        }
        session.focus = Focus::on_skill(&cascade);
        session.begin_conversation(journal.clone());

        // Only a revision is compared with how the cases go today, so only for one is that paid.
        let runs_old_skill = options.test && agent == REVISE_AGENT;
        let tester = if runs_old_skill {
            job.clone()
        } else {
            job.silent_without_model()
        };
        if options.test || options.live {
            announce_tests(job, snapshot, skill, if runs_old_skill { 2 } else { 1 }).await?;
        }
        let mut tests = AcceptanceTests::of_cases(&session, &tester, skill).await?;
        tests.is_live = options.test;
        if options.live {
            tests.add_baseline(&mut session, skill, &journal).await?;
        }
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
    ) -> Result<Produced> {
        let goal = Goal {
            file: deliverable.file,
            folder: deliverable.folder,
            skill: deliverable.skill,
            tests: &self.tests,
            inspect,
        };
        let title = deliverable.title;
        match attempts::until_accepted(&mut self.session, deliverable.message, &goal).await {
            Ok(verification) => Ok(Produced {
                proposal: Proposal {
                    title,
                    notes: [verification.notes, self.tests.notes.clone()].concat(),
                    changes: self.session.stage.changes(),
                    ..Proposal::default()
                },
                is_tested: verification.is_tested,
            }),
            Err(failure) => Err(self.checkpoint.interrupt(&self.session, &title, failure)),
        }
    }
}

/// Shows what running the skill's cases this many times may cost, and asks if that is much.
async fn announce_tests(
    job: &Job,
    snapshot: &Snapshot,
    skill: &Arc<Skill>,
    times: usize,
) -> Result<()> {
    let selected = suite::select_cases(snapshot, std::slice::from_ref(skill), None)?;
    let estimate = Estimate::of_cases(job, snapshot, &selected, times);
    Approval::of(job).confirm(job, estimate).await
}
