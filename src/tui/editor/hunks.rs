//! The runs of lines in which a text differs from an earlier one.

use std::ops::Range;

use similar::{DiffTag, TextDiff};

use crate::base::doc::{DIFF_TIMEOUT, Tone};

/// Lines count from 0.
pub struct Hunk {
    old: Range<usize>,
    /// Empty where lines were only removed.
    new: Range<usize>,
}

pub fn between(old: &str, new: &str) -> Vec<Hunk> {
    let diff = TextDiff::configure()
        .timeout(DIFF_TIMEOUT)
        .diff_lines(old, new);
    let changed = diff.ops().iter().filter(|op| op.tag() != DiffTag::Equal);
    let hunks = changed.map(|op| Hunk {
        old: op.old_range(),
        new: op.new_range(),
    });
    hunks.collect()
}

impl Hunk {
    /// The lines that show its mark. A removal shows on the line above it.
    pub fn lines(&self) -> Range<usize> {
        if !self.new.is_empty() {
            return self.new.clone();
        }
        let above = self.new.start.saturating_sub(1);
        above..above + 1
    }

    pub fn mark(&self) -> (Tone, &'static str) {
        match (self.old.is_empty(), self.new.is_empty()) {
            (true, _) => (Tone::Good, "+"),
            (_, true) => (Tone::Bad, "_"),
            _ => (Tone::Accent, "~"),
        }
    }

    /// The new text with this hunk as the old one has it.
    pub fn reverted(&self, old: &str, new: &str) -> String {
        let old_lines: Vec<_> = old.split_inclusive('\n').collect();
        let mut lines: Vec<_> = new.split_inclusive('\n').collect();
        lines.splice(
            self.new.clone(),
            old_lines[self.old.clone()].iter().copied(),
        );
        lines.concat()
    }
}
