//! Coding harnesses, such as Claude Code and Codex: programs that skilldeck starts and listens to.
//!
//! A harness is used in one of two ways. It works on a task with its own tools
//! ([`metered::MeteredRun`]), or it is stripped of them and serves as a model ([`HarnessModel`]).
//! All that differs between harnesses is in [`adapters`], which is where a new one goes.
//!
//! Invariant: a harness's processes and temporary files end with the value that started it.

mod adapters;
pub mod bridge;
mod event;
mod launch;
pub mod metered;
mod model;
mod process;
mod task;

use std::fmt;

use crate::base::config::{Config, Environment};
use crate::base::failure::{Kind, Result};
pub use adapters::HarnessKind;
use adapters::{ADAPTERS, Adapter, Support};
pub use event::HarnessEvent;
pub use launch::Launch;
pub(super) use model::HarnessModel;
pub use task::{Ability, HarnessTask};

#[derive(Clone)]
pub struct Harness {
    pub name: String,
    pub kind: HarnessKind,
    adapter: &'static Adapter,
    /// The program, and arguments that go before skilldeck's own.
    command: Vec<String>,
    /// The harness's own name for a model.
    model: Option<String>,
}

impl Harness {
    /// From `NAME` or `NAME/MODEL`. An entry of the config adds a harness, or changes a known one's
    /// command.
    pub fn named(written: &str, config: &Config) -> Result<Self> {
        let (name, model) = match written.split_once('/') {
            Some((name, model)) => (name, Some(model.to_owned())),
            None => (written, None),
        };
        let name = adapters::resolve_alias(name);
        let configured = config.harnesses.get(name);
        let like = configured.and_then(|entry| entry.like.as_deref());
        let known = Adapter::named(like.unwrap_or(name));
        let command = match (configured, known) {
            (Some(entry), _) => entry.command.clone(),
            (None, Some(adapter)) => vec![adapter.program.to_owned()],
            (None, None) => {
                return Err(Kind::Usage.because(format!(
                    "`{name}` is no harness; there are {}, and [harnesses.NAME] in your config \
                     adds one",
                    Self::names(config).join(", ")
                )));
            }
        };
        let adapter = known.unwrap_or(&adapters::GENERIC);
        Ok(Self {
            name: name.to_owned(),
            kind: adapter.kind,
            adapter,
            command,
            model,
        })
    }

    /// Those that skilldeck knows, then those that the config adds.
    pub fn names(config: &Config) -> Vec<String> {
        let known = ADAPTERS.iter().map(|adapter| adapter.name.to_owned());
        let added = config
            .harnesses
            .keys()
            .filter(|name| Adapter::named(name).is_none());
        known.chain(added.cloned()).collect()
    }

    pub fn installed(config: &Config) -> Vec<Self> {
        Self::names(config)
            .iter()
            .filter_map(|name| Self::named(name, config).ok())
            .filter(Self::is_on_path)
            .collect()
    }

    /// The program, and any arguments that the user's config puts first.
    pub fn command(&self) -> &[String] {
        &self.command
    }

    fn is_on_path(&self) -> bool {
        Environment::OfProcess.has_program(&self.command[0])
    }

    /// As in `harness/claude/opus`: the name under which it is priced and announced.
    pub fn model_name(&self) -> String {
        match &self.model {
            Some(model) => format!("harness/{}/{model}", self.name),
            None => format!("harness/{}", self.name),
        }
    }

    /// It takes an MCP server and can be stripped of its own tools.
    pub fn can_be_a_model(&self) -> bool {
        self.adapter.support == Support::Full
    }
}

/// Journals are named by a hash of this text, so a change to it would orphan them.
impl fmt::Debug for Harness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Harness")
            .field("name", &self.name)
            .field("make", &self.kind)
            .field("command", &self.command)
            .field("model", &self.model)
            .finish()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_that_names_journals_is_stable() {
        let harness = Harness::named("claude-code/opus", &Config::default()).unwrap();
        assert_eq!(
            format!("{harness:?}"),
            r#"Harness { name: "claude", make: Claude, command: ["claude"], model: Some("opus") }"#
        );
    }
}
