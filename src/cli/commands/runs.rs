//! `runs`.

use std::io::{IsTerminal, stdout};
use std::path::PathBuf;

use serde::Serialize;

use crate::base::doc::row;
use crate::base::event::{Event, ROOT_SPAN, Speaker};
use crate::base::failure::Result;
use crate::base::{disk, text};
use crate::cli::progress::{Detail, Printer};
use crate::cli::{Exit, Invocation};
use crate::ops::conversation::{self, Summary};
use crate::runtime::log::{self, SavedRun};

#[derive(clap::Args)]
pub struct Args {
    /// The run to show: its number in the list, or its file
    run: Option<String>,
    /// List only the runs in which all these words were said
    #[arg(long, value_name = "WORDS", conflicts_with = "run")]
    search: Option<String>,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let root = cx.roots()?.project;
    match &args.run {
        Some(wanted) => {
            let file = conversation::find(&root, wanted).unwrap_or_else(|| wanted.into());
            show(&log::load(&file)?, cx);
        }
        None => list(&log::list(&root), args.search.as_deref(), cx),
    }
    Ok(Exit::Fine)
}

#[derive(Serialize)]
struct ListJson {
    /// The names of their files.
    runs: Vec<String>,
    entries: Vec<Entry>,
}

#[derive(Serialize)]
struct Entry {
    number: usize,
    title: String,
    request: String,
    started: String,
}

fn list(logs: &[PathBuf], search: Option<&str>, cx: &Invocation) {
    let summaries = logs.iter().map(|path| Summary::of(path));
    let mut found: Vec<_> = (1..).zip(summaries).collect();
    found.retain(|(_, summary)| summary.has_words(search.unwrap_or_default()));
    if cx.out.is_json() {
        let mut json = ListJson {
            runs: Vec::new(),
            entries: Vec::new(),
        };
        for (
            number,
            Summary {
                path,
                title,
                request,
                started,
                ..
            },
        ) in found
        {
            json.runs.push(disk::file_name(&path).into_owned());
            json.entries.push(Entry {
                number,
                title,
                request,
                started,
            });
        }
        cx.out.json(&json);
    } else if logs.is_empty() {
        cx.out.note("No saved runs. `skilldeck run REF` makes one.");
    } else if found.is_empty() {
        cx.out.note("No saved run has those words.");
    } else {
        let rows = found.iter().map(|(number, run)| {
            row![Dim: number, Dim: run.when(), Strong: run.name(), Plain: text::excerpt(&run.request, 70)]
        });
        cx.out.table(0, &rows.collect::<Vec<_>>());
    }
}

#[derive(Serialize)]
struct RunJson<'a> {
    title: &'a str,
    started: &'a str,
    events: &'a [Event],
}

fn show(saved: &SavedRun, cx: &Invocation) {
    let header = &saved.header;
    let events = &saved.events();
    if cx.out.is_json() {
        return cx.out.json(&RunJson {
            title: &header.title,
            started: &header.started,
            events,
        });
    }
    cx.out.note(format!("{}, {}", header.title, header.started));
    let mut printer = Printer::new(Detail::Transcript);
    // Each turn of a conversation is a span at the top.
    let mut turn = None;
    for (index, event) in events.iter().enumerate() {
        printer.show(event);
        match event {
            Event::Begin {
                span,
                parent: ROOT_SPAN,
                ..
            } if header.opening.is_some() => turn = Some(*span),
            Event::Text {
                speaker: Speaker::User,
                text,
                ..
            } if turn.is_some() => {
                printer.end_line();
                cx.out.note(format!("› {text}"));
            }
            Event::End {
                span,
                result,
                error,
                ..
            } if turn == Some(*span) || index + 1 == events.len() => {
                printer.end_line();
                match error {
                    Some(error) => cx.out.line(format!("failed: {error}")),
                    None if *result == printer.streamed && stdout().is_terminal() => {}
                    None => cx.out.line(text::pretty(result)),
                }
                printer.streamed.clear();
            }
            _ => {}
        }
    }
    printer.end_line();
}
