//! Sends events, with the user's keys hidden, and keeps track of spans.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::Value;

use super::secrets::Secrets;
use super::types::{AgentState, Event, ROOT_SPAN, SpanId, SpanKind, Speaker};
use super::usage::Usage;
use crate::base::failure::{Kind, Result};
use crate::base::sync::lock;

static NEXT_SPAN: AtomicU64 = AtomicU64::new(ROOT_SPAN + 1);

/// Keeps new spans from taking the numbers of a saved run, up to `last`.
pub fn reserve_spans(last: SpanId) {
    NEXT_SPAN.fetch_max(last.saturating_add(1), Ordering::Relaxed);
}

type Sink = Arc<dyn Fn(Event) + Send + Sync>;

/// The end of a streamed piece, kept back because the next piece may make a key of it. It is sent
/// when dropped.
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

impl Events {
    pub fn new(secrets: Secrets, sink: impl Fn(Event) + Send + Sync + 'static) -> Self {
        Self {
            sink: Arc::new(sink),
            secrets,
            held: Arc::default(),
            span: ROOT_SPAN,
            parent: ROOT_SPAN,
        }
    }

    /// The same stream, also shown to `listener`.
    pub fn with_listener(&self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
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

    pub fn span(&self) -> SpanId {
        self.span
    }

    /// The span in which this one began.
    pub fn parent(&self) -> SpanId {
        self.parent
    }

    pub fn secrets(&self) -> &Secrets {
        &self.secrets
    }

    /// Sends text. A model's comes in pieces, and anyone else's whole.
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
        // Another speaker's held text is dropped here, which sends it.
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

    /// Holds `text`, and sends what was held before. That happens outside the lock, because a
    /// listener may send events too.
    fn hold(&self, text: Option<HeldText>) {
        let earlier = std::mem::replace(&mut *lock(&self.held), text);
        drop(earlier);
    }

    /// Any other event ends a stream of text, so what was held back goes first.
    fn send(&self, event: Event) {
        self.hold(None);
        (self.sink)(event);
    }

    /// Reports what one request to a model used.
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

    /// Reports that an agent of a pool has moved to another state.
    pub fn agent(&self, agent: &str, task: &str, state: AgentState) {
        self.send(Event::Agent {
            span: self.span,
            agent: agent.to_owned(),
            task: task.to_owned(),
            state,
        });
    }

    /// Begins a span inside this one.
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
    /// For what happens inside the span.
    pub events: Events,
    /// `None` once it has ended.
    started: Option<Instant>,
}

impl Span {
    /// Only the first call counts.
    pub fn end(&mut self, outcome: &Result<Value>) {
        let Some(started) = self.started.take() else {
            return;
        };
        let secrets = &self.events.secrets;
        let mut result = Value::Null;
        let mut error = None;
        match outcome {
            Ok(value) => result = secrets.hide_in(value),
            Err(failure) => error = Some(failure.kind.because(secrets.hide(&failure.message))),
        }
        self.events.send(Event::End {
            span: self.events.span,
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

#[cfg(test)]
mod tests {
    use super::*;

    /// It ends as it starts, so a whole key also looks like the start of another.
    const KEY: &str = "sk-é12345sk";

    /// The texts that `speak` sends, with `|` for every other event.
    fn transcript(speak: impl FnOnce(Events)) -> String {
        let heard = Arc::new(Mutex::new(String::new()));
        let sink = heard.clone();
        let secrets = Secrets::new([KEY.to_owned()]);
        speak(Events::new(secrets, move |event| match event {
            Event::Text { text, .. } => sink.lock().unwrap().push_str(&text),
            _ => sink.lock().unwrap().push('|'),
        }));
        heard.lock().unwrap().clone()
    }

    #[test]
    fn a_key_is_hidden_wherever_the_stream_is_cut_and_no_text_is_lost() {
        let text = format!("ask {KEY}{KEY} sk-é1 s{KEY} sk-");
        let cuts: Vec<_> = text.char_indices().map(|(offset, _)| offset).collect();
        for (index, &first) in cuts.iter().enumerate() {
            for &second in &cuts[index..] {
                let sent = transcript(|events| {
                    for piece in [&text[..first], &text[first..second], &text[second..]] {
                        events.say(Speaker::Model, piece);
                    }
                });
                assert_eq!(
                    sent, "ask [key][key] sk-é1 s[key] sk-",
                    "cut at {first} and {second}"
                );
            }
        }
    }

    #[test]
    fn text_that_was_held_back_keeps_its_place() {
        let sent = transcript(|events| {
            events.say(Speaker::Thinking, "ask");
            events.say(Speaker::Model, " tasks");
            let span = events.begin(SpanKind::Tool, "tool", &Value::Null);
            span.events.say(Speaker::Model, "yes");
        });
        assert_eq!(sent, "ask tasks|yes|");
    }
}
