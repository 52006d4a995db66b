//! Keeps a copy of unsaved edits outside the project, so that a crash or a closed terminal loses
//! none.
//!
//! Each workbench writes one backup file and holds a lock beside it. A backup whose lock is free
//! was left behind, and the next workbench adopts it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, process};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::base::failure::{Failure, Result};
use crate::base::{config, disk};
use crate::tui::app::{Message, Outbox};
use crate::tui::worker::Worker;

/// The unsaved edits to one file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Unsaved {
    pub path: PathBuf,
    /// The file's text when the edits began.
    pub base: String,
    #[serde(default)]
    pub is_crlf: bool,
    pub text: Arc<str>,
}

/// What a backup file holds.
#[derive(Serialize, Deserialize)]
struct Backup {
    files: Vec<Unsaved>,
}

/// Another workbench's backup, whose edits this one has taken over.
struct Adopted {
    path: PathBuf,
    /// Keeps a third workbench from adopting it too.
    _lock: File,
}

struct WriteRequest {
    backup: Backup,
    /// The adopted backups, to delete once their edits are safe in this one.
    replaces: Vec<PathBuf>,
}

pub struct Recovery {
    folder: PathBuf,
    writer: Worker<WriteRequest>,
    adopted: Vec<Adopted>,
}

impl Recovery {
    pub fn new(project_data: &Path, outbox: Outbox) -> Self {
        let folder = project_data.join("unsaved");
        // The names sort by age.
        let name = format!(
            "{}-{}.json",
            Timestamp::now().as_nanosecond(),
            process::id()
        );
        let mut writer = Writer {
            path: folder.join(name),
            lock: None,
            has_warned: false,
            outbox,
        };
        Self {
            folder,
            writer: Worker::spawn(move |request, _| writer.handle(request)),
            adopted: Vec::new(),
        }
    }

    /// Takes over the edits that closed workbenches left. If two left edits to the same file, the
    /// older backup waits for the next time.
    pub fn adopt(&mut self) -> Result<Vec<Unsaved>> {
        let mut edits: Vec<Unsaved> = Vec::new();
        let mut adopted = Vec::new();
        for path in self.backups_newest_first() {
            // A workbench that is still open holds its lock.
            let Ok(lock) = lock(&path) else { continue };
            let Some(backup) = config::read_json::<Backup>(&path)? else {
                continue;
            };
            let has_newer_edits =
                |file: &Unsaved| edits.iter().any(|newer| newer.path == file.path);
            if backup.files.iter().any(has_newer_edits) {
                continue;
            }
            edits.extend(backup.files);
            adopted.push(Adopted { path, _lock: lock });
        }
        self.adopted = adopted;
        Ok(edits)
    }

    fn backups_newest_first(&self) -> Vec<PathBuf> {
        let Ok(entries) = fs::read_dir(&self.folder) else {
            return Vec::new();
        };
        let mut paths: Vec<_> = entries
            .flatten()
            .map(|entry| entry.path())
            .filter(|path| path.extension() == Some("json".as_ref()))
            .collect();
        paths.sort();
        paths.reverse();
        paths
    }

    /// Replaces this workbench's backup, in the background. With no files, it deletes it.
    pub fn back_up(&self, files: Vec<Unsaved>) {
        let replaces = self.adopted.iter().map(|it| it.path.clone()).collect();
        self.writer.request(WriteRequest {
            backup: Backup { files },
            replaces,
        });
    }

    /// Stores a version of a file that the user chose against, and returns where.
    pub fn set_aside(&self, path: &Path, bytes: &[u8]) -> Result<PathBuf> {
        let time = Timestamp::now().strftime("%Y%m%d-%H%M%S%.3f");
        let name = format!("{time}-{}", disk::file_name(path));
        let copy = self.folder.with_file_name("set-aside").join(name);
        disk::write_atomic(&copy, bytes)?;
        Ok(copy)
    }
}

impl Drop for Recovery {
    fn drop(&mut self) {
        self.writer.finish();
    }
}

/// Writes this workbench's backup, on the worker's thread.
struct Writer {
    path: PathBuf,
    /// Held while the backup exists.
    lock: Option<File>,
    has_warned: bool,
    outbox: Outbox,
}

impl Writer {
    fn handle(&mut self, request: WriteRequest) {
        match self.write(&request.backup) {
            Ok(()) => {
                for path in &request.replaces {
                    remove(path);
                }
            }
            Err(_) if self.has_warned => {}
            Err(failure) => {
                self.has_warned = true;
                let warning = format!("unsaved edits would not survive a crash: {failure}");
                self.outbox.send(Message::Warning(warning));
            }
        }
    }

    fn write(&mut self, backup: &Backup) -> Result<()> {
        if backup.files.is_empty() {
            if self.lock.is_some() {
                remove(&self.path);
                self.lock = None;
            }
            return Ok(());
        }
        if self.lock.is_none() {
            let lock =
                lock(&self.path).map_err(|error| Failure::io("write", &self.path, &error))?;
            self.lock = Some(lock);
        }
        config::write_json(&self.path, backup)
    }
}

fn lock_path(backup: &Path) -> PathBuf {
    backup.with_extension("lock")
}

fn lock(backup: &Path) -> io::Result<File> {
    fs::create_dir_all(disk::parent(backup))?;
    let file = File::options()
        .create(true)
        .append(true)
        .open(lock_path(backup))?;
    file.try_lock()?;
    Ok(file)
}

fn remove(backup: &Path) {
    let _ = fs::remove_file(backup);
    let _ = fs::remove_file(lock_path(backup));
}
