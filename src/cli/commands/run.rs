//! `run`.

use std::io::IsTerminal;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use crate::analysis::project::Snapshot;
use crate::base::disk::slashed;
use crate::base::event::Usage;
use crate::base::failure::{Kind, Result};
use crate::base::text;
use crate::cli::flags::JobFlags;
use crate::cli::progress::Detail;
use crate::cli::{Exit, Invocation};
use crate::ops::run::{self, Request};
use crate::runtime::Input;

#[derive(clap::Args)]
pub struct Args {
    /// A skill's name or path, or vault:NAME
    #[arg(value_name = "REF")]
    reference: String,
    /// Its arguments, as JSON
    #[arg(long, value_name = "JSON")]
    args: Option<String>,
    /// What you ask of it, in words
    #[arg(long, short, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// The working folder [default: the project]
    #[arg(long, value_name = "DIR")]
    cwd: Option<PathBuf>,
    /// Show the prompt and the tools that the model would get, and call none
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    flags: JobFlags,
}

#[derive(Serialize)]
struct Json {
    result: Value,
    usage: Usage,
    /// The saved run, in the project.
    log: Option<String>,
}

pub fn run(args: &Args, cx: &Invocation) -> Result<Exit> {
    let skill_args = match &args.args {
        Some(json) => serde_json::from_str(json)
            .map_err(|error| Kind::Usage.because(format!("--args is not JSON: {error}")))?,
        None => Value::Null,
    };
    let target = run::resolve(&cx.home, &args.reference)?;
    let snapshot = cx.snapshot_with(&[&target.reference])?;
    let request = Request {
        skill: snapshot.find(&target.reference)?.clone(),
        input: Input {
            args: skill_args,
            request: args.prompt.clone(),
            ..Input::default()
        },
        cwd: args.cwd.clone(),
        trust: target.trust,
    };
    request.check(&snapshot)?;
    if args.dry_run {
        show_prompt(args, cx, &snapshot, request)
    } else {
        run_skill(args, cx, &snapshot, request)
    }
}

fn show_prompt(
    args: &Args,
    cx: &Invocation,
    snapshot: &Snapshot,
    request: Request,
) -> Result<Exit> {
    let foreground = cx.start_job(&args.flags, snapshot.root(), Detail::Progress)?;
    let prompt = foreground.run(run::preview(&foreground.job, snapshot, request))?;
    if cx.out.is_json() {
        cx.out.json(&prompt);
        return Ok(Exit::Fine);
    }
    for section in prompt.sections() {
        cx.out.heading(&section.title);
        cx.out.line(section.text);
    }
    Ok(Exit::Fine)
}

fn run_skill(args: &Args, cx: &Invocation, snapshot: &Snapshot, request: Request) -> Result<Exit> {
    let root = snapshot.root();
    let mut foreground = cx.start_job(&args.flags, root, Detail::Transcript)?;
    let log = foreground.save_as_run(root, &request.skill.name);
    let outcome = foreground.run(run::run(&foreground.job, snapshot, request));
    if cx.out.is_json() {
        cx.out.json(&Json {
            result: outcome?.result,
            usage: foreground.usage(),
            log: log.map(|path| slashed(path.strip_prefix(root).unwrap_or(&path))),
        });
        return Ok(Exit::Fine);
    }
    if let Ok(run::Outcome { result, .. }) = &outcome {
        let is_on_screen = *result == foreground.streamed_text() && std::io::stdout().is_terminal();
        if !is_on_screen {
            cx.out.line(text::pretty(result).trim_end_matches('\n'));
        }
    }
    foreground.note_usage();
    outcome?;
    Ok(Exit::Fine)
}
