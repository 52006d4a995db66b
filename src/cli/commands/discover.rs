//! `discover`.

use std::io::BufRead;

use serde::Serialize;

use crate::analysis::search::discover::Candidate;
use crate::base::doc::{Doc, Tone};
use crate::base::failure::{Failure, Result};
use crate::base::text::{count, excerpt};
use crate::cli::output::Output;
use crate::cli::{Exit, Invocation};
use crate::ops::discover::{Catalog, Searcher};
use crate::supply::discovery::candidate_row;

#[derive(clap::Args)]
pub struct Args {
    /// The task in your own words, or `-` for a task on each line of standard input
    #[arg(required = true)]
    task: Vec<String>,
    /// The most candidates to give
    #[arg(long, default_value_t = 5)]
    limit: usize,
    /// local, local/REPO, cohere, openai/ID, ollama/ID, compat/ID or none [default: your config]
    #[arg(long)]
    embedder: Option<String>,
}

#[derive(Serialize)]
struct Json<'a> {
    task: &'a str,
    candidates: &'a [Candidate],
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let foreground = cx.start_offline_job(snapshot.root())?;
    let catalog = Catalog::read(&snapshot, &cx.home, &foreground.job.config);
    let searcher = catalog.searcher(&foreground.job, args.embedder.as_deref())?;
    for problem in &catalog.problems {
        cx.out.note(format!("warning: {problem}"));
    }
    if args.task == ["-"] {
        foreground.run(answer_each_line(&catalog, &searcher, args.limit, cx.out))?;
        return Ok(Exit::Fine);
    }
    let task = args.task.join(" ");
    let task = task.trim();
    let candidates = &foreground.run(searcher.search(task, args.limit))?;
    cx.out
        .show(&Json { task, candidates }, &doc(&catalog, candidates));
    Ok(Exit::Fine)
}

/// Takes a task from each line of standard input, until it ends or nobody reads the answers.
async fn answer_each_line(
    catalog: &Catalog,
    searcher: &Searcher,
    limit: usize,
    out: Output,
) -> Result<()> {
    for line in std::io::stdin().lock().split(b'\n') {
        if out.is_closed() {
            break;
        }
        let line = line.map_err(|error| Failure::io("read", "standard input".as_ref(), &error))?;
        let line = String::from_utf8_lossy(&line);
        let task = line.trim();
        let candidates = &searcher.search(task, limit).await?;
        if out.is_json() {
            out.json_line(&Json { task, candidates });
        } else {
            let mut answer = Doc::default();
            answer.text(Tone::Accent, task);
            out.doc(answer.append(doc(catalog, candidates)));
        }
    }
    Ok(())
}

fn doc(catalog: &Catalog, candidates: &[Candidate]) -> Doc {
    let mut doc = Doc::default();
    for candidate in candidates {
        let description = excerpt(&candidate.description, 160);
        doc.table([candidate_row(candidate)]);
        doc.text(Tone::Plain, format!("  {description}"));
        doc.text(Tone::Dim, format!("  {}", candidate.why));
    }
    if candidates.is_empty() {
        let mut text = format!("None of {} fits.", count(catalog.skill_count(), "skill"));
        if !catalog.has_indexed_source() {
            text += " No source is indexed; `skilldeck refresh` shows which would be.";
        }
        doc.text(Tone::Dim, text);
    }
    doc
}
