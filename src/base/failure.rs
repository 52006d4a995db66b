//! Why a command or a run stopped, in the form that `--json` prints.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Usage,
    NotFound,
    Config,
    Io,
    /// The skill is unreadable, or its cascade does not resolve.
    InvalidSkill,
    InvalidArgs,
    InvalidResult,
    Denied,
    Budget,
    Limit,
    Threw,
    Cancelled,
    NoModel,
    Provider,
}

impl Kind {
    pub fn exit_status(self) -> u8 {
        match self {
            Self::Usage | Self::NotFound | Self::Config => 2,
            Self::NoModel | Self::Provider => 3,
            _ => 1,
        }
    }

    pub fn because(self, message: impl Into<String>) -> Failure {
        Failure {
            kind: self,
            message: message.into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub kind: Kind,
    pub message: String,
}

impl Failure {
    /// `doing` completes "cannot …", as in `io("read", path, error)`.
    pub fn io(doing: &str, path: &Path, error: &std::io::Error) -> Self {
        Kind::Io.because(format!(
            "cannot {doing} {}: {}",
            path.display(),
            cause(error)
        ))
    }
}

/// An I/O error in words, without the "(os error 2)" that means nothing to a reader.
pub fn cause(error: &std::io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error")
        .next()
        .unwrap_or_default()
        .to_owned()
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
