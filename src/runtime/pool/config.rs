//! The agent types and workflows of a project: those in its own file, and the built-in ones.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use super::{AgentType, Assignment, History, Pool, QueueOrder};
use crate::analysis::project::library;
use crate::analysis::skill::typed::parse_yaml;
use crate::base::config;
use crate::base::failure::Result;

pub const FILE: &str = "skilldeck-pool.yaml";
const BUILTIN_FILE: &str = "workflows.yaml";

/// A named workflow's chains of agent types.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SpawnRule {
    pub before: Vec<String>,
    pub main: Vec<String>,
    pub after: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PoolConfig {
    version: u32,
    order: QueueOrder,
    assignment: Assignment,
    pub agents: IndexMap<String, AgentType>,
    pub workflows: IndexMap<String, SpawnRule>,
}

impl PoolConfig {
    /// The project's own agent types and workflows replace built-in ones of the same names.
    pub fn load(root: &Path) -> Result<Self> {
        let mut merged = match config::read_text(&root.join(FILE))? {
            Some(file) if !file.text.trim().is_empty() => Self::parse(FILE, &file.text)?,
            _ => Self::default(),
        };
        if merged.agents.is_empty() {
            let general = AgentType::general();
            merged.agents.insert(general.name.clone(), general);
        }

        let builtin = Self::builtin()?;
        for (name, mut agent_type) in builtin.agents {
            agent_type.is_reserved = true;
            merged.agents.entry(name).or_insert(agent_type);
        }
        for (name, rule) in builtin.workflows {
            merged.workflows.entry(name).or_insert(rule);
        }
        // In the files, a type's name is its key.
        for (name, agent_type) in &mut merged.agents {
            agent_type.name = name.clone();
        }
        Ok(merged)
    }

    /// A pool of these agent types, with their saved history.
    pub fn pool(&self, root: &Path, max_agents: usize) -> Pool {
        Pool {
            types: self.agents.values().cloned().collect(),
            order: self.order,
            assignment: self.assignment,
            history: History::load(root),
            ..Pool::general(max_agents)
        }
    }

    fn builtin() -> Result<Self> {
        let file = library::FILES.get_file(BUILTIN_FILE);
        let text = file.and_then(|file| file.contents_utf8());
        Self::parse(BUILTIN_FILE, text.unwrap_or_default())
    }

    fn parse(file_name: &str, text: &str) -> Result<Self> {
        let parsed: Self = parse_yaml(file_name, text)?;
        config::refuse_newer(Path::new(file_name), parsed.version)?;
        Ok(parsed)
    }
}
