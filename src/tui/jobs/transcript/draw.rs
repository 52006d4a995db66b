//! Draws a transcript.

use std::mem;
use std::ops::Range;

use ratatui::layout::Rect;
use ratatui::text::{self, Line};
use serde_json::Value;

use super::{Content, Item, Span, SpanEnd, Transcript};
use crate::base::event::{SpanKind, Speaker};
use crate::base::failure::Kind;
use crate::base::text::{duration, excerpt, yaml_flow};
use crate::tui::theme::{PLAIN, Theme};
use crate::tui::widgets::{Canvas, Focus, ellipsize, wrap};

/// The most characters of one argument that a heading shows.
const MAX_ARGUMENT: usize = 120;

impl Transcript {
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus) {
        self.update_rows();
        let theme = canvas.theme();
        // Taken out, since it changes while it reads the rows from `self`.
        let mut list = mem::take(&mut self.list);
        let lines_of_row = |row| match self.index_of_row(row) {
            Some(index) => self.lines(&self.items[index], area.width.into(), theme),
            None => Vec::new(),
        };
        if self.is_scrolled {
            let cursor = if focus == Focus::Focused {
                "ui.cursor"
            } else {
                PLAIN
            };
            list.draw(canvas, area, self.row_count(), cursor, lines_of_row);
        } else {
            list.draw_end(canvas, area, self.row_count(), lines_of_row);
        }
        self.list = list;
    }

    fn lines(&self, item: &Item, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let span = self.spans.get(&item.span);
        let (prefix, style, text) = match &item.content {
            Content::Heading => {
                return Vec::from_iter(span.map(|span| heading(span, width, theme)));
            }
            Content::Detail(text) => ("│ ", "ui.dim", text),
            Content::Outcome { style, text } => ("", *style, text),
            Content::Text { speaker, text, .. } => match speaker {
                Speaker::Model => ("", PLAIN, text),
                Speaker::Thinking => ("~ ", "syntax.comment", text),
                Speaker::User => ("› ", "ui.accent", text),
                Speaker::Skill => ("· ", PLAIN, text),
                Speaker::Notice => ("! ", "status.warning", text),
            },
        };
        let indent = indent(span.map_or(0, |span| span.depth + 1), width);
        let mut spans = vec![" ".repeat(indent).into(), theme.span(style, prefix)];
        match self.first_match(text) {
            Some(found) => spans.extend([
                theme.span(style, &text[..found.start]),
                theme.span("ui.match", &text[found.clone()]),
                theme.span(style, &text[found.end..]),
            ]),
            None => spans.push(theme.span(style, text)),
        }
        wrap(spans.into(), width, indent + prefix.chars().count())
    }

    fn first_match(&self, text: &str) -> Option<Range<usize>> {
        if self.query.is_empty() {
            return None;
        }
        // Only ASCII is lowered, so that the offsets hold for the text as it is.
        let query = self.query.to_ascii_lowercase();
        let start = text.to_ascii_lowercase().find(&query)?;
        Some(start..start + query.len())
    }
}

/// Two columns a level, up to a third of the width.
fn indent(depth: usize, width: usize) -> usize {
    1 + (2 * depth).min(width / 3)
}

fn heading(span: &Span, width: usize, theme: &Theme) -> Line<'static> {
    let name = match span.kind {
        SpanKind::Skill | SpanKind::Task => theme.strong(&span.name),
        SpanKind::Tool => theme.accent(&span.name),
        SpanKind::Middleware => theme.dim(&span.name),
    };
    let left = vec![
        " ".repeat(indent(span.depth, width)).into(),
        theme.dim(if span.is_open { "▾ " } else { "▸ " }),
        name,
        theme.dim(format!(" {}", argument_summary(&span.args)).trim_end()),
    ];
    let status = status(span.end.as_ref(), theme);
    let mut line = ellipsize(left.into(), width.saturating_sub(status.width() + 1));
    line.spans.push(status);
    line
}

fn status(end: Option<&SpanEnd>, theme: &Theme) -> text::Span<'static> {
    let Some(end) = end else {
        return theme.accent(" …");
    };
    match &end.outcome {
        Ok(_) => theme.dim(format!(" ✓ {}", duration(end.ms))),
        Err(failure) if failure.kind == Kind::Cancelled => theme.span("status.warning", " stopped"),
        Err(_) => theme.span("status.error", format!(" ✗ {}", duration(end.ms))),
    }
}

/// The arguments' values on one line, without their names.
fn argument_summary(args: &Value) -> String {
    match args {
        Value::Null => String::new(),
        Value::Object(args) => {
            let values: Vec<_> = args.values().map(argument_value).collect();
            values.join("  ")
        }
        other => excerpt(&yaml_flow(other), MAX_ARGUMENT),
    }
}

fn argument_value(value: &Value) -> String {
    match value {
        Value::String(text) => excerpt(text, MAX_ARGUMENT),
        other => excerpt(&yaml_flow(other), MAX_ARGUMENT),
    }
}
