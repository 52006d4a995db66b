//! What happens in a conversation, whichever agent logged it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use sha2::{Digest, Sha256};

/// Since 1970.
pub type Millis = i64;

/// A hash that is the same in every run and every release, since it is stored.
pub type Key = i64;

pub fn key_of(parts: &[&str]) -> Key {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update(part);
        hash.update([0]);
    }
    let digest = hash.finalize();
    Key::from_le_bytes(std::array::from_fn(|index| digest[index]))
}

/// What a copy of a record has in common with the original.
#[derive(Clone, Copy)]
pub enum Id<'a> {
    /// No other record of this agent has these two parts.
    Unique(&'a str, &'a str),
    /// Nothing else under the latest [`Event::TurnId`] has it.
    InTurn(&'a str),
}

pub enum Event<'a> {
    /// The agent's working folder, from here on.
    Folder(&'a str),
    TurnId(&'a str),
    /// The skills that the model is offered from here on.
    Listing(Vec<Offer>),
    /// Further ones.
    MoreListed(Vec<Offer>),
    Request {
        id: Id<'a>,
        text: &'a str,
        from: Sender,
    },
    /// The request is a slash command. It is a skill if it is listed, or if its text follows.
    Command {
        id: &'a str,
        name: &'a str,
    },
    /// The agent says that it loaded a skill.
    Loaded {
        id: Id<'a>,
        skill: &'a str,
        by: Loader,
        text: &'a str,
    },
    /// The text that a call or a command loaded. `of` is its id.
    SkillText {
        of: &'a str,
        text: Text<'a>,
    },
    Reply(Text<'a>),
    Call(Call<'a>),
    Result {
        call: &'a str,
        is_error: bool,
        text: Text<'a>,
    },
    /// What one reply used so far, in and out. A later figure for the same reply replaces it.
    Tokens {
        reply: &'a str,
        count: u64,
    },
    Interrupted,
    /// Of the model or the agent, and not of a tool.
    Error(Text<'a>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sender {
    Person,
    /// Another agent, or the agent's own machinery.
    Agent,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Loader {
    Model,
    User,
    Unstated,
}

pub struct Call<'a> {
    pub id: Id<'a>,
    /// What its result names it by.
    pub call_id: &'a str,
    pub tool: &'a str,
    /// JSON, or for some tools a script or a patch.
    pub args: &'a str,
}

impl Call<'_> {
    pub fn is_of_skill_tool(&self) -> bool {
        ["Skill", "skill", "activate_skill"].contains(&self.tool)
    }

    /// The skill that it asks for, if it calls an agent's tool for loading one.
    pub fn skill(&self) -> Option<SkillArgs> {
        if !self.is_of_skill_tool() {
            return None;
        }
        let args: Value = serde_json::from_str(self.args).ok()?;
        let mut names = ["skill", "name", "id", "command"].into_iter();
        let name = names.find_map(|key| args.get(key)?.as_str())?;
        let arguments = args.get("args").and_then(Value::as_str);
        Some(SkillArgs {
            name: name.trim().trim_start_matches('/').to_owned(),
            has_arguments: arguments.is_some_and(|it| !it.is_empty()),
        })
    }
}

pub struct SkillArgs {
    pub name: String,
    pub has_arguments: bool,
}

/// Most of a log is text that no count depends on, so it is decoded only when it is wanted.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    Plain(&'a str),
    /// A string, or a list of parts.
    Json(&'a RawValue),
}

impl<'a> Text<'a> {
    pub fn of(json: Option<&'a RawValue>) -> Self {
        json.map_or(Self::Plain(""), Self::Json)
    }

    pub fn decode(self) -> Cow<'a, str> {
        match self {
            Self::Plain(text) => text.into(),
            Self::Json(json) => match serde_json::from_str(json.get()) {
                Ok(value) => texts_in(&value).join("\n").into(),
                // JavaScript can cut a text in the middle of a surrogate pair.
                Err(_) => json.get().trim_matches('"').into(),
            },
        }
    }
}

fn texts_in(value: &Value) -> Vec<&str> {
    const TEXT_KEYS: [&str; 7] = [
        "text",
        "content",
        "output",
        "message",
        "error",
        "functionResponse",
        "response",
    ];
    match value {
        Value::String(text) => vec![text],
        Value::Array(parts) => parts.iter().flat_map(texts_in).collect(),
        Value::Object(fields) => {
            let inner = TEXT_KEYS.iter().find_map(|key| fields.get(*key));
            inner.map(texts_in).unwrap_or_default()
        }
        _ => Vec::new(),
    }
}

/// One entry of a listing. The description itself is not kept.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub name: String,
    /// Where its `SKILL.md` lies, if the listing says.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub folder: Option<String>,
    /// The description is absent, or ends in an ellipsis.
    shows_a_cut: bool,
    chars: usize,
    hash: Key,
}

impl Offer {
    pub fn new(name: &str, description: &str) -> Self {
        let description = description.trim();
        Self {
            name: name.trim().to_owned(),
            folder: None,
            shows_a_cut: description.is_empty()
                || description.ends_with('…')
                || description.ends_with("..."),
            chars: description.chars().count(),
            hash: key_of(&[description]),
        }
    }

    /// Codex leaves no mark where it cuts, so that shows only beside the `whole` description.
    pub fn is_cut(&self, whole: Option<&str>) -> bool {
        let whole = whole.unwrap_or_default().trim();
        match whole.char_indices().nth(self.chars) {
            _ if self.shows_a_cut => whole.is_empty() || key_of(&[whole]) != self.hash,
            Some((end, _)) => key_of(&[&whole[..end]]) == self.hash,
            None => false,
        }
    }

    /// Roughly what it adds to each request.
    pub fn tokens(&self) -> usize {
        const CHARS_PER_TOKEN: usize = 4;
        (self.name.len() + self.chars).div_ceil(CHARS_PER_TOKEN)
    }
}

/// Takes the events of one log, in order.
pub trait Sink {
    /// The events that follow are of the record at this place. Returns whether to go on reading.
    fn begin_record(&mut self, position: u64) -> bool;
    fn set_time(&mut self, time: Millis);
    fn take(&mut self, event: Event);
    /// The record is damaged, or of a kind that its reader does not know.
    fn skip_record(&mut self);
}
