//! How the factory calls on its roles: with their calls journalled, and held-out cases out of
//! reach.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use super::Factory;
use super::state::Files;
use crate::analysis::cases;
use crate::analysis::profile::tools::Selector;
use crate::analysis::skill::strings;
use crate::base::disk::slashed;
use crate::base::failure::Result;
use crate::eval::recording;
use crate::model::replay::{Placeholder, ReplayModel, ReplayOptions};
use crate::runtime::{self, Attachment, Job};
use crate::workflows::generate::agent_session::AgentSession;
use crate::workflows::generate::briefing::{Focus, Topic};

/// The role that makes one edit. Measuring uses a copy opened for it, too.
pub const EDITOR: &str = "autoresearch";

/// What was read from a role's answer, or why the answer was refused.
pub type Reading<T> = Result<T, String>;

/// A message to a role that has no tools.
pub struct Consultation<'a> {
    pub role: &'a str,
    pub journal_name: &'a str,
    pub message: &'a str,
    /// The journal does not match answers by it.
    pub attachment: Attachment,
}

impl<'a> Consultation<'a> {
    pub fn new(role: &'a str, journal_name: &'a str, message: &'a str) -> Self {
        Self {
            role,
            journal_name,
            message,
            attachment: Attachment::default(),
        }
    }
}

impl Factory {
    /// The job, with its calls kept in the journal under a name. `copy` is a temporary folder that
    /// they may mention.
    pub(super) fn journalled(&self, job: &Job, name: &str, copy: Option<&Path>) -> Result<Job> {
        let file = self.journal.file(name);
        let placeholder = copy.map(|copy| Placeholder {
            mark: "{{work}}",
            path: slashed(copy),
        });
        let replay = ReplayModel::new(ReplayOptions {
            live: Some(job.model("the factory")),
            recorded: recording::load(&file)?,
            placeholders: Vec::from_iter(placeholder),
            journal: Some(file),
            ..ReplayOptions::default()
        });
        Ok(Job {
            model: Some(Ok(Arc::new(replay))),
            ..job.clone()
        })
    }

    /// Resuming then asks afresh, and does not replay answers that led nowhere.
    pub(super) fn forget_calls(&self, name: &str) {
        let _ = fs::remove_file(self.journal.file(name));
    }

    /// Asks a role that has no tools, and once more if `read` refuses its answer.
    pub(super) async fn ask<T>(
        &self,
        job: &Job,
        question: Consultation<'_>,
        read: impl Fn(&str) -> Reading<T>,
    ) -> Result<Reading<T>> {
        let Consultation {
            role,
            journal_name,
            message,
            attachment,
        } = question;
        let job = self.journalled(job, journal_name, None)?;
        let answer =
            runtime::consult_with(&job, role, message.to_owned(), attachment.clone()).await?;
        let why = match read(&answer) {
            Ok(value) => return Ok(Ok(value)),
            Err(why) => why,
        };
        let message = format!("{message}\n\nAn earlier answer was refused: {why}");
        let reading = read(&runtime::consult_with(&job, role, message, attachment).await?);
        if reading.is_err() {
            self.forget_calls(journal_name);
        }
        Ok(reading)
    }

    /// A journalled session for a role that studies or edits the best version so far. It can see
    /// only the training cases.
    pub(super) async fn training_session(
        &self,
        job: &Job,
        role: &str,
        journal_name: &str,
    ) -> Result<AgentSession> {
        let mut hidden = self.state.fold().validation;
        hidden.extend(&self.state.test);
        let mut session = self.open_copy(job, role, &self.state.best, &hidden).await?;
        session.job = self.journalled(&session.job, journal_name, Some(session.stage.root()))?;
        Ok(session)
    }

    /// A copy of the project with this `version` of the skill, and no trace of the cases in
    /// `hidden`. The role has no shell, and can run no other skill.
    pub(super) async fn open_copy(
        &self,
        job: &Job,
        role: &str,
        version: &Files,
        hidden: &[usize],
    ) -> Result<AgentSession> {
        let mut job = job.clone();
        job.denied
            .extend(["shell", "#run", "#generate"].map(Selector::parse));
        let case_files: Vec<_> = hidden
            .iter()
            .flat_map(|&case| strings(&self.state.brief.cases[case].files))
            .map(|file| file.trim_start_matches(['.', '/']))
            .collect();
        let is_withheld = |path: &Path| {
            self.is_always_withheld(path)
                || case_files.iter().any(|file| path.ends_with(file))
                || self.quotes_a_case(path, hidden)
        };
        let mut session =
            AgentSession::open_without(&job, &self.snapshot, role, &is_withheld).await?;
        session.focus = Focus::on(&[Topic::Portable, Topic::Writing]);
        for (path, text) in version {
            session.stage.put(path.as_ref(), Some(text.as_bytes()))?;
        }
        Ok(session)
    }

    /// Any skill's tests, the brief's file, and the skill's files as they were before the build.
    fn is_always_withheld(&self, path: &Path) -> bool {
        let owners = self.snapshot.owners(path);
        let name = slashed(path);
        owners.iter().any(|skill| cases::is_test_file(skill, path))
            || self.state.brief_file.as_ref() == Some(&name)
            || self.state.original.contains_key(&name)
    }

    fn quotes_a_case(&self, path: &Path, cases: &[usize]) -> bool {
        let text = self.snapshot.read(path);
        text.is_ok_and(|text| !self.state.brief.quoted_in(&text, cases).is_empty())
    }
}
