//! One turn, read again from its log: the request, the skill as it was loaded, and what followed.

use std::collections::HashMap;
use std::path::PathBuf;

use rusqlite::OptionalExtension;
use serde_json::{Value, json};

use super::event::{Call, Event, Key, Loader, Millis, Sender, Sink};
use super::logs::Log;
use super::store::{Store, Word};
use crate::analysis::agents::Agent;
use crate::base::event::{self as transcript, ROOT_SPAN, SpanId, SpanKind, Speaker};
use crate::base::failure::{Failure, Kind, Result};

const GONE: &str = "the agent has removed this log, so only the count is left";

#[derive(Default)]
pub struct Moment {
    pub request: String,
    /// What the user said next, which is often a correction.
    pub next_request: Option<String>,
    /// As the transcript shows them, with the next request last.
    pub events: Vec<transcript::Event>,
}

struct Place {
    agent: Agent,
    log: Key,
    path: PathBuf,
    position: u64,
}

pub fn open(store: &Store, turn: Key) -> Result<Moment> {
    let place = store.attempt(|db| {
        let query = "SELECT logs.agent, log, path, position FROM turns JOIN logs ON logs.key = log WHERE turns.key = ?";
        let place = db.query_row(query, [turn], |row| {
            Ok(Place {
                agent: row.get::<_, Word<_>>(0)?.0,
                log: row.get(1)?,
                path: row.get::<_, String>(2)?.into(),
                position: row.get::<_, i64>(3)? as u64,
            })
        });
        place.optional()
    })?;
    let gone = || Kind::NotFound.because(GONE);
    let place = place.filter(|place| place.path.exists()).ok_or_else(gone)?;
    let unreadable = |error| Failure::io("read", &place.path, &error);
    let logs = Log::all_in(place.agent, &place.path).map_err(unreadable)?;
    let log = logs
        .iter()
        .find(|log| log.key() == place.log)
        .ok_or_else(gone)?;
    let mut sink = MomentSink {
        start: place.position,
        ..MomentSink::default()
    };
    log.read(place.position, &mut sink).map_err(unreadable)?;
    Ok(sink.moment)
}

#[derive(Default)]
struct MomentSink {
    start: u64,
    has_begun: bool,
    has_reply: bool,
    is_over: bool,
    moment: Moment,
    time: Millis,
    last_span: SpanId,
    open_calls: HashMap<String, OpenCall>,
}

struct OpenCall {
    span: SpanId,
    started: Millis,
}

impl Sink for MomentSink {
    fn begin_record(&mut self, position: u64) -> bool {
        self.has_begun = position >= self.start;
        !self.is_over
    }

    fn set_time(&mut self, time: Millis) {
        self.time = time;
    }

    fn skip_record(&mut self) {}

    fn take(&mut self, event: Event) {
        if !self.has_begun || self.is_over {
            return;
        }
        match event {
            Event::Request { text, from, .. } => self.take_request(text, from),
            Event::Loaded {
                skill,
                by: Loader::User,
                ..
            } if self.has_reply => {
                self.take_request(&format!("/{skill}"), Sender::Person);
            }
            Event::Loaded { text, .. } => self.show_skill(text),
            Event::SkillText { text, .. } => self.show_skill(&text.decode()),
            Event::Reply(text) => {
                self.has_reply = true;
                self.say(Speaker::Model, &text.decode());
            }
            Event::Call(call) => self.begin_call(&call),
            Event::Result {
                call,
                is_error,
                text,
            } => {
                let text = text.decode().into_owned();
                let outcome = if is_error {
                    Err(Kind::Threw.because(text))
                } else {
                    Ok(text)
                };
                if let Some(open) = self.open_calls.remove(call) {
                    self.end(&open, outcome);
                }
            }
            Event::Interrupted => self.say(Speaker::Notice, "The user interrupted."),
            Event::Error(text) => self.say(Speaker::Notice, &text.decode()),
            _ => {}
        }
    }
}

impl MomentSink {
    fn take_request(&mut self, text: &str, from: Sender) {
        if self.moment.request.is_empty() && !self.has_reply {
            self.moment.request = text.to_owned();
        } else {
            self.is_over = true;
            if from == Sender::Agent {
                return;
            }
            self.moment.next_request = Some(text.to_owned());
        }
        self.say(Speaker::User, text);
    }

    fn say(&mut self, speaker: Speaker, text: &str) {
        if text.is_empty() {
            return;
        }
        // The transcript joins a model's pieces.
        let end = if speaker == Speaker::Model {
            "\n\n"
        } else {
            ""
        };
        self.moment.events.push(transcript::Event::Text {
            span: ROOT_SPAN,
            speaker,
            text: format!("{text}{end}"),
        });
    }

    fn show_skill(&mut self, text: &str) {
        if !text.is_empty() {
            let open = self.begin("the skill as it was loaded", json!({}));
            self.end(&open, Ok(text.to_owned()));
        }
    }

    fn begin_call(&mut self, call: &Call) {
        self.has_reply = true;
        let args = serde_json::from_str(call.args).unwrap_or_else(|_| json!({"input": call.args}));
        let open = self.begin(call.tool, args);
        self.open_calls.insert(call.call_id.to_owned(), open);
    }

    fn begin(&mut self, name: &str, args: Value) -> OpenCall {
        self.last_span += 1;
        let span = self.last_span;
        self.moment.events.push(transcript::Event::Begin {
            span,
            parent: ROOT_SPAN,
            kind: SpanKind::Tool,
            name: name.to_owned(),
            args,
        });
        OpenCall {
            span,
            started: self.time,
        }
    }

    fn end(&mut self, open: &OpenCall, outcome: Result<String>) {
        self.moment.events.push(transcript::Event::End {
            span: open.span,
            ms: self
                .time
                .saturating_sub(open.started)
                .try_into()
                .unwrap_or(0),
            result: outcome.as_deref().map_or(Value::Null, Value::from),
            error: outcome.err(),
        });
    }
}
