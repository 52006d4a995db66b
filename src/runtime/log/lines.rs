//! What a saved run's file holds: a [`Header`], and then one [`Line`] after another.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::config::FORMAT_VERSION;
use crate::base::event::Event;
use crate::model::Message;
use crate::runtime::LoadedPrompt;

#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    pub(super) version: u32,
    /// The skill's name, or the kind of job.
    pub title: String,
    pub started: String,
    /// Set if the run is of a skill that the user chose.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub opening: Option<Opening>,
}

impl Header {
    pub fn new(title: String, opening: Option<Opening>) -> Self {
        Self {
            version: FORMAT_VERSION,
            title,
            started: format!("{:.0}", jiff::Timestamp::now()),
            opening,
        }
    }
}

/// How a conversation began.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Opening {
    /// The skill's path, or `vault:NAME`.
    pub reference: String,
    pub args: Value,
    pub request: Option<String>,
    pub folder: Folder,
    /// It shares its first turns with another conversation.
    pub is_branch: bool,
    /// An ordinary agent answers in the skill's place.
    pub is_without_skill: bool,
}

impl Opening {
    /// What to call a conversation with the skill of this name.
    pub fn name(&self, skill: &str) -> String {
        if self.is_without_skill {
            format!("without {skill}")
        } else if self.is_branch {
            format!("{skill}, branch")
        } else {
            skill.to_owned()
        }
    }
}

/// A conversation's working folder.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Folder {
    #[default]
    Project,
    /// From the project's root.
    Chosen(PathBuf),
    /// By its name, in the user's data folder.
    Scratch(String),
}

/// Only a conversation has lines that are no events. They hold what it needs in order to go on.
#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Line {
    Sent(Sent),
    /// The model's messages from the index `from` on are now these.
    Messages {
        from: usize,
        messages: Vec<Message>,
    },
    /// The system prompt from here on.
    Prompt(LoadedPrompt),
    #[serde(untagged)]
    Event(Event),
}

/// The user has set the conversation going.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Sent {
    /// `None` for a first turn with no request, and for going on after a stop.
    pub text: Option<String>,
    pub model: Option<String>,
    /// A hash of each file of the skill at that moment, by its path.
    pub skill_files: BTreeMap<String, String>,
    /// The files that were copied into the scratch folder, by their paths there.
    pub attached: Vec<String>,
}
