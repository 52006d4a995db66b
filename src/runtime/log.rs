//! Saved runs: one JSON Lines file each, in the project's `.skilldeck/runs`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use crate::base::config::{self, FORMAT_VERSION};
use crate::base::event::{Event, Events, Speaker};
use crate::base::failure::{Failure, Kind, Result};

/// The first line of a log.
#[derive(Clone, Serialize, Deserialize)]
pub struct Header {
    version: u32,
    pub title: String,
    pub started: String,
}

/// The same stream, also written to a new log. A run goes on without one if it must.
#[deprecated(note = "use start")]
pub fn record(events: &Events, root: &Path, title: &str) -> (Events, Option<PathBuf>) {
    let title = &events.secrets().hide(title);
    let create = || {
        let path = config::own_folder(root, "runs")?.join(format!(
            "{}-{}.jsonl",
            crate::base::text::stamped(title),
            std::process::id()
        ));
        let header = Header {
            version: FORMAT_VERSION,
            title: title.to_owned(),
            started: format!("{:.0}", jiff::Timestamp::now()),
        };
        let file =
            File::create_new(&path).and_then(|mut file| append(&mut file, &header).map(|()| file));
        Ok::<_, Failure>((
            file.map_err(|error| Failure::io("write", &path, &error))?,
            path,
        ))
    };
    match create() {
        Ok((file, path)) => {
            let (file, notices) = (Mutex::new(Some(file)), events.clone());
            let write = move |event: &Event| {
                let mut file = super::lock(&file);
                if let Some(Err(error)) = file.as_mut().map(|file| append(file, event)) {
                    *file = None;
                    // The notice can release held text, which comes back through here.
                    drop(file);
                    notices.say(
                        Speaker::Notice,
                        &format!(
                            "the rest of this run is not saved: {}",
                            crate::base::failure::cause(&error)
                        ),
                    );
                }
            };
            (events.tapped(write), Some(path))
        }
        Err(failure) => {
            events.say(
                Speaker::Notice,
                &format!("this run is not saved: {failure}"),
            );
            (events.clone(), None)
        }
    }
}

/// One write for each line, so that a kill can tear only the last.
pub fn append(file: &mut File, line: &impl Serialize) -> std::io::Result<()> {
    let mut bytes = serde_json::to_vec(line)?;
    bytes.push(b'\n');
    file.write_all(&bytes)
}

/// The saved runs, the newest first.
pub fn list(root: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(root.join(".skilldeck/runs"))
        .into_iter()
        .flatten()
        .flatten();
    let mut logs: Vec<_> = entries
        .map(|entry| entry.path())
        .filter(|path| {
            path.extension()
                .is_some_and(|extension| extension == "jsonl")
        })
        .collect();
    logs.sort_by(|a, b| b.cmp(a));
    logs
}

#[deprecated(note = "use load")]
pub fn read(path: &Path) -> Result<(Header, Vec<Event>)> {
    let bytes = crate::base::disk::read_limited(path, 1 << 30)
        .map_err(|error| Failure::io("read", path, &error))?;
    let text = String::from_utf8_lossy(&bytes);
    let wrong = |number: usize, error: serde_json::Error| {
        Kind::Config.because(format!(
            "{}:{number}: not part of a run log: {error}",
            path.display()
        ))
    };
    let mut lines = text.split_inclusive('\n').zip(1..);
    let header: Header = serde_json::from_str(lines.next().unwrap_or_default().0)
        .map_err(|error| wrong(1, error))?;
    config::refuse_newer(path, header.version)?;
    let whole = lines.filter(|(line, _)| line.ends_with('\n'));
    Ok((
        header,
        whole
            .map(|(line, number)| serde_json::from_str(line).map_err(|error| wrong(number, error)))
            .collect::<Result<_>>()?,
    ))
}

pub struct RunLog {
    pub events: Events,
    pub path: Option<PathBuf>,
}

pub fn start(events: &Events, root: &Path, title: &str) -> RunLog {
    let (events, path) = record(events, root, title);
    RunLog { events, path }
}

pub struct SavedRun {
    pub header: Header,
    pub events: Vec<Event>,
}

pub fn load(path: &Path) -> Result<SavedRun> {
    let (header, events) = read(path)?;
    Ok(SavedRun { header, events })
}
