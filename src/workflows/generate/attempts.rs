//! The loop in which an agent writes one file: check its work, and send back what is wrong.

use std::path::Path;

use super::acceptance::AcceptanceTests;
use super::agent_session::AgentSession;
use super::resume::is_resumable;
use super::verify::verify;
use crate::base::failure::Result;
use crate::base::stage::Change;

/// Looks at the agent's file before the tests run, and gives its faults. It may amend the file.
pub type Inspect<'a> = &'a (dyn Fn(&AgentSession) -> Result<Vec<String>> + Sync);

/// When the agent's work is good enough.
pub struct Goal<'a> {
    /// The only file that may change. The stage must track it.
    pub file: &'a Path,
    /// The skill that is tested.
    pub skill: &'a Path,
    pub tests: &'a AcceptanceTests,
    pub inspect: Inspect<'a>,
}

/// Has the agent work until no fault is found, or it runs out of attempts. Gives the notes for the
/// reviewer.
pub async fn until_accepted(
    session: &mut AgentSession,
    message: String,
    goal: &Goal<'_>,
) -> Result<Vec<String>> {
    let earlier_changes = session.stage.changes();
    let content_before = session.stage.read(goal.file);
    let failure = match converse(session, message, goal, &earlier_changes).await {
        Ok(notes) => {
            session.written.insert(goal.file.to_owned());
            return Ok(notes);
        }
        Err(failure) => failure,
    };

    let is_reverted = revert_other_files(session, goal.file, &earlier_changes).is_ok();
    if !is_resumable(&failure) {
        session.forget_conversation();
        return Err(failure);
    }
    // What an interrupted agent has written is kept for review.
    let content = session.stage.read(goal.file);
    let has_written = content.is_some() && content != content_before;
    if is_reverted && has_written && (goal.inspect)(session).is_ok() {
        session.written.insert(goal.file.to_owned());
    }
    Err(failure)
}

async fn converse(
    session: &mut AgentSession,
    message: String,
    goal: &Goal<'_>,
    earlier_changes: &[Change],
) -> Result<Vec<String>> {
    session.send(message, None).await?;
    let mut attempt = 1;
    loop {
        revert_other_files(session, goal.file, earlier_changes)?;
        let mut faults = (goal.inspect)(session)?;
        if faults.is_empty() {
            let verdict = verify(session, goal.skill, goal.tests).await?;
            if verdict.faults.is_empty() {
                return Ok(verdict.notes);
            }
            faults = verdict.faults;
        }
        session.send_back(attempt, &faults, None).await?;
        attempt += 1;
    }
}

/// An agent must not pass by changing the tests, so every file but its own goes back to how it
/// stood when it began.
fn revert_other_files(
    session: &mut AgentSession,
    own_file: &Path,
    earlier_changes: &[Change],
) -> Result<()> {
    session.stage.revert_all_but(own_file)?;
    for change in earlier_changes {
        if change.path != own_file {
            session.stage.put(&change.path, change.new.as_deref())?;
        }
    }
    Ok(())
}
