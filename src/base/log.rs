//! The debug log, which `SKILLDECK_LOG=FILE` turns on.
//!
//! Any module may call `tracing::debug!`. An event names what happened, with paths, counts and
//! times. It never holds a key, a prompt, a script or a file's contents.

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::Path;
use std::sync::Arc;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;

use crate::base::failure::{self, Kind, Result};

const VARIABLE: &str = "SKILLDECK_LOG";

/// Starts the log if the user asked for one. Call it once, before any other work.
pub fn start() -> Result<()> {
    let path = std::env::var_os(VARIABLE).unwrap_or_default();
    if path.is_empty() {
        return Ok(());
    }
    let path = Path::new(&path);
    let file = open(path).map_err(|error| {
        Kind::Config.because(format!(
            "{VARIABLE}: cannot open {}: {}",
            path.display(),
            failure::cause(&error)
        ))
    })?;

    // Libraries log whole requests and messages, which hold keys and prompts.
    let own_events = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::DEBUG);
    let to_file = tracing_subscriber::fmt::layer()
        .with_writer(Arc::new(file))
        // A failed write would otherwise be reported on the terminal.
        .log_internal_errors(false);
    let subscriber = tracing_subscriber::registry()
        .with(own_events)
        .with(to_file);
    tracing::subscriber::set_global_default(subscriber)
        .map_err(|error| Kind::Config.because(format!("{VARIABLE}: {error}")))?;
    tracing::debug!(
        version = env!("CARGO_PKG_VERSION"),
        pid = std::process::id(),
        "started"
    );
    Ok(())
}

fn open(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    options.create(true).append(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.open(path)?;
    // Log lines would tear the workbench's screen.
    if file.is_terminal() {
        return Err(io::Error::other("it is a terminal; name a file"));
    }
    Ok(file)
}
