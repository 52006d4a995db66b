//! Where outside skills may come from, and how far each place is trusted.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The tiers sort from the most trusted to the least.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    /// The user's own skills. No source can claim it.
    #[serde(skip_deserializing)]
    Local,
    Trusted,
    Known,
    #[default]
    Unknown,
}

impl fmt::Display for Trust {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Local => "local",
            Self::Trusted => "trusted",
            Self::Known => "known",
            Self::Unknown => "unknown",
        })
    }
}

/// A git repository of skills.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub name: String,
    pub url: String,
    #[serde(default)]
    pub tier: Trust,
    /// Only the skills under this folder.
    #[serde(default)]
    pub path: String,
}

/// The sources that apply when the config lists none.
pub(super) fn shipped() -> Vec<Source> {
    vec![
        on_github("anthropics", "anthropics/skills", Trust::Trusted),
        on_github("google", "google/skills", Trust::Trusted),
        on_github("firebase", "firebase/agent-skills", Trust::Trusted),
        on_github("openai", "openai/skills", Trust::Trusted),
        on_github("aws", "aws/agent-toolkit-for-aws", Trust::Trusted),
        on_github("microsoft", "microsoft/skills", Trust::Trusted),
        on_github("huggingface", "huggingface/skills", Trust::Known),
        // The Model Context Protocol's own docs send readers here for its skills.
        Source {
            path: "plugins/mcp-server-dev".into(),
            ..on_github("mcp", "anthropics/claude-plugins-official", Trust::Known)
        },
    ]
}

fn on_github(name: &str, repository: &str, tier: Trust) -> Source {
    Source {
        name: name.into(),
        url: format!("https://github.com/{repository}"),
        tier,
        path: String::new(),
    }
}
