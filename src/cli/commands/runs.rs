//! `runs`.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::base::doc::row;
use crate::base::event::Event;
use crate::base::failure::Result;
use crate::base::{disk, text};
use crate::cli::progress::{Detail, Printer};
use crate::cli::{Exit, Invocation};
use crate::runtime::log::{self, SavedRun};

#[derive(clap::Args)]
pub struct Args {
    /// The run to show: its number in the list, or its file
    run: Option<String>,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let logs = log::list(&cx.roots()?.project);
    match &args.run {
        Some(wanted) => show(&log::load(find(&logs, wanted))?, cx),
        None => list(&logs, cx),
    }
    Ok(Exit::Fine)
}

/// The log with that number or name in the list. Anything else is taken for a path.
fn find<'a>(logs: &'a [PathBuf], wanted: &'a str) -> &'a Path {
    for (index, path) in logs.iter().enumerate() {
        if (index + 1).to_string() == wanted || disk::file_name(path) == wanted {
            return path;
        }
    }
    Path::new(wanted)
}

#[derive(Serialize)]
struct ListJson {
    runs: Vec<String>,
}

fn list(logs: &[PathBuf], cx: &Invocation) {
    let names = logs.iter().map(|path| disk::file_name(path).to_string());
    if cx.out.is_json() {
        cx.out.json(&ListJson {
            runs: names.collect(),
        });
    } else if logs.is_empty() {
        cx.out.note("No saved runs. `skilldeck run REF` makes one.");
    } else {
        let numbered = names.enumerate();
        let rows: Vec<_> = numbered
            .map(|(index, name)| row![Dim: index + 1, Plain: name])
            .collect();
        cx.out.table(0, &rows);
    }
}

#[derive(Serialize)]
struct RunJson<'a> {
    title: &'a str,
    started: &'a str,
    events: &'a [Event],
}

fn show(saved: &SavedRun, cx: &Invocation) {
    let SavedRun { header, events } = saved;
    if cx.out.is_json() {
        return cx.out.json(&RunJson {
            title: &header.title,
            started: &header.started,
            events,
        });
    }
    cx.out.note(format!("{}, {}", header.title, header.started));
    let mut printer = Printer::new(Detail::Transcript);
    for event in events {
        printer.show(event);
    }
    printer.end_line();
    if let Some(Event::End { result, error, .. }) = events.last() {
        match error {
            Some(error) => cx.out.line(format!("failed: {error}")),
            None => cx.out.line(text::pretty(result)),
        }
    }
}
