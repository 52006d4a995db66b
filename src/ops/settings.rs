//! Choose a model, and grant or take back what a project's skills may do.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde_json::{Value, json};

use crate::base::config::{Config, Home, Permissions, WorkbenchState};
use crate::base::disk::RealPath;
use crate::base::failure::{Failure, Result};
use crate::base::text::yaml_flow;
use crate::model::catalog;

/// The name that stands for no model.
pub const NO_MODEL: &str = "none";

/// Writes the model to the user's config, for the commands and the workbench alike.
pub fn set_default_model(home: &Home, name: &str) -> Result<()> {
    if name != NO_MODEL {
        catalog::connect(name, &Config::load(home)?)?;
    }
    home.remember("model", name)?;
    WorkbenchState::forget_model(home)
}

/// More for the shell's sandbox to allow in one project.
#[derive(Default, PartialEq)]
pub struct SandboxGrants {
    pub net: bool,
    /// Relative paths start at the project.
    pub read: Vec<PathBuf>,
    /// The names of variables.
    pub env: Vec<String>,
    pub packages: bool,
    pub sockets: bool,
    /// Run the shell where the system has no sandbox.
    pub unsandboxed: bool,
}

impl SandboxGrants {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// Adds to what the project is allowed, until [`reset_permissions`].
pub fn grant(home: &Home, root: &Path, grants: &SandboxGrants) -> Result<()> {
    if grants.is_empty() {
        return Ok(());
    }
    let mut readable = Vec::new();
    for path in &grants.read {
        let real = root.join(path).real_path();
        readable.push(real.map_err(|error| Failure::io("open", path, &error))?);
    }
    Permissions::change(home, root, |permissions| {
        permissions.net |= grants.net;
        permissions.packages |= grants.packages;
        permissions.sockets |= grants.sockets;
        permissions.unsandboxed |= grants.unsandboxed;
        permissions.read.extend(readable);
        permissions.env.extend(grants.env.iter().cloned());
    })?;
    Ok(())
}

/// Each permission's name, as in `permissions --json`, with its value as text.
pub fn describe_permissions(permissions: &Permissions) -> IndexMap<String, String> {
    let Value::Object(fields) = json!(permissions) else {
        return IndexMap::new();
    };
    let described = fields
        .into_iter()
        .map(|(name, value)| (name, yaml_flow(&value)));
    described.collect()
}

/// Lets the watcher run the project's code in its tests.
pub fn trust(home: &Home, root: &Path) -> Result<()> {
    Permissions::change(home, root, |permissions| permissions.trusted = true)?;
    Ok(())
}

pub fn reset_permissions(home: &Home, root: &Path) -> Result<()> {
    Permissions::change(home, root, |permissions| {
        *permissions = Permissions::default();
    })?;
    Ok(())
}
