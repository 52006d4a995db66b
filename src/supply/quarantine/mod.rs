//! Fetches an outside skill into memory, audits it, and decides whether it may enter the vault.
//!
//! This is the only way into the vault, and a skill that fails the audit gets through only if a
//! person overrules it.

mod choose;
mod fetch;

use std::path::Path;

use serde::Serialize;

use super::address::{is_commit_id, is_same_repository};
use super::audit::{self, Audit, Verdict};
use super::bundle::Bundle;
use super::vault::{Approver, Origin, Overruling, Vault, VaultEntry};
use crate::base::config::{Config, Home, Trust};
use crate::base::diagnostic::Severity;
use crate::base::doc::{Doc, Tone, row};
use crate::base::failure::{Kind, Result};
use fetch::Fetched;

/// A skill that was read once and audited, and is nowhere that an agent could find it.
pub struct QuarantinedSkill {
    pub name: String,
    pub origin: Origin,
    pub tier: Trust,
    pub audit: Audit,
    pub bundle: Bundle,
    previous_version: Option<PreviousVersion>,
}

/// The vault's newest copy of the same name, if it is intact.
struct PreviousVersion {
    /// `None` for an installed copy, which stands in where the vault has none.
    entry: Option<VaultEntry>,
    bundle: Bundle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Blocked,
    NeedsConfirmation,
    Approved,
}

/// Whether the user has agreed to admit a skill.
#[derive(Clone, PartialEq, Eq)]
pub enum Confirmation {
    Given,
    NotGiven,
    /// By a person who was shown the passages that failed.
    Overruled {
        reason: String,
    },
}

impl QuarantinedSkill {
    /// `wanted` is an indexed skill (`NAME` or `SOURCE/NAME`), a folder, or a git URL. Each of
    /// `choices` is a name or a path that picks among several skills, and the first that fits wins.
    pub async fn fetch(
        home: &Home,
        config: &Config,
        root: &Path,
        wanted: &str,
        choices: &[&str],
    ) -> Result<Self> {
        let fetched = fetch::fetch(home, config, root, wanted, choices).await?;
        Self::new(&Vault::of(home), config, fetched)
    }

    fn new(vault: &Vault, config: &Config, fetched: Fetched) -> Result<Self> {
        let Fetched {
            name,
            origin,
            bundle,
        } = fetched;
        // The name is used for a folder, in the vault and wherever the skill is installed.
        let is_allowed = |c: char| c.is_alphanumeric() || "-_. ".contains(c);
        if name.starts_with('.') || !name.chars().all(is_allowed) {
            return Err(Kind::Denied.because(format!("`{name}` cannot be the name of a folder")));
        }
        // A host may serve a stranger's commit, from a fork, under a trusted repository's address.
        let is_by_commit = origin.reference.as_deref().is_some_and(is_commit_id);
        Ok(Self {
            tier: if is_by_commit {
                Trust::Unknown
            } else {
                config.trust(&origin.url, &origin.path)
            },
            audit: audit::of_bundle(&name, &bundle),
            previous_version: previous_version(vault, &name),
            name,
            origin,
            bundle,
        })
    }

    /// Only a clean skill from a trusted source needs no confirmation, and then only if it does not
    /// replace a skill of the same name from another source.
    pub fn decision(&self) -> Decision {
        let changes_source = self
            .previous_version
            .as_ref()
            .and_then(|previous| previous.entry.as_ref())
            .is_some_and(|entry| !is_same_repository(&entry.origin.url, &self.origin.url));
        match (self.audit.verdict, self.tier) {
            (Verdict::Fail, _) => Decision::Blocked,
            (Verdict::Pass, Trust::Trusted) if !changes_source => Decision::Approved,
            _ => Decision::NeedsConfirmation,
        }
    }

    /// What the user should know before confirming, as a clause.
    pub fn concern(&self) -> String {
        format!(
            "its source is {}, and the audit says {}",
            self.tier, self.audit.verdict
        )
    }

