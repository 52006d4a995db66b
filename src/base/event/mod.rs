//! What long work reports, and what it asks. The transcript pane, the command line's progress and the
//! saved run log all read this one stream.

mod secrets;

use std::ops::AddAssign;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use secrets::Secrets;

use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;

pub type SpanId = u64;

/// `pool::agent` has the moves between these.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AgentState {
    Spawning,
    Initializing,
    Idle,
    Assigned,
    Executing,
    Reporting,
    Completed,
    Destroyed,
    Failed,
    Blocked,
    Paused,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpanKind {
    Skill,
    Middleware,
    Tool,
    /// A part of a larger job, such as one test case.
    Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    Model,
    Thinking,
    /// What the user typed, or what stands in for it.
    User,
    /// A skill's `console`, or a message that needs no answer.
    Skill,
    /// skilldeck itself.
    Notice,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    /// All input, the cached part included.
    pub input_tokens: u64,
    pub output_tokens: u64,
    pub cache_read_tokens: u64,
    pub cache_write_tokens: u64,
    /// In US dollars, where a price is known.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

impl Usage {
    pub fn tokens(&self) -> u64 {
        self.input_tokens + self.output_tokens
    }
}

impl AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.input_tokens += other.input_tokens;
        self.output_tokens += other.output_tokens;
        self.cache_read_tokens += other.cache_read_tokens;
        self.cache_write_tokens += other.cache_write_tokens;
        self.cost = [self.cost, other.cost]
            .into_iter()
            .flatten()
            .reduce(add_dollars);
    }
}

