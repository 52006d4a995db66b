//! What the workbench remembers between its starts. It is kept out of the config, which commands
//! read too.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::files::{read_json, write_json};
use super::home::Home;
use crate::base::failure::Result;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct WorkbenchState {
    /// The model picker's last choice, which may be `none`.
    pub model: Option<String>,
}

fn file(home: &Home) -> PathBuf {
    home.data.join("workbench.json")
}

impl WorkbenchState {
    pub fn load(home: &Home) -> Result<Self> {
        Ok(read_json(&file(home))?.unwrap_or_default())
    }

    pub fn save(&self, home: &Home) -> Result<()> {
        write_json(&file(home), self)
    }

    /// Lets the config's model apply in the workbench again.
    pub fn forget_model(home: &Home) -> Result<()> {
        if file(home).exists() {
            Self::default().save(home)?;
        }
        Ok(())
    }
}
