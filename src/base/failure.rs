//! Why a command or a run stopped, in the form that `--json` prints.

use std::fmt;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

/// The class of a failure. Scripts and skills see it as `error.kind`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// The command line asks for something that cannot be done.
    Usage,
    NotFound,
    /// The config, or another of skilldeck's own files, is invalid.
    Config,
    Io,
    /// The skill is unreadable, or its cascade does not resolve.
    InvalidSkill,
    /// The arguments do not fit the skill's or the tool's `params`.
    InvalidArgs,
    /// The result does not fit the skill's `returns`.
    InvalidResult,
    /// A permission is missing, or a guard refused.
    Denied,
    /// A budget of tokens, dollars or calls is used up.
    Budget,
    /// A limit on time, memory, turns or depth was reached.
    Limit,
    /// A skill's code threw an error.
    Threw,
    Cancelled,
    /// The work needs a model, and none is set.
    NoModel,
    /// The model's provider, or a harness, failed.
    Provider,
}

impl Kind {
    /// 2 for a mistake in what was asked, 3 for no working model, and 1 for the rest.
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Usage | Self::NotFound | Self::Config => 2,
            Self::NoModel | Self::Provider => 3,
            _ => 1,
        }
    }

    /// A failure of this kind: `Kind::Usage.because("give a name")`.
    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure {
            kind: self,
            message: message.into(),
        }
    }
}

/// The error type of the whole program. The message is complete, and is shown as it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
}

impl Failure {
    /// `doing` completes "cannot …", as in `io("read", path, error)`.
    pub fn io(doing: &str, path: &Path, error: &io::Error) -> Self {
        Kind::Io.because(format!(
            "cannot {doing} {}: {}",
            path.display(),
            cause(error)
        ))
    }
}

/// An I/O error in words, without the "(os error 2)" that means nothing to a reader.
pub fn cause(error: &io::Error) -> String {
    let text = error.to_string();
    match text.split_once(" (os error") {
        Some((words, _)) => words.to_owned(),
        None => text,
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
