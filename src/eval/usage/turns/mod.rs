//! A turn is one request, with the skills that were loaded for it and how it ended.

mod sink;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::event::{Key, Millis, Offer, key_of};
use super::file_access::is_same_place;
pub use sink::TurnSink;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum How {
    /// The model loaded it.
    Fired,
    /// Codex's model read its `SKILL.md` or ran its script, which is how it loads a skill.
    Inferred,
    /// A model that has a tool for loading skills read the file instead.
    Read,
    Typed,
    /// The model asked for it, and did not get it.
    Failed,
}

impl How {
    pub fn is_use(self) -> bool {
        matches!(self, Self::Fired | Self::Inferred | Self::Typed)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Interrupted,
    Error,
}

#[derive(Clone)]
pub struct Listing {
    pub key: Key,
    pub offers: Arc<[Offer]>,
}

/// All that a log has said before some record, so that reading can go on from there.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Checkpoint {
    pub position: u64,
    pub listing: Option<Key>,
    pub folder: String,
    /// The key of the first turn, which a fork shares.
    pub conversation: Option<Key>,
    pub previous_turn: Option<Key>,
    turn_id: Option<String>,
    time: Millis,
    records: u32,
    pub skipped: u32,
    replies: u32,
}

impl Checkpoint {
    /// `time` stands for that of records that have none.
    pub fn start(time: Millis) -> Self {
        Self {
            time,
            ..Self::default()
        }
    }

    /// A log in a format that has changed has many unknown records, and no reply among the rest.
    pub fn is_understood(&self) -> bool {
        self.replies > 0 || self.skipped == 0 || self.skipped * 3 < self.records
    }
}

pub struct Turn {
    pub key: Key,
    pub start: Checkpoint,
    pub time: Millis,
    pub listing: Option<Listing>,
    /// Its beginning, if a person made it.
    pub request: Option<String>,
    /// See [`opening_of`].
    pub opening: Option<Key>,
    /// How many replies and calls it has. Of two copies of a turn, the longer is the true one.
    pub steps: u32,
    pub ending: Option<Ending>,
    pub uses: Vec<Use>,
    /// The slash command that it is, until that is known to be a skill.
    command: Option<Use>,
    awaits_request: bool,
    changed_files: Vec<String>,
}

pub struct Use {
    pub key: Key,
    pub skill: String,
    pub how: How,
    pub time: Millis,
    /// Of the replies after it, to the end of the turn.
    pub tokens: Option<u64>,
    /// The hash of the skill's text as it was loaded.
    pub version: Option<Key>,
    /// The id by which its result and its text name it.
    call_id: String,
    /// How many steps the turn had when it was settled. `None` while it awaits its result.
    settled_at: Option<u32>,
    /// Arguments are put into the text, which then differs without an edit.
    has_arguments: bool,
    /// Of a use that is inferred from a file.
    folder: Option<String>,
    /// It was inferred from a script that was run, whose status says nothing about loading.
    is_script: bool,
}

impl Turn {
    /// Drops calls that have no result yet, reads that served an edit, and reads of a skill that the
    /// turn has loaded anyway.
    fn drop_what_is_no_use(&mut self) {
        let is_about_files = self
            .request
            .as_ref()
            .is_some_and(|it| it.contains("SKILL.md"));
        let mut loads = std::mem::take(&mut self.uses);
        loads.retain(|load| load.settled_at.is_some());
        // What is certain comes before what is inferred, and that before what failed.
        loads.sort_by_key(|load| (load.folder.is_some(), load.how == How::Failed));
        for load in loads {
            let Some(folder) = &load.folder else {
                self.uses.push(load);
                continue;
            };
            let is_inside = |file: &String| {
                let mut above = file.match_indices('/').map(|(slash, _)| &file[..slash]);
                above.any(|it| is_same_place(it, folder))
            };
            if is_about_files || self.changed_files.iter().any(is_inside) {
                continue;
            }
            match self.uses.iter_mut().find(|it| it.skill == load.skill) {
                Some(first) => {
                    first.tokens = [first.tokens, load.tokens]
                        .into_iter()
                        .flatten()
                        .reduce(u64::saturating_add)
                }
                None => self.uses.push(load),
            }
        }
    }
}

/// The hash of a text's first lines. Older OpenCode pastes a typed skill's body into the request
/// with no mark, and this finds it again without the text being kept.
pub fn opening_of(text: &str) -> Key {
    /// A first line of this length is unlikely to be anything else's.
    const TELLING_BYTES: usize = 40;
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    let mut lines: Vec<_> = lines.take(2).collect();
    if lines
        .first()
        .is_some_and(|first| first.len() >= TELLING_BYTES)
    {
        lines.truncate(1);
    }
    key_of(&lines)
}
