//! The counts, in a SQLite file of the user's data folder. They outlive the logs, but no text does.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use rusqlite::{Connection, OpenFlags, OptionalExtension, ToSql, params};
use serde::Serialize;
use serde::de::{DeserializeOwned, IntoDeserializer};
use serde_json::Value;

use super::event::{Key, Millis, Offer};
use super::logs::Log;
use super::turns::{Checkpoint, How, Listing, Turn, Use};
use crate::analysis::agents::Agent;
use crate::base::config::{self, Home};
use crate::base::failure::{Failure, Kind, Result};

const FOLDER: &str = "usage";
const FILE: &str = "usage.db";
/// How long to wait for another skilldeck that is writing.
const BUSY_TIMEOUT: Duration = Duration::from_secs(60);

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS logs (
        key INTEGER PRIMARY KEY, agent TEXT, path TEXT, size INTEGER, modified INTEGER,
        checkpoint TEXT, fingerprint INTEGER, skipped INTEGER, is_understood INTEGER);
    CREATE TABLE IF NOT EXISTS listings (key INTEGER PRIMARY KEY, offers TEXT);
    CREATE TABLE IF NOT EXISTS turns (
        key INTEGER PRIMARY KEY, agent TEXT, log INTEGER, position INTEGER, time INTEGER,
        conversation INTEGER, previous INTEGER, listing INTEGER, opening INTEGER, steps INTEGER,
        ending TEXT);
    CREATE INDEX IF NOT EXISTS turns_by_opening ON turns (opening) WHERE opening IS NOT NULL;
    CREATE TABLE IF NOT EXISTS uses (
        key INTEGER PRIMARY KEY, turn INTEGER, skill TEXT, how TEXT, time INTEGER, tokens INTEGER,
        version INTEGER, log INTEGER, position INTEGER);
    CREATE INDEX IF NOT EXISTS uses_by_turn ON uses (turn);
    CREATE TABLE IF NOT EXISTS requests (turn INTEGER UNIQUE, folder TEXT, text TEXT);";

pub struct Store {
    pub(super) db: Connection,
    file: PathBuf,
}

/// A log as it was when it was last read.
pub(super) struct KnownLog {
    pub size: i64,
    pub modified: Millis,
}

/// Where reading a log can go on, if the bytes before that place are the same.
pub(super) struct Resumption {
    pub checkpoint: Checkpoint,
    pub fingerprint: Key,
    pub listing: Option<Listing>,
}

/// What reading a log came to.
pub(super) struct Reading {
    pub turns: Vec<Turn>,
    /// It was read from its start.
    pub is_whole: bool,
    pub checkpoint: Checkpoint,
    pub fingerprint: Option<Key>,
    /// The state after its last record.
    pub end: Checkpoint,
}

/// How much of one agent's logs could be read.
#[derive(Clone, Serialize)]
pub struct Coverage {
    pub agent: Agent,
    pub logs: usize,
    /// Records that are damaged, or of an unknown kind.
    pub skipped: usize,
    /// The logs in a format that is not understood.
    pub not_understood: Vec<PathBuf>,
}

impl Store {
    pub fn folder(home: &Home) -> PathBuf {
        home.data.join(FOLDER)
    }

    pub fn exists(home: &Home) -> bool {
        Self::folder(home).join(FILE).is_file()
    }

    /// Records the user's yes.
    pub fn create(home: &Home) -> Result<()> {
        let folder = Self::folder(home);
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let created = builder.recursive(true).create(&folder).and_then(|()| {
            fs::OpenOptions::new()
                .append(true)
                .create(true)
                .open(folder.join(FILE))
        });
        created
            .map(drop)
            .map_err(|error| Failure::io("create", &folder, &error))
    }

    /// `None` until the user has said yes.
    pub fn open(home: &Home) -> Result<Option<Self>> {
        if !Self::exists(home) {
            return Ok(None);
        }
        let file = Self::folder(home).join(FILE);
        let flags = OpenFlags::default().difference(OpenFlags::SQLITE_OPEN_CREATE);
        let db = Connection::open_with_flags(&file, flags).map_err(|why| unusable(&file, &why))?;
        let store = Self { db, file };
        let version = store.attempt(|db| {
            db.busy_timeout(BUSY_TIMEOUT)?;
            // Text that is dropped must not linger in the file's free pages.
            db.execute_batch("PRAGMA secure_delete = ON; PRAGMA synchronous = NORMAL")?;
            db.pragma_query_value(None, "user_version", |row| row.get(0))
        })?;
        config::refuse_newer(&store.file, version)?;
        if version == 0 {
            let version = config::FORMAT_VERSION;
            let setup =
                format!("BEGIN IMMEDIATE; {SCHEMA} PRAGMA user_version = {version}; COMMIT");
            store.attempt(|db| db.execute_batch(&setup))?;
        }
        Ok(Some(store))
    }

