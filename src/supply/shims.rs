//! Old names, kept until their callers have moved. To remove them, delete this file and the lines
//! that name `shim`.
#![allow(deprecated)]

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use super::bundle::Bundle;
use super::install::Installable;
use super::quarantine::{Confirmation, QuarantinedSkill};
use super::vault::{Vault, VaultEntry};
use crate::analysis::check::agents::Agent;
use crate::analysis::project::Snapshot;
use crate::analysis::search::discover::{Candidate, Finder};
use crate::analysis::skill::Skill;
use crate::base::config::{Config, Home};
use crate::base::failure::Result;
use crate::runtime::Job;
use crate::supply as new;

#[deprecated(note = "use discovery::load_finder")]
pub fn finder(snapshot: &Snapshot, home: &Home, config: &Config) -> (Finder, Vec<String>) {
    let loaded = new::discovery::load_finder(snapshot, home, config);
    (loaded.finder, loaded.problems)
}

#[deprecated(note = "use discovery::candidate_row")]
pub fn row(candidate: &Candidate) -> crate::base::doc::Row {
    new::discovery::candidate_row(candidate)
}

impl Bundle {
    #[deprecated(note = "use write_to")]
    pub fn write(&self, folder: &Path, is_writable: bool) -> Result<()> {
        if is_writable {
            self.write_to(folder)
        } else {
            self.write_read_only_to(folder)
        }
    }
}

impl Vault {
    #[deprecated(note = "use verified_copy")]
    pub fn open(&self, entry: &VaultEntry) -> Result<(PathBuf, Bundle)> {
        self.verified_copy(entry)
            .map(|copy| (copy.file, copy.bundle))
    }
    #[deprecated(note = "use QuarantinedSkill::admit")]
    pub fn admit(&self, skill: &QuarantinedSkill, confirmed: bool) -> Result<VaultEntry> {
        skill.admit(
            self,
            if confirmed {
                Confirmation::Given
            } else {
                Confirmation::NotGiven
            },
        )
    }
}

impl Installable {
    #[deprecated(note = "use from_vault")]
    pub fn vaulted(vault: &Vault, entry: VaultEntry) -> Result<Self> {
        Self::from_vault(vault, entry)
    }
    #[deprecated(note = "use from_project")]
    pub fn own(snapshot: &Snapshot, skill: &Arc<Skill>) -> Result<Self> {
        Self::from_project(snapshot, skill)
    }
}

pub mod vault {
    use super::*;
    #[deprecated(note = "use VaultEntry")]
    pub type Kept = VaultEntry;
    #[deprecated(note = "use InspectedEntry")]
    pub type Inspected = new::vault::InspectedEntry;
    #[deprecated(note = "use quarantine::QuarantinedSkill")]
    pub type Applicant = QuarantinedSkill;
    #[deprecated(note = "use quarantine::Decision")]
    pub type Decision = new::quarantine::Decision;
}

pub mod sources {
    use super::*;
    use new::refresh::{RefreshMode, RefreshReport};
    #[deprecated(note = "use refresh::run")]
    pub async fn refresh(job: &Job, confirmed: bool) -> Result<RefreshReport> {
        new::refresh::run(
            job,
            if confirmed {
                RefreshMode::Fetch
            } else {
                RefreshMode::DryRun
            },
        )
        .await
    }
}

pub mod lock {
    use super::*;
    #[deprecated(note = "use locked_skills")]
    pub fn read(root: &Path) -> Result<Value> {
        let mut document = new::lock::read_document(root)?;
        new::lock::skills_of(&mut document)?;
        Ok(document)
    }
    #[deprecated(note = "use LockedSkill::address")]
    pub fn address(entry: &Value) -> String {
        new::lock::LockedSkill::parse("", entry).address
    }
}

pub mod audit {
    use super::*;
    #[deprecated(note = "use of_skill__new, and review::add_to")]
    pub fn of_skill(snapshot: &Snapshot, skill: &Skill) -> (new::audit::Audit, Bundle) {
        let bundle = new::audit::skill_files::read(&Default::default(), snapshot, skill);
        (new::audit::of_skill__new(snapshot, skill), bundle)
    }
    #[deprecated(note = "use of_bundle")]
    pub fn audit(name: &str, _: &Path, bundle: &Bundle, _: Option<()>) -> new::audit::Audit {
        new::audit::of_bundle(name, bundle)
    }
}

pub mod install {
    use super::*;
    #[deprecated(note = "use Installable")]
    pub type Subject = Installable;
    #[deprecated(note = "use Placement")]
    pub type Placed = new::install::Placement;
    #[deprecated(note = "use dangling_links")]
    pub fn dangling(home: &Home) -> Vec<PathBuf> {
        new::install::dangling_links(home)
    }
    #[deprecated(note = "use agent_folders::usual_agents")]
    pub fn usual_agents(root: &Path) -> Vec<Agent> {
        new::agent_folders::usual_agents(root)
    }
    #[deprecated(note = "use agent_folders::AGENT_FOLDERS")]
    pub const FOLDERS: [(Agent, &str, &str); 7] = {
        let all = new::agent_folders::AGENT_FOLDERS;
        let mut old = [(Agent::Spec, "", ""); 7];
        let mut i = 0;
        while i < 7 {
            old[i] = (all[i].agent, all[i].project, all[i].user);
            i += 1;
        }
        old
    };
}
