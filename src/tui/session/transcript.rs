//! A job's events as a tree of lines, which can be folded and searched.

use std::collections::HashMap;

use ratatui::layout::Rect;
use ratatui::text::Line;
use serde_json::Value;

use crate::base::event::{Event, SpanId, SpanKind, Speaker, Usage};
use crate::base::failure::{Failure, Kind};
use crate::base::text::{duration, excerpt, flow, pretty};
use crate::tui::actions::Action;
use crate::tui::theme::Theme;
use crate::tui::widgets::{Canvas, List, ellipsize, wrap};

/// A longer line is continued in a new item, so that no frame has to wrap more than this.
const MAX_ITEM: usize = 1500;

struct Span {
    parent: SpanId,
    depth: usize,
    kind: SpanKind,
    name: String,
    args: Value,
    end: Option<(u64, Result<Value, Failure>)>,
    is_open: bool,
}

enum Content {
    Head,
    /// `is_whole` once the line's end has arrived.
    Text {
        speaker: Speaker,
        text: String,
        is_whole: bool,
    },
    /// Part of an unfolded call's arguments or result.
    Detail(String),
    Outcome {
        style: &'static str,
        text: String,
    },
}

struct Item {
    span: SpanId,
    content: Content,
}

#[derive(Default)]
pub struct Transcript {
    spans: HashMap<SpanId, Span>,
    items: Vec<Item>,
    /// The items that no folded span hides; `None` while that is all of them.
    shown: Option<Vec<usize>>,
    pub list: List,
    /// The user has scrolled, so the view no longer follows the end.
    pub is_held: bool,
    pub usage: Usage,
    pub query: String,
}

fn pieces(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let text = rest?;
        let limit = text.floor_char_boundary(MAX_ITEM);
        let (piece, more) = text.split_at(if limit == text.len() {
            limit
        } else {
            text[..limit].rfind(' ').map_or(limit, |space| space + 1)
        });
        rest = Some(more).filter(|more| !more.is_empty());
        Some(piece)
    })
}

impl Transcript {
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    fn ancestors(&self, span: SpanId) -> impl Iterator<Item = (SpanId, &Span)> {
        std::iter::successors(
            self.spans.get(&span).map(|found| (span, found)),
            |(_, inner)| Some((inner.parent, self.spans.get(&inner.parent)?)),
        )
    }

    /// The index after the last item that lies in a span. Work in parallel thus stays in its own branch.
    fn end_of(&self, span: SpanId) -> usize {
        let inside = |item: &Item| {
            span == 0 || item.span == span || self.ancestors(item.span).any(|(id, _)| id == span)
        };
        self.items
            .iter()
            .rposition(inside)
            .map_or(self.items.len(), |last| last + 1)
    }