/// Rounds to a billionth, so that a sum of small costs meets a limit exactly, and prints as people would write it.
fn add_dollars(a: f64, b: f64) -> f64 {
    ((a + b) * 1e9).round() / 1e9
}

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&crate::base::text::count(self.tokens() as usize, "token"))?;
        self.cost.map_or(Ok(()), |cost| {
            write!(f, ", ${cost:.*}", if cost < 0.1 { 4 } else { 2 })
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    /// The job itself is span 0.
    Begin {
        span: SpanId,
        parent: SpanId,
        kind: SpanKind,
        name: String,
        args: Value,
    },
    End {
        span: SpanId,
        ms: u64,
        result: Value,
        error: Option<Failure>,
    },
    /// A model's text arrives in pieces; anyone else's is whole.
    Text {
        span: SpanId,
        #[serde(rename = "voice")]
        speaker: Speaker,
        text: String,
    },
    Usage {
        span: SpanId,
        model: String,
        usage: Usage,
    },
    Progress {
        span: SpanId,
        done: usize,
        total: usize,
    },
    Agent {
        span: SpanId,
        agent: String,
        task: String,
        state: AgentState,
    },
}

type Sink = Arc<dyn Fn(Event) + Send + Sync>;

/// The end of a streamed piece, kept back because the next piece may make a key of it. It is sent when dropped.
struct HeldText {
    sink: Sink,
    span: SpanId,
    speaker: Speaker,
    text: String,
}

impl Drop for HeldText {
    fn drop(&mut self) {
        if !self.text.is_empty() {
            (self.sink)(Event::Text {
                span: self.span,
                speaker: self.speaker,
                text: std::mem::take(&mut self.text),
            });
        }
    }
}

/// Where events go, and the span that they belong to.
#[derive(Clone)]
pub struct Events {
    sink: Sink,
    secrets: Secrets,
    /// Each span has its own, since several may stream at once.
    held: Arc<Mutex<Option<HeldText>>>,
    span: SpanId,
    parent: SpanId,
}

static NEXT_SPAN: AtomicU64 = AtomicU64::new(1);

impl Events {
    pub fn new(secrets: Secrets, sink: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self {
            sink: Arc::new(sink),
            secrets,
            held: Arc::default(),
            span: 0,
            parent: 0,
        }
    }

    /// The same stream, also shown to `listener`.
    pub fn tapped(&self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        let inner = self.sink.clone();
        let sink = move |event| {
            listener(&event);
            inner(event);
        };
        Self {
            sink: Arc::new(sink),
            ..self.clone()
        }
    }

    /// The span in which this one began.
    pub fn parent(&self) -> SpanId {
        self.parent
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    pub fn say(&self, speaker: Speaker, text: &str) {
        match speaker {
            Speaker::Model | Speaker::Thinking => self.stream(speaker, text),
            _ => self.send(Event::Text {
                span: self.span,
                speaker,
                text: self.secrets.hide(text),
            }),
        }
    }

    /// Sends a piece of a model's text, hiding a key even if it is cut across pieces.
    fn stream(&self, speaker: Speaker, piece: &str) {
        if piece.is_empty() {
            return;
        }
        let mut text = String::new();
        let earlier = lock(&self.held).take();
        if let Some(mut earlier) = earlier
            && earlier.speaker == speaker
        {
            text = std::mem::take(&mut earlier.text);
        }
        text.push_str(piece);
        let mut text = self.secrets.hide(&text);
        let unfinished = text.split_off(self.secrets.unfinished_key_at(&text));
        if !text.is_empty() {
            (self.sink)(Event::Text {
                span: self.span,
                speaker,
                text,
            });
        }
        if !unfinished.is_empty() {
            self.hold(Some(HeldText {
                sink: self.sink.clone(),
                span: self.span,
                speaker,
                text: unfinished,
            }));
        }
    }

    /// Sends what was held before. That happens outside the lock, because a listener may send events too.
    fn hold(&self, text: Option<HeldText>) {
        let earlier = std::mem::replace(&mut *lock(&self.held), text);
        drop(earlier);
    }

    /// Any other event ends a stream of text, so what was held back goes first.
    fn send(&self, event: Event) {
        self.hold(None);
        (self.sink)(event);
    }

    pub fn used(&self, model: &str, usage: Usage) {
        self.send(Event::Usage {
            span: self.span,
            model: model.to_owned(),
            usage,
        });
    }

    pub fn progress(&self, done: usize, total: usize) {
        self.send(Event::Progress {
            span: self.span,
            done,
            total,
        });
    }

    pub fn agent(&self, agent: &str, task: &str, state: AgentState) {
        self.send(Event::Agent {
            span: self.span,
            agent: agent.to_owned(),
            task: task.to_owned(),
            state,
        });
    }

    pub fn span(&self) -> SpanId {
        self.span
    }

    pub fn begin(&self, kind: SpanKind, name: &str, args: &Value) -> Span {
        let span = NEXT_SPAN.fetch_add(1, Ordering::Relaxed);
        let name = self.secrets.hide(name);
        self.send(Event::Begin {
            span,
            parent: self.span,
            kind,
            name,
            args: self.secrets.hide_in(args),
        });
        let events = Self {
            span,
            parent: self.span,
            held: Arc::default(),
            ..self.clone()
        };
        Span {
            events,
            started: Some(Instant::now()),
        }
    }
}

/// Work in progress. If it is dropped unfinished, it ends as cancelled.
pub struct Span {
    pub events: Events,
    started: Option<Instant>,
}

impl Span {
    pub fn end(&mut self, outcome: &Result<Value>) {
        let Some(started) = self.started.take() else {
            return;
        };
        let Events { secrets, span, .. } = &self.events;
        let result = outcome
            .as_ref()
            .map(|value| secrets.hide_in(value))
            .unwrap_or_default();
        let error = outcome
            .as_ref()
            .err()
            .map(|failure| failure.kind.because(secrets.hide(&failure.message)));
        self.events.send(Event::End {
            span: *span,
            ms: started.elapsed().as_millis() as u64,
            result,
            error,
        });
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        self.end(&Err(Kind::Cancelled.because("stopped")));
    }
}

#[derive(Clone, Debug)]
pub struct Question {
    /// Who asks.
    pub asker: String,
    pub message: String,
    pub choices: Vec<String>,
    /// Only one of the choices will do.
    pub closed: bool,
}

impl Question {
    /// What typed text means: a choice by number, by name or (if closed) by its start; otherwise itself.
    pub fn interpret(&self, typed: &str) -> Option<String> {
        let lower = typed.trim().to_lowercase();
        let named = || {
            self.choices
                .iter()
                .find(|choice| choice.to_lowercase() == lower)
        };
        let numbered = || {
            self.choices
                .get(lower.parse::<usize>().ok()?.checked_sub(1)?)
        };
        let begun = || {
            self.choices
                .iter()
                .find(|choice| self.closed && !lower.is_empty() && choice.starts_with(&lower))
        };
        named()
            .or_else(numbered)
            .or_else(begun)
            .cloned()
            .or_else(|| (!self.closed).then(|| typed.to_owned()))
    }
}

/// A person who can be asked. No answer means that they are gone.
pub type User = Arc<dyn Fn(Question) -> BoxFuture<'static, Option<String>> + Send + Sync>;
