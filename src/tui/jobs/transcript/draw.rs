//! Draws a transcript.

use std::mem;

use ratatui::layout::Rect;
use ratatui::text::{self, Line};

use super::blocks::Block;
use super::{Content, Item, Span, Transcript};
use crate::base::event::{SpanKind, Speaker};
use crate::base::failure::Kind;
use crate::base::text::{count, duration, excerpt};
use crate::tui::theme::{PLAIN, Theme};
use crate::tui::widgets::{Canvas, Focus, ellipsize, markdown, wrap};

/// How many lines of a folded message or diff are shown.
const FOLDED_LINES: usize = 8;

impl Transcript {
    /// `asked` is the question that is being drawn elsewhere, and so not here.
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect, focus: Focus, asked: Option<&str>) {
        self.update_rows();
        let theme = canvas.theme();
        let asked = asked.and_then(|asked| self.questions.iter().rposition(|it| it == asked));
        // Taken out, since it changes while it reads the rows from `self`.
        let mut list = mem::take(&mut self.list);
        let whole_row = |row| match self.index_of_row(row) {
            Some(index) if !self.items[index].is_part_of_question(asked) => {
                let mut lines = self.lines(&self.items[index], area.width.into(), theme);
                if self.needs_gap_before(index) && !lines.is_empty() {
                    lines.insert(0, Line::default());
                }
                lines
            }
            _ => Vec::new(),
        };
        let mut tall_item = self.tall_item;
        if self.is_scrolled {
            tall_item.note_sizes(whole_row(list.selected).len(), area.height.into());
            let cursor = if focus == Focus::Focused {
                "ui.cursor"
            } else {
                PLAIN
            };
            let selected = list.selected;
            let skipped = tall_item.rows_above;
            list.draw(canvas, area, self.row_count(), cursor, |row| {
                let mut lines = whole_row(row);
                if row == selected {
                    lines.drain(..skipped.min(lines.len()));
                }
                lines
            });
        } else {
            list.draw_end(canvas, area, self.row_count(), whole_row);
            tall_item.note_sizes(whole_row(list.selected).len(), area.height.into());
            tall_item.show_end();
        }
        self.tall_item = tall_item;
        self.list = list;
    }

    /// What was said stands apart from the calls around it.
    fn needs_gap_before(&self, index: usize) -> bool {
        let Some(before) = self.items[..index].last() else {
            return false;
        };
        match (&before.content, &self.items[index].content) {
            // These bring their own.
            (
                Content::Text {
                    speaker: Speaker::User,
                    ..
                }
                | Content::Folded {
                    speaker: Speaker::User,
                    ..
                },
                _,
            )
            | (
                _,
                Content::Text {
                    speaker: Speaker::User,
                    ..
                }
                | Content::Folded {
                    speaker: Speaker::User,
                    ..
                },
            )
            | (Content::Answer(_), Content::Answer(_)) => false,
            (Content::Question { number: first, .. }, Content::Question { number: second, .. }) => {
                first != second
            }
            (Content::Answer(block) | Content::Question { block, .. }, _) => {
                !block.ends_in_blank_line()
            }
            (_, Content::Answer(_) | Content::Question { .. }) => true,
            _ => false,
        }
    }

    fn lines(&self, item: &Item, width: usize, theme: &Theme) -> Vec<Line<'static>> {
        let span = self.spans.get(&item.span);
        if let (Content::Heading, Some(span)) = (&item.content, span) {
            return vec![heading(span, width, theme)];
        }
        let indent = indent(span.map_or(0, Span::inner_depth), width);
        let room = width.saturating_sub(indent + 1);
        let lines = match &item.content {
            Content::Heading => Vec::new(),
            Content::Middleware => {
                let line = theme.dim(format!(
                    "▸ middleware  {}",
                    self.middleware_names(item.span)
                ));
                vec![ellipsize(line.into(), room)]
            }
            Content::Answer(block) | Content::Question { block, .. } => {
                rendered(block, room, theme)
            }
            Content::Text { speaker, text } => spoken(*speaker, text, room, theme),
            Content::Folded {
                speaker,
                text,
                lines,
            } => folded(*speaker, text, *lines, room, theme),
            Content::Detail(text) => {
                wrap(theme.dim(format!("│ {}", untabbed(text))).into(), room, 2)
            }
            Content::Outcome { style, text } => wrap(theme.span(style, text).into(), room, 0),
        };
        let indented = lines.into_iter().map(|line| {
            let mut spans = vec![" ".repeat(indent).into()];
            for span in line.spans {
                spans.extend(self.with_match_marked(span, theme));
            }
            Line::from(spans)
        });
        indented.collect()
    }

    fn with_match_marked(
        &self,
        span: text::Span<'static>,
        theme: &Theme,
    ) -> Vec<text::Span<'static>> {
        if self.query.is_empty() {
            return vec![span];
        }
        // Only ASCII is lowered, so that the offsets hold for the text as it is.
        let query = self.query.to_ascii_lowercase();
        let Some(start) = span.content.to_ascii_lowercase().find(&query) else {
            return vec![span];
        };
        let end = start + query.len();
        vec![
            text::Span::styled(span.content[..start].to_owned(), span.style),
            theme.span("ui.match", &span.content[start..end]),
            text::Span::styled(span.content[end..].to_owned(), span.style),
        ]
    }
}

