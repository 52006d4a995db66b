//! Approved copies of outside skills, stored under the hash of their content.
//!
//! `vault.json` lists the approvals, and `objects/HASH/NAME` holds each version's files.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::audit::Verdict;
use super::bundle::Bundle;
pub use super::shims::vault::*; // shim
use super::sources;
use crate::analysis::skill::{Form, Location, Scope, Skill};
use crate::base::config::{self, Config, Home, Trust};
use crate::base::disk;
use crate::base::doc::{Doc, Row, Tone, row};
use crate::base::failure::{Kind, Result};

/// Where a skill was fetched from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Origin {
    /// A git URL, or a folder.
    pub url: String,
    /// `None` for a folder.
    pub commit: Option<String>,
    /// The skill's file, relative to `url`.
    pub path: String,
}

/// One approved version of a skill.
#[derive(Clone, Serialize, Deserialize)]
pub struct VaultEntry {
    pub name: String,
    pub hash: String,
    pub origin: Origin,
    pub tier: Trust,
    pub verdict: Verdict,
    pub approved_by: Approver,
    pub approved_at: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Approver {
    /// It came from a trusted source and passed the audit.
    Policy,
    User,
    /// A word that this version does not know, which is kept as it is.
    #[serde(untagged)]
    Other(String),
}

/// The content of `vault.json`.
#[derive(Default, Serialize, Deserialize)]
struct Manifest {
    /// Every version that was approved, the newest last.
    skills: Vec<VaultEntry>,
}

/// A stored skill whose files still have the hash that was approved.
pub struct VerifiedCopy {
    /// The skill's own file, such as its `SKILL.md`.
    pub file: PathBuf,
    pub bundle: Bundle,
}

pub struct Vault {
    folder: PathBuf,
}

impl Vault {
    pub fn of(home: &Home) -> Self {
        Self {
            folder: home.data.join("vault"),
        }
    }

    /// Every version of every skill, the newest last.
    pub fn all(&self) -> Result<Vec<VaultEntry>> {
        let manifest = config::read_json::<Manifest>(&self.manifest_file())?;
        Ok(manifest.unwrap_or_default().skills)
    }

    /// The newest version of each skill, in order of name.
    pub fn current(&self) -> Result<Vec<VaultEntry>> {
        let mut newest = BTreeMap::new();
        for entry in self.all()? {
            newest.insert(entry.name.clone(), entry);
        }
        Ok(newest.into_values().collect())
    }

    /// The newest version of one skill.
    pub fn find(&self, name: &str) -> Result<VaultEntry> {
        let newest = self.all()?.into_iter().rfind(|entry| entry.name == name);
        newest.ok_or_else(|| {
            Kind::NotFound.because(format!(
                "`{name}` is not in the vault; `skilldeck vault add {name}` vets it"
            ))
        })
    }

    /// Reads an entry's files and checks their hash. Every use of a stored skill starts here.
    pub fn verified_copy(&self, entry: &VaultEntry) -> Result<VerifiedCopy> {
        let folder = self.object_folder(entry);
        let bundle = Bundle::folder(&folder);
        if bundle.hash() != entry.hash {
            return Err(Kind::Denied.because(format!(
                "the vault's copy of `{}` was changed after its approval, and is not used; \
                 `vault add` fetches it again",
                entry.name
            )));
        }
        let file_name = disk::file_name(Path::new(&entry.origin.path));
        Ok(VerifiedCopy {
            file: folder.join(&*file_name),
            bundle,
        })
    }

    pub fn skill(&self, entry: &VaultEntry) -> Result<Skill> {
        let file = self.verified_copy(entry)?.file;
        let form = Form::of(&file)
            .ok_or_else(|| Kind::Config.because(format!("{} is no skill file", file.display())))?;
        let location = Location {
            root: disk::parent(&file),
            path: file.as_path().into(),
            form,
            scope: Scope::User,
        };
        Ok(Skill::load(&location, None))
    }

    /// Stores a skill as its newest version. Only `QuarantinedSkill::admit` may call this.
    pub(super) fn store(&self, entry: &VaultEntry, bundle: &Bundle) -> Result<()> {
        let _lock = disk::lock(&self.folder)?;
        let mut skills = self.all()?;
        skills.retain(|old| old.name != entry.name || old.hash != entry.hash);
        skills.push(entry.clone());
        bundle.write_read_only_to(&self.object_folder(entry))?;
        config::write_json(&self.manifest_file(), &Manifest { skills })
    }

    /// Removes every version of a skill.
    pub fn remove(&self, name: &str) -> Result<()> {
        self.find(name)?;
        for entry in self.remove_from_manifest(name)? {
            let folder = self.object_folder(&entry);
            if fs::remove_dir_all(&folder).is_ok() {
                let _ = fs::remove_dir(disk::parent(&folder));
            }
        }
        Ok(())
    }

    fn remove_from_manifest(&self, name: &str) -> Result<Vec<VaultEntry>> {
        let _lock = disk::lock(&self.folder)?;
        let mut skills = self.all()?;
        let removed = skills.extract_if(.., |entry| entry.name == name).collect();
        config::write_json(&self.manifest_file(), &Manifest { skills })?;
        Ok(removed)
    }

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

    fn manifest_file(&self) -> PathBuf {
        self.folder.join("vault.json")
    }

    fn object_folder(&self, entry: &VaultEntry) -> PathBuf {
        self.folder
            .join("objects")
            .join(&entry.hash)
            .join(&entry.name)
    }
}

/// A vault entry, and what has become of it since its approval.
#[derive(Serialize)]
pub struct InspectedEntry {
    #[serde(flatten)]
    entry: VaultEntry,
    /// Its files still have the hash that was approved.
    pub intact: bool,
    changed_upstream: bool,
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
        row![
            Strong: entry.name,
            [tone]: state,
            Dim: format!("{:.12}", entry.hash),
            Plain: format!("{}, {}", entry.tier, entry.verdict),
            Dim: entry.origin.url,
        ]
    }
}
