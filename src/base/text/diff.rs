//! A change to a text, as people know it from `git diff`.

use std::time::Duration;

use similar::TextDiff;

const CONTEXT_LINES: usize = 2;
/// Past this, the diff is still right, but longer than it need be.
const PATIENCE: Duration = Duration::from_millis(200);

/// The hunks of a unified diff, with no header. It is empty if the texts are the same.
pub fn unified_diff(old: &str, new: &str) -> String {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    let mut unified = diff.unified_diff();
    unified
        .context_radius(CONTEXT_LINES)
        .missing_newline_hint(false);
    unified.to_string()
}