impl Item {
    fn is_part_of_question(&self, wanted: Option<usize>) -> bool {
        matches!(self.content, Content::Question { number, .. } if Some(number) == wanted)
    }
}

fn rendered(block: &Block, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut lines = markdown::render_message(&block.source(), width, theme);
    if block.ends_in_blank_line() && !lines.is_empty() {
        lines.push(Line::default());
    }
    lines
}

fn spoken(speaker: Speaker, text: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let (mark, style) = match speaker {
        Speaker::Diff => return diff_line(text, width, theme),
        Speaker::Model => ("", PLAIN),
        Speaker::Thinking => ("~ ", "syntax.comment"),
        Speaker::User => ("› ", "ui.accent"),
        Speaker::Skill => ("· ", PLAIN),
        Speaker::Notice => ("! ", "status.warning"),
    };
    let mut lines = Vec::new();
    for (number, line) in text.split('\n').enumerate() {
        let start = if number == 0 { mark } else { "  " };
        lines.extend(wrap(
            theme
                .span(style, format!("{start}{}", untabbed(line)))
                .into(),
            width,
            2,
        ));
    }
    if speaker == Speaker::User {
        lines.insert(0, Line::default());
        lines.push(Line::default());
    }
    lines
}

/// One line of a unified diff, wrapped.
pub fn diff_line(line: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    let (sign, rest) = line.split_at(line.ceil_char_boundary(1));
    let span = match sign {
        "+" => theme.span("status.good", format!("+ {}", untabbed(rest))),
        "-" => theme.span("status.error", format!("- {}", untabbed(rest))),
        // A new file has no lines to tell apart.
        "@" if rest.starts_with("@ -0,0 ") => return Vec::new(),
        "@" => {
            let numbers = rest.split_once('+').map_or("", |(_, after)| after);
            theme.dim(format!(
                "line {}",
                numbers.split([',', ' ']).next().unwrap_or_default()
            ))
        }
        " " => theme.dim(format!("  {}", untabbed(rest))),
        // The rest of a very long line.
        _ => theme.dim(format!("  {}", untabbed(line))),
    };
    wrap(span.into(), width, 2)
}

fn untabbed(line: &str) -> String {
    line.trim_end_matches('\r').replace('\t', "    ")
}

fn folded(
    speaker: Speaker,
    text: &str,
    total: usize,
    width: usize,
    theme: &Theme,
) -> Vec<Line<'static>> {
    if speaker == Speaker::Thinking {
        let line = theme.span(
            "syntax.comment",
            format!("▸ thinking  {}", excerpt(text, width)),
        );
        return vec![ellipsize(line.into(), width)];
    }
    let start = text.lines().take(FOLDED_LINES);
    let start: Vec<_> = start
        .map(|line| &line[..line.floor_char_boundary(4 * width)])
        .collect();
    let more = match total - start.len() {
        0 => "▸ the rest".to_owned(),
        lines => format!("▸ {}", count(lines, "more line")),
    };
    if speaker == Speaker::User {
        return spoken(
            speaker,
            &format!("{}\n{more}", start.join("\n")),
            width,
            theme,
        );
    }
    let mut lines: Vec<_> = start
        .iter()
        .flat_map(|line| spoken(speaker, line, width, theme))
        .collect();
    lines.push(theme.dim(more).into());
    lines
}

/// Two columns a level, up to a third of the width.
fn indent(depth: usize, width: usize) -> usize {
    1 + (2 * depth).min(width / 3)
}

fn heading(span: &Span, width: usize, theme: &Theme) -> Line<'static> {
    let name = match span.kind {
        SpanKind::Skill | SpanKind::Task => theme.strong(&span.name),
        SpanKind::Tool | SpanKind::Middleware => theme.plain(&span.name),
    };
    let left = vec![
        " ".repeat(indent(span.depth, width)).into(),
        theme.dim(if span.is_open { "▾ " } else { "▸ " }),
        name,
        theme.dim(format!(" {}", span.summary()).trim_end()),
    ];
    let status = status(span, theme);
    let mut line = ellipsize(left.into(), width.saturating_sub(status.width() + 1));
    line.spans.push(status);
    line
}

fn status(span: &Span, theme: &Theme) -> text::Span<'static> {
    let Some(end) = &span.end else {
        return theme.accent(" …");
    };
    let took = duration(end.ms);
    match (&end.outcome, span.failing_status()) {
        (Ok(_), Some(code)) => theme.span("status.warning", format!(" exit {code}, {took}")),
        // A test case's task ends well whatever its verdict.
        (Ok(_), None) if span.kind == SpanKind::Task => theme.dim(format!(" ended, {took}")),
        (Ok(_), None) => theme.dim(format!(" ✓ {took}")),
        (Err(failure), _) if failure.kind == Kind::Cancelled => {
            theme.span("status.warning", " stopped")
        }
        (Err(_), _) => theme.span("status.error", format!(" ✗ {took}")),
    }
}
