//! Where other agents look for skills.

use std::path::Path;

use crate::analysis::check::agents::Agent;

/// An agent's own folders. Its skills are in the `skills` folder of each.
#[derive(Clone, Copy)]
pub struct AgentFolders {
    pub agent: Agent,
    /// Relative to a project.
    pub project: &'static str,
    /// Relative to the user's home folder.
    pub user: &'static str,
}

pub const AGENT_FOLDERS: [AgentFolders; 7] = [
    AgentFolders::new(Agent::ClaudeCode, ".claude", ".claude"),
    AgentFolders::new(Agent::Codex, ".agents", ".agents"),
    AgentFolders::new(Agent::Opencode, ".opencode", ".config/opencode"),
    AgentFolders::new(Agent::Gemini, ".gemini", ".gemini"),
    AgentFolders::new(Agent::Cursor, ".cursor", ".cursor"),
    AgentFolders::new(Agent::Copilot, ".github", ".copilot"),
    AgentFolders::new(Agent::Antigravity, ".agent", ".gemini/antigravity"),
];

impl AgentFolders {
    const fn new(agent: Agent, project: &'static str, user: &'static str) -> Self {
        Self {
            agent,
            project,
            user,
        }
    }

    pub fn of(agent: Agent) -> Option<Self> {
        AGENT_FOLDERS
            .into_iter()
            .find(|folders| folders.agent == agent)
    }
}

/// Whether a path, relative to the project, is in some agent's `skills` folder.
pub fn is_in_agent_folder(path: &Path) -> bool {
    AGENT_FOLDERS
        .iter()
        .any(|folders| path.starts_with(Path::new(folders.project).join("skills")))
}

/// The agents that already have a folder here; with none, Claude Code and the shared `.agents`.
pub fn usual_agents(root: &Path) -> Vec<Agent> {
    let present: Vec<_> = AGENT_FOLDERS
        .iter()
        .filter(|folders| root.join(folders.project).join("skills").is_dir())
        .map(|folders| folders.agent)
        .collect();
    if present.is_empty() {
        vec![Agent::ClaudeCode, Agent::Codex]
    } else {
        present
    }
}
