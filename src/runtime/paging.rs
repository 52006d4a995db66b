//! Gives a model a long result one page at a time.

use crate::analysis::profile::tools::{self, Situation};
use crate::runtime::Run;

const PAGE_BYTES: usize = 40_000;
/// Room for the note at the end of a page. A page is itself a tool's result, and must not be cut
/// again.
const NOTE_BYTES: usize = 200;

/// A result as its model first sees it. The run keeps a long one, so that the model can read on.
pub fn first_page(run: &Run, text: String) -> String {
    if text.is_empty() {
        return "(empty)".into();
    }
    if text.len() <= PAGE_BYTES + NOTE_BYTES {
        return text;
    }
    let mut state = run.state();
    state.cut_results.push(text.as_str().into());
    let id = state.cut_results.len();
    page(&text, id, 0)
}

/// The page of a long result that starts at the byte `offset`, and how to get the next.
pub fn page(text: &str, id: usize, offset: usize) -> String {
    let start = text.floor_char_boundary(offset);
    let end = text.floor_char_boundary(offset.saturating_add(PAGE_BYTES));
    let mut page = text[start..end].to_owned();
    if end < text.len() {
        for reader in tools::granted_in(Situation::Agent) {
            page += &format!(
                "\n[Cut at byte {end} of {}. To read on, call {} with id {id} and offset {end}.]",
                text.len(),
                reader.name
            );
        }
    }
    page
}
