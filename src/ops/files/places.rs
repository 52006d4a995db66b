//! Lists the places that a change leaves for the author to mend.

use std::path::PathBuf;

use crate::base::disk::slashed;
use crate::base::text::count;

const MAX_FILES: usize = 50;
const MAX_LINES: usize = 12;

/// A file, and some of its lines in order.
pub struct Places {
    pub file: PathBuf,
    pub lines: Vec<usize>,
}

/// "`heading`: 3 lines", and then a line for each file. `None` if there is no place.
pub fn note(heading: &str, mut all: Vec<Places>) -> Option<String> {
    all.retain(|places| !places.lines.is_empty());
    let total: usize = all.iter().map(|places| places.lines.len()).sum();
    let mut note = format!("{heading}: {}", count(total, "line"));
    for Places { file, lines } in all.iter().take(MAX_FILES) {
        let shown: Vec<_> = lines.iter().take(MAX_LINES).map(usize::to_string).collect();
        let rest = if lines.len() > MAX_LINES { ", …" } else { "" };
        note += &format!("\n  {}:{}{rest}", slashed(file), shown.join(", "));
    }
    if all.len() > MAX_FILES {
        note += &format!("\n  and {}", count(all.len() - MAX_FILES, "more file"));
    }
    if total > 0 { Some(note) } else { None }
}
