//! Approved copies of outside skills, stored under the hash of their content.
//!
//! `vault.json` lists the approvals, and `objects/HASH/NAME` holds each version's files. The
//! hash is checked on every use, so a copy that was changed after its approval is never used.

mod inspect;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use inspect::InspectedEntry;

use super::audit::Verdict;
use super::bundle::Bundle;
use crate::analysis::skill::{Form, Location, Scope, Skill};
use crate::base::config::{self, Home, Trust};
use crate::base::disk;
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
    /// The branch, tag or commit that was asked for.
    #[serde(rename = "ref", default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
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
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overruled: Option<Overruling>,
}

/// A person's decision to admit a skill that failed the audit.
#[derive(Clone, Serialize, Deserialize)]
pub struct Overruling {
    pub reason: String,
    /// The findings that they were shown.
    pub passages: Vec<String>,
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
        // An unknown name is an error.
        self.find(name)?;
        for entry in self.remove_from_manifest(name)? {
            let folder = self.object_folder(&entry);
            if fs::remove_dir_all(&folder).is_ok() {
                // This fails, as it should, if another skill has the same hash.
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