    fn insert(&mut self, at: usize, span: SpanId, contents: impl IntoIterator<Item = Content>) {
        self.items.splice(
            at..at,
            contents.into_iter().map(|content| Item { span, content }),
        );
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Begin {
                span,
                parent,
                kind,
                name,
                args,
            } => {
                let (depth, at) = (
                    self.spans.get(&parent).map_or(0, |parent| parent.depth + 1),
                    self.end_of(parent),
                );
                self.spans.insert(
                    span,
                    Span {
                        parent,
                        depth,
                        kind,
                        name,
                        args,
                        end: None,
                        is_open: matches!(kind, SpanKind::Skill | SpanKind::Task),
                    },
                );
                self.insert(at, span, [Content::Head]);
            }
            Event::End {
                span,
                ms,
                result,
                error,
            } => self.end(span, ms, error.map_or(Ok(result), Err)),
            Event::Text {
                span,
                speaker,
                text,
            } => self.text(span, speaker, &text),
            Event::Usage { usage, .. } => self.usage += usage,
            Event::Progress { .. } | Event::Agent { .. } => {}
        }
    }

    fn text(&mut self, span: SpanId, speaker: Speaker, text: &str) {
        let (mut at, streams) = (
            self.end_of(span),
            matches!(speaker, Speaker::Model | Speaker::Thinking),
        );
        let mut text = text.to_owned();
        if let Some(Item {
            span: owner,
            content:
                Content::Text {
                    speaker: same,
                    text: begun,
                    is_whole: false,
                },
        }) = at.checked_sub(1).map(|last| &self.items[last])
            && (*owner, *same) == (span, speaker)
        {
            text.insert_str(0, begun);
            at -= 1;
            self.items.remove(at);
        }
        let lines = text
            .split_inclusive('\n')
            .flat_map(pieces)
            .map(|line| Content::Text {
                speaker,
                is_whole: !streams || line.ends_with('\n'),
                text: line.trim_end_matches(['\r', '\n']).to_owned(),
            });
        self.insert(at, span, lines.collect::<Vec<_>>());
    }

    fn end(&mut self, id: SpanId, ms: u64, outcome: Result<Value, Failure>) {
        let at = self.end_of(id);
        let said = matches!(at.checked_sub(1).map(|last| &self.items[last].content), Some(Content::Text { speaker: Speaker::Model, text, .. }) if outcome.as_ref().ok().and_then(Value::as_str).is_some_and(|result| result.trim_end().ends_with(text.trim_end())));
        let Some(span) = self.spans.get_mut(&id) else {
            return;
        };
        let shown = match &outcome {
            Err(failure)
                if failure.kind != Kind::Cancelled && span.kind != SpanKind::Middleware =>
            {
                Some(("status.error", failure.message.clone()))
            }
            Ok(result) if span.depth == 0 && span.kind == SpanKind::Skill && !said => {
                Some(("ui.strong", pretty(result)))
            }
            _ => None,
        };
        span.end = Some((ms, outcome));
        let lines = shown.iter().flat_map(|(style, text)| {
            text.lines().flat_map(pieces).map(|text| Content::Outcome {
                style,
                text: text.to_owned(),
            })
        });
        self.insert(at, id, lines.collect::<Vec<_>>());
    }

    pub fn note(&mut self, style: &'static str, text: &str) {
        self.insert(
            self.items.len(),
            0,
            text.lines()
                .map(|text| Content::Outcome {
                    style,
                    text: text.to_owned(),
                })
                .collect::<Vec<_>>(),
        );
    }

    fn lay_out(&mut self) {
        let is_folded =
            |span: &Span| !span.is_open && matches!(span.kind, SpanKind::Skill | SpanKind::Task);
        let is_shown = |item: &Item| {
            !self
                .ancestors(item.span)
                .skip(usize::from(matches!(item.content, Content::Head)))
                .any(|(_, span)| is_folded(span))
        };
        self.shown = self.spans.values().any(is_folded).then(|| {
            (0..self.items.len())
                .filter(|&index| is_shown(&self.items[index]))
                .collect()
        });
    }

    fn len(&self) -> usize {
        self.shown.as_ref().map_or(self.items.len(), Vec::len)
    }

    fn index(&self, row: usize) -> Option<usize> {
        self.shown
            .as_ref()
            .map_or((row < self.items.len()).then_some(row), |shown| {
                shown.get(row).copied()
            })
    }

    fn details(span: &Span) -> String {
        let result = span
            .end
            .as_ref()
            .and_then(|(_, outcome)| outcome.as_ref().ok())
            .filter(|result| !result.is_null())
            .map(|result| format!("\n→ {}", pretty(result)));
        pretty(&span.args) + &result.unwrap_or_default()
    }

    fn fold(&mut self, id: SpanId, open: Option<bool>) {
        let (Some(head), Some(span)) = (
            self.items.iter().position(|item| item.span == id),
            self.spans.get_mut(&id),
        ) else {
            return;
        };
        span.is_open = open.unwrap_or(!span.is_open);
        let shows_details = span.is_open && !matches!(span.kind, SpanKind::Skill | SpanKind::Task);
        let details = if shows_details {
            Self::details(span)
        } else {
            String::new()
        };
        self.items
            .retain(|item| item.span != id || !matches!(item.content, Content::Detail(_)));
        self.insert(
            head + 1,
            id,
            details
                .lines()
                .flat_map(pieces)
                .map(|line| Content::Detail(line.to_owned()))
                .collect::<Vec<_>>(),
        );
        self.select(head);
    }

    fn select(&mut self, index: usize) {
        self.lay_out();
        (self.list.selected, self.is_held) = (
            self.shown
                .as_ref()
                .map_or(index, |shown| shown.partition_point(|&other| other < index)),
            true,
        );
    }

    /// Puts the cursor on the task of this name, if it has begun.
    pub fn show_task(&mut self, name: &str) {
        let is_it = |item: &Item| {
            self.spans
                .get(&item.span)
                .is_some_and(|span| span.kind == SpanKind::Task && span.name == name)
        };
        self.items
            .iter()
            .position(is_it)
            .into_iter()
            .for_each(|head| self.select(head));
    }

    pub fn act(&mut self, action: Action) {
        let span = self
            .index(self.list.selected)
            .map(|index| self.items[index].span);
        match (action, span) {
            _ if self.list.navigate(action, self.len()) => {
                self.is_held = self.list.selected + 1 < self.len()
            }
            (Action::Open, Some(span)) => self.fold(span, None),
            (Action::Left | Action::Right, Some(span)) => {
                self.fold(span, Some(action == Action::Right))
            }
            _ => {}
        }
    }

    fn plain(&self, item: &Item) -> std::borrow::Cow<'_, str> {
        match (&item.content, self.spans.get(&item.span)) {
            (Content::Head, Some(span)) => format!("{} {}", span.name, Self::details(span)).into(),
            (Content::Head, None) => "".into(),
            (
                Content::Text { text, .. } | Content::Detail(text) | Content::Outcome { text, .. },
                _,
            ) => text.clone().into(),
        }
    }

    /// Goes to the next item that holds the query, unfolding what hides it.
    pub fn find_next(&mut self) -> bool {
        let (Ok(pattern), length) = (
            regex::Regex::new(&format!("(?i){}", regex::escape(&self.query))),
            self.items.len(),
        ) else {
            return false;
        };
        let from = self.index(self.list.selected).map_or(0, |index| index + 1);
        let Some(found) = (from..from + length)
            .map(|index| index % length)
            .find(|&index| {
                !self.query.is_empty() && pattern.is_match(&self.plain(&self.items[index]))
            })
        else {
            return false;
        };
        for id in self
            .ancestors(self.items[found].span)
            .map(|(id, _)| id)
            .collect::<Vec<_>>()
        {
            self.spans.entry(id).and_modify(|span| {
                span.is_open |= matches!(span.kind, SpanKind::Skill | SpanKind::Task)
            });
        }
        self.select(found);
        true
    }

    /// The call under the cursor, or the passage around it.
    pub fn selected_text(&self) -> Option<String> {
        let index = self.index(self.list.selected)?;
        let kind = |item: &Item| (item.span, std::mem::discriminant(&item.content));
        let differs = |item: &Item| kind(item) != kind(&self.items[index]);
        let (start, end) = (
            self.items[..index]
                .iter()
                .rposition(differs)
                .map_or(0, |i| i + 1),
            self.items[index..]
                .iter()
                .position(differs)
                .map_or(self.items.len(), |n| index + n),
        );
        Some(
            self.items[start..end]
                .iter()
                .map(|item| self.plain(item))
                .collect::<Vec<_>>()
                .join("\n"),
        )
    }

    fn lines(&self, item: &Item, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let span = self.spans.get(&item.span);
        let indent =
            |more: usize| 1 + (2 * span.map_or(0, |span| span.depth + more)).min(width / 3);
        let (prefix, style, text) = match (&item.content, span) {
            (Content::Head, Some(span)) => return vec![head(span, indent(0), width, theme)],
            (Content::Head, None) => return Vec::new(),
            (Content::Detail(text), _) => ("│ ", "ui.dim", text),
            (Content::Outcome { style, text }, _) => ("", *style, text),
            (Content::Text { speaker, text, .. }, _) => match speaker {
                Speaker::Model => ("", "", text),
                Speaker::Thinking => ("~ ", "syntax.comment", text),
                Speaker::User => ("› ", "ui.accent", text),
                Speaker::Skill => ("· ", "", text),
                Speaker::Notice => ("! ", "status.warning", text),
            },
        };
        let mut spans = vec![" ".repeat(indent(1)).into(), theme.span(style, prefix)];
        match text
            .to_ascii_lowercase()
            .find(&self.query.to_ascii_lowercase())
            .filter(|_| !self.query.is_empty())
            .map(|start| (start, start + self.query.len()))
        {
            Some((start, end)) => spans.extend([
                theme.span(style, &text[..start]),
                theme.span("ui.match", &text[start..end]),
                theme.span(style, &text[end..]),
            ]),
            None => spans.push(theme.span(style, text)),
        }
        wrap(spans.into(), width, indent(1) + prefix.chars().count())
    }

    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, focused: bool) {
        self.lay_out();
        let (theme, mut list) = (canvas.theme(), std::mem::take(&mut self.list));
        let item = |row: usize| {
            self.index(row)
                .map(|index| self.lines(&self.items[index], area.width.into(), theme))
                .unwrap_or_default()
        };
        if self.is_held {
            list.draw(
                canvas,
                area,
                self.len(),
                if focused { "ui.cursor" } else { "" },
                item,
            );
        } else {
            list.draw_end(canvas, area, self.len(), item);
        }
        self.list = list;
    }
}

