//! Where outside skills may come from, and how far each place is trusted.

use serde::{Deserialize, Serialize};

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

impl std::fmt::Display for Trust {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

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

const SHIPPED: [(&str, &str, Trust, &str); 8] = [
    ("anthropics", "anthropics/skills", Trust::Trusted, ""),
    ("google", "google/skills", Trust::Trusted, ""),
    ("firebase", "firebase/agent-skills", Trust::Trusted, ""),
    ("openai", "openai/skills", Trust::Trusted, ""),
    ("aws", "aws/agent-toolkit-for-aws", Trust::Trusted, ""),
    ("microsoft", "microsoft/skills", Trust::Trusted, ""),
    ("huggingface", "huggingface/skills", Trust::Known, ""),
    // The Model Context Protocol's own docs send readers here for its skills.
    (
        "mcp",
        "anthropics/claude-plugins-official",
        Trust::Known,
        "plugins/mcp-server-dev",
    ),
];

impl super::Config {
    /// The user's list, which replaces the shipped one.
    pub fn sources(&self) -> Vec<Source> {
        let shipped = |(name, repository, tier, path): (&str, &str, _, &str)| Source {
            name: name.into(),
            url: format!("https://github.com/{repository}"),
            tier,
            path: path.into(),
        };
        self.sources
            .clone()
            .unwrap_or_else(|| SHIPPED.map(shipped).into())
    }

    /// By the exact URL, and nothing else.
    pub fn trust(&self, url: &str, path: &str) -> Trust {
        self.sources()
            .into_iter()
            .find(|source| {
                source.url == url && std::path::Path::new(path).starts_with(&source.path)
            })
            .map_or(Trust::Unknown, |source| source.tier)
    }
}
