//! Coding harnesses: how each is started, and what it says.

pub mod bridge;
mod launch;
pub mod metered;
pub mod model;
pub mod process;
mod stream;

use std::path::PathBuf;

use serde::Serialize;

pub use launch::Launch;
pub use stream::HarnessEvent;

use crate::base::config::Config;
use crate::base::failure::{Failure, Kind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HarnessKind {
    Claude,
    Codex,
    Opencode,
    Gemini,
    Antigravity,
    Other,
}

const KNOWN: [(&str, &str, HarnessKind); 5] = [
    ("claude", "claude", HarnessKind::Claude),
    ("codex", "codex", HarnessKind::Codex),
    ("opencode", "opencode", HarnessKind::Opencode),
    ("gemini", "gemini", HarnessKind::Gemini),
    ("antigravity", "agy", HarnessKind::Antigravity),
];

#[derive(Clone, Debug)]
pub struct Harness {
    pub name: String,
    pub kind: HarnessKind,
    #[deprecated(note = "use kind")]
    pub make: HarnessKind,
    /// The program, and arguments that go before skilldeck's own.
    command: Vec<String>,
    /// The harness's own name for a model.
    model: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Ability {
    Read,
    Write,
    Shell,
    Web,
}

/// What a harness is to do.
#[derive(Clone, Default)]
pub struct HarnessTask {
    pub prompt: String,
    pub instructions: String,
    /// With none, it has only the tools of `bridge`, and `instructions` replace its own.
    pub abilities: Vec<Ability>,
    /// The shell needs no approval.
    pub approves_shell: bool,
    pub skips_permissions: bool,
    /// Folders outside its own that it must be able to read.
    pub readable: Vec<PathBuf>,
    /// The command of an MCP server.
    pub bridge: Option<Vec<String>>,
    /// It keeps the user's login, and loses their skills and hooks.
    pub is_isolated: bool,
}

/// Whether every other run would fail alike: the program is missing, or its login or its quota is.
fn is_lasting(failure: &Failure) -> bool {
    const SIGNS: [&str; 9] = [
        "not logged in",
        "/login",
        "invalid api key",
        "api key not valid",
        "authentication",
        "unauthorized",
        "error: 401",
        "status 401",
        "model_not_found",
    ];
    let message = failure.message.to_lowercase();
    message.starts_with("cannot start")
        || SIGNS.iter().any(|sign| message.contains(sign))
        || super::http::is_out_of_money(&message)
}

impl Harness {
    /// `NAME` or `NAME/MODEL`. An entry of the config adds a harness, or changes a known one's command.
    pub fn named(written: &str, config: &Config) -> Result<Self> {
        let (name, model) = written
            .split_once('/')
            .map_or((written, None), |(name, model)| {
                (name, Some(model.to_owned()))
            });
        let name = match name {
            "claude-code" => "claude",
            "gemini-cli" => "gemini",
            "agy" => "antigravity",
            name => name,
        };
        let own = config.harnesses.get(name);
        let known = KNOWN
            .iter()
            .find(|(known, ..)| *known == own.and_then(|own| own.like.as_deref()).unwrap_or(name));
        let command = own
            .map(|own| own.command.clone())
            .or(known.map(|(_, program, _)| vec![program.to_string()]));
        let unknown = || {
            Kind::Usage.because(format!(
                "`{name}` is no harness; there are {}, and [harnesses.NAME] in your config adds one",
                Self::names(config).join(", ")
            ))
        };
        Ok(Self {
            name: name.to_owned(),
            kind: known.map_or(HarnessKind::Other, |known| known.2),
            make: known.map_or(HarnessKind::Other, |known| known.2),
            command: command.ok_or_else(unknown)?,
            model,
        })
    }

    pub fn names(config: &Config) -> Vec<String> {
        let own = config
            .harnesses
            .keys()
            .filter(|name| KNOWN.iter().all(|(known, ..)| known != name))
            .cloned();
        KNOWN
            .map(|(name, ..)| name.to_owned())
            .into_iter()
            .chain(own)
            .collect()
    }

    pub fn installed(config: &Config) -> Vec<Self> {
        let folders: Vec<_> =
            std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
        let all = Self::names(config)
            .into_iter()
            .filter_map(|name| Self::named(&name, config).ok());
        all.filter(|harness| {
            folders
                .iter()
                .any(|folder| folder.join(&harness.command[0]).is_file())
        })
        .collect()
    }

    /// As in `harness/claude/opus`: the name under which it is priced and announced.
    pub fn model_name(&self) -> String {
        match &self.model {
            Some(model) => format!("harness/{}/{model}", self.name),
            None => format!("harness/{}", self.name),
        }
    }

    /// The others report their usage at the end, or never.
    fn reports_each_call(&self) -> bool {
        matches!(self.kind, HarnessKind::Claude | HarnessKind::Opencode)
    }

    /// It takes an MCP server and can be stripped of its own tools.
    pub fn can_be_a_model(&self) -> bool {
        !matches!(self.kind, HarnessKind::Antigravity | HarnessKind::Other)
    }
}

#[deprecated(note = "use HarnessKind")]
pub type Make = HarnessKind;

#[deprecated(note = "use HarnessTask")]
pub type Order = HarnessTask;
