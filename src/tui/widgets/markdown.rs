//! Markdown as styled lines of a given width.

use std::mem;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::{column, wrap};
use crate::tui::theme::{PLAIN, Theme};

/// Text keeps this many cells however deeply it is nested.
const MIN_TEXT_WIDTH: usize = 8;
const MAX_RULE_WIDTH: usize = 40;
const MIN_COLUMN_WIDTH: usize = 4;
const COLUMN_GAP: &str = "  ";

/// Renders at least `enough` lines, or all there are.
pub fn render(text: &str, width: usize, enough: usize, theme: &Theme) -> Vec<Line<'static>> {
    run(Renderer::new(theme, width, Genre::Document), text, enough)
}

/// Renders what someone said.
pub fn render_message(text: &str, width: usize, theme: &Theme) -> Vec<Line<'static>> {
    run(
        Renderer::new(theme, width, Genre::Message),
        text,
        usize::MAX,
    )
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Genre {
    Document,
    /// Its line ends are meant, and it has no source beside it in which to see a link's address.
    Message,
}

fn run(mut renderer: Renderer, text: &str, enough: usize) -> Vec<Line<'static>> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_TASKLISTS | Options::ENABLE_STRIKETHROUGH;
    for event in Parser::new_ext(text, options) {
        renderer.handle(event);
        if renderer.lines.len() > enough {
            break;
        }
    }
    renderer.end_line();
    let mut lines = renderer.lines;
    while lines.last().is_some_and(|line| line.width() == 0) {
        lines.pop();
    }
    lines
}

enum OpenList {
    Bulleted,
    Numbered { next: u64 },
}

struct Renderer<'a> {
    theme: &'a Theme,
    width: usize,
    genre: Genre,
    /// The address of the open link.
    link: Option<String>,
    lines: Vec<Line<'static>>,
    /// The line being built.
    spans: Vec<Span<'static>>,
    /// One for each open tag.
    styles: Vec<Style>,
    /// What each open quote, item or code block puts at the start of a line.
    margins: Vec<Span<'static>>,
    /// Takes the innermost margin's place on the next line.
    bullet: Option<Span<'static>>,
    lists: Vec<OpenList>,
    /// The text of each cell of the open table.
    table_rows: Vec<Vec<String>>,
    /// Inside a block of code or HTML, where line ends are kept.
    is_verbatim: bool,
}

