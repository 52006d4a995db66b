//! The user's home folder and variables, for code that looks at other programs' settings.

use std::env;
use std::path::PathBuf;

use crate::base::disk;

/// Passed around as a value, so that a unit test never sees the developer's own agents.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Environment {
    OfProcess,
    /// No home folder, no variables and no programs.
    Empty,
}

impl Environment {
    pub fn home(self) -> Option<PathBuf> {
        match self {
            Self::OfProcess => env::home_dir(),
            Self::Empty => None,
        }
    }

    /// `None` also if it is set to nothing.
    pub fn variable(self, name: &str) -> Option<String> {
        match self {
            Self::OfProcess => env::var(name).ok().filter(|value| !value.is_empty()),
            Self::Empty => None,
        }
    }

    pub fn has_program(self, name: &str) -> bool {
        self == Self::OfProcess && disk::find_program(name).is_some()
    }
}
