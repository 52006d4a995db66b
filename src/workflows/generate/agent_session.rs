//! One agent at work in a copy of the project, and the conversation with it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::briefing::{self, Focus};
use crate::analysis::project::Snapshot;
use crate::analysis::skill::Skill;
use crate::base::disk::slashed;
use crate::base::encoding::decode;
use crate::base::event::{AgentState, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Stage;
use crate::base::sync::blocking;
use crate::base::text::excerpt;
use crate::eval::journal::Journal;
use crate::eval::{recording, suite};
use crate::model::Message;
use crate::model::replay::{Placeholder, ReplayModel, ReplayOptions};
use crate::runtime::{self, Input, Job, RunEnv};

/// How often an agent may hand in its work.
pub const ATTEMPTS: usize = 3;
const MOST_FAULTS_SENT: usize = 20;

/// Stands for the copy's folder in a journal. It must be text that no skill has, since replaying
/// replaces it.
const COPY_PLACEHOLDER: &str = "{{skilldeck working copy}}";

pub struct AgentSession {
    pub job: Job,
    /// The copy, which is all that the agent's tools can change.
    pub stage: Stage,
    /// The real project.
    pub project: Snapshot,
    /// What of its guides and tools the agent gets with the next message.
    pub focus: Focus,
    /// The files that hold the agent's work, finished or not.
    pub(super) written: BTreeSet<PathBuf>,
    agent: Arc<Skill>,
    conversation: Conversation,
}

#[derive(Default)]
struct Conversation {
    /// The first message, once it is sent.
    opening: Option<String>,
    history: Arc<Mutex<Vec<Message>>>,
    /// Where its calls are kept.
    journal: Option<Journal>,
    messages_sent: usize,
}

impl AgentSession {
    /// Copies the project for the skill named `agent`. It fails at once if there is no model.
    pub async fn open(job: &Job, project: &Snapshot, agent: &str) -> Result<Self> {
        job.model(&format!("`{agent}`"))?;
        Self::open_without(job, project, agent, &|_| false).await
    }

    /// The files that `is_withheld` picks are not in the copy, so no tool can reach them.
    pub async fn open_without(
        job: &Job,
        project: &Snapshot,
        agent: &str,
        is_withheld: &(dyn Fn(&Path) -> bool + Sync),
    ) -> Result<Self> {
        let Some(agent) = project.named(agent) else {
            return Err(Kind::NotFound.because(format!("there is no skill `{agent}`")));
        };
        let mut files = files_to_copy(project);
        files.retain(|path| !is_withheld(path));
        let root = project.root().to_owned();
        let stage = blocking(move || Stage::copy(&root, files.iter().map(|path| &**path))).await?;
        Ok(Self {
            job: job.clone(),
            stage,
            project: project.clone(),
            focus: Focus::default(),
            written: BTreeSet::new(),
            agent: agent.clone(),
            conversation: Conversation::default(),
        })
    }

    /// The copy as it stands.
    pub fn snapshot(&self) -> Snapshot {
        self.project.read_again(self.stage.root())
    }

    /// Changes a file of cases or queries in the copy, in its own encoding. `edit` gets its text, if
    /// it exists.
    pub(super) fn edit_json(
        &mut self,
        file: &Path,
        edit: impl FnOnce(Option<&str>) -> Result<String, String>,
    ) -> Result<()> {
        let name = slashed(file);
        self.stage.track(file);
        let old = self.stage.read(file).as_deref().map(decode).transpose();
        let old = old.map_err(|invalid| Kind::Config.because(invalid.in_file(&name)))?;
        let text = edit(old.as_ref().map(|old| old.text.as_str()))
            .map_err(|why| Kind::Config.because(format!("{name}, {why}")))?;
        let bytes = match &old {
            Some(old) => old.encode(&text),
            None => text.into_bytes(),
        };
        self.stage.put(file, Some(&bytes))
    }

    /// For tests that run in the copy, under the real project's permissions.
    pub(super) fn suite_options(&self) -> suite::Options {
        suite::Options {
            project: Some(self.project.root().to_owned()),
            ..suite::Options::default()
        }
    }

    /// The next message begins a conversation, which replays the calls that the journal has and
    /// adds the rest to it.
    pub(super) fn begin_conversation(&mut self, journal: Journal) {
        self.conversation = Conversation {
            journal: Some(journal),
            ..Conversation::default()
        };
    }

    /// Says how far the work on one file has come. `Executing` is writing, and `Reporting` is the
    /// check of what was written.
    pub(super) fn report(&self, task: &str, state: AgentState) {
        self.job.events.agent(&self.agent.name, task, state);
    }

    /// The next run begins this conversation anew.
    pub(super) fn forget_conversation(&self) {
        if let Some(journal) = &self.conversation.journal {
            journal.discard();
        }
    }

    /// A file of the journal, for the calls that follow the latest message.
    pub(super) fn journal_file(&self, name: &str) -> Option<PathBuf> {
        let journal = self.conversation.journal.as_ref()?;
        let number = self.conversation.messages_sent;
        Some(journal.file(&format!("message {number} {name}")))
    }

    /// Sends the agent a message, and gives its answer. `returns` is a schema for the answer.
    pub async fn send(&mut self, message: String, returns: Option<&Value>) -> Result<Value> {
        let agent = match returns {
            Some(returns) => Arc::new(self.agent.with_field("returns", returns.clone())),
            None => self.agent.clone(),
        };
        self.conversation.messages_sent += 1;
        let mut job = self.journalled_job(&message)?;
        job.denied.extend(self.focus.denials());
        let mut input = Input {
            args: json!({"knowledge": briefing::guides(&self.project, &agent, &self.focus)?}),
            history: Some(self.conversation.history.clone()),
            ..Input::default()
        };
        match self.conversation.opening {
            None => self.conversation.opening = Some(message),
            Some(_) => input.reply = Some(message),
        }
        input.request = self.conversation.opening.clone();
        let run_env = RunEnv {
            project: self.project.root().to_owned(),
            ..RunEnv::project(&self.snapshot())
        };
        runtime::run(&job, run_env, &agent, input).await
    }

    /// Sends back what is wrong with an attempt, counted from 1, or gives up after the last.
    pub async fn send_back(
        &mut self,
        attempt: usize,
        faults: &[String],
        returns: Option<&Value>,
    ) -> Result<Value> {
        let mut listed = String::new();
        for fault in faults.iter().take(MOST_FAULTS_SENT) {
            listed += &format!("\n- {}", excerpt(fault, 600));
        }
        if attempt >= ATTEMPTS {
            return Err(Kind::InvalidResult.because(format!(
                "`{}` gave up after {ATTEMPTS} attempts:{listed}",
                self.agent.name
            )));
        }
        let first = excerpt(&faults[0], 200);
        let notice = format!("attempt {attempt} of {ATTEMPTS} failed: {first}");
        self.job.events.say(Speaker::Notice, &notice);
        let message =
            format!("skilldeck checked your work, and it does not pass yet. Mend this:{listed}");
        self.send(message, returns).await
    }

    /// The job for the answer to one message. Its calls are found again by the message's place in
    /// the conversation and not by its text, which lists the project's other files and so changes
    /// with edits that do not matter.
    fn journalled_job(&self, message: &str) -> Result<Job> {
        let Some(file) = self.journal_file("answer") else {
            return Ok(self.job.clone());
        };
        let recorded = recording::load(&file)?;
        // Replayed turns do not count towards the limit, or a run that reached it could never go
        // on.
        let mut config = (*self.job.config).clone();
        config.limits.agent_turns += recorded.first().map_or(0, |first| first.turns.len());

        let copy = Placeholder {
            mark: COPY_PLACEHOLDER,
            path: slashed(self.stage.root()),
        };
        let replay = ReplayModel::new(ReplayOptions {
            live: self.job.model.clone(),
            recorded,
            placeholders: vec![copy],
            ignored_text: message.to_owned(),
            journal: Some(file),
            ..ReplayOptions::default()
        });
        Ok(Job {
            model: Some(Ok(Arc::new(replay))),
            config: Arc::new(config),
            ..self.job.clone()
        })
    }
}

/// The fault of an agent that has not written its file.
pub fn not_written(path: &Path) -> String {
    format!("{} was not written; use file-write", slashed(path))
}

fn files_to_copy(project: &Snapshot) -> Vec<Arc<Path>> {
    let mut files: Vec<_> = project.files_within(Path::new("")).cloned().collect();
    // A code skill cannot load without its imports, even those that the project does not list.
    let imports: BTreeSet<_> = project
        .skills()
        .flat_map(|skill| &skill.imports)
        .filter_map(|import| import.strip_prefix(project.root()).ok())
        .collect();
    for import in imports {
        if !project.has(import) {
            files.push(import.into());
        }
    }
    files
}
