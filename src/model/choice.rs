//! Which model the user chose, and where they said so.

use std::fmt;

use super::env_variable;
use crate::base::config::Config;

const MODEL_VARIABLE: &str = "SKILLDECK_MODEL";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Flag,
    Environment,
    /// The workbench's picker. No command sees this choice.
    Picker,
    Config,
}

#[derive(Clone, Debug)]
pub struct ModelChoice {
    pub name: String,
    pub origin: Origin,
}

impl ModelChoice {
    /// By flag, then by environment, then in the config.
    pub fn for_command(flag: Option<&str>, config: &Config) -> Option<Self> {
        Self::first_of([
            (Origin::Flag, flag.map(str::to_owned)),
            (Origin::Environment, env_variable(MODEL_VARIABLE)),
            (Origin::Config, config.model.clone()),
        ])
    }

    /// By environment, then what was last picked there, then in the config.
    pub fn for_workbench(picked: Option<String>, config: &Config) -> Option<Self> {
        Self::first_of([
            (Origin::Environment, env_variable(MODEL_VARIABLE)),
            (Origin::Picker, picked),
            (Origin::Config, config.model.clone()),
        ])
    }

    fn first_of(candidates: [(Origin, Option<String>); 3]) -> Option<Self> {
        for (origin, name) in candidates {
            match name {
                // `none` is a choice too: it hides those after it.
                Some(name) if name == "none" => return None,
                Some(name) => return Some(Self { name, origin }),
                None => {}
            }
        }
        None
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let origin = match self.origin {
            Origin::Flag => "--model",
            Origin::Environment => MODEL_VARIABLE,
            Origin::Picker => "the workbench's picker",
            Origin::Config => "`model` in your config",
        };
        write!(f, "{} (from {origin})", self.name)
    }
}
