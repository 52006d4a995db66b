//! What `introspect` gives back, as JSON for programs and as a `Doc` for people.

use serde::Serialize;

use super::chunks::Chunk;
use crate::base::doc::{Doc, Tone, row};

#[derive(Serialize)]
#[serde(untagged)]
pub enum Answer {
    /// The passages that match a query, best first.
    Search {
        results: Vec<Passage>,
        /// `None` for a search by words alone.
        embedder: Option<String>,
        /// How many of the project's files were not read, because it is too large.
        #[serde(skip_serializing_if = "is_zero")]
        omitted_files: usize,
    },
    /// The text of the one file that was named.
    File {
        file: String,
        start_line: u64,
        text: String,
    },
    /// The files to choose from.
    Listing {
        contents: Vec<ListedFile>,
        #[serde(skip_serializing_if = "is_zero")]
        omitted_files: usize,
    },
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Serialize)]
pub struct Passage {
    #[serde(flatten)]
    pub chunk: Chunk,
    pub score: f64,
}

#[derive(Serialize)]
pub struct ListedFile {
    pub file: String,
    pub lines: usize,
    pub title: String,
}

impl Answer {
    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        match self {
            Self::Search {
                results,
                omitted_files,
                ..
            } => {
                for Passage { chunk, .. } in results {
                    doc.heading(format!(
                        "{}:{}-{}",
                        chunk.file, chunk.start_line, chunk.end_line
                    ));
                    doc.text(Tone::Plain, chunk.text.trim());
                }
                note_omitted(&mut doc, *omitted_files);
                if results.is_empty() {
                    doc.text(Tone::Dim, "Nothing matches; try other words.");
                }
            }
            Self::File { text, .. } => {
                doc.text(Tone::Plain, text);
            }
            Self::Listing {
                contents,
                omitted_files,
            } => {
                doc.table(
                    contents
                        .iter()
                        .map(|entry| row![Plain: entry.file, Dim: entry.title]),
                );
                note_omitted(&mut doc, *omitted_files);
            }
        }
        doc
    }
}

fn note_omitted(doc: &mut Doc, omitted: usize) {
    if omitted > 0 {
        let note = format!("{omitted} more files were not read; --file narrows it to a folder.");
        doc.text(Tone::Dim, note);
    }
}

/// The outcome of `introspect --index`.
#[derive(Serialize)]
pub struct Indexed {
    pub model: String,
    pub chunks: usize,
    /// How many of the chunks had no vector before.
    pub embedded: usize,
    /// The same, as a sentence.
    pub text: String,
}

impl Indexed {
    pub(super) fn new(model: &str, chunks: usize, embedded: usize) -> Self {
        Self {
            model: model.to_owned(),
            chunks,
            embedded,
            text: format!("{chunks} passages, {embedded} of them embedded now, by {model}"),
        }
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        doc.text(Tone::Plain, &self.text);
        doc
    }
}
