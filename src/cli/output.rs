//! Standard output and error: safe for a terminal and a CI runner, and quiet about a closed pipe.
//!
//! Text from skills and models may hold escape sequences and CI commands. Every method but `raw`
//! makes those harmless.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::style::{Attribute, Color, ContentStyle, Stylize};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::base::doc::{Doc, Row, Tone};
use crate::base::event::Usage;
use crate::base::failure::{self, Failure};
use crate::base::text::{self, ci, excerpt, printable_lines};

/// A cell that is wider than this does not widen its column.
const WIDEST_COLUMN: usize = 44;
const COLUMN_GAP: usize = 2;
/// The last cell of a row is never cut shorter than this.
const NARROWEST_CUT: usize = 20;

static CLOSED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Text,
    Json,
}

#[derive(Clone, Copy)]
pub struct Output {
    format: Format,
    pub has_colour: bool,
    /// `None` for a pipe, whose lines are never cut.
    terminal_width: Option<usize>,
}

impl Output {
    pub fn new(format: Format) -> Self {
        let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self {
            format,
            has_colour: std::io::stdout().is_terminal() && wants_colour,
            terminal_width: terminal_width(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// Writes text that is already safe. A closed pipe is no fault; a full disk is.
    pub fn raw(&self, text: &str) {
        let mut stdout = std::io::stdout().lock();
        let written = stdout.write_all(text.as_bytes());
        match written.and_then(|()| stdout.flush()) {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                CLOSED.store(true, Ordering::Relaxed);
            }
            Err(error) => {
                let cause = failure::cause(&error);
                self.note(format!("error: cannot write the output: {cause}"));
                std::process::exit(1);
            }
        }
    }

    /// Nobody reads the output any more.
    pub fn is_closed(&self) -> bool {
        CLOSED.load(Ordering::Relaxed)
    }

    pub fn line(&self, text: impl Display) {
        self.raw(&format!("{}\n", printable_lines(&text.to_string())));
    }

    /// A line on standard error, for progress and remarks.
    pub fn note(&self, text: impl Display) {
        let _ = writeln!(std::io::stderr(), "{}", printable_lines(&text.to_string()));
    }

    /// The text made safe, and in the tone's colour if there is to be colour.
    pub fn paint(&self, tone: Tone, text: &str) -> String {
        let text = printable_lines(text);
        if !self.has_colour {
            return text;
        }
        let style = match tone {
            Tone::Plain => ContentStyle::new(),
            Tone::Strong => ContentStyle::new().attribute(Attribute::Bold),
            Tone::Dim => ContentStyle::new().attribute(Attribute::Dim),
            Tone::Accent => ContentStyle::new().with(Color::DarkCyan),
            Tone::Good => ContentStyle::new().with(Color::DarkGreen),
            Tone::Warning => ContentStyle::new().with(Color::DarkYellow),
            Tone::Bad => ContentStyle::new().with(Color::DarkRed),
        };
        style.apply(text).to_string()
    }

    pub fn doc(&self, doc: &Doc) {
        let mut lines = String::new();
        for row in &doc.0 {
            for (tone, text) in row {
                lines += &self.paint(*tone, text);
            }
            lines.push('\n');
        }
        // Cells that are harmless apart can make a command together.
        self.raw(&ci::escape_commands(&lines));
    }

    /// Part of the text output, which has no place in JSON.
    pub fn doc_unless_json(&self, doc: &Doc) {
        if !self.is_json() {
            self.doc(doc);
        }
    }

    /// Whichever of the two was asked for.
    pub fn show(&self, json: &impl Serialize, doc: &Doc) {
        match self.format {
            Format::Json => self.json(json),
            Format::Text => self.doc(doc),
        }
    }

    /// The same, for plain text.
    pub fn show_text(&self, json: &impl Serialize, text: &str) {
        self.show(json, Doc::default().text(Tone::Plain, text));
    }

    pub fn heading(&self, text: &str) {
        self.raw(&format!("\n{}\n", self.paint(Tone::Strong, text)));
    }

    /// Aligned columns. On a terminal, the last one is cut to fit.
    pub fn table(&self, indent: usize, rows: &[Row]) {
        let widths = column_widths(rows);
        let mut text = String::new();
        for row in rows {
            let mut line = " ".repeat(indent);
            let mut used = indent;
            for (column, (tone, cell)) in row.iter().enumerate() {
                let room = match self.terminal_width {
                    Some(width) if column + 1 == row.len() => {
                        width.saturating_sub(used).max(NARROWEST_CUT)
                    }
                    // Its length in bytes is room enough for all of it.
                    _ => cell.len(),
                };
                let cell = excerpt(cell, room);
                let padding = widths[column].saturating_sub(cell.width()) + COLUMN_GAP;
                line += &self.paint(*tone, &cell);
                line += &" ".repeat(padding);
                used += cell.width() + padding;
            }
            text += line.trim_end();
            text.push('\n');
        }
        self.raw(&ci::escape_commands(&text));
    }

    /// One JSON object on one line, or indented for a terminal.
    pub fn json(&self, value: &impl Serialize) {
        if self.terminal_width.is_none() {
            return self.json_line(value);
        }
        let json = serde_json::to_string_pretty(value).unwrap_or_default();
        self.raw(&escape_controls(json));
    }

    /// One JSON object on one line, for a stream of them.
    pub fn json_line(&self, value: &impl Serialize) {
        let json = serde_json::to_string(value).unwrap_or_default();
        self.raw(&escape_controls(json));
    }

    pub fn fail(&self, failure: &Failure) -> ExitCode {
        #[derive(Serialize)]
        struct Json<'a> {
            error: &'a Failure,
        }

        match self.format {
            Format::Json => self.json(&Json { error: failure }),
            Format::Text => self.note(format!("error: {failure}")),
        }
        ExitCode::from(failure.kind.exit_status())
    }
}

/// An outcome's own keys, and `usage`.
#[derive(Serialize)]
pub struct WithUsage<T> {
    #[serde(flatten)]
    pub outcome: T,
    pub usage: Usage,
}

/// An enum's variant as the JSON output names it, so that the text says the same.
pub fn json_word(variant: &impl Serialize) -> String {
    text::yaml_flow(&serde_json::json!(variant))
}

fn terminal_width() -> Option<usize> {
    if !std::io::stdout().is_terminal() {
        return None;
    }
    match crossterm::terminal::size() {
        Ok((columns, _)) if columns > 0 => Some(columns.into()),
        _ => None,
    }
}

/// A row's last cell has nothing after it to align, so it does not count.
fn column_widths(rows: &[Row]) -> Vec<usize> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for row in rows {
        let all_but_last = &row[..row.len().saturating_sub(1)];
        for ((_, cell), widest) in all_but_last.iter().zip(&mut widths) {
            if cell.width() <= WIDEST_COLUMN {
                *widest = cell.width().max(*widest);
            }
        }
    }
    widths
}

/// JSON leaves C1 controls and direction overrides bare, and terminals obey them.
fn escape_controls(json: String) -> String {
    let json = ci::escape_commands_in_json(json);
    let is_bare_control = |c: char| c >= '\x7f' && text::control_symbol(c).is_some();
    if !json.contains(is_bare_control) {
        return json + "\n";
    }
    let mut escaped = String::new();
    for c in json.chars() {
        if is_bare_control(c) {
            escaped += &format!("\\u{:04x}", c as u32);
        } else {
            escaped.push(c);
        }
    }
    escaped + "\n"
}
