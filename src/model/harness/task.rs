//! What a harness is asked to do, and what it may use to do it.

use std::path::PathBuf;

use serde::Serialize;

/// A group of a harness's own tools.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Ability {
    Read,
    Write,
    Shell,
    Web,
}

/// A harness's names for its own tools, with the ability that each group needs.
pub(super) type ToolTable = [(Ability, &'static [&'static str]); 4];

#[derive(Clone, Default)]
pub struct HarnessTask {
    pub prompt: String,
    pub instructions: String,
    /// With none, it has only the tools of `bridge`, and `instructions` replace its own.
    pub abilities: Vec<Ability>,
    /// Its shell commands need no approval.
    pub approves_shell: bool,
    /// Turns off the harness's own permission checks.
    pub skips_permissions: bool,
    /// Folders outside its own that it must be able to read.
    pub readable: Vec<PathBuf>,
    /// The command of an MCP server that offers skilldeck's tools.
    pub bridge: Option<Vec<String>>,
    /// It keeps the user's login, and loses their skills and hooks.
    pub is_isolated: bool,
}

impl HarnessTask {
    pub(super) fn can(&self, ability: Ability) -> bool {
        self.abilities.contains(&ability)
    }

    /// It has a shell, but each command would need an approval that nobody is there to give.
    pub(super) fn shell_needs_approval(&self) -> bool {
        self.can(Ability::Shell) && !self.approves_shell && !self.skips_permissions
    }

    pub(super) fn granted_tools(&self, table: &ToolTable) -> Vec<&'static str> {
        let granted = table.iter().filter(|(ability, _)| self.can(*ability));
        granted.flat_map(|(_, tools)| *tools).copied().collect()
    }

    pub(super) fn withheld_tools(&self, table: &ToolTable) -> Vec<&'static str> {
        let withheld = table.iter().filter(|(ability, _)| !self.can(*ability));
        withheld.flat_map(|(_, tools)| *tools).copied().collect()
    }

    /// For a harness that has no separate place for instructions.
    pub(super) fn instructions_and_prompt(&self) -> String {
        let whole = format!("{}\n\n{}", self.instructions, self.prompt);
        whole.trim_start().to_owned()
    }
}
