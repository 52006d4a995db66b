//! Finds the programs that skilldeck starts.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

/// The program on PATH, or at this path. On Windows `claude` may be `claude.exe` or `claude.cmd`.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let name = name.as_ref();
    if Path::new(name).components().count() > 1 {
        return which::which(name).ok();
    }
    // Never in the current folder, which may be a stranger's repository.
    which::which_global(name).ok()
}

/// What to give `Command::new`. On Windows that finds only `.exe` files by itself, and npm installs
/// its programs as `.cmd` files.
pub fn startable(name: impl AsRef<OsStr>) -> OsString {
    if cfg!(windows)
        && let Some(path) = find_program(&name)
    {
        return path.into();
    }
    name.as_ref().to_owned()
}
