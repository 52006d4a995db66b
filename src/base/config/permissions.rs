//! What the user has allowed in one project. It is kept outside the project, which cannot grant
//! itself anything.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::files::{read_json, write_json};
use super::home::Home;
use crate::base::failure::Result;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Permissions {
    /// The watcher may run skills' code.
    pub trusted: bool,
    /// The shell may use the network.
    pub net: bool,
    /// More paths that may be read.
    pub read: BTreeSet<PathBuf>,
    /// More environment variables that the shell is given.
    pub env: BTreeSet<String>,
    /// The shell may use the packages that the user has installed.
    pub packages: bool,
    /// The shell may open local sockets on a kernel that cannot keep it from other programs' ones.
    pub sockets: bool,
    /// The shell may run where the system has no sandbox.
    pub unsandboxed: bool,
    /// For a skill's path, the tools that it may always call.
    pub tools: BTreeMap<String, BTreeSet<String>>,
}

fn file(home: &Home, root: &Path) -> PathBuf {
    home.project_data(root).join("permissions.json")
}

impl Permissions {
    pub fn load(home: &Home, root: &Path) -> Result<Self> {
        Ok(read_json(&file(home, root))?.unwrap_or_default())
    }

    /// Reads afresh before changing, so that two workbenches do not undo each other.
    pub fn change(home: &Home, root: &Path, change: impl FnOnce(&mut Self)) -> Result<Self> {
        let mut permissions = Self::load(home, root)?;
        change(&mut permissions);
        write_json(&file(home, root), &permissions)?;
        Ok(permissions)
    }
}
