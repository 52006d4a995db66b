//! Reading and writing files.
//!
//! A read has a size limit and never waits on a pipe. A write is atomic, so a failure leaves the
//! old file. Before a write to a path that a project or an agent chose, a guard such as
//! [`refuse_outside`] checks where the path really leads.

#[cfg(unix)]
mod exit;
mod files;
mod paths;
mod programs;
mod scratch;
mod walk;
mod write;

#[cfg(unix)]
pub use exit::before_exit;
pub use files::{
    copy, copy_tree, exists_as_spelt, is_executable, lock, make_executable, mirror, read_limited,
    set_writable,
};
pub use paths::{
    RealPath, file_name, is_at_or_under, moved, normalize, parent, refuse_outside,
    refuse_redirected, relative, resolve, serialize_slashed, slashed,
};
pub use programs::{find_program, startable};
pub use scratch::Scratch;
pub use walk::{
    all_files_and_links, holds_work, is_skipped_folder, plain_files, repositories, work_files,
    work_files_and_links,
};
pub use write::{TEMP_PREFIX, remove_file_or_link, write_atomic, write_link};
