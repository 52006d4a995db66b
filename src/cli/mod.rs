//! The command line: arguments in, text or JSON out.
//!
//! A command builds a request from its flags, calls an operation in `ops`, and shows the outcome.
//! Results go to standard output, and progress, notes and questions to standard error. With
//! `--json`, standard output is one JSON object, even on failure.

mod commands;
mod flags;
mod invocation;
mod job;
mod mistyped;
mod output;
mod progress;
mod questions;
mod review;

use std::process::ExitCode;

use clap::FromArgMatches;

use self::commands::{Cli, Command};
use self::invocation::{Exit, Invocation};
use self::output::{Format, Output};
use crate::base::allocator;
use crate::base::config::Home;
use crate::base::failure::{Kind, Result};

pub fn main() -> ExitCode {
    let parsed = commands::help::command().try_get_matches();
    let cli = match parsed.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => cli,
        Err(error) => return report_usage_error(&error),
    };
    if !matches!(cli.command, Some(Command::Check(_))) {
        allocator::use_small_pages();
    }
    let format = if cli.global.json {
        Format::Json
    } else {
        Format::Text
    };
    let out = Output::new(format);
    match run(cli, out) {
        Ok(exit) => ExitCode::from(exit as u8),
        Err(failure) => out.fail(&failure),
    }
}

fn run(cli: Cli, out: Output) -> Result<Exit> {
    let cx = Invocation {
        global: cli.global,
        home: Home::find(),
        spent: Default::default(),
        out,
    };
    if cli.dir.is_some()
        && let Some(failure) = mistyped::command(std::env::args_os())
    {
        return Err(failure);
    }
    match (cli.command, cli.dir) {
        (None, dir) => commands::workbench::run(dir.as_deref().unwrap_or(cx.folder()), &cx),
        (Some(command), None) => commands::run(command, &cx),
        (Some(_), Some(dir)) => {
            let message = format!("with a command, give the folder as `-C {}`", dir.display());
            Err(Kind::Usage.because(message))
        }
    }
}

/// clap also reports `--help` and `--version` as errors, which go to standard output.
fn report_usage_error(error: &clap::Error) -> ExitCode {
    let wants_json = std::env::args_os().any(|arg| arg == "--json");
    if let Some(failure) = mistyped::command(std::env::args_os()) {
        let format = if wants_json {
            Format::Json
        } else {
            Format::Text
        };
        return Output::new(format).fail(&failure);
    }
    if !(wants_json && error.use_stderr()) {
        error.exit();
    }
    let rendered = error.render().to_string();
    let message = rendered.trim_start_matches("error: ").trim_end();
    Output::new(Format::Json).fail(&Kind::Usage.because(message))
}
