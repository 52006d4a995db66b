//! What the store holds of a span of time, in memory.

use std::collections::HashMap;
use std::sync::Arc;

use rusqlite::{Connection, OptionalExtension, Result};
use rustc_hash::FxHashMap;

use super::event::{Key, Millis, Offer};
use super::store::{self, Store, Word};
use super::turns::{Ending, How};
use crate::analysis::agents::Agent;
use crate::base::failure;

#[derive(Default)]
pub struct History {
    pub turns: FxHashMap<Key, LoggedTurn>,
    pub listings: FxHashMap<Key, Arc<[Offer]>>,
    /// The oldest first. Each one's turn is in `turns`.
    pub uses: Vec<LoggedUse>,
}

pub struct LoggedTurn {
    pub agent: Agent,
    pub time: Millis,
    pub conversation: Key,
    pub previous: Option<Key>,
    /// `None` if the log does not say what was offered.
    pub listing: Option<Key>,
    pub ending: Option<Ending>,
}

#[derive(Clone)]
pub struct LoggedUse {
    pub turn: Key,
    pub skill: String,
    pub how: How,
    pub time: Millis,
    pub tokens: Option<u32>,
    /// The hash of the skill's text as it was loaded.
    pub version: Option<Key>,
}

/// The beginning of what a person asked, for as long as the agent keeps its log.
pub struct LoggedRequest {
    pub folder: String,
    pub text: String,
}

impl Store {
    /// `openings` has the names of skills by [`opening_of`](super::opening_of) their bodies.
    pub fn history(
        &self,
        since: Millis,
        openings: &HashMap<Key, &str>,
    ) -> failure::Result<History> {
        self.attempt(|db| {
            // Another skilldeck may be writing.
            let _one_state = db.unchecked_transaction()?;
            let mut history = History {
                turns: turns(db, since)?,
                ..History::default()
            };
            for key in history.turns.values().filter_map(|turn| turn.listing) {
                if let std::collections::hash_map::Entry::Vacant(entry) =
                    history.listings.entry(key)
                {
                    entry.insert(store::listing(db, key)?.offers);
                }
            }
            history.uses = uses(db)?;
            history.uses.extend(pasted_skills(db, openings)?);
            history
                .uses
                .retain(|load| history.turns.contains_key(&load.turn));
            history.uses.sort_by_key(|load| load.time);
            Ok(history)
        })
    }

    /// Those of these turns that a person made, and whose logs are left.
    pub fn requests(
        &self,
        turns: impl IntoIterator<Item = Key>,
    ) -> failure::Result<FxHashMap<Key, LoggedRequest>> {
        self.attempt(|db| {
            let _one_lock = db.unchecked_transaction()?;
            let mut query = db.prepare("SELECT folder, text FROM requests WHERE turn = ?")?;
            let mut requests = FxHashMap::default();
            for turn in turns {
                let found = query.query_row([turn], |row| {
                    Ok(LoggedRequest {
                        folder: row.get(0)?,
                        text: row.get(1)?,
                    })
                });
                requests.extend(found.optional()?.map(|request| (turn, request)));
            }
            Ok(requests)
        })
    }
}

fn turns(db: &Connection, since: Millis) -> Result<FxHashMap<Key, LoggedTurn>> {
    let mut query = db.prepare(
        "SELECT key, agent, time, conversation, previous, listing, ending FROM turns WHERE time >= ?",
    )?;
    let rows = query.query_map([since], |row| {
        let turn = LoggedTurn {
            agent: row.get::<_, Word<_>>(1)?.0,
            time: row.get(2)?,
            conversation: row.get(3)?,
            previous: row.get(4)?,
            listing: row.get(5)?,
            ending: row.get::<_, Option<Word<_>>>(6)?.map(|word| word.0),
        };
        Ok((row.get(0)?, turn))
    })?;
    rows.collect()
}

fn uses(db: &Connection) -> Result<Vec<LoggedUse>> {
    let mut query = db.prepare("SELECT turn, skill, how, time, tokens, version FROM uses")?;
    let rows = query.query_map([], |row| {
        Ok(LoggedUse {
            turn: row.get(0)?,
            skill: row.get(1)?,
            how: row.get::<_, Word<_>>(2)?.0,
            time: row.get(3)?,
            tokens: row.get(4)?,
            version: row.get(5)?,
        })
    })?;
    rows.collect()
}

/// The requests that begin as a skill's body does.
fn pasted_skills(db: &Connection, openings: &HashMap<Key, &str>) -> Result<Vec<LoggedUse>> {
    let mut query = db.prepare("SELECT key, time FROM turns WHERE opening = ?")?;
    let mut uses = Vec::new();
    for (opening, skill) in openings {
        let mut rows = query.query([opening])?;
        while let Some(row) = rows.next()? {
            uses.push(LoggedUse {
                turn: row.get(0)?,
                skill: (*skill).to_owned(),
                how: How::Typed,
                time: row.get(1)?,
                tokens: None,
                version: None,
            });
        }
    }
    Ok(uses)
}
