//! Small helpers for text that people and models will read. None of them touches the disk.
//!
//! Text from a file or a model goes through [`printable`] or one of its kin before it reaches a
//! terminal.

pub mod ci;
mod diff;
mod json;
mod names;
mod terminal;
mod words;

pub use diff::unified_diff;
pub use json::{abridged, json_in, map_strings, plain, pretty, yaml_flow};
pub use names::{fenced, hex, short_hash, slug, timestamped_name};
pub use terminal::{control_symbol, printable, printable_lines, printable_name};
pub use words::{
    count, did_you_mean, duration, estimate_tokens, excerpt, find_word, line_range, near_miss,
    replace_word, with_commas,
};
