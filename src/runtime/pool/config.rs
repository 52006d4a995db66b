//! The agent types and spawn rules that a project declares, over those that ship.

use std::path::Path;

use indexmap::IndexMap;
use serde::Deserialize;

use super::profile::{AgentType, History};
use super::{Assignment, Pool, QueueOrder};
use crate::analysis::project::library;
use crate::base::config;
use crate::base::failure::Result;

pub const FILE: &str = "skilldeck-pool.yaml";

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

fn parse(name: &str, text: &str) -> Result<PoolConfig> {
    let roster: PoolConfig = crate::analysis::skill::typed::parse_yaml(name, text)?;
    config::refuse_newer(Path::new(name), roster.version).map(|()| roster)
}

impl PoolConfig {
    pub fn load(root: &Path) -> Result<Self> {
        let own = config::read_text(&root.join(FILE))?.filter(|file| !file.text.trim().is_empty());
        let mut roster = own.map_or_else(|| Ok(Self::default()), |file| parse(FILE, &file.text))?;
        if roster.agents.is_empty() {
            roster.agents.insert("general".into(), AgentType::general());
        }
        let shipped = parse(
            "workflows.yaml",
            library::FILES
                .get_file("workflows.yaml")
                .and_then(|file| file.contents_utf8())
                .unwrap_or_default(),
        )?;
        shipped.agents.into_iter().for_each(|(name, kind)| {
            _ = roster.agents.entry(name).or_insert(AgentType {
                is_reserved: true,
                ..kind
            })
        });
        shipped
            .workflows
            .into_iter()
            .for_each(|(name, rule)| _ = roster.workflows.entry(name).or_insert(rule));
        roster
            .agents
            .iter_mut()
            .for_each(|(name, kind)| kind.name.clone_from(name));
        Ok(roster)
    }

    /// With the types' kept history.
    pub fn pool(&self, root: &Path, width: usize) -> Pool {
        let history = config::read_json(&root.join(".skilldeck/pool/history.json"))
            .ok()
            .flatten()
            .unwrap_or_default();
        Pool {
            types: self.agents.values().cloned().collect(),
            order: self.order,
            assignment: self.assignment,
            history,
            ..Pool::general(width)
        }
    }
}

impl History {
    pub fn save(&self, root: &Path) -> Result<()> {
        config::write_own(root, "pool", "history.json", self)
    }
}

impl History {
    #[deprecated(note = "use save")]
    pub fn keep(&self, root: &Path) -> Result<()> {
        self.save(root)
    }
}
