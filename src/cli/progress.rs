//! A job's events, as lines or a progress bar on standard error.

use std::collections::HashMap;
use std::io::{IsTerminal, Write};

use serde_json::Value;

use crate::base::doc::bar;
use crate::base::event::{Event, ROOT_SPAN, SpanId, SpanKind, Speaker, Usage};
use crate::base::text::{duration, excerpt, printable, yaml_flow};

/// Moves to the start of the line and erases it.
pub const CLEAR_LINE: &str = "\r\x1b[K";
const BAR_WIDTH: usize = 24;
/// The depth of the skill that was run. What it calls lies deeper.
const TOP_DEPTH: usize = 1;

/// How much of the event stream to show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Calls, messages and the model's words.
    Transcript,
    /// Notices, and on a terminal a progress bar.
    Progress,
    Nothing,
}

pub struct Printer {
    detail: Detail,
    is_terminal: bool,
    /// How deep each open span lies, not counting middleware.
    depths: HashMap<SpanId, usize>,
    /// The line on screen is not finished: streamed text, or the progress bar.
    is_mid_line: bool,
    /// The model's text on the screen since the last other line.
    pub streamed: String,
    /// Of all the events so far.
    pub usage: Usage,
}

impl Printer {
    pub fn new(detail: Detail) -> Self {
        Self {
            detail,
            is_terminal: std::io::stderr().is_terminal(),
            depths: HashMap::new(),
            is_mid_line: false,
            streamed: String::new(),
            usage: Usage::default(),
        }
    }

    pub fn show(&mut self, event: &Event) {
        if let Event::Usage { usage, .. } = event {
            self.usage += *usage;
        }
        match self.detail {
            Detail::Transcript => self.show_in_transcript(event),
            Detail::Progress => self.show_as_progress(event),
            Detail::Nothing => {}
        }
    }

    fn show_in_transcript(&mut self, event: &Event) {
        match event {
            Event::Begin {
                span,
                parent,
                kind,
                name,
                args,
            } if *kind != SpanKind::Middleware => {
                let depth = self.depth(*parent) + 1;
                self.depths.insert(*span, depth);
                if *kind == SpanKind::Task || depth > TOP_DEPTH {
                    self.line(*span, &call_line(name, args));
                }
            }
            // The command itself reports a failure of the top skill.
            Event::End {
                span,
                error: Some(error),
                ms,
                ..
            } if self.depth(*span) > TOP_DEPTH => {
                self.line(*span, &format!("✗ {error} ({})", duration(*ms)));
            }
            Event::Text {
                span,
                speaker,
                text,
            } => match speaker {
                Speaker::Model if self.is_terminal => {
                    self.streamed += text;
                    self.write(&printable(text));
                }
                Speaker::Notice => self.line(*span, &format!("note: {text}")),
                Speaker::Skill => self.line(*span, text),
                Speaker::Model | Speaker::Thinking | Speaker::User | Speaker::Diff => {}
            },
            _ => {}
        }
    }

    fn show_as_progress(&mut self, event: &Event) {
        match event {
            Event::Text {
                speaker: Speaker::Notice,
                text,
                ..
            } => self.line(ROOT_SPAN, &format!("note: {text}")),
            Event::Progress {
                span: ROOT_SPAN,
                done,
                total,
            } if *total > 0 && self.is_terminal => {
                let filled = bar(*done as f64 / *total as f64, BAR_WIDTH);
                let mut line = format!("{CLEAR_LINE}{filled} {done}/{total}");
                if self.usage.tokens() > 0 {
                    line += &format!("  {}", self.usage);
                }
                self.write(&line);
            }
            _ => {}
        }
    }

    /// Makes room for other output: it ends streamed text, and erases the progress bar.
    pub fn end_line(&mut self) {
        if !self.is_mid_line {
            return;
        }
        if self.detail == Detail::Progress {
            self.write(CLEAR_LINE);
        } else {
            self.write("\n");
        }
        self.is_mid_line = false;
    }

    fn depth(&self, span: SpanId) -> usize {
        self.depths.get(&span).copied().unwrap_or(0)
    }

    fn line(&mut self, span: SpanId, text: &str) {
        self.end_line();
        self.streamed.clear();
        // The top skill's own calls stand at the margin.
        let indent = "  ".repeat(self.depth(span).saturating_sub(TOP_DEPTH + 1));
        self.write(&format!("{indent}{}\n", printable(text)));
    }

    fn write(&mut self, text: &str) {
        let _ = std::io::stderr().write_all(text.as_bytes());
        self.is_mid_line = !text.ends_with('\n');
    }
}

fn call_line(name: &str, args: &Value) -> String {
    let mut line = format!("▸ {name}");
    if !args.is_null() {
        line += &format!(" {}", excerpt(&yaml_flow(args), 100));
    }
    line.trim_end().to_owned()
}