fn head(span: &Span, indent: usize, width: usize, theme: &Theme) -> Line<'static> {
    let status = match &span.end {
        None => theme.accent(" …"),
        Some((ms, Ok(_))) => theme.dim(format!(" ✓ {}", duration(*ms))),
        Some((
            _,
            Err(Failure {
                kind: Kind::Cancelled,
                ..
            }),
        )) => theme.span("status.warning", " stopped"),
        Some((ms, Err(_))) => theme.span("status.error", format!(" ✗ {}", duration(*ms))),
    };
    let brief = |value: &Value| match value {
        Value::Object(map) => map
            .values()
            .map(|value| {
                value
                    .as_str()
                    .map_or_else(|| excerpt(&flow(value), 120), |text| excerpt(text, 120))
            })
            .collect::<Vec<_>>()
            .join("  "),
        Value::Null => String::new(),
        other => excerpt(&flow(other), 120),
    };
    let name = match span.kind {
        SpanKind::Skill | SpanKind::Task => theme.strong(&span.name),
        SpanKind::Tool => theme.accent(&span.name),
        SpanKind::Middleware => theme.dim(&span.name),
    };
    let left = vec![
        " ".repeat(indent).into(),
        theme.dim(if span.is_open { "▾ " } else { "▸ " }),
        name,
        theme.dim(format!(" {}", brief(&span.args)).trim_end()),
    ];
    let mut line = ellipsize(left.into(), width.saturating_sub(status.width() + 1));
    line.spans.push(status);
    line
}
