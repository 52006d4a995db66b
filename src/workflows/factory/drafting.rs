//! The phases before the experiments: researchers study the materials, and the builder drafts.

use super::Factory;
use super::state::{Files, ResearchNotes};
use crate::analysis::check;
use crate::base::diagnostic::Severity;
use crate::base::disk::{self, slashed};
use crate::base::failure::{Kind, Result};
use crate::base::text::{excerpt, fenced, plain};
use crate::runtime::Job;
use crate::runtime::pool::{self, Task};
use crate::workflows::generate::agent_session::{AgentSession, not_written};

/// The materials are shared among at most this many.
pub const RESEARCHERS: usize = 4;
const RESEARCHER: &str = "factory-researcher";
const EXAMPLES_FOR_DRAFT: usize = 8;

impl Factory {
    pub(super) async fn research(&mut self) -> Result<()> {
        self.note_withheld_materials().await?;
        let factory = &*self;
        let materials = &self.state.brief.materials;
        let share_size = materials.len().div_ceil(RESEARCHERS).max(1);
        let mut tasks = Vec::new();
        for share in materials.chunks(share_size) {
            let paths: Vec<_> = share.iter().map(|path| slashed(path)).collect();
            let subject = paths.join(", ");
            let title = format!("studying {subject}");
            tasks.push(Task::new(title, move |job| factory.study(job, subject)));
        }
        self.state.dossier = pool::all(&self.job, self.job.parallelism, tasks).await?;
        Ok(())
    }

    async fn study(&self, job: Job, subject: String) -> Result<ResearchNotes> {
        let name = format!("research {subject}");
        let mut session = self.training_session(&job, RESEARCHER, &name).await?;
        let purpose = &self.state.brief.purpose;
        let message = format!("The skill's purpose: {purpose}\n\nStudy: {subject}");
        let notes = match session.send(message, None).await {
            Ok(notes) => plain(&notes),
            Err(failure) if failure.kind == Kind::Limit => format!("No notes: {failure}"),
            Err(failure) => return Err(failure),
        };
        Ok(ResearchNotes { subject, notes })
    }

    /// Says in the ledger, once, which materials the researchers do not get.
    async fn note_withheld_materials(&mut self) -> Result<()> {
        let materials = &self.state.brief.materials;
        if materials.is_empty() {
            return Ok(());
        }
        let session = self
            .training_session(&self.job, RESEARCHER, "withheld")
            .await?;
        let withheld: Vec<_> = materials
            .iter()
            .flat_map(|path| self.snapshot.files_within(path))
            .filter(|file| !session.stage.root().join(file).exists())
            .map(|file| slashed(file))
            .collect();
        if withheld.is_empty() {
            return Ok(());
        }
        let decision = format!(
            "Withheld from study, as tests or for quoting a held-out case: {}.",
            excerpt(&withheld.join(", "), 600)
        );
        let mut entries = self.state.ledger.iter();
        if !entries.any(|entry| entry.ends_with(&decision)) {
            self.state.record_decision(&decision);
        }
        Ok(())
    }

    pub(super) async fn draft(&mut self) -> Result<()> {
        // An existing skill is its own first draft.
        if !self.state.original.is_empty() {
            return Ok(());
        }
        self.state.draft = self.write_draft().await?;
        self.state.best = self.state.draft.clone();
        self.state
            .record_decision("Drafted the skill; it passes `check`.");
        Ok(())
    }

    async fn write_draft(&self) -> Result<Files> {
        const JOURNAL_NAME: &str = "draft";
        let training = self.state.fold().training;
        let examples: Vec<_> = training
            .iter()
            .take(EXAMPLES_FOR_DRAFT)
            .map(|&case| self.state.brief.cases[case].text())
            .collect();
        let examples = fenced("cases", &examples.join("\n\n"));
        let message = format!("{}\n\nSome gold cases:\n{examples}", self.background());

        let mut session = self
            .training_session(&self.job, "factory-builder", JOURNAL_NAME)
            .await?;
        session.send(message, None).await?;
        let mut attempt = 1;
        loop {
            let faults = self.skill_faults(&session);
            if faults.is_empty() {
                return Ok(self.skill_files(&session));
            }
            if let Err(failure) = session.send_back(attempt, &faults, None).await {
                if failure.kind == Kind::InvalidResult {
                    self.forget_calls(JOURNAL_NAME);
                }
                return Err(failure);
            }
            attempt += 1;
        }
    }

    /// What every role that writes the skill is told first: its purpose, the rubric and the
    /// dossier.
    pub(super) fn background(&self) -> String {
        let brief = &self.state.brief;
        let mut text = format!(
            "The skill `{}`, at {}.\nIts purpose: {}\nIt is judged on:",
            brief.name, self.state.path, brief.purpose
        );
        for (name, dimension) in &brief.rubric {
            let weight = dimension.weight();
            text += &format!("\n- {name} (weight {weight}) {}", dimension.about());
        }
        for ResearchNotes { subject, notes } in &self.state.dossier {
            text += &format!("\n\n## Notes on {subject}\n{notes}");
        }
        text
    }

    /// The skill as a role left it: the files that it had, and new ones in its folder.
    pub(super) fn skill_files(&self, session: &AgentSession) -> Files {
        let root = session.stage.root();
        let mut files = Files::new();
        for file in disk::plain_files(root) {
            let Ok(path) = file.strip_prefix(root) else {
                continue;
            };
            let name = slashed(path);
            let is_the_skills = self.state.best.contains_key(&name)
                || (self.state.owns(path) && !self.snapshot.has(path));
            if is_the_skills
                && let Some(bytes) = session.stage.read(path)
                && let Ok(text) = String::from_utf8(bytes)
            {
                files.insert(name, text);
            }
        }
        files
    }

    /// What makes the skill unusable as a role left it.
    pub(super) fn skill_faults(&self, session: &AgentSession) -> Vec<String> {
        let path = &self.state.path;
        let name = &self.state.brief.name;
        let copy = session.snapshot();
        let Some(skill) = copy.at(path.as_ref()) else {
            return vec![not_written(path.as_ref())];
        };
        if skill.broken.is_none() && skill.name != *name {
            return vec![format!("the name must be `{name}`")];
        }
        check::skills(&copy, &[skill])
            .iter()
            .filter(|diagnostic| diagnostic.severity == Severity::Error)
            .map(ToString::to_string)
            .collect()
    }
}
