//! Markdown as styled lines of a given width.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{column, wrap};
use crate::tui::theme::Theme;

/// Renders at least `enough` lines, or all there are.
pub fn render(text: &str, width: usize, enough: usize, theme: &Theme) -> Vec<Line<'static>> {
    let mut page = Page {
        theme,
        width,
        lines: Vec::new(),
        spans: Vec::new(),
        styles: Vec::new(),
        margins: Vec::new(),
        bullet: None,
        lists: Vec::new(),
        table: Vec::new(),
        verbatim: false,
    };
    for event in Parser::new_ext(
        text,
        Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH,
    ) {
        page.take(event);
        if page.lines.len() > enough {
            break;
        }
    }
    page.flush();
    while page.lines.last().is_some_and(|line| line.width() == 0) {
        page.lines.pop();
    }
    page.lines
}

struct Page<'a> {
    theme: &'a Theme,
    width: usize,
    lines: Vec<Line<'static>>,
    /// The line being built.
    spans: Vec<Span<'static>>,
    styles: Vec<Style>,
    /// What each open quote, item or code block puts at the start of a line.
    margins: Vec<Span<'static>>,
    /// Takes the innermost margin's place on the next line.
    bullet: Option<Span<'static>>,
    /// The next number of each open list.
    lists: Vec<Option<u64>>,
    table: Vec<Vec<String>>,
    verbatim: bool,
}

impl Page<'_> {
    fn text(&mut self, text: &str, key: &str) {
        let style = self
            .styles
            .iter()
            .fold(Style::new(), |all, one| all.patch(*one));
        self.spans.push(
            self.theme
                .plain(text)
                .style(style.patch(self.theme.style(key))),
        );
    }

    fn flush(&mut self) {
        if self.spans.is_empty() {
            return;
        }
        let room = self
            .width
            .saturating_sub(self.margins.iter().map(Span::width).sum())
            .max(8);
        for row in wrap(std::mem::take(&mut self.spans).into(), room, 0) {
            let mut spans = self.margins.clone();
            if let (Some(bullet), Some(last)) = (self.bullet.take(), spans.last_mut()) {
                *last = bullet;
            }
            self.lines
                .push(spans.into_iter().chain(row.spans).collect());
        }
    }

    fn gap(&mut self) {
        self.flush();
        if self.lists.is_empty() && self.lines.last().is_some_and(|line| line.width() > 0) {
            self.lines.push(Line::default());
        }
    }

    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) if self.verbatim => {
                for line in text.lines() {
                    self.text(&line.replace('\t', "    "), "");
                    self.flush();
                }
            }
            Event::Text(text) => self.text(&text, ""),
            Event::Code(text) => self.text(&text, "syntax.markup.raw.inline"),
            // An agent reads tags and comments too, so a preview must not hide them.
            Event::Html(text) | Event::InlineHtml(text) => self.text(&text, "ui.dim"),
            Event::SoftBreak => self.text(" ", ""),
            Event::HardBreak => self.flush(),
            Event::TaskListMarker(done) => {
                self.text(if done { "[x] " } else { "[ ] " }, "ui.accent")
            }
            Event::Rule => {
                self.text(&"─".repeat(self.width.min(40)), "ui.dim");
                self.gap();
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        let style = match tag {
            Tag::Heading { level, .. } if level as usize <= 2 => "syntax.markup.heading",
            Tag::Heading { .. } | Tag::Strong => "syntax.markup.bold",
            Tag::Emphasis => "syntax.markup.italic",
            Tag::Link { .. } | Tag::Image { .. } => "syntax.markup.underline.link",
            Tag::Strikethrough | Tag::HtmlBlock => "ui.dim",
            Tag::CodeBlock(_) => "syntax.markup.raw.inline",
            _ => "",
        };
        self.styles.push(self.theme.style(style));
        if matches!(
            tag,
            Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::List(_) | Tag::Item | Tag::HtmlBlock
        ) {
            self.flush();
        }
        self.verbatim = matches!(tag, Tag::CodeBlock(_) | Tag::HtmlBlock);
        match tag {
            Tag::BlockQuote(_) => self.margins.push(self.theme.dim("│ ")),
            Tag::CodeBlock(_) => self.margins.push("  ".into()),
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let number = self
                    .lists
                    .last_mut()
                    .and_then(Option::as_mut)
                    .map(|next| std::mem::replace(next, *next + 1));
                let bullet = self
                    .theme
                    .accent(number.map_or("• ".into(), |number| format!("{number}. ")));
                self.margins.push(" ".repeat(bullet.width()).into());
                self.bullet = Some(bullet);
            }
            Tag::TableHead | Tag::TableRow => self.table.push(Vec::new()),
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        self.styles.pop();
        self.verbatim = false;
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.gap(),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.gap();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.gap();
            }
            TagEnd::TableCell => {
                let cell = Line::from(std::mem::take(&mut self.spans)).to_string();
                self.table
                    .last_mut()
                    .into_iter()
                    .for_each(|row| row.push(cell.clone()));
            }
            TagEnd::Table => self.table(),
            _ => {}
        }
    }

    /// The widest columns give way, and their cells wrap.
    fn table(&mut self) {
        let rows = std::mem::take(&mut self.table);
        let widest = |i: usize| {
            rows.iter()
                .filter_map(|row| row.get(i))
                .map(|cell| Span::raw(cell).width())
                .max()
                .unwrap_or(0)
                .min(self.width)
        };
        let mut widths: Vec<_> = (0..rows.first().map_or(0, Vec::len)).map(widest).collect();
        let room = self
            .width
            .saturating_sub(2 * widths.len() + self.margins.iter().map(Span::width).sum::<usize>());
        while widths.iter().sum::<usize>() > room
            && let Some(width) = widths.iter_mut().max().filter(|width| **width > 4)
        {
            *width -= 1;
        }
        for (index, row) in rows.iter().enumerate() {
            let cells: Vec<_> = row
                .iter()
                .zip(&widths)
                .map(|(cell, &width)| wrap(cell.clone().into(), width, 0))
                .collect();
            for n in 0..cells.iter().map(Vec::len).max().unwrap_or(0) {
                for (cell, &width) in cells.iter().zip(&widths) {
                    let text = cell.get(n).map(Line::to_string).unwrap_or_default();
                    self.spans.extend([
                        column(
                            self.theme
                                .span(if index == 0 { "ui.strong" } else { "" }, text),
                            width,
                        ),
                        "  ".into(),
                    ]);
                }
                self.flush();
            }
        }
        self.gap();
    }
}
