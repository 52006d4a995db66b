//! Standard output and error: safe for a terminal and a CI runner, and quiet about a closed pipe.

use std::fmt::Display;
use std::io::{IsTerminal, Write};
use std::process::ExitCode;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::style::{Attribute, Color, ContentStyle, Stylize};
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

use crate::base::doc::{Doc, Tone};
use crate::base::failure::Failure;
use crate::base::text::{ci, excerpt, printable_lines};

static CLOSED: AtomicBool = AtomicBool::new(false);

#[derive(Clone, Copy)]
pub struct Output {
    pub is_json: bool,
    pub colour: bool,
    /// The terminal's width; lines for a pipe are never cut.
    width: Option<usize>,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        let is_terminal = std::io::stdout().is_terminal();
        let wants_colour = std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        let width = is_terminal
            .then(|| crossterm::terminal::size().ok())
            .flatten()
            .map(|(columns, _)| columns.into())
            .filter(|&w: &usize| w > 0);
        Self {
            is_json,
            colour: is_terminal && wants_colour,
            width,
        }
    }

    /// Writes text that is already safe. A closed pipe is no fault; a full disk is.
    pub fn raw(&self, text: &str) {
        let mut stdout = std::io::stdout().lock();
        match stdout
            .write_all(text.as_bytes())
            .and_then(|()| stdout.flush())
        {
            Ok(()) => {}
            Err(error) if error.kind() == std::io::ErrorKind::BrokenPipe => {
                CLOSED.store(true, Ordering::Relaxed)
            }
            Err(error) => {
                self.note(format!(
                    "error: cannot write the output: {}",
                    crate::base::failure::cause(&error)
                ));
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

    pub fn paint(&self, tone: Tone, text: &str) -> String {
        let style = match tone {
            _ if !self.colour => return printable_lines(text),
            Tone::Plain => ContentStyle::new(),
            Tone::Strong => ContentStyle::new().attribute(Attribute::Bold),
            Tone::Dim => ContentStyle::new().attribute(Attribute::Dim),
            Tone::Accent => ContentStyle::new().with(Color::DarkCyan),
            Tone::Good => ContentStyle::new().with(Color::DarkGreen),
            Tone::Warning => ContentStyle::new().with(Color::DarkYellow),
            Tone::Bad => ContentStyle::new().with(Color::DarkRed),
        };
        style.apply(printable_lines(text)).to_string()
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

    /// Whichever of the two was asked for.
    pub fn show(&self, json: &impl Serialize, doc: &Doc) {
        if self.is_json {
            self.json(json)
        } else {
            self.doc(doc)
        }
    }

    /// The same, for a command that went well and has one line to say.
    pub fn report(&self, json: &impl Serialize, line: &str) -> super::Exit {
        self.show(json, Doc::default().text(Tone::Plain, line));
        super::Exit::Fine
    }

    pub fn heading(&self, text: &str) {
        self.raw(&format!("\n{}\n", self.paint(Tone::Strong, text)));
    }

    /// Aligned columns. In a terminal, the last one is cut to fit.
    pub fn table(&self, indent: usize, rows: &[Vec<(Tone, String)>]) {
        const WIDEST_PADDING: usize = 44;
        let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
        let widest = |i: usize| {
            rows.iter()
                .filter(|row| row.len() > i + 1)
                .map(|row| row[i].1.width())
                .filter(|w| *w <= WIDEST_PADDING)
                .max()
        };
        let widths: Vec<_> = (0..columns).map(|i| widest(i).unwrap_or(0)).collect();
        let mut text = String::new();
        for row in rows {
            let (mut line, mut used) = (" ".repeat(indent), indent);
            for (i, (tone, cell)) in row.iter().enumerate() {
                let room = self
                    .width
                    .filter(|_| i + 1 == row.len())
                    .map_or(usize::MAX - 1, |width| width.saturating_sub(used).max(20));
                let cell = excerpt(cell, room);
                let padding = widths[i].saturating_sub(cell.width()) + 2;
                line += &(self.paint(*tone, &cell) + &" ".repeat(padding));
                used += cell.width() + padding;
            }
            text += line.trim_end();
            text.push('\n');
        }
        self.raw(&ci::escape_commands(&text));
    }

    /// One JSON object on one line, or indented for a terminal.
    pub fn json(&self, value: &impl Serialize) {
        let text = if self.width.is_some() {
            serde_json::to_string_pretty(value)
        } else {
            serde_json::to_string(value)
        };
        self.raw(&escape_controls(text.unwrap_or_default()));
    }

    /// One JSON object on one line, for a stream of them.
    pub fn json_line(&self, value: &impl Serialize) {
        self.raw(&escape_controls(
            serde_json::to_string(value).unwrap_or_default(),
        ));
    }

    pub fn fail(&self, failure: &Failure) -> ExitCode {
        match self.is_json {
            true => self.json(&serde_json::json!({"error": failure})),
            false => self.note(format!("error: {failure}")),
        }
        ExitCode::from(failure.kind.exit_status())
    }
}

/// JSON leaves C1 controls and direction overrides bare, and terminals obey them.
fn escape_controls(json: String) -> String {
    let json = ci::escape_commands_in_json(json);
    let is_bare_control = |c: char| c >= '\x7f' && crate::base::text::stand_in(c).is_some();
    if !json.contains(is_bare_control) {
        return json + "\n";
    }
    json.chars()
        .map(|c| {
            if is_bare_control(c) {
                format!("\\u{:04x}", c as u32)
            } else {
                c.into()
            }
        })
        .chain(["\n".into()])
        .collect()
}
