//! Tells whether a file was written, without reading it.

use std::fs::{File, Metadata};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Longer than one tick of any file system's clock.
const CLOCK_TICK: Duration = Duration::from_secs(3);

/// What the file system says of a file. Any write changes it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// A program can put `modified` back, but not these.
    #[cfg(unix)]
    inode: u64,
    #[cfg(unix)]
    inode_changed_seconds: i64,
    #[cfg(unix)]
    inode_changed_nanoseconds: i64,
}

impl Stamp {
    fn new(metadata: &Metadata) -> Self {
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: metadata.ino(),
            #[cfg(unix)]
            inode_changed_seconds: metadata.ctime(),
            #[cfg(unix)]
            inode_changed_nanoseconds: metadata.ctime_nsec(),
        }
    }

    /// `None` if there is no such file.
    pub fn of(file: &Path) -> Option<Self> {
        let metadata = file.symlink_metadata().ok()?;
        Some(Self::new(&metadata))
    }

    /// Gives a new copy the date of its source, and stamps it. The date always lies in the past, so
    /// that even a write in the same instant changes the stamp.
    pub fn of_new_copy(copy: &Path, source: &Metadata) -> io::Result<Self> {
        let latest = SystemTime::now() - CLOCK_TICK;
        let modified = source.modified().unwrap_or(latest).min(latest);
        let file = File::options().write(true).open(copy)?;
        file.set_modified(modified)?;
        Ok(Self::new(&file.metadata()?))
    }
}
