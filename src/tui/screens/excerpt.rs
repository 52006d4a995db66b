//! A few lines of a file around one place, for the details of a finding or a match.

use std::path::Path;
use std::sync::Arc;

use super::Place;
use crate::base::doc::{Doc, Tone, row};
use crate::base::text::excerpt;
use crate::base::{config, encoding};
use crate::tui::shared::Shared;

/// The most characters to show of a line that is not the one in question.
const MAX_CONTEXT_CHARS: usize = 240;
const MAX_LINE_CHARS: usize = 1000;

/// Keeps the last file that it read, since it is asked again for every frame.
#[derive(Default)]
pub struct Excerpts {
    path: Option<Arc<Path>>,
    revision: u64,
    text: String,
}

impl Excerpts {
    /// The place, and its line with up to `context` lines on each side.
    pub fn doc(&mut self, place: &Place, context: usize, shared: &Shared) -> Doc {
        if self.path.as_ref() != Some(&place.path) || self.revision != shared.revision {
            let bytes = shared.snapshot().current_bytes(&place.path);
            self.text = encoding::decode_lossy(&bytes.unwrap_or_default());
            self.path = Some(place.path.clone());
            self.revision = shared.revision;
        }
        excerpt_of(&self.text, place, context)
    }
}

/// As [`Excerpts::doc`], for a text that is at hand.
pub fn excerpt_of(text: &str, place: &Place, context: usize) -> Doc {
    let mut doc = Doc::default();
    let path = config::abbreviate(&place.path);
    doc.text(Tone::Accent, format!("{path}:{}", place.at.line));
    let first = place.at.line.saturating_sub(context).max(1);
    let lines = text.lines().zip(1..).skip(first - 1);
    for (line, number) in lines.take_while(|(_, number)| *number <= place.at.line + context) {
        let gutter = format!("{number:>4}  ");
        doc.row(if number == place.at.line {
            row![Accent: gutter, Plain: excerpt(line, MAX_LINE_CHARS)]
        } else {
            row![Dim: gutter, Dim: excerpt(line, MAX_CONTEXT_CHARS)]
        });
    }
    doc
}