    /// Stores the skill in the vault.
    pub fn admit(&self, vault: &Vault, confirmation: Confirmation) -> Result<VaultEntry> {
        let mut overruled = None;
        let approved_by = match (self.decision(), confirmation) {
            (Decision::Blocked, Confirmation::Overruled { reason }) => {
                overruled = Some(Overruling {
                    reason,
                    passages: self.failing_passages(),
                });
                Approver::User
            }
            (Decision::Approved, _) => Approver::Policy,
            (Decision::NeedsConfirmation, Confirmation::Given | Confirmation::Overruled { .. }) => {
                Approver::User
            }
            (Decision::NeedsConfirmation, Confirmation::NotGiven) => {
                return Err(Kind::Denied.because(format!(
                    "`{}` needs your confirmation: {}",
                    self.name,
                    self.concern()
                )));
            }
            (Decision::Blocked, _) => {
                return Err(Kind::Denied.because(format!(
                    "`{}` failed the audit, and cannot enter the vault",
                    self.name
                )));
            }
        };
        let bundle = self.stored_files();
        let entry = VaultEntry {
            name: self.name.clone(),
            hash: bundle.hash(),
            origin: self.origin.clone(),
            tier: self.tier,
            verdict: self.audit.verdict,
            approved_by,
            approved_at: format!("{:.0}", jiff::Timestamp::now()),
            overruled,
        };
        vault.store(&entry, &bundle)?;
        tracing::debug!(skill = %entry.name, hash = %entry.hash, "admitted to the vault");
        Ok(entry)
    }

    /// Links and unread files are not stored, so they must not count in the hash.
    fn stored_files(&self) -> Bundle {
        Bundle {
            files: self.bundle.files.clone(),
            ..Bundle::default()
        }
    }

    pub fn stored_hash(&self) -> String {
        self.stored_files().hash()
    }

    pub fn failing_passages(&self) -> Vec<String> {
        let findings = self.audit.findings.iter();
        findings
            .filter(|it| it.severity == Severity::Error)
            .map(ToString::to_string)
            .collect()
    }

    /// If the vault has no earlier version, changes are shown against the copy in this folder.
    pub fn compare_with_installed(&mut self, folder: &Path) {
        self.previous_version
            .get_or_insert_with(|| PreviousVersion {
                entry: None,
                bundle: Bundle::folder(folder).without_litter(),
            });
    }

    /// What it can do that the vault's version cannot. Empty if the vault has none.
    pub fn new_capabilities(&self) -> Vec<&'static str> {
        let Some(previous) = &self.previous_version else {
            return Vec::new();
        };
        let old = audit::of_bundle(&self.name, &previous.bundle).capabilities;
        let mut gained = Vec::new();
        for capability in &self.audit.capabilities {
            if old.iter().all(|known| known.name != capability.name) {
                gained.push(capability.name);
            }
        }
        gained
    }

    /// The changes since the vault's version, if it has one.
    pub fn diff_from_previous(&self) -> Option<Doc> {
        let previous = self.previous_version.as_ref()?;
        Some(previous.bundle.diff(&self.bundle))
    }

    pub fn doc(&self) -> Doc {
        let mut doc = Doc::default();
        let commit = self.origin.commit.as_deref().unwrap_or_default();
        doc.text(
            Tone::Dim,
            format!("from {} ({}) {commit:.8}", self.origin.url, self.tier),
        );
        doc.append(self.audit.doc());
        if let Some(PreviousVersion { entry, bundle }) = &self.previous_version
            && bundle.files != self.bundle.files
        {
            let gained = self.new_capabilities();
            doc.section(
                "New capabilities",
                gained.iter().map(|name| row![Warning: name]),
            );
            doc.heading(match entry {
                Some(entry) => format!(
                    "Since the copy from {}, approved {}",
                    entry.origin.url, entry.approved_at
                ),
                None => "Since the installed copy".into(),
            });
            doc.append(bundle.diff(&self.bundle));
        }
        doc
    }
}

fn previous_version(vault: &Vault, name: &str) -> Option<PreviousVersion> {
    let entry = vault.find(name).ok()?;
    let bundle = vault.verified_copy(&entry).ok()?.bundle;
    Some(PreviousVersion {
        entry: Some(entry),
        bundle,
    })
}