impl<'a> Renderer<'a> {
    fn new(theme: &'a Theme, width: usize, genre: Genre) -> Self {
        Self {
            theme,
            width,
            genre,
            link: None,
            lines: Vec::new(),
            spans: Vec::new(),
            styles: Vec::new(),
            margins: Vec::new(),
            bullet: None,
            lists: Vec::new(),
            table_rows: Vec::new(),
            is_verbatim: false,
        }
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start_tag(tag),
            Event::End(tag) => self.end_tag(tag),
            Event::Text(text) | Event::Html(text) if self.is_verbatim => {
                for line in text.lines() {
                    self.push_text(&line.replace('\t', "    "), PLAIN);
                    self.end_line();
                }
            }
            Event::Text(text) => self.push_text(&text, PLAIN),
            Event::Code(text) => self.push_text(&text, "syntax.markup.raw.inline"),
            // An agent reads tags and comments too, so a preview must not hide them.
            Event::Html(text) | Event::InlineHtml(text) => self.push_text(&text, "ui.dim"),
            Event::SoftBreak if self.genre == Genre::Message => self.end_line(),
            Event::SoftBreak => self.push_text(" ", PLAIN),
            Event::HardBreak => self.end_line(),
            Event::TaskListMarker(is_done) => {
                let marker = if is_done { "[x] " } else { "[ ] " };
                self.push_text(marker, "ui.accent");
            }
            Event::Rule => {
                self.push_text(&"─".repeat(self.width.min(MAX_RULE_WIDTH)), "ui.dim");
                self.end_block();
            }
            _ => {}
        }
    }

    fn start_tag(&mut self, tag: Tag) {
        self.styles.push(self.theme.style(style_key(&tag)));
        self.is_verbatim = matches!(tag, Tag::CodeBlock(_) | Tag::HtmlBlock);
        match tag {
            Tag::HtmlBlock => self.end_line(),
            Tag::BlockQuote(_) => {
                self.end_line();
                self.margins.push(self.theme.dim("│ "));
            }
            Tag::CodeBlock(_) => {
                self.end_line();
                self.margins.push("  ".into());
            }
            Tag::List(first_number) => {
                self.end_line();
                self.lists.push(match first_number {
                    Some(next) => OpenList::Numbered { next },
                    None => OpenList::Bulleted,
                });
            }
            Tag::Item => self.start_item(),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }
                if self.genre == Genre::Message =>
            {
                self.link = Some(dest_url.into_string());
            }
            Tag::TableHead | Tag::TableRow => self.table_rows.push(Vec::new()),
            _ => {}
        }
    }

    fn start_item(&mut self) {
        self.end_line();
        let bullet = match self.lists.last_mut() {
            Some(OpenList::Numbered { next }) => {
                let number = self.theme.accent(format!("{next}. "));
                *next += 1;
                number
            }
            _ => self.theme.accent("• "),
        };
        self.margins.push(" ".repeat(bullet.width()).into());
        self.bullet = Some(bullet);
    }

    fn end_tag(&mut self, tag: TagEnd) {
        self.styles.pop();
        self.is_verbatim = false;
        match tag {
            TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::HtmlBlock => self.end_block(),
            TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Item => {
                self.end_block();
                self.margins.pop();
            }
            TagEnd::List(_) => {
                self.lists.pop();
                self.end_block();
            }
            TagEnd::TableCell => {
                let cell = Line::from(mem::take(&mut self.spans)).to_string();
                if let Some(row) = self.table_rows.last_mut() {
                    row.push(cell);
                }
            }
            TagEnd::Table => self.end_table(),
            TagEnd::Link | TagEnd::Image => {
                let shown = self.spans.last().map(|span| span.content.to_string());
                if let Some(address) = self.link.take().filter(|it| Some(it) != shown.as_ref()) {
                    self.push_text(&format!(" ({address})"), "ui.dim");
                }
            }
            _ => {}
        }
    }

    /// Adds text in the styles of all the open tags, with `style_key` on top.
    fn push_text(&mut self, text: &str, style_key: &str) {
        let inherited = self.styles.iter().copied().fold(Style::new(), Style::patch);
        let style = inherited.patch(self.theme.style(style_key));
        self.spans.push(self.theme.plain(text).style(style));
    }

    fn margin_width(&self) -> usize {
        self.margins.iter().map(Span::width).sum()
    }

    /// Wraps the line being built, and puts the margins before each of its rows.
    fn end_line(&mut self) {
        if self.spans.is_empty() {
            return;
        }
        let room = self.width.saturating_sub(self.margin_width());
        let line = Line::from(mem::take(&mut self.spans));
        for row in wrap(line, room.max(MIN_TEXT_WIDTH), 0) {
            let mut spans = self.margins.clone();
            if let Some(bullet) = self.bullet.take()
                && let Some(innermost) = spans.last_mut()
            {
                *innermost = bullet;
            }
            spans.extend(row.spans);
            self.lines.push(Line::from(spans));
        }
    }

    /// Ends the line, and leaves one blank line after it unless it is in a list.
    fn end_block(&mut self) {
        self.end_line();
        let ends_in_text = self.lines.last().is_some_and(|line| line.width() > 0);
        if self.lists.is_empty() && ends_in_text {
            self.lines.push(Line::default());
        }
    }

    fn end_table(&mut self) {
        let rows = mem::take(&mut self.table_rows);
        let widths = self.column_widths(&rows);
        for (index, row) in rows.iter().enumerate() {
            let style_key = if index == 0 { "ui.strong" } else { PLAIN };
            self.push_table_row(row, &widths, style_key);
        }
        self.end_block();
    }

    /// Each column is as wide as its widest cell. If they do not fit, the widest columns give way.
    fn column_widths(&self, rows: &[Vec<String>]) -> Vec<usize> {
        let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
        for row in rows {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = Span::raw(cell).width().max(*width).min(self.width);
            }
        }
        let gaps = COLUMN_GAP.len() * widths.len();
        let room = self.width.saturating_sub(gaps + self.margin_width());
        while widths.iter().sum::<usize>() > room {
            match widths.iter_mut().max() {
                Some(widest) if *widest > MIN_COLUMN_WIDTH => *widest -= 1,
                _ => break,
            }
        }
        widths
    }

    /// Each cell wraps in its own column, so a row may take several lines.
    fn push_table_row(&mut self, row: &[String], widths: &[usize], style_key: &str) {
        let wrapped_cells: Vec<_> = row
            .iter()
            .zip(widths)
            .map(|(cell, &width)| wrap(cell.clone().into(), width, 0))
            .collect();
        let height = wrapped_cells.iter().map(Vec::len).max().unwrap_or(0);
        for line_index in 0..height {
            for (cell, &width) in wrapped_cells.iter().zip(widths) {
                let text = cell
                    .get(line_index)
                    .map(Line::to_string)
                    .unwrap_or_default();
                self.spans
                    .push(column(self.theme.span(style_key, text), width));
                self.spans.push(COLUMN_GAP.into());
            }
            self.end_line();
        }
    }
}

fn style_key(tag: &Tag) -> &'static str {
    match tag {
        Tag::Heading { level, .. } if *level <= HeadingLevel::H2 => "syntax.markup.heading",
        Tag::Heading { .. } | Tag::Strong => "syntax.markup.bold",
        Tag::Emphasis => "syntax.markup.italic",
        Tag::Link { .. } | Tag::Image { .. } => "syntax.markup.underline.link",
        Tag::Strikethrough | Tag::HtmlBlock => "ui.dim",
        Tag::CodeBlock(_) => "syntax.markup.raw.inline",
        _ => PLAIN,
    }
}
