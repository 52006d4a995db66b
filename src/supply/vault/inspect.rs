//! Reports whether the vault's skills were tampered with, or have changed at their source.

use serde::Serialize;

use super::{Vault, VaultEntry};
use crate::base::config::{Config, Home};
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::failure::Result;
use crate::supply::sources;

/// A vault entry, and what has become of it since its approval.
#[derive(Serialize)]
pub struct InspectedEntry {
    #[serde(flatten)]
    pub entry: VaultEntry,
    /// Its files still have the hash that was approved.
    pub intact: bool,
    changed_upstream: bool,
}

impl Vault {
    /// Checks each entry against its hash, and against its source's index.
    pub fn inspect(
        &self,
        entries: Vec<VaultEntry>,
        home: &Home,
        config: &Config,
    ) -> Result<Vec<InspectedEntry>> {
        let changed = self.changed_upstream(home, config)?;
        let inspected = entries.into_iter().map(|entry| InspectedEntry {
            intact: self.verified_copy(&entry).is_ok(),
            changed_upstream: changed.contains(&entry.name),
            entry,
        });
        Ok(inspected.collect())
    }

    /// The names of the skills whose newest version is not what their source's index has.
    pub fn changed_upstream(&self, home: &Home, config: &Config) -> Result<Vec<String>> {
        let current = self.current()?;
        let mut changed = Vec::new();
        for source in config.sources() {
            let from_source: Vec<_> = current
                .iter()
                .filter(|entry| entry.origin.url == source.url)
                .collect();
            if from_source.is_empty() {
                continue;
            }
            let Ok(Some(index)) = sources::index(home, &source) else {
                continue;
            };
            for entry in from_source {
                let is_current = index.skills.iter().any(|upstream| {
                    upstream.path == entry.origin.path && upstream.hash == entry.hash
                });
                if !is_current {
                    changed.push(entry.name.clone());
                }
            }
        }
        Ok(changed)
    }
}

impl InspectedEntry {
    pub fn table(entries: &[Self]) -> Doc {
        let mut doc = Doc::default();
        if entries.is_empty() {
            doc.text(
                Tone::Dim,
                "The vault is empty; `skilldeck vault add` vets a skill for it.",
            );
        }
        doc.table(entries.iter().map(Self::row));
        doc
    }

    fn row(&self) -> Row {
        let entry = &self.entry;
        let (tone, state) = if !self.intact {
            (Tone::Bad, "tampered with")
        } else if self.changed_upstream {
            (Tone::Warning, "changed upstream")
        } else {
            (Tone::Good, "intact")
        };
        let overruled = entry
            .overruled
            .as_ref()
            .map(|it| format!(", overruled: {}", it.reason));
        let overruled = overruled.unwrap_or_default();
        row![
            Strong: entry.name,
            [tone]: state,
            Dim: format!("{:.12}", entry.hash),
            Plain: format!("{}, {}{overruled}", entry.tier, entry.verdict),
            Dim: entry.origin.url,
        ]
    }
}
