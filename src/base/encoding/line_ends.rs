//! Remembers how each line of a file ended, so that a save changes only the edited lines.

use similar::{Algorithm, DiffOp};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LineEnd {
    Lf,
    Cr,
    CrLf,
    /// What a second conversion to CRLF leaves.
    CrCrLf,
}

impl LineEnd {
    /// The line end at the start of `text`.
    fn at_start_of(text: &str) -> Self {
        let longest_first = [Self::CrCrLf, Self::CrLf, Self::Cr];
        longest_first
            .into_iter()
            .find(|end| text.starts_with(end.as_str()))
            .unwrap_or(Self::Lf)
    }

    fn as_str(self) -> &'static str {
        match self {
            Self::Lf => "\n",
            Self::Cr => "\r",
            Self::CrLf => "\r\n",
            Self::CrCrLf => "\r\r\n",
        }
    }
}

/// The end of each line. It is empty when all are `\n`, so that the usual file costs nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LineEnds(Vec<LineEnd>);

impl LineEnds {
    /// Turns every line end of `text` into `\n`, and returns what they were.
    pub fn normalize(text: &mut String) -> Self {
        if !text.contains('\r') {
            return Self::default();
        }
        let mut normalized = String::with_capacity(text.len());
        let mut ends = Vec::new();
        let mut rest = text.as_str();
        while let Some(offset) = rest.find(['\r', '\n']) {
            let end = LineEnd::at_start_of(&rest[offset..]);
            normalized.push_str(&rest[..offset]);
            normalized.push('\n');
            ends.push(end);
            rest = &rest[offset + end.as_str().len()..];
        }
        normalized.push_str(rest);
        *text = normalized;
        Self(ends)
    }

    /// Puts the line ends of `original` into `edited`. Both have `\n` line ends.
    pub fn restore(&self, original: &str, edited: &str) -> String {
        if self.0.is_empty() {
            return edited.to_owned();
        }
        let old_lines: Vec<_> = original.split('\n').collect();
        let new_lines: Vec<_> = edited.split('\n').collect();
        let mut new_ends = vec![self.commonest(); new_lines.len()];
        for op in similar::capture_diff_slices(Algorithm::Myers, &old_lines, &new_lines) {
            if !matches!(op, DiffOp::Equal { .. } | DiffOp::Replace { .. }) {
                continue;
            }
            for (old_index, new_index) in op.old_range().zip(op.new_range()) {
                if let Some(&end) = self.0.get(old_index) {
                    new_ends[new_index] = end;
                }
            }
        }
        // What follows the last `\n` has no line end.
        new_ends.pop();

        let mut restored = String::with_capacity(edited.len() + new_ends.len());
        for (index, line) in new_lines.iter().enumerate() {
            restored.push_str(line);
            if let Some(end) = new_ends.get(index) {
                restored.push_str(end.as_str());
            }
        }
        restored
    }

    fn commonest(&self) -> LineEnd {
        // In a tie the later one wins.
        let candidates = [LineEnd::Lf, LineEnd::Cr, LineEnd::CrCrLf, LineEnd::CrLf];
        candidates
            .into_iter()
            .max_by_key(|candidate| self.0.iter().filter(|end| *end == candidate).count())
            .unwrap_or(LineEnd::Lf)
    }

    pub fn starts_with_crlf(&self) -> bool {
        self.0.first() == Some(&LineEnd::CrLf)
    }

    /// The number of that line, from 1.
    pub fn first_line_with_lone_cr(&self) -> Option<usize> {
        let is_lone_cr = |end: &LineEnd| matches!(end, LineEnd::Cr | LineEnd::CrCrLf);
        let index = self.0.iter().position(is_lone_cr)?;
        Some(index + 1)
    }

    /// Leaves only LF and CRLF.
    pub fn make_portable(&mut self) {
        for end in &mut self.0 {
            *end = match end {
                LineEnd::Lf | LineEnd::Cr => LineEnd::Lf,
                LineEnd::CrLf | LineEnd::CrCrLf => LineEnd::CrLf,
            };
        }
    }
}

/// For bytes that cannot be decoded.
pub fn crlf_to_lf(bytes: &[u8]) -> Vec<u8> {
    let mut converted = Vec::with_capacity(bytes.len());
    for &byte in bytes {
        if byte == b'\n' && converted.last() == Some(&b'\r') {
            converted.pop();
        }
        converted.push(byte);
    }
    converted
}
