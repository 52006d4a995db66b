//! Tells whether a file was written, without reading it.

use std::fs::{File, Metadata};
use std::io;
use std::path::Path;
use std::time::{Duration, SystemTime};

/// Longer than one tick of any file system's clock.
const CLOCK_TICK: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    size: u64,
    modified: Option<SystemTime>,
    /// A program can put `modified` back, but not these.
    #[cfg(unix)]
    inode: u64,
    #[cfg(unix)]
    inode_changed: [i64; 2],
}

impl Stamp {
    fn new(metadata: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;
        Self {
            size: metadata.len(),
            modified: metadata.modified().ok(),
            #[cfg(unix)]
            inode: metadata.ino(),
            #[cfg(unix)]
            inode_changed: [metadata.ctime(), metadata.ctime_nsec()],
        }
    }

    /// `None` if there is no such file.
    pub fn of(file: &Path) -> Option<Self> {
        file.symlink_metadata()
            .ok()
            .map(|metadata| Self::new(&metadata))
    }

    /// Gives a new copy the date of its source, and stamps it. The date always lies in the past, so that even a write
    /// in the same instant changes the stamp.
    pub fn of_new_copy(copy: &Path, source: &Metadata) -> io::Result<Self> {
        let latest = SystemTime::now() - CLOCK_TICK;
        let file = File::options().write(true).open(copy)?;
        file.set_modified(
            source
                .modified()
                .map_or(latest, |modified| modified.min(latest)),
        )?;
        Ok(Self::new(&file.metadata()?))
    }
}
