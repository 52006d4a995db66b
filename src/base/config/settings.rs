//! The settings in `config.toml`, and the checks on them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::files::{parse_toml, read_text, refuse_newer};
use super::home::{Home, expand_home};
use super::sources::{self, Source, Trust};
use crate::base::failure::{Kind, Result};

const PROVIDERS: [&str; 7] = [
    "anthropic",
    "openai",
    "gemini",
    "openrouter",
    "ollama",
    "compat",
    "cohere",
];
const HARNESSES: [&str; 5] = ["claude", "codex", "opencode", "gemini", "antigravity"];

/// A year in seconds. No limit needs more, and a larger time could overflow a deadline.
const LARGEST_LIMIT: u64 = 365 * 24 * 3600;

/// The contents of `config.toml`. `docs/configuration.md` describes each key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    version: Option<u32>,
    pub model: Option<String>,
    /// Grades tests in place of `model`.
    pub grader: Option<String>,
    pub embedder: Option<String>,
    /// Other models that a project's agent types may ask for.
    pub pool_models: Vec<String>,
    pub providers: BTreeMap<String, ProviderSettings>,
    /// By model name.
    pub prices: BTreeMap<String, Price>,
    pub limits: Limits,
    pub harnesses: BTreeMap<String, Harness>,
    sources: Option<Vec<Source>>,
    pub theme: Option<String>,
    /// Set to false to leave the mouse to the terminal.
    pub mouse: Option<bool>,
    /// More user-level skill folders.
    pub skill_folders: Vec<PathBuf>,
    /// Key bindings: for each context, the name of the action that each key runs.
    pub keys: BTreeMap<String, BTreeMap<String, String>>,
}

/// Where a model provider is reached, and with what key.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProviderSettings {
    pub base_url: Option<String>,
    pub api_key: Option<String>,
    /// The name of an environment variable that holds the key.
    pub api_key_env: Option<String>,
    /// Sent with every request.
    pub headers: BTreeMap<String, String>,
}

/// A coding agent that skilldeck starts as a program.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Harness {
    /// The prompt goes to its standard input, and `{prompt_file}` stands for a file that holds it.
    pub command: Vec<String>,
    /// The known harness whose flags and event stream it shares.
    pub like: Option<String>,
}

/// US dollars for a million tokens. Cached input costs as much as other input unless stated.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    pub input: f64,
    pub output: f64,
    pub cache_read: Option<f64>,
    pub cache_write: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub js_seconds: u64,
    pub js_heap_mib: usize,
    pub agent_turns: usize,
    /// The most that one command, or one job of the workbench, may spend.
    pub max_tokens: Option<u64>,
    /// The same in US dollars.
    pub max_cost: Option<f64>,
    /// The most that the steps of a plan may come to.
    pub plan_tool_calls: Option<u64>,
    pub plan_tokens: Option<u64>,
    /// How many test cases, plan steps or roles run at once.
    pub parallel: usize,
    pub max_output_tokens: Option<u64>,
    pub model_timeout_seconds: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            js_seconds: 5,
            js_heap_mib: 256,
            agent_turns: 30,
            max_tokens: None,
            max_cost: None,
            plan_tool_calls: None,
            plan_tokens: None,
            parallel: 8,
            max_output_tokens: None,
            model_timeout_seconds: 600,
        }
    }
}

impl Limits {
    fn validate(&self) -> Result<(), String> {
        if self.max_cost.is_some_and(|dollars| !is_amount(dollars)) {
            return Err("limits.max_cost must be a number of dollars, 0 or more".into());
        }
        let whole_numbers = [
            ("js_seconds", self.js_seconds),
            ("js_heap_mib", self.js_heap_mib as u64),
            ("agent_turns", self.agent_turns as u64),
            ("parallel", self.parallel as u64),
            ("model_timeout_seconds", self.model_timeout_seconds),
        ];
        for (key, value) in whole_numbers {
            if !(1..=LARGEST_LIMIT).contains(&value) {
                return Err(format!(
                    "limits.{key} must lie between 1 and {LARGEST_LIMIT}"
                ));
            }
        }
        Ok(())
    }
}

impl Config {
    /// Reads the user's config. Without a file, all settings have their defaults.
    pub fn load(home: &Home) -> Result<Self> {
        let path = home.config_file();
        let Some(file) = read_text(&path)? else {
            tracing::debug!(?path, "found no config file");
            return Ok(Self::default());
        };
        let config: Self = parse_toml(&path, &file.text)?;
        if let Some(version) = config.version {
            refuse_newer(&path, version)?;
        }
        config
            .validate()
            .map_err(|why| Kind::Config.because(format!("{}: {why}", path.display())))?;
        tracing::debug!(?path, "read the config");
        Ok(config)
    }

    /// Finds the mistakes that the types alone let through.
    fn validate(&self) -> Result<(), String> {
        self.limits.validate()?;
        for (name, harness) in &self.harnesses {
            if harness.command.is_empty() {
                return Err(format!("harnesses.{name}.command is empty"));
            }
            if let Some(like) = &harness.like {
                require_one_of(&format!("harnesses.{name}.like"), like, &HARNESSES)?;
            }
        }
        for (name, provider) in &self.providers {
            if name.is_empty() || name == "harness" || name.contains('/') {
                return Err(format!("providers: `{name}` cannot start a model's name"));
            }
            if provider.base_url.is_none() {
                require_one_of("providers", name, &PROVIDERS)
                    .map_err(|why| format!("{why}; any other needs a base_url"))?;
            }
        }
        Ok(())
    }

    /// The user's own skill folders, besides those of their agents.
    pub fn added_skill_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.skill_folders.iter().map(|folder| expand_home(folder))
    }

    /// Where outside skills may come from. A list in the config replaces the shipped one.
    pub fn sources(&self) -> Vec<Source> {
        self.sources.clone().unwrap_or_else(sources::shipped)
    }

    /// How far the skill at `path` in a repository is trusted. The URL must match exactly.
    pub fn trust(&self, url: &str, path: &str) -> Trust {
        for source in self.sources() {
            if source.url == url && Path::new(path).starts_with(&source.path) {
                return source.tier;
            }
        }
        Trust::Unknown
    }
}

fn require_one_of(key: &str, name: &str, known: &[&str]) -> Result<(), String> {
    if known.contains(&name) {
        return Ok(());
    }
    Err(format!(
        "{key}: `{name}` is not one of {}",
        known.join(", ")
    ))
}

/// Whether this can be a limit or a price. One that is negative or not a number would never bind.
pub fn is_amount(dollars: f64) -> bool {
    dollars.is_finite() && dollars >= 0.0
}
