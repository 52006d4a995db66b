//! How each agent type has done, kept between runs in `.skilldeck/pool/history.json`.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::base::config;
use crate::base::failure::Result;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct History {
    agent_types: BTreeMap<String, Record>,
}

/// The totals of one agent type.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    tasks: u64,
    successes: u64,
    total_ms: u64,
}

impl History {
    /// It only guides the choice of a type, so a file that cannot be read counts as empty.
    pub fn load(root: &Path) -> Self {
        match config::read_json(&root.join(".skilldeck/pool/history.json")) {
            Ok(Some(history)) => history,
            Ok(None) | Err(_) => Self::default(),
        }
    }

    pub fn save(&self, root: &Path) -> Result<()> {
        config::write_state(root, "pool", "history.json", self)
    }

    pub fn of(&self, agent_type: &str) -> Record {
        let record = self.agent_types.get(agent_type);
        record.copied().unwrap_or_default()
    }

    pub fn add<T>(&mut self, agent_type: &str, outcome: &Result<T>, took: Duration) {
        let record = self.agent_types.entry(agent_type.to_owned()).or_default();
        record.tasks += 1;
        if outcome.is_ok() {
            record.successes += 1;
        }
        record.total_ms += took.as_millis() as u64;
    }
}

impl Record {
    /// With one success and one failure assumed, so that a new type is neither best nor worst.
    pub fn expected_success(self) -> f64 {
        (self.successes + 1) as f64 / (self.tasks + 2) as f64
    }

    pub fn mean_ms(self) -> u64 {
        self.total_ms / self.tasks.max(1)
    }
}
