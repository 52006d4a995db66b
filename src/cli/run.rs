//! `run` and `runs`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::job::{Detail, Finished, JobFlags, Printer};
use super::{Exit, Invocation};
use crate::analysis::project::Roots;
use crate::base::doc::Tone;
use crate::base::failure::{Kind, Result};
use crate::base::{disk, text};
use crate::runtime::{self, Input, RunEnv, log};

#[derive(clap::Args)]
pub struct Run {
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

#[derive(clap::Args)]
pub struct Runs {
    /// The run to show: its number in the list, or its file
    run: Option<String>,
}

pub fn run(args: &Run, cx: &Invocation) -> Result<Exit> {
    let given = args
        .args
        .as_deref()
        .map(serde_json::from_str::<Value>)
        .transpose()
        .map_err(|error| Kind::Usage.because(format!("--args is not JSON: {error}")))?;
    let vault = crate::supply::vault::Vault::of(&cx.home);
    let kept = args
        .reference
        .strip_prefix("vault:")
        .map(|name| vault.find(name))
        .transpose()?;
    let reference = kept.as_ref().map_or_else(
        || Ok(args.reference.clone()),
        |kept| vault.open(kept).map(|(file, _)| disk::slashed(&file)),
    )?;
    let snapshot = cx.snapshot(&[&reference])?;
    let (skill, mut run_env) = (snapshot.find(&reference)?, RunEnv::project(&snapshot));
    if let Some(cwd) = &args.cwd {
        run_env.cwd = Roots::project(&snapshot.root().join(cwd))?.project;
    }
    let input = Input {
        args: given.unwrap_or_default(),
        request: args.prompt.clone(),
        ..Input::default()
    };
    if args.dry_run {
        let request = cx
            .job(
                &args.flags,
                snapshot.root(),
                Detail::Progress,
                async |job| runtime::preview(&job, run_env, skill, input).await,
            )
            .outcome?;
        match cx.out.is_json {
            true => cx.out.json(&request),
            false => request.sections().iter().for_each(|(title, text)| {
                cx.out.heading(title);
                cx.out.line(text);
            }),
        }
        return Ok(Exit::Fine);
    }

    let mut saved = None;
    let Finished {
        outcome,
        usage,
        streamed,
    } = cx.job(
        &args.flags,
        snapshot.root(),
        Detail::Transcript,
        async |mut job| {
            job.must_confine =
                kept.is_some_and(|kept| kept.tier == crate::base::config::Trust::Unknown);
            (job.events, saved) = log::record(&job.events, snapshot.root(), &skill.name);
            // What a skill fails to find is a failed run, and no wrong usage.
            runtime::run(&job, run_env, skill, input)
                .await
                .map(|result| job.events.secrets().hide_in(&result))
                .map_err(|failure| {
                    if failure.kind == Kind::NotFound {
                        Kind::Threw.because(failure.message)
                    } else {
                        failure
                    }
                })
        },
    );
    if cx.out.is_json {
        let log =
            saved.map(|path| disk::slashed(path.strip_prefix(snapshot.root()).unwrap_or(&path)));
        cx.out
            .json(&json!({"result": outcome?, "usage": usage, "log": log}));
        return Ok(Exit::Fine);
    }
    let is_on_screen = |result: &Value| {
        *result == streamed && std::io::IsTerminal::is_terminal(&std::io::stdout())
    };
    outcome
        .as_ref()
        .ok()
        .filter(|result| !is_on_screen(result))
        .inspect(|result| cx.out.line(text::pretty(result).trim_end_matches('\n')));
    if usage.tokens() > 0 {
        cx.out.note(usage);
    }
    outcome.map(|_| Exit::Fine)
}

pub fn runs(args: &Runs, cx: &Invocation) -> Result<Exit> {
    let logs = log::list(&cx.roots()?.project);
    let Some(wanted) = &args.run else {
        let names: Vec<_> = logs.iter().map(|path| disk::file_name(path)).collect();
        match cx.out.is_json {
            true => cx.out.json(&json!({"runs": names})),
            false if names.is_empty() => {
                cx.out.note("No saved runs. `skilldeck run REF` makes one.")
            }
            false => cx.out.table(
                0,
                &names
                    .iter()
                    .zip(1..)
                    .map(|(name, number)| {
                        vec![
                            (Tone::Dim, number.to_string()),
                            (Tone::Plain, name.to_string()),
                        ]
                    })
                    .collect::<Vec<_>>(),
            ),
        }
        return Ok(Exit::Fine);
    };
    let listed = logs
        .iter()
        .zip(1..)
        .find(|(path, number)| number.to_string() == *wanted || disk::file_name(path) == **wanted);
    let (header, events) = log::read(listed.map_or(wanted.as_ref(), |(path, _)| path))?;
    if cx.out.is_json {
        cx.out
            .json(&json!({"title": header.title, "started": header.started, "events": events}));
        return Ok(Exit::Fine);
    }
    cx.out.note(format!("{}, {}", header.title, header.started));
    let mut printer = Printer::new(Some(Detail::Transcript));
    events.iter().for_each(|event| printer.show(event));
    printer.end_line();
    if let Some(crate::base::event::Event::End { result, error, .. }) = events.last() {
        cx.out.line(
            error
                .as_ref()
                .map_or_else(|| text::pretty(result), |error| format!("failed: {error}")),
        );
    }
    Ok(Exit::Fine)
}
