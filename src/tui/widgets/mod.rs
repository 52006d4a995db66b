//! The few pieces that every view is drawn with.
//!
//! A widget draws on a [`Canvas`], and knows nothing of skills or of the app. It stays inside the
//! area that it is given, however small. Widths are in terminal cells, never bytes or characters.

mod canvas;
mod field;
mod list;
pub mod markdown;
mod split;
mod text_box;
mod wrap;

pub use canvas::{Canvas, Focus, split_top};
pub use field::Field;
pub use list::{Click, List};
pub use split::{LazyRows, Split, SplitContent};
pub use text_box::TextBox;
pub use wrap::{Cell, byte_offset, cells, column, ellipsize, ellipsize_start, row_ranges, wrap};
