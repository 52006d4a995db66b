//! Saved runs: one JSON Lines file each, in the project's `.skilldeck/runs`.
//!
//! The first line is a [`Header`], and each further line is an [`Event`].

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::base::config::{self, FORMAT_VERSION};
use crate::base::event::{Event, Events, Speaker};
use crate::base::failure::{self, Failure, Kind, Result};
use crate::base::sync::lock;
use crate::base::{disk, text};

/// The most that is read of one log.
const MAX_BYTES: u64 = 1 << 30;

#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    version: u32,
    pub title: String,
    pub started: String,
}

/// A log that is being written.
pub struct RunLog {
    /// The stream to report to from now on.
    pub events: Events,
    /// `None` if the file could not be made.
    pub path: Option<PathBuf>,
}

/// A log that has been read back.
pub struct SavedRun {
    pub header: Header,
    pub events: Vec<Event>,
}

/// Starts to copy the stream into a new log. If that fails, the user is told and the run goes on.
pub fn start(events: &Events, root: &Path, title: &str) -> RunLog {
    match try_start(events, root, title) {
        Ok(log) => log,
        Err(failure) => {
            let notice = format!("this run is not saved: {failure}");
            events.say(Speaker::Notice, &notice);
            RunLog {
                events: events.clone(),
                path: None,
            }
        }
    }
}

fn try_start(events: &Events, root: &Path, title: &str) -> Result<RunLog> {
    let title = events.secrets().hide(title);
    let folder = config::state_folder(root, "runs")?;
    let stem = text::timestamped_name(&title);
    let path = folder.join(format!("{stem}-{}.jsonl", std::process::id()));
    let header = Header {
        version: FORMAT_VERSION,
        title,
        started: format!("{:.0}", jiff::Timestamp::now()),
    };

    let cannot_write = |error| Failure::io("write", &path, &error);
    let mut file = File::create_new(&path).map_err(cannot_write)?;
    append(&mut file, &header).map_err(cannot_write)?;
    let writer = Writer {
        file: Mutex::new(Some(file)),
        notices: events.clone(),
    };
    Ok(RunLog {
        events: events.with_listener(move |event| writer.write(event)),
        path: Some(path),
    })
}

struct Writer {
    /// `None` once a write has failed.
    file: Mutex<Option<File>>,
    notices: Events,
}

impl Writer {
    fn write(&self, event: &Event) {
        let mut slot = lock(&self.file);
        let Some(file) = slot.as_mut() else {
            return;
        };
        if let Err(error) = append(file, event) {
            *slot = None;
            // The notice can release text that the stream held back, and that text comes through
            // here, so the lock must be free.
            drop(slot);
            let cause = failure::cause(&error);
            let notice = format!("the rest of this run is not saved: {cause}");
            self.notices.say(Speaker::Notice, &notice);
        }
    }
}

/// One write for each line, so that a kill can tear only the last.
pub fn append(file: &mut File, line: &impl Serialize) -> io::Result<()> {
    let mut bytes = serde_json::to_vec(line)?;
    bytes.push(b'\n');
    file.write_all(&bytes)
}

/// The saved runs, the newest first.
pub fn list(root: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(root.join(".skilldeck/runs")) else {
        return Vec::new();
    };
    let mut logs = Vec::new();
    for entry in entries.flatten() {
        let path = entry.path();
        if path.extension().is_some_and(|ending| ending == "jsonl") {
            logs.push(path);
        }
    }
    // Each name begins with the time.
    logs.sort();
    logs.reverse();
    logs
}

pub fn load(path: &Path) -> Result<SavedRun> {
    let bytes =
        disk::read_limited(path, MAX_BYTES).map_err(|error| Failure::io("read", path, &error))?;
    let text = String::from_utf8_lossy(&bytes);
    let mut lines = text.split_inclusive('\n');
    let header: Header = parse_line(path, 1, lines.next().unwrap_or_default())?;
    config::refuse_newer(path, header.version)?;

    let mut events = Vec::new();
    for (line, number) in lines.zip(2..) {
        // A last line with no end was torn by a kill.
        if line.ends_with('\n') {
            events.push(parse_line(path, number, line)?);
        }
    }
    Ok(SavedRun { header, events })
}

fn parse_line<T: DeserializeOwned>(path: &Path, number: usize, line: &str) -> Result<T> {
    serde_json::from_str(line).map_err(|error| {
        let file = path.display();
        Kind::Config.because(format!("{file}:{number}: not part of a run log: {error}"))
    })
}
