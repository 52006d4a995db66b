//! A skill that may be installed, and where it came from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::scripts::may_be_run;
use crate::analysis::agents::Agent;
use crate::analysis::agents::is_in_project_folder;
use crate::analysis::project::{Project, Roots, Snapshot};
use crate::analysis::skill::{Scope, Skill};
use crate::base::config::Trust;
use crate::base::disk;
use crate::base::failure::{Kind, Result};
use crate::runtime::Job;
use crate::supply::bundle::Bundle;
use crate::supply::export::{Exported, Switches, export, shareable_files};
use crate::supply::lock::LockFile;
use crate::supply::vault::{Origin, Vault, VaultEntry};

/// One of the project's own skills, or one from the vault. Nothing else can be installed.
pub struct Installable {
    snapshot: Snapshot,
    pub(super) skill: Arc<Skill>,
    vault_entry: Option<VaultEntry>,
    /// It was found through the lock file, whose words for its source must stay.
    keeps_locked_source: bool,
}

impl Installable {
    pub fn from_vault(vault: &Vault, entry: VaultEntry) -> Result<Self> {
        let file = vault.verified_copy(&entry)?.file;
        let snapshot = Project::open(Roots::copy(disk::parent(&file))?).into_snapshot();
        Ok(Self {
            skill: snapshot.find(&disk::file_name(&file))?.clone(),
            snapshot,
            vault_entry: Some(entry),
            keeps_locked_source: false,
        })
    }

    pub fn from_project(snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<Self> {
        if skill.scope == Scope::Added && skill.path.is_absolute() {
            let path = skill.path.display();
            return Err(Kind::Denied.because(format!(
                "{path} lies outside the project; `skilldeck vault add` vets it first"
            )));
        }
        Ok(Self {
            snapshot: snapshot.clone(),
            skill: skill.clone(),
            vault_entry: None,
            keeps_locked_source: snapshot.is_installed_copy(skill),
        })
    }

    /// The project's own skill comes first, then the vault's, then a copy in an agent's folder.
    pub fn find(job: &Job, snapshot: &Snapshot, reference: &str) -> Result<Self> {
        let own = snapshot
            .namesakes(reference)
            .iter()
            .find(|skill| !is_in_project_folder(&skill.path) && skill.scope != Scope::User);
        if let Some(skill) = own {
            return Self::from_project(snapshot, skill);
        }
        let vault = Vault::of(&job.home);
        match vault.find(reference.trim_start_matches("vault:")) {
            Ok(entry) => Self::from_vault(&vault, entry),
            Err(not_in_vault) => {
                let skill = snapshot.find(reference).map_err(|_| not_in_vault)?;
                Self::from_project(snapshot, skill)
            }
        }
    }

    pub async fn export(&self, job: &Job, agent: Agent) -> Result<Exported> {
        export(job, &self.snapshot, &self.skill, agent).await
    }

    /// The skill's folder, to name to an agent that has no sandbox. `None` if that would lead the
    /// agent to scripts from an unknown source.
    pub fn folder_to_share(&self) -> Option<PathBuf> {
        if self.is_from_unknown_source() {
            let files = Bundle::of_skill(&self.file()).files;
            if files.iter().any(|(name, file)| may_be_run(name, file)) {
                return None;
            }
        }
        Some(disk::normalize(
            &self.snapshot.root().join(self.skill.folder()),
        ))
    }

    pub(super) fn is_manual(&self) -> bool {
        Switches::of(&self.snapshot, &self.skill).is_manual()
    }

    pub(super) fn file(&self) -> PathBuf {
        self.snapshot.root().join(&self.skill.path)
    }

    /// The other skills of its project that have the same name.
    pub(super) fn namesakes(&self) -> impl Iterator<Item = &Arc<Skill>> {
        let all = self.snapshot.namesakes(&self.skill.name);
        all.iter().filter(|other| other.path != self.skill.path)
    }

    pub(super) fn is_from_unknown_source(&self) -> bool {
        self.vault_entry
            .as_ref()
            .is_some_and(|entry| entry.tier == Trust::Unknown)
    }

    pub fn keeping_locked_source(self) -> Self {
        Self {
            keeps_locked_source: true,
            ..self
        }
    }

    pub(super) fn is_from_vault(&self) -> bool {
        self.vault_entry.is_some()
    }

    /// Whether it is this skill file, or a later version of it in the vault.
    pub fn succeeds(&self, file: &Path) -> bool {
        let own = self.file();
        own == file
            || (self.is_from_vault()
                && own
                    .ancestors()
                    .nth(3)
                    .is_some_and(|objects| file.starts_with(objects)))
    }

    pub(super) fn record_in(&self, lock: &mut LockFile, root: &Path, name: &str) {
        let files = match &self.vault_entry {
            Some(_) => Bundle::of_skill(&self.file()),
            None => shareable_files(&self.snapshot, &self.skill),
        };
        if self.keeps_locked_source && lock.get(name).is_some() {
            // A copy is no version of its source.
            if self.is_from_vault() || !self.snapshot.is_installed_copy(&self.skill) {
                lock.record_version(name, &files);
            }
            return;
        }
        let mut origin = match &self.vault_entry {
            Some(entry) => entry.origin.clone(),
            None => Origin {
                url: local_address(&self.skill),
                ..Origin::default()
            },
        };
        if origin.commit.is_none()
            && let Some(relative) = nearby_address(root, Path::new(&origin.url))
        {
            origin.url = relative;
        }
        lock.record(name, &origin, &files);
    }
}

/// The lock file is shared, so a folder in the project or beside it goes by a relative path.
fn nearby_address(root: &Path, folder: &Path) -> Option<String> {
    if let Ok(inside) = folder.strip_prefix(root) {
        return Some(format!("./{}", disk::slashed(inside)));
    }
    let beside = folder.strip_prefix(root.parent()?).ok()?;
    Some(format!("../{}", disk::slashed(beside)))
}

/// How the lock file names one of the project's own skills.
pub(super) fn local_address(skill: &Skill) -> String {
    let path = if skill.form.owns_folder {
        skill.folder()
    } else {
        &skill.path
    };
    format!("./{}", disk::slashed(path))
}
