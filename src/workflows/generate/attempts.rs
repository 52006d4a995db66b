//! The loop in which an agent writes one file: check its work, and send back what is wrong.

use std::path::Path;

use super::acceptance::AcceptanceTests;
use super::agent_session::AgentSession;
use super::resume::is_resumable;
use super::verify::{Verification, verify};
use crate::base::disk::slashed;
use crate::base::event::AgentState;
use crate::base::failure::Result;
use crate::base::stage::Change;

/// Looks at the agent's file before the tests run, and gives its faults. It may amend the file.
pub type Inspect<'a> = &'a (dyn Fn(&AgentSession) -> Result<Vec<String>> + Sync);

/// When the agent's work is good enough.
pub struct Goal<'a> {
    /// The stage must track it. Changes elsewhere are thrown away.
    pub file: &'a Path,
    /// A folder whose files may change too.
    pub folder: Option<&'a Path>,
    /// The skill that is tested.
    pub skill: &'a Path,
    pub tests: &'a AcceptanceTests,
    pub inspect: Inspect<'a>,
}

/// Has the agent work until no fault is found, or it runs out of attempts.
pub async fn until_accepted(
    session: &mut AgentSession,
    message: String,
    goal: &Goal<'_>,
) -> Result<Verification> {
    if let Some(folder) = goal.folder {
        session.stage.track_folder(folder);
    }
    let earlier_changes = session.stage.changes();
    let content_before = session.stage.read(goal.file);
    let failure = match converse(session, message, goal, &earlier_changes).await {
        Ok(verification) => {
            for recording in &verification.recordings {
                session.stage.redo(recording)?;
            }
            keep_for_review(session, goal);
            return Ok(verification);
        }
        Err(failure) => failure,
    };

    let is_reverted = revert_other_files(session, goal, &earlier_changes).is_ok();
    if !is_resumable(&failure) {
        session.forget_conversation();
        return Err(failure);
    }
    // What an interrupted agent has written is kept for review.
    let content = session.stage.read(goal.file);
    let has_written = content.is_some() && content != content_before;
    if is_reverted && has_written && (goal.inspect)(session).is_ok() {
        keep_for_review(session, goal);
    }
    Err(failure)
}

fn keep_for_review(session: &mut AgentSession, goal: &Goal<'_>) {
    session.written.insert(goal.file.to_owned());
    let changed = session
        .stage
        .changes()
        .into_iter()
        .map(|change| change.path);
    session
        .written
        .extend(changed.filter(|path| goal.covers(path)));
}

async fn converse(
    session: &mut AgentSession,
    message: String,
    goal: &Goal<'_>,
    earlier_changes: &[Change],
) -> Result<Verification> {
    let task = slashed(goal.file);
    session.report(&task, AgentState::Executing);
    session.send(message, None).await?;
    let mut attempt = 1;
    loop {
        session.report(&task, AgentState::Reporting);
        revert_other_files(session, goal, earlier_changes)?;
        let mut faults = (goal.inspect)(session)?;
        if faults.is_empty() {
            let mut verification = verify(session, goal.skill, goal.tests).await?;
            faults.append(&mut verification.faults);
            if attempt == 1 {
                faults.append(&mut verification.blemishes);
            }
            if faults.is_empty() {
                verification.notes.append(&mut verification.blemishes);
                return Ok(verification);
            }
        }
        session.report(&task, AgentState::Executing);
        session.send_back(attempt, &faults, None).await?;
        attempt += 1;
    }
}

impl Goal<'_> {
    fn covers(&self, path: &Path) -> bool {
        path == self.file || self.folder.is_some_and(|folder| path.starts_with(folder))
    }
}

/// An agent must not pass by changing the tests, so every file but its own goes back to how it
/// stood when it began.
fn revert_other_files(
    session: &mut AgentSession,
    goal: &Goal<'_>,
    earlier_changes: &[Change],
) -> Result<()> {
    let mut own = vec![goal.file];
    if let Some(folder) = goal.folder {
        session.stage.track_folder(folder);
        own.push(folder);
    }
    session.stage.revert_all_but(&own)?;
    for change in earlier_changes.iter().filter(|it| !goal.covers(&it.path)) {
        session.stage.redo(change)?;
    }
    Ok(())
}
