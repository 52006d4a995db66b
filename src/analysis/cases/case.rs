//! One test case, whatever format it was written in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Map, Value};

use super::Constraint;
use crate::base::diagnostic::Pos;

/// One test of a skill: its input, its surroundings, and what must hold afterwards.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub id: String,
    /// The file that it is written in.
    pub path: Arc<Path>,
    pub at: Pos,
    /// The other files that it was read from. Like `path`, they are hidden from the run.
    pub other_sources: Vec<PathBuf>,
    /// Who wrote it, if it says so: "model-written by …".
    pub source: Option<String>,

    /// A mistake in it. It fails without running.
    pub fault: Option<String>,
    /// What it needs that skilldeck cannot give. It is not run.
    pub unsupported: Option<String>,
    /// What its author may have meant, and the run leaves out.
    pub caveats: Vec<String>,

    pub prompt: Option<String>,
    /// The user's later messages, in a conversation.
    pub replies: Vec<String>,
    pub user: Option<SimulatedUser>,
    pub args: Value,
    /// Paths to copy into the scratch folder.
    pub files: Vec<String>,
    pub copies: Vec<FileCopy>,
    pub inline_files: Vec<InlineFile>,
    /// Shell commands that prepare the scratch folder.
    pub setup: Vec<String>,
    /// By a tool's name, the result to give instead of calling it.
    pub mocks: Map<String, Value>,
    pub timeout_seconds: Option<u64>,

    /// Whether an agent should choose the skill for this request, if the case says.
    pub should_trigger: Option<bool>,
    /// The skills that it would be right to choose, as the case names them.
    pub expected_skills: Vec<String>,
    /// The model is offered the skills that a user would have, and is not handed this one.
    pub offers_catalogue: bool,
    pub plugin: Option<Plugin>,

    /// What code checks.
    pub constraints: Vec<Constraint>,
    /// Sentences that a model judges to be true or false of the run.
    pub assertions: Vec<String>,
    /// What the judge holds the result against: `expected_output`, or a rubric's items.
    pub rubric: Vec<String>,
    /// Files that the grader is shown even if the run did not change them.
    pub graded_files: Vec<String>,
    /// By a check's text, how much it counts in a comparison, where that is not 1.
    pub weights: BTreeMap<String, f64>,
}

/// A model plays the user, and answers what the skill asks.
#[derive(Clone, Debug, PartialEq)]
pub struct SimulatedUser {
    pub persona: String,
    /// What this user knows, and tells only when asked.
    pub facts: Vec<String>,
    /// The most messages that they send after the case's own.
    pub max_replies: usize,
}

impl SimulatedUser {
    const USUAL_MAX_REPLIES: usize = 5;

    pub fn new(persona: String) -> Self {
        Self {
            persona,
            facts: Vec::new(),
            max_replies: Self::USUAL_MAX_REPLIES,
        }
    }
}

/// A file or a folder of the project that the scratch folder gets under another path.
#[derive(Clone, Debug, PartialEq)]
pub struct FileCopy {
    pub from: String,
    pub to: String,
}

/// A file to write into the scratch folder, whose text stands in the case itself.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct InlineFile {
    pub path: String,
    pub content: String,
}

/// What a case of a whole plugin adds. In such a case the model is offered all the plugin's skills,
/// and chooses among them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plugin {
    pub root: PathBuf,
    pub scaffold_script: Option<String>,
    pub allowed_tools: Option<Vec<String>>,
    pub max_turns: Option<usize>,
    /// Goes at the end of the system prompt.
    pub system_note: Option<String>,
}

impl Case {
    /// A case with no input, which checks nothing.
    pub fn new(id: impl Into<String>, path: &Arc<Path>) -> Self {
        Self {
            id: id.into(),
            path: path.clone(),
            at: Pos::START,
            other_sources: Vec::new(),
            source: None,
            fault: None,
            unsupported: None,
            caveats: Vec::new(),
            prompt: None,
            replies: Vec::new(),
            user: None,
            args: Value::Null,
            files: Vec::new(),
            copies: Vec::new(),
            inline_files: Vec::new(),
            setup: Vec::new(),
            mocks: Map::new(),
            timeout_seconds: None,
            should_trigger: None,
            expected_skills: Vec::new(),
            offers_catalogue: false,
            plugin: None,
            constraints: Vec::new(),
            assertions: Vec::new(),
            rubric: Vec::new(),
            graded_files: Vec::new(),
            weights: BTreeMap::new(),
        }
    }

    pub(super) fn faulty(id: impl Into<String>, path: &Arc<Path>, at: Pos, fault: String) -> Self {
        Self {
            at,
            fault: Some(fault),
            ..Self::new(id, path)
        }
    }

    /// The case's own fault, and those of its constraints.
    pub fn faults(&self) -> impl Iterator<Item = &String> {
        let unreadable = self
            .constraints
            .iter()
            .filter_map(|constraint| match constraint {
                Constraint::Unreadable(why) => Some(why),
                _ => None,
            });
        self.fault.iter().chain(unreadable)
    }

    /// Every way in which it is not run as it is written, short of a fault.
    pub fn shortfalls(&self) -> impl Iterator<Item = &String> {
        self.unsupported.iter().chain(&self.caveats)
    }

    /// Whether the model picks a skill for itself. Otherwise the skill's text is its prompt.
    pub fn lets_model_choose(&self) -> bool {
        self.offers_catalogue || self.plugin.is_some()
    }

    pub fn is_conversation(&self) -> bool {
        !self.replies.is_empty() || self.user.is_some()
    }

    /// The files and folders of the project that it copies, as it writes them.
    pub fn fixtures(&self) -> impl Iterator<Item = &String> {
        let copied = self.copies.iter().map(|copy| &copy.from);
        self.files.iter().chain(copied)
    }

    /// It would pass whatever the skill answered.
    pub(super) fn checks_nothing(&self) -> bool {
        self.constraints.is_empty() && self.assertions.is_empty() && self.rubric.is_empty()
    }

    pub(super) fn note_unread(&mut self, key: &str) {
        self.caveats.push(format!("`{key}` is not read"));
    }
}
