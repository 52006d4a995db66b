//! A conversation with a skill. It is saved as it grows, goes on after a stop or a restart, and can
//! branch at any of the user's turns. Each turn runs under the skill as it is then.
//!
//! Invariant: its lines only grow. Taking a turn back makes a new conversation.

mod record;
mod saved;
mod scratch;
mod sending;
mod turns;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard};

use crate::analysis::project::Snapshot;
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::Home;
use crate::base::disk;
use crate::base::event::{self, Event};
use crate::base::failure::{Kind, Result};
use crate::base::stage::Proposal;
use crate::base::sync::lock;
use crate::eval::new_case;
use crate::model::Message;
use crate::runtime::awaits_answer;
use crate::runtime::log::{self, SavedRun};
pub use crate::runtime::log::{Folder, Opening};
use record::Record;
pub use saved::{Summary, find, is_own, last_with, list};
pub use scratch::{ScratchFolder, new_folder};
pub use turns::{TurnKind, UserTurn};

/// Clones are the same conversation.
#[derive(Clone)]
pub struct Conversation {
    home: Home,
    root: PathBuf,
    record: Arc<Mutex<Record>>,
}

/// What a conversation waits for, while no turn runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// No model has been sent anything.
    New,
    /// The model has had its say.
    Answered,
    /// It was cut short at a question to the user.
    Asking,
    /// It was cut short elsewhere.
    Stopped,
}

/// How a conversation names its skill: by its path, which a namesake does not share.
pub fn reference_of(skill: &Skill) -> String {
    match skill.scope {
        Scope::Library => skill.name.clone(),
        _ => disk::slashed(&skill.path),
    }
}

impl Conversation {
    /// Nothing is saved until the first turn. `title` is the skill's name.
    pub fn new(home: &Home, root: &Path, title: &str, opening: Opening) -> Self {
        Self::of(home, root, Record::new(title, opening))
    }

    fn of(home: &Home, root: &Path, record: Record) -> Self {
        Self {
            home: home.clone(),
            root: root.to_owned(),
            record: Arc::new(Mutex::new(record)),
        }
    }

    /// Takes up a saved run again.
    pub fn resume(home: &Home, root: &Path, path: &Path, saved: SavedRun) -> Result<Self> {
        let Some(opening) = saved.header.opening else {
            return Err(Kind::Usage.because(format!(
                "{} holds no conversation, so it can be read but not continued",
                disk::file_name(path)
            )));
        };
        if !is_own(home, path) {
            return Err(Kind::Usage.because(format!(
                "{} was not saved by you on this machine, so it can be read but not continued",
                disk::file_name(path)
            )));
        }
        let mut record = Record::new(&saved.header.title, opening);
        for line in saved.lines {
            if let log::Line::Event(Event::Begin { span, .. }) = &line {
                event::reserve_spans(*span);
            }
            record.push(line);
        }
        record.was_saved_in(path, saved.bytes);
        Ok(Self::of(home, root, record))
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        lock(&self.record)
    }

    /// The skill's name.
    pub fn title(&self) -> String {
        self.record().title.clone()
    }

    pub fn opening(&self) -> Opening {
        self.record().opening.clone()
    }

    /// The file that holds it, once there is one.
    pub fn file(&self) -> Option<PathBuf> {
        self.record().saved.as_ref().map(|saved| saved.path.clone())
    }

    /// Whether this file holds the conversation, and nothing that another process has added.
    pub fn is_all_of(&self, file: &Path) -> bool {
        self.record().is_all_of(file)
    }

    /// How often the model's messages have grown.
    pub fn steps(&self) -> usize {
        let record = self.record();
        record
            .lines
            .iter()
            .filter(|line| matches!(line, log::Line::Messages { .. }))
            .count()
    }

    pub fn events(&self) -> Vec<Event> {
        log::events_in(&self.record().lines)
    }

    pub fn stage(&self) -> Stage {
        let record = self.record();
        match record.messages.last() {
            None => Stage::New,
            Some(Message::Assistant(turn)) if turn.calls.is_empty() => Stage::Answered,
            _ if awaits_answer(&record.messages) => Stage::Asking,
            // A result that is handed in by a call ends in that call's result.
            _ if record.last_result.is_some() => Stage::Answered,
            _ => Stage::Stopped,
        }
    }

    /// Whether its last turn ended well.
    pub fn has_result(&self) -> bool {
        self.record().last_result.is_some()
    }

    /// The skill as it is now. One that has moved is found by its name.
    pub fn skill(&self, snapshot: &Snapshot) -> Result<Arc<Skill>> {
        let record = self.record();
        // A namesake in the project would run without the limits of its source's tier.
        if record.opening.reference.starts_with("vault:") {
            let message =
                "a conversation with a vaulted skill goes on only with `skilldeck run --continue`";
            return Err(Kind::Usage.because(message));
        }
        let by_path = snapshot.find(&record.opening.reference);
        by_path.or_else(|_| snapshot.find(&record.title)).cloned()
    }

    /// Whether the last turn ran under a file with this path.
    pub fn depends_on(&self, path: &Path) -> bool {
        self.record().skill_files.contains_key(&disk::slashed(path))
    }

    pub fn folder(&self) -> Folder {
        self.record().opening.folder.clone()
    }

    pub fn work_in(&self, folder: Folder) {
        let mut record = self.record();
        if record.opening.folder != folder {
            record.opening.folder = folder;
            // Its header has the old one, so it goes on in a new file.
            record.opening.is_branch |= record.saved.take().is_some();
        }
    }

    pub fn scratch(&self) -> Option<ScratchFolder> {
        match &self.record().opening.folder {
            Folder::Scratch(name) => Some(ScratchFolder::named(&self.home, &self.root, name)),
            Folder::Project | Folder::Chosen(_) => None,
        }
    }

    /// The user's messages and answers, the oldest first.
    pub fn user_turns(&self) -> Vec<UserTurn> {
        turns::of(&self.record().lines)
    }

    /// A new conversation that is this one as it was just before `turn`. If this one works in a
    /// scratch folder, the branch gets one of its own, with the files of that moment.
    pub fn branch(&self, turn: &UserTurn) -> Result<Self> {
        let mut opening = self.opening();
        opening.is_branch = true;
        let own_scratch = self.scratch();
        if own_scratch.is_some() {
            opening.folder = new_folder();
        }
        let mut record = Record::new(&self.title(), opening);
        for line in &self.record().lines[..turn.line] {
            record.push(line.clone());
        }
        record.skill_files = turn.skill_files.clone();
        let branch = Self::of(&self.home, &self.root, record);
        if let (Some(from), Some(to)) = (own_scratch, branch.scratch())
            && !from.copy_as_it_was(turn.messages_before, &to)?
        {
            branch.record().add_notice(
                "the scratch folder was too large to keep, so this branch starts with an empty one",
            );
        }
        Ok(branch)
    }

    /// A new conversation in a scratch folder, in which an ordinary agent gets the same request.
    pub fn without_skill(&self) -> Self {
        let opening = Opening {
            folder: new_folder(),
            is_without_skill: true,
            is_branch: false,
            ..self.opening()
        };
        Self::new(&self.home, &self.root, &self.title(), opening)
    }

    /// Adds a test case that holds the whole conversation.
    pub fn to_case(&self, snapshot: &Snapshot) -> Result<Proposal> {
        let skill = self.skill(snapshot)?;
        let scratch = self.scratch();
        let exchange = turns::exchange(&self.record(), scratch.as_ref())?;
        new_case::from_exchange(snapshot, &skill, &exchange)
    }
}
