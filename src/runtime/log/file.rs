//! A log that is open for writing.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Header;
use crate::base::failure::{Failure, Result};
use crate::base::{config, text};

/// It is locked, so that no other process adds to it meanwhile.
pub struct LogFile {
    file: File,
    pub path: PathBuf,
}

impl LogFile {
    pub fn create(root: &Path, header: &Header) -> Result<Self> {
        let folder = config::state_folder(root, "runs")?;
        let stem = format!(
            "{}-{}",
            text::timestamped_name(&header.title),
            std::process::id()
        );
        let mut path = folder.join(format!("{stem}.jsonl"));
        // Two runs may start in one millisecond.
        let mut twins = 1;
        let file = loop {
            match File::create_new(&path) {
                Ok(file) => break file,
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => twins += 1,
                Err(error) => return Err(Failure::io("write", &path, &error)),
            }
            path = folder.join(format!("{stem}.{twins}.jsonl"));
        };
        let _ = file.try_lock();
        let mut log = Self { file, path };
        log.append(header)?;
        Ok(log)
    }

    /// `None` unless the file still has this many bytes, and nobody else is writing it.
    pub fn reopen(path: &Path, bytes: u64) -> Option<Self> {
        if !path.symlink_metadata().ok()?.is_file() {
            return None;
        }
        let file = File::options().append(true).open(path).ok()?;
        if matches!(file.try_lock(), Err(std::fs::TryLockError::WouldBlock)) {
            return None;
        }
        let log = Self {
            file,
            path: path.to_owned(),
        };
        if log.bytes() == bytes {
            Some(log)
        } else {
            None
        }
    }

    pub fn bytes(&self) -> u64 {
        self.file.metadata().map_or(0, |found| found.len())
    }

    /// One write for each line, so that a kill can tear only the last.
    pub fn append(&mut self, line: &impl Serialize) -> Result<()> {
        let mut write = || {
            let mut bytes = serde_json::to_vec(line)?;
            bytes.push(b'\n');
            self.file.write_all(&bytes)
        };
        write().map_err(|error| Failure::io("write", &self.path, &error))
    }
}

impl Drop for LogFile {
    /// A child process that is just starting shares the descriptor, and would keep the lock.
    fn drop(&mut self) {
        let _ = self.file.unlock();
    }
}
