//! OpenCode's database. It also holds credentials, so the queries here name only the tables of
//! sessions, messages and their parts.
//!
//! A fork copies messages with new ids and the old times, so a message is known by its time.

use std::path::Path;

use rusqlite::{Connection, OpenFlags, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::eval::usage::event::{Call, Event, Id, Loader, Millis, Sender, Sink, Text};

/// What OpenCode puts after the body of a skill that the user typed.
const AFTER_TYPED_BODY: &str = "\nBase directory for this skill: ";
const BOOKKEEPING: &[&str] = &[
    "agent",
    "agent-switched",
    "compaction",
    "file",
    "location-switched",
    "model-switched",
    "patch",
    "reasoning",
    "retry",
    "shell",
    "snapshot",
    "step-finish",
    "step-start",
    "subtask",
    "synthetic",
    "system",
];

#[derive(Clone)]
pub struct Session {
    pub id: String,
    /// These two change when the session does.
    pub rows: i64,
    pub updated: Millis,
    folder: String,
    sender: Sender,
    schema: Schema,
}

#[derive(Clone, Copy)]
enum Schema {
    /// OpenCode 1: `message` and `part`.
    Parts,
    /// OpenCode 2: `session_message`.
    Messages,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Message {
    role: String,
    tokens: Option<Tokens>,
    error: Option<Box<RawValue>>,
    /// The rest are OpenCode 2's.
    text: String,
    name: String,
    skills: Vec<Named>,
    content: Vec<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tokens {
    input: f64,
    output: f64,
    cache: CachedTokens,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CachedTokens {
    read: f64,
    write: f64,
}

#[derive(Deserialize)]
struct Part {
    #[serde(rename = "type")]
    kind: String,
    #[serde(default)]
    text: String,
    #[serde(default)]
    synthetic: bool,
    tool: Option<String>,
    #[serde(rename = "callID")]
    call_id: Option<String>,
    /// OpenCode 2's names for those two.
    name: Option<String>,
    id: Option<String>,
    state: Option<State>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    status: String,
    input: Option<Box<RawValue>>,
    output: Option<Box<RawValue>>,
    content: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
}

pub fn open(file: &Path) -> Result<Connection> {
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    // Even a reader makes files beside a database that nobody has open, unless it is immutable.
    if !file.with_extension("db-wal").exists()
        && let Ok(url) = url::Url::from_file_path(file)
    {
        return Connection::open_with_flags(format!("{url}?immutable=1"), flags);
    }
    Connection::open_with_flags(file, flags)
}

/// After an upgrade a session is in both schemas, and only its newer form is listed.
pub fn sessions(db: &Connection) -> Result<Vec<Session>> {
    let mut sessions = Vec::new();
    if db.table_exists(None, "session_message")? {
        let table = if db.table_exists(None, "session_v2")? {
            "session_v2"
        } else {
            "session"
        };
        let updated = last_update(db, "session_message")?;
        let query = format!(
            "SELECT id, directory, parent_id, {updated},
                    (SELECT count(*) FROM session_message WHERE session_id = s.id)
             FROM {table} s
             WHERE EXISTS (SELECT 1 FROM session_message WHERE session_id = s.id 
                           AND type IN ('user', 'assistant', 'skill'))"
        );
        sessions = list(db, &query, Schema::Messages)?;
        if !db.table_exists(None, "part")? {
            return Ok(sessions);
        }
    }
    let updated = last_update(db, "message")?;
    let query = format!(
        "SELECT id, directory, parent_id, {updated},
                        (SELECT count(*) FROM part WHERE session_id = s.id)
                 FROM session s"
    );
    let mut older = list(db, &query, Schema::Parts)?;
    older.retain(|old| sessions.iter().all(|new| new.id != old.id));
    sessions.extend(older);
    Ok(sessions)
}

/// An expression for when the session `s` last changed. Its own row may lag behind its messages.
fn last_update(db: &Connection, messages: &str) -> Result<String> {
    if !db.column_exists(None, messages, "time_updated")? {
        return Ok("time_updated".into());
    }
    Ok(format!(
        "max(time_updated, (SELECT ifnull(max(time_updated), 0) FROM {messages} WHERE session_id = s.id))"
    ))
}

fn list(db: &Connection, query: &str, schema: Schema) -> Result<Vec<Session>> {
    let mut statement = db.prepare(query)?;
    let sessions = statement.query_map([], |row| {
        let parent: Option<String> = row.get(2)?;
        Ok(Session {
            id: row.get(0)?,
            folder: row.get::<_, Option<String>>(1)?.unwrap_or_default(),
            sender: if parent.is_some() {
                Sender::Agent
            } else {
                Sender::Person
            },
            updated: row.get::<_, Option<Millis>>(3)?.unwrap_or_default(),
            rows: row.get(4)?,
            schema,
        })
    })?;
    sessions.collect()
}

pub fn read(db: &Connection, session: &Session, sink: &mut dyn Sink) -> Result<()> {
    let mut messages = db.prepare(match session.schema {
        Schema::Parts => {
            "SELECT time_created, data, id FROM message WHERE session_id = ? ORDER BY time_created, id"
        }
        Schema::Messages => {
            "SELECT time_created, data, type FROM session_message WHERE session_id = ? ORDER BY seq"
        }
    })?;
    let mut rows = messages.query([&session.id])?;
    sink.take(Event::Folder(&session.folder));
    let mut position = 0;
    while let Some(row) = rows.next()?
        && sink.begin_record(position)
    {
        position += 1;
        let time: Millis = row.get(0)?;
        sink.set_time(time);
        let json = row.get_ref(1)?.as_bytes().unwrap_or_default();
        let Ok(mut message) = serde_json::from_slice::<Message>(json) else {
            sink.skip_record();
            continue;
        };
        let parts = match session.schema {
            Schema::Parts => parts_of(db, &row.get::<_, String>(2)?)?,
            Schema::Messages => {
                message.role = row.get(2)?;
                let content = message.content.iter();
                content
                    .map(|it| serde_json::from_str(it.get()).ok())
                    .collect()
            }
        };
        if tell(session, &time.to_string(), &message, &parts, sink).is_none() {
            sink.skip_record();
        }
    }
    Ok(())
}

/// `None` stands for a damaged one.
fn parts_of(db: &Connection, message: &str) -> Result<Vec<Option<Part>>> {
    let mut statement = db.prepare("SELECT data FROM part WHERE message_id = ? ORDER BY id")?;
    let parts = statement.query_map([message], |row| {
        let json = row.get_ref(0)?.as_bytes().unwrap_or_default();
        Ok(serde_json::from_slice(json).ok())
    })?;
    parts.collect()
}

fn tell(
    session: &Session,
    time: &str,
    message: &Message,
    parts: &[Option<Part>],
    sink: &mut dyn Sink,
) -> Option<()> {
    match message.role.as_str() {
        "user" => {
            let typed = parts
                .iter()
                .flatten()
                .filter(|it| it.kind == "text" && !it.synthetic);
            let mut texts: Vec<_> = typed.map(|part| part.text.as_str()).collect();
            texts.push(&message.text);
            tell_request(session, time, texts.join("\n").trim(), sink);
            for skill in &message.skills {
                tell_typed(time, &skill.name, "", sink);
            }
        }
        "skill" => tell_typed(time, &message.name, &message.text, sink),
        "assistant" => tell_reply(time, message, parts, sink),
        role if BOOKKEEPING.contains(&role) => {}
        _ => return None,
    }
    Some(())
}

fn tell_request(session: &Session, time: &str, text: &str, sink: &mut dyn Sink) {
    let id = Id::Unique(time, text);
    let from = session.sender;
    let Some((body, rest)) = text.split_once(AFTER_TYPED_BODY) else {
        if !text.is_empty() {
            sink.take(Event::Request { id, text, from });
        }
        return;
    };
    let folder = rest.lines().next().unwrap_or_default();
    let skill = folder.rsplit(['/', '\\']).next().unwrap_or(folder);
    let (_, arguments) = rest.split_once("\n\n").unwrap_or_default();
    let typed = format!("/{skill} {arguments}");
    let text = typed.trim_end();
    sink.take(Event::Request { id, text, from });
    tell_typed(time, skill, body.trim(), sink);
}

fn tell_typed(time: &str, skill: &str, text: &str, sink: &mut dyn Sink) {
    sink.take(Event::Loaded {
        id: Id::Unique(time, skill),
        skill,
        by: Loader::User,
        text,
    });
}

fn tell_reply(time: &str, message: &Message, parts: &[Option<Part>], sink: &mut dyn Sink) {
    if let Some(Tokens {
        input,
        output,
        cache,
    }) = &message.tokens
    {
        sink.take(Event::Reply(Text::Plain("")));
        let count = (input + output + cache.read + cache.write) as u64;
        sink.take(Event::Tokens { reply: time, count });
    }
    for part in parts {
        if part
            .as_ref()
            .and_then(|part| tell_part(time, part, sink))
            .is_none()
        {
            sink.skip_record();
        }
    }
    match &message.error {
        Some(error) if error.get().to_lowercase().contains("aborted") => {
            sink.take(Event::Interrupted)
        }
        Some(error) => sink.take(Event::Error(Text::Plain(error.get()))),
        None => {}
    }
}

fn tell_part(time: &str, part: &Part, sink: &mut dyn Sink) -> Option<()> {
    match part.kind.as_str() {
        "text" => sink.take(Event::Reply(Text::Plain(&part.text))),
        "tool" => {
            let call_id = part.call_id.as_ref().or(part.id.as_ref())?;
            let state = part.state.as_ref()?;
            sink.take(Event::Call(Call {
                id: Id::Unique(time, call_id),
                call_id,
                tool: part.tool.as_ref().or(part.name.as_ref())?,
                args: state.input.as_deref().map_or("", RawValue::get),
            }));
            let told = [&state.error, &state.output, &state.content];
            if ["completed", "error"].contains(&state.status.as_str()) {
                sink.take(Event::Result {
                    call: call_id,
                    is_error: state.status == "error",
                    text: Text::of(told.into_iter().find_map(Option::as_deref)),
                });
            }
        }
        kind if BOOKKEEPING.contains(&kind) => {}
        _ => return None,
    }
    Some(())
}
