//! Starts git and collects its output.

use std::ffi::OsStr;
use std::path::Path;
use std::time::Instant;

use tokio::process::Command;

use super::inert;
use crate::base::failure::{self, Kind, Result};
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
    let output = command
        .output()
        .await
        .map_err(|error| Kind::Io.because(format!("cannot run git: {}", failure::cause(&error))))?;
    // The other arguments are left out, since a URL may hold a password.
    tracing::debug!(
        subcommand = ?subcommand(command),
        folder = ?command.as_std().get_current_dir().unwrap_or(Path::new(".")),
        exit_code = output.status.code(),
        ms = started.elapsed().as_millis(),
        "ran git"
    );
    if !output.status.success() {
        let complaint = text::excerpt(&String::from_utf8_lossy(&output.stderr), MAX_COMPLAINT);
        return Err(Kind::Usage.because(format!("git: {complaint}")));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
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
