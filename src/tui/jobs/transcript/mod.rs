//! A job's events as a conversation: what was said, with a line for each call.
//!
//! Work that runs side by side does not interleave: each item goes at the end of its own span.

mod blocks;
mod cursor;
mod details;
mod draw;

use std::collections::HashMap;
use std::iter;

use serde_json::Value;

use crate::base::event::{Event, ROOT_SPAN, SpanId, SpanKind, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::text::{pretty, yaml_flow};
use crate::tui::widgets::List;
use blocks::{Block, pieces};
pub use draw::diff_line;

/// A message of more lines than this is folded. So is a diff.
const MAX_UNFOLDED_LINES: usize = 12;

/// A skill, task, tool call or middleware step.
struct Span {
    parent: SpanId,
    /// How many headings it lies under.
    depth: usize,
    kind: SpanKind,
    name: String,
    args: Value,
    end: Option<SpanEnd>,
    is_open: bool,
    /// Without one, what happens in it reads as part of its parent.
    has_heading: bool,
    /// The steps of middleware that ran around it.
    middleware: Vec<SpanId>,
}

struct SpanEnd {
    ms: u64,
    outcome: Result<Value>,
}

/// Folding a skill or a task hides what happened in it. Folding a call hides only its arguments
/// and its result.
fn is_branch(kind: SpanKind) -> bool {
    matches!(kind, SpanKind::Skill | SpanKind::Task)
}

/// Whether these are the calls by which a skill talks to the user.
fn is_gateway(kind: SpanKind, name: &str) -> bool {
    kind == SpanKind::Tool && matches!(name, "gateway-send" | "gateway-receive")
}

impl Span {
    fn hides_its_items(&self) -> bool {
        is_branch(self.kind) && !self.is_open
    }

    fn inner_depth(&self) -> usize {
        self.depth + usize::from(self.has_heading)
    }
}

enum Content {
    /// The span's own line, with its name and status.
    Heading,
    /// One line for all the middleware of a skill.
    Middleware,
    /// Part of what a model said.
    Answer(Block),
    /// Part of what a skill said to the user. It is `number` in [`Transcript::questions`].
    Question { number: usize, block: Block },
    /// A short message of the user's, or a line of anything else.
    Text { speaker: Speaker, text: String },
    /// Only its start shows, until it is opened.
    Folded {
        speaker: Speaker,
        text: String,
        lines: usize,
    },
    /// Part of an unfolded call's arguments or result.
    Detail(String),
    /// Part of a result or an error.
    Outcome { style: &'static str, text: String },
}

/// The unit that the cursor moves by.
struct Item {
    span: SpanId,
    content: Content,
}

#[derive(Default)]
pub struct Transcript {
    /// Its outermost skills are the turns of one conversation, and need no headings.
    is_conversation: bool,
    spans: HashMap<SpanId, Span>,
    items: Vec<Item>,
    questions: Vec<String>,
    /// The user has said nothing since the last of the questions.
    is_last_question_open: bool,
    /// The indices of the items that no folded span hides; `None` while that is all of them.
    shown: Option<Vec<usize>>,
    list: List,
    /// The user has moved the cursor, so the view does not follow the end.
    is_scrolled: bool,
    tall_item: cursor::TallItem,
    /// The text to search for and to highlight.
    pub query: String,
}

impl Transcript {
    pub fn of_conversation(events: Vec<Event>) -> Self {
        let empty = Self {
            is_conversation: true,
            ..Self::default()
        };
        empty.with_past(events)
    }

    /// Adds events that were saved. What they leave unfinished was stopped.
    pub fn with_past(mut self, events: Vec<Event>) -> Self {
        for event in events {
            self.take(event);
        }
        for span in self.spans.values_mut() {
            let outcome = Err(Kind::Cancelled.because("stopped"));
            span.end.get_or_insert(SpanEnd { ms: 0, outcome });
        }
        self
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Begin {
                span,
                parent,
                kind,
                name,
                args,
            } => self.begin(span, parent, kind, name, args),
            Event::End {
                span,
                ms,
                result,
                error,
            } => {
                let outcome = match error {
                    Some(failure) => Err(failure),
                    None => Ok(result),
                };
                self.end(span, SpanEnd { ms, outcome });
            }
            Event::Text {
                span,
                speaker,
                text,
            } => self.add_text(span, speaker, text),
            Event::Usage { .. } | Event::Progress { .. } | Event::Agent { .. } => {}
        }
    }

    /// Adds an error of the job as a whole, at the end.
    pub fn add_error(&mut self, text: &str) {
        self.insert_outcome(self.items.len(), ROOT_SPAN, "status.error", text);
    }

    fn begin(&mut self, id: SpanId, parent: SpanId, kind: SpanKind, name: String, args: Value) {
        // In a damaged log, a span could come to lie inside itself.
        if id <= parent || self.spans.contains_key(&id) {
            return;
        }
        let at = self.end_of(parent);
        let is_turn = self.is_conversation && parent == ROOT_SPAN;
        let has_heading = !is_turn && kind != SpanKind::Middleware && !is_gateway(kind, &name);
        // With no heading, the first turn's arguments would show nowhere.
        let is_first_turn = is_turn && self.spans.is_empty();
        if is_first_turn && args.as_object().is_some_and(|args| !args.is_empty()) {
            self.add_text(ROOT_SPAN, Speaker::User, yaml_flow(&args));
        }
        let span = Span {
            parent,
            depth: self.spans.get(&parent).map_or(0, Span::inner_depth),
            kind,
            name,
            args,
            end: None,
            is_open: is_branch(kind),
            has_heading,
            middleware: Vec::new(),
        };
        self.spans.insert(id, span);
        if has_heading {
            self.insert(at, id, [Content::Heading]);
        } else if kind == SpanKind::Middleware {
            self.add_middleware(at, id);
        }
    }

    fn add_middleware(&mut self, at: usize, id: SpanId) {
        let served = self
            .ancestors(id)
            .find(|(_, span)| span.kind != SpanKind::Middleware);
        let Some((served, _)) = served else {
            return;
        };
        let mut is_first = false;
        if let Some(span) = self.spans.get_mut(&served) {
            is_first = span.middleware.is_empty();
            span.middleware.push(id);
        }
        // Each turn of a conversation has the same.
        let is_later_turn = self.spans.get(&served).is_some_and(|it| !it.has_heading)
            && self
                .items
                .iter()
                .any(|it| matches!(it.content, Content::Middleware));
        if is_first && !is_later_turn {
            self.insert(at, served, [Content::Middleware]);
        }
    }

    fn add_text(&mut self, span: SpanId, speaker: Speaker, text: String) {
        let at = self.end_of(span);
        let is_to_user = self
            .spans
            .get(&span)
            .is_some_and(|it| is_gateway(it.kind, &it.name));
        let lines = text.lines().count();
        let is_long = lines > MAX_UNFOLDED_LINES || text.len() > blocks::MAX_BYTES;
        if speaker == Speaker::User {
            self.is_last_question_open = false;
        }
        match speaker {
            Speaker::Model => self.add_to_answer(at, span, text),
            Speaker::Thinking => self.add_thought(at, span, text),
            Speaker::Skill if is_to_user => self.add_question(at, span, text),
            Speaker::User | Speaker::Diff if is_long => {
                self.insert(
                    at,
                    span,
                    [Content::Folded {
                        speaker,
                        text,
                        lines,
                    }],
                );
            }
            Speaker::User => self.insert(at, span, [Content::Text { speaker, text }]),
            Speaker::Skill | Speaker::Notice | Speaker::Diff => {
                self.insert_lines(at, span, speaker, &text)
            }
        }
    }

    fn add_to_answer(&mut self, mut at: usize, span: SpanId, text: String) {
        let mut block = Block::default();
        if let Some(Content::Answer(begun)) = self.content_before(at, span) {
            block = std::mem::take(begun);
            at -= 1;
            self.items.remove(at);
        }
        block.text += &text;
        self.insert(
            at,
            span,
            blocks::split(block).into_iter().map(Content::Answer),
        );
    }

    fn add_thought(&mut self, at: usize, span: SpanId, piece: String) {
        let line_ends = piece.matches('\n').count();
        if let Some(Content::Folded {
            speaker: Speaker::Thinking,
            text,
            lines,
        }) = self.content_before(at, span)
        {
            *text += &piece;
            *lines += line_ends;
            return;
        }
        let thought = Content::Folded {
            speaker: Speaker::Thinking,
            text: piece,
            lines: line_ends + 1,
        };
        self.insert(at, span, [thought]);
    }

    fn add_question(&mut self, at: usize, span: SpanId, text: String) {
        // It is asked again when a conversation goes on.
        if self.is_last_question_open && self.questions.last() == Some(&text) {
            return;
        }
        let number = self.questions.len();
        self.questions.push(text.clone());
        self.is_last_question_open = true;
        let blocks = blocks::split(Block {
            text,
            ..Block::default()
        });
        self.insert(
            at,
            span,
            blocks
                .into_iter()
                .map(|block| Content::Question { number, block }),
        );
    }

    /// That of the item before the index `at`, if it belongs to `span`.
    fn content_before(&mut self, at: usize, span: SpanId) -> Option<&mut Content> {
        let item = self.items[..at]
            .last_mut()
            .filter(|item| item.span == span)?;
        Some(&mut item.content)
    }

    fn end(&mut self, id: SpanId, end: SpanEnd) {
        let Some(span) = self.spans.get(&id) else {
            return;
        };
        let at = self.end_of(id);
        let is_outermost_skill = span.parent == ROOT_SPAN && span.kind == SpanKind::Skill;
        match &end.outcome {
            // A middleware's failure is shown by the skill that it wraps.
            Err(failure)
                if failure.kind != Kind::Cancelled && span.kind != SpanKind::Middleware =>
            {
                self.insert_outcome(at, id, "status.error", &failure.message);
            }
            Ok(result) if is_outermost_skill && !self.model_said_before(at, result) => {
                self.insert_outcome(at, id, "ui.strong", &pretty(result));
            }
            _ => {}
        }
        if let Some(span) = self.spans.get_mut(&id) {
            span.end = Some(end);
        }
    }

    /// Whether `result` is the model's text that ends just before the index `at`.
    fn model_said_before(&self, at: usize, result: &Value) -> bool {
        let (
            Some(Item {
                content: Content::Answer(block),
                ..
            }),
            Some(result),
        ) = (self.items[..at].last(), result.as_str())
        else {
            return false;
        };
        result.trim_end().ends_with(block.text.trim())
    }

    fn insert_lines(&mut self, at: usize, span: SpanId, speaker: Speaker, text: &str) {
        let lines = text.lines().flat_map(pieces);
        self.insert(
            at,
            span,
            lines.map(|line| Content::Text {
                speaker,
                text: line.to_owned(),
            }),
        );
    }

    fn insert_outcome(&mut self, at: usize, span: SpanId, style: &'static str, text: &str) {
        let lines = text.lines().flat_map(pieces).map(|line| Content::Outcome {
            style,
            text: line.to_owned(),
        });
        self.insert(at, span, lines);
    }

    fn insert(&mut self, at: usize, span: SpanId, contents: impl IntoIterator<Item = Content>) {
        let items: Vec<_> = contents
            .into_iter()
            .map(|content| Item { span, content })
            .collect();
        self.items.splice(at..at, items);
    }

    /// The span `id`, its parent, and so on outwards.
    fn ancestors(&self, id: SpanId) -> impl Iterator<Item = (SpanId, &Span)> {
        let with_id = |id| Some((id, self.spans.get(&id)?));
        iter::successors(with_id(id), move |(_, span)| with_id(span.parent))
    }

    /// The index after the last item under the heading that `span` has or lies under, which is where
    /// its next item goes.
    fn end_of(&self, span: SpanId) -> usize {
        let Some((headed, _)) = self.ancestors(span).find(|(_, span)| span.has_heading) else {
            return self.items.len();
        };
        let is_inside = |item: &Item| self.ancestors(item.span).any(|(id, _)| id == headed);
        match self.items.iter().rposition(is_inside) {
            Some(last) => last + 1,
            None => self.items.len(),
        }
    }
}
