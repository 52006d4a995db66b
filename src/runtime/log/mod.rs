//! Saved runs: one JSON Lines file each, in the project's `.skilldeck/runs`.

mod file;
mod lines;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::de::DeserializeOwned;

use crate::base::event::{Event, Events, Speaker};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::sync::lock;
use crate::base::{config, disk};
pub use file::LogFile;
pub use lines::{Folder, Header, Line, Opening, Sent};

/// The most that is read of one log.
const MAX_BYTES: u64 = 1 << 30;

/// A log that has been read back.
pub struct SavedRun {
    pub header: Header,
    pub lines: Vec<Line>,
    /// How much of the file these fill.
    pub bytes: u64,
}

impl SavedRun {
    pub fn events(&self) -> Vec<Event> {
        events_in(&self.lines)
    }
}

pub fn events_in(lines: &[Line]) -> Vec<Event> {
    let mut events = Vec::new();
    for line in lines {
        if let Line::Event(event) = line {
            events.push(event.clone());
        }
    }
    events
}

/// The same stream, copied into a new log. If that fails, the user is told and the run goes on.
pub fn start(events: &Events, root: &Path, title: &str) -> Events {
    let header = Header::new(events.secrets().hide(title), None);
    let file = match LogFile::create(root, &header) {
        Ok(file) => Mutex::new(Some(file)),
        Err(failure) => {
            events.say(
                Speaker::Notice,
                &format!("this run is not saved: {failure}"),
            );
            return events.clone();
        }
    };
    let notices = events.clone();
    events.with_listener(move |event| {
        let written = lock(&file).as_mut().map(|file| file.append(event));
        // The notice can release text that the stream held back, and that text comes through here,
        // so the lock must be free.
        if let Some(Err(failure)) = written {
            lock(&file).take();
            notices.say(
                Speaker::Notice,
                &format!("the rest of this run is not saved: {failure}"),
            );
        }
    })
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
    parse(path, &bytes)
}

/// The header, and the lines that end within about this many more bytes.
pub fn load_start(path: &Path, limit: u64) -> Result<SavedRun> {
    let read = || {
        // Opening a pipe would wait for ever.
        if !path.is_file() {
            return Err(std::io::ErrorKind::InvalidInput.into());
        }
        let mut reader = BufReader::new(File::open(path)?.take(MAX_BYTES));
        let mut bytes = Vec::new();
        reader.read_until(b'\n', &mut bytes)?;
        reader.take(limit).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    parse(
        path,
        &read().map_err(|error| Failure::io("read", path, &error))?,
    )
}

fn parse(path: &Path, bytes: &[u8]) -> Result<SavedRun> {
    let text = String::from_utf8_lossy(bytes);
    let mut written = text.split_inclusive('\n');
    let first = written.next().unwrap_or_default();
    let mut saved = SavedRun {
        header: parse_line(path, 1, first)?,
        lines: Vec::new(),
        bytes: first.len() as u64,
    };
    config::refuse_newer(path, saved.header.version)?;
    for (line, number) in written.zip(2..) {
        // A last line with no end was torn by a kill.
        if line.ends_with('\n') {
            saved.lines.push(parse_line(path, number, line)?);
            saved.bytes += line.len() as u64;
        }
    }
    Ok(saved)
}

fn parse_line<T: DeserializeOwned>(path: &Path, number: usize, line: &str) -> Result<T> {
    serde_json::from_str(line).map_err(|error| {
        let file = path.display();
        Kind::Config.because(format!("{file}:{number}: not part of a run log: {error}"))
    })
}
