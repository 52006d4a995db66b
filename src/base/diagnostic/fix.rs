//! The edits that mend a finding.

use std::cmp::Reverse;
use std::ops::Range;

use super::position::Pos;

/// Replaces a range of a text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    pub range: Range<Pos>,
    pub text: String,
}

/// Edits that keep what the author meant. `check --fix` also rewrites the file as plain UTF-8.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    pub title: String,
    edits: Vec<Edit>,
}

impl Fix {
    /// A fix that consists only in rewriting the file as plain UTF-8.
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

    /// Replaces the lines from `first` on, one for one.
    pub fn replace_lines(title: impl Into<String>, first: usize, lines: &[String]) -> Self {
        let last = first + lines.len() - 1;
        let range = Pos::line(first)..Pos::end_of_line(last);
        Self::replace(title, range, lines.join("\n"))
    }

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

    pub fn apply(&self, text: &str) -> String {
        // From the end, so that the places of earlier edits still hold.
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
