//! A job's events as a tree of lines, which can be folded and searched.
//!
//! This file builds the tree, `cursor` moves in it and `draw` shows it. The items are kept in the
//! order in which they are drawn, and those of a span stay together, so work that runs in parallel
//! does not interleave.

mod cursor;
mod draw;

use std::collections::HashMap;
use std::iter;

use serde_json::Value;

use super::ROOT_SPAN;
use crate::base::event::{Event, SpanId, SpanKind, Speaker};
use crate::base::failure::{Kind, Result};
use crate::base::text::pretty;
use crate::tui::widgets::List;

/// A longer line is continued in a new item, so that no frame has to wrap more bytes than this.
const MAX_ITEM_BYTES: usize = 1500;

/// A skill, task, tool call or middleware step.
struct Span {
    parent: SpanId,
    depth: usize,
    kind: SpanKind,
    name: String,
    args: Value,
    end: Option<SpanEnd>,
    is_open: bool,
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

impl Span {
    fn hides_its_items(&self) -> bool {
        is_branch(self.kind) && !self.is_open
    }

    /// The arguments, and the result if there is one.
    fn details(&self) -> String {
        let args = pretty(&self.args);
        match self.end.as_ref().map(|end| &end.outcome) {
            Some(Ok(result)) if !result.is_null() => format!("{args}\n→ {}", pretty(result)),
            _ => args,
        }
    }
}

enum Content {
    /// The span's own line, with its name and status.
    Heading,
    Text {
        speaker: Speaker,
        text: String,
        /// Whether the end of the line has arrived.
        is_whole: bool,
    },
    /// Part of an unfolded call's arguments or result.
    Detail(String),
    /// Part of a result or an error.
    Outcome { style: &'static str, text: String },
}

/// One line of the transcript, before it is wrapped.
struct Item {
    span: SpanId,
    content: Content,
}

#[derive(Default)]
pub struct Transcript {
    spans: HashMap<SpanId, Span>,
    items: Vec<Item>,
    /// The indices of the items that no folded span hides; `None` while that is all of them.
    shown: Option<Vec<usize>>,
    list: List,
    /// The user has moved the cursor, so the view does not follow the end.
    is_scrolled: bool,
    /// The text to search for and to highlight.
    pub query: String,
}

impl Transcript {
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
        let lines = text.lines().map(|line| Content::Outcome {
            style: "status.error",
            text: line.to_owned(),
        });
        self.insert(self.items.len(), ROOT_SPAN, lines);
    }

    fn begin(&mut self, id: SpanId, parent: SpanId, kind: SpanKind, name: String, args: Value) {
        let at = self.end_of(parent);
        let span = Span {
            parent,
            depth: self.spans.get(&parent).map_or(0, |parent| parent.depth + 1),
            kind,
            name,
            args,
            end: None,
            is_open: is_branch(kind),
        };
        self.spans.insert(id, span);
        self.insert(at, id, [Content::Heading]);
    }

    fn add_text(&mut self, span: SpanId, speaker: Speaker, mut text: String) {
        let mut at = self.end_of(span);
        if let Some(begun) = self.unfinished_line_before(at, span, speaker) {
            text.insert_str(0, begun);
            at -= 1;
            self.items.remove(at);
        }
        let is_streamed = matches!(speaker, Speaker::Model | Speaker::Thinking);
        let lines = text.split_inclusive('\n').flat_map(pieces);
        let contents = lines.map(|line| Content::Text {
            speaker,
            text: line.trim_end_matches(['\r', '\n']).to_owned(),
            is_whole: !is_streamed || line.ends_with('\n'),
        });
        self.insert(at, span, contents);
    }

    /// The line that `speaker` has begun in `span`, if it is the item before the index `at`.
    fn unfinished_line_before(&self, at: usize, span: SpanId, speaker: Speaker) -> Option<&str> {
        let item = self.items[..at].last()?;
        match &item.content {
            Content::Text {
                speaker: last_speaker,
                text,
                is_whole: false,
            } if item.span == span && *last_speaker == speaker => Some(text),
            _ => None,
        }
    }

    fn end(&mut self, id: SpanId, end: SpanEnd) {
        let Some(span) = self.spans.get(&id) else {
            return;
        };
        let at = self.end_of(id);
        let is_outermost_skill = span.depth == 0 && span.kind == SpanKind::Skill;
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
        let last = self.items[..at].last().map(|item| &item.content);
        let Some(Content::Text {
            speaker: Speaker::Model,
            text,
            ..
        }) = last
        else {
            return false;
        };
        result
            .as_str()
            .is_some_and(|result| result.trim_end().ends_with(text.trim_end()))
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

    /// The index after the last item that lies in `span`, which is where its next item goes.
    fn end_of(&self, span: SpanId) -> usize {
        if span == ROOT_SPAN {
            return self.items.len();
        }
        let is_inside =
            |item: &Item| item.span == span || self.ancestors(item.span).any(|(id, _)| id == span);
        match self.items.iter().rposition(is_inside) {
            Some(last) => last + 1,
            None => self.items.len(),
        }
    }
}

/// Cuts a line into pieces of at most [`MAX_ITEM_BYTES`], after a space where there is one. An
/// empty line is one empty piece.
fn pieces(line: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut rest = line;
    while rest.len() > MAX_ITEM_BYTES {
        let limit = rest.floor_char_boundary(MAX_ITEM_BYTES);
        let cut = rest[..limit].rfind(' ').map_or(limit, |space| space + 1);
        pieces.push(&rest[..cut]);
        rest = &rest[cut..];
    }
    pieces.push(rest);
    pieces
}
