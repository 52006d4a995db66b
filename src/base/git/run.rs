//! Starts git and collects its output.

use std::ffi::OsStr;
use std::io;
use std::path::Path;
use std::process::Output;
use std::time::Instant;

use tokio::process::Command;

use super::inert;
use crate::base::failure::{self, Failure, Kind, Result};
use crate::base::{sandbox, text};

/// How many characters of git's error output go into a message.
const MAX_COMPLAINT: usize = 240;

/// A git command for this folder that runs no hook, filter or file monitor. A caller that shows a
/// diff must add `--no-ext-diff --no-textconv`.
pub fn command(folder: &Path) -> Command {
    let mut command = Command::from(inert::command(folder));
    sandbox::detach(&mut command);
    command
}

/// Runs the command. Gives its standard output, or fails with git's own complaint.
pub async fn output(command: &mut Command) -> Result<String> {
    let started = Instant::now();
    let output = command.output().await.map_err(cannot_run)?;
    // The other arguments are left out, since a URL may hold a password.
    tracing::debug!(
        subcommand = ?subcommand(command),
        folder = ?command.as_std().get_current_dir().unwrap_or(Path::new(".")),
        exit_code = output.status.code(),
        ms = started.elapsed().as_millis(),
        "ran git"
    );
    Ok(String::from_utf8_lossy(&stdout_of(output)?).into_owned())
}

pub(super) fn stdout_of(output: Output) -> Result<Vec<u8>> {
    if !output.status.success() {
        let complaint = text::excerpt(&String::from_utf8_lossy(&output.stderr), MAX_COMPLAINT);
        return Err(Kind::Usage.because(format!("git: {complaint}")));
    }
    Ok(output.stdout)
}

pub(super) fn cannot_run(error: io::Error) -> Failure {
    Kind::Io.because(format!("cannot run git: {}", failure::cause(&error)))
}

/// The first argument that is neither an option nor an option's value.
fn subcommand(command: &Command) -> &OsStr {
    let mut args = command.as_std().get_args();
    while let Some(arg) = args.next() {
        if arg == "-c" || arg == "-C" {
            args.next();
        } else if !arg.as_encoded_bytes().starts_with(b"-") {
            return arg;
        }
    }
    OsStr::new("")
}