    /// Removes the counts, and with them the user's yes. Returns whether there were any.
    pub fn forget(home: &Home) -> Result<bool> {
        let folder = Self::folder(home);
        if !folder.exists() {
            return Ok(false);
        }
        fs::remove_dir_all(&folder).map_err(|error| Failure::io("remove", &folder, &error))?;
        Ok(true)
    }

    pub(super) fn attempt<T>(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T> {
        work(&self.db).map_err(|why| unusable(&self.file, &why))
    }

    /// All of the work is stored, or none of it.
    pub(super) fn write(
        &self,
        work: impl FnOnce(&Connection) -> rusqlite::Result<()>,
    ) -> Result<()> {
        self.attempt(|db| {
            let behaviour = rusqlite::TransactionBehavior::Immediate;
            let transaction = rusqlite::Transaction::new_unchecked(db, behaviour)?;
            work(db)?;
            transaction.commit()
        })
    }

    pub(super) fn known_logs(&self) -> Result<HashMap<Key, KnownLog>> {
        self.attempt(|db| {
            let mut query = db.prepare("SELECT key, size, modified FROM logs")?;
            let rows = query.query_map([], |row| {
                Ok((
                    row.get(0)?,
                    KnownLog {
                        size: row.get(1)?,
                        modified: row.get(2)?,
                    },
                ))
            })?;
            rows.collect()
        })
    }

    pub(super) fn resumption(&self, log: Key) -> Result<Option<Resumption>> {
        self.attempt(|db| {
            let query =
                "SELECT checkpoint, fingerprint FROM logs WHERE key = ? AND fingerprint NOT NULL";
            let found = db.query_row(query, [log], |row| <(Json<Checkpoint>, Key)>::try_from(row));
            let Some((Json(checkpoint), fingerprint)) = found.optional()? else {
                return Ok(None);
            };
            let listing = checkpoint.listing.map(|key| listing(db, key)).transpose()?;
            Ok(Some(Resumption {
                checkpoint,
                fingerprint,
                listing,
            }))
        })
    }

    pub fn coverage(&self) -> Result<Vec<Coverage>> {
        self.attempt(|db| {
            let mut totals =
                db.prepare("SELECT agent, count(*), sum(skipped) FROM logs GROUP BY agent")?;
            let mut unread =
                db.prepare("SELECT DISTINCT path FROM logs WHERE agent = ? AND NOT is_understood")?;
            let rows = totals.query_map([], |row| {
                let Word(agent) = row.get(0)?;
                let paths = unread.query_map([Word(agent)], |row| {
                    row.get::<_, String>(0).map(PathBuf::from)
                })?;
                Ok(Coverage {
                    agent,
                    logs: row.get::<_, u32>(1)? as usize,
                    skipped: row.get::<_, i64>(2)? as usize,
                    not_understood: paths.collect::<rusqlite::Result<_>>()?,
                })
            })?;
            rows.collect()
        })
    }
}

fn unusable(file: &Path, why: &rusqlite::Error) -> Failure {
    Kind::Io.because(format!(
        "{}: {why}. If it is damaged, `skilldeck usage --forget` removes it",
        file.display()
    ))
}

pub(super) fn listing(db: &Connection, key: Key) -> rusqlite::Result<Listing> {
    let mut query = db.prepare_cached("SELECT offers FROM listings WHERE key = ?")?;
    let Json::<Vec<Offer>>(offers) = query.query_row([key], |row| row.get(0))?;
    Ok(Listing {
        key,
        offers: offers.into(),
    })
}

/// Its turns stay, without their text, and any copy of them that is read later takes their place.
pub(super) fn remove_log(db: &Connection, log: Key) -> rusqlite::Result<()> {
    db.prepare_cached("DELETE FROM logs WHERE key = ?")?
        .execute([log])
        .map(drop)
}

pub(super) fn drop_text_of_removed_logs(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch(
        "DELETE FROM requests
         WHERE turn IN (SELECT key FROM turns WHERE log NOT IN (SELECT key FROM logs))",
    )
}

pub(super) fn save(db: &Connection, log: &Log, reading: &Reading) -> rusqlite::Result<()> {
    let key = log.key();
    let mut insert =
        db.prepare_cached("INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let was_known = db
        .prepare_cached("SELECT 1 FROM logs WHERE key = ?")?
        .exists([key])?;
    insert.execute(params![
        key,
        Word(log.agent),
        log.path.to_string_lossy(),
        log.size,
        log.modified,
        Json(&reading.checkpoint),
        reading.fingerprint,
        reading.end.skipped,
        reading.end.is_understood(),
    ])?;
    let of_this_log = "WHERE turn IN (SELECT key FROM turns WHERE log = ?)";
    if was_known && reading.is_whole {
        db.execute(&format!("DELETE FROM requests {of_this_log}"), [key])?;
    }
    // Only Gemini's user can take turns back.
    if was_known && log.agent == Agent::Gemini {
        db.execute(&format!("DELETE FROM uses {of_this_log}"), [key])?;
        db.execute("DELETE FROM turns WHERE log = ?", [key])?;
    }
    let mut saved_listing = None;
    for turn in &reading.turns {
        if let Some(listing) = &turn.listing
            && saved_listing.replace(listing.key) != Some(listing.key)
        {
            save_listing(db, listing)?;
        }
        save_turn(db, log.agent, key, turn)?;
    }
    Ok(())
}

pub(super) fn save_listing(db: &Connection, listing: &Listing) -> rusqlite::Result<()> {
    if !db
        .prepare_cached("SELECT 1 FROM listings WHERE key = ?")?
        .exists([listing.key])?
    {
        db.execute(
            "INSERT INTO listings VALUES (?, ?)",
            params![listing.key, Json(&*listing.offers)],
        )?;
    }
    Ok(())
}

/// Of two copies of a turn, the longer stays, or else the earlier, or else the one whose log is left.
fn save_turn(db: &Connection, agent: Agent, log: Key, turn: &Turn) -> rusqlite::Result<()> {
    let mut upsert = db.prepare_cached(
        "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET
             log = excluded.log, position = excluded.position, time = min(time, excluded.time),
             listing = coalesce(excluded.listing, listing), steps = excluded.steps,
             ending = excluded.ending
         WHERE excluded.steps > steps OR (excluded.steps = steps AND (
             excluded.log = log OR excluded.time < time OR log NOT IN (SELECT key FROM logs)))",
    )?;
    let changed = upsert.execute(params![
        turn.key,
        Word(agent),
        log,
        turn.start.position as i64,
        turn.time,
        turn.start.conversation,
        turn.start.previous_turn,
        turn.listing.as_ref().map(|listing| listing.key),
        turn.opening,
        turn.steps,
        turn.ending.map(Word),
    ])?;
    if let Some(text) = &turn.request {
        let mut insert = db.prepare_cached("INSERT OR REPLACE INTO requests VALUES (?, ?, ?)")?;
        insert.execute(params![turn.key, turn.start.folder, text])?;
    }
    let mut owner = db.prepare_cached("SELECT 1 FROM turns WHERE key = ? AND log = ?")?;
    let is_original = changed > 0 || owner.exists([turn.key, log])?;
    // A shorter copy may lack the edit that shows a read to be no use.
    let is_trusted = |load: &&Use| is_original || !matches!(load.how, How::Inferred | How::Read);
    save_uses(db, log, turn, turn.uses.iter().filter(is_trusted))
}

/// They replace those of the last reading of this turn, and join those of its copies.
fn save_uses<'a>(
    db: &Connection,
    log: Key,
    turn: &Turn,
    uses: impl Iterator<Item = &'a Use>,
) -> rusqlite::Result<()> {
    let position = turn.start.position as i64;
    let mut delete =
        db.prepare_cached("DELETE FROM uses WHERE turn = ? AND log = ? AND position = ?")?;
    delete.execute([turn.key, log, position])?;
    let mut upsert = db.prepare_cached(
        "INSERT INTO uses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
         ON CONFLICT DO UPDATE SET
             time = min(time, excluded.time),
             tokens = coalesce(max(tokens, excluded.tokens), tokens, excluded.tokens)",
    )?;
    for load in uses {
        let tokens = load.tokens.and_then(|tokens| u32::try_from(tokens).ok());
        upsert.execute(params![
            load.key,
            turn.key,
            load.skill,
            Word(load.how),
            load.time,
            tokens,
            load.version,
            log,
            position
        ])?;
    }
    Ok(())
}

/// A column that holds a variant of an enum, by its name in JSON.
pub(super) struct Word<T>(pub T);

impl<T: Serialize> ToSql for Word<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        match serde_json::to_value(&self.0) {
            Ok(Value::String(word)) => word.into_sql(column),
            _ => Err(rusqlite::Error::InvalidQuery),
        }
    }
}

impl<T: DeserializeOwned> FromSql for Word<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        let word = value.as_str()?.into_deserializer();
        T::deserialize(word)
            .map(Self)
            .map_err(|why: serde_json::Error| FromSqlError::other(why))
    }
}

/// A column that holds JSON.
struct Json<T>(T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self, column: Assign) -> rusqlite::Result<()> {
        let json = serde_json::to_string(&self.0);
        json.map_err(|why| rusqlite::Error::ToSqlConversionFailure(why.into()))?
            .into_sql(column)
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?)
            .map(Self)
            .map_err(FromSqlError::other)
    }
}
