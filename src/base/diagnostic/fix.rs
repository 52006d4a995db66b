//! The edits that fix a diagnostic. `analysis::check::fix` chooses which fixes to make in a file.

use std::cmp::Reverse;
use std::ops::Range;

use super::position::Pos;

/// Replaces `range` with `text`. An empty range inserts, and an empty text deletes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<Pos>,
    pub text: String,
}

/// A change to one file that is safe to make unasked, because it keeps what the author meant.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// What it does, as the user is told: "save as plain UTF-8".
    pub title: String,
    edits: Vec<Edit>,
}

impl Fix {
    /// A fix that is not to the text: to a symbolic link, or to the encoding. `check --fix` writes
    /// plain UTF-8 whenever it makes a fix.
    pub fn without_edits(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            edits: Vec::new(),
        }
    }

    pub fn replace(title: impl Into<String>, range: Range<Pos>, text: impl Into<String>) -> Self {
        let mut fix = Self::without_edits(title);
        fix.add_edit(range, text);
        fix
    }

    /// Replaces as many lines as `lines` has, which must be at least one. `first` counts from 1.
    pub fn replace_lines(title: impl Into<String>, first: usize, lines: &[String]) -> Self {
        let last = first + lines.len() - 1;
        let range = Pos::line(first)..Pos::end_of_line(last);
        Self::replace(title, range, lines.join("\n"))
    }

    /// Removes whole lines, with their line breaks. They count from 1, so `2..4` is lines 2 and 3.
    pub fn remove_lines(title: impl Into<String>, lines: Range<usize>) -> Self {
        Self::replace(title, Pos::line(lines.start)..Pos::line(lines.end), "")
    }

    /// The range is a place in the original text, and must not overlap another edit's.
    pub fn add_edit(&mut self, range: Range<Pos>, text: impl Into<String>) {
        let text = text.into();
        self.edits.push(Edit { range, text });
    }

    pub fn has_edits(&self) -> bool {
        !self.edits.is_empty()
    }

    /// The edit, if there is exactly one.
    pub fn only_edit(&self) -> Option<&Edit> {
        match &self.edits[..] {
            [edit] => Some(edit),
            _ => None,
        }
    }

    /// Returns `text` with the edits made. It must be the text in which the diagnostic was found.
    pub fn apply(&self, text: &str) -> String {
        // Work from the end of the text, so that no edit shifts the range of one still to be made.
        let mut edits: Vec<_> = self.edits.iter().collect();
        edits.sort_by_key(|edit| Reverse(edit.range.start));
        let mut text = text.to_owned();
        for edit in edits {
            let start = edit.range.start.offset(&text);
            let end = edit.range.end.offset(&text);
            text.replace_range(start..end, &edit.text);
        }
        text
    }
}
