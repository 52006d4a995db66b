//! Listing saved runs, and finding the one to go on with.

use std::cmp::Reverse;
use std::fs;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use crate::base::config::Home;
use crate::base::event::{Event, Speaker};
use crate::base::failure::{Failure, Kind, Result};
use crate::base::{disk, text};
use crate::runtime::log::{self, Line, Opening};

/// How much of a log is read for its title, and for searching.
const SUMMARY_BYTES: u64 = 256 << 10;

/// A saved run, as a list shows it.
pub struct Summary {
    pub path: PathBuf,
    /// The skill's name, or the kind of job.
    pub title: String,
    /// The first thing that the user said, or why the file cannot be read.
    pub request: String,
    pub started: String,
    pub opening: Option<Opening>,
    /// What was said in its first part.
    pub words: String,
}

impl Summary {
    pub fn of(path: &Path) -> Self {
        let mut summary = Self {
            path: path.to_owned(),
            title: disk::file_name(path).into_owned(),
            request: String::new(),
            started: String::new(),
            opening: None,
            words: String::new(),
        };
        let saved = match log::load_start(path, SUMMARY_BYTES) {
            Ok(saved) => saved,
            Err(failure) => {
                return Self {
                    request: failure.message,
                    ..summary
                };
            }
        };
        for line in &saved.lines {
            match line {
                Line::Event(Event::Text {
                    speaker: Speaker::Model,
                    text,
                    ..
                }) => summary.words += text,
                Line::Event(Event::Text {
                    speaker: speaker @ (Speaker::User | Speaker::Skill),
                    text,
                    ..
                }) => {
                    if *speaker == Speaker::User
                        && summary.request.is_empty()
                        && saved.header.opening.is_none()
                    {
                        summary.request.clone_from(text);
                    }
                    summary.words += &format!("\n{text}\n");
                }
                _ => {}
            }
        }
        if let Some(opening) = &saved.header.opening {
            if let Some(request) = &opening.request {
                summary.request.clone_from(request);
            } else if opening
                .args
                .as_object()
                .is_some_and(|args| !args.is_empty())
            {
                summary.request = text::yaml_flow(&opening.args);
            }
        }
        summary.title = saved.header.title;
        summary.started = saved.header.started;
        summary.opening = saved.header.opening;
        summary
    }

    /// Whether each word of the query stands in it, in any case.
    pub fn has_words(&self, query: &str) -> bool {
        let text = format!("{} {} {}", self.title, self.request, self.words).to_lowercase();
        query
            .to_lowercase()
            .split_whitespace()
            .all(|word| text.contains(word))
    }

    /// How long ago it began.
    pub fn when(&self) -> String {
        let Ok(started) = self.started.parse::<Timestamp>() else {
            return String::new();
        };
        let age = Timestamp::now().duration_since(started);
        match (age.as_hours(), age.as_mins()) {
            (_, ..1) => "just now".into(),
            (0, minutes) => format!("{minutes} min ago"),
            (hours @ ..48, _) => format!("{hours} h ago"),
            (hours, _) => format!("{} days ago", hours / 24),
        }
    }

    /// The title, and what kind of conversation it is.
    pub fn name(&self) -> String {
        self.opening
            .as_ref()
            .map_or(self.title.clone(), |it| it.name(&self.title))
    }
}

/// A log lies in the project, and may have come with it. Going on with one lets it choose a prompt, a
/// working folder and files to attach, so those that this user wrote have a mark outside.
fn mark_of(home: &Home, log: &Path) -> PathBuf {
    home.data.join("conversations").join(&*disk::file_name(log))
}

pub(super) fn mark_as_own(home: &Home, log: &Path) -> Result<()> {
    // An atomic write would wait for the disk, which takes longer than a small skill's whole run.
    let mark = mark_of(home, log);
    let written = fs::create_dir_all(disk::parent(&mark)).and_then(|()| fs::write(&mark, ""));
    written.map_err(|error| Failure::io("write", &mark, &error))
}

pub fn is_own(home: &Home, log: &Path) -> bool {
    mark_of(home, log).is_file()
}

/// The logs, with the one that was last added to first.
fn by_last_use(root: &Path) -> Vec<PathBuf> {
    let mut logs = log::list(root);
    logs.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|it| it.modified()).ok()));
    logs
}

/// At most `limit`, with the last used first.
pub fn list(root: &Path, limit: usize) -> Vec<Summary> {
    by_last_use(root)
        .iter()
        .take(limit)
        .map(|path| Summary::of(path))
        .collect()
}

/// The log with that number or name in the list of `runs`, or at that path.
pub fn find(root: &Path, wanted: &str) -> Option<PathBuf> {
    for (path, number) in log::list(root).into_iter().zip(1usize..) {
        if number.to_string() == wanted || disk::file_name(&path) == wanted {
            return Some(path);
        }
    }
    let candidates = [root.join(wanted), PathBuf::from(wanted)];
    candidates
        .into_iter()
        .find(|path| path.is_file() && path.extension().is_none_or(|it| it != "md"))
}

/// A saved conversation, of which only the header has been read.
pub struct Found {
    pub path: PathBuf,
    pub opening: Opening,
}

/// The last used conversation with the skill that `reference` stands for, or else with any.
pub fn last_with(home: &Home, root: &Path, reference: Option<&str>) -> Result<Found> {
    for path in by_last_use(root).into_iter().filter(|it| is_own(home, it)) {
        if let Ok(saved) = log::load_start(&path, 0)
            && let Some(opening) = saved.header.opening
            && !opening.is_without_skill
            && reference.is_none_or(|wanted| opening.reference == wanted)
        {
            return Ok(Found { path, opening });
        }
    }
    let with = reference
        .map(|it| format!(" with {it}"))
        .unwrap_or_default();
    Err(Kind::NotFound.because(format!(
        "there is no saved conversation{with} to go on with"
    )))
}
