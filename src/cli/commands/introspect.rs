//! `introspect`.

use crate::base::failure::Result;
use crate::cli::{Exit, Invocation};
use crate::ops::introspect::{self, Request};

#[derive(clap::Args)]
pub struct Args {
    /// A question or keywords
    query: Vec<String>,
    /// A file to show, or a part of the paths to search in
    #[arg(long)]
    file: Option<String>,
    #[arg(
        long,
        value_name = "N",
        requires = "file",
        help = "The first line to show"
    )]
    start_line: Option<u64>,
    #[arg(
        long,
        value_name = "N",
        requires = "file",
        help = "The last line to show"
    )]
    end_line: Option<u64>,
    /// The most passages to give
    #[arg(long, default_value_t = 5)]
    limit: usize,
    /// local, local/REPO, cohere, openai/ID, ollama/ID, compat/ID or none [default: your config]
    #[arg(long)]
    embedder: Option<String>,
    /// Build the vectors now; only what changed is embedded again
    #[arg(long)]
    index: bool,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let snapshot = cx.snapshot()?;
    let foreground = cx.start_offline_job(snapshot.root())?;
    let job = &foreground.job;
    let embedder = args.embedder.as_deref();
    if args.index {
        let indexed = foreground.run(introspect::index(job, &snapshot, embedder))?;
        cx.out.show(&indexed, &indexed.doc());
        return Ok(Exit::Fine);
    }
    let request = Request {
        query: Some(args.query.join(" ")),
        file: args.file.clone(),
        start_line: args.start_line,
        end_line: args.end_line,
        limit: Some(args.limit),
    };
    let answer = foreground.run(introspect::run(job, &snapshot, &request, embedder))?;
    cx.out.show(&answer, &answer.doc());
    Ok(Exit::Fine)
}
